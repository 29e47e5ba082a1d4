"""The microfrontend's 16-bit real FFT, with each of its roundings.

The integers are held in complex128, where their products are exact, so that a stage is a few whole-array calls.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]

_ONE = 32768
_BUTTERFLIES = {
    2: np.array([[1, 1], [1, -1]], np.complex128),
    4: np.array([[1, 1, 1, 1], [1, -1j, -1, 1j], [1, -1, 1, -1], [1, 1j, -1, -1j]], np.complex128),
}
# Each stage averages the one before, so parts below this after the first keep all later ones within 16 bits.
_SAFE_PART = 23000


def real_fft(frames: NDArray[np.int16]) -> Complex:
    """Bins [n, size // 2 + 1], divided by the size, of contiguous frames [n, size]; the size is a power of two."""
    n_frames, points = len(frames), frames.shape[1] // 2
    stages, mirrored = _plan(points, n_frames)
    # Pairs of samples are complex points. Each stage takes the leading digit of the index and puts its own last.
    values = np.ascontiguousarray(frames.view(np.int32).T).view(np.int16).astype(np.float64).view(np.complex128).ravel()
    may_overflow = False
    for radix, twiddles in stages:
        _divide(values, radix)
        if twiddles is not None:
            values *= twiddles
            _round(values)
        values = np.dot(values.reshape(radix, -1).T, _BUTTERFLIES[radix]).ravel()
        if twiddles is None:
            may_overflow = np.abs(values.view(np.float64)).max() > _SAFE_PART
        elif may_overflow:
            _wrap(values)
    return _untangled(values.take(mirrored), may_overflow)


def _untangled(pairs: Complex, may_overflow: bool) -> Complex:
    """The real signal's bins from the complex FFT's points k and -k, [2, frames, points // 2 + 1]."""
    forward, backward = pairs
    half = forward.shape[1] - 1
    np.conjugate(backward, out=backward)
    if may_overflow:
        _wrap(backward)
    _divide(pairs, 2)
    # Point 0 is its own mirror, and is rounded once.
    np.conjugate(forward[:, 0], out=backward[:, 0])
    even, odd = forward + backward, forward - backward
    odd *= _untangling_twiddles(half)
    _round(odd)
    if may_overflow:
        _wrap(odd)
    bins = np.empty((len(even), 2 * half + 1), np.complex128)
    np.add(even, odd, out=bins[:, : half + 1])
    np.conjugate(even - odd, out=bins[:, : half - 1 : -1])
    parts = bins.view(np.float64)
    parts *= 0.5
    np.floor(parts, out=parts)
    return bins


def _divide(values: Complex, radix: int) -> None:
    parts = values.view(np.float64)
    parts *= (_ONE - 1) // radix / _ONE
    parts += 0.5
    np.floor(parts, out=parts)


def _round(values: Complex) -> None:
    parts = values.view(np.float64)
    parts += 0.5
    np.floor(parts, out=parts)


def _wrap(values: Complex) -> None:
    parts = values.view(np.float64)
    parts[...] = parts.astype(np.int32).astype(np.int16)


def _twiddles(phases: NDArray[np.floating]) -> Complex:
    return (np.floor(0.5 + (_ONE - 1) * np.cos(phases)) + 1j * np.floor(0.5 + (_ONE - 1) * np.sin(phases))) / _ONE


@lru_cache(maxsize=16)
def _untangling_twiddles(half: int) -> Complex:
    twiddles = _twiddles(-np.pi * (np.arange(half + 1) / (2 * half) + 0.5))
    twiddles[0] = -1j
    return twiddles


@lru_cache(maxsize=32)
def _plan(points: int, n_frames: int) -> tuple[list[tuple[int, Complex | None]], NDArray[np.intp]]:
    """Each stage's radix and twiddles (the first has none), and where the points k and -k lie after the last."""
    bits = points.bit_length() - 1
    stages: list[tuple[int, Complex | None]] = []
    bins = np.zeros(1, np.intp)
    for radix in [2] * (bits % 2) + [4] * (bits // 2):
        done = len(bins)
        turns = _twiddles(-2 * np.pi * np.outer(np.arange(radix), bins) / (radix * done))
        stages.append((radix, np.tile(turns, points * n_frames // turns.size).ravel() if stages else None))
        bins = (bins[:, None] + done * np.arange(radix)).ravel()
    lower = np.arange(points // 2 + 1)
    places = np.argsort(bins)[np.stack([lower, -lower % points])]
    return stages, places[:, None, :] + points * np.arange(n_frames)[:, None]
