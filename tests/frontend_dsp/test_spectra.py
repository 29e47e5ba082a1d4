import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from frontend_dsp import FrontEnd, load_config
from frontend_dsp.framing import strided_rows
from frontend_dsp.long_runs import is_long_run, long_run_energies
from frontend_dsp.spectra import Filterbank, Workspace
from service.locations import SHIPPED_CONFIG
from tests.rigs.signals import bursts, snr_db

SHARE = st.floats(0, 1)


@given(st.sampled_from([32, 96, 255, 400, 512, 640, 1024, 2048]), SHARE, SHARE, SHARE, st.integers(1, 20))
@example(1024, 0.625, 0, 0.5, 2)
@example(1024, 0.6, 0.7, 1, 2)
def test_any_range_of_bins_has_the_magnitudes_of_a_float64_fft(n_fft, size_share, low_share, high_share, rows):
    rng, size = np.random.default_rng(0), max(1, round(size_share * n_fft))
    low, high = sorted(round(share * (n_fft // 2)) for share in (low_share, high_share))
    window = rng.random(size, np.float32)
    bank = Filterbank(window, n_fft, np.eye(n_fft // 2 + 1)[low : high + 1], is_power=False)
    workspace = Workspace(bank, 1, rows)
    for frames in rng.standard_normal((2, 1, rows, size), np.float32):
        expected = np.abs(np.fft.rfft(frames.astype(np.float64) * window, n_fft))[..., low : high + 1]
        np.testing.assert_allclose(workspace.energies(frames), expected, atol=2e-6 * size**0.5)


@given(
    st.sampled_from([(640, 320, 1024), (512, 128, 512), (480, 160, 512), (320, 320, 640), (1024, 512, 2048)]),
    SHARE,
    st.integers(1, 30),
    st.booleans(),
    st.tuples(st.integers(1, 2), st.integers(1000, 1100)),
)
def test_a_long_run_has_the_energies_of_a_float64_fft(sizes, low_share, n_bands, is_power, shape):
    rng, (size, step, n_fft), (n_clips, n_frames) = np.random.default_rng(0), sizes, shape
    weights, low = np.zeros((n_bands, n_fft // 2 + 1)), round(low_share * n_fft * 3 / 8)
    for band in weights[: 1 + n_bands // 2]:  # The others are empty.
        band[low + rng.integers(n_fft // 8 - 3) :][:5] = rng.random(5)
    bank = Filterbank(rng.random(size, np.float32), n_fft, weights, is_power=is_power)
    audio = rng.standard_normal((n_clips, (n_frames - 1) * step + size), np.float32)
    frames = strided_rows(audio, n_frames, size, step)
    assume(is_long_run(bank, frames, step))
    expected = np.abs(np.fft.rfft(frames.astype(np.float64) * bank.window, n_fft)) ** (1 + is_power) @ weights.T
    np.testing.assert_allclose(long_run_energies(bank, frames, step), expected, atol=2e-6 * expected.max())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"frame_step": 160, "padding": "center_reflect"},
        {"frame_step": 300},
        {"frame_step": 256},
        {"remove_dc": True},
        {"preemphasis": 0.97},
        {"preemphasis": 0.97, "preemphasis_scope": "frame"},
        {"c0": "frame_energy"},
    ],
)
def test_a_long_recording_has_the_energies_of_its_frames_one_by_one(changes):
    front_end, audio = FrontEnd(load_config(SHIPPED_CONFIG).replace(**changes)), bursts(400_000)[None] + 0.01
    frames = front_end.framing.cut(audio, front_end.framing.start, front_end.frame_count(audio.size))
    one_by_one = front_end.energies(frames.transpose(1, 0, 2))[:, 0]
    assert snr_db(one_by_one, front_end.energies(frames)[0]) > 120
    assert snr_db(one_by_one[::-1], front_end.energies(frames[:, ::-1])[0]) > 120


def test_only_a_narrow_range_of_bins_is_computed_without_an_fft():
    config = load_config(SHIPPED_CONFIG)
    assert FrontEnd(config)._bank.pruned
    assert not FrontEnd(config.replace(fmax=8000))._bank.pruned
