"""Telling dashboards of near misses as they happen, and of how high each detection's score goes on to rise."""

import time
from collections import defaultdict
from collections.abc import Sequence

from service.detection.detector import Detection
from service.detection.engines import HostEngine
from service.detection.listener import Decision
from service.detection.rises import Rise, RiseTracker, why_not
from service.live.history import History
from service.live.hub import Hub, Message
from service.models.spec import DetectorSettings, ListeningSpec


class NearMisses:
    """For the shown stream and one model, in the pipeline."""

    def __init__(self, stream: str, spec: ListeningSpec, hub: Hub, history: History) -> None:
        self._stream = stream
        self._rate = spec.sample_rate
        self._hub = hub
        self._history = history
        self._trackers: defaultdict[str, RiseTracker] = defaultdict(
            lambda: RiseTracker(spec.clip_samples / spec.sample_rate)
        )
        self._told: dict[tuple[str, Detection], tuple[int, float]] = {}
        """By engine and detection, until its score has fallen: its id, and the highest score told of it."""

    def follow(self, decision: Decision, announced: list[Message], settings: DetectorSettings) -> None:
        if decision.has_own_clock:
            return
        engine, tracker = decision.engine, self._trackers[decision.engine]
        ended = tracker.finish() if decision.scores.restart else []
        times = [end / self._rate for end in decision.scores.ends]
        ended += tracker.push(decision.labels, settings, decision.smoothed, times, decision.detections)
        for detection, message in zip(decision.detections, announced, strict=True):
            self._told[engine, detection] = message["id"], message["score"]
        for rise in tracker.open.values():
            self._tell_peak(engine, rise)
        self._tell_ended(engine, ended, settings)

    def finish(self, settings: DetectorSettings) -> None:
        for engine, tracker in self._trackers.items():
            self._tell_ended(engine, tracker.finish(), settings)

    def _tell_ended(self, engine: str, rises: Sequence[Rise], settings: DetectorSettings) -> None:
        for rise in rises:
            if rise.detection:
                self._tell_peak(engine, rise)
                self._told.pop((engine, rise.detection), None)
            else:
                self._tell_near_miss(engine, rise, settings)

    def _tell_peak(self, engine: str, rise: Rise) -> None:
        if rise.detection is None:
            return
        number, told = self._told.get((engine, rise.detection), (0, 1.0))
        if (peak := round(rise.peak, 4)) > told:
            self._told[engine, rise.detection] = number, peak
            self._history.set_peak(number, peak)
            self._publish({"type": "peak", "id": number, "peak": peak}, engine)

    def _tell_near_miss(self, engine: str, rise: Rise, settings: DetectorSettings) -> None:
        reason = why_not(rise, self._trackers[engine].recent, settings, on_board=engine != HostEngine.name)
        message = {
            "type": "near_miss",
            "label": rise.label,
            "time": round(rise.peak_time, 3),
            "peak": round(rise.peak, 4),
            "threshold": round(rise.threshold, 4),
            "cause": reason.cause,
            "reason": reason.text,
            "clock": round(time.time(), 3),
        }
        self._publish(message, engine)

    def _publish(self, message: Message, engine: str) -> None:
        self._hub.publish({**message, "stream": self._stream, "engine": engine}, droppable=True)
