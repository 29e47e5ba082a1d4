"""Telling from features alone that their later columns are deltas of the first."""

import itertools
from dataclasses import replace

import numpy as np

from frontend_dsp.across_frames import with_deltas
from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.parity.evidence import Evidence
from frontend_dsp.parity.search.settings import Settings, settings_of, unchecked

_FEWEST_FRAMES = 8
_MOST_FRAMES = 200
# Of a delta's variance. Columns that are no deltas leave nearly all of it.
_UNEXPLAINED = 0.3
_SCOUTS = (("difference", 2), ("regression", 1), ("regression", 2), ("savgol", 4), ("regression", 8))
_WIDTHS = (2, 1, *range(3, 13))
_WITHOUT_WIDTH = ("gradient", "difference")


def delta_order(config: FrontEndConfig, features: Float64) -> int:
    """How many orders of deltas follow the coefficients in `features` [clips, frames, values]."""
    _, frames, width = features.shape
    for order in (2, 1) if frames >= _FEWEST_FRAMES and not config.carries_state else ():
        if width % (order + 1) == 0:
            kinds = ({"deltas": 1, "delta_method": method, "delta_width": size} for method, size in _SCOUTS)
            first_two = features[:, :, : 2 * width // (order + 1)]
            if min(_misfit(config, first_two, kind) for kind in kinds) < _UNEXPLAINED:
                return order
    return config.deltas if width == config.n_features else 0


def delta_kinds(config: FrontEndConfig, features: Float64) -> list[Settings]:
    """The ways to take `config.deltas` orders, the best fit to `features` first, and `config`'s among equals."""
    kinds = [{"delta_method": config.delta_method, "delta_width": config.delta_width}]
    for method, width in itertools.product(KEYS["delta_method"].choices, _WIDTHS):
        kind = {"delta_method": method, "delta_width": config.delta_width if method in _WITHOUT_WIDTH else width}
        kinds += [kind] * (kind not in kinds)
    misfits = [_misfit(config, features, kind) for kind in kinds]
    is_best = [misfit <= 1.05 * min(misfits) + 1e-9 for misfit in misfits]
    return [kinds[index] for index in sorted(range(len(kinds)), key=lambda i: 0 if is_best[i] else misfits[i])]


def without_deltas(config: FrontEndConfig) -> FrontEndConfig:
    fixed = {name: values and values[: config.n_mfcc] for name, values in _statistics(config).items()}
    return config.replace(deltas=0, **fixed) if config.deltas else config


def static_part(config: FrontEndConfig, evidence: Evidence) -> tuple[FrontEndConfig, Evidence]:
    """Both sides without their deltas."""
    return without_deltas(config), replace(evidence, features=evidence.features[:, :, : config.n_mfcc])


def _statistics(config: FrontEndConfig) -> dict[str, tuple[float, ...] | None]:
    return {"feature_mean": config.feature_mean, "feature_std": config.feature_std}


def _misfit(config: FrontEndConfig, features: Float64, kind: Settings) -> float:
    """The share of the later columns' variance that such deltas leave, with each column free in gain and offset."""
    trial = unchecked({**settings_of(config), **kind})
    values = np.nan_to_num(features[:, :_MOST_FRAMES], posinf=0, neginf=0)
    count = values.shape[2] // (trial.deltas + 1)
    ours, theirs = (
        part[:, :, count:].reshape(-1, values.shape[2] - count)
        for part in (with_deltas(trial, values[:, :, :count]), values)
    )
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    explained = np.sum(ours * theirs, axis=0) ** 2 / (np.sum(ours**2, axis=0) * np.sum(theirs**2, axis=0) + 1e-300)
    return float(np.mean(1 - explained))
