"""The waveform, feature and score messages from which a dashboard draws."""

import time
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.listener import Decision
from service.detection.timeline import Stretch
from service.models.spec import ListeningSpec

_COLUMN_SECONDS = 0.01
_COLUMNS_AT_ONCE = 4
# From this size on, one decimal is finer than the picture's colours.
_COARSE_FEATURES = 5
# A client may send audio far faster than real time; plots follow at no more than this pace.
_MOST_SPEED = 2
_MOST_BURST_SECONDS = 15.0


class Plotter:
    def __init__(self, spec: ListeningSpec) -> None:
        self._spec = spec
        self._rate = spec.sample_rate
        self._column = round(_COLUMN_SECONDS * self._rate)
        self._pending = np.zeros(0, np.float32)
        self._end = 0
        self._allowance = _MOST_BURST_SECONDS
        self._checked = time.monotonic()

    @property
    def is_keeping_up(self) -> bool:
        """False while the stream outruns the pace at which it is drawn."""
        return self._allowance > 0

    def waveform(self, stretch: Stretch) -> dict[str, Any] | None:
        """The least and greatest sample of each 10 ms."""
        joins = stretch.position == self._end
        self._pending = np.concatenate([self._pending, stretch.samples]) if joins else stretch.samples
        self._end = stretch.position + len(stretch.samples)
        count = len(self._pending) // self._column
        if count < _COLUMNS_AT_ONCE:
            return None
        start = self._end - len(self._pending)
        columns = self._pending[: count * self._column].reshape(count, -1)
        self._pending = self._pending[count * self._column :]
        if not self._spend(columns.size / self._rate):
            return None
        return {
            "type": "waveform",
            "time": round(start / self._rate, 4),
            "step": self._column / self._rate,
            "min": _rounded(columns.min(axis=1), 4),
            "max": _rounded(columns.max(axis=1), 4),
        }

    def scores(self, decision: Decision) -> dict[str, Any] | None:
        """Smoothed scores of the model's classes, the latest of any others, and the frames that each window added."""
        if not self.is_keeping_up:
            return None
        classes = len(self._spec.labels)
        message = {
            "type": "scores",
            "engine": decision.engine,
            "times": [round(end / self._rate, 4) for end in decision.scores.ends],
            "scores": _rounded(decision.smoothed[:, :classes], 3),
        }
        if others := decision.labels[classes:]:
            message["others"] = dict(zip(others, _rounded(decision.smoothed[-1, classes:], 3), strict=True))
        if (features := decision.scores.features) is not None:
            message["features"] = _rounded(features, 1 if np.abs(features).max(initial=0) >= _COARSE_FEATURES else 3)
        return message

    def _spend(self, seconds: float) -> bool:
        now = time.monotonic()
        self._allowance = min(_MOST_BURST_SECONDS, self._allowance + (now - self._checked) * _MOST_SPEED)
        self._checked = now
        if not self.is_keeping_up:
            return False
        self._allowance -= seconds
        return True


def _rounded(values: Float32, digits: int) -> Any:
    return np.nan_to_num(values).astype(np.float64).round(digits).tolist()
