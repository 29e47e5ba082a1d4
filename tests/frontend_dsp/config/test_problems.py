"""What is refused or warned of, and in which words."""

import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import PRESETS, ConfigError, FrontEnd, KwscopeError, load_config, make_config
from frontend_dsp.config.file_keys import FILE_KEYS
from tests.rigs.memory import at_most

GOOD = {
    **{"frame_size": 640, "frame_step": 320, "n_fft": 1024, "win_func": "hanning", "dtype": "fix16"},
    **{"n_mels": 40, "mfcc_bank_cnt": 40, "n_dct": 40, "fmin": 20, "fmax": 4000},
    **{"use_tf_mel": True, "use_tf_mfcc": True},
}
TEXT = json.dumps(GOOD, indent=2)


def problems(settings, **arguments):
    with pytest.raises(ConfigError) as caught:
        make_config(settings, **arguments)
    return caught.value.problems


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mfcc_bank_cnt": 10}, "n_mels 40 and mfcc_bank_cnt 10 disagree"),
        ({"n_mels": 10}, "n_mels 10 and mfcc_bank_cnt 40 disagree"),
        ({"n_dct": 10}, 'set n_dct to 40 and add "n_mfcc": 10'),
        ({"n_dct": 0, "n_mfcc": 10}, "n_dct 0 means log-mel"),
        ({"n_mfcc": 41}, "more than the 40 bands"),
        ({"n_fft": 512}, "last 128 samples of each frame would be ignored; set n_fft to 1024"),
        ({"window_size": 700}, "longer than frame_size"),
        ({"fmax": 8001}, "above the Nyquist frequency, 8000 Hz"),
        ({"fmin": 5000}, "swapped"),
        ({"log_floor": 0}, "log(0)"),
        ({"frame_stpe": 320}, 'did you mean "frame_step"'),
        ({"hop_length": 320}, 'did you mean "frame_step"'),
        ({"nfft": 1024}, 'did you mean "n_fft"'),
        ({"win_func": "haning"}, 'did you mean "hanning"'),
        ({"preset": "tensorflo"}, 'did you mean "tensorflow"'),
        ({"frame_size": 0.04}, "whole number"),
        ({"frame_step": True}, "whole number"),
        ({"fmax": float("nan")}, "number from"),
        ({"N_FFT": 2048}, "given twice"),
        ({"mfcc": {"n_fft": 512}}, "top level only"),
        ({"config_version": 3}, "upgrade"),
        ({"mel_matrix": [[1, 2], [3]]}, "equal length"),
        ({"dct_matrix": [[1] * 39]}, "must have 40 columns"),
        ({"n_fft": 2**40}, "from 2 to 32768"),
        ({"n_mels": 10**400}, "from 1 to 512"),
        ({"frame_step": 1}, "must be at least 2"),
        ({"sample_rate": 192000, "n_fft": 32768, "frame_step": 100}, "must be at least 315"),
        ({f"key{index}": 0 for index in range(500)}, "at most 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_fault_gives_one_problem_with_its_fix(change, words):
    (problem,) = problems(GOOD | change)
    assert words in problem


def test_faults_of_different_kinds_are_listed_together():
    found = problems({**GOOD, "dtype": "int8", "preemphasys": 0.9, "mfcc_bank_cnt": 10, "n_fft": 512, "fmax": 9000})
    assert [problem.split()[0] for problem in found] == ["dtype", "unknown", "n_mels", "n_fft", "fmax"]


def test_missing_sizes_are_named():
    assert [problem.split(";")[0] for problem in problems({})] == ["frame_size is missing", "frame_step is missing"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"n_mels": 300, "mfcc_bank_cnt": 300, "n_dct": 300}, "mel bands are empty"),
        ({"n_fft": 1000}, "power of two"),
        ({"author": "me"}, '"author" is ignored'),
        ({"n_dct": None}, "its default is used"),
        ({"lifter_coeff": 22}, "only writes a table"),
        ({"use_librosa": True}, "TensorFlow's wins"),
        ({"use_librosa": "false"}, "the GAP SDK may misread it"),
        ({"win_func": "hann"}, 'is read as "hanning"'),
        ({"Sample_Rate": 16000}, "the GAP SDK would skip it"),
    ],
)
def test_suspect_settings_draw_one_warning(change, words):
    (warning,) = make_config(GOOD | change).warnings
    assert words in warning


def test_remarks_and_the_sdks_upper_case_norm_are_quiet():
    config = make_config({**GOOD, "$schema": "x", "_why": [1], "comment": "", "NORM": 3, "name_suffix": "_A"})
    assert (config.warnings, config.norm) == ((), 3)


def test_a_key_cannot_steer_the_terminal():
    (warning,) = make_config({**GOOD, "\x1b[2J\x9b\ud800\n": 1}).warnings
    assert warning.isprintable()


def npy(array, *, keep=None):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()[:keep]


def npy_header(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


BAD_TABLES = {
    "transpose it": lambda: npy(np.ones((513, 40))),
    "need 40 x 513": lambda: npy(np.ones((40, 257))),
    "finite numbers": lambda: npy(np.full((40, 513), np.nan)),
    "hold numbers": lambda: npy(np.ones((40, 513), complex)),
    "at most 2,000,000 entries": lambda: npy(np.ones((500, 5000), np.int8)),
    "not a .npy table": lambda: npy(np.ones((40, 513)), keep=999),
    "is not a .npy": lambda: npy_header((10**6, 10**6)),
    "numpy.save": lambda: npy(np.array([{}])),
    "write it with": lambda: b"PK\x03\x04",
}


@pytest.mark.parametrize("words", BAD_TABLES)
def test_a_bad_filterbank_file_is_explained(tmp_path, words):
    (tmp_path / "bank.npy").write_bytes(BAD_TABLES[words]())
    (problem,) = problems({**GOOD, "mel_filterbanks_file": "bank.npy"}, folder=tmp_path)
    assert words in problem


@pytest.mark.parametrize("name", ["absent.npy", ".", "a\0b", "x" * 5000], ids=["absent", "folder", "nul", "long"])
def test_a_filterbank_path_that_leads_nowhere_is_explained(tmp_path, name):
    (problem,) = problems({**GOOD, "mel_filterbanks_file": name}, folder=tmp_path)
    assert "is not a file" in problem


SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cp1252": TEXT.replace("{", '{"_by": "Zoë",').encode("cp1252"),
    "upper case": TEXT.upper().replace("TRUE", "true").encode(),
    "quoted values": json.dumps({name: str(value) for name, value in GOOD.items()}).encode(),
    "decimals": TEXT.replace("640", "640.0").replace("4000", "4e3").encode(),
    "repeated key": TEXT.replace("{", '{"n_fft": 1024,').encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "c.json").write_bytes(SAVED[form])
    assert load_config(tmp_path / "c.json") == make_config(GOOD)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("[1]", "one JSON object"),
        ('{"n_fft": 1024,\n}', "not valid JSON at line"),
        ("[" * 100_000, "nested too deeply"),
        (TEXT.replace("{", '{"n_fft": 512,'), "given twice, as 512 and 1024"),
    ],
    ids=["empty", "list", "comma", "deep", "twice"],
)
def test_a_file_that_is_no_config_is_refused(tmp_path, text, words):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(KwscopeError, match=words):
        load_config(tmp_path / "c.json")


anything = st.recursive(st.none() | st.booleans() | st.integers(-2, 2000) | st.floats() | st.text(), st.lists)


@pytest.mark.slow
@given(st.sampled_from(list(PRESETS)), st.dictionaries(st.sampled_from(list(FILE_KEYS)), anything, max_size=2))
def test_any_values_give_a_config_error_or_a_config_that_works(preset, change):
    with contextlib.suppress(ConfigError):
        config = make_config({**GOOD, "preset": preset, **change})
        assert np.isfinite(FrontEnd(config).clip(np.ones(3000))).all()
        assert make_config(json.loads(json.dumps(config.to_dict()))) == config


def test_text_in_a_table_is_refused_before_numpy_makes_room_for_it():
    with at_most(5), pytest.raises(ConfigError, match="hold numbers"):
        make_config({**GOOD, "mel_matrix": [["a" * 10_000] + [""] * 2000]})
