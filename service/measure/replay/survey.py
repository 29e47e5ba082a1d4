"""A recording's level every 20 ms: enough to draw hours of it, and to measure any word in it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, to_int16
from service.audio.levels import BandPower


@dataclass(frozen=True)
class Survey:
    step: float
    """Seconds in a frame."""
    power: Float32
    """Of the band that matters for speech."""
    extremes: NDArray[np.int16]
    """[frames, the least and the greatest sample]"""

    def frames(self, start: float, stop: float) -> slice:
        """At least one, unless the recording has none."""
        first = max(0, min(round(start / self.step), len(self.power) - 1))
        return slice(first, min(max(first + 1, round(stop / self.step)), len(self.power)))


class Surveyor:
    def __init__(self, rate: int) -> None:
        self._band = BandPower(rate)
        self._step = self._band.size / rate
        self._rest = np.zeros(0, np.float32)
        self._powers: list[Float32] = []
        self._extremes: list[NDArray[np.int16]] = []

    def push(self, samples: Float32) -> None:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // self._band.size * self._band.size
        frames, self._rest = samples[:whole].reshape(-1, self._band.size), samples[whole:]
        self._powers.append(self._band.push(samples[:whole]))
        self._extremes.append(to_int16(np.stack([frames.min(axis=1), frames.max(axis=1)], axis=1)))

    def finish(self) -> Survey:
        self.push(np.zeros(self._band.size - len(self._rest), np.float32))
        return Survey(self._step, np.concatenate(self._powers), np.concatenate(self._extremes))
