"""Levels, cuts of noise, and where the word lies in a clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, fit_length

_STEPS_A_SECOND = 100
_WORD_RANGE_DB = 20
_ACTIVE_RANGE_DB = 15


def rms(samples: Float32) -> float:
    return float(np.sqrt(samples @ samples / max(1, len(samples)))) + 1e-9


def from_db(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def active_level(samples: Float32, rate: int) -> float:
    """The RMS of the 20 ms frames within 15 dB of the loudest: a word's level, whatever silence surrounds it."""
    step = min(rate // 50, len(samples))
    frames = samples[: len(samples) // step * step].reshape(-1, step)
    power = np.einsum("ij,ij->i", frames, frames) / step
    return float(np.sqrt(power[power >= power.max() * 10 ** (-_ACTIVE_RANGE_DB / 10)].mean())) + 1e-9


def noise_cut(noises: Sequence[Float32], length: int, rng: "np.random.Generator") -> Float32:
    """`length` samples from a random place in one of the recordings; a short one is looped."""
    noise = noises[int(rng.integers(len(noises)))]
    start = rng.integers(len(noise) - length + 1 if len(noise) >= 2 * length else len(noise))
    return looped(noise, int(start), length).copy()


def looped(recording: NDArray[Any], start: int, length: int) -> NDArray[Any]:
    """`length` values from `start`, going round the recording as often as that takes. It may be a view."""
    start %= len(recording)
    if start + length <= len(recording):
        return recording[start : start + length]
    rest = start + length - len(recording)
    return np.concatenate([recording[start:], np.resize(recording[:rest], rest)])


def ending_at(samples: Float32, end: int, length: int) -> Float32:
    """The `length` samples before `end`, with silence where there are none."""
    return fit_length(np.pad(samples[:end], (length, 0))[end:], length)


def word_span(samples: Float32, rate: int) -> tuple[int, int]:
    """From the first to the last 10 ms that come within 20 dB of the loudest, in samples."""
    step = min(rate // _STEPS_A_SECOND, len(samples))
    power = samples[: len(samples) // step * step].reshape(-1, step).var(axis=1)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-_WORD_RANGE_DB / 10))
    return int(loud[0]) * step, (int(loud[-1]) + 1) * step
