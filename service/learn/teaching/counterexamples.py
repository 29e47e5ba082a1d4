"""All that a phrase must not fire on, as the backbone's rows: the shipped sound, and the user's own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.audio.dataset import Unreadable, read_some_of_each
from service.audio.mixing import rms
from service.learn.teaching.everyday import Everyday
from service.learn.teaching.hearing import Hearing
from service.learn.teaching.lesson import MOST_OTHERS, Lesson
from service.learn.teaching.likeness import Likeness
from service.learn.teaching.network import Backbone
from service.learn.teaching.recordings import RATE, read_recordings
from service.learn.teaching.regression import Pool

_TALK_WEIGHT = 17.0
_SCENES_WEIGHT = 8.0
_OWN_WEIGHT = 3.0
_VOICES_OF_OTHERS = 80
_SECONDS_OF_TALK, _SECONDS_OF_NOISE = 3600, 600
_USUAL_FRAMES = 30_000
_SOME_TALK_FRAMES = 100_000


class Counterexamples:
    """The hours of talk are worked through only when they are first needed, so that a bad lesson fails at once."""

    def __init__(self, backbone: Backbone, front_end: FrontEnd, everyday: Everyday, lesson: Lesson) -> None:
        self.backbone, self._front_end, self._everyday = backbone, front_end, everyday
        self.unusable: list[Unreadable] = []
        self._own_talk = self._joined(lesson.talk, _SECONDS_OF_TALK)
        self._own_noise = self._joined(lesson.noise, _SECONDS_OF_NOISE)
        noise = self._own_noise / np.float32(rms(self._own_noise)) if len(self._own_noise) else None
        self.hearing = Hearing(front_end, everyday.backgrounds, noise, lesson.snr_db, lesson.seed)
        self.others = read_recordings(lesson.others[-MOST_OTHERS:], self.unusable, spoken=False)
        self.usual = backbone.rows(everyday.scenes[:_USUAL_FRAMES])
        """A sample of rows."""
        self.likeness = Likeness(self.usual)
        self.some_talk = everyday.talk[:_SOME_TALK_FRAMES]
        self.phrases: dict[str, Float32] = {}
        """Features in which each of the model's phrases is said."""

    @cached_property
    def talk(self) -> list[Float32]:
        return [self.backbone.rows(self._everyday.talk), self._rows_of(self._own_talk)]

    @cached_property
    def scenes(self) -> Float32:
        return self.backbone.rows(self._everyday.scenes)

    def pools(self, phrase: str) -> list[Pool]:
        rivals = [self.backbone.rows(features) for name, features in self.phrases.items() if name != phrase]
        own = [self.talk[1], self._rows_of(self._own_noise), self._other_rows, *rivals]
        return [
            Pool(self.talk[0], _TALK_WEIGHT),
            Pool(self.scenes, _SCENES_WEIGHT),
            *(Pool(r, _OWN_WEIGHT) for r in own),
        ]

    @cached_property
    def _other_rows(self) -> Float32:
        if not self.others:
            return self.usual[:0]
        stretches = [recording.stretch() for recording in self.others]
        scenes = self.hearing.scenes(stretches, min(10, _VOICES_OF_OTHERS // len(stretches)))
        as_recorded = [self.hearing.in_quiet(stretch) for stretch in stretches]
        return self.backbone.rows_of_all([*scenes, *as_recorded])

    def _rows_of(self, audio: Float32) -> Float32:
        return self.backbone.rows(self._front_end.clip(audio))

    def _joined(self, places: Sequence[Path], seconds: float) -> Float32:
        return np.concatenate([np.zeros(0, np.float32), *read_some_of_each(places, RATE, seconds, self.unusable)])
