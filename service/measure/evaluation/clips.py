"""A model's accuracy on labelled clips."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, Unreadable, read_clips
from service.errors import DatasetError
from service.measure.evaluation.intervals import share_interval
from service.models.keyword_model import KeywordModel
from service.models.labels import class_of
from service.models.windowed import require_front_end

WORST_CLIPS = 20
logger = logging.getLogger(__name__)

_CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, ...]
    clips: list[Clip]
    truth: NDArray[np.int64]
    scores: Float32
    """[clips, outputs]"""
    unreadable: list[Unreadable]
    skipped: dict[str, int]
    """Clips of words for which the model has no class, not even unknown."""
    predicted: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predicted == self.truth))

    def to_json(self) -> dict[str, Any]:
        confusion = np.zeros((len(self.labels), len(self.labels)), np.int64)
        np.add.at(confusion, (self.truth, self.predicted), 1)
        return {
            "accuracy": self.accuracy,
            "clips": len(self.clips),
            "interval": share_interval(int(confusion.trace()), len(self.clips)),
            "labels": self.labels,
            "classes": [_class_figures(label, index, confusion) for index, label in enumerate(self.labels)],
            "confusion": confusion.tolist(),
            "worst": self._worst(),
            "unreadable": [{"path": str(clip.path), "reason": clip.reason} for clip in self.unreadable],
            "skipped": self.skipped,
        }

    def _worst(self) -> list[dict[str, Any]]:
        predicted = self.predicted
        scores = self.scores if self.scores.shape[1] > 1 else np.hstack([self.scores, 1 - self.scores])
        margins = scores[np.arange(len(self.clips)), self.truth] - scores.max(axis=1)
        wrong = [index for index in np.argsort(margins, kind="stable") if predicted[index] != self.truth[index]]
        return [
            {
                "path": str(self.clips[index].path),
                "label": self.labels[self.truth[index]],
                "predicted": self.labels[predicted[index]],
                "score": round(float(self.scores[index].max()), 4),
            }
            for index in wrong[:WORST_CLIPS]
        ]


def _class_figures(label: str, index: int, confusion: NDArray[np.int64]) -> dict[str, Any]:
    right, clips, predictions = (
        int(confusion[index, index]),
        int(confusion[index].sum()),
        int(confusion[:, index].sum()),
    )
    return {
        "label": label,
        "clips": clips,
        "recall": right / clips if clips else None,
        "precision": right / predictions if predictions else None,
    }


def evaluate(model: KeywordModel, clips: Sequence[Clip], front_ends: Sequence[FrontEnd] = ()) -> list[Evaluation]:
    """One result for the model as it is, then one for each of `front_ends`, from one reading of the clips."""
    spec = model.spec
    classes = {word: class_of(word, spec.classes) for word in {clip.word for clip in clips}}
    usable = [clip for clip in clips if classes[clip.word] is not None]
    if not usable or (len(spec.labels) == 1 and 0 not in classes.values()):
        raise DatasetError(f"no folder of the dataset is named after one of the labels: {', '.join(spec.labels)}")
    skipped = dict(Counter(clip.word for clip in clips if classes[clip.word] is None))

    logger.info("scoring %d clips of %d words", len(usable), len(classes) - len(skipped))
    unreadable: list[Unreadable] = []
    scored: list[Clip] = []
    ways = [model.score_clips, *(_scoring_through(front_end, model) for front_end in front_ends)]
    scores: list[list[Float32]] = [[] for _ in ways]
    reader = read_clips(usable, model.sample_rate, model.heard_samples, unreadable)
    while batch := list(itertools.islice(reader, _CLIPS_AT_ONCE)):
        scored += [clip for clip, _ in batch]
        audio = np.stack([samples for _, samples in batch])
        for score, parts in zip(ways, scores, strict=True):
            parts.append(score(audio))
    if not scored:
        raise DatasetError(f"none of the {len(usable)} clips can be read; the first problem: {unreadable[0].reason}")
    truth = np.array([classes[clip.word] for clip in scored])
    tables = map(np.concatenate, scores)
    return [
        Evaluation(spec.classes, scored, truth, table, unreadable, skipped, spec.verdicts(table)) for table in tables
    ]


def _scoring_through(front_end: FrontEnd, model: KeywordModel) -> Callable[[Float32], Float32]:
    windowed = require_front_end(model, "scoring a board's features")
    return lambda audio: windowed.scores(front_end.batch(windowed.judged_windows(audio)))
