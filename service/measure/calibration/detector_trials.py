"""Scored recordings with what was said in them, and how a detector's settings fare on them."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from service.detection.detector import Detection
from service.measure.calibration.scoring import Scored
from service.measure.calibration.streams import Spoken
from service.models.spec import DetectorSettings

LATEST_CATCH_SECONDS = 1.0


@dataclass(frozen=True)
class MarkedRecording:
    scored: Scored
    keywords: Sequence[Spoken] = ()
    is_laid_out: bool = False
    """Clips laid end to end are no sample of real time, so their other events are not counted by the hour."""

    @property
    def alarm_seconds(self) -> float:
        """The time in which no keyword can be caught."""
        if self.is_laid_out:
            return 0
        covered = reached = 0.0
        for word in sorted(self.keywords, key=lambda word: word.start):
            end = min(word.end + LATEST_CATCH_SECONDS, self.scored.seconds)
            covered += max(0, end - max(word.start, reached))
            reached = max(reached, end)
        return self.scored.seconds - covered


@dataclass
class Outcome:
    settings: DetectorSettings
    delays: dict[str, list[float]] = field(default_factory=dict)
    """For each keyword, the seconds from the word's end to the event, of each catch."""
    alarms: Counter[str] = field(default_factory=Counter)
    """Events in talk, or away from every marked keyword."""
    wrong: Counter[str] = field(default_factory=Counter)
    """The remaining events: another keyword than was said, a second event, or one on a clip of another word."""

    @property
    def caught(self) -> int:
        return sum(map(len, self.delays.values()))

    @property
    def all_delays(self) -> list[float]:
        return [delay for delays in self.delays.values() for delay in delays]


class DetectorTrials:
    def __init__(self, keywords: Sequence[str], recordings: Sequence[MarkedRecording]) -> None:
        self.keywords = keywords
        self._recordings = recordings
        self.said = Counter(word.label for marked in recordings for word in marked.keywords)
        self.hours = sum(marked.alarm_seconds for marked in recordings) / 3600

    def run(self, settings: DetectorSettings) -> Outcome:
        outcome = Outcome(settings)
        for marked in self._recordings:
            _judge(marked, marked.scored.detections(settings), outcome)
        return outcome


def _judge(marked: MarkedRecording, events: list[Detection], outcome: Outcome) -> None:
    """A catch is the right label between a word's start and 1 s after its end; an event catches one word."""
    times = [event.time for event in events]
    catches: set[int] = set()
    near_a_word: set[int] = set()
    for word in sorted(marked.keywords, key=lambda word: word.start):
        near = range(bisect.bisect_left(times, word.start), bisect.bisect(times, word.end + LATEST_CATCH_SECONDS))
        near_a_word.update(near)
        catch = next((index for index in near if events[index].label == word.label and index not in catches), None)
        if catch is not None:
            catches.add(catch)
            outcome.delays.setdefault(word.label, []).append(times[catch] - word.word_end)
    for index, event in enumerate(events):
        if index not in catches:
            (outcome.wrong if marked.is_laid_out or index in near_a_word else outcome.alarms)[event.label] += 1
