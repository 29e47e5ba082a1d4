"""A new last layer: the known classes learn the user's voices and noise, then each new word gets a row.

Three things guard against forgetting with no old data at hand: the change is penalised; the demo recording's words
must keep the scores that the original gives them; and speech spliced from the clips must raise no keyword.
"""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.learn.adaptation.example_kinds import ExampleKinds, ExampleStream
from service.learn.adaptation.linear_fit import Group, fit, without_bias
from service.models.labels import UNKNOWN, class_of, is_keyword
from service.models.last_layer import Layer, SplitModel

_WINDOWS_AT_ONCE = 64
_KNOWN_STIFFNESS = 0.01
_NEW_STIFFNESS = 0.02
# Of each kind of example: how many are drawn, and their weight for the known classes and for new words.
_RECIPE = {
    "known": (400, 0.3, 1.0),
    "known in noise": (1000, 1.0, 0.3),
    "new": (600, 0.0, 1.0),
    "new in noise": (300, 0.0, 0.5),
    "demo": (240, 0.2, 2.0),
    "wordless": (1800, 2.0, 3.5),
    "wordless in noise": (200, 0.05, 0.5),
    "noise": (200, 0.1, 0.5),
    "talk": (800, 2.0, 2.0),
}


def embed(split: SplitModel, examples: ExampleStream, count: int) -> tuple[Float32, NDArray[np.int64]]:
    """The embeddings and classes of the first `count` windows, if there are any."""
    embeddings, classes = [np.zeros((0, split.layer.weights.shape[1]), np.float32)], []
    first = itertools.islice(examples, count)
    while batch := list(itertools.islice(first, _WINDOWS_AT_ONCE)):
        embeddings.append(split.embed(np.stack([window for window, _ in batch])))
        classes += [index for _, index in batch]
    return np.concatenate(embeddings), np.array(classes, np.int64)


def retrain(
    split: SplitModel, kinds: ExampleKinds, labels: Sequence[str], classes: Sequence[int], *, own_width: int, bias: bool
) -> Layer:
    """`classes` are those with clips. The known classes read only the first `own_width` inputs."""
    n_known = len(split.layer.bias)
    known, new = [index for index in classes if index < n_known], range(n_known, len(labels))
    sources = {
        "known": kinds.words(known),
        "known in noise": kinds.in_noise(kinds.words(known)),
        "new": kinds.words(new),
        "new in noise": kinds.in_noise(kinds.words(new)),
        "demo": kinds.demo_words(),
        "wordless": kinds.wordless_speech(),
        "wordless in noise": kinds.in_noise(kinds.wordless_speech()),
        "noise": kinds.noise(),
        "talk": kinds.talk(),
    }
    drawn = {kind: embed(split, kinds.through_microphone(sources[kind]), _RECIPE[kind][0]) for kind in _RECIPE}

    layer = split.layer
    if any(is_keyword(labels[index]) for index in known):
        groups = [
            Group(inputs[:, :own_width], _targets(kind, layer.scores(inputs), said, labels), _RECIPE[kind][1])
            for kind, (inputs, said) in drawn.items()
            if _RECIPE[kind][1]
        ]
        narrow = dataclasses.replace(layer, weights=layer.weights[:, :own_width])
        narrow = fit(narrow, groups, range(n_known - len(split.model.spec.phrases)), _KNOWN_STIFFNESS)
        layer = dataclasses.replace(narrow, weights=np.hstack([narrow.weights, layer.weights[:, own_width:]]))
    if new:
        groups = []
        for kind, (inputs, said) in drawn.items():
            is_new = kind.startswith("new")
            targets = np.eye(len(labels))[said] if is_new else np.pad(layer.scores(inputs), [(0, 0), (0, len(new))])
            groups.append(Group(inputs, targets.astype(np.float32), _RECIPE[kind][2] * (len(new) if is_new else 1)))
        layer = fit(_with_rows(layer, labels), groups, new, _NEW_STIFFNESS)
    return layer if bias else without_bias(layer, np.concatenate([inputs for inputs, _ in drawn.values()]))


def _targets(kind: str, scores: Float32, said: NDArray[np.int64], labels: Sequence[str]) -> Float32:
    """`scores` are the original's."""
    n_known = scores.shape[1]
    if kind.startswith("known"):
        return np.eye(n_known, dtype=np.float32)[said]
    others = np.array([not is_keyword(label) for label in labels[:n_known]])
    if kind in ("demo", "wordless") or not others.any():
        return scores
    kept = (scores + np.float32(1e-9)) * others
    return kept / kept.sum(axis=1, keepdims=True)


def _with_rows(layer: Layer, labels: Sequence[str]) -> Layer:
    """A new word starts as a copy of the unknown class, which is what it has been so far."""
    n_known = len(layer.bias)
    unknown = class_of(UNKNOWN, labels[:n_known])
    like = slice(None) if unknown is None else [unknown]
    row, bias = layer.weights[like].mean(axis=0), layer.bias[like].mean()
    added = len(labels) - n_known
    return dataclasses.replace(
        layer, weights=np.vstack([layer.weights, *[row] * added]), bias=np.append(layer.bias, [bias] * added)
    )
