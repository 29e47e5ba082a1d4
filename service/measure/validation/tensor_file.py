"""A model's input tensors from a `.npy` file or a table, with their labels if it has any."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.config.keys import quote
from frontend_dsp.errors import DumpError
from frontend_dsp.file_kinds import HEAD_BYTES, kind_of
from frontend_dsp.npy_files import NPY_MARK, map_npy, parse_npy
from frontend_dsp.number_cells import mixed_row, plainly_spelt, separator_of
from frontend_dsp.number_tables import check_line_count
from frontend_dsp.text_files import opened_within, text_lines
from service.errors import DatasetError
from service.measure.validation.column_survey import CELLS_AT_ONCE, ColumnSurvey, NumberedRows, Row
from service.models.labels import class_of, is_keyword, label_key
from service.models.windowed import WindowedModel

LabelColumn = Literal["first", "last", "none"]
RowReader = Callable[[Container[int] | None], NumberedRows]
"""Reads a table from its start: the lines with these numbers, or all."""

MAX_BYTES = 200_000_000
_LABEL_HEADING = re.compile(r"(true[ _]?)?(label|class|target|word|keyword|category|y)s?([ _]?(id|index|name))?", re.I)
_OTHER_HEADING = re.compile(r"|#|no\.?|index|idx|id|row|sample|(file|clip)?[ _]?name|file|path|clip|unnamed.*", re.I)
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.I)
_LETTERS_A_CELL = 64
_LONG_LINE = 1_000_000


@dataclass(frozen=True)
class TensorTable:
    tensors: NDArray[Any]
    words: list[str | None]
    notes: tuple[str, ...]
    indices: list[int]
    """Which of the file's examples these are."""


def read_tensors(
    path: Path, model: WindowedModel, label_column: LabelColumn | None = None, limit: int | None = None
) -> TensorTable:
    """The numbers are the graph's own input, after any offset and quantisation. Only `limit` examples are held."""
    reader = _Reader(model, label_column, limit)
    with opened_within(path, limit=MAX_BYTES, what="dataset") as file:
        head = file.read(HEAD_BYTES)
        try:
            if head.startswith(NPY_MARK):
                return reader.from_array(map_npy(path) if path.is_file() else parse_npy(head + file.read()))
            if kind := kind_of(head):
                raise DatasetError(f"it is {kind}; give a folder of <label>/<clip> files, a CSV or a .npy file")
            return reader.from_rows(_text_rows(file, str(path), max(_LONG_LINE, _LETTERS_A_CELL * reader.size)))
        except (DatasetError, DumpError) as error:
            raise DatasetError(f"cannot read tensors from {path}: {error}") from None


def spread(count: int, limit: int | None) -> list[int]:
    """Evenly spaced indices, so that a sorted dataset keeps its mix of words."""
    kept = min(count, limit or count)
    return [(2 * step + 1) * count // (2 * kept) for step in range(kept)]


def _text_rows(file: BinaryIO, name: str, longest: int) -> RowReader:
    check_line_count(sum(1 for _ in text_lines(file, name, longest=longest)))
    separator = separator_of(map(plainly_spelt, text_lines(file, name, longest=longest)))

    def rows(wanted: Container[int] | None) -> NumberedRows:
        for number, line in enumerate(text_lines(file, name, longest=longest), 1):
            if (wanted is None or number in wanted) and (row := mixed_row(plainly_spelt(line), separator)):
                yield number, row

    return rows


def _array_rows(array: NDArray[Any]) -> RowReader:
    return lambda wanted: (
        (number, row.astype(np.float64).tolist())
        for number, row in enumerate(array, 1)
        if wanted is None or number in wanted
    )


def _leading(rows: NumberedRows) -> NumberedRows:
    """Enough to tell a table's form from."""
    n_cells = 0
    for count, (number, row) in enumerate(rows):
        if n_cells > CELLS_AT_ONCE and count > 5:
            return
        n_cells += len(row) + 10
        yield number, row


class _Reader:
    def __init__(self, model: WindowedModel, label_column: LabelColumn | None, limit: int | None) -> None:
        self._model, self._label_column, self._limit = model, label_column, limit
        sides = (model.spec.frames, model.spec.frontend.n_features)
        self._sides = sides if model.spec.input.layout == "time_major" else sides[::-1]
        self.size = math.prod(sides)
        self._wanted = f"{model.name} takes {self.size} numbers ({self._sides[0]} x {self._sides[1]})"
        self._notes: list[str] = []
        self._heading: Row = []

    def from_array(self, array: NDArray[Any]) -> TensorTable:
        if array.dtype.kind not in "iuf" or not array.size:
            raise DatasetError(f"it holds {array.size} values of {array.dtype}; save an array of numbers")
        squeezed = array.squeeze()
        for tail in (self._sides, (self.size,), self._sides[::-1]):
            sizes = tuple(size for size in tail if size != 1)
            if sizes in (squeezed.shape, squeezed.shape[1:]):
                examples = squeezed[None] if sizes == squeezed.shape else squeezed
                if is_transposed := tail not in (self._sides, (self.size,)):
                    self._notes.append(f"the tensors are {self._sides[::-1]}, and were transposed to fit the model")
                kept = spread(len(examples), self._limit)
                return self._table(kept, ((examples[i].T if is_transposed else examples[i], None) for i in kept))
        if array.ndim == 2 and array.shape[1] == self.size + 1:
            return self.from_rows(_array_rows(array))
        raise DatasetError(f"its shape is {list(array.shape)}, but {self._wanted}; save [examples, {self.size}]")

    def from_rows(self, read: RowReader) -> TensorTable:
        """The first rows tell the form, all of them what the columns are; then the wanted ones are read again."""
        leading = list(_leading(read(None)))
        if not (most := max((_count_numbers(row) for _, row in leading), default=0)):
            raise DatasetError(f"it holds no rows of numbers; {self._wanted} a row")
        if not (widths := Counter(len(row) for _, row in self._data_rows(iter(leading), most))):
            raise DatasetError(f"it holds a heading and no rows of numbers; {self._wanted} a row")
        width = widths.most_common(1)[0][0]
        is_stacked = width < self.size
        too_narrow = DatasetError(f"its rows have {width} cells, but {self._wanted}; write one example a row")
        if is_stacked and width not in (1, self._sides[1]):
            raise too_narrow
        if len(self._heading) >= self.size and not is_stacked:
            width = max(width, len(self._heading))
        rows = self._of_width(self._data_rows(read(None), most), width)
        survey = ColumnSurvey(rows, width, self._is_label, len(self._model.spec.labels))
        if is_stacked and len(survey.lines) * width % self.size:
            raise too_narrow
        columns, label = (list(range(width)), None) if is_stacked else self._columns(survey, width)
        if misfits := [(found[0], column) for column in columns if (found := survey.first_misfit.get(column))]:
            number, column = min(misfits)
            cell = quote(str(survey.first_misfit[column][1]))
            raise DatasetError(f"line {number}, column {column + 1} holds {cell}; write a number there")

        each = self.size // len(columns)
        kept = spread(len(survey.lines) // each, self._limit)
        wanted = {number for index in kept for number in survey.lines[index * each : (index + 1) * each]}
        return self._table(kept, self._examples(self._of_width(read(wanted), width), each, columns, label))

    def _data_rows(self, lines: NumberedRows, most: int) -> NumberedRows:
        """Titles and a heading may come before the rows of numbers, and remarks and totals after them."""
        self._heading, self._notes, has_begun = [], [], False
        for number, row in lines:
            count, is_data = _count_numbers(row), False
            is_full = 2 * count > most
            if row == self._heading:
                continue
            if not has_begun and (not is_full or _numbers_columns(row)):
                if len(row) >= most:
                    self._heading = row
                else:
                    is_data = count > max(2, len(row) / 2)
            elif isinstance(row[0], str) and _SUMMARY.fullmatch(row[0]) and not self._is_label(row[0]):
                self._notes.append(f"line {number}, {quote(row[0])}, is taken for a summary and left out")
            else:
                is_data = (
                    is_full or len(row) >= most or count > (isinstance(row[0], str) and not self._is_label(row[0])) * 2
                )
            if is_data or _swallows_a_row(row, most):
                has_begun = True
                yield number, row

    def _of_width(self, rows: NumberedRows, width: int) -> NumberedRows:
        for number, row in rows:
            if len(self._heading) >= self.size:  # A last cell may be empty in some rows.
                row = row + [""] * (width - len(row))
            if len(row) != width:
                raise DatasetError(f"line {number} has {len(row)} cells, but the others have {width}; mend that line")
            yield number, row

    def _examples(
        self, rows: NumberedRows, each: int, columns: list[int], label: int | None
    ) -> Iterator[tuple[NDArray[Any], str | None]]:
        """Of `each` rows."""
        while group := list(itertools.islice(rows, each)):
            number, first = group[0]
            values = np.array([row[column] for _, row in group for column in columns], np.float64)
            yield values, None if label is None else self._word(first[label], number)

    def _columns(self, survey: ColumnSurvey, width: int) -> tuple[list[int], int | None]:
        """The columns of the tensor in its order, and that of the labels."""
        names = [str(name) for name in self._heading] if len(self._heading) == width else None
        columns, label = [], None
        for column, is_text in enumerate(survey.is_text):
            if _LABEL_HEADING.fullmatch(names[column] if names else "") or (is_text and survey.has_label[column]):
                label = column if label is None or is_text else label
            elif not (is_text or (names and _OTHER_HEADING.fullmatch(names[column]))):
                columns.append(column)
        if label is None and columns and self._label_column in ("first", "last"):
            has_counter = len(columns) > self.size + 1 and survey.counts_up(columns[0])
            label = columns.pop(int(has_counter) if self._label_column == "first" else -1)
        if len(columns) > self.size and survey.counts_up(columns[0]):
            self._notes.append(f"column {columns.pop(0) + 1} is taken for row numbers")
        if label is None and len(columns) == self.size + 1:
            ends = [end for end in (columns[0], columns[-1]) if survey.is_class_number[end]]
            if len(ends) != 1:
                raise DatasetError(
                    f"its rows have one number more than the {self.size} of a tensor; say which is the label with "
                    "--label-column first or --label-column last"
                )
            columns.remove(label := ends[0])
            self._notes.append(f"column {label + 1} is taken for class numbers, counted from 0")
        if label is None and names is None and self._label_column is None and len(columns) == self.size:
            self._refuse_label_as_number(survey, columns)
        if len(columns) != self.size:
            raise DatasetError(f"it has {len(columns)} columns of numbers, but {self._wanted}; check --model")
        return _in_named_order(columns, names) if names else columns, None if self._label_column == "none" else label

    def _refuse_label_as_number(self, survey: ColumnSurvey, columns: list[int]) -> None:
        """A label makes up for a missing column, and would shift every number by one place."""
        first = survey.first_row[columns]
        for end in (columns[0], columns[-1]) if 2 * np.sum(first > np.floor(first)) > len(columns) else ():
            if survey.varies[end] and survey.is_class_number[end]:
                raise DatasetError(
                    f"column {end + 1} looks like class numbers, which leaves one column too few: {self._wanted}; "
                    "add the missing one, or give --label-column none"
                )

    def _is_label(self, cell: float | str) -> bool:
        labels = self._model.spec.labels
        if not isinstance(cell, str):
            return False
        return label_key(cell) in map(label_key, labels) if is_keyword(cell) else class_of(cell, labels) is not None

    def _is_class_number(self, cell: float | str) -> bool:
        return isinstance(cell, float) and cell.is_integer() and 0 <= cell < len(self._model.spec.labels)

    def _word(self, cell: float | str, number: int) -> str | None:
        if isinstance(cell, str):
            return cell or None
        if self._is_label(f"{cell:g}"):
            return f"{cell:g}"
        if not self._is_class_number(cell):
            raise DatasetError(
                f"line {number} has the class {cell:g}, but the model's run from 0 to "
                f"{len(self._model.spec.labels) - 1}; mend it, or write the word"
            )
        return self._model.spec.labels[int(cell)]

    def _table(self, indices: list[int], examples: Iterable[tuple[NDArray[Any], str | None]]) -> TensorTable:
        dtype, clamp = self._model.network.input_dtype, self._model.spec.input.clamp
        tensors, words = np.empty((len(indices), self.size), dtype), []
        for index, tensor, (example, word) in zip(indices, tensors, examples, strict=True):
            values = np.ravel(example)
            with np.errstate(all="ignore"):
                tensor[:] = values
            if (misfits := ~np.isfinite(tensor) if dtype.kind == "f" else tensor != values).any():
                raise DatasetError(
                    f"example {index + 1} holds {values[misfits][0]:g}, which the model's {dtype} input cannot take; "
                    "write the tensors as the graph reads them, after any scaling"
                )
            words.append(word)
        if clamp and (tensors.min() < clamp[0] or tensors.max() > clamp[1]):
            self._notes.append(
                f"some numbers lie outside the model's input range, {clamp[0]:g} to {clamp[1]:g}; "
                "they are used as they are, so they must already include its offset"
            )
        return TensorTable(tensors.reshape(-1, *self._model.example_shape), words, tuple(self._notes), indices)


def _count_numbers(row: Row) -> int:
    return list(map(type, row)).count(float)


def _swallows_a_row(row: Row, width: int) -> bool:
    """A stray quote makes one cell of all that follows it, which must not pass for a title."""
    return any(isinstance(cell, str) and len(re.findall(r"\d[,;\t] ?-?\d", cell)) > max(5, width / 3) for cell in row)


def _numbers_columns(row: Row) -> bool:
    numbers = [cell for cell in row if isinstance(cell, float)]
    return len(numbers) >= 5 and any(numbers == list(range(first, first + len(numbers))) for first in (0, 1))


def _in_named_order(columns: list[int], names: Sequence[str]) -> list[int]:
    """By the numbers in headings such as x0, x1."""
    numbered = [re.fullmatch(r"(\D*)(\d{1,9})(?:\.0)?", names[column].casefold()) for column in columns]
    if not all(found and numbered[0] and found[1] == numbered[0][1] for found in numbered):
        return columns
    places = [int(found[2]) for found in numbered if found]
    return [column for _, column in sorted(zip(places, columns, strict=True))]
