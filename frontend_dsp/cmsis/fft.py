"""CMSIS-DSP's real FFT in Q15 and Q31, as its portable C rounds it. Complex arrays are [real and imaginary, ...]."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from frontend_dsp.cmsis.integers import Int64, saturated, to_fixed, wrapped

_Butterfly = Callable[[list[Int64], bool], list[Int64]]


def real_fft(frames: Int64, bits: int) -> Int64:
    """Bins [2, n, size // 2 + 1], divided by the size, of frames [n, size]."""
    points = _complex_fft(np.stack([frames[:, ::2], frames[:, 1::2]]), bits)
    (real, imaginary), (mirror_real, mirror_imaginary) = points[..., 1:], points[..., :0:-1]
    less_sine, plus_sine, cosine = _untangling_tables(points.shape[-1], bits)
    terms = np.array(
        [
            [real * less_sine, imaginary * cosine, mirror_real * plus_sine, mirror_imaginary * cosine],
            [imaginary * less_sine, -real * cosine, -mirror_imaginary * plus_sine, mirror_real * cosine],
        ]
    )
    bins = np.zeros((*points.shape[:2], points.shape[-1] + 1), np.int64)
    bins[..., 1:-1] = terms.sum(axis=1) >> 16 if bits == 15 else _rounded_upper_word(terms).sum(axis=1)
    bins[0, :, 0] = (points[0, :, 0] + points[1, :, 0]) >> 1
    bins[0, :, -1] = (points[0, :, 0] - points[1, :, 0]) >> 1
    return wrapped(bins, bits)


def _complex_fft(points: Int64, bits: int) -> Int64:
    butterfly = _butterfly_q15 if bits == 15 else _butterfly_q31
    size = points.shape[-1]
    if size.bit_length() % 2:
        return _in_quarters(points, butterfly, is_first=True)
    cosine, sine = _twiddles(size, bits)[:, : size // 2]
    first, second = np.split(points >> (1 if bits == 15 else 2), 2, axis=-1)
    sums, differences = first + second, first - second
    if bits == 15:
        turned = (differences * cosine >> 16) + _times_minus_i(differences * sine >> 16)
        halves = [sums >> 1, turned]
    else:
        turned = _rounded_upper_word(differences * cosine) + _rounded_upper_word(_times_minus_i(differences) * sine)
        halves = [sums, turned << 1]
    return wrapped(_interleaved(_in_quarters(np.stack(halves, axis=-2), butterfly, is_first=True)) << 1, bits)


def _in_quarters(points: Int64, butterfly: _Butterfly, *, is_first: bool) -> Int64:
    """Radix 4, by decimation in frequency, along the last axis."""
    if points.shape[-1] == 1:
        return points
    quarters = np.stack(butterfly(np.split(points, 4, axis=-1), is_first), axis=-2)
    return _interleaved(_in_quarters(quarters, butterfly, is_first=False))


def _butterfly_q15(quarters: list[Int64], is_first: bool) -> list[Int64]:
    if is_first:
        even, odd, even_gap, odd_gap = _pairs([quarter >> 2 for quarter in quarters])
        mean = (even >> 1) + (odd >> 1)
    else:
        even, odd, even_gap, odd_gap = (saturated(pair, 15) >> 1 for pair in _pairs(quarters))
        mean = (even + odd) >> 1
    others = _other_outputs(even, odd, even_gap, odd_gap)
    if even.shape[-1] == 1:
        return [even + odd, *others]
    turns = zip(others, _turns(even.shape[-1], 15), strict=True)
    return [mean, *((other * cosine + _times_minus_i(other) * sine) >> 16 for other, (cosine, sine) in turns)]


def _butterfly_q31(quarters: list[Int64], is_first: bool) -> list[Int64]:
    even, odd, even_gap, odd_gap = _pairs([quarter >> 4 for quarter in quarters] if is_first else quarters)
    others = _other_outputs(even, odd, even_gap, odd_gap)
    if even.shape[-1] == 1:
        return [even + odd, *others]
    turns = zip(others, _turns(even.shape[-1], 31), strict=True)
    turned = [(other * cosine >> 32) + _times_minus_i(other * sine >> 32) for other, (cosine, sine) in turns]
    if is_first:
        return [even + odd, *(quarter << 1 for quarter in turned)]
    return [(even + odd) >> 2, *(quarter >> 1 for quarter in turned)]


def _pairs(quarters: list[Int64]) -> tuple[Int64, Int64, Int64, Int64]:
    first, second, third, fourth = quarters
    return first + third, second + fourth, first - third, second - fourth


def _other_outputs(even: Int64, odd: Int64, even_gap: Int64, odd_gap: Int64) -> list[Int64]:
    """Outputs 1 to 3 of a butterfly, before their twiddles."""
    turned = _times_minus_i(odd_gap)
    return [even_gap + turned, even - odd, even_gap - turned]


def _times_minus_i(values: Int64) -> Int64:
    return np.stack([values[1], -values[0]])


def _interleaved(parts: Int64) -> Int64:
    return parts.swapaxes(-1, -2).reshape(*parts.shape[:-2], -1)


def _rounded_upper_word(products: Int64) -> Int64:
    return (products + (1 << 31)) >> 32


def _turns(quarter: int, bits: int) -> list[Int64]:
    return [_twiddles(4 * quarter, bits)[:, : output * quarter : output] for output in (1, 2, 3)]


@lru_cache(maxsize=32)
def _twiddles(size: int, bits: int) -> Int64:
    """[2, size]: cosines and sines. The library's tables are Q31 rounded to a tenth and then down; Q15 is their top."""
    phases = 2 * np.pi * np.arange(size) / size
    tenths = np.round(np.stack([np.cos(phases), np.sin(phases)]) * 2**31, 1)
    return saturated(np.floor(tenths).astype(np.int64), 31) >> (31 - bits)


@lru_cache(maxsize=8)
def _untangling_tables(size: int, bits: int) -> Int64:
    phases = np.pi * np.arange(1, size) / size
    return to_fixed(np.stack([1 - np.sin(phases), 1 + np.sin(phases), np.cos(phases)]) / 2, bits)
