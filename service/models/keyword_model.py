"""What every model is, whatever its runtime, input and state: something that opens streams of scores."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from frontend_dsp.arrays import Float32, fit_length
from service.errors import ModelError
from service.models.labels import is_keyword
from service.models.spec import ListeningSpec


@dataclass(slots=True)
class Scores:
    values: Float32
    """Probabilities [n, classes]."""
    ends: Sequence[int]
    """For each, the position at which the audio that it judges ends."""
    restart: bool = False
    """Whether a gap lies between these and earlier scores. Engines set it; scorers need not."""
    features: Float32 | None = None
    """[n, the frames that each added, coefficients], where there are any to draw."""


class Scorer(Protocol):
    """All the state that a model keeps for one stream. The split into blocks never changes its scores.

    The thread that pushes also takes. One that serves many streams pushes to all before it takes from any, so that
    a model may score them together.
    """

    def push(self, samples: Float32) -> None:
        """Take audio at the model's rate."""

    def take_scores(self) -> list[Scores]:
        """Those of all audio pushed since the last call, oldest first. It raises only for this stream's own faults."""

    def reset(self) -> None:
        """Forget all audio; positions count from 0 again."""


class KeywordModel(ABC):
    """Holds no stream state, so streams and threads may share one."""

    def __init__(self, name: str, data: bytes, spec: ListeningSpec, provider: str) -> None:
        self.name = name
        self.data = data
        """Its file, in whatever format that has."""
        self.spec = spec
        self.provider = provider
        """What runs it."""

    @property
    def sample_rate(self) -> int:
        return self.spec.sample_rate

    @property
    def digest(self) -> str:
        """The SHA-256 of its file, by which settings and firmware know it."""
        return hashlib.sha256(self.data).hexdigest()

    @abstractmethod
    def open_stream(self) -> Scorer: ...

    def prepare(self) -> None:
        """Do now whatever would hold up the first stream."""
        self.open_stream()

    def score_clips(self, clips: Float32) -> Float32:
        """Probabilities for audio [n, samples], each cut or zero-padded to the model's clip.

        Each clip is a stream of its own, and gets the scores of the moment at which a keyword was likeliest.
        """
        scorer, keywords = self.open_stream(), [is_keyword(label) for label in self.spec.labels]
        chosen = np.empty((len(clips), len(keywords)), np.float32)
        for index, clip in enumerate(fit_length(clips, self.spec.clip_samples)):
            scorer.reset()
            scorer.push(clip)
            values = np.concatenate([scores.values for scores in scorer.take_scores()])
            chosen[index] = values[(values * keywords).max(axis=1).argmax()]
        return chosen

    def checked(self, scores: Float32) -> Float32:
        if math.isnan(np.vdot(scores, scores)):
            raise ModelError(f"{self.name} gives NaN scores: its weights are damaged or its input is out of range")
        return scores
