"""Numbers as programs and spreadsheets spell them, and lines of them split into cells."""

import re
from collections.abc import Iterable

from frontend_dsp.delimited_text import find_separator, split_cells

NUMBER = r"[-+]?(?:0x[0-9a-f]{1,16}|(?:\d{1,40}(?:\.\d{0,60})?|\.\d{1,60})(?:e[-+]?\d{1,3})?|nan|inf(?:inity)?)"
_LITERAL = re.compile(rf"({NUMBER})(?:f|f16|u?l{{0,2}})", re.IGNORECASE)
_SPELLINGS = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u200b": "", "\ufeff": ""})


def plainly_spelt(text: str) -> str:
    return text if text.isascii() else text.translate(_SPELLINGS)


def parse_number(literal: str) -> float | None:
    if not (match := _LITERAL.fullmatch(literal)):
        return None
    return float(int(match[1], 16)) if "x" in match[1].lower() else float(match[1])


def number_in_cell(cell: str) -> float | None:
    """A comma that is left inside a cell is its decimal mark."""
    return parse_number(cell.replace(",", "."))


def separator_of(lines: Iterable[str]) -> str:
    numeric = (line for line in lines if sum(map(str.isdigit, line[:400])) > sum(map(str.isalpha, line[:400])))
    return find_separator((line.strip(" ;") for line in numeric), _fit)


def cells_of(line: str, separator: str) -> list[str]:
    if separator == " ":  # Quotes around a whole line must not make one cell of it.
        return [cell.strip("\"';") for cell in line.rstrip(", ").split()]
    return _bare(split_cells(line.rstrip(" ;"), separator))


def row_of_numbers(cells: list[str]) -> list[float | None]:
    """Empty if a third or more of the filled cells are text."""
    values = list(map(number_in_cell, cells))
    n_empty = cells.count("")
    return values if 3 * (values.count(None) - n_empty) < len(cells) - n_empty else []


def mixed_row(line: str, separator: str) -> list[float | str]:
    """Numbers, and text for whatever is not one."""
    return [_number_or_text(cell) for cell in cells_of(line, separator)]


def _number_or_text(cell: str) -> float | str:
    try:
        return cell if "_" in cell else float(cell)  # Several times faster than the pattern.
    except ValueError:
        return cell if (value := number_in_cell(cell)) is None else value


def _fit(cells: list[str]) -> float:
    """A row with many bad cells counts a little, so that the error can name the cell."""
    cells = _bare(cells)
    return 1 if row_of_numbers(cells) else 0.25 * any(number_in_cell(cell) is not None for cell in cells)


def _bare(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t\"'=") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
