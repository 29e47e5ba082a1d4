"""Each time that a keyword's score comes near its threshold: how high it got, and why it did not fire."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from frontend_dsp.arrays import Float32
from service.detection.detector import RELEASE_SHARE, Detection, thresholds_of
from service.models.spec import DetectorSettings

Cause = Literal[
    "below_threshold", "another_word", "too_soon", "clipped", "too_quiet", "noise", "lost_audio", "board_missed"
]
# A score flickers on its way up and down. A shorter dip does not make one word two.
_DIP_SECONDS = 0.3
# A board's own detection may come before the scores that show it, and so may one at a stream's very end.
_EARLY_SECONDS = 1.0
_DETECTIONS_KEPT = 8


@dataclass(frozen=True)
class Reason:
    cause: Cause
    text: str


@dataclass(slots=True)
class Rise:
    """Times are in seconds."""

    label: str
    threshold: float
    start: float
    end: float
    peak: float = -1.0
    peak_time: float = 0.0
    passed: float | None = None
    """When it first stood at its threshold."""
    rival: tuple[str, float] | None = None
    """The class that led at its peak, if another did."""
    detection: Detection | None = None
    fallen: float | None = None
    is_echo: bool = False
    """It came right after one of the same keyword that fired."""

    def add(self, time: float, score: float, threshold: float, labels: Sequence[str], scores: list[float]) -> None:
        self.end, self.fallen = time, None
        if self.passed is None and score >= threshold:
            self.passed, self.threshold = time, threshold
        if score > self.peak:
            self.peak, self.peak_time = score, time
            self.threshold = threshold if self.passed is None else self.threshold
            best = max(scores)
            self.rival = (labels[scores.index(best)], best) if best > score else None


class RiseTracker:
    """Follows one engine. Rows in which no keyword is near, and none was in the row before, may be left out."""

    def __init__(self, clip_seconds: float) -> None:
        self.clip_seconds = clip_seconds
        """How long the model hears a word."""
        self.recent: deque[Detection] = deque(maxlen=_DETECTIONS_KEPT)
        self.open: dict[str, Rise] = {}
        self._waiting: deque[Detection] = deque()
        self._ended: list[Rise] = []
        self._settings: DetectorSettings | None = None
        self._labels: Sequence[str] = ()
        self._thresholds: list[float] = []

    def push(
        self,
        labels: Sequence[str],
        settings: DetectorSettings,
        smoothed: Float32,
        times: Iterable[float],
        detections: Iterable[Detection],
    ) -> list[Rise]:
        """The rises that have ended."""
        if settings is not self._settings or labels != self._labels:
            self._settings, self._labels, self._thresholds = settings, labels, thresholds_of(labels, settings)
        self._waiting.extend(detections)
        for scores, time in zip(smoothed.tolist(), times, strict=True):
            for rise in [rise for rise in self.open.values() if time - (rise.fallen or math.inf) >= _DIP_SECONDS]:
                self._close(rise)
            self._attach(time - _EARLY_SECONDS, always=True)
            for label, score, threshold in zip(labels, scores, self._thresholds, strict=True):
                if score >= RELEASE_SHARE * threshold:
                    rise = self._rising(label, score, threshold, time, settings)
                    rise.add(time, score, threshold, labels, scores)
                elif label in self.open and self.open[label].fallen is None:
                    self.open[label].fallen = time
            self._attach(time, always=False)
        if not len(smoothed):
            self._attach(math.inf, always=False)
        return self._take_ended()

    def finish(self, detections: Iterable[Detection] = ()) -> list[Rise]:
        """At a gap, or the end."""
        self._waiting.extend(detections)
        self._attach(math.inf, always=True)
        for rise in list(self.open.values()):
            self._close(rise)
        return self._take_ended()

    def _rising(self, label: str, score: float, threshold: float, time: float, settings: DetectorSettings) -> Rise:
        last = self.open.get(label)
        if last is None or self._is_another_saying(last, score, threshold, time, settings):
            if last:
                self._close(last)
            self.open[label] = Rise(label, threshold, time, time, is_echo=last is not None)
        return self.open[label]

    def _is_another_saying(
        self, last: Rise, score: float, threshold: float, time: float, settings: DetectorSettings
    ) -> bool:
        if last.detection is None:
            return False
        since, smoothing = time - last.detection.time, settings.smoothing_ms / 1000
        if last.fallen is not None:
            # As the detector has it: after a quick event the long average is still rising, and a dip says nothing.
            return not settings.quick_ms or since >= smoothing
        # By now the word that fired has left the model's window, and the average would have fallen.
        return score >= threshold and since > self.clip_seconds + smoothing * (1 - threshold)

    def _attach(self, until: float, *, always: bool) -> None:
        while self._waiting and self._waiting[0].time <= until + 1e-4:
            detection = self._waiting[0]
            rise = self.open.get(detection.label)
            if rise is None or rise.detection:
                if not always:
                    return
                rise = Rise(detection.label, math.nan, detection.time, detection.time, peak_time=detection.time)
                self._ended.append(rise)
            rise.detection, rise.peak = self._waiting.popleft(), max(rise.peak, detection.score)
            self.recent.append(detection)

    def _close(self, rise: Rise) -> None:
        del self.open[rise.label]
        if rise.detection or rise.passed is not None or not rise.is_echo:
            self._ended.append(rise)

    def _take_ended(self) -> list[Rise]:
        ended, self._ended = self._ended, []
        return ended


def why_not(
    rise: Rise,
    detections: Iterable[Detection],
    settings: DetectorSettings,
    could_win: Callable[[Detection], bool] = lambda detection: True,
    *,
    on_board: bool = False,
) -> Reason:
    """What the scores and the detector's rules say. `could_win` rules out detections known to be of other words."""
    earlier = [one for one in detections if one.time <= rise.end]
    rivals = [one for one in earlier if one.label != rise.label and one.time >= rise.start and could_win(one)]
    peak, threshold = _told_apart(rise.peak, rise.threshold)
    if rise.passed is None:
        below = f"it peaked at {peak} under a threshold of {threshold}"
        if rivals:
            return Reason("another_word", f'another word won: "{rivals[0].label}" fired; {below}')
        return Reason("below_threshold", below)

    reached = f"it reached {peak}, over its threshold of {threshold}"
    same = next((one for one in reversed(earlier) if one.label == rise.label), None)
    if same and rise.passed - same.time < settings.repeat_gap_ms / 1000:
        wait = f"a keyword fires again only after {settings.repeat_gap_ms / 1000:g} s, and once its score has fallen"
        return Reason("too_soon", f'it came too soon after the last "{same.label}": {wait}; {reached}')
    last = next((one for one in reversed(earlier) if one.time < rise.passed), None)
    if last and (since := rise.passed - last.time) < settings.word_gap_ms / 1000:
        wait = f"{since:.2f} s, and the detector waits {settings.word_gap_ms / 1000:g} s"
        return Reason("too_soon", f'it came too soon after "{last.label}": {wait}; {reached}')
    if winner := rivals[0].label if rivals else rise.rival and rise.rival[0]:
        return Reason("another_word", f'another word won: "{winner}" scored higher; {reached}')
    if on_board and not rise.is_echo:
        return Reason("board_missed", f"the board's own detector did not fire, though {reached}")
    # The host's detector has no other rule left by which to hold it back.
    return Reason("too_soon", f'it came too soon after the last "{rise.label}", whose score had not fallen; {reached}')


def _told_apart(peak: float, threshold: float) -> tuple[str, str]:
    """With enough digits that the threshold reads neither as the peak nor as 1."""
    others = (peak, 1) if threshold < 1 else (peak,)
    digits = next((n for n in (2, 3) if all(round(other, n) != round(threshold, n) for other in others)), 4)
    return f"{peak:.{digits}f}", f"{threshold:.{digits}f}"
