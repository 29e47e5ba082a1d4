"""Scored recordings with what was said in them, and how a detector's settings fare on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from service.detection.detector import Detection
from service.measure.calibration.scoring import Scored
from service.measure.catches import LATEST_CATCH_SECONDS, Spoken, catches, within_reach
from service.models.spec import DetectorSettings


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


@dataclass(frozen=True)
class Miss:
    label: str
    time: float
    """When the word began, in its recording or among the clips as they were laid out."""
    peak: float
    threshold: float
    clip: str | None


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

    def misses(self, settings: DetectorSettings) -> Iterator[Miss]:
        for marked in self._recordings:
            caught = set(catches(marked.keywords, marked.scored.detections(settings)).values())
            for place, word in enumerate(marked.keywords):
                if place not in caught:
                    peak = marked.scored.peak(word.label, word.start, word.end + LATEST_CATCH_SECONDS, settings)
                    yield Miss(word.label, word.start, peak, settings.threshold_of(word.label), word.clip)


def _judge(marked: MarkedRecording, events: list[Detection], outcome: Outcome) -> None:
    words = marked.keywords
    caught = catches(words, events)
    near_a_word = {index for word in words for index in within_reach(word, events)}
    for index, event in enumerate(events):
        if index in caught:
            outcome.delays.setdefault(event.label, []).append(event.time - words[caught[index]].word_end)
        else:
            (outcome.wrong if marked.is_laid_out or index in near_a_word else outcome.alarms)[event.label] += 1
