"""One detection for each spoken word, from firmware that prints a result on every loop.

A log has no sample clock and may arrive all at once, so the order of the results decides, and time only helps.
"""

from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float32
from mcu_bridge import Verdict
from service.detection.detector import RELEASE_SHARE, Detection
from service.live.board.classes import BoardClasses
from service.models.labels import SILENCE, class_of, is_keyword
from service.models.spec import DetectorSettings

# After such a pause in the printing, the same label is a new word.
PAUSE_SECONDS = 1.5
# One stray result inside a word does not split it, if the firmware loops this fast.
FLICKER_SECONDS = 0.4
# Results closer than this came in one burst, which says nothing about time.
_BURST_SECONDS = 0.01


@dataclass(frozen=True)
class Reading:
    labels: tuple[str, ...]
    """The host's, then the board's own."""
    scores: Float32
    time: float
    detection: Detection | None


class PrintedResults:
    def __init__(self) -> None:
        self._word: str | None = None
        self._word_seen_at = 0.0
        self._strays: list[str] = []
        """What has been printed since `_word` last was."""

    def push(
        self, verdict: Verdict, now: float, host_labels: tuple[str, ...], settings: DetectorSettings
    ) -> Reading | None:
        """`now` is in seconds since the connection. None for scores that cannot be given names."""
        has_scores = len(verdict.scores) == len(verdict.labels or host_labels)
        if has_scores:
            classes, values = BoardClasses(verdict.labels, host_labels), np.array(verdict.scores, np.float32)
        elif verdict.label:
            classes = BoardClasses([verdict.label], host_labels)
            values = np.array([1 if verdict.score is None else verdict.score], np.float32)
        else:
            return None
        scores = classes.arrange(values)
        if verdict.label:
            label = BoardClasses([verdict.label], host_labels).spellings[0]
            score = 1.0 if verdict.score is None else verdict.score
        else:
            label, score = classes.labels[scores.argmax()], min(1.0, float(scores.max()))
        counts = is_keyword(label)
        # A winner printed beside all the scores is only the largest of them, however small.
        if has_scores:
            goes_on = label == self._word and not self._strays and now - self._word_seen_at < PAUSE_SECONDS
            counts &= score >= settings.threshold_of(label) * (RELEASE_SHARE if goes_on else 1)
        time = now if verdict.time is None else verdict.time
        is_new = self._is_new_word(label, counts, now) or (counts and verdict.is_event)
        return Reading(classes.labels, scores, time, Detection(label, score, time) if is_new else None)

    def _is_new_word(self, label: str, counts: bool, now: float) -> bool:
        if not counts:
            self._strays = [*self._strays[-1:], label]
            return False
        elapsed, strays = now - self._word_seen_at, self._strays
        if strays:
            is_flicker = len(strays) == 1 and class_of(strays[0], [SILENCE]) is None
            goes_on = is_flicker and _BURST_SECONDS < elapsed < FLICKER_SECONDS
        else:
            goes_on = elapsed < PAUSE_SECONDS
        is_new = label != self._word or not goes_on
        self._word, self._word_seen_at, self._strays = label, now, []
        return is_new
