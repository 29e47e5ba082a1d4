"""Which detection caught which word that was said."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from service.detection.detector import Detection

LATEST_CATCH_SECONDS = 1.0


@dataclass(frozen=True)
class Spoken:
    """In seconds."""

    label: str
    start: float
    end: float
    """Of the clip, or of the mark in a label file."""
    word_end: float
    clip: str | None = None
    """Its file, if it has one of its own."""


def within_reach(word: Spoken, events: Sequence[Detection]) -> range:
    """The places of the events between a word's start and 1 s after its end."""
    first = bisect.bisect_left(events, word.start, key=lambda event: event.time)
    return range(first, bisect.bisect(events, word.end + LATEST_CATCH_SECONDS, key=lambda event: event.time))


def catches(words: Sequence[Spoken], events: Sequence[Detection]) -> dict[int, int]:
    """For each event that is a catch, the place of its word. It has that label, is within reach, and catches one."""
    caught: dict[int, int] = {}
    for place, word in sorted(enumerate(words), key=lambda entry: entry[1].start):
        fitting = [index for index in within_reach(word, events) if events[index].label == word.label]
        free = next((index for index in fitting if index not in caught), None)
        if free is not None:
            caught[free] = place
        elif fitting and events[fitting[-1]].time >= word.word_end:
            caught[fitting[-1]] = place  # It came after this word too, so it is the earlier one that was missed.
    return caught
