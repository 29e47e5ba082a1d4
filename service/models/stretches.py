"""Audio in blocks of any size, as the evenly spaced stretches that a network takes."""

from collections.abc import Callable

import numpy as np

from frontend_dsp.arrays import Float32
from frontend_dsp.framing import strided_rows
from service.models.keyword_model import Scores

ScoreStretches = Callable[[Float32], Float32]
"""From consecutive stretches [n, samples] to probabilities [n, classes]."""


class StretchScorer:
    """Scores the last `length` samples every `hop`. Silence precedes the stream."""

    def __init__(self, start: Callable[[], ScoreStretches], *, length: int, hop: int, early: int = 0) -> None:
        """`start` gives a function with a fresh state. The first stretch ends `early` samples short of a hop."""
        self._start = start
        self._length, self._hop, self._early = length, hop, early
        self.reset()

    def reset(self) -> None:
        self._score = self._start()
        self._pieces = [np.zeros(self._length + self._early, np.float32)]
        """The last stretch, and the audio since."""
        self._received, self._end = 0, -self._early

    def push(self, samples: Float32) -> None:
        self._pieces.append(samples.copy())
        self._received += len(samples)

    def take_scores(self) -> list[Scores]:
        ends = range(self._end + self._hop, self._received + 1, self._hop)
        if not ends:
            return []
        audio = np.concatenate(self._pieces)
        self._pieces, self._end = [audio[len(ends) * self._hop :]], ends[-1]
        return [Scores(self._score(strided_rows(audio[self._hop :], len(ends), self._length, self._hop)), ends)]
