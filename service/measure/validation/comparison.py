"""The target's answers beside the host's, class by class of the same meaning."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from frontend_dsp.arrays import Float32
from service.measure.validation.examples import Examples
from service.measure.validation.target import Answers, ValidationError
from service.models.labels import UNKNOWN, class_of, is_keyword, label_key
from service.models.windowed import WindowedModel

NO_CLASS = -1
"""The prediction of outputs that are not finite or all alike, and a label that means nothing to the other side."""


class Side:
    """One side's probabilities under its own labels."""

    def __init__(self, labels: tuple[str, ...], scores: Float32) -> None:
        if len(labels) == 1:  # A lone score's top class would always be itself.
            labels, scores = (*labels, UNKNOWN), np.hstack([scores, 1 - scores])
        is_usable = np.isfinite(scores).all(axis=1) & (scores.min(axis=1) < scores.max(axis=1))
        self.labels, self.scores = labels, np.nan_to_num(scores)
        self.predicted = np.where(is_usable, self.scores.argmax(axis=1), NO_CLASS)

    def label(self, index: int) -> str | None:
        return None if self.predicted[index] == NO_CLASS else self.labels[self.predicted[index]]

    def accuracy(self, words: list[str | None]) -> float | None:
        classes = {word: class_of(word, self.labels) for word in set(words) if word is not None}
        truths = [classes[word] if word is not None else None for word in words]
        right = [truth == guess for truth, guess in zip(truths, self.predicted, strict=True) if truth is not None]
        return float(np.mean(right)) if right else None


class Comparison:
    def __init__(self, host: Side, answers: Answers) -> None:
        self.host = host
        self.notes: list[str] = []
        labels = (*answers.labels, UNKNOWN) if len(answers.labels) == 1 else answers.labels
        self._classes = _host_classes(labels, host.labels, answers.name)
        self._note_missing_labels(labels, answers.name)
        scale = self._fitted_scale(answers) if answers.kind == "unscaled_logits" else 1.0
        self.target = Side(answers.labels, _probabilities(answers, scale))
        self.scores = self._in_host_order(self.target.scores)
        """The target's probabilities, in the host's order."""
        predicted = self.target.predicted
        self.agrees: NDArray[np.bool_] = (predicted != NO_CLASS) & (self._classes[predicted] == host.predicted)
        self.agrees &= host.predicted != NO_CLASS
        self.errors = score_errors(self.scores, host.scores)

    def _in_host_order(self, scores: Float32) -> Float32:
        return scores @ (self._classes[:, None] == np.arange(len(self.host.labels))).astype(np.float32)

    def _fitted_scale(self, answers: Answers) -> float:
        def error(log_scale: float) -> float:
            scores = Side(answers.labels, _probabilities(answers, np.exp(log_scale))).scores
            return float(np.square(self._in_host_order(scores) - self.host.scores).mean())

        start = min(np.arange(-25, 3, 0.5), key=error)
        scale = float(np.exp(minimize_scalar(error, bounds=(start - 0.5, start + 0.5)).x))
        self.notes.append(
            f"{answers.name} does not say its outputs' scale; {scale:.4g} fits best and was used for the score error. "
            "'kwscope model import --output-scale' stores it"
        )
        return scale

    def _note_missing_labels(self, labels: tuple[str, ...], name: str) -> None:
        for owner, own, others in (("the host", self.host.labels, labels), (name, labels, self.host.labels)):
            keys = set(map(label_key, others))
            if alone := [label for label in own if is_keyword(label) and label_key(label) not in keys]:
                self.notes.append(f"only {owner} has the labels {', '.join(alone)}")


def host_side(model: WindowedModel, examples: Examples) -> Side:
    parts = [model.probabilities(model.outputs(examples.tensors[batch])) for batch in examples.batches()]
    return Side(model.spec.labels, np.concatenate(parts))


def score_errors(first: Float32, second: Float32) -> Float32:
    """For each example, the largest difference in any class's probability."""
    return np.abs(first - second).max(axis=1)


def _host_classes(labels: tuple[str, ...], host_labels: tuple[str, ...], name: str) -> NDArray[np.int64]:
    keywords = {label_key(label) for label in host_labels if is_keyword(label)}
    if keywords and not keywords & set(map(label_key, labels)):
        raise ValidationError(
            f"{name} and the host's model have no keyword in common ({', '.join(labels[:20])} against "
            f"{', '.join(host_labels[:20])}); check --model, or the target's labels"
        )
    classes = [class_of(label, host_labels) for label in labels]
    return np.array([NO_CLASS if index is None else index for index in classes])


def _probabilities(answers: Answers, scale: float) -> Float32:
    outputs = answers.outputs
    with np.errstate(invalid="ignore", over="ignore"):
        if answers.kind == "probabilities":
            return np.where(np.isfinite(outputs), np.clip(outputs, 0, 1), np.nan)
        logits = outputs.astype(np.float64) * scale
        return (expit(logits) if outputs.shape[1] == 1 else softmax(logits, axis=1)).astype(np.float32)
