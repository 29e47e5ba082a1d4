"""Fitting a linear layer to weighted groups of embeddings, while holding it close to where it began."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax

from frontend_dsp.arrays import Float32
from service.models.last_layer import Layer

_ITERATIONS = 60


@dataclass(frozen=True)
class Group:
    embeddings: Float32
    targets: Float32
    """The wanted scores [n, classes]."""
    weight: float
    """Of the whole group, however many examples it has."""


def fit(start: Layer, groups: Sequence[Group], free_classes: Sequence[int], stiffness: float) -> Layer:
    """Minimises cross-entropy plus `stiffness` / 2 x the squared change, on inputs scaled to unit spread."""
    groups = [group for group in groups if len(group.embeddings)]
    from scipy.optimize import minimize  # Slow to load, and the server imports this module as it starts.

    inputs = np.concatenate([group.embeddings for group in groups])
    targets = np.concatenate([group.targets for group in groups])
    shares = np.concatenate([np.full((len(g.targets), 1), g.weight / len(g.targets), np.float32) for g in groups])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread += 0.1 * spread.mean() + 1e-9  # An input that hardly varies here must not get a huge weight.
    scaled, start_logits, free = (inputs - mean) / spread, start.logits(inputs), list(free_classes)

    def objective(numbers: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        change = numbers.reshape(-1, len(free)).astype(np.float32)
        logits = start_logits.copy()
        logits[:, free] += scaled @ change[:-1] + change[-1]
        if start.activation == "softmax":
            log_scores = log_softmax(logits, axis=1)
            losses, scores = -targets * log_scores, np.exp(log_scores)
        else:
            losses, scores = np.logaddexp(0, logits) - targets * logits, expit(logits)
        errors = (scores - targets)[:, free] * shares
        gradient = np.vstack([scaled.T @ errors + stiffness * change[:-1], errors.sum(axis=0)])
        loss = np.sum(losses * shares, dtype=np.float64) + stiffness / 2 * np.sum(change[:-1] ** 2)
        return float(loss), gradient.ravel().astype(np.float64)

    zeros = np.zeros((inputs.shape[1] + 1) * len(free))
    found = minimize(objective, zeros, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
    change = found.reshape(-1, len(free))
    weights, bias = start.weights.copy(), start.bias.copy()
    weights[free] += change[:-1].T / spread
    bias[free] += change[-1] - (mean / spread) @ change[:-1]
    return dataclasses.replace(start, weights=weights, bias=bias)


def without_bias(layer: Layer, embeddings: Float32) -> Layer:
    """Moves the bias into the weights, along the mix of inputs that stays closest to 1."""
    inputs = embeddings.astype(np.float64)
    gram = inputs.T @ inputs
    constant = np.linalg.solve(gram + (1e-5 * gram.diagonal().mean() + 1e-12) * np.eye(len(gram)), inputs.sum(axis=0))
    bias = layer.bias - (layer.bias.mean() if layer.activation == "softmax" else 0)
    weights = (layer.weights + np.outer(bias, constant)).astype(np.float32)
    return dataclasses.replace(layer, weights=weights, bias=np.zeros_like(layer.bias))
