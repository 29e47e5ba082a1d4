"""MfccConfig.json files as GAP SDK projects have them."""

import json

import jsonschema
import librosa
import numpy as np
import pytest
import python_speech_features
import scipy.fft

from frontend_dsp import FrontEnd, load_config, make_config
from frontend_dsp.config import tables
from frontend_dsp.config.file_keys import read_keys
from frontend_dsp.config.schema import config_schema
from frontend_dsp.config.sdk_dialects import NEW_GENERATOR, OLD_GENERATOR, reading
from tests.rigs.needs import ROOT
from tests.rigs.signals import bursts

KWS = {"n_fft": 1024, "frame_size": 640, "frame_step": 320}
RANGE = {"sample_rate": 16000, "fmin": 20, "fmax": 4000}
OLD = {**KWS, **RANGE, "mfcc_bank_cnt": 40, "n_dct": 40, "dtype": "fix16"}
NEW = {**KWS, **RANGE, "win_func": "hanning", "n_mels": 40, "n_dct": 40, "dtype": "fix16"}
BOTH = OLD | NEW
BANKS = {
    "tensorflow": ("htk", "mel", "none"),
    "librosa": ("slaney", "hz", "slaney"),
    "built-in": ("htk", "bins", "none"),
}

# The file, its filterbank and arithmetic, and what the two generators disagree on.
VARIANTS = {
    "GreenWaves KWS": ({**OLD, "use_tf_mfcc": True}, "tensorflow", "fix16", {"win_func", "filterbank"}),
    "GreenWaves HighPrec": (
        {**OLD, "use_tf_mfcc": True, "dtype": "fix32_scal"},
        *("tensorflow", "fix32_scal", {"win_func", "filterbank"}),
    ),
    "ETH n_mels": ({**NEW, "use_tf_mel": True}, "tensorflow", "fix16", {"filterbank"}),
    "ETH int": ({**BOTH, "use_tf_mel": True, "dtype": "int"}, "tensorflow", "fix16", {"filterbank"}),
    "ETH 10 bands": (
        {**NEW, "use_tf_mel": True, "n_mels": 10, "mfcc_bank_cnt": 10, "n_dct": 10, "dtype": "float16"},
        *("tensorflow", "float16", {"filterbank"}),
    ),
    "ETH librosa": ({**BOTH, "use_librosa": True, "dtype": "float16"}, "librosa", "float16", set()),
    "SDK 4.0": ({**OLD, "frame_size": 1024, "frame_step": 160, "use_librosa": True}, "librosa", "fix16", {"win_func"}),
    "SDK 4.13": ({**NEW, "frame_size": 1024, "frame_step": 160, "use_librosa": True}, "librosa", "fix16", set()),
    "SDK 4.22": (
        {**NEW, "n_fft": 512, "frame_size": 400, "frame_step": 160, "use_librosa": True},
        *("librosa", "fix16", set()),
    ),
}


def bank_of(config):
    return config.mel_scale, config.mel_shape, config.mel_norm


@pytest.mark.parametrize(("settings", "bank", "dtype", "disputed"), VARIANTS.values(), ids=VARIANTS)
def test_real_files_load_as_they_are(settings, bank, dtype, disputed):
    config = make_config(settings)
    assert (bank_of(config), config.dtype) == (BANKS[bank], dtype)
    assert config.n_mels == config.n_mfcc == settings["n_dct"]
    np.testing.assert_allclose(tables.window_table(config), np.hanning(settings["frame_size"]), atol=1e-12)
    assert len(config.warnings) == bool(disputed)
    names = ("win_func", "dtype", "n_mels", "fmin", "fmax", "filterbank")
    assert {name for name in names if f"{name} is " in "".join(config.warnings)} == disputed
    jsonschema.validate(settings, config_schema())


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ("built-in", 40, 20, 4000, "hanning", "fix16")),
        ({"use_tf_mfcc": True}, ("tensorflow", 40, 20, 4000, "hanning", "fix16")),
        ({"use_tf_mfcc": True, "n_mels": 12}, ("tensorflow", 12, 20, 4000, "hanning", "fix16")),
        ({"use_librosa": True, "fmax": None}, ("librosa", 40, 20, 8000, "hanning", "fix16")),
        ({"use_tf_mel": True}, ("tensorflow", 20, 125, 3800, "ones", "float32")),
        ({"use_tf_mel": True, "mfcc_bank_cnt": 30}, ("tensorflow", 30, 125, 3800, "ones", "float32")),
        ({"fbank_type": "librosa"}, ("librosa", 128, 0, 8000, "ones", "float32")),
        ({"n_mels": 30, "use_tf_mel": None, "fbank_type": None}, ("built-in", 30, 20, 8000, "ones", "float32")),
    ],
    ids=str,
)
def test_left_out_keys_take_the_defaults_of_the_files_generator(keys, expected):
    config = make_config(KWS | keys)
    assert bank_of(config) == BANKS[expected[0]]
    assert (config.n_mels, config.fmin, config.fmax, config.win_func, config.dtype) == expected[1:]
    assert config.n_dct == 0
    assert "read this file differently" in config.warnings[0]


def test_nntools_names_are_read():
    keys = {"window": "hamming", "pad_type": "center", "magsquared": False, "n_fbanks": 12, "log_type": "db"}
    config = make_config({**KWS, **keys, "n_frames": 49, "fbank_type": "tensorflow", "log_offset": 1e-3})
    assert (config.win_func, config.window_position, config.spectrum) == ("hamming", "center", "magnitude")
    assert (config.n_mels, config.log, config.log_offset, config.log_floor) == (12, "db", 1e-3, 0)


def test_own_keys_win_over_sdk_keys_and_those_over_the_preset():
    config = make_config({**BOTH, "preset": "kaldi", "use_librosa": True, "mel_norm": "none"})
    assert bank_of(config) == ("slaney", "hz", "none")
    assert (config.win_func, config.remove_dc) == ("hanning", True)


@pytest.mark.slow
@pytest.mark.parametrize("norm", ["slaney", None, 1, 2])
def test_the_librosa_bank_is_librosas(norm):
    bank = tables.mel_filterbank(make_config({**BOTH, "use_librosa": True, "librosa_mel_norm": norm}))
    expected = librosa.filters.mel(sr=16000, n_fft=1024, n_mels=40, fmin=20, fmax=4000, norm=norm, dtype=float)
    np.testing.assert_allclose(bank, expected, atol=1e-9)


def test_the_built_in_bank_lies_between_whole_bins():
    expected = python_speech_features.get_filterbanks(40, 1024, 16000, 20, 4000)
    np.testing.assert_allclose(tables.mel_filterbank(make_config(BOTH)), expected, atol=1e-9)


@pytest.mark.parametrize(("bands", "n_weights"), [(40, 493), (10, 453)])
def test_the_tensorflow_bank_has_as_many_weights_as_the_sdks(bands, n_weights):
    config = make_config({**KWS, **RANGE, "use_tf_mel": True, "n_mels": bands})
    assert len(tables.SparseBank.of(tables.mel_filterbank(config)).weights) == n_weights


@pytest.mark.parametrize(("dct_norm", "scale"), [(None, np.sqrt(1 / 80)), ("ortho", 1)])
def test_an_sdk_file_follows_its_definition(dct_norm, scale):
    config = make_config({**BOTH, "window_size": 401, "dct_norm": dct_norm})
    audio = bursts(640) / 1000
    power = np.abs(np.fft.rfft(audio * np.pad(np.hanning(401), (119, 120)), 1024)) ** 2
    mel = tables.mel_filterbank(config) @ power
    assert mel.min() < 1e-6 < mel.max()
    expected = scipy.fft.dct(np.log(np.maximum(mel, 1e-6)), norm=dct_norm) * scale
    np.testing.assert_allclose(FrontEnd(config).clip(audio)[0], expected, atol=1e-3)


@pytest.mark.parametrize(("written", "bins"), [("luts/bank.npy", 513), ("luts\\bank.npy", 512)])
def test_a_filterbank_file_wins_and_sets_the_band_count(tmp_path, written, bins):
    bank = np.random.default_rng(0).random((7, bins)).astype(np.float32)
    (tmp_path / "luts").mkdir()
    np.save(tmp_path / "luts" / "bank.npy", bank)
    (tmp_path / "c.json").write_text(json.dumps({**KWS, "use_tf_mel": True, "mel_filterbanks_file": written}))
    config = load_config(tmp_path / "c.json")
    np.testing.assert_array_equal(tables.mel_filterbank(config)[:, :bins], bank)
    assert "n_mels is 40 to the old and 7 to the new (using 7)" in config.warnings[0]
    assert make_config(json.loads(json.dumps(config.to_dict()))) == config


def test_both_generators_read_the_shipped_config_alike():
    path = ROOT / "configs" / "MfccConfig.json"
    stated = read_keys(json.loads(path.read_text())).values
    expected = {"win_func": "hanning", "dtype": "float16", "n_mels": 40, "fmin": 20, "fmax": 4000}
    assert reading(OLD_GENERATOR, stated) == reading(NEW_GENERATOR, stated) == expected | {"filterbank": "tensorflow"}
    assert load_config(path).warnings == ()
