"""Changes that would have caught a word. Each is tried on the whole recording, so its price is known too."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from service.detection.detector import Detection
from service.measure.catches import LATEST_CATCH_SECONDS
from service.measure.replay.differences import differences
from service.measure.replay.findings import Finding
from service.measure.replay.gain_check import mending_gain
from service.measure.replay.replay import Lane, Replay
from service.measure.replay.trials import MOST_GAIN_DB, Trial

_LOWEST_THRESHOLD = 0.2
_SHORTER_WAITS_MS = (600, 400, 300, 200, 100)
_NAMED = 3


@dataclass(frozen=True)
class Remedy:
    trial: Trial
    change: str
    also_fires: Sequence[Detection]
    loses: Sequence[Detection]
    is_false_alarm: bool
    """There are marks, and none says that the word was said there."""

    @property
    def text(self) -> str:
        fires = f"also fires {_listed(self.also_fires)}" if self.also_fires else "fires nothing else"
        does = "fires it, as a false alarm by your marks" if self.is_false_alarm else "catches it"
        return f"{self.change} {does}, and {fires}" + (f", but loses {_listed(self.loses)}" if self.loses else "")

    def to_json(self) -> dict[str, Any]:
        return {
            "trial": self.trial.model_dump(),
            "text": self.text,
            "also_fires": [detection.to_json() for detection in self.also_fires],
            "loses": [detection.to_json() for detection in self.loses],
        }


class Remedies:
    """For the misses and near misses of one lane."""

    def __init__(self, replay: Replay, lane: Lane) -> None:
        self._replay = replay
        self._lane = lane
        self._tried: dict[str, tuple[list[Detection], list[Detection]]] = {}

    def of(self, miss: Finding) -> list[Remedy]:
        """The mildest change of each kind that catches it."""
        kinds = self._thresholds(miss), self._waits(miss), self._gains(miss)
        mildest = (next(filter(None, (self._try(miss, *change) for change in kind)), None) for kind in kinds)
        return [remedy for remedy in mildest if remedy]

    def _thresholds(self, miss: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
        if miss.label and miss.peak and miss.threshold and _LOWEST_THRESHOLD <= miss.peak < miss.threshold:
            threshold = math.floor(miss.peak * 100) / 100
            thresholds = {**self._lane.trial.thresholds, miss.label: threshold}
            yield f'a threshold of {threshold:.2f} for "{miss.label}"', {"thresholds": thresholds}

    def _waits(self, miss: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
        for wait in _SHORTER_WAITS_MS if miss.cause == "too_soon" else ():
            yield f"a wait of {wait} ms between detections (--max-wait {wait})", {"gap_ms": wait}

    def _gains(self, miss: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
        """Hours are scored again only for a gain that works on the word alone."""
        replay, trial, part = self._replay, self._lane.trial, self._lane.heard.part_at(miss.time)
        ran = {tuned.model.digest for tuned in replay.recording.log.tunings}
        if part and miss.label and trial.engine == "host" and (trial.model or ran <= replay.own_models.keys()):
            word = replay.words.loudest(miss.start, miss.stop)
            if replay.gain_check(trial).catches(miss.label, word, part.conditions):
                more = mending_gain(word, part.conditions)
                if abs(trial.gain_db + more) <= MOST_GAIN_DB:
                    yield f"{abs(more):g} dB {'more' if more > 0 else 'less'} gain", {"gain_db": trial.gain_db + more}

    def _try(self, miss: Finding, change: str, fields: dict[str, Any]) -> Remedy | None:
        trial = self._lane.trial.model_copy(update=fields)
        if (key := repr(trial)) not in self._tried:
            self._tried[key] = differences(self._lane.heard.detections, self._replay.heard(trial).detections)
        gained, lost = self._tried[key]
        until = max(miss.time, miss.stop + LATEST_CATCH_SECONDS)
        catch = next((one for one in gained if one.label == miss.label and miss.start <= one.time <= until), None)
        if catch is None:
            return None
        others = [one for one in gained if one is not catch]
        return Remedy(trial, change, others, lost, self._lane.findings.would_be_false_alarm(catch))


def _listed(detections: Sequence[Detection]) -> str:
    named = ", ".join(f'"{one.label}" at {one.time:.1f} s' for one in detections[:_NAMED])
    return named + (f" and {len(detections) - _NAMED} more" if len(detections) > _NAMED else "")
