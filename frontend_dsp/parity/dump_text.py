"""Numbers in text: `name[i] = v` lines amid a console's chatter, C arrays, and tables."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.keys import quote
from frontend_dsp.delimited_text import find_separator, split_cells
from frontend_dsp.errors import DumpError

Blocks = dict[str, list[Float64]]
"""By name, each printout of an array."""

_NUMBER = r"[-+]?(?:0x[0-9a-f]{1,16}|(?:\d{1,40}(?:\.\d{0,60})?|\.\d{1,60})(?:e[-+]?\d{1,3})?|nan|inf(?:inity)?)"
_LITERAL = re.compile(rf"({_NUMBER})(?:f|f16|u?l{{0,2}})", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"\b([a-z_]\w{{0,60}}) ?\[ *(\d{{1,8}}) *(?:(?:\] ?\[|,) *(\d{{1,8}}) *)?\]"
    rf"[ \t]{{0,9}}[=:][ \t]{{0,20}}({_NUMBER})",
    re.IGNORECASE,
)
_C_ARRAY = re.compile(r"\b(\w{1,80})\s{0,9}((?:\[[^\[\]\n]{0,60}\]\s{0,9})+)[^=;{}\[\]]{0,80}=\s{0,99}\{([^;=]*)")
_C_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_ROW_LABEL = re.compile(
    r"^(?:\[[\d:. -]{5,30}\] ?)?(?:[a-z_][\w ]{0,30}(?:\[ *\d+ *\])? ?[:=]|\d+ ?:(?= ))?", re.IGNORECASE
)
# A comment, which a spreadsheet's error is not, or a summary row.
_NOT_DATA = re.compile(r"\s*(//|#(?!n/a|[a-z/0]+[!?]))|\W*(grand )?(total|sum|mean|average)\b", re.IGNORECASE)
_SPELLINGS = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u200b": "", "\ufeff": ""})
_FEWEST_VALUES = 4
_TYPE_LETTERS = 60
MAX_LINES = 500_000


def read_blocks(text: str) -> Blocks:
    text = _ESCAPES.sub("", _within_limit(text)).translate(_SPELLINGS)
    return _assignments(text) or _c_arrays(text) or {"table": _tables(text)}


def table_rows(text: str) -> dict[int, list[float | str]]:
    """By line number, the cells of each row that has any: numbers, and text for whatever is not one."""
    lines = _within_limit(text).translate(_SPELLINGS).split("\n")
    separator = _separator(lines)
    rows: dict[int, list[float | str]] = {}
    for number, line in enumerate(lines, 1):
        if cells := _cells(line, separator):
            values = map(_number_in_cell, cells)
            rows[number] = [cell if value is None else value for cell, value in zip(cells, values, strict=True)]
    return rows


def _within_limit(text: str) -> str:
    if text.count("\n") > MAX_LINES:
        raise DumpError(f"it is over the limit of {MAX_LINES:,} lines; shorten it, or save it with numpy.save")
    return text


def _number(literal: str) -> float | None:
    if not (match := _LITERAL.fullmatch(literal)):
        return None
    return float(int(match[1], 16)) if "x" in match[1].lower() else float(match[1])


def _assignments(text: str) -> Blocks:
    runs: dict[str, list[dict[tuple[int, ...], float]]] = {}
    for match in _ASSIGNMENT.finditer(text):
        name, first, second, literal = match.groups()
        if re.match(rf",\d|[ \t]*,?[ \t]*{_NUMBER}[ \t]*[, ]", text[match.end() : match.end() + 40], re.IGNORECASE):
            continue  # A whole row after one index, which is a table.
        index = (int(first),) if second is None else (int(first), int(second))
        printouts = runs.setdefault(name, [{}])
        if index in printouts[-1] or (printouts[-1] and not any(index)):
            printouts.append({})
        printouts[-1][index] = _number(literal) or 0.0
    largest = max((len(run) for printouts in runs.values() for run in printouts), default=0)
    # Shorter arrays are the scores and the like.
    wanted = {name: printouts for name, printouts in runs.items() if max(map(len, printouts)) >= max(largest / 8, 16)}
    return {name: _complete_runs(name, printouts) for name, printouts in wanted.items()}


def _complete_runs(name: str, printouts: list[dict[tuple[int, ...], float]]) -> list[Float64]:
    arrays, missing = [], None
    for run in printouts:
        if len({len(index) for index in run}) > 1:
            raise DumpError(f"{name} has one index in some places and two in others; keep one printout")
        first = int(all(min(index) > 0 for index in run) and (1,) * len(next(iter(run))) in run)
        shape = tuple(np.max(list(run), axis=0) + 1 - first)
        indices = (tuple(first + i for i in np.unravel_index(flat, shape)) for flat in range(len(run)))
        if gap := next((index for index in indices if index not in run), None):
            missing = missing or gap
        else:
            values = np.array([run[index] for index in sorted(run)])
            arrays.append(values.reshape(shape) if len(run) == np.prod(shape) else values)
    if missing and max((array.size for array in arrays), default=0) < max(map(len, printouts)):
        raise DumpError(f"{name}{''.join(f'[{i}]' for i in missing)} is missing or garbled; capture the log again")
    return arrays


def _c_arrays(text: str) -> Blocks:
    blocks: Blocks = {}
    code = _C_COMMENT.sub(" ", text)
    for array in _C_ARRAY.finditer(code):
        name, _, body = array.groups()
        if body.count("}") <= body.count("{"):
            raise DumpError(f"the array {name} has no closing brace; is the file cut short?")
        body = re.sub(r"\(\s*[A-Za-z_][\w ]{0,30}\)|[()\\]", "", body[: body.rindex("}")])
        rows = [_c_values(name, row) for row in re.findall(r"\{([^{}]*)\}", body) or [body]]
        values = _stacked(rows)
        declared = re.split("[;=]", code[max(0, array.start() - _TYPE_LETTERS) : array.start()])[-1]
        is_signed = (
            re.search(r"\b(int8_t|int16_t|signed char|short)\b", declared) and "unsigned" not in declared.split()
        )
        if is_signed and "0x" in body.lower():
            span = 256 if re.search(r"\b(int8_t|char)\b", declared) else 65536
            values = np.where(values >= span // 2, values - span, values)
        if values.size >= _FEWEST_VALUES:
            blocks.setdefault(name, []).append(values)
    return blocks


def _c_values(name: str, row: str) -> list[float]:
    literals = [literal.strip() for literal in row.split(",") if literal.strip()]
    values = [_number(re.sub(r"^([-+])\s+", r"\1", literal)) for literal in literals]
    if None in values:
        raise DumpError(f"the array {name} holds {quote(literals[values.index(None)])}, which is not a plain number")
    return [value for value in values if value is not None]


def _stacked(rows: list[list[float]]) -> Float64:
    if len({len(row) for row in rows}) == 1:
        return np.array(rows)
    return np.array([value for row in rows for value in row])


def _tables(text: str) -> list[Float64]:
    """The rows of numbers; a title, a header and other text around them are passed over."""
    if re.search(r"(?<![\w.])\.\.\.(?=[ ,]+-?\d)", text):
        raise DumpError('it was printed with "..." in place of most values; save it with numpy.save or numpy.savetxt')
    if text.lstrip().startswith(("[[", "[\n", "array(", "tensor(")):
        text = re.sub(r"\s+", " ", re.sub(r",\s*dtype=[\w.]+|array|tensor|[()]", "", text))
        text = _within_limit(re.sub(r"\] ?,?", "\n", text))
    lines = [
        _ROW_LABEL.sub("", line.strip(" ")).translate({ord(mark): " " for mark in "[]{}"}) for line in text.split("\n")
    ]
    separator = _separator(lines)
    rows: dict[int, list[float | None]] = {}
    header: list[str] = []

    for number, line in enumerate(lines, 1):
        cells = [] if _NOT_DATA.match(line) else _cells(line, separator)
        if values := _row_of_numbers(cells):
            rows[number] = values
        elif any(cells) and not rows:
            header = cells
    if not rows:
        raise DumpError("no rows of numbers, C array or mfcc[i] = v lines were found in it; is it the right file?")
    return _runs(_without_labels(rows, header), lines)


def _separator(lines: Iterable[str]) -> str:
    numeric = (line for line in lines if sum(map(str.isdigit, line[:400])) > sum(map(str.isalpha, line[:400])))
    return find_separator((line.strip(" ;") for line in numeric), _fit)


def _fit(cells: list[str]) -> float:
    """A row with many bad cells counts a little, so that the error can name the cell."""
    cells = _bare(cells)
    return 1 if _row_of_numbers(cells) else 0.25 * any(_number_in_cell(cell) is not None for cell in cells)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":  # Quotes around a whole line must not make one cell of it.
        return [cell.strip("\"';") for cell in line.rstrip(", ").split()]
    return _bare(split_cells(line.rstrip(" ;"), separator))


def _bare(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t\"'=") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number_in_cell(cell: str) -> float | None:
    """A comma that is left inside a cell is its decimal mark."""
    return _number(cell.replace(",", "."))


def _row_of_numbers(cells: list[str]) -> list[float | None]:
    """Empty if a third or more of the filled cells are text."""
    values = list(map(_number_in_cell, cells))
    n_empty = cells.count("")
    return values if 3 * (values.count(None) - n_empty) < len(cells) - n_empty else []


def _without_labels(rows: dict[int, list[float | None]], header: list[str]) -> dict[int, list[float]]:
    """Drop a header of column numbers, and columns of text, of row numbers or of times."""
    numbers = list(rows)
    first = [value for value in rows[numbers[0]] if value is not None]
    if len(rows) > 1 and len(first) > 2 and first in (list(range(len(first))), list(range(1, len(first) + 1))):
        del rows[numbers.pop(0)]
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    full = [row for row in rows.values() if len(row) == width]
    dropped = {column for column in range(width) if all(row[column] is None for row in full)}
    for column in sorted(set(range(width)) - dropped) if len(full) > 4 else ():
        steps = np.diff(np.array([row[column] for row in full], np.float64))
        if width - len(dropped) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0):
            dropped.add(column)
    # A header such as c2,c0,c1 gives the order.
    places = {
        column: re.fullmatch(r"\D+(\d{1,3})\W*", name) for column, name in enumerate(header) if column not in dropped
    }
    named = {column: int(place[1]) for column, place in places.items() if place}
    is_named = len(header) == width and len(set(named.values())) == len(places)
    cleaned = {}
    for number, row in rows.items():
        columns = sorted(named, key=named.__getitem__) if is_named and len(row) == width else range(len(row))
        kept = [row[column] for column in columns if column not in dropped]
        if None in kept:
            raise DumpError(f"line {number} has a cell that is empty or not a number; mend it, or write the dump again")
        cleaned[number] = [value for value in kept if value is not None]
    return cleaned


def _runs(rows: dict[int, list[float]], lines: list[str]) -> list[Float64]:
    widths = Counter[int]()
    for row in rows.values():
        widths[len(row)] += len(row)
    width = widths.most_common(1)[0][0]
    full = [number for number, row in rows.items() if len(row) == width]
    if width > 256 and len(full) < 5:  # Each line is a whole printout.
        return [np.array(rows[number]) for number in full]
    kept = []
    for number, row in rows.items():
        if len(row) == width or (number == full[-1] + 1 and len(row) < width):
            kept.append(row)
        elif (full[0] < number < full[-1] and len(row) > 1) or abs(len(row) - width) < width / 3:
            raise DumpError(f"line {number} has {len(row)} values, but the others have {width}; mend that line")
    for number in range(full[0], full[-1]):
        line = lines[number - 1]
        if number not in rows and width <= 2 and re.fullmatch(r"\s*[-+]?\d\S*\s*", line):
            raise DumpError(f"line {number} holds {quote(line.strip())}, which is not a number; mend it")
    values = _stacked(kept)
    if values.size < _FEWEST_VALUES:
        raise DumpError(f"only {values.size} numbers were found in it; is it the right file?")
    return [values]
