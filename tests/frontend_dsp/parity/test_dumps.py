import contextlib
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import KwscopeError
from frontend_dsp.number_cells import mixed_row, separator_of
from frontend_dsp.parity import parse_dump
from tests.rigs.memory import at_most, understated_zip
from tests.rigs.plain_mfcc import plain_mfcc

VALUES = plain_mfcc().round(3)
BYTES = np.floor(VALUES) + 128


def table(separator, values=VALUES, row="{cells}"):
    lines = (row.format(cells=separator.join(f"{v:g}" for v in cells), t=t) for t, cells in enumerate(values))
    return "\n".join(lines) + "\n"


def log(values, end=", "):
    return "".join(f"mfcc[{index}] = {value:g}{end}" for index, value in enumerate(values.ravel()))


def saved(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


HEADER = ",".join(f"c{number}" for number in range(10))
SCORES = "".join(f"d[{number}] = 0.{number}\n" for number in range(12))
FORMS = {
    "npy": saved(np.save, VALUES[None, :, :, None]),
    "npz": saved(np.savez, scale=2.0, mfcc=VALUES),
    "savetxt": saved(np.savetxt, VALUES, header="49 10"),
    "csv": table(","),
    "titled": f"Run 3, board 2\n\nframe,{HEADER}\n" + table(",", row="{t},{cells},"),
    "pandas": ",0,1,2,3,4,5,6,7,8,9\n" + table(",", row="{t},{cells}"),
    "reordered": ",".join(HEADER.split(",")[::-1]) + ",frame\n" + table(",", VALUES[:, ::-1], "{cells},{t}"),
    "german": table(";").replace(".", ","),
    "utf-16": table("\t").replace("\n", "\r\n").encode("utf-16"),
    "column": table("", VALUES.reshape(-1, 1)),
    "rows amid text": "boot v1.2\n" + table(" ", row="frame {t}: {cells}") + "done in 12 ms\n",
    "rows that end in a comma": table(" ", row="{cells},"),
    "indexed rows": table(", ", row="mfcc[{t}] = {cells}"),
    "python": str(VALUES.tolist()),
    "numpy print": np.array2string(VALUES, threshold=10**6),
    "c": "/* 1, 2 */ static const float x[49][10] = {\n" + table("f, ", row="{{{cells}f}}, // {t}") + "};",
    "flat c": "#define N 490\nfloat out[N] = {" + table(", ", VALUES.reshape(-1, 7), "{cells},") + "};",
    "log": f"\x1b[32mboot\x1b[0m 370 MHz\n{log(VALUES)}\nPredicting local output\n{SCORES}",
    "log lines": log(VALUES, ",\r\n[12:00:01] "),
    "cut log": log(VALUES)[500:] + "\n" + log(VALUES) + "\n" + log(VALUES)[:900],
    "bare log": "Epoch 1\n" + ",".join(f"{value:g}" for value in VALUES.ravel()) + ",\nThe keyword was: yes (2).\n",
    "float32": VALUES.astype("<f4").tobytes(),
    "float64": VALUES.tobytes(),
    "big-endian": VALUES.astype(">f4").tobytes(),
}


def parsed(content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    return parse_dump(data, "dump", **options).values


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_numbers(form):
    np.testing.assert_allclose(parsed(FORMS[form]).ravel(), VALUES.ravel(), atol=1e-3)


@pytest.mark.parametrize("expected_size", [0, 490, 1960])
@pytest.mark.parametrize(
    "array",
    [
        BYTES.astype("u1"),
        (BYTES - 128).astype("i1"),
        (VALUES * 32).astype("<i2"),
        VALUES.astype("<f2"),
        (VALUES * 2**16).astype("<i4"),
    ],
    ids=lambda array: array.dtype.name,
)
def test_the_type_of_raw_bytes_is_told_from_their_values(array, expected_size):
    np.testing.assert_array_equal(parsed(array.tobytes(), expected_size=expected_size), array.ravel())


def test_a_table_with_many_bad_cells_keeps_its_columns():
    line = "clip 1,(1.5),2.5,(3.5)"
    assert mixed_row(line, separator_of([line])) == ["clip 1", "(1.5)", 2.5, "(3.5)"]


def test_hexadecimal_follows_the_arrays_type():
    assert parsed("int8_t x[] = {0xff, 0x01, 0x80, 0x7f};").tolist() == [-1, 1, -128, 127]
    assert parsed("uint8_t x[] = {0xff, 0x01, 0x80, 0x7f};").tolist() == [255, 1, 128, 127]


def test_a_key_picks_an_array_or_a_printout():
    assert parsed(saved(np.savez, yes=VALUES, no=BYTES), audio_name="no")[0, 0] == BYTES[0, 0]
    assert parsed(saved(np.savez, yes=VALUES, no=BYTES), key="yes", audio_name="no")[0, 0] == VALUES[0, 0]
    assert parsed(log(VALUES) + "\n" + log(BYTES), key="#2")[0] == BYTES[0, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("nothing here\n", "no rows of numbers"),
        (FORMS["npy"][:-9], "cut short"),
        (FORMS["npz"][:-99], "damaged"),
        (saved(np.save, np.zeros((2, 49, 10))), "one clip"),
        (saved(np.savez, a=VALUES, b=VALUES), "--key"),
        (b"RIFF....WAVE", "audio, not features"),
        (log(VALUES).replace("mfcc[77]", "mf#c77]"), r"mfcc\[77\] is missing"),
        (table(",").replace(f",{VALUES[5, 4]:g},", ",,"), "line 6"),
        (table(",").replace(f",{VALUES[5, 4]:g},", ","), "line 6 has 9 values"),
        (table(",").replace(f"{VALUES[0, 0]:g},", "#DIV/0!,"), "line 1 "),
        (FORMS["flat c"][:-50], "closing brace"),
        (np.array2string(VALUES, threshold=10), "in place of most values"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_what_cannot_be_read_whole_is_refused(content, message):
    with pytest.raises(KwscopeError, match=message):
        parsed(content)


@given(
    st.sampled_from(list(FORMS)),
    st.integers(0, 3000),
    st.integers(0, 3000),
    st.binary(max_size=4) | st.text("[]{},;=\n 1e-.", max_size=9).map(str.encode),
)
def test_damage_never_crashes_the_reader(form, start, length, noise):
    data = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    with contextlib.suppress(KwscopeError):
        assert parsed(data[:start] + noise + data[start + length :]).ndim in (1, 2)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_npz_that_understates_its_size_is_not_unpacked(method):
    data = understated_zip("mfcc.npy", method)
    with at_most(5), pytest.raises(KwscopeError, match=r"numpy\.savez"):
        parse_dump(data, "dump")


@pytest.mark.parametrize("text", ["1\n" * 500_001, "[" + "[1]," * 500_001], ids=["lines", "lists"])
def test_too_many_lines_are_refused(text):
    with pytest.raises(KwscopeError, match="limit of 500,000 lines"):
        parse_dump(text.encode(), "dump")


def test_each_c_array_has_the_type_of_its_own_declaration():
    text = b"void f() { int8_t x[4] = {0xFF, 1, 2, 3}; }\nvoid g() { uint8_t x[4] = {0xFF, 1, 2, 3}; }\n"
    assert [parse_dump(text, "dump.h", key=f"x#{number}").values[0] for number in (1, 2)] == [-1, 255]
