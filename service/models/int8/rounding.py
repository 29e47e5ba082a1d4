"""Real weights as int8, with a scale for each output channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.models.int8.network import HIGHEST

Doubles = NDArray[np.float64]

# In steps. Weights that were int8 have been through float32 since.
_OFF_GRID = 1e-3
_DAMPING = 1e-4
_MOST_COMPENSATED_INPUTS = 2048


def stored_scales(weights: NDArray[Any]) -> Doubles | None:
    """The scales with which `weights` [outputs, inputs] are whole bytes, if they are. A row of zeros has 0."""
    peaks = np.abs(weights).max(axis=1).astype(np.float64)
    scales, pending = np.zeros(len(weights)), np.flatnonzero(peaks)
    for levels in (*range(HIGHEST, 0, -1), HIGHEST + 1):
        steps = weights[pending] * (levels / peaks[pending, None])
        fits = (np.abs(steps - np.rint(steps)).max(axis=1) < _OFF_GRID) & (steps.max(axis=1) < HIGHEST + 0.5)
        scales[pending[fits]] = peaks[pending[fits]] / levels
        if not len(pending := pending[~fits]):
            return scales
    return None


def rounded(weights: NDArray[Any], patches: NDArray[Any]) -> tuple[Doubles, Doubles]:
    """`weights` [outputs, inputs] moved onto int8's grid, and what to add to the bias, given inputs [n, inputs].

    Each weight's rounding error is passed on to those not yet rounded, as far as their inputs predict its own (Frantar
    and others' GPTQ). That matters where inputs are large and alike, as the first MFCC is from frame to frame.
    """
    mean, inputs = patches.mean(axis=0, dtype=np.float64), weights.shape[1]
    peaks = np.abs(weights).max(axis=1).astype(np.float64)
    scales = np.where(peaks > 0, peaks, 1) / HIGHEST
    steps = weights / scales[:, None]
    if inputs <= _MOST_COMPENSATED_INPUTS:
        centred = patches - mean
        spread = centred.T @ centred
        # With few patches, what they show of how inputs go together is partly chance.
        spread += np.diag(np.diag(spread) * inputs / len(patches) + _DAMPING * np.diag(spread).mean() + 1e-12)
        order = np.argsort(-np.diag(spread), kind="stable")
        steps[:, order] = _compensated(steps[:, order], spread[np.ix_(order, order)])
    result = np.rint(steps) * scales[:, None]
    return result, (weights - result) @ mean


def _compensated(steps: Doubles, spread: Doubles) -> Doubles:
    shares = np.linalg.cholesky(np.linalg.inv(spread)).T
    # A row's largest weight stays where it is, since it sets the scale.
    pinned, left = np.abs(steps).argmax(axis=1), steps.copy()
    for column in range(steps.shape[1]):
        wanted = np.where(pinned == column, steps[:, column], left[:, column])
        whole = np.clip(np.rint(wanted), -HIGHEST, HIGHEST)
        left[:, column:] -= np.outer((left[:, column] - whole) / shares[column, column], shares[column, column:])
    return left
