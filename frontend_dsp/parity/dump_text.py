"""Numbers in text: `name[i] = v` lines amid a console's chatter, C arrays, and tables."""

import re

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.keys import quote
from frontend_dsp.errors import DumpError
from frontend_dsp.log_lines import without_prefixes
from frontend_dsp.number_cells import NUMBER, parse_number, plainly_spelt
from frontend_dsp.number_tables import FEWEST_VALUES, Printout, read_tables, stacked, within_line_limit

Blocks = dict[str, list[Printout]]
"""By name, each printout of an array."""

_ASSIGNMENT = re.compile(
    rf"\b([a-z_]\w{{0,60}}) ?\[ *(\d{{1,8}}) *(?:(?:\] ?\[|,) *(\d{{1,8}}) *)?\]"
    rf"[ \t]{{0,9}}[=:][ \t]{{0,20}}({NUMBER})",
    re.IGNORECASE,
)
_C_ARRAY = re.compile(r"\b(\w{1,80})\s{0,9}((?:\[[^\[\]\n]{0,60}\]\s{0,9})+)[^=;{}\[\]]{0,80}=\s{0,99}\{([^;=]*)")
_C_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_LAST_NUMBER = re.compile(r"(?<=[\s,;=])(?:[-+]|[-+]?\d+(?:\.\d*)?(?:e[-+]?\d*)?)\Z", re.IGNORECASE)
_DECIMAL = re.compile(r"\d\.\d+(?:e[-+]?\d+)?", re.IGNORECASE)
# What stands before it is a number or an index, not a log's text.
_GOES_ON = re.compile(r"(?:\d[,;\s]+|\] ?= ?)\Z")
# A printer that leaves out last zeros may go for twenty numbers without doing so.
_FEWEST_COMPARED, _MOST_COMPARED = 20, 200
_NEARLY_ALL = 0.95
_TYPE_LETTERS = 60


def read_blocks(text: str, expected_size: int = 0) -> Blocks:
    """`expected_size` tells a row that is cut from the last line of a wrapped list."""
    text = plainly_spelt(without_prefixes(within_line_limit(text)))
    rest, fragment = _without_a_cut_number(text)
    # Many printers write zero alone without decimals.
    if fragment == "0":
        blocks = _blocks(text, expected_size)
        if any(printouts[-1].values.size >= _NEARLY_ALL * expected_size for printouts in blocks.values()):
            return blocks
    blocks = _blocks(rest, expected_size)
    if fragment:
        warning = f"The dump is cut short inside its last number, {quote(fragment)}, which is left out."
        for printouts in blocks.values():
            printouts[-1] = Printout(printouts[-1].values, printouts[-1].warnings or (warning,))
    return blocks


def _blocks(text: str, expected_size: int) -> Blocks:
    return {
        name: [Printout(values) for values in arrays]
        for name, arrays in (_assignments(text) or _c_arrays(text)).items()
    } or {"table": read_tables(text, expected_size)}


def _without_a_cut_number(text: str) -> tuple[str, str]:
    """The text stops in a number that is no number, or lacks decimals that all before it have."""
    if not (last := _LAST_NUMBER.search(text[-80:])):
        return text, ""
    rest, fragment = text[: -len(last[0])], last[0]
    forms = [_form(number) for number in _DECIMAL.findall(rest[-10_000:])[-_MOST_COMPARED:]]
    is_uniform = len(forms) >= _FEWEST_COMPARED and len(set(forms)) == 1
    is_shorter = is_uniform and _form(fragment) < forms[0] and _GOES_ON.search(rest[-80:])
    return (
        (rest, fragment)
        if is_shorter or (parse_number(fragment) is None and _GOES_ON.search(rest[-80:]))
        else (text, "")
    )


def _form(number: str) -> int:
    """How many letters follow the point."""
    return len(number.partition(".")[2])


def _assignments(text: str) -> dict[str, list[Float64]]:
    runs: dict[str, list[dict[tuple[int, ...], float]]] = {}
    for match in _ASSIGNMENT.finditer(text):
        name, first, second, literal = match.groups()
        if re.match(rf",\d|[ \t]*,?[ \t]*{NUMBER}[ \t]*[, ]", text[match.end() : match.end() + 40], re.IGNORECASE):
            continue  # A whole row after one index, which is a table.
        index = (int(first),) if second is None else (int(first), int(second))
        printouts = runs.setdefault(name, [{}])
        if index in printouts[-1] or (printouts[-1] and not any(index)):
            printouts.append({})
        printouts[-1][index] = parse_number(literal) or 0.0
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


def _c_arrays(text: str) -> dict[str, list[Float64]]:
    blocks: dict[str, list[Float64]] = {}
    code = _C_COMMENT.sub(" ", text)
    for array in _C_ARRAY.finditer(code):
        name, _, body = array.groups()
        if body.count("}") <= body.count("{"):
            raise DumpError(f"the array {name} has no closing brace; is the file cut short?")
        body = re.sub(r"\(\s*[A-Za-z_][\w ]{0,30}\)|[()\\]", "", body[: body.rindex("}")])
        rows = [_c_values(name, row) for row in re.findall(r"\{([^{}]*)\}", body) or [body]]
        values = stacked(rows)
        declared = re.split("[;=]", code[max(0, array.start() - _TYPE_LETTERS) : array.start()])[-1]
        is_signed = (
            re.search(r"\b(int8_t|int16_t|signed char|short)\b", declared) and "unsigned" not in declared.split()
        )
        if is_signed and "0x" in body.lower():
            span = 256 if re.search(r"\b(int8_t|char)\b", declared) else 65536
            values = np.where(values >= span // 2, values - span, values)
        if values.size >= FEWEST_VALUES:
            blocks.setdefault(name, []).append(values)
    return blocks


def _c_values(name: str, row: str) -> list[float]:
    literals = [literal.strip() for literal in row.split(",") if literal.strip()]
    values = [parse_number(re.sub(r"^([-+])\s+", r"\1", literal)) for literal in literals]
    if None in values:
        raise DumpError(f"the array {name} holds {quote(literals[values.index(None)])}, which is not a plain number")
    return [value for value in values if value is not None]
