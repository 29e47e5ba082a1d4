"""Tables in text: finding what separates their cells, and splitting a line there."""

import csv
from collections.abc import Callable, Iterable
from itertools import islice

_LINES_TRIED = 200
_LETTERS_TRIED = 2000


def find_separator(lines: Iterable[str], fit: Callable[[list[str]], float], among: str = "\t;|, ") -> str:
    """The separator whose cells fit best, summed over the lines; the earlier one in a tie.

    If none fits, it is the last. `csv.Sniffer` goes by counts of characters, which titles and decimal commas mislead.
    """
    tried = [line[:_LETTERS_TRIED] for line in islice(lines, _LINES_TRIED)]

    def total(separator: str) -> float:
        return sum(fit(cells) for line in tried if len(cells := split_cells(line, separator)) > 1)

    best = max(among, key=total)
    return best if total(best) else among[-1]


def split_cells(line: str, separator: str) -> list[str]:
    """Without quotes and surrounding spaces. A space as the separator stands for any run of white space."""
    if separator == " ":
        line = " ".join(line.split())
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return [line]
