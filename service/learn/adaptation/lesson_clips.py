"""A dataset's clips in a lesson: the phrases' recordings, counterexamples, and a check of the known words."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from service.audio.dataset import Clip, draw_clips
from service.errors import DatasetError
from service.learn.adaptation.audio_split import folders_of
from service.learn.adaptation.judging import KNOWN_WORDS
from service.learn.teaching.lesson import Lesson
from service.measure.evaluation.clips import evaluate
from service.measure.evaluation.intervals import share_interval
from service.models.labels import UNKNOWN, label_key, role_of
from service.models.model import Model

_KNOWN_CLIPS = 200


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
    """A row of the comparison, if there are clips of words that both models know."""
    known = {*map(label_key, before.spec.keywords)} & {*map(label_key, after.spec.keywords)}
    known -= {*map(label_key, lesson.add)}
    chosen = draw_clips([clip for clip in clips if label_key(clip.word) in known], _KNOWN_CLIPS, lesson.seed)
    try:
        (old,), (new,) = evaluate(before, chosen), evaluate(after, chosen)
    except DatasetError:
        return []
    count = len(new.clips)
    shares = {
        "before": old.accuracy,
        "after": new.accuracy,
        "interval": share_interval(round(new.accuracy * count), count),
    }
    return [{"words": KNOWN_WORDS, "in": "quiet", "clips": count, **shares}]
