"""Pauses cut into running talk.

Talk fires a detector where a word stands alone, which read speech seldom does. Muting it between the dips in its
level turns hours of sentences into tens of thousands of short utterances.
"""

import numpy as np
from scipy import ndimage

from frontend_dsp.arrays import Float32
from service.learn.training.corpus import Pcm

_STEP_SECONDS = 0.01
_DIP_DB = 12
_MUTED_GAIN = 0.015
# In steps.
_DIP_SPAN = 9
_PEAK_SPAN = 25
_SHORTEST_SPOKEN = (22, 70)
_SHORTEST_PAUSE = (30, 60)


class Pauses:
    """`count` ways to place them, each of which is the same whenever it is asked for."""

    def __init__(self, talk: Pcm, rate: int, count: int, rng: np.random.Generator) -> None:
        self._step = round(_STEP_SECONDS * rate)
        frames = talk[: len(talk) // self._step * self._step].reshape(-1, self._step)
        power = ndimage.uniform_filter1d(np.einsum("ij,ij->i", frames, frames, dtype=np.float32), 3)
        is_lowest = power == ndimage.minimum_filter1d(power, _DIP_SPAN)
        dips = np.flatnonzero(is_lowest & (power <= ndimage.maximum_filter1d(power, _PEAK_SPAN) / 10 ** (_DIP_DB / 10)))
        self._gains = [_gains(dips, len(power) + 1, rng) for _ in range(count)]

    def gain(self, way: int, start: int, length: int) -> Float32:
        """For each sample of a cut of the talk."""
        first, skipped = divmod(start, self._step)
        steps = self._gains[way].take(np.arange(first, first + length // self._step + 3), mode="wrap")
        ramps = steps[:-1, None] + np.diff(steps)[:, None] * (np.arange(self._step, dtype=np.float32) / self._step)
        return ramps.reshape(-1)[skipped : skipped + length].astype(np.float32, copy=False)


def _gains(dips: np.ndarray, steps: int, rng: np.random.Generator) -> Float32:
    gains, edges, position = np.ones(steps, np.float32), np.append(dips, steps), 0
    while position < steps:
        start = edges[dips.searchsorted(position + rng.integers(*_SHORTEST_SPOKEN))]
        position = edges[dips.searchsorted(start + rng.integers(*_SHORTEST_PAUSE))]
        gains[start:position] = _MUTED_GAIN
    return gains
