"""Dumps behind a log's prefix, dumps that are cut short, and files that are no dumps."""

import bz2
import gzip
import lzma
import pickle
import re
import zlib

import numpy as np
import pytest

from frontend_dsp import KwscopeError
from frontend_dsp.log_lines import without_prefixes
from frontend_dsp.parity import parse_dump
from tests.rigs.plain_mfcc import plain_mfcc
from tests.rigs.stock import PREFIXES

VALUES = plain_mfcc().round(3)
FLOATS = VALUES.astype("<f4").tobytes()


def rows(separator=",", values=VALUES):
    return [separator.join(f"{value:.3f}" for value in row) for row in values]


def parsed(content, name="dump", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return parse_dump(data, name, **{"expected_size": VALUES.size, **options})


FORMS = {
    "commas": rows(),
    "spaces": rows(" "),
    "column": rows(values=VALUES.reshape(-1, 1)),
    "brackets": [f"[{row}]" for row in rows(", ")],
    "labelled": [f"frame {number}: {row}" for number, row in enumerate(rows(" "))],
    "assignments": [f"mfcc[{index}] = {value}" for index, value in enumerate(VALUES.ravel())],
    "c": ["float mfcc[] = {", *(f"{row}," for row in rows()), "};"],
    "one line": ["Features (41 ms.): " + " ".join(rows(" ")), "Predictions (DSP: 41 ms.):", "  no: 0.01", "  up: 0.99"],
}


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("form", FORMS)
def test_a_logs_prefix_costs_no_value(form, prefix):
    dump = parsed("".join(PREFIXES[prefix].format(line) + "\r\n" for line in ["ready", *FORMS[form], "done"]))
    np.testing.assert_array_equal(dump.values.ravel(), VALUES.ravel())
    assert not dump.warnings


@pytest.mark.parametrize("prefix", ["board-2 | {}", "(kws) >> {}", "take 3,{}", "frame {n},{}", "12:00:{n:02},{}"])
def test_nor_does_a_prefix_of_an_unknown_kind(prefix):
    text = "".join(prefix.format(row, n=number) + "\n" for number, row in enumerate(rows()))
    np.testing.assert_array_equal(parsed(text).values, VALUES)


@pytest.mark.parametrize(
    "line", ["[1.5 2.5]", "[12345]", "[1], [2]", "1:2:3", "12:00:01,5,6", "  yes: 0.9", "x[3] = 1"]
)
def test_data_is_no_prefix(line):
    assert without_prefixes(line) == line


@pytest.mark.parametrize("spelling", [r"(\1)", r"\1-"])
def test_rows_with_an_accountants_negatives_are_not_passed_over(spelling):
    with pytest.raises(KwscopeError, match="minus in front"):
        parsed(re.sub(r"-([\d.]+)", spelling, "\n".join(rows())))


def test_a_score_behind_the_last_row_is_no_cut_row():
    dump = parsed("\n".join([*rows(), "yes: 0.99\n"]))
    assert (dump.values.shape, dump.warnings) == (VALUES.shape, ())


def test_each_line_of_features_is_a_printout():
    assert parsed("\n".join(FORMS["one line"] * 7)).values.shape == (490,)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_dump_cut_anywhere_in_a_row_gives_its_whole_rows_and_a_warning(separator):
    *whole, last = rows(separator)[:41]
    for length in range(1, len(last)):
        dump = parsed("\n".join([*whole, last[:length]]))
        np.testing.assert_array_equal(dump.values, VALUES[:40])
        assert "cut short" in dump.warnings[0], length


def test_a_list_of_assignments_cut_in_a_number_loses_that_number():
    dump = parsed("".join(f"mfcc[{index}] = {value:.3f}, " for index, value in enumerate(VALUES.ravel()))[:-4])
    assert dump.values.size == 489 and "cut short" in dump.warnings[0]


@pytest.mark.parametrize("frames", [48, 49])
def test_a_last_value_of_a_bare_zero_is_no_cut(frames):
    values = VALUES[:frames].copy()
    values[-1, -1] = 0
    dump = parsed("\n".join(rows(values=values)).removesuffix(".000"))
    assert (dump.values.tolist(), dump.warnings) == (values.tolist(), ())


def test_a_last_value_is_no_cut_where_others_lack_their_last_zeros_too():
    values = VALUES.copy()
    values[-3:], values[-1, -1] = (values[-3:].round(2) + 0.001).round(3), 1.5
    dump = parsed("\n".join(",".join(map(str, row)) for row in values.tolist()))
    assert (dump.values.tolist(), dump.warnings) == (values.tolist(), ())


@pytest.mark.parametrize("frames", [47, 48, 49, 50])
@pytest.mark.parametrize("width", [7, 8, 12, 14, 16, 35])
def test_the_short_last_line_of_a_wrapped_list_is_no_cut(width, frames):
    flat = np.resize(VALUES, frames * 10)
    dump = parsed("\n".join(rows(values=[flat[start : start + width] for start in range(0, flat.size, width)])))
    assert (dump.values.ravel().tolist(), dump.warnings) == (flat.tolist(), ())


@pytest.mark.parametrize(
    "data",
    [
        FLOATS[:-1],
        FLOATS[:-2],
        FLOATS[:-3],
        FLOATS[1:],
        FLOATS[:1001],
        VALUES.tobytes()[:-4],
        (VALUES * 64).astype("<i2").tobytes()[:-1],
    ],
    ids=range(7),
)
def test_raw_values_that_are_cut_are_not_read_as_another_type(data):
    with pytest.raises(KwscopeError, match="cut short"):
        parsed(data)


@pytest.mark.parametrize("size", [481, 483, 485, 486, 489])
@pytest.mark.parametrize(("dtype", "offset", "scale"), [("u1", 128, 1), ("i1", 0, 1), ("i1", 0, 0.25), ("u1", 128, 4)])
def test_bytes_may_come_in_any_number(dtype, offset, scale, size):
    values = (np.floor(VALUES * scale) + offset).astype(int).astype(dtype).ravel()[:size]
    np.testing.assert_array_equal(parsed(values.tobytes()).values, values)


def test_the_logarithm_of_silence_does_not_hide_float32():
    values = np.where(np.arange(490) == 10, -np.inf, VALUES.ravel()).astype("<f4")
    np.testing.assert_array_equal(parsed(values.tobytes()).values, values)


def test_signed_bytes_that_fill_their_range_are_not_read_as_unsigned():
    values = ((VALUES - VALUES.min()) / np.ptp(VALUES) * 255 - 128).astype("i1").ravel()
    np.testing.assert_array_equal(parsed(values.tobytes()).values, values)


@pytest.mark.parametrize("dtype", ["<f4", "<f8", "<i2"])
def test_features_that_are_mostly_zero_keep_their_type(dtype):
    values = (np.maximum(VALUES - 1, 0) * 40).astype(dtype).ravel()
    np.testing.assert_array_equal(parsed(values.tobytes()).values, values)


NOT_DUMPS = {
    "an image": b"\x89PNG\r\n\x1a\n" + bytes(1952),
    "an image (JPEG)": b"\xff\xd8\xff\xe0\0\x10JFIF" + FLOATS,
    "a compressed archive": gzip.compress(FLOATS),
    "a compressed archive (bzip2)": bz2.compress(FLOATS),
    "a compressed archive (xz)": lzma.compress(FLOATS),
    "a PDF": b"%PDF-1.4\n1 0 obj\n" + b"1 2 3 4\n" * 99,
    "a program": b"\x7fELF" + FLOATS,
    "a model": b"\x1c\0\0\0TFL3" + FLOATS,
    "a Python pickle": pickle.dumps(VALUES),
    "audio": b"\0\0\0\x1cftypM4A " + FLOATS,
    "random (deflated)": zlib.compress(FLOATS),
}


@pytest.mark.parametrize("name", ["dump", "dump.f32"])
@pytest.mark.parametrize("kind", NOT_DUMPS)
def test_another_kind_of_file_is_named(kind, name):
    with pytest.raises(KwscopeError, match=f"not a dump.*{kind.partition(' (')[0]}"):
        parsed(NOT_DUMPS[kind], name)


@pytest.mark.parametrize("size", [255, 490, 1960, 100_000])
def test_random_bytes_are_no_dump(size):
    for seed in range(20):
        with pytest.raises(KwscopeError, match="not a dump"):
            parsed(np.random.default_rng(seed).bytes(size))


def test_bytes_that_wrap_pass_once_their_type_is_stated():
    assert parsed(np.random.default_rng(0).bytes(490), raw_type="uint8").values.size == 490


@pytest.mark.parametrize("form", ["commas", "spaces", "column"])
@pytest.mark.parametrize(
    "prefix",
    [
        *(f"{escape}[0;32mI (512) kws::fe: {{}}{escape}[0m" for escape in ("", "^[", "\u241b")),
        *("[Tue Mar  4 12:01:02.345 2031] {}", "[01:02.345] {}", "[512 ms] {}", "<inf> [  0 main] kws: {}"),
    ],
)
def test_colours_that_a_monitor_spells_out_and_other_clocks_cost_no_value(prefix, form):
    np.testing.assert_array_equal(parsed("\n".join(map(prefix.format, FORMS[form]))).values.ravel(), VALUES.ravel())


def test_an_uneven_time_in_an_unknown_prefix_is_no_coefficient():
    text = "".join(f"{100 + number**2} ms: {row}\n" for number, row in enumerate(rows(" ")))
    np.testing.assert_array_equal(parsed(text).values, VALUES)


@pytest.mark.parametrize("content", [bytes(1960), b"\xff" * 1960, b"\xff\xf3\x88\xc4" + bytes(9) + b"Xing" + FLOATS])
def test_unwritten_memory_and_an_untagged_mp3_are_no_dumps(content):
    with pytest.raises(KwscopeError, match="not a dump"):
        parsed(content)
