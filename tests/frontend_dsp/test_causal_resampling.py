import functools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import AudioError, FrontEnd, load_config, make_config, resample
from frontend_dsp.causal_resampling import CausalResampler
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING, SHIPPED_CONFIG
from tests.rigs.signals import bursts, snr_db, split

HIGHER_RATES = [22050, 32000, 44100, 44101, 48000, 96000, 383_999]
RATES = [1001, 8000, 11025, 15625, *HIGHER_RATES]


def tone(hertz, rate, start=0):
    return np.sin(2 * np.pi * hertz * (start + np.arange(rate // 2)) / rate).astype(np.float32)


def on_time(audio, rate):
    resampler = CausalResampler(rate, 16000)
    return resampler.push(np.pad(audio, (0, rate)))[resampler.delay :][: len(audio) * 16000 // rate]


@functools.cache
def speech_over_noise(rate):
    """The noise fills every band, also those that must not fold back."""
    noise = np.random.default_rng(0).normal(0, 0.003, 5 * rate).astype(np.float32)
    return read_audio(DEMO_RECORDING, rate)[: 5 * rate] + noise


@given(
    st.sampled_from([16000, *RATES]) | st.integers(1000, 384_000),
    st.sampled_from([8000, 16000, 22050]),
    st.lists(st.integers(0, 40) | st.integers(0, 5000), max_size=8),
)
def test_any_split_gives_the_same_samples_and_holds_none_back(rate, to_rate, sizes):
    audio, resampler = bursts(rate // 4), CausalResampler(rate, to_rate)
    whole = np.concatenate([resampler.push(audio), resampler.finish()])
    pieces, taken, given_out = [], 0, 0
    for block in split(audio, [*sizes, 333]):
        pieces.append(resampler.push(block))
        taken, given_out = taken + len(block), given_out + len(pieces[-1])
        assert given_out == taken * to_rate // rate
    joined = np.concatenate([*pieces, resampler.finish()])
    assert (len(joined), joined.dtype) == (given_out, np.float32)
    np.testing.assert_allclose(joined, whole, atol=1e-6)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("share_of_nyquist", [0.05, 0.5, 0.87])
def test_a_tone_comes_out_as_it_was_but_for_the_delay(rate, share_of_nyquist):
    resampler, hertz = CausalResampler(rate, 16000), share_of_nyquist * min(rate, 16000) / 2
    actual, settled = resampler.push(tone(hertz, rate)), 2 * resampler.delay
    assert snr_db(tone(hertz, 16000, -resampler.delay)[settled : len(actual)], actual[settled:]) > 55


def test_the_delay_is_32_samples_of_the_lower_rate():
    assert {CausalResampler(rate, 16000).delay for rate in HIGHER_RATES} == {32}
    assert (CausalResampler(8000, 16000).delay, CausalResampler(16000, 16000).delay) == (64, 0)


@pytest.mark.parametrize("rate", HIGHER_RATES)
def test_tones_above_the_new_nyquist_frequency_do_not_fold_back(rate):
    def level_db(hertz):
        return 10 * np.log10(2 * np.mean(on_time(tone(hertz, rate), rate)[100:-100] ** 2))

    assert level_db(8100) < -45
    assert max(map(level_db, np.geomspace(8250, 0.499 * rate, 25))) < -60


@pytest.mark.parametrize(
    ("preset", "rates", "least_db"),
    [
        (None, HIGHER_RATES, 85),
        (None, [8000], 40),
        # Its integers round another way at the least change of the audio.
        ("micro_speech", HIGHER_RATES, 28),
        ("librosa", HIGHER_RATES, 35),
    ],
)
def test_features_match_those_after_soxr(preset, rates, least_db):
    config = make_config({"preset": preset, "sample_rate": 16000}) if preset else load_config(SHIPPED_CONFIG)
    front_end = FrontEnd(config)
    for rate in rates:
        audio = speech_over_noise(rate)
        assert snr_db(front_end.clip(resample(audio, rate, 16000)), front_end.clip(on_time(audio, rate))) > least_db


@pytest.mark.parametrize("rate", [1003, 11027, 44103, 383_997])
def test_no_rate_needs_much_memory(rate):
    block = bursts(rate // 10)
    tracemalloc.start()
    try:
        CausalResampler(rate, 16000).push(block)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_a_rate_out_of_range_is_refused():
    with pytest.raises(AudioError, match="outside 1000 to 384000 Hz"):
        CausalResampler(999, 16000)
