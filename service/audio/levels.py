"""How loud audio is where that matters for a word, and where it clips."""

import math

import numpy as np

from frontend_dsp.arrays import Float32

FRAME_SECONDS = 0.02
CLIP_LEVEL = 0.999
FLOOR_DB = -100.0
PEAK_FRAMES = 10
PEAK_OVER_ACTIVE_DB = 1.5
"""A word's loudest `PEAK_FRAMES` lie about this far above its active level, by which margins are measured."""

# Rumble and hiss outside this band move a level meter, and mask no word.
_BAND_HZ = (100, 4000)
_CLIPPING_PAUSE_SECONDS = 0.05


class BandPower:
    """The power of each 20 ms of a stream."""

    def __init__(self, rate: int) -> None:
        self.size = round(FRAME_SECONDS * rate)
        window = np.hanning(self.size)
        window *= math.sqrt(2 / self.size / (window @ window))
        low, high = (min(round(hertz * self.size / rate), self.size // 2 + 1) for hertz in _BAND_HZ)
        # For so few bins, a matrix product takes a fraction of an FFT's time.
        turns = np.outer(np.arange(self.size), np.arange(low, high)) / self.size
        self._dft = (window[:, None] * np.exp(2j * np.pi * turns)).astype(np.complex64).view(np.float32)

        self._rest = np.zeros(0, np.float32)

    def push(self, samples: Float32) -> Float32:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // self.size * self.size
        self._rest = samples[whole:]
        parts = samples[:whole].reshape(-1, self.size) @ self._dft
        return np.einsum("fb,fb->f", parts, parts)


def clipping(samples: Float32, rate: int) -> list[tuple[float, float, float]]:
    """In seconds: the start and the length of each stretch that reaches full scale, and how long it stays there."""
    if not len(places := np.flatnonzero(np.abs(samples) >= CLIP_LEVEL)):
        return []
    groups = np.split(places, np.flatnonzero(np.diff(places) > _CLIPPING_PAUSE_SECONDS * rate) + 1)
    return [(int(group[0]) / rate, int(group[-1] + 1 - group[0]) / rate, len(group) / rate) for group in groups]


def averages(powers: np.ndarray, span: int) -> np.ndarray:
    return np.convolve(powers, np.full(span, 1 / span), "valid")


def decibels(power: float) -> float:
    return max(FLOOR_DB, 10 * math.log10(max(power, 1e-20)))
