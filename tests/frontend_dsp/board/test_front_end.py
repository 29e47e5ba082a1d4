import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import (
    ConfigError,
    FeatureStream,
    FrontEnd,
    WindowStream,
    board_caveats,
    board_front_end,
    make_config,
)
from frontend_dsp.config.presets import STATELESS_PRESETS
from tests.rigs.signals import bursts, split

DTYPES = ["fix16", "fix32_scal", "float16", "bfloat16"]
TOLERANCES = {"fix16": 0.2, "fix32_scal": 0.2, "float16": 0.01, "bfloat16": 0.06}
SIZES = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_dct": 40, "fmin": 20, "fmax": 4000}
NOISE = np.random.default_rng(0).integers(-300, 300, 6000).astype(np.int16)


def config(dtype, **settings):
    return make_config({**SIZES, "win_func": "hanning", "dtype": dtype, **settings})


def assert_near_the_host(settings):
    host, board = FrontEnd(settings).stages(NOISE), board_front_end(settings).stages(NOISE)
    for stage in ("spectrum", "mel", "log_mel", "features"):
        expected, actual = getattr(host, stage), getattr(board, stage)
        assert actual.shape == expected.shape
        assert actual.dtype == np.float32
        # The median, because the fixed-point logarithm is far off on the few sums that pass 2^31.
        error = np.median(np.abs(actual - expected)) / np.sqrt(np.mean(np.square(expected, dtype=float)))
        assert 1e-6 < error < TOLERANCES[settings.dtype], stage
    assert np.median(board.features[:, 0] / host.features[:, 0]) == pytest.approx(1, abs=0.04)
    np.testing.assert_array_equal(board.features, board_front_end(settings).clip(NOISE))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "preset",
    [
        name
        for name, preset in STATELESS_PRESETS.items()
        if name != "odda" and not preset.settings.keys() & {"cmvn", "output_scale"}
    ],
)
def test_every_preset_stays_in_the_hosts_units(preset, dtype):
    assert_near_the_host(config(dtype, preset=preset, norm=7))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "settings",
    [
        {"n_fft": 256, "frame_size": 200, "n_mels": 12, "n_dct": 12},
        {"n_fft": 512, "frame_size": 400},
        {"n_fft": 512, "truncate_frames": True},
        {"n_fft": 2048, "frame_size": 1500},
        {"window_position": "center"},
        {"spectrum": "magnitude"},
        {"n_dct": 0},
        {"n_mfcc": 7, "dct_type": 3},
        {"log": "log2"},
    ],
    ids=str,
)
def test_settings_are_honoured(settings, dtype):
    assert_near_the_host(config(dtype, **settings))


@pytest.mark.slow
@given(
    st.sampled_from(DTYPES),
    st.sampled_from([name for name, preset in STATELESS_PRESETS.items() if preset.settings.get("log") != "none"]),
    st.sampled_from([40, 99, 100, 128, 150]),
    st.sampled_from(["left", "center"]),
    st.lists(st.integers(1, 700), min_size=1, max_size=4),
)
def test_live_windows_equal_clips(dtype, preset, step, position, sizes):
    sized = {"frame_size": 100, "frame_step": step, "n_fft": 128, "n_mels": 8, "n_dct": 8}
    front_end = board_front_end(config(dtype, preset=preset, window_position=position, **sized))
    audio = bursts(1500) * np.float32(0.77)
    stream = WindowStream(front_end, clip_samples=700)
    results = [stream.push(block) for block in split(audio, sizes)]
    after_silence = np.pad(audio, (700, 0))
    expected = front_end.batch(np.stack([after_silence[end : end + 700] for part in results for end in part.ends]))
    actual = np.concatenate([part.features for part in results])
    np.testing.assert_array_equal(actual[..., 1:], expected[..., 1:])
    np.testing.assert_allclose(actual[..., 0], expected[..., 0], atol=1e-4)  # An energy c0 is computed in float32.


@pytest.mark.parametrize("dtype", DTYPES)
def test_overlapping_frames_stream_one_by_one(dtype):
    front_end = board_front_end(config(dtype, window_position="center", preemphasis=0.97))
    stream = FeatureStream(front_end)
    frames = [stream.push(block) for block in split(bursts(5000), [333])]
    np.testing.assert_array_equal(np.concatenate(frames), front_end.clip(bursts(5000)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_batch_equals_its_clips(dtype):
    front_end = board_front_end(config(dtype, frame_step=640))
    clips = np.stack([bursts(16000, seed) for seed in range(4)])
    np.testing.assert_array_equal(front_end.batch(clips), [front_end.clip(clip) for clip in clips])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("settings", [{}, {"preset": "mlperf_tiny"}, {"log": "db"}, {"n_mels": 300, "n_dct": 0}])
def test_extreme_audio_and_empty_bands_give_finite_features(dtype, settings):
    front_end = board_front_end(config(dtype, **settings))
    for audio in (np.zeros(999), np.full(999, -32768, np.int16), NOISE * 3000.0, np.r_[-np.ones(998), 1e-9]):
        assert np.isfinite(front_end.clip(audio)).all()
    assert front_end.clip(np.zeros(10)).shape == front_end.stages(np.zeros(10)).features.shape
    assert len(front_end.batch(np.zeros((0, 999)))) == 0


@pytest.mark.parametrize("dtype", ["float32", *DTYPES])
def test_it_travels_to_a_data_loaders_workers(dtype):
    front_end = board_front_end(config(dtype))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(front_end)).clip(NOISE), front_end.clip(NOISE))


def test_float32_is_the_host():
    settings = config("float32", preset="torchaudio", n_fft=640)
    np.testing.assert_array_equal(board_front_end(settings).clip(NOISE), FrontEnd(settings).clip(NOISE))
    assert board_caveats(settings) == []


def test_a_supplied_table_is_used():
    rectangular = board_front_end(config("fix16"), tables={"WindowLUT": np.full(640, 32767, np.int16)})
    expected = board_front_end(config("fix16", win_func="ones")).clip(NOISE)
    np.testing.assert_array_equal(rectangular.clip(NOISE), expected)


@pytest.mark.parametrize(
    ("dtype", "settings", "tables", "message"),
    [
        ("float16", {"n_fft": 640}, None, "set n_fft to 1024"),
        ("fix16", {"log": "none"}, None, "not emulated in fix16"),
        ("fix16", {"log_offset": 5}, None, "log_offset 5 does not fit"),
        ("fix16", {"mel_matrix": np.full((40, 513), 2.0)}, None, "mel weights"),
        ("fix16", {}, {"WindowLUT": np.ones(400)}, "400 entries, but this config needs 640"),
        ("fix16", {}, {"WindowLUT": np.hanning(640)}, "whole numbers"),
        ("fix16", {}, {"MelFBCoeff": np.ones(7)}, "supply both"),
        ("fix16", {}, {"window": np.ones(640)}, "WindowLUT"),
        ("float32", {}, {"WindowLUT": np.ones(640)}, "host's own tables"),
    ],
)
def test_what_cannot_be_emulated_is_refused(dtype, settings, tables, message):
    with pytest.raises(ConfigError, match=message):
        board_front_end(config(dtype, **settings), tables=tables)


@pytest.mark.parametrize(
    ("dtype", "settings", "words"),
    [
        ("fix16", {"n_fft": 2048}, "n_fft 2048 is unverified"),
        ("fix32_scal", {"spectrum": "magnitude"}, "magnitude spectrum is unverified"),
        ("bfloat16", {}, "bfloat16 is unverified"),
        ("fix16", {}, "no log_floor"),
        ("fix16", {"log_offset": 1e-6}, "overflows"),
        ("fix16", {"dct_norm": "ortho"}, "orthonormal"),
        ("fix16", {"norm": 3}, "plus or minus 8"),
        ("float16", {"preset": "kaldi"}, "no kernel for input_scale, remove_dc, c0, lifter"),
        ("float16", {"preset": "tensorflow_op"}, "log_floor 1e-12"),
    ],
)
def test_caveats_name_what_is_unverified_or_not_the_sdks(dtype, settings, words):
    assert words in "\n".join(board_caveats(config(dtype, **settings)))


def test_the_verified_chain_has_no_caveats():
    assert board_caveats(config("float16", window_position="center")) == []
