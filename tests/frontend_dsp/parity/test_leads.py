"""What `unknown` says: the audio is blamed only when the two sides are unrelated."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal

from frontend_dsp import make_config
from frontend_dsp.parity import diagnose
from tests.rigs.plain_mfcc import CONFIG, OTHER_SPEECH, SETTINGS, SPEECH, plain_log_mel, plain_mfcc

pytestmark = pytest.mark.slow

LOG_MEL = make_config({**SETTINGS, "n_dct": 0})
MFCC, BANDS = plain_mfcc(), plain_log_mel()
ENERGIES = np.exp(BANDS)
RANDOM = np.random.default_rng(0)


def running(values, share):
    return scipy.signal.lfilter([share], [1, share - 1], values, axis=0, zi=(1 - share) * values[:1])[0]


def pcen(share):
    return (ENERGIES / (1e-6 + running(ENERGIES, share)) ** 0.98 + 2) ** 0.5 - 2**0.5


def cepstrum(bands):
    return scipy.fft.dct(bands)[:, :10] / np.sqrt(80)


def with_rows(rows, values):
    features = MFCC.copy()
    features[rows] = values
    return features


RELATED = {
    "pcen": (LOG_MEL, pcen(0.05), "depend on earlier frames"),
    "fast pcen": (LOG_MEL, pcen(0.3), "depend on earlier frames"),
    "pcen against mfcc": (CONFIG, pcen(0.1), "depend on earlier frames"),
    "cepstrum of pcen": (CONFIG, cepstrum(pcen(0.1)), "do follow this audio"),
    "gain control": (
        CONFIG,
        cepstrum(BANDS - np.log(running(ENERGIES.sum(axis=1, keepdims=True), 0.2))),
        "depend on earlier frames",
    ),
    "noise reduction": (LOG_MEL, np.log(np.maximum(ENERGIES - running(ENERGIES, 0.04), 0.1 * ENERGIES)), "earlier"),
    "smoothing": (CONFIG, running(MFCC, 0.5), "depend on earlier frames"),
    "one frame": (CONFIG, with_rows(17, 0), "Only frame 17 differs"),
    "a stale end": (CONFIG, with_rows(np.s_[40:], MFCC[:9]), "Only frames 40 to 48 differ"),
    "a skipped frame": (CONFIG, np.delete(MFCC, 30, axis=0), "skipped at frame 30"),
    "two coefficients": (CONFIG, with_rows(np.s_[:, 7:9], MFCC[::-1, 7:9]), "Only coefficients 7, 8 differ"),
    "a sign": (CONFIG, MFCC * np.where(np.arange(10) % 2, -1, 1), "Only coefficients 1, 3, 5, 7, 9 differ"),
    "exchanged": (CONFIG, MFCC[:, [*range(1, 10), 0]], "another order"),
    "cube root": (LOG_MEL, ENERGIES ** (1 / 3), "monotonic"),
    "a curve": (CONFIG, 20 * np.tanh(MFCC / 20), "monotonic"),
    "root cepstrum": (CONFIG, cepstrum(ENERGIES**0.1), "power of 0.1"),
    "each frame's level": (LOG_MEL, BANDS - BANDS.mean(axis=1, keepdims=True), "offset of its own"),
    "noise": (CONFIG, MFCC + RANDOM.normal(0, 0.3, MFCC.shape), "white noise"),
    "another transform": (CONFIG, BANDS @ RANDOM.normal(0, 0.3, (40, 10)), "do follow this audio"),
    "constant": (CONFIG, np.tile(MFCC[0], (49, 1)), "same values"),
}


@pytest.mark.parametrize("name", RELATED)
def test_related_features_get_what_was_seen(name):
    config, other, lead = RELATED[name]
    diagnosis = diagnose(config, SPEECH, other, seconds=0.2)
    cause = diagnosis.causes[-1]
    assert (cause.stage, diagnosis.config) == ("unknown", None)
    assert lead in f"{cause.message} {cause.on_board}"
    assert "very audio" not in cause.on_board


@pytest.mark.parametrize(
    ("config", "other"),
    [
        (CONFIG, plain_mfcc(OTHER_SPEECH)),
        (LOG_MEL, plain_log_mel(OTHER_SPEECH)),
        (CONFIG, RANDOM.normal(0, 9, MFCC.shape)),
    ],
)
def test_unrelated_features_get_the_advice_to_check_the_audio(config, other):
    (cause,) = diagnose(config, SPEECH, other, seconds=0.2).causes
    assert "unrelated" in cause.message
    assert "this very audio" in cause.on_board
