"""The microfrontend's 16-bit real FFT, with each of its roundings.

The integers are held in complex128, where their products are exact, so that a stage is a few whole-array calls. A live
stream's few frames cost little but those calls, so they are bound to their buffers once.
"""

import threading
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]
_Call = Callable[[], object]

_ONE = 32768
_HALF = np.array(0.5)
_BUTTERFLIES = {
    2: np.array([[1, 1], [1, -1]], np.complex128),
    4: np.array([[1, 1, 1, 1], [1, -1j, -1, 1j], [1, -1, 1, -1], [1, 1j, -1, -1j]], np.complex128),
}
# Each stage averages the one before, so parts below this after the first keep all later ones within 16 bits.
_SAFE_PART = 23000


def real_fft(frames: NDArray[np.int16]) -> Complex:
    """Bins [n, size // 2 + 1], divided by the size, of contiguous frames [n, size]; the size is a power of two.

    The thread's next call may overwrite the result.
    """
    return _OF_THIS_THREAD.plan(*frames.shape).run(frames)


class _Plan:
    def __init__(self, n_frames: int, size: int) -> None:
        points = size // 2
        bits = points.bit_length() - 1
        first_radix, *radices = [2] * (bits % 2) + [4] * (bits // 2)
        # Pairs of samples are complex points. Each stage takes the leading digit of the index and puts its own last.
        values, spare = np.empty((2, points * n_frames), np.complex128)
        self._input = values.view(np.float64)
        self._first_stage = [*_dividing(values, first_radix), _combining(values, first_radix, spare)]
        self._first_output = spare.view(np.float64)

        self._with_wraps: list[_Call] = []
        order = np.arange(first_radix)
        for radix in radices:
            values, spare = spare, values
            turns = _twiddles(-2 * np.pi * np.outer(np.arange(radix), order) / (radix * len(order)))
            turning = _turning(values, np.tile(turns, len(values) // turns.size).ravel())
            self._with_wraps += [*_dividing(values, radix), *turning, _combining(values, radix, spare), _Wrap(spare)]
            order = (order[:, None] + len(order) * np.arange(radix)).ravel()
        self._bins = np.empty((n_frames, points + 1), np.complex128)
        self._with_wraps += _untangling(spare, np.argsort(order), self._bins)
        self._without_wraps = [call for call in self._with_wraps if not isinstance(call, _Wrap)]

    def run(self, frames: NDArray[np.int16]) -> Complex:
        self._input[:] = frames.view(np.int32).T.ravel().view(np.int16)
        for call in self._first_stage:
            call()
        may_overflow = np.maximum.reduce(np.abs(self._first_output)) > _SAFE_PART
        for call in self._with_wraps if may_overflow else self._without_wraps:
            call()
        return self._bins


class _Plans(threading.local):
    def __init__(self) -> None:
        self.plan = lru_cache(maxsize=8)(_Plan)


_OF_THIS_THREAD = _Plans()


class _Wrap:
    """Brings values back into 16 bits, as C's conversion does."""

    def __init__(self, values: Complex) -> None:
        self._parts = values.view(np.float64)

    def __call__(self) -> None:
        self._parts[...] = self._parts.astype(np.int32).astype(np.int16)


def _untangling(values: Complex, places: NDArray[np.intp], bins: Complex) -> list[_Call]:
    """The real signal's `bins` from the complex FFT's points k and -k, which lie in each frame at `places`."""
    n_frames, points = len(bins), len(places)
    lower = np.arange(points // 2 + 1)
    mirrored = places[np.stack([lower, -lower % points])][:, None] + points * np.arange(n_frames)[:, None]
    twiddles = _twiddles(-np.pi * (lower / points + 0.5))
    twiddles[0] = -1j
    pairs, (even, odd) = np.empty((2, *mirrored.shape), np.complex128)
    forward, backward = pairs
    parts = bins.view(np.float64)
    return [
        partial(values.take, mirrored, None, pairs, "clip"),
        partial(np.conjugate, backward, backward),
        _Wrap(backward),
        *_dividing(pairs, 2),
        # Point 0 is its own mirror, and is rounded once.
        partial(np.conjugate, forward[:, 0], backward[:, 0]),
        partial(np.add, forward, backward, even),
        partial(np.subtract, forward, backward, odd),
        *_turning(odd, np.tile(twiddles, (n_frames, 1))),
        _Wrap(odd),
        partial(np.add, even, odd, bins[:, : len(lower)]),
        partial(np.subtract, even, odd, even),
        partial(np.conjugate, even, bins[:, : len(lower) - 2 : -1]),
        partial(np.multiply, parts, _HALF, parts),
        partial(np.floor, parts, parts),
    ]


def _dividing(values: Complex, radix: int) -> list[_Call]:
    parts = values.view(np.float64)
    return [partial(np.multiply, parts, np.array((_ONE - 1) // radix / _ONE), parts), *_rounding(values)]


def _turning(values: Complex, twiddles: Complex) -> list[_Call]:
    return [partial(np.multiply, values, twiddles, values), *_rounding(values)]


def _rounding(values: Complex) -> list[_Call]:
    parts = values.view(np.float64)
    return [partial(np.add, parts, _HALF, parts), partial(np.floor, parts, parts)]


def _combining(values: Complex, radix: int, result: Complex) -> _Call:
    return partial(np.dot, values.reshape(radix, -1).T, _BUTTERFLIES[radix], result.reshape(-1, radix))


def _twiddles(phases: NDArray[np.floating]) -> Complex:
    return (np.floor(0.5 + (_ONE - 1) * np.cos(phases)) + 1j * np.floor(0.5 + (_ONE - 1) * np.sin(phases))) / _ONE
