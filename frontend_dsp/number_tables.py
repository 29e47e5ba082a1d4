"""Rows of numbers amid titles, labels and a console's chatter."""

import re
from collections import Counter
from collections.abc import Iterable, Sized
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.keys import quote
from frontend_dsp.errors import DumpError
from frontend_dsp.number_cells import cells_of, number_in_cell, row_of_numbers, separator_of

MAX_LINES = 500_000
FEWEST_VALUES = 4
_ROW_LABEL = re.compile(
    r"^(?:[a-z_][\w ]{0,30}(?:\[ *\d+ *\]|\([^()]{0,40}\))? ?[:=]|\[?\d+\]? ?:(?= ))?", re.IGNORECASE
)
# A comment, which a spreadsheet's error is not, or a summary row.
_NOT_DATA = re.compile(r"\s*(//|#(?!n/a|[a-z/0]+[!?]))|\W*(grand )?(total|sum|mean|average)\b", re.IGNORECASE)
_TEXT_THEN_NUMBER = re.compile(r".*(?:[ >|=)]|\D:)(\S+)")
_ODDLY_SIGNED = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-?")
_BRACKETS = str.maketrans("[]{}", "    ")
_NARROWEST_FRAME, _WIDEST_FRAME = 5, 256


@dataclass(frozen=True)
class Printout:
    values: Float64
    warnings: tuple[str, ...] = ()


def within_line_limit(text: str) -> str:
    check_line_count(text.count("\n"))
    return text


def check_line_count(count: int) -> None:
    if count > MAX_LINES:
        raise DumpError(f"it is over the limit of {MAX_LINES:,} lines; shorten it, or save it with numpy.save")


def stacked(rows: list[list[float]]) -> Float64:
    if len({len(row) for row in rows}) == 1:
        return np.array(rows)
    return np.array([value for row in rows for value in row])


def read_tables(text: str, expected_size: int) -> list[Printout]:
    """The rows of numbers; a title, a header and other text around them are passed over."""
    if re.search(r"(?<![\w.])\.\.\.(?=[ ,]+-?\d)", text):
        raise DumpError('it was printed with "..." in place of most values; save it with numpy.save or numpy.savetxt')
    if text.lstrip().startswith(("[[", "[\n", "array(", "tensor(")):
        text = re.sub(r"\s+", " ", re.sub(r",\s*dtype=[\w.]+|array|tensor|[()]", "", text))
        text = within_line_limit(re.sub(r"\] ?,?", "\n", text))
    printed = [line.strip(" ") for line in text.split("\n")]
    lines = [_ROW_LABEL.sub("", line).translate(_BRACKETS) for line in printed]
    separator = separator_of(lines)
    rows: dict[int, list[float | None]] = {}
    first_cells: dict[int, str] = {}
    header: list[str] = []

    for number, line in enumerate(lines, 1):
        cells = [] if _NOT_DATA.match(line) else cells_of(line, separator)
        if values := row_of_numbers(cells):
            rows[number], first_cells[number] = values, cells[0]
        elif len(cells) >= FEWEST_VALUES and all(map(_ODDLY_SIGNED.fullmatch, cells)) and re.search("[-(]", line):
            raise DumpError(f"line {number} has numbers such as (1.5) or 1.5-; write them with a minus in front")
        elif any(cells) and not rows:
            header = cells
    if not rows:
        raise DumpError(
            "it is not a dump: no rows of numbers, C array or mfcc[i] = v lines were found in it; is it the right file?"
        )
    _free_first_values(rows, first_cells)
    return _runs(_without_labels(rows, header), printed, expected_size)


def _usual_width(rows: Iterable[Sized]) -> int:
    """That of the rows which hold most of the values."""
    widths = Counter[int]()
    for row in rows:
        widths[len(row)] += len(row)
    return widths.most_common(1)[0][0]


def _free_first_values(rows: dict[int, list[float | None]], first_cells: dict[int, str]) -> None:
    """Behind a prefix of an unknown kind, each row's first value is part of a cell of text."""
    width = _usual_width(rows.values())
    found = {number: _TEXT_THEN_NUMBER.fullmatch(cell[-200:]) for number, cell in first_cells.items()}
    values = {number: match and number_in_cell(match[1]) for number, match in found.items()}
    column = np.array([values[number] for number, row in rows.items() if len(row) == width], np.float64)
    # "frame 7" and "t = 0.14" never fall, and are labels. A lone line cannot show that, but a label is whole.
    if np.isfinite(column).all() and ((np.diff(column) < 0).any() or (len(column) == 1 and column[0] % 1)):
        for number, value in values.items():
            rows[number][0] = rows[number][0] if value is None else value


def _without_labels(rows: dict[int, list[float | None]], header: list[str]) -> dict[int, list[float]]:
    """Drop a header of column numbers, and columns of text, of row numbers or of times."""
    numbers = list(rows)
    first = [value for value in rows[numbers[0]] if value is not None]
    if len(rows) > 1 and len(first) > 2 and first in (list(range(len(first))), list(range(1, len(first) + 1))):
        del rows[numbers.pop(0)]
    width = _usual_width(rows.values())
    full = [row for row in rows.values() if len(row) == width]
    dropped = {column for column in range(width) if all(row[column] is None for row in full)}
    # A prefix of an unknown kind may hold a time before its last word, as in "1520 ms:".
    for column in range(max((column for column in dropped if column < width / 2), default=0)) if len(full) > 4 else ():
        if (np.diff(np.array([row[column] for row in full], np.float64)) >= 0).all():
            dropped.add(column)
    for column in sorted(set(range(width)) - dropped) if len(full) > 4 else ():
        steps = np.diff(np.array([row[column] for row in full], np.float64))
        if width - len(dropped) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0):
            dropped.add(column)
    # The heading of a column of times outlasts them, as they are taken for a log's prefix.
    header = header[1:] if len(header) == width + 1 else header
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


def _runs(rows: dict[int, list[float]], lines: list[str], expected_size: int) -> list[Printout]:
    width = _usual_width(rows.values())
    full = [number for number, row in rows.items() if len(row) == width]
    if width > _WIDEST_FRAME and (len(full) < 5 or width == expected_size):  # Each line is a whole printout.
        return [Printout(np.array(rows[number])) for number in full]
    last = full[-1] + 1
    # Under another label, a short line is a score or the like.
    goes_on = 0 < len(rows.get(last, ())) < width and _label_of(lines[last - 1]) == _label_of(lines[last - 2])
    _check_other_lines({number: row for number, row in rows.items() if not (goes_on and number == last)}, lines, full)
    kept, warnings = [rows[number] for number in full], []
    if goes_on and _is_cut(np.array(kept), len(rows[last]), expected_size):
        warnings.append(
            f"The dump is cut short: line {last} has {len(rows[last])} of a row's {width} values, and is left out."
        )
    elif goes_on:
        kept.append(rows[last])
    values = stacked(kept)
    if values.size < FEWEST_VALUES:
        raise DumpError(f"it is not a dump: only {values.size} numbers were found in it; is it the right file?")
    return [Printout(values, tuple(warnings))]


def _label_of(line: str) -> str:
    return re.sub(r"[\W\d]", "", match[0]) if (match := _ROW_LABEL.match(line)) else ""


def _is_cut(rows: Float64, spare: int, expected_size: int) -> bool:
    """Rows that fit the expected size are frames. Others may be the lines of one list, whose last is short."""
    width, size, values = rows.shape[1], rows.size + spare, np.nan_to_num(rows.ravel(), posinf=0, neginf=0)
    if not expected_size or expected_size % width or size == expected_size:
        return False

    def change(step: int) -> float:
        return float(np.abs(values[step:] - values[:-step]).mean())

    # A line's width may fit by chance. Then the values fill frames of another, and change less from one to the next.
    others = range(_NARROWEST_FRAME, min(_WIDEST_FRAME + 1, rows.size // 2) if len(rows) > 1 else 0)
    return not any(change(other) < change(width) for other in others if not (size % other or expected_size % other))


def _check_other_lines(rows: dict[int, list[float]], lines: list[str], full: list[int]) -> None:
    width = len(rows[full[0]])
    for number, row in rows.items():
        is_amid = full[0] < number < full[-1] and len(row) > 1
        if len(row) != width and (is_amid or abs(len(row) - width) < width / 3):
            raise DumpError(f"line {number} has {len(row)} values, but the others have {width}; mend that line")
    for number in range(full[0], full[-1]):
        line = _ROW_LABEL.sub("", lines[number - 1]).translate(_BRACKETS)
        if number not in rows and width <= 2 and re.fullmatch(r"\s*[-+]?\d\S*\s*", line):
            raise DumpError(f"line {number} holds {quote(line.strip())}, which is not a number; mend it")
