"""One phrase learnt from its recordings, with its threshold and what to expect of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.dataset import Unreadable
from service.errors import DatasetError
from service.learn.teaching.counterexamples import Counterexamples
from service.learn.teaching.firing import ROWS_AN_HOUR, SHARPNESS, Firing, passed_by
from service.learn.teaching.lesson import ENOUGH_RECORDINGS, FEWEST_RECORDINGS, Lesson
from service.learn.teaching.likeness import rows_spanned
from service.learn.teaching.near_misses import near_misses
from service.learn.teaching.recordings import line_up, read_recordings
from service.learn.teaching.regression import FOLDS, ROWS_BETWEEN_TAPS, Pool, Regression, Template, fold_of
from service.wording import counted

_MOST_RECORDINGS = 60
_VOICES = 160
_FEWEST_TAPS, _MOST_TAPS = 7, 12
# Scenes are words said alone, one after another: hundreds of times what an hour in a room holds.
_SCENE_ALLOWANCE = 16
# One voice's phrase scores far above other people's talk, and so do that voice's other words. So a phrase that is
# easily caught is fitted again, harder against its near misses, and its threshold takes some of the room to spare.
# Those are then drawn out too, as a word is when it is said alone.
_NEAR_MISS_WEIGHTS_AND_DRAWLS = ((1.0, 1.0), (15.0, 1.7))
_EASILY_CAUGHT = 0.95
_SPARE_SHARE, _WEAKEST_SHARE = 0.5, 0.02
_NEAR_MISS_SOURCES, _NEAR_MISS_VOICES = 12, 70
_KEPT_EXAMPLES = 8


class Voice:
    """A phrase's recordings, lined up."""

    def __init__(self, phrase: str, paths: Sequence[Path], against: Counterexamples) -> None:
        self.phrase, self.unusable = phrase, list[Unreadable]()
        recordings = read_recordings(paths[-_MOST_RECORDINGS:], self.unusable)
        if len(recordings) < FEWEST_RECORDINGS:
            problem = f"; the first problem: {self.unusable[0].reason}" if self.unusable else ""
            if any(len(one.utterances) >= FEWEST_RECORDINGS for one in recordings):
                problem = ", each in a file of its own" + problem
            held = counted(len(recordings), "usable clip")
            raise DatasetError(f'"{phrase}" has {held}; record about {ENOUGH_RECORDINGS}{problem}')
        lined = line_up(recordings, against.backbone, against.hearing, against.likeness)
        self.seconds = lined.seconds
        self.unlike = [recordings[index].path for index in lined.unlike]
        self.left_out = lined.unlike if len(recordings) - len(lined.unlike) >= FEWEST_RECORDINGS else []
        self.stretches = [stretch for index, stretch in enumerate(lined.stretches) if index not in self.left_out]
        self.quiet = against.hearing.quiet_scenes(self.stretches)
        self.noisy = against.hearing.scenes(self.stretches, -(-_VOICES // len(self.stretches)), self.seconds)
        self.examples = np.concatenate([*self.quiet[:3], *self.noisy[:: len(self.noisy) // _KEPT_EXAMPLES]])
        """Features [frames, coefficients] in which it is said a few times."""


@dataclass(frozen=True)
class Learnt:
    voice: Voice
    weights: Float32
    """[rows, channels] of its logit."""
    bias: float
    caught: dict[str, float]
    """By room, of its own recordings, each left out of the fit."""
    false_alarms_per_hour: float
    talk_hours: float
    look_alikes_per_hour: float


def learn(voice: Voice, against: Counterexamples, firing: Firing, lesson: Lesson) -> Learnt:
    backbone, count = against.backbone, len(voice.stretches)
    said = {"quiet": backbone.rows_of_each(voice.quiet), "noise": backbone.rows_of_each(voice.noisy)}
    folds = fold_of(np.arange(count), count)
    sources = voice.stretches[:: -(-count // _NEAR_MISS_SOURCES)]
    misses = list(near_misses(sources, voice.seconds, np.random.default_rng(lesson.seed)))
    taps = min(max(rows_spanned(voice.seconds) // ROWS_BETWEEN_TAPS + 1, _FEWEST_TAPS), _MOST_TAPS)
    hours = sum(map(len, against.talk)) / ROWS_AN_HOUR
    allowed_in_scenes = _SCENE_ALLOWANCE * lesson.budget * len(against.scenes) / ROWS_AN_HOUR

    for weight, drawl in _NEAR_MISS_WEIGHTS_AND_DRAWLS:
        near = backbone.rows_of_all(against.hearing.scenes(misses, -(-_NEAR_MISS_VOICES // len(misses)), drawl=drawl))
        regression = Regression(against.usual, [*against.pools(voice.phrase), Pool(near, weight)], taps, lesson.seed)
        template, blind = regression.fit(said["noise"], folds.repeat(len(said["noise"]) // count))
        talk = np.concatenate([_unheard_peaks(blind, rows, firing) for rows in against.talk])
        height = max(
            passed_by(talk, lesson.budget * hours),
            passed_by(_unheard_peaks(blind, against.scenes, firing), allowed_in_scenes),
        )
        reached = {room: _unheard_heights(blind, rows, folds, firing) for room, rows in said.items()}
        if np.mean(reached["noise"] >= height) < _EASILY_CAUGHT:
            break
    height += _SPARE_SHARE * max(0.0, float(np.quantile(reached["noise"], _WEAKEST_SHARE)) - height)

    phrase = said["quiet"].mean(axis=0)
    look_alikes = sum(against.likeness.look_alikes(phrase, voice.seconds, rows) for rows in against.talk)
    return Learnt(
        voice,
        weights=template.for_every_row() * np.float32(SHARPNESS),
        bias=template.bias * SHARPNESS + firing.level - height,
        caught={room: float(np.mean(heights >= height)) for room, heights in reached.items()},
        false_alarms_per_hour=float(np.sum(talk >= height)) / hours,
        talk_hours=hours,
        look_alikes_per_hour=look_alikes / hours,
    )


def _unheard_peaks(blind: Sequence[Template], rows: Float32, firing: Firing) -> np.ndarray:
    """Each part of `rows` is scored by the template that was fitted without it."""
    parts = zip(blind, np.array_split(rows, FOLDS), strict=True)
    return np.concatenate([firing.peaks(template.logits(part)) for template, part in parts])


def _unheard_heights(blind: Sequence[Template], scenes: Float32, folds: np.ndarray, firing: Firing) -> Float32:
    folds = folds.repeat(len(scenes) // len(folds))
    return np.concatenate(
        [firing.sureness(one.logits(scenes[folds == at])).max(axis=1) for at, one in enumerate(blind)]
    )
