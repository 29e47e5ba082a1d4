"""A model's input tensors from a `.npy` file or a table, with their labels if it has any."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.config.keys import quote
from frontend_dsp.errors import DumpError
from frontend_dsp.parity.dump_text import table_rows
from frontend_dsp.parity.dumps import parse_npy
from frontend_dsp.text_files import decode_text, read_bytes
from service.errors import DatasetError
from service.models.labels import class_of, is_keyword, label_key
from service.models.windowed import WindowedModel

LabelColumn = Literal["first", "last", "none"]
Row = list[float | str]

MAX_BYTES = 200_000_000
_LABEL_HEADING = re.compile(r"(true[ _]?)?(label|class|target|word|keyword|category|y)s?([ _]?(id|index|name))?", re.I)
_OTHER_HEADING = re.compile(r"|#|no\.?|index|idx|id|row|sample|(file|clip)?[ _]?name|file|path|clip|unnamed.*", re.I)
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.I)
_NOT_TABLES = (b"PK\x03\x04", b"RIFF", b"fLaC", b"OggS")


@dataclass(frozen=True)
class TensorTable:
    tensors: NDArray[Any]
    words: list[str | None]
    notes: tuple[str, ...]


def read_tensors(path: Path, model: WindowedModel, label_column: LabelColumn | None = None) -> TensorTable:
    """The numbers are the graph's own input, after any offset and quantisation."""
    data = read_bytes(path, limit=MAX_BYTES, what="dataset")
    reader = _Reader(model, label_column)
    try:
        if data.startswith(_NOT_TABLES):
            raise DatasetError("it is audio or an archive; give a folder of <label>/<clip> files, a CSV or a .npy file")
        if data.startswith(b"\x93NUMPY"):
            return reader.from_array(parse_npy(data))
        return reader.from_rows(table_rows(decode_text(data, "it")))
    except (DatasetError, DumpError) as error:
        raise DatasetError(f"cannot read tensors from {path}: {error}") from None


class _Reader:
    def __init__(self, model: WindowedModel, label_column: LabelColumn | None) -> None:
        self._model, self._label_column = model, label_column
        sides = (model.spec.frames, model.spec.frontend.n_mfcc)
        self._sides = sides if model.spec.input.layout == "time_major" else sides[::-1]
        self._size = math.prod(sides)
        self._wanted = f"{model.name} takes {self._size} numbers ({self._sides[0]} x {self._sides[1]})"
        self._notes: list[str] = []

    def from_array(self, array: NDArray[Any]) -> TensorTable:
        shape = tuple(size for size in array.shape if size != 1)
        if array.dtype.kind not in "iuf" or not array.size:
            raise DatasetError(f"it holds {array.size} values of {array.dtype}; save an array of numbers")
        for tail in (self._sides, (self._size,), self._sides[::-1]):
            sizes = tuple(size for size in tail if size != 1)
            if sizes in (shape, shape[1:]):
                values = array.reshape(-1, *tail)
                if tail not in (self._sides, (self._size,)):
                    self._notes.append(f"the tensors are {self._sides[::-1]}, and were transposed to fit the model")
                    values = values.transpose(0, 2, 1)
                return self._table(values, [None] * len(values))
        if array.ndim == 2 and array.shape[1] == self._size + 1:
            return self.from_rows(dict(enumerate(array.astype(np.float64).tolist(), 1)))
        raise DatasetError(f"its shape is {list(array.shape)}, but {self._wanted}; save [examples, {self._size}]")

    def from_rows(self, lines: dict[int, Row]) -> TensorTable:
        heading, rows = self._find_data(lines)
        width = Counter(map(len, rows.values())).most_common(1)[0][0]
        is_stacked = width < self._size and width in (1, self._sides[1]) and len(rows) * width % self._size == 0
        if width < self._size and not is_stacked:
            raise DatasetError(f"its rows have {width} cells, but {self._wanted}; write one example a row")
        if len(heading) >= self._size:  # A last cell may be empty in some rows.
            width = max(width, len(heading))
            rows = {number: row + [""] * (width - len(row)) for number, row in rows.items()}
        for number, row in rows.items():
            if len(row) != width:
                raise DatasetError(f"line {number} has {len(row)} cells, but the others have {width}; mend that line")
        columns, label = (list(range(width)), None) if is_stacked else self._columns(heading, list(rows.values()))
        for number, row in rows.items():
            for column in columns:
                if isinstance(cell := row[column], str) or not math.isfinite(cell):
                    raise DatasetError(
                        f"line {number}, column {column + 1} holds {quote(str(cell))}; write a number there"
                    )
        values = np.array([[row[column] for column in columns] for row in rows.values()]).reshape(-1, self._size)
        if label is None:
            return self._table(values, [None] * len(values))
        return self._table(values, [self._word(row[label], number) for number, row in rows.items()])

    def _find_data(self, lines: dict[int, Row]) -> tuple[Row, dict[int, Row]]:
        """Titles and a heading may come before the rows of numbers, and remarks and totals after them."""
        counts = {number: sum(isinstance(cell, float) for cell in row) for number, row in lines.items()}
        most = max(counts.values(), default=0)
        if not most:
            raise DatasetError(f"it holds no rows of numbers; {self._wanted} a row")
        heading: Row = []
        rows: dict[int, Row] = {}
        for number, row in lines.items():
            is_full = 2 * counts[number] > most
            if row == heading:
                continue
            if not rows and (not is_full or _counts_up([cell for cell in row if isinstance(cell, float)], least=5)):
                if len(row) >= most:
                    heading = row
                elif counts[number] > max(2, len(row) / 2):
                    rows[number] = row
            elif isinstance(row[0], str) and _SUMMARY.fullmatch(row[0]) and not self._is_label(row[0]):
                self._notes.append(f"line {number}, {quote(row[0])}, is taken for a summary and left out")
            elif (
                is_full
                or len(row) >= most
                or counts[number] > (isinstance(row[0], str) and not self._is_label(row[0])) * 2
            ):
                rows[number] = row
        if not rows:
            raise DatasetError(f"it holds a heading and no rows of numbers; {self._wanted} a row")
        return heading, rows

    def _columns(self, heading: Row, rows: list[Row]) -> tuple[list[int], int | None]:
        """The columns of the tensor in its order, and that of the labels."""
        cells = list(zip(*rows, strict=True))
        names = [str(name) for name in heading] if len(heading) == len(cells) else None
        columns, label = [], None
        for column, values in enumerate(cells):
            is_text = all(isinstance(cell, str) for cell in values)
            if _LABEL_HEADING.fullmatch(names[column] if names else "") or (
                is_text and any(map(self._is_label, values))
            ):
                label = column if label is None or is_text else label
            elif not (is_text or (names and _OTHER_HEADING.fullmatch(names[column]))):
                columns.append(column)
        if label is None and columns and self._label_column in ("first", "last"):
            has_counter = len(columns) > self._size + 1 and _counts_up(cells[columns[0]])
            label = columns.pop(int(has_counter) if self._label_column == "first" else -1)
        if len(columns) > self._size and _counts_up(cells[columns[0]]):
            self._notes.append(f"column {columns.pop(0) + 1} is taken for row numbers")
        if label is None and len(columns) == self._size + 1:
            ends = [end for end in (columns[0], columns[-1]) if all(map(self._is_class_number, cells[end]))]
            if len(ends) != 1:
                raise DatasetError(
                    f"its rows have one number more than the {self._size} of a tensor; say which is the label with "
                    "--label-column first or --label-column last"
                )
            columns.remove(label := ends[0])
            self._notes.append(f"column {label + 1} is taken for class numbers, counted from 0")
        if label is None and names is None and self._label_column is None and len(columns) == self._size:
            self._refuse_label_as_number(cells, columns)
        if len(columns) != self._size:
            raise DatasetError(f"it has {len(columns)} columns of numbers, but {self._wanted}; check --model")
        numbered = (
            [re.fullmatch(r"(\D*)(\d{1,9})(?:\.0)?", names[column].casefold()) for column in columns] if names else []
        )
        if numbered and all(found and numbered[0] and found[1] == numbered[0][1] for found in numbered):
            places = [int(found[2]) for found in numbered if found]
            columns = [column for _, column in sorted(zip(places, columns, strict=True))]
        return columns, None if self._label_column == "none" else label

    def _refuse_label_as_number(self, cells: list[tuple[float | str, ...]], columns: list[int]) -> None:
        """A label makes up for a missing column, and would shift every number by one place."""
        fractions = sum(isinstance(cell := cells[column][0], float) and not cell.is_integer() for column in columns)
        for end in (columns[0], columns[-1]) if 2 * fractions > len(columns) else ():
            if len(set(cells[end])) > 1 and all(map(self._is_class_number, cells[end])):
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

    def _table(self, values: NDArray[Any], words: list[str | None]) -> TensorTable:
        dtype, clamp = self._model.network.input_dtype, self._model.spec.input.clamp
        values = values.reshape(len(values), -1)
        with np.errstate(all="ignore"):
            tensors = values.astype(dtype)
        misfits = ~np.isfinite(tensors) if dtype.kind == "f" else tensors != values
        if misfits.any():
            example, place = np.argwhere(misfits)[0]
            raise DatasetError(
                f"example {example + 1} holds {values[example, place]:g}, which the model's {dtype} input cannot take; "
                "write the tensors as the graph reads them, after any scaling"
            )
        if clamp and (values.min() < clamp[0] or values.max() > clamp[1]):
            self._notes.append(
                f"some numbers lie outside the model's input range, {clamp[0]:g} to {clamp[1]:g}; "
                "they are used as they are, so they must already include its offset"
            )
        return TensorTable(tensors.reshape(len(values), *self._model.example_shape), words, tuple(self._notes))


def _counts_up(cells: Any, least: int = 2) -> bool:
    return len(cells) >= least and any(list(cells) == list(range(first, first + len(cells))) for first in (0, 1))
