"""Random changes that make a clean clip sound like another speaker, room or microphone."""

import numpy as np
import scipy.fft

from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from service.learn.training.corpus import Pcm

_SPEEDS = np.linspace(0.86, 1.14, 15)
_ROOMS = 200


def rms(samples: Float32) -> float:
    return float(np.sqrt(samples @ samples / max(1, len(samples)))) + 1e-9


def from_db(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def to_float(pcm: Pcm) -> Float32:
    return pcm * np.float32(1 / INT16_FULL_SCALE)


class Augmenter:
    def __init__(self, rate: int, clip_samples: int, noises: list[Pcm], rng: np.random.Generator) -> None:
        self.rng = rng
        self._length = clip_samples
        self._stretches = []
        for speed in _SPEEDS:
            positions = np.arange(0, clip_samples - 1, speed)
            self._stretches.append((float(speed), positions.astype(np.intp), (positions % 1).astype(np.float32)))
        recorded = [np.resize(to_float(noise), max(len(noise), clip_samples + 1)) for noise in noises]
        self._noises = [*recorded, *(self._coloured_noise(slope) for slope in (0.0, 0.5, 1.0))]
        self._fft_size = scipy.fft.next_fast_len(clip_samples + rate // 4, real=True)
        self._rooms = [scipy.fft.rfft(self._room_response(rate), self._fft_size) for _ in range(_ROOMS)]

    def change_speed(self, samples: Float32) -> tuple[Float32, float]:
        """A clip played faster or slower, and the factor."""
        speed, index, fraction = self._stretches[self.rng.integers(len(self._stretches))]
        before = samples[index]
        return before + (samples[1:][index] - before) * fraction, speed

    def reverberate(self, samples: Float32) -> Float32:
        room = self._rooms[self.rng.integers(_ROOMS)]
        return scipy.fft.irfft(scipy.fft.rfft(samples, self._fft_size) * room, self._fft_size)[: self._length]

    def noise(self, level: float) -> Float32:
        """A clip of background noise whose RMS is `level`."""
        source = self._noises[self.rng.integers(len(self._noises))]
        start = self.rng.integers(len(source) - self._length)
        cut = source[start : start + self._length]
        return cut * np.float32(level / rms(cut))

    def microphone_colours(self, count: int, n_bands: int) -> Float32:
        """Smooth random gains [count, 1, n_bands] on band energies, of a few dB."""
        shapes = np.cos(np.pi * np.outer(np.arange(1, 5), np.linspace(0, 1, n_bands)))
        decibels = self.rng.normal(0, [3.0, 2.0, 1.5, 1.0], (count, 4)) @ shapes
        decibels[self.rng.random(count) < 0.4] = 0
        return (10 ** (decibels / 10)).astype(np.float32)[:, None, :]

    def _coloured_noise(self, slope: float) -> Float32:
        spectrum = scipy.fft.rfft(self.rng.standard_normal(20 * self._length))
        return scipy.fft.irfft(spectrum / (np.arange(len(spectrum)) + 1000.0) ** slope).astype(np.float32)

    def _room_response(self, rate: int) -> Float32:
        seconds = np.arange(rate // 4) / rate
        decay_to_minus_60_db = self.rng.uniform(0.15, 0.7)
        response = (self.rng.standard_normal(len(seconds)) * 1000 ** (-seconds / decay_to_minus_60_db)).astype(
            np.float32
        )
        response[: int(self.rng.uniform(0.002, 0.015) * rate)] = 0
        response *= from_db(self.rng.uniform(-15, 2)) / np.linalg.norm(response)
        response[0] = 1
        return response / np.linalg.norm(response)
