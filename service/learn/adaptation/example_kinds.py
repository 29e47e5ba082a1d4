"""Kinds of example, drawn at random from some audio. Each is a window and the class of the clip that it shows."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from frontend_dsp import resample
from frontend_dsp.arrays import Float32, fit_length
from service.audio.files import read_audio
from service.audio.utterances import clip_starts, find_words
from service.learn.adaptation.audio_split import Audio
from service.learn.adaptation.windows import WindowMaker
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.labels import is_keyword, label_key
from service.models.model import Model, load_model

NO_CLASS = -1
ExampleStream = Iterator[tuple[Float32, int]]
_SNR_SPREAD_DB = (-3, 6)


class ExampleKinds:
    """The demo recording's words stand in for the old words of which the user has no clips."""

    def __init__(self, model: Model, labels: Sequence[str], audio: Audio, snr_db: float, seed: int) -> None:
        self._audio, self._snr_db = audio, snr_db
        self._rng = np.random.default_rng(seed)
        self._maker = WindowMaker(model.sample_rate, model.spec.word_samples, self._rng)
        new_words = set(map(label_key, labels[len(model.spec.labels) :]))
        demo = _demo_words(model.sample_rate, model.spec.word_samples)
        self._demo = [clip for word, clip in demo if word not in new_words]
        spoken = [clip for clip, index in zip(audio.clips, audio.classes, strict=True) if is_keyword(labels[index])]
        self._voices = [*spoken, *self._demo]

    def words(self, classes: Sequence[int], *, as_recorded: bool = False) -> ExampleStream:
        """The classes take turns, however many clips each has."""
        pairs = list(zip(self._audio.clips, self._audio.classes, strict=True))
        turns = [itertools.cycle([pair for pair in pairs if pair[1] == index]) for index in classes]
        for turn in itertools.cycle(turns):
            clip, index = next(turn)
            yield clip if as_recorded else self._maker.word(clip), index

    def demo_words(self) -> ExampleStream:
        return ((self._maker.word(clip), NO_CLASS) for clip in itertools.cycle(self._demo))

    def wordless_speech(self) -> ExampleStream:
        maker, voices = self._maker, self._voices

        def any_voice() -> Float32:
            return voices[self._rng.integers(len(voices))]

        kinds: list[Callable[[], Float32]] = [
            *[lambda: maker.invented_talk(voices)] * 4,
            *[lambda: maker.invented_word(voices)] * 3,
            lambda: maker.fragment(any_voice()),
            lambda: maker.word(any_voice()[::-1]),
        ]
        return ((kind(), NO_CLASS) for kind in itertools.cycle(kinds))

    def talk(self) -> ExampleStream:
        while self._audio.talk:
            yield self._maker.cut(self._audio.talk), NO_CLASS

    def noise(self) -> ExampleStream:
        """At its own level, and as loud as it is beside a word."""
        for voice in itertools.cycle(self._voices if self._audio.noises else []):
            yield self._maker.cut(self._audio.noises), NO_CLASS
            yield self._maker.in_noise(voice, self._audio.noises, self._snr_db) - voice, NO_CLASS

    def in_noise(self, examples: ExampleStream, *, at_exact_snr: bool = False) -> ExampleStream:
        for window, index in examples if self._audio.noises else ():
            snr_db = self._snr_db + (0 if at_exact_snr else self._rng.uniform(*_SNR_SPREAD_DB))
            yield self._maker.in_noise(window, self._audio.noises, snr_db), index

    def through_microphone(self, examples: ExampleStream) -> ExampleStream:
        return ((self._maker.through_microphone(window), index) for window, index in examples)


@functools.cache
def _demo_words(rate: int, length: int) -> list[tuple[str, Float32]]:
    """Each with the label that the shipped model gives it."""
    audio, shipped = read_audio(DEMO_RECORDING, rate), load_model(SHIPPED_MODEL)
    starts = clip_starts(find_words(audio, rate, length), len(audio), length)
    clips = [fit_length(audio[start:], length) for start in starts]
    scores = shipped.score_clips(np.stack([resample(clip, rate, shipped.sample_rate) for clip in clips]))
    return [(shipped.spec.labels[index], clip) for index, clip in zip(scores.argmax(axis=1), clips, strict=True)]
