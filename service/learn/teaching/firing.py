"""Where a phrase's logit must lie for the detector to fire on it only so often."""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from frontend_dsp.arrays import Float32, Float64
from service.models.spec import DECISION_SECONDS, DetectorSettings

# Sharp enough that a phrase which is far from firing takes no probability from the commands.
SHARPNESS = 2.5
ROWS_AN_HOUR = 3600 / DECISION_SECONDS
_ROWS_APART = 41
_FEWEST_PEAKS = 40
# The very highest may be the phrase itself, said in the talk.
_SKIPPED_PEAKS = 2


class Firing:
    """A phrase's score is up only briefly, so it fires by the detector's rule for a sure word."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._count = round(settings.quick_ms / 1000 / DECISION_SECONDS)
        self.level = float(logit(1 - (1 - settings.threshold) * settings.quick_doubt))
        """The `sureness` at which it fires."""

    def sureness(self, logits: Float32) -> Float32:
        """The log-odds of the short average at each moment, where that is near 1. It moves as the bias does."""
        doubts, count = np.exp(-(SHARPNESS * logits).clip(-80, 80)), logits.shape[-1] - self._count + 1
        return -np.log(sum(doubts[..., at : at + count] for at in range(self._count)) / np.float32(self._count))

    def peaks(self, logits: Float32) -> Float64:
        """The sureness of each event that some threshold would give."""
        if len(logits) < self._count:
            return np.zeros(0)
        sureness = self.sureness(logits)
        is_rising = np.diff(sureness, prepend=-np.inf) > 0
        return sureness[is_rising & (sureness == maximum_filter1d(sureness, _ROWS_APART))].astype(np.float64)


def passed_by(peaks: Float64, events: float) -> float:
    """The height that `events` of such peaks pass. A few events are a matter of luck, so the tail's slope decides."""
    highest = np.sort(peaks)[::-1][_SKIPPED_PEAKS : max(_FEWEST_PEAKS, round(3 * events))]
    slope, height = np.polyfit(np.log(np.arange(len(highest)) + _SKIPPED_PEAKS + 0.5), highest, 1)
    return float(height + slope * math.log(events))
