"""What a room holds besides the speaker: talk, crowds, music and noise."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft

from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from service.audio.mixing import from_db, looped, rms
from service.learn.training.augmentation import Augmenter, to_float
from service.learn.training.corpus import Corpus, Pcm

CROWD_SIZES = (3, 10)
# A cut that falls in a pause is not raised to the level of the rest.
_QUIETEST_CUT = 0.4
_TUNE_SECONDS = 120


class Talkers(NamedTuple):
    """Enough to make the same stretch of talk again."""

    starts: tuple[int, ...]
    """Where each talker is in the corpus's talk."""
    speed: int
    """In percent."""

    def later(self, samples: int) -> "Talkers":
        return self._replace(starts=tuple(start + samples * self.speed // 100 for start in self.starts))


class Backgrounds:
    def __init__(self, corpus: Corpus, rate: int, length: int, augmenter: Augmenter, rng: np.random.Generator) -> None:
        self._talk = corpus.talk
        self._length = length
        self._augmenter = augmenter
        self._rng = rng
        self._talk_level = _level(corpus.talk)
        self._music = [(sound, _level(sound)) for sound in (*corpus.music, _tune(rate, rng))]
        recorded = [to_float(noise) for noise in corpus.noises if len(noise)]
        self._noises = [*recorded, *(self._coloured_noise(slope) for slope in (0.0, 0.5, 1.0))]

    def draw_talkers(self, count: int) -> Talkers:
        starts = tuple(self._rng.integers(len(self._talk), size=count).tolist())
        return Talkers(starts, self._augmenter.voice_speed())

    def talk(self, talkers: Talkers, length: int | None = None) -> Float32:
        """At the level of the recordings."""
        length = length or self._length
        mixed = np.zeros(math.ceil(length * talkers.speed / 100) + 2, np.float32)
        for start in talkers.starts:
            mixed += looped(self._talk, start, len(mixed))
        mixed /= np.float32(INT16_FULL_SCALE * math.sqrt(len(talkers.starts)))
        return self._augmenter.at_speed(mixed, talkers.speed)[:length]

    def voices(self, count: int, level: float) -> Float32:
        """`count` people whose RMS together is `level`."""
        return _at_level(self.talk(self.draw_talkers(count)), level, self._talk_level)

    def music(self, level: float) -> Float32:
        """A few minutes of music would be learnt by heart, so it is played at any speed, and backwards."""
        sound, usual = self._music[self._rng.integers(len(self._music))]
        speed = 5 * int(self._rng.integers(12, 33))
        cut = to_float(looped(sound, int(self._rng.integers(len(sound))), self._length * speed // 100 + 3))
        cut = self._augmenter.at_speed(cut, speed)[: self._length]
        return _at_level(cut[::-1] if self._rng.random() < 0.25 else cut, level, usual)

    def noise(self, level: float) -> Float32:
        source = self._noises[self._rng.integers(len(self._noises))]
        return _at_level(looped(source, int(self._rng.integers(len(source))), self._length), level, 0)

    def _coloured_noise(self, slope: float) -> Float32:
        spectrum = scipy.fft.rfft(self._rng.standard_normal(20 * self._length))
        return scipy.fft.irfft(spectrum / (np.arange(len(spectrum)) + 1000.0) ** slope).astype(np.float32)


def _level(recording: Pcm) -> float:
    return rms(to_float(recording[:: 1 + len(recording) // 1_000_000]))


def _at_level(cut: Float32, level: float, usual_level: float) -> Float32:
    return cut * np.float32(level / max(rms(cut), _QUIETEST_CUT * usual_level))


def _tune(rate: int, rng: np.random.Generator) -> Pcm:
    """Random notes and drum beats, so that even a run with no music has heard something like it."""
    tune = np.zeros((_TUNE_SECONDS + 2) * rate, np.float32)
    phases = np.linspace(0, 2 * np.pi, 1024, endpoint=False)
    for start in rng.integers(_TUNE_SECONDS * rate, size=8 * _TUNE_SECONDS):
        seconds = np.arange(int(rng.uniform(0.1, 1.2) * rate), dtype=np.float32) / rate
        if rng.random() < 0.25:
            note = rng.standard_normal(len(seconds), np.float32) * np.exp(-seconds * rng.uniform(15, 60))
        else:
            pitch = 55 * 2 ** (rng.integers(48) / 12)
            harmonics = np.arange(1, 1 + min(16, max(1, int(rate / 2 / pitch))))
            cycle = (rng.random(len(harmonics)) / harmonics ** rng.uniform(0.5, 2)) @ np.sin(
                np.outer(harmonics, phases)
            )
            note = cycle[(seconds * pitch * len(cycle)).astype(np.intp) % len(cycle)]
            note *= np.exp(-seconds * rng.uniform(0, 8))
        edges = np.minimum(1, np.minimum(seconds / rng.uniform(0.002, 0.06), seconds[::-1] / 0.05))
        tune[start : start + len(note)] += note * edges * from_db(rng.uniform(-12, 0))
    return (tune * (30000 / np.abs(tune).max())).astype(np.int16)
