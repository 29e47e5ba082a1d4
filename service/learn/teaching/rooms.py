"""Speech put into rooms as band energies, which takes a small part of the time that mixing audio would."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.learn.training.augmentation import Augmenter

# What lies under the speech, besides faint noise: how often, and how many dB below it.
_UNDER = {"crowd": (0.27, 6, 22), "neighbour": (0.14, 11, 26), "music": (0.15, 5, 22)}
_NOISE_DB = (12, 60)
# Where two sounds meet in a band, their phases add a term with about this spread.
_CROSS_TERM = 0.7
_PHASES = 1 << 14


def band_energies(front_end: FrontEnd, audio: Float32) -> Float32:
    """[frames, bands]"""
    framing = front_end.framing
    return front_end.energies(framing.cut(audio[None], framing.start, framing.count(len(audio))))[0]


class Rooms:
    def __init__(
        self, front_end: FrontEnd, backgrounds: Mapping[str, Float32], augmenter: Augmenter, rng: np.random.Generator
    ) -> None:
        """`backgrounds` are band energies [frames, bands] at an RMS of 1."""
        self._front_end, self._backgrounds, self._augmenter, self._rng = front_end, backgrounds, augmenter, rng
        self._phases = rng.normal(0, _CROSS_TERM, (_PHASES, front_end.n_energies)).astype(np.float32)

    def features(self, speech: Float32) -> Float32:
        """Band energies [n, frames, bands] at an active level of 1, each heard in some room through some microphone."""
        rng, (count, frames, bands) = self._rng, speech.shape
        under = self._under("noise", count, frames, *_NOISE_DB) * (rng.random((count, 1, 1)) < 0.9)
        draws = rng.random(count)
        for kind, (share, nearest_db, furthest_db) in _UNDER.items():
            chosen = np.flatnonzero((draws >= 0) & (draws < share))
            under[chosen] += self._under(kind, len(chosen), frames, nearest_db, furthest_db)
            draws -= share
        power, phases = speech + under, self._cuts(self._phases, count, frames)
        power = np.maximum(power + phases * np.sqrt(speech * under), np.float32(0.1) * power)
        level_db = np.where(rng.random(count) < 0.6, rng.normal(-24, 5, count), rng.uniform(-52, -12, count))
        return self._front_end.finish(power * self._augmenter.microphone_colours(count, bands) * _gains(level_db))

    def talk(self, count: int, frames: int) -> Float32:
        """Band energies of about the speech's own level."""
        return self._under("neighbour", count, frames, 0, 6)

    def _under(self, kind: str, count: int, frames: int, nearest_db: float, furthest_db: float) -> Float32:
        gains = _gains(-self._rng.uniform(nearest_db, furthest_db, count))
        return self._cuts(self._backgrounds[kind], count, frames) * gains

    def _cuts(self, rows: Float32, count: int, frames: int) -> Float32:
        cuts = sliding_window_view(rows, frames, axis=0).transpose(0, 2, 1)
        return cuts[self._rng.integers(len(cuts), size=count)]


def _gains(decibels: NDArray[np.float64]) -> Float32:
    return (10 ** (decibels / 10)).astype(np.float32)[:, None, None]
