"""Engines: audio in, class scores or finished detections out, when they have them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from service.detection.detector import Detection
from service.detection.timeline import Stretch
from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import DetectorSettings


@dataclass(slots=True)
class Decided:
    """From an engine that decides for itself. No detector runs on it."""

    detections: list[Detection]
    scores: Scores | None = None
    """Only to be shown."""
    labels: Sequence[str] = ()
    """Of `scores`, where they are not the engine's."""


class Engine(Protocol):
    """One thread calls it, and no call waits. A subclass need write only `feed` and `take_results`."""

    name: str
    labels: Sequence[str]
    """Of its scores: the model's, then any of its own."""
    decides: bool = False
    """It runs a detector of its own on this audio. Its `Scores` are then only smoothed, to be shown."""

    def feed(self, stretch: Stretch) -> None: ...

    def take_results(self) -> Sequence[Scores | Decided]:
        """Those that have become ready, oldest first. They may come late, and with no audio at all."""

    def configure(self, settings: DetectorSettings) -> None:
        """For an engine that decides for itself."""
        return

    def is_busy(self) -> bool:
        """Whether audio that can wait should. The engine wakes its stream when that may have changed."""
        return False

    def owes_results(self) -> bool:
        """Whether a finished stream should stay open for it."""
        return False


class HostEngine(Engine):
    """A model's scorer, on the stream's clock."""

    name = "host"

    def __init__(self, model: KeywordModel) -> None:
        self.labels = model.spec.labels
        self._scorer = model.open_stream()
        self._origin = 0
        self._restarted = False
        self._ready: list[Scores] = []

    def feed(self, stretch: Stretch) -> None:
        if stretch.restart:
            self._collect()
            self._scorer.reset()
            self._origin, self._restarted = stretch.position, True
        self._scorer.push(stretch.samples)

    def take_results(self) -> list[Scores]:
        self._collect()
        ready, self._ready = self._ready, []
        return ready

    def _collect(self) -> None:
        for scores in self._scorer.take_scores():
            scores.ends = [self._origin + end for end in scores.ends] if self._origin else list(scores.ends)
            scores.restart, self._restarted = self._restarted, False
            self._ready.append(scores)
