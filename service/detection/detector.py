"""Class scores in, one event for each spoken keyword out."""

import bisect
import itertools
import math
import operator
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float32
from service.models.labels import is_keyword
from service.models.spec import DetectorSettings

# A keyword may fire again only once its score has dropped below this share of its threshold.
RELEASE_SHARE = 0.5
_SPARE_ROWS = 32
# Beside a Python number, numpy 1 computes in float64, and would round otherwise than the firmware.
_ONE = np.float32(1)
# More than float32 can add to an average.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    time: float
    """Seconds of audio heard when it fired."""

    def to_json(self) -> dict[str, str | float]:
        return {"label": self.label, "score": round(self.score, 4), "time": round(self.time, 3)}


def thresholds_of(labels: Sequence[str], settings: DetectorSettings) -> list[float]:
    """As scores are compared with them. No score reaches that of a label which is no keyword."""
    thresholds = [settings.threshold_of(label) if is_keyword(label) else math.inf for label in labels]
    return np.array(thresholds, np.float32).tolist()


class Detector:
    """Its clock is the sample count, so neither block size nor speed of replay matters."""

    def __init__(self, labels: Sequence[str], settings: DetectorSettings, rate: int) -> None:
        self._labels = labels
        self._is_keyword = [is_keyword(label) for label in labels]
        self._keywords = np.flatnonzero(self._is_keyword)
        self._spare_rows = np.zeros((_SPARE_ROWS, len(labels)), np.float32)
        self._rate = rate
        self.configure(settings)
        self.reset()

    def configure(self, settings: DetectorSettings) -> None:
        self.thresholds = thresholds_of(self._labels, settings)
        self._smoothing = max(1, settings.smoothing_ms * self._rate // 1000)
        self._quick = min(settings.quick_ms * self._rate // 1000, self._smoothing)
        self._quick_doubt = np.float32(settings.quick_doubt)
        self._pooling = np.float32(settings.pooling if len(self._keywords) > 1 else 0)
        lowest = min(self.thresholds, default=math.inf)
        self._least_firing = lowest - _ROUNDING
        self._least_firing_quickly = 1 - (1 - lowest) * settings.quick_doubt - _ROUNDING
        self.least_hold = self._smoothing if self._quick else 0
        """After a quick event the long average is still rising, and a low one says nothing."""
        self._word_gap = settings.word_gap_ms * self._rate // 1000
        self._repeat_gap = settings.repeat_gap_ms * self._rate // 1000

    def reset(self) -> None:
        self._rows, self._stop = self._spare_rows[:0], 0
        """The recent scores end at `_stop`."""
        self._recent_ends: deque[int] = deque()
        self._recent_totals: deque[float] = deque()
        """Of each one's keywords."""
        self._held: dict[int, int] = {}
        """Keywords that may not fire yet, with the position at which each last did."""
        self._released: set[int] = set()
        self._last_event = -math.inf

    def push(self, scores: Float32, ends: Sequence[int]) -> tuple[Float32, list[Detection]]:
        """The smoothed scores, and the detections, for windows that ended at `ends`."""
        smoothed = np.empty_like(scores)
        for index, end in enumerate(ends):
            self._remember(scores[index], end)
            self._smooth(smoothed[index])
        return smoothed, self.judge(smoothed, ends)

    def detect(self, scores: Float32, ends: Sequence[int]) -> list[Detection]:
        """The detections of `push`. It smooths only where that could fire or release a keyword."""
        detections = []
        for index, end in enumerate(ends):
            self._remember(scores[index], end)
            if self._may_release(end) or self._may_fire(end):
                smoothed = np.empty_like(scores[:1])
                self._smooth(smoothed[0])
                detections += self.judge(smoothed, (end,))
        return detections

    def judge(self, smoothed: Float32, ends: Sequence[int]) -> list[Detection]:
        """The second half of `push`, for scores that are smoothed already."""
        detections = []
        # A dozen numbers are compared faster as a list.
        for scores, end in zip(smoothed.tolist(), ends, strict=True):
            if (best := self._decide(scores, end)) is not None:
                detections.append(Detection(self._labels[best], scores[best], end / self._rate))
        return detections

    def _remember(self, scores: Float32, end: int) -> None:
        ends, totals = self._recent_ends, self._recent_totals
        while ends and ends[0] <= end - self._smoothing:
            ends.popleft()
            totals.popleft()
        if self._stop == len(self._rows):
            self._rows = np.concatenate([self._rows[self._stop - len(ends) :], self._spare_rows])
            self._stop = len(ends)
        self._rows[self._stop] = scores
        self._stop += 1
        ends.append(end)
        totals.append(sum(itertools.compress(scores.tolist(), self._is_keyword)))

    def _quick_count(self) -> int:
        ends = self._recent_ends
        return len(ends) - bisect.bisect(ends, ends[-1] - self._quick)

    def _may_release(self, position: int) -> bool:
        return bool(self._held) and bool(self._released or position - min(self._held.values()) >= self.least_hold)

    def _may_fire(self, position: int) -> bool:
        """No rule raises a keyword's average above that of all keywords' scores together."""
        if position - self._last_event < self._word_gap:
            return False
        totals = self._recent_totals
        if sum(totals) >= self._least_firing * len(totals):
            return True
        count = self._quick_count()
        return count > 0 and sum(itertools.islice(reversed(totals), count)) >= self._least_firing_quickly * count

    def _smooth(self, mean: Float32) -> None:
        """Write the smoothed scores of the latest window."""
        rows = self._rows[self._stop - len(self._recent_ends) : self._stop]
        np.add.reduce(rows, out=mean)
        mean /= len(rows)
        if self._pooling:
            self._raise_leader(mean)
        if self._quick:
            self._raise_sure_scores(mean, rows[-self._quick_count() :])

    def _raise_leader(self, mean: Float32) -> None:
        """Doubt between "no" and "go" is no doubt that a keyword was said, which is what the threshold guards."""
        keywords = mean[self._keywords].tolist()
        leading = max(keywords)
        pooled = np.float32(leading) + self._pooling * np.float32(sum(keywords) - leading)
        mean[self._keywords[keywords.index(leading)]] = min(_ONE, pooled)

    def _raise_sure_scores(self, mean: Float32, latest: Float32) -> None:
        """The short average counts once its distance from 1 is magnified, so that one threshold serves both."""
        short = np.add.reduce(latest)
        sure = _ONE - (_ONE - short[best := short.argmax()] / np.float32(len(latest))) / self._quick_doubt
        mean[best] = max(mean[best], min(sure, 1))

    def _decide(self, scores: list[float], position: int) -> int | None:
        for index, fired in list(self._held.items()):
            if scores[index] < RELEASE_SHARE * self.thresholds[index] and position - fired >= self.least_hold:
                self._released.add(index)
            if index in self._released and position - fired >= self._repeat_gap:
                del self._held[index]
                self._released.remove(index)
        if not any(map(operator.ge, scores, self.thresholds)) or position - self._last_event < self._word_gap:
            return None
        passing = (index for index, score in enumerate(scores) if score >= self.thresholds[index])
        best = max(passing, key=scores.__getitem__)
        if best in self._held:
            return None
        self._held[best] = self._last_event = position
        return best
