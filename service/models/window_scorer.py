"""A stream scored on whole windows, in one call with the windows that other streams have ready."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frontend_dsp import WindowStream
from frontend_dsp.arrays import Float32
from frontend_dsp.streaming import Windows
from service.errors import ModelError
from service.models.keyword_model import Scores

ScoreWindows = Callable[[Float32], Float32]


@dataclass(slots=True)
class _Request:
    windows: Windows
    values: Float32 | None = None


class WindowBatch(threading.local):
    """The windows that wait for one model. Each thread has its own, and so never does another's work."""

    def __init__(self) -> None:
        self.requests: list[_Request] = []

    def run(self, score: ScoreWindows) -> None:
        """If the call fails, nobody gets values: each stream then tries alone, and only the one at fault fails."""
        requests, self.requests = self.requests, []
        if len(requests) < 2:
            return
        with contextlib.suppress(ModelError):
            values, start = score(np.concatenate([request.windows.features for request in requests])), 0
            for request in requests:
                request.values = values[start : start + len(request.windows.ends)]
                start += len(request.values)


class WindowScorer:
    def __init__(self, windows: WindowStream, added_frames: slice, score: ScoreWindows, batch: WindowBatch) -> None:
        self._windows = windows
        self._added_frames = added_frames
        self._score = score
        self._batch = batch
        self._requests: list[_Request] = []

    def push(self, samples: Float32) -> None:
        windows = self._windows.push(samples)
        if windows.ends:
            request = _Request(windows)
            self._requests.append(request)
            self._batch.requests.append(request)

    def take_scores(self) -> list[Scores]:
        requests, self._requests = self._requests, []
        if requests:
            self._batch.run(self._score)
        return [self._scores_of(request) for request in requests]

    def reset(self) -> None:
        self._windows.reset()
        self._requests = []

    def _scores_of(self, request: _Request) -> Scores:
        features = request.windows.features
        values = self._score(features) if request.values is None else request.values
        return Scores(values, request.windows.ends, features=features[:, self._added_frames])
