"""What every model is, whatever its runtime, input and state: something that opens streams of scores."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frontend_dsp.arrays import Float32, fit_length
from service.errors import ModelError
from service.models.labels import is_keyword
from service.models.spec import ListeningSpec

_LONGEST_HEARD_SECONDS = 10
# A stream's score for a word peaks after the word has ended.
_SILENCE_AFTER_SECONDS = 0.75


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

    listens_through = False
    """Whether it judges a recording as a stream, to its end and a little beyond, and not by its first clip."""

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

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its file, by which settings and firmware know it."""
        return hashlib.sha256(self.data).hexdigest()

    @property
    def is_quick(self) -> bool:
        """Whether a second of a stream surely takes no more than a few milliseconds."""
        return False

    @abstractmethod
    def open_stream(self) -> Scorer: ...

    def prepare(self) -> None:
        """Do now whatever would hold up the first stream."""
        self.open_stream()

    @property
    def heard_samples(self) -> int:
        """How much of a recording `score_clips` hears."""
        hears_all = self.listens_through or bool(self.spec.phrases)
        return max(self.spec.clip_samples, _LONGEST_HEARD_SECONDS * self.sample_rate * hears_all)

    def fitted(self, clips: Float32) -> Float32:
        """Audio [n, samples], cut or zero-padded to what `score_clips` hears."""
        length = self.spec.clip_samples
        if self.listens_through:
            sounding = np.flatnonzero(clips[:, : self.heard_samples].any(axis=0))
            length = max(length, int(sounding.max(initial=0)) + round(_SILENCE_AFTER_SECONDS * self.sample_rate))
        return fit_length(np.pad(clips[:, : self.heard_samples], ((0, 0), (self.spec.lead_samples, 0))), length)

    def score_clips(self, clips: Float32) -> Float32:
        """Probabilities for audio [n, samples], once `fitted`.

        Each clip is a stream of its own, and gets the scores of the moment at which a keyword was likeliest.
        """
        scorer = self.open_stream()
        chosen = np.empty((len(clips), len(self.spec.labels)), np.float32)
        for index in range(len(clips)):
            scorer.reset()
            scorer.push(self.fitted(clips[index : index + 1])[0])
            values = np.concatenate([scores.values for scores in scorer.take_scores()])
            chosen[index] = values[self.likeliest_moment(values)].mean(axis=0)
        return chosen

    def likeliest_moment(self, scores: Float32) -> slice:
        """Of a stream's scores [n, classes], those that the detector would average when a keyword is likeliest."""
        smoothing = self.spec.detector.smoothing_ms * self.sample_rate // 1000
        count = min(max(1, math.ceil(smoothing / self.spec.hop_samples)), len(scores))
        sums = sliding_window_view(scores, count, axis=0).sum(axis=2)
        first = int((sums * [is_keyword(label) for label in self.spec.labels]).max(axis=1).argmax())
        return slice(first, first + count)

    def check_labels(self, n_outputs: int) -> None:
        if n_outputs != len(self.spec.labels):
            raise ModelError(
                f"it has {n_outputs} outputs, but {len(self.spec.labels)} labels; "
                "list one label for each output, in order, silence and unknown included"
            )

    def checked(self, scores: Float32) -> Float32:
        if math.isnan(np.vdot(scores, scores)):
            raise ModelError(f"{self.name} gives NaN scores: its weights are damaged or its input is out of range")
        return scores


def model_id(model: KeywordModel) -> str:
    """What firmware written for `model` reports in its hello."""
    return model.digest[:16]
