"""Gauss-Newton fits of the settings that are numbers."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import KEYS
from frontend_dsp.parity.search.objectives import Objective
from frontend_dsp.parity.search.settings import Settings, changed, changed_keys


class Number(NamedTuple):
    step: float
    """For the derivative."""
    kind: Literal["sum", "factor", "whole"]


NUMBERS = {
    "sample_rate": Number(4, "whole"),
    "assumed_sample_rate": Number(1e-4, "factor"),
    "input_limit": Number(2e-3, "factor"),
    "input_scale": Number(2e-3, "factor"),
    "preemphasis": Number(5e-4, "sum"),
    "frame_size": Number(2, "whole"),
    "frame_step": Number(1, "whole"),
    "frame_offset": Number(1, "whole"),
    "window_size": Number(2, "whole"),
    "fmin": Number(0.1, "sum"),
    "fmax": Number(0.4, "sum"),
    "log_offset": Number(1e-2, "factor"),
    "log_floor": Number(1e-2, "factor"),
    "top_db": Number(1e-3, "factor"),
    "log_mel_limit": Number(1e-3, "factor"),
    "dct_gain": Number(1e-4, "factor"),
    "c0_gain": Number(1e-4, "factor"),
    "lifter": Number(1e-4, "factor"),
    "cmvn_epsilon": Number(5e-2, "factor"),
    "output_scale": Number(1e-4, "factor"),
    "output_offset": Number(1e-3, "sum"),
    "output_min": Number(1e-3, "sum"),
    "output_max": Number(1e-3, "sum"),
}
WHOLE_BIN_SHAPES = ("bins", "sonopy", "speechpy", "edge_impulse_old", "edge_impulse")
# Whole-bin triangles change in jumps, which a short step would not see.
_WHOLE_BIN_STEPS = {"fmin": 12.0, "fmax": 50.0, "assumed_sample_rate": 1e-2}
_LARGEST_FACTOR_EXPONENT = 6


class Scored(NamedTuple):
    cost: float
    settings: Settings


def free_numbers(settings: Settings, anchor: Settings, also: Iterable[str] = ()) -> list[str]:
    """The changed numbers and those in `also`, where they are in use."""
    names = [name for name in dict.fromkeys([*changed_keys(settings, anchor), *also]) if name in NUMBERS]
    return [
        name
        for name in names
        if settings[name] is not None
        and (settings[name] or NUMBERS[name].kind != "factor")
        and not (name == "output_min" and settings["output_overflow"] != "saturate")
    ]


def slopes(objective: Objective, settings: Settings, residual: Float64, names: list[str]) -> Float64:
    """[values, names]: how the weighted residual changes with one step of each number."""
    weights = objective.weights(residual)
    columns = np.zeros((residual.size, len(names)))
    for index, name in enumerate(names):
        for direction in (1, -1):
            moved = _moved(settings, {name: direction * _step(settings, name)}, bounded=False)
            if (shifted := objective.residual(moved)) is not None and np.isfinite(shifted).all():
                columns[:, index] = direction * ((shifted - residual) * weights).ravel()
                break
    return columns


def refine(objective: Objective, settings: Settings, names: list[str], rounds: int = 6) -> Scored:
    """Fit `names` together, starting from `settings`."""
    residual = objective.residual(settings)
    cost = objective.cost_of(residual)
    for _ in range(rounds if names and np.isfinite(cost) else 0):
        assert residual is not None
        jacobian = slopes(objective, settings, residual, names)
        target = -(residual * objective.weights(residual)).ravel()
        before = cost
        for damping in (1e-7, 3e-2, 1.0):
            trial = _moved(settings, _update(settings, names, jacobian, target, damping))
            trial_residual = objective.residual(trial)
            if (trial_cost := objective.cost_of(trial_residual)) < cost:
                settings, residual, cost = trial, trial_residual, trial_cost
                break
        if before - cost < 0.03:
            break
    return Scored(cost, settings)


def _update(
    settings: Settings, names: list[str], jacobian: Float64, target: Float64, damping: float
) -> dict[str, float]:
    sizes = np.array([_step(settings, name) for name in names])
    whole = np.array([NUMBERS[name].kind == "whole" for name in names])
    amounts = _solve(jacobian, target, damping) * sizes
    if whole.any():
        amounts[whole] = np.rint(amounts[whole])
        rest = target - jacobian[:, whole] @ (amounts / sizes)[whole]
        amounts[~whole] = _solve(jacobian[:, ~whole], rest, damping) * sizes[~whole]
    return dict(zip(names, amounts.tolist(), strict=True))


def _solve(jacobian: Float64, target: Float64, damping: float) -> Float64:
    lengths = np.linalg.norm(jacobian, axis=0)
    # A number whose effect is lost in rounding stays where it is.
    lengths = np.where(lengths > 1e-7 * np.linalg.norm(target), lengths, np.inf)
    scaled = jacobian / lengths
    return np.linalg.solve(scaled.T @ scaled + damping * np.eye(len(lengths)), scaled.T @ target) / lengths


def _step(settings: Settings, name: str) -> float:
    if settings["mel_shape"] in WHOLE_BIN_SHAPES and name in _WHOLE_BIN_STEPS:
        return _WHOLE_BIN_STEPS[name]
    return NUMBERS[name].step


def _moved(settings: Settings, amounts: dict[str, float], *, bounded: bool = True) -> Settings:
    changes: Settings = {}
    for name, amount in amounts.items():
        kind, key = NUMBERS[name].kind, KEYS[name]
        if kind == "factor":
            value = settings[name] * math.exp(min(max(amount, -_LARGEST_FACTOR_EXPONENT), _LARGEST_FACTOR_EXPONENT))
        else:
            value = settings[name] + amount
        if bounded:
            nyquist = (settings["assumed_sample_rate"] or settings["sample_rate"]) / 2
            value = min(max(value, key.low), nyquist if name == "fmax" else key.high)
        changes[name] = int(value) if kind == "whole" else float(value)
    return changed(settings, changes)
