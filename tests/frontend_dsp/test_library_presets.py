"""speechpy, sonopy, Edge Impulse (whose own blocks a benchmark runs) and MLPerf's streaming model."""

import itertools

import numpy as np
import pytest
import scipy.fft
import speechpy

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.arrays import to_int16
from tests.rigs.signals import bursts, snr_db

PCM = to_int16(bursts(16000))


def features(preset, audio=PCM, **settings):
    return FrontEnd(make_config({"preset": preset, **settings})).clip(audio)


def powers(signal, size, step, n_fft, window=1):
    frames = np.lib.stride_tricks.sliding_window_view(signal, size)[::step]
    return np.abs(np.fft.rfft(frames * window, n_fft)) ** 2 / n_fft


def mel_edges(low, high, bands):
    return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), bands + 2))


def triangles(edges, n_bins):
    """Between whole bins; a side that has no width is left out."""
    bank = np.zeros((len(edges) - 2, n_bins + 1))
    for band, (left, peak, right) in enumerate(zip(edges, edges[1:], edges[2:], strict=False)):
        bank[band, left : peak + 1] = np.linspace(0, 1, peak - left + 1)
        bank[band, peak:right] = np.linspace(1, 0, right - peak, endpoint=False)
    return bank[:, :n_bins]


def cepstrum(spectrum, bank):
    kept = scipy.fft.dct(np.log(spectrum @ bank.T), norm="ortho")[:, 1:13]
    return np.column_stack([np.log(spectrum.sum(axis=1)), kept])


@pytest.mark.parametrize(("rate", "bands", "n_fft"), list(itertools.product([8000, 16000], [20, 32], [256, 512])))
def test_matches_speechpy(rate, bands, n_fft):
    expected = speechpy.feature.mfcc(PCM, rate, num_filters=bands, fft_length=n_fft)
    assert snr_db(expected, features("speechpy", sample_rate=rate, n_mels=bands, n_fft=n_fft)) > 80


def test_sonopy_follows_its_definition():
    # The top edge lies on a bin, and falls to either side with the numpy release: so in sonopy's order of operations.
    hertz = 700 * (np.exp(np.linspace(0, 1127 * np.log(1 + 16000 / 700), 22) / 1127) - 1)
    edges = (hertz * 257 / 16000).astype(int)
    expected = cepstrum(powers(PCM / 32768, 1600, 800, 512), triangles(edges, 257))
    assert snr_db(expected, features("sonopy", frame_size=1600, frame_step=800)) > 80


def edge_impulse_bank(version, bands):
    edges = mel_edges(0 if version == 4 else 300, 8000, bands)
    edges[-1] -= 0.001
    return triangles((edges * (257 if version == 4 else 130) / 16000).astype(int), 129)


@pytest.fixture
def cmvnw(monkeypatch):
    monkeypatch.setattr(np.lib, "pad", np.pad, raising=False)
    return speechpy.processing.cmvnw


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_edge_impulses_mfcc_follows_its_definition(version, cmvnw):
    spectrum = powers(PCM - 0.98 * np.roll(PCM, 1), 320, 320, 256)[: 49 if version == 1 else 50]
    expected = cmvnw(cepstrum(spectrum, edge_impulse_bank(version, 32)), 101, True)
    assert snr_db(expected, features(f"edge_impulse_mfcc_v{version}")) > 80


@pytest.mark.parametrize("version", [1, 2])
def test_edge_impulses_old_mfe_follows_its_definition(version, cmvnw):
    mel = powers(PCM.astype(float), 320, 160, 256)[: 97 + version] @ edge_impulse_bank(version, 40).T
    centred = cmvnw(mel, 101)
    assert snr_db((centred - centred.min()) / np.ptp(centred), features(f"edge_impulse_mfe_v{version}")) > 80


@pytest.mark.parametrize("version", [3, 4])
def test_edge_impulses_mfe_follows_its_definition_and_wraps_its_loudest_level(version):
    audio = bursts(16000) / 10
    audio[8000:9000] = 0.9 * np.sin(2 * np.pi * 3000 / 16000 * np.arange(1000))
    mel = powers(audio - 0.98 * np.roll(audio, 1).astype(float), 320, 160, 256) @ edge_impulse_bank(version, 40).T
    levels = np.rint(256 * np.clip((10 * np.log10(mel + 1e-30) + 52) / 64, 0, 1))
    assert levels.max() == 256
    errors = np.abs(256 * features(f"edge_impulse_mfe_v{version}", audio) - levels % 256)
    assert errors.sum() <= 1  # A value on the edge of a step may round either way.


def test_mlperfs_streaming_front_end_follows_its_definition():
    signal = PCM / 32768
    spectrum = powers(signal - 0.96875 * np.r_[0, signal[:-1]], 1024, 512, 1024, np.hamming(1024))
    mels, edges = np.log1p(np.linspace(0, 8000, 513) / 700), np.log1p(mel_edges(0, 8000, 40) / 700)
    bank = np.array([np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(40)])
    expected = np.clip((10 * np.log10(spectrum @ bank.T) + 52) / 64, 0, 1)
    assert expected.shape == (30, 40)
    assert snr_db(expected, features("mlperf_streaming")) > 80
