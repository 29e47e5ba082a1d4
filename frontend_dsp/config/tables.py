"""The window, filterbank and DCT of a config, in float64."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import KEYS, FrontEndConfig

_COSINE_TERMS = {
    "hanning": (0.5, -0.5),
    "povey": (0.5, -0.5),
    "hamming": (0.54, -0.46),
    "blackman": (0.42, -0.5, 0.08),
    "ones": (1.0,),
}
_POVEY_EXPONENT = 0.85
_BAND_NORM_ORDERS = {"l1": 1.0, "l2": 2.0, "max": np.inf}
# Slaney's scale is linear up to 1 kHz (15 mel), then logarithmic.
_SLANEY_HZ_PER_MEL = 200 / 3
_SLANEY_LOG_STEP = np.log(6.4) / 27


@dataclass(frozen=True)
class SparseBank:
    """A filterbank as firmware keeps it: band b weighs `counts[b]` bins from `first_bins[b]` on."""

    first_bins: NDArray[np.int64]
    counts: NDArray[np.int64]
    weights: Float64
    """Each band's weights, one band after another."""

    @classmethod
    def of(cls, bank: Float64) -> "SparseBank":
        used = bank != 0
        first_bins = used.argmax(axis=1)
        counts = np.where(used.any(axis=1), bank.shape[1] - used[:, ::-1].argmax(axis=1) - first_bins, 0)
        bands = [band[first : first + count] for band, first, count in zip(bank, first_bins, counts, strict=True)]
        return cls(first_bins, counts, np.concatenate(bands))

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each band starts in `weights`."""
        return np.cumsum(self.counts) - self.counts

    @property
    def bins(self) -> NDArray[np.int64]:
        """The bin of each weight."""
        return np.arange(len(self.weights)) + np.repeat(self.first_bins - self.offsets, self.counts)


def window_table(config: FrontEndConfig) -> Float64:
    """[frame_size]. A shorter window is centred; an odd spare zero goes right."""
    size = config.window_size
    periodic = size % 2 == 0 if config.window_periodic == "even" else config.window_periodic
    phase = np.arange(size) / (size if periodic else size - 1)
    if config.win_func == "bartlett":
        window = 1 - np.abs(2 * phase - 1)
    else:
        terms = _COSINE_TERMS[config.win_func]
        window = np.sum([weight * np.cos(2 * np.pi * k * phase) for k, weight in enumerate(terms)], axis=0)
    if config.win_func == "povey":
        window = window**_POVEY_EXPONENT
    spare = config.frame_size - size
    return np.pad(window, (spare // 2, spare - spare // 2))


def mel_filterbank(config: FrontEndConfig) -> Float64:
    """[n_mels, n_fft // 2 + 1]."""
    n_bins = config.n_fft // 2 + 1
    if config.mel_matrix is not None:
        bank = np.array(config.mel_matrix)
        return np.pad(bank, ((0, 0), (0, n_bins - bank.shape[1])))

    low, high = _to_mel(np.array([config.fmin, config.fmax]), config.mel_scale)
    edges_mel = np.linspace(low, high, config.n_mels + 2)
    edges_hz = _to_hz(edges_mel, config.mel_scale)
    if config.mel_shape == "bins":
        bank = _whole_bin_triangles(np.floor((config.n_fft + 1) * edges_hz / config.filterbank_rate), n_bins)
    elif config.mel_shape in KEYS["mel_shape"].choices_since:
        bank = _library_triangles(config)
    elif config.mel_shape == "hz":
        bank = _triangles(edges_hz, _bin_frequencies(config))
    else:
        bank = _triangles(edges_mel, _to_mel(_bin_frequencies(config), config.mel_scale))
    if config.mel_shape == "mel_trimmed":
        bank[:, : int(1.5 + config.fmin * config.n_fft / config.filterbank_rate)] = 0

    if config.mel_norm == "slaney":
        bank *= (2 / (edges_hz[2:] - edges_hz[:-2]))[:, None]
    elif config.mel_norm != "none":
        sizes = np.linalg.norm(bank, ord=_BAND_NORM_ORDERS[config.mel_norm], axis=1, keepdims=True)
        bank /= np.where(sizes > 0, sizes, 1)
    return bank


def plain_dct(config: FrontEndConfig) -> Float64:
    """[outputs, n_mels], without any scale: the table that the GAP SDK generates."""
    if config.dct_matrix is not None:
        return np.array(config.dct_matrix)
    size = config.n_mels
    type_two = 2 * np.cos(np.pi * np.outer(np.arange(size), 2 * np.arange(size) + 1) / (2 * size))
    if config.dct_type == 2:
        return type_two
    type_three = type_two.T.copy()
    type_three[:, 0] = 1
    return type_three


def scaled_dct(config: FrontEndConfig) -> Float64:
    """[outputs, n_mels]: `plain_dct` with `dct_scale` applied."""
    table = plain_dct(config)
    if config.dct_scale == "none":
        return table
    table = table * np.sqrt(1 / (2 * config.n_mels))
    if config.dct_scale != "tensorflow":
        if config.dct_type == 2:
            table[0] /= np.sqrt(2)
        elif config.dct_scale == "sdk_ortho":
            table[0] *= np.sqrt(2)
        else:
            table[:, 0] *= np.sqrt(2)
    return table


def cepstrum_table(config: FrontEndConfig) -> Float64:
    """[n_mfcc, n_mels]: the kept rows of the scaled DCT, with its gains and the lifter applied."""
    return scaled_dct(config)[kept_rows(config)] * row_gains(config)[:, None]


def row_gains(config: FrontEndConfig) -> Float64:
    """[n_mfcc]."""
    gains = lifter_weights(config) * config.dct_gain
    if config.first_coefficient == 0:
        gains[0] *= config.c0_gain
    return gains


def kept_rows(config: FrontEndConfig) -> slice:
    return slice(config.first_coefficient, config.first_coefficient + config.n_mfcc)


def lifter_weights(config: FrontEndConfig) -> Float64:
    """[n_mfcc]."""
    if not config.lifter:
        return np.ones(config.n_mfcc)
    return 1 + config.lifter / 2 * np.sin(np.pi * (config.first_coefficient + np.arange(config.n_mfcc)) / config.lifter)


def _bin_frequencies(config: FrontEndConfig) -> Float64:
    if config.bin_spacing == "exact":
        return np.arange(config.n_fft // 2 + 1, dtype=np.float64) * (config.filterbank_rate / config.n_fft)
    top = config.filterbank_rate / 2 if config.bin_spacing == "nyquist" else config.filterbank_rate // 2
    return np.linspace(0, top, config.n_fft // 2 + 1)


def _triangles(edges: Float64, points: Float64) -> Float64:
    left, peak, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    bank = np.minimum((points - left) / (peak - left), (right - points) / (right - peak))
    # An edge that lies on a bin leaves rounding dust there, which would hide an empty band.
    return np.where(bank > 1e-12, bank, 0)


def _whole_bin_triangles(edges: Float64, n_bins: int) -> Float64:
    bins = np.arange(n_bins)
    left, peak, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    rising = (bins - left) / np.maximum(peak - left, 1)
    falling = (right - bins) / np.maximum(right - peak, 1)
    return np.where((bins >= left) & (bins < right), np.where(bins < peak, rising, falling), 0)


def _library_triangles(config: FrontEndConfig) -> Float64:
    """sonopy's, speechpy's and Edge Impulse's. All but the last's newest take the number of bins for the FFT's size."""
    shape, n_bins = config.mel_shape, config.n_fft // 2 + 1
    # sonopy makes up for that by drawing its bands up to the sample rate.
    ends = np.array([config.fmin, config.fmax]) * (2 if shape == "sonopy" else 1)
    if config.mel_scale == "htk":
        # The top edge often lies on a bin, so its rounding decides the last band: this is the libraries' own order.
        low, high = 1127 * np.log(1 + ends / 700)
        hz = 700 * (np.exp(np.linspace(low, high, config.n_mels + 2) / 1127) - 1)
    else:
        low, high = _to_mel(ends, config.mel_scale)
        hz = _to_hz(np.linspace(low, high, config.n_mels + 2), config.mel_scale)
    if shape.startswith("edge_impulse"):
        hz[-1] -= 0.001
    points = {"sonopy": n_bins, "edge_impulse": 2 * n_bins - 1}.get(shape, n_bins + 1)
    edges = np.floor(points * hz / config.filterbank_rate)
    bank = _whole_bin_triangles(edges, n_bins)
    if shape != "sonopy":
        # A band that rises keeps its peak even if it has no room to fall.
        bank[(np.arange(n_bins) == edges[1:-1, None]) & (edges[:-2] < edges[1:-1])[:, None]] = 1
    return bank


def _to_mel(hz: Float64, scale: str) -> Float64:
    if scale == "htk":
        return 2595 * np.log10(1 + hz / 700)
    return np.where(hz < 1000, hz / _SLANEY_HZ_PER_MEL, 15 + np.log(np.maximum(hz, 1000) / 1000) / _SLANEY_LOG_STEP)


def _to_hz(mel: Float64, scale: str) -> Float64:
    if scale == "htk":
        return 700 * (10 ** (mel / 2595) - 1)
    return np.where(mel < 15, mel * _SLANEY_HZ_PER_MEL, 1000 * np.exp((mel - 15) * _SLANEY_LOG_STEP))
