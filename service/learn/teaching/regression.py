"""A phrase's logit: ridge logistic regression on the backbone's rows, against hours of other sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from frontend_dsp.arrays import Float32, Float64

ROWS_BETWEEN_TAPS = 2
FOLDS = 3
_RIDGE = 5e-3
# Of a scaled row; the ridge is relative to it.
_ROW_VARIANCE = 32
# A phrase counts as said a little early and late too, so that its score stays up for the detector's average.
_SHIFTS = np.array([-2, 0, 2])
_MINING_ROUNDS = 3
_ITERATIONS = 25
_HARD_WINDOWS = 1500
_RANDOM_WINDOWS = 600
# The bias is not penalised and has far to go, so it is learnt in larger steps.
_BIAS_GAIN = 5

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Pool:
    """Sound on which the phrase must not fire."""

    rows: Float32
    weight: float
    """Of all its windows together, where the phrase's examples together have 1."""


@dataclass(frozen=True)
class Template:
    weights: Float32
    """[taps, channels]"""
    bias: float

    @property
    def height(self) -> int:
        return (len(self.weights) - 1) * ROWS_BETWEEN_TAPS + 1

    def logits(self, rows: Float32) -> Float32:
        """Of each window of `rows` [..., rows, channels]."""
        parts, count = rows @ self.weights.T, max(0, rows.shape[-2] - self.height + 1)
        taps = (parts[..., tap * ROWS_BETWEEN_TAPS :, tap][..., :count] for tap in range(len(self.weights)))
        return np.sum(list(taps), axis=0) + np.float32(self.bias)

    def for_every_row(self) -> Float32:
        weights = np.zeros((self.height, self.weights.shape[1]), np.float32)
        weights[::ROWS_BETWEEN_TAPS] = self.weights
        return weights


def fold_of(places: Places, count: int) -> Places:
    """Neighbours stay together, since they share a speaker or a recording."""
    return places * FOLDS // count


class Regression:
    def __init__(self, usual: Float32, pools: Sequence[Pool], taps: int, seed: int) -> None:
        """`usual` is a sample of rows, by which all are centred and scaled."""
        self._gain = np.float32(np.sqrt(_ROW_VARIANCE / usual.var(axis=0).sum()))
        self._mean, self._offsets = usual.mean(axis=0), np.arange(taps) * ROWS_BETWEEN_TAPS
        self._pools = [pool for pool in pools if len(pool.rows) > self._offsets[-1]]
        self._rng = np.random.default_rng(seed)

    def fit(self, scenes: Float32, folds: Places) -> tuple[Template, list[Template]]:
        """For rows [n, rows, channels] centred on the phrase: a template, and one that never saw each fold."""
        first = (scenes.shape[1] - self._offsets[-1] - 1) // 2
        shifts = first + _SHIFTS
        said = self._scaled(scenes)[:, shifts[:, None] + self._offsets].reshape(len(scenes) * len(shifts), -1)
        counts = [len(pool.rows) - int(self._offsets[-1]) for pool in self._pools]
        hard = [np.zeros(0, np.intp) for _ in self._pools]
        numbers = np.append(0.3 * said.mean(axis=0), -1).astype(np.float64)
        for _ in range(_MINING_ROUNDS):
            inputs, weights = [said], [np.full(len(said), 1 / len(said))]
            groups = [folds.repeat(len(shifts))]
            for index, (pool, count) in enumerate(zip(self._pools, counts, strict=True)):
                logits, most = self._template(numbers).logits(pool.rows), min(_HARD_WINDOWS, 1 + count // 30)
                hard[index] = np.union1d(hard[index], np.argpartition(logits, -most)[-most:])
                drawn = self._rng.integers(count, size=min(_RANDOM_WINDOWS, most))
                for places, share in ((hard[index], 1 / count), (np.setdiff1d(drawn, hard[index]), 1 / len(drawn))):
                    windows = self._scaled(pool.rows[places[:, None] + self._offsets])
                    inputs.append(windows.reshape(len(places), said.shape[1]))
                    weights.append(np.full(len(places), -pool.weight * share))
                    groups.append(fold_of(places, count))
            table, signed, group = np.concatenate(inputs), np.concatenate(weights), np.concatenate(groups)
            numbers = _solved(table, signed, numbers)
        scale = FOLDS / (FOLDS - 1)
        blind = [_solved(table[group != fold], signed[group != fold] * scale, numbers) for fold in range(FOLDS)]
        return self._template(numbers), [self._template(one) for one in blind]

    def _scaled(self, rows: Float32) -> Float32:
        return (rows - self._mean) * self._gain

    def _template(self, numbers: Float64) -> Template:
        weights = numbers[:-1].reshape(len(self._offsets), -1).astype(np.float32) * self._gain
        return Template(weights, float(_BIAS_GAIN * numbers[-1] - (weights @ self._mean).sum()))


def _solved(inputs: Float32, signed_weights: Float64, start: Float64) -> Float64:
    """An example of the phrase has a positive weight, and any other a negative one."""
    from scipy.optimize import minimize  # Slow to load, and the server imports this module as it starts.

    def objective(numbers: Float64) -> tuple[float, Float64]:
        weights = numbers[:-1]
        errors = -np.sign(signed_weights) * (inputs @ weights.astype(np.float32) + _BIAS_GAIN * numbers[-1])
        slopes = -signed_weights * expit(errors)
        loss = np.abs(signed_weights) @ np.logaddexp(0, errors) + _RIDGE / 2 * weights @ weights
        return loss, np.append(slopes.astype(np.float32) @ inputs + _RIDGE * weights, _BIAS_GAIN * slopes.sum())

    return minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
