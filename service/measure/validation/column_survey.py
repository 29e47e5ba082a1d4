"""What each column of a table holds, gathered a few rows at a time."""

import itertools
import math
from array import array
from collections.abc import Callable, Iterator

import numpy as np

Row = list[float | str]
NumberedRows = Iterator[tuple[int, Row]]
"""Each with its line number."""

CELLS_AT_ONCE = 50_000


class ColumnSurvey:
    def __init__(self, rows: NumberedRows, width: int, is_label: Callable[[str], bool], n_classes: int) -> None:
        self.lines = array("q")
        self.first_row = np.zeros(width)
        """NaN for text."""
        self.is_text = np.ones(width, bool)
        self.has_label = np.zeros(width, bool)
        self.is_class_number = np.ones(width, bool)
        self.varies = np.zeros(width, bool)
        self.first_misfit: dict[int, tuple[int, float | str]] = {}
        """By column, the line and the content of the first cell that is no finite number."""
        self._is_in_step = np.ones(width, bool)
        self._is_label, self._n_classes = is_label, n_classes
        while batch := list(itertools.islice(rows, CELLS_AT_ONCE // (width + 10) + 1)):
            self._add(batch)

    def counts_up(self, column: int) -> bool:
        return len(self.lines) > 1 and self.first_row[column] in (0, 1) and bool(self._is_in_step[column])

    def _add(self, batch: list[tuple[int, Row]]) -> None:
        values = np.array([[math.nan if isinstance(cell, str) else cell for cell in row] for _, row in batch])
        if not self.lines:
            self.first_row = values[0].copy()
        steps = np.arange(len(self.lines), len(self.lines) + len(batch))[:, None]
        self.lines.extend(number for number, _ in batch)
        self._is_in_step &= (values == self.first_row + steps).all(axis=0)
        self.varies |= (values != self.first_row).any(axis=0)
        self.is_class_number &= ((values == values.round()) & (values >= 0) & (values < self._n_classes)).all(axis=0)
        misfits = ~np.isfinite(values)
        self.is_text &= misfits.all(axis=0)
        for column in np.flatnonzero(misfits.any(axis=0)).tolist():
            number, row = batch[int(misfits[:, column].argmax())]
            self.first_misfit.setdefault(column, (number, row[column]))
            if self.is_text[column]:
                cells = {row[column] for _, row in batch}
                self.is_text[column] = all(isinstance(cell, str) for cell in cells)
                self.has_label[column] = self.has_label[column] or any(map(self._is_label, map(str, cells)))
