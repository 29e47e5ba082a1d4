"""The microfrontend's integer tables. Its source works them out in floats, whose roundings show in them."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.micro_rules import FILTERBANK_BITS

Int64 = NDArray[np.int64]

WINDOW_BITS = 12
GAIN_MANTISSA_BITS = 10
LOG_BITS = 16
_LOG_SEGMENTS = 128
_INT16_MAX = 32767
# "mixed" takes only the window's cosine in single precision.
_WIDEST_FLOAT: dict[str, type[np.floating]] = {"float32": np.float32, "mixed": np.float64, "float64": np.float64}
_HALF = np.float32(0.5)
_LN2_HEAD = np.float32(np.floor(np.log(2) * 2**17) / 2**17)
_LN2_TAIL = np.float32(np.log(2) - float(_LN2_HEAD))


@lru_cache(maxsize=32)
def window(size: int, precision: str) -> NDArray[np.int32]:
    """[size]: a Hann window, sampled between the usual points."""
    wide = _WIDEST_FLOAT[precision]
    phases = float(np.float32(wide(2 * np.pi) / size)) * (np.arange(size) + 0.5)
    is_double = precision == "float64"
    cosines = np.cos(phases) if is_double else np.cos(phases.astype(np.float32), dtype=np.float64).astype(np.float32)
    values = (0.5 - 0.5 * cosines).astype(np.float32)
    return _fixed(values.astype(wide), WINDOW_BITS).astype(np.int32)


@lru_cache(maxsize=32)
def filterbank(n_fft: int, rate: float, n_mels: int, fmin: float, fmax: float, precision: str) -> Float64:
    """[n_fft // 2 + 1, n_mels], in whole numbers. A bin between two centres is shared by their bands."""
    low, high = _mel(np.array([fmin, fmax], np.float32), precision)
    edges = low + (high - low) / np.float32(n_mels + 1) * np.arange(n_mels + 2, dtype=np.float32)
    spacing = np.float32(rate / n_fft)
    first = int(_WIDEST_FLOAT[precision](np.float32(fmin) / spacing) + np.float32(1.5))
    bins = np.arange(first, n_fft // 2 + 1)
    mels = _mel(bins.astype(np.float32) * spacing, precision)
    bins, mels = bins[mels <= edges[-1]], mels[mels <= edges[-1]]
    above = np.searchsorted(edges[1:], mels) + 1
    falling = ((edges[above] - mels) / (edges[above] - edges[above - 1])).astype(_WIDEST_FLOAT[precision])
    bank = np.zeros((n_fft // 2 + 1, n_mels + 2))
    bank[bins, above - 1] = _fixed(falling, FILTERBANK_BITS)
    bank[bins, above] = _fixed(1 - falling, FILTERBANK_BITS)
    return np.ascontiguousarray(bank[:, 1:-1])


def gain_parabolas(strength: float, offset: float, gain_bits: int, noise_bits: int) -> tuple[int, Int64]:
    """PCAN's gain for no noise, and [32, 3]: the start, slope and curve of the gain over each octave of the noise."""

    def gain(noise: ArrayLike) -> Int64:
        level = np.asarray(noise, np.float32) / np.float32(2**noise_bits) + np.float32(offset)
        with np.errstate(divide="ignore"):
            factor = (level.astype(np.float64) ** -float(np.float32(strength))).astype(np.float32)
        return (np.minimum(np.float32(2**gain_bits) * factor, _INT16_MAX) + _HALF).astype(np.int64)

    octaves = 2.0 ** np.arange(32)[:, None]
    start, middle, end = gain(octaves), gain(1.5 * octaves), gain(2 * octaves)
    slope = 4 * (middle - start) - (end - start)
    return int(gain(0)), np.hstack([start, slope, end - start - slope]).astype(np.int16).astype(np.int64)


@lru_cache(maxsize=8)
def gains(strength: float, offset: float, gain_bits: int, noise_bits: int) -> Int64:
    """PCAN's gain for no noise, then for each octave of the noise estimate in 1,024 steps along its parabola."""
    in_silence, parabolas = gain_parabolas(strength, offset, gain_bits, noise_bits)
    start, slope, curve = parabolas.T[..., None]
    steps = np.arange(1 << GAIN_MANTISSA_BITS)
    rise = ((curve * steps >> 5) + (slope << 5)) * steps
    values = start + ((rise + (1 << 14)).astype(np.int32) >> 15)
    # A parabola that overshoots 16 bits turns negative, and is then read as an unsigned number.
    return np.append(in_silence, values).astype(np.int16).astype(np.uint32).astype(np.int64)


def log2_excess() -> Int64:
    """[129]: what log2(1 + f) has over f, in 16 fractional bits, for f from 0 to 1."""
    knots = np.arange(_LOG_SEGMENTS + 1) / _LOG_SEGMENTS
    return np.rint((np.log2(1 + knots) - knots) * 2**LOG_BITS).astype(np.int64)


@cache
def log2_corrections() -> Int64:
    """[65536]: that excess for each 16-bit fraction."""
    excess = log2_excess()
    segment, within = np.divmod(np.arange(1 << LOG_BITS), (1 << LOG_BITS) // _LOG_SEGMENTS)
    return excess[segment] + (np.diff(excess)[segment] * within >> LOG_BITS)


def _fixed(values: NDArray[np.floating], bits: int) -> NDArray[np.floating]:
    return np.floor(values * (1 << bits) + 0.5)


def _mel(hz: Float32, precision: str) -> Float32:
    if precision != "float32":
        return (1127 * np.log1p(hz.astype(np.float64) / 700)).astype(np.float32)
    return np.float32(1127) * _log1p(hz / np.float32(700))


def _log1p(values: Float32) -> Float32:
    """log(1 + x) by the steps of C libraries' `log1pf`, whose last bit decides a weight now and then.

    With 1 + x = 2^k (1 + f) and f near 0, it is k log 2 + 2 atanh(f / (2 + f)). numpy's own varies with the CPU.
    """
    sums = 1 + values
    k = np.floor(np.log2(sums.astype(np.float64)) + 0.5).astype(np.float32)
    f = np.where(k > 0, sums / 2**k - 1, values)
    lost = np.where(k > 0, np.where(sums >= 2, 1 - (sums - values), values - (sums - 1)) / sums, np.float32(0))
    ratio, half_square = f / (2 + f), _HALF * f * f
    series = np.zeros_like(f)
    for odd in range(15, 1, -2):
        series = ratio * ratio * (np.float32(2 / odd) + series)
    return k * _LN2_HEAD - ((half_square - (ratio * (half_square + series) + (k * _LN2_TAIL + lost))) - f)
