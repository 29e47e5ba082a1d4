"""Random changes that make a clean recording sound like another speaker, room or microphone."""

import numpy as np
import scipy.fft

from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from service.audio.echoes import any_room
from service.learn.training.corpus import Pcm

_ROOMS = 400
_ECHO_SECONDS = 0.6
_WIDEST_NOTCH = 6
# In frames.
_LONGEST_MASK = 4
_FURTHEST_DRIFT = 2.5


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
        """Smooth random gains [count, 1, n_bands] on band energies, of a few dB; half have a notch or a peak too."""
        shapes = np.cos(np.pi * np.outer(np.arange(1, 5), np.linspace(0, 1, n_bands)))
        decibels = self._rng.normal(0, [3.0, 2.0, 1.5, 1.0], (count, 4)) @ shapes
        decibels[self._rng.random(count) < 0.4] = 0
        bands = np.arange(n_bands) - self._rng.integers(n_bands, size=(count, 1))
        widths = self._rng.integers(-_WIDEST_NOTCH, _WIDEST_NOTCH + 1, size=(count, 1))
        decibels += ((bands >= 0) & (bands < widths)) * self._rng.uniform(-15, 5, (count, 1))
        return (10 ** (decibels / 10)).astype(np.float32)[:, None, :]

    def retimed(self, features: Float32) -> Float32:
        """A copy whose tempo wavers, and in which a few frames may repeat the one before, as after lost audio."""
        count, frames, _ = features.shape
        steps = np.arange(frames)
        ranges = (0, _FURTHEST_DRIFT), (0.08, 0.2), (0, 2 * np.pi)
        drift, pace, phase = (self._rng.uniform(low, high, (count, 1)) for low, high in ranges)
        sources = np.clip(steps + drift * np.sin(steps * pace + phase), 0, frames - 1)
        starts = self._rng.integers(frames, size=(count, 1))
        lengths = self._rng.integers(-_LONGEST_MASK, _LONGEST_MASK + 1, size=(count, 1))
        sources = np.where((steps > starts) & (steps <= starts + lengths), starts, sources)
        rows = np.arange(count)[:, None]
        before, after = (features[rows, nearest(sources).astype(np.intp)] for nearest in (np.floor, np.ceil))
        return before + (after - before) * (sources % 1).astype(np.float32)[..., None]
