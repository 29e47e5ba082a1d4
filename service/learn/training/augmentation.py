"""Random changes that make a clean recording sound like another speaker, room or microphone."""

import numpy as np
import scipy.fft

from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from service.audio.echoes import any_room
from service.learn.training.corpus import Pcm

_ROOMS = 400
_ECHO_SECONDS = 0.6


def to_float(pcm: Pcm) -> Float32:
    return pcm * np.float32(1 / INT16_FULL_SCALE)


class Augmenter:
    def __init__(self, rate: int, length: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._positions: dict[tuple[int, int], tuple[np.ndarray, Float32]] = {}
        echo = int(_ECHO_SECONDS * rate)
        self._fft_size = scipy.fft.next_fast_len(length + echo, real=True)
        self._rooms = [scipy.fft.rfft(any_room(rate, echo, rng), self._fft_size) for _ in range(_ROOMS)]

    def voice_speed(self) -> int:
        """In percent."""
        return 2 * int(self._rng.integers(43, 58))

    def at_speed(self, samples: Float32, percent: int) -> Float32:
        if (key := (len(samples), percent)) not in self._positions:
            positions = np.arange(0, len(samples) - 1, percent / 100)
            self._positions[key] = positions.astype(np.intp), (positions % 1).astype(np.float32)
        index, fraction = self._positions[key]
        # "clip" spares the check of each index, which is most of the cost.
        before = samples.take(index, mode="clip")
        return before + (samples[1:].take(index, mode="clip") - before) * fraction

    def reverberate(self, samples: Float32) -> Float32:
        room = self._rooms[self._rng.integers(_ROOMS)]
        return scipy.fft.irfft(scipy.fft.rfft(samples, self._fft_size) * room, self._fft_size)[: len(samples)]

    def microphone_colours(self, count: int, n_bands: int) -> Float32:
        """Smooth random gains [count, 1, n_bands] on band energies, of a few dB."""
        shapes = np.cos(np.pi * np.outer(np.arange(1, 5), np.linspace(0, 1, n_bands)))
        decibels = self._rng.normal(0, [3.0, 2.0, 1.5, 1.0], (count, 4)) @ shapes
        decibels[self._rng.random(count) < 0.4] = 0
        return (10 ** (decibels / 10)).astype(np.float32)[:, None, :]
