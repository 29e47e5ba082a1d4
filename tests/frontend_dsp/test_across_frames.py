"""Deltas and normalisation: against their libraries, live, and in each export."""

import ast
import json

import librosa
import numpy as np
import pytest
import python_speech_features
import speechpy
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import ConfigError, FeatureStream, FrontEnd, WindowStream, board_front_end, make_config
from frontend_dsp.config.settings import KEYS
from frontend_dsp.export.c_header import c_header
from frontend_dsp.export.python_module import python_module
from frontend_dsp.export.sdk_config import CONFIG_FILE, export_for_sdk
from tests.rigs.later_steps import PLAIN, later_steps
from tests.rigs.signals import bursts, snr_db, split

AUDIO = bursts(3000)
STATIC = FrontEnd(make_config(PLAIN)).clip(AUDIO).astype(np.float64)
block_sizes = st.lists(st.integers(0, 900), max_size=6).map(lambda sizes: [*sizes, 37])


def front_end(**settings):
    return FrontEnd(make_config(PLAIN | settings))


def standardised(values, **how):
    return (values - values.mean(**how)) / values.std(**how)


def twice(delta):
    return lambda x, width: (delta(x, width), delta(delta(x, width), width))


def savgol(x, width, order=1):
    return librosa.feature.delta(x, width=2 * width + 1, order=order, axis=0)


def kaldi(x, width):
    """Each order is one filter on the coefficients, whose end frames are repeated."""
    first = np.arange(-width, width + 1) / (2 * sum(n * n for n in range(width + 1)))
    return [
        sum(w * x[np.clip(np.arange(len(x)) + i - len(taps) // 2, 0, len(x) - 1)] for i, w in enumerate(taps))
        for taps in (first, np.convolve(first, first))
    ]


DELTAS = {
    "regression": twice(python_speech_features.delta),
    "kaldi": kaldi,
    "savgol": lambda x, width: (savgol(x, width), savgol(x, width, 2)),
    "savgol_twice": twice(savgol),
    "gradient": twice(lambda x, _: np.gradient(x, axis=0)),
    "difference": twice(lambda x, _: np.vstack([0 * x[:1], x[1:] - x[:-1]])),
}


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("method", KEYS["delta_method"].choices)
def test_deltas_match_their_library(method, width):
    features = front_end(deltas=2, delta_method=method, delta_width=width).clip(AUDIO)
    for expected, actual in zip((STATIC, *DELTAS[method](STATIC, width)), np.hsplit(features, 3), strict=True):
        assert snr_db(expected, actual) > 120


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"cmvn": "mean"}, STATIC - STATIC.mean(axis=0)),
        ({"cmvn": "mean_variance"}, standardised(STATIC, axis=0)),
        ({"cmvn": "mean_variance", "cmvn_scope": "all"}, standardised(STATIC)),
        ({"cmvn": "mean_variance", "cmvn_epsilon": 0.5}, (STATIC - STATIC.mean(0)) / (STATIC.std(0) + 0.5)),
        ({"feature_mean": [1, 2, 3, 4, 5], "feature_std": 4}, (STATIC - [1, 2, 3, 4, 5]) / 4),
        ({"unit_range": True, "output_scale": 255}, 255 * (STATIC - STATIC.min()) / np.ptp(STATIC)),
    ],
)
def test_normalisation_follows_its_definition(settings, expected):
    assert snr_db(expected, front_end(**settings).clip(AUDIO)) > 120


@pytest.mark.parametrize("window", [3, 11, 301])
@pytest.mark.parametrize("cmvn", ["mean", "mean_variance"])
def test_a_sliding_window_matches_speechpy(cmvn, window, monkeypatch):
    monkeypatch.setattr(np.lib, "pad", np.pad, raising=False)  # Its name in speechpy's day.
    expected = speechpy.processing.cmvnw(STATIC, window, variance_normalization=cmvn != "mean")
    assert snr_db(expected, front_end(cmvn=cmvn, cmvn_scope="sliding", cmvn_window=window).clip(AUDIO)) > 110


@pytest.mark.parametrize("window", [4, 11, 600])
def test_kaldis_window_is_moved_to_stay_inside_the_clip(window):
    starts = [max(0, min(t - window // 2, len(STATIC) - window)) for t in range(len(STATIC))]
    expected = [standardised(STATIC[start : start + window], axis=0)[t - start] for t, start in enumerate(starts)]
    actual = front_end(cmvn="mean_variance", cmvn_scope="sliding_inside", cmvn_window=window).clip(AUDIO)
    assert snr_db(np.array(expected), actual) > 110


def test_deltas_come_before_or_after_normalisation():
    def with_delta(x):
        return np.hstack([x, python_speech_features.delta(x, 2)])

    both = {"deltas": 1, "cmvn": "mean_variance"}
    assert snr_db(with_delta(standardised(STATIC, axis=0)), front_end(**both).clip(AUDIO)) > 120
    assert snr_db(standardised(with_delta(STATIC), axis=0), front_end(**both, cmvn_after_deltas=True).clip(AUDIO)) > 120


@pytest.mark.parametrize("scope", ["clip", "sliding", "sliding_inside"])
def test_silence_normalises_to_zero(scope):
    assert not front_end(cmvn="mean_variance", cmvn_scope=scope, cmvn_epsilon=0).batch(np.zeros((3, 4001))).any()


@given(later_steps(), st.integers(100, 1500), st.integers(1, 3), block_sizes)
def test_each_window_equals_its_audio_taken_as_a_clip(settings, clip_samples, hop_frames, sizes):
    ours = front_end(**settings)
    stream = WindowStream(ours, clip_samples=clip_samples, hop_frames=hop_frames)
    results = [stream.push(block) for block in split(AUDIO, sizes)]
    after_silence = np.concatenate([np.zeros(clip_samples, np.float32), AUDIO])
    expected = ours.batch([after_silence[end : end + clip_samples] for result in results for end in result.ends])
    assert expected.shape[::2] == (3000 // stream.hop_samples, ours.config.n_features)
    np.testing.assert_allclose(np.concatenate([result.features for result in results]), expected, atol=2e-3)


@given(later_steps(whole_clip=False), st.integers(0, 3000), block_sizes)
def test_streamed_frames_equal_the_clip(settings, length, sizes):
    ours = front_end(**settings)
    stream = FeatureStream(ours)
    frames = [stream.push(block) for block in split(AUDIO[:length], sizes)] + [stream.finish()]
    np.testing.assert_allclose(np.concatenate(frames), ours.clip(AUDIO[:length]), atol=2e-3)


def test_streamed_deltas_do_not_wait_for_the_end():
    assert len(FeatureStream(front_end(deltas=1)).push(AUDIO)) == len(STATIC) - 4


@pytest.mark.parametrize(
    "settings", [{"cmvn": "mean"}, {"unit_range": True}, {"preemphasis": 0.9, "preemphasis_scope": "wrap"}]
)
def test_a_frame_stream_refuses_what_needs_the_whole_clip(settings):
    with pytest.raises(ConfigError, match="WindowStream"):
        FeatureStream(front_end(**settings))


@pytest.mark.parametrize("dtype", ["fix16", "float16"])
def test_they_follow_the_boards_arithmetic(dtype):
    plain = board_front_end(make_config(PLAIN | {"dtype": dtype})).clip(AUDIO).astype(np.float64)
    actual = board_front_end(make_config(PLAIN | {"dtype": dtype, "deltas": 1, "cmvn": "mean"})).clip(AUDIO)
    assert snr_db(np.hstack([plain - plain.mean(axis=0), python_speech_features.delta(plain, 2)]), actual) > 120


@given(later_steps(), st.sampled_from([0, 100, 180, 3000]))
def test_the_python_export_computes_them(settings, length):
    ours, module = front_end(**settings), {}
    exec(compile(ast.parse(python_module(ours.config), feature_version=(3, 6)), "exported", "exec"), module)
    np.testing.assert_allclose(module["features"](AUDIO[:length]), ours.clip(AUDIO[:length]), atol=2e-3)


@given(later_steps())
def test_the_c_exports_name_each_step(settings):
    config = make_config(PLAIN | settings)
    sdk, header = export_for_sdk(config), c_header(config)
    for step in config.later_steps:
        assert f"{step}: " in header
        assert any(line.startswith(f"{step}: ") for line in sdk.set_in_c)
    assert any(line.startswith("preemphasis_scope") for line in sdk.not_reproducible) == config.wraps
    written = json.loads(sdk.files[CONFIG_FILE])
    assert make_config(written).differences(sdk.computes).keys() <= {"bin_spacing"}
    assert written["config_version"] == 2 or not config.later_steps


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"cmvn": "mean", "cmvn_scope": "sliding", "cmvn_window": 100}, "make it odd"),
        ({"feature_mean": [1, 2]}, "give one for each"),
        ({"feature_std": [1] * 10, "deltas": 1}, "set cmvn_after_deltas to true"),
        ({"feature_std": [1, 1, 0, 1, 1]}, "from 1e-12"),
        ({"feature_mean": [[1, 2, 3, 4, 5]]}, "flat list"),
        ({"deltas": 3}, "from 0 to 2"),
    ],
)
def test_a_fault_is_named_with_its_fix(settings, fix):
    with pytest.raises(ConfigError, match=fix):
        front_end(**settings)
