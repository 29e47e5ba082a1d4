"""An engine's smoothed scores, kept so that other thresholds can be tried on them without the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.detection.detector import RELEASE_SHARE, Detection, Detector
from service.models.labels import is_keyword


@dataclass(frozen=True)
class Passage:
    """Scores in a row, with no restart among them."""

    labels: Sequence[str]
    rate: int
    ends: NDArray[np.int64]
    smoothed: Float32

    @cached_property
    def keywords(self) -> list[int]:
        return [index for index, label in enumerate(self.labels) if is_keyword(label)]

    @cached_property
    def top(self) -> Float32:
        """Each row's highest keyword."""
        return self.smoothed[:, self.keywords].max(axis=1, initial=0)

    def rows(self, start: float, stop: float) -> slice:
        """Those between two times."""
        return slice(self.ends.searchsorted(start * self.rate), self.ends.searchsorted(stop * self.rate, "right"))

    def near(self, thresholds: Sequence[float]) -> NDArray[np.intp]:
        """The rows in which a keyword is at half its threshold or was in the row before, and the first."""
        halves = RELEASE_SHARE * np.array(thresholds, np.float32)
        likely = np.flatnonzero(self.top >= halves.min())
        rows = likely[(self.smoothed[likely] >= halves).any(axis=1)]
        return np.unique(np.concatenate([[0], rows, np.minimum(rows + 1, len(self.ends) - 1)]))

    def judged_by(self, detector: Detector) -> list[Detection]:
        """As `Detector.judge` of every row."""
        rows = self.near(detector.thresholds)
        scores, limits = self.smoothed[rows], np.array(detector.thresholds, np.float32)
        # Its state changes only where a score passes its threshold or falls below its release, or a hold ends.
        held = scores >= RELEASE_SHARE * limits
        passing = rows[(scores >= limits).any(axis=1)]
        falling = rows[1:][(held[:-1] & ~held[1:]).any(axis=1)]
        hold_ends = self.ends.searchsorted(self.ends[passing] + detector.least_hold)
        earlier_holds = np.arange(self.ends.searchsorted(self.ends[0] + detector.least_hold) + 1)
        matters = np.unique(np.concatenate([earlier_holds, passing, falling, hold_ends]).clip(max=len(self.ends) - 1))
        return detector.judge(self.smoothed[matters], self.ends[matters].tolist())
