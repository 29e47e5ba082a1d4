"""Constant values and waveforms get no diagnosis of a front end."""

import numpy as np
import pytest

from frontend_dsp import FrontEnd, KwscopeError, make_config
from frontend_dsp.arrays import to_int16
from frontend_dsp.parity import diagnose, parse_dump
from frontend_dsp.parity.plausibility import refuse_a_waveform
from tests.rigs.plain_mfcc import CONFIG, OTHER_SPEECH, SPEECH, plain_mfcc

MICRO = make_config({"preset": "micro_speech"})
HOSTS = {"mfcc": CONFIG, "log-mel": CONFIG.replace(n_dct=0, n_mfcc=CONFIG.n_mels), "micro": MICRO}


def with_a_stray_value(shape):
    values = np.zeros(shape)
    values[5, 2] = 1
    return values


CONSTANTS = {
    "zeros": np.zeros,
    "-128": lambda shape: np.full(shape, -128),
    "3.25": lambda shape: np.full(shape, 3.25),
    "stray": with_a_stray_value,
    "jitter": lambda shape: np.random.default_rng(0).normal(-128, 1e-3, shape),
}


@pytest.mark.parametrize("kind", CONSTANTS)
@pytest.mark.parametrize("host", HOSTS)
def test_constant_values_name_no_setting(host, kind):
    config = HOSTS[host]
    diagnosis = diagnose(config, SPEECH, CONSTANTS[kind]((49, config.n_features)), seconds=0.5)
    assert ([cause.stage for cause in diagnosis.causes], diagnosis.config) == (["unknown"], None)
    assert "the same values" in diagnosis.verdict


@pytest.mark.slow
def test_noise_about_a_constant_names_no_setting():
    values = np.random.default_rng(0).normal(-50, 0.05, (49, CONFIG.n_mels))
    assert diagnose(HOSTS["log-mel"], SPEECH, values, seconds=1).config is None


@pytest.mark.parametrize("host", HOSTS)
def test_the_features_of_silence_match_only_silence(host):
    config, silence = HOSTS[host], np.zeros_like(SPEECH)
    features = FrontEnd(config).clip(silence)
    assert diagnose(config, silence, features).match
    assert "Every frame holds the same values" in diagnose(config, SPEECH, features).verdict


@pytest.mark.parametrize(("audio", "words"), [(SPEECH, "own samples"), (OTHER_SPEECH, "look like samples")], ids=[0, 1])
@pytest.mark.parametrize(
    "stored",
    [
        lambda audio: parse_dump(to_int16(audio).tobytes(), "a.raw", expected_size=490).values,
        lambda audio: parse_dump(audio.tobytes(), "a.raw", expected_size=490).values,
        lambda audio: to_int16(audio)[300:] // 16 + 2048,
        lambda audio: np.stack([audio, audio], axis=1),
    ],
    ids=["int16", "float32", "adc", "stereo"],
)
def test_a_waveform_is_refused(stored, audio, words):
    with pytest.raises(KwscopeError, match=f"no verdict.*{words}"):
        diagnose(CONFIG, SPEECH, stored(audio))


@pytest.mark.slow
def test_many_flat_features_are_no_waveform():
    values = plain_mfcc(np.tile(SPEECH, 17))
    assert diagnose(CONFIG, SPEECH, values.ravel()).match


@pytest.mark.parametrize("cmvn", ["none", "mean_variance"])
@pytest.mark.parametrize("order", "CF")
def test_features_of_a_far_larger_front_end_are_no_waveform(cmvn, order):
    theirs = CONFIG.replace(frame_step=160, n_mfcc=40, deltas=2, cmvn=cmvn)
    values = FrontEnd(theirs).clip(SPEECH).ravel(order).astype(float)
    assert refuse_a_waveform(SPEECH, values, 490) is None
