"""Engines: audio in, class scores out, when they have them."""

from collections.abc import Sequence
from typing import Protocol

from service.detection.timeline import Stretch
from service.models.keyword_model import KeywordModel, Scores


class Engine(Protocol):
    name: str
    labels: Sequence[str]
    """Of its scores: the model's, then any of its own."""

    def feed(self, stretch: Stretch) -> None:
        """Take audio without waiting."""

    def take_results(self) -> Sequence[Scores]:
        """Those that have become ready, oldest first."""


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
            scores.ends = [self._origin + end for end in scores.ends]
            scores.restart, self._restarted = self._restarted, False
            self._ready.append(scores)
