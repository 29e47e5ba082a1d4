"""A dataset's clips in a lesson: the phrases' recordings, counterexamples, and a check of the known words."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, draw_clips, read_clips, read_some_of_each
from service.learn.adaptation.audio_split import folders_of
from service.learn.adaptation.windows import WindowMaker
from service.learn.teaching.lesson import Lesson
from service.learn.thresholds import KNOWN_WORDS
from service.measure.evaluation.intervals import share_interval
from service.models.labels import UNKNOWN, class_of, label_key, role_of
from service.models.model import Model

_KNOWN_CLIPS = 200
_SECONDS_OF_NOISE = 120


def with_clips(lesson: Lesson, clips: Sequence[Clip]) -> Lesson:
    """`lesson` names its phrases already, in whatever case."""
    phrases = folders_of(list(lesson.add), clips)
    add = {phrase: [clip.path for clip in clips if label_key(clip.word) == label_key(phrase)] for phrase in phrases}
    others = [clip for clip in clips if label_key(clip.word) not in map(label_key, phrases)]
    random.Random(lesson.seed).shuffle(others)
    # False alarms are collected as unknown. They come last, where a lesson is sure to take them.
    others.sort(key=lambda clip: role_of(clip.word) == UNKNOWN)
    return replace(lesson, add=add, others=[clip.path for clip in others])


def known_words(before: Model, after: Model, clips: Sequence[Clip], lesson: Lesson) -> list[dict[str, Any]]:
    """Rows of the comparison, if there are clips of commands that both models know."""
    known = {label_key(word) for word in after.spec.keywords if word not in after.spec.phrases}
    known &= {*map(label_key, before.spec.keywords)}
    chosen = draw_clips([clip for clip in clips if label_key(clip.word) in known], _KNOWN_CLIPS, lesson.seed)
    rate, length = after.sample_rate, after.spec.word_samples
    if not (audio := dict(read_clips(chosen, rate, length, []))):
        return []
    heard = {"quiet": np.stack(list(audio.values()))}
    if noises := read_some_of_each(lesson.noise, rate, _SECONDS_OF_NOISE, []):
        maker = WindowMaker(rate, length, np.random.default_rng(lesson.seed))
        heard["noise"] = np.stack([maker.in_noise(clip, noises, lesson.snr_db) for clip in audio.values()])

    def right(model: Model, windows: Float32) -> int:
        said = [class_of(clip.word, model.spec.labels) for clip in audio]
        return int(np.sum(model.score_clips(windows).argmax(axis=1) == said))

    rows = []
    for room, windows in heard.items():
        old, new, count = right(before, windows), right(after, windows), len(windows)
        shares = {"before": old / count, "after": new / count, "interval": share_interval(new, count)}
        rows.append({"words": KNOWN_WORDS, "in": room, "clips": count, **shares})
    return rows
