"""Tensors as people save them."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import DatasetError
from service.measure.validation.tensor_file import read_tensors
from tests.rigs.firmware_models import small_model
from tests.rigs.memory import at_most

MODEL = small_model()
VALUES = np.random.default_rng(0).normal(0, 9, (3, 54)).round(3).astype(np.float32)
WORDS = ["no", "yes", "no"]
NAMES = [f"x{index}" for index in range(54)]
ROWS = [[f"{value:.3f}" for value in row] for row in VALUES]


def table(rows=ROWS, *, heading=None, before=None, after=None, separator=","):
    ends = [[[cell] for cell in column] if column else [[]] * len(rows) for column in (before, after)]
    lines = [[*first, *row, *last] for first, row, last in zip(ends[0], rows, ends[1], strict=True)]
    return "".join(separator.join(map(str, line)) + "\n" for line in [*([heading] if heading else []), *lines])


def read(tmp_path, content, label_column=None):
    path = tmp_path / "tensors"
    with path.open("wb") as file:
        np.save(file, content) if isinstance(content, np.ndarray) else file.write(content.encode())
    return read_tensors(path, MODEL, label_column)


@pytest.mark.parametrize(
    ("content", "has_words"),
    [
        (table(), False),
        ("\ufeffRun of 2024\r\n\r\n" + table(heading=NAMES).replace("\n", "\r\n"), False),
        (table(separator=";").replace(".", ","), False),
        (table(separator=" "), False),
        (table(heading=["", *range(54)], before=range(3)), False),
        (table([row[::-1] for row in ROWS], heading=NAMES[::-1]), False),
        (table(before=["a.wav", "b.wav", "c.wav"]), False),
        (table(VALUES.reshape(-1, 6).tolist()), False),
        (table(before=WORDS), True),
        (table(after=WORDS) + table([ROWS[0]], before=["Total"]), True),
        (table(before=[2, 1, 2]), True),
        (table(heading=[*NAMES, "Label"], after=[2, 1, 2], separator="\t"), True),
        (VALUES, False),
        (VALUES.reshape(3, 9, 6, 1).astype(np.float64), False),
        (VALUES.reshape(3, 9, 6).transpose(0, 2, 1), False),
        (np.column_stack([[2, 1, 2], VALUES]), True),
    ],
    ids=range(16),
)
def test_every_form_gives_the_same_tensors(tmp_path, content, has_words):
    found = read(tmp_path, content)
    np.testing.assert_array_equal(found.tensors, VALUES.reshape(3, 1, 9, 6))
    assert found.words == (WORDS if has_words else [None] * 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        (table(heading=NAMES, rows=[]), "no rows of numbers"),
        (table([row[:40] for row in ROWS]), "40 cells, but small.onnx takes 54"),
        (table([*ROWS, ROWS[0][:7]]), "line 4 has 7 cells"),
        (table([ROWS[0][:7], *ROWS]), "line 1 has 7 cells"),
        (table([*ROWS, ["n/a", *ROWS[0][1:]]]), "line 4, column 1"),
        (table([*ROWS, ["nan", *ROWS[0][1:]]]), "line 4, column 1"),
        (table([*ROWS, ["1e99", *ROWS[0][1:]]]), "example 4 holds"),
        (table(heading=["label", *NAMES], before=[1, 2, 3]), "line 4 has the class 3"),
        (table([row[1:] for row in ROWS], heading=["label", *NAMES[1:]], before=[1, 2, 1]), "53 columns"),
        (table([row[1:] for row in ROWS], before=[2, 1, 2]), "one column too few"),
        (table(before=[0.5, 7, 1]), "--label-column"),
        ('"' + table(), "line 1 has 1 cells"),
        ("1\n" * 500_001, "limit of 500,000 lines"),
        (np.zeros((3, 50)), r"shape is \[3, 50\]"),
        (np.array([{}]), "objects"),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, content)


def test_a_label_that_could_be_at_either_end_must_be_stated(tmp_path):
    content = table([[1] * 54] * 3, before=[2, 2, 2])
    with pytest.raises(DatasetError, match="--label-column"):
        read(tmp_path, content)
    assert read(tmp_path, content, "first").words == ["no"] * 3
    assert read(tmp_path, content, "last").words == ["yes"] * 3


@given(st.integers(0, len(table())), st.text(',;"\n\t x1.-#', max_size=8))
def test_damage_is_refused_or_costs_no_row(tmp_path_factory, place, junk):
    with contextlib.suppress(DatasetError):
        assert len(read(tmp_path_factory.getbasetemp(), table()[:place] + junk + table()[place:]).tensors) == 3


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "stacked", "npy"])
def test_a_limit_keeps_the_rest_of_a_file_out_of_memory(tmp_path, form):
    values = np.arange(54 * (40_000 if form == "npy" else 4000), dtype=np.float32).reshape(-1, 54) + 0.5
    with (path := tmp_path / "tensors").open("wb") as file:
        if form == "npy":
            np.save(file, values)
        else:
            np.savetxt(file, values.reshape(-1, 6 if form == "stacked" else 54), "%.1f", ",")
    with at_most(6):
        found = read_tensors(path, MODEL, limit=4)
    assert found.indices == [len(values) * eighths // 8 for eighths in (1, 3, 5, 7)]
    np.testing.assert_array_equal(found.tensors.reshape(4, 54), values[found.indices])


def test_labels_are_found_when_the_first_rows_hold_only_other_words(tmp_path):
    words = ["backward"] * 1500 + ["yes"]
    assert read(tmp_path, table([ROWS[0]] * len(words), before=words)).words == words
