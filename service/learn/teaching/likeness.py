"""How alike two stretches of the backbone's rows are, before anything is fitted to tell them apart."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from frontend_dsp.arrays import Float32
from service.learn.teaching.lesson import LONGEST_PHRASE_SECONDS
from service.learn.teaching.regression import ROWS_BETWEEN_TAPS, Template
from service.models.spec import DECISION_SECONDS

# A row hears this much of the phrase to either side, so the rows that stand for it need not reach its ends.
_HEARD_AROUND_SECONDS = 0.3
# Common English words pass this in read talk several times an hour, and foreign words never.
_LOOK_ALIKE = 0.72
_ROWS_APART = 41
_ROWS_AT_ONCE = 50_000


def rows_spanned(seconds: float) -> int:
    """An odd number, for a phrase of that length."""
    steps = (min(seconds, LONGEST_PHRASE_SECONDS) - _HEARD_AROUND_SECONDS) / DECISION_SECONDS / ROWS_BETWEEN_TAPS
    return max(0, round(steps)) * ROWS_BETWEEN_TAPS + 1


class Likeness:
    def __init__(self, usual: Float32) -> None:
        """`usual` is a sample of rows, by which their channels are made comparable."""
        variances, axes = np.linalg.eigh(np.cov(usual, rowvar=False))
        self._mean, self._whitening = usual.mean(axis=0), (axes / np.sqrt(variances + variances.mean())).astype("f4")

    def comparable(self, rows: Float32) -> Float32:
        return (rows - self._mean) @ self._whitening

    def look_alikes(self, phrase: Float32, seconds: float, talk: Float32) -> int:
        """The moments of `talk` that resemble `phrase`, whose rows are centred on it."""
        height = rows_spanned(seconds)
        taps = phrase[(len(phrase) - height) // 2 :][:height:ROWS_BETWEEN_TAPS]
        template, count = Template(self._directions(taps) / np.float32(len(taps)), 0), 0
        for first in range(0, len(talk), _ROWS_AT_ONCE):
            cosines = template.logits(self._directions(talk[first : first + _ROWS_AT_ONCE]))
            count += int(np.sum((cosines > _LOOK_ALIKE) & (cosines == maximum_filter1d(cosines, _ROWS_APART))))
        return count

    def _directions(self, rows: Float32) -> Float32:
        rows = self.comparable(rows)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
