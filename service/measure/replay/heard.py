"""What one engine made of a whole recording."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import RELEASE_SHARE, Detection, Detector, thresholds_of
from service.detection.rises import Rise, RiseTracker
from service.measure.passages import Passage
from service.measure.replay.run_format import ModelFacts
from service.models.spec import DetectorSettings

# Parts stay small, so that hours of scores are never held twice.
_MOST_ROWS = 1 << 14


@dataclass(frozen=True)
class Conditions:
    model: ModelFacts
    detector: DetectorSettings
    gain_db: float


@dataclass(frozen=True)
class Part:
    scores: Passage
    conditions: Conditions
    restart: bool

    @property
    def start(self) -> float:
        return int(self.scores.ends[0]) / self.scores.rate

    @property
    def stop(self) -> float:
        return int(self.scores.ends[-1]) / self.scores.rate

    @property
    def thresholds(self) -> list[float]:
        return thresholds_of(self.scores.labels, self.conditions.detector)


@dataclass(frozen=True)
class Heard:
    parts: Sequence[Part]
    detections: Sequence[Detection]
    stream_ends: Sequence[float]
    """Where audio ended. What is judged in the silence after it counts as at that time."""

    def judged_again(self, change: Callable[[DetectorSettings], DetectorSettings]) -> "Heard":
        """What a live run with other settings gives."""
        parts = [
            replace(part, conditions=replace(part.conditions, detector=change(part.conditions.detector)))
            for part in self.parts
        ]
        found: list[Detection] = []
        detector, labels = None, None
        for part, end in zip(parts, self._audio_ends(), strict=True):
            if detector is None or part.restart or part.scores.labels != labels:
                labels = part.scores.labels
                detector = Detector(labels, part.conditions.detector, part.scores.rate)
            detector.configure(part.conditions.detector)
            found += [replace(one, time=min(one.time, end)) for one in part.scores.judged_by(detector)]
        return Heard(parts, found, self.stream_ends)

    def without_cut_off_word(self) -> "Heard":
        """Scores that begin in mid-stream may begin with the rest of a word that fired before them."""
        if not self.parts or (first := self.parts[0]).restart:
            return self
        scores, skipped = first.scores, 0
        is_near = scores.smoothed >= RELEASE_SHARE * np.array(first.thresholds, np.float32)
        for column in np.flatnonzero(is_near[0]).tolist():
            is_falling = np.diff(scores.smoothed[:, column], prepend=1) < 0
            rows = int(np.logical_and.accumulate(is_near[:, column] | is_falling).sum())
            fired = self.fired_between(0, int(scores.ends[rows - 1]) / scores.rate)
            if all(one.label != scores.labels[column] for one in fired):
                skipped = max(skipped, rows)
        rest = replace(first, scores=replace(scores, ends=scores.ends[skipped:], smoothed=scores.smoothed[skipped:]))
        return replace(self, parts=[rest, *self.parts[1:]] if skipped < len(scores.ends) else self.parts[1:])

    def rises(self) -> list[Rise]:
        tracker, found, given = RiseTracker(0), [], 0
        times = [detection.time for detection in self.detections]
        for part, end in zip(self.parts, self._audio_ends(), strict=True):
            found += tracker.finish() if part.restart else []
            tracker.clip_seconds = part.conditions.model.clip_seconds
            scores, settings = part.scores, part.conditions.detector
            rows, due = scores.near(part.thresholds), max(given, bisect.bisect(times, min(part.stop, end) + 1e-4))
            moments = np.minimum(scores.ends[rows] / scores.rate, end).tolist()
            found += tracker.push(scores.labels, settings, scores.smoothed[rows], moments, self.detections[given:due])
            given = due
        found += tracker.finish(self.detections[given:])
        return sorted(found, key=lambda rise: rise.start)

    def between(self, start: float, stop: float) -> Iterator[tuple[Part, slice]]:
        """The parts that have scores between two times, with those rows."""
        first = max(0, bisect.bisect(self.parts, start, key=lambda part: part.start) - 1)
        for part in self.parts[first : bisect.bisect(self.parts, stop, key=lambda part: part.start)]:
            rows = part.scores.rows(start, stop)
            if rows.start < rows.stop:
                yield part, rows

    def part_at(self, time: float) -> Part | None:
        index = bisect.bisect(self.parts, time, key=lambda part: part.start)
        return self.parts[max(0, index - 1)] if self.parts else None

    def fired_between(self, start: float, stop: float) -> Sequence[Detection]:
        first = bisect.bisect_left(self.detections, start, key=lambda one: one.time)
        return self.detections[first : bisect.bisect(self.detections, stop, key=lambda one: one.time)]

    def _audio_ends(self) -> Iterator[float]:
        end = np.inf
        for index, part in enumerate(self.parts):
            if part.restart or not index:
                end = next((end for end in self.stream_ends if end >= part.start - 0.5), np.inf)
            yield end


NOTHING_HEARD = Heard([], [], [])


@dataclass
class Gathering:
    """Scores as they come, on their way into a `Heard`."""

    detections: list[Detection] = field(default_factory=list)
    _parts: list[Part] = field(default_factory=list)
    _open: tuple[Sequence[str], int, Conditions, bool] | None = None
    _ends: list[int] = field(default_factory=list)
    _scores: list[Float32] = field(default_factory=list)

    def add(
        self,
        labels: Sequence[str],
        rate: int,
        conditions: Conditions,
        ends: Sequence[int],
        scores: Float32,
        restart: bool,
    ) -> None:
        if not ends:
            return
        goes_on = self._open and self._open[2] is conditions and self._open[0] == labels and ends[0] >= self._ends[-1]
        if restart or not goes_on or len(self._ends) > _MOST_ROWS:
            self._close()
            self._open = labels, rate, conditions, restart
        self._ends += ends
        self._scores.append(scores)

    def heard(self, stream_ends: Sequence[float]) -> Heard:
        self._close()
        parts = sorted(self._parts, key=lambda part: part.start)
        return Heard(parts, sorted(self.detections, key=lambda one: one.time), sorted(stream_ends))

    def _close(self) -> None:
        if self._open:
            labels, rate, conditions, restart = self._open
            scores = np.nan_to_num(np.concatenate(self._scores), copy=False, posinf=1, neginf=0)
            self._parts.append(Part(Passage(labels, rate, np.array(self._ends, np.int64), scores), conditions, restart))
        self._open, self._ends, self._scores = None, [], []
