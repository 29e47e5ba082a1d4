"""Unchanged firmware as an engine: it takes no audio, and has made its own decisions."""

import threading
import time
from collections import deque

from mcu_bridge import Verdict
from service.detection.engines import Decided, Engine
from service.detection.timeline import Stretch
from service.live.board.printed import PrintedResults
from service.models.keyword_model import Scores
from service.models.spec import DetectorSettings, ListeningSpec

_MOST_VERDICTS = 5000
# A piped log may hold thousands of results; the page needs no more than it can draw.
_SCORES_SECONDS = 0.02


class Printout:
    """One connection's verdicts, on their way from its reader to the DSP thread. It outlasts streams and models."""

    def __init__(self) -> None:
        self.words = PrintedResults()
        self.is_announced = True
        """Whether all that was added has been published."""
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Verdict, float]] = deque(maxlen=_MOST_VERDICTS)
        self._started = time.monotonic()

    @property
    def has_room(self) -> bool:
        return len(self._waiting) < _MOST_VERDICTS

    def add(self, verdict: Verdict) -> None:
        """Without room, the oldest is lost."""
        with self._lock:
            self._waiting.append((verdict, time.monotonic() - self._started))
            self.is_announced = False

    def take(self) -> list[tuple[Verdict, float]]:
        """Each with the seconds from the connection to its arrival."""
        with self._lock:
            waiting = list(self._waiting)
            self._waiting.clear()
            self.is_announced = not waiting  # The DSP thread publishes one round before it asks for the next.
        return waiting


class PrintedEngine(Engine):
    name = "board"

    def __init__(self, printout: Printout, spec: ListeningSpec) -> None:
        self.labels = spec.labels
        self._printout = printout
        self._spec = spec
        self._settings = spec.detector
        self._shown_at = -_SCORES_SECONDS

    def configure(self, settings: DetectorSettings) -> None:
        self._settings = settings

    def feed(self, stretch: Stretch) -> None:
        """The firmware hears its own microphone."""

    def take_results(self) -> list[Decided]:
        results = []
        for verdict, arrived in self._printout.take():
            reading = self._printout.words.push(verdict, arrived, self._spec.labels, self._settings)
            if reading and (reading.detection or arrived - self._shown_at >= _SCORES_SECONDS):
                self._shown_at = arrived
                scores = Scores(reading.scores[None], [round(reading.time * self._spec.sample_rate)])
                results.append(Decided([reading.detection] if reading.detection else [], scores, reading.labels))
        return results
