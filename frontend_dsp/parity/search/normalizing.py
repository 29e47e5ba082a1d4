"""Which normalisations the other side's own statistics allow, and the fixed ones that fit it."""

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.parity.search.objectives import ShapeObjective, ValueObjective
from frontend_dsp.parity.search.settings import NORMALIZATION_KEYS, Settings, unlimited
from frontend_dsp.parity.search.trials import Trials

UNNORMALIZED: Settings = {name: getattr(FrontEndConfig, name) for name in (*NORMALIZATION_KEYS, "unit_range")}
# In standard deviations.
_SURELY_CENTRED = 0.05


def is_centred(features: Float64, within: float = 0.5) -> bool:
    """Whether all coefficients of `features` [clips, frames, values] swing about one value, as normalised ones do."""
    values = np.nan_to_num(features, posinf=0, neginf=0)
    means, spreads = values.mean(axis=1), values.std(axis=1)
    return bool(spreads.any() and np.mean(np.abs(means - np.median(means)) <= within * spreads) > 0.95)


def normalizations(features: Float64, shaped: Settings) -> list[Settings]:
    """`shaped` under each normalisation that would leave its shape alone, and that `features` may have had."""
    values = np.nan_to_num(features, posinf=0, neginf=0)
    if shaped["cmvn"] != "none" and shaped["cmvn_scope"].startswith("sliding"):
        return [shaped]
    changes: list[Settings] = []
    if values.min() == 0 and np.isclose(values.max(axis=(1, 2)), 1).all():
        changes.append({"unit_range": True})
    if is_centred(values):
        spreads = values.std(axis=1)
        changes.append({"cmvn": "mean_variance" if np.ptp(spreads) < 0.3 * np.median(spreads) else "mean"})
    elif (np.abs(values.mean(axis=(1, 2))) < 0.01 * values.std(axis=(1, 2))).all():
        is_scaled = np.allclose(values.std(axis=(1, 2)), 1, atol=0.02)
        changes.append({"cmvn": "mean_variance" if is_scaled else "mean", "cmvn_scope": "all"})
    options = [{**shaped, **UNNORMALIZED, **change} for change in changes]
    options = [shaped if _is_alike(option, shaped) else option for option in options]
    plain = {**shaped, **UNNORMALIZED}
    if shaped["cmvn"] != "none" and shaped["cmvn_scope"] == "clip":
        options += [shaped] * is_centred(values) + [plain]
    elif shaped["cmvn"] != "none" or shaped["unit_range"]:
        # On one clip, a scale and an offset can undo these.
        options += [plain, shaped]
    else:
        # Means that are only roughly equal are normalised ones that were cut short, or are so by chance.
        is_sure = is_centred(values, _SURELY_CENTRED) or not is_centred(values)
        options = [*options, shaped, plain] if is_sure else [shaped, *options, plain]
    return [option for index, option in enumerate(options) if option not in options[:index]]


def _is_alike(first: Settings, second: Settings) -> bool:
    return all(first[name] == second[name] for name in ("cmvn", "cmvn_scope", "unit_range"))


class FixedStatistics(ValueObjective):
    """The error of the values once each coefficient has the fixed mean and standard deviation that suit it best."""

    def __init__(self, trials: Trials, other: Float64) -> None:
        super().__init__(trials, other)
        self._shape = ShapeObjective(trials, other)

    def residual(self, settings: Settings) -> Float64 | None:
        return self._shape.residual(settings)

    def stated(self, settings: Settings) -> Settings | None:
        """`settings` with those statistics; None if a coefficient would have to be turned over."""
        plain = unlimited({**settings, "feature_mean": None, "feature_std": None})
        features = self.trials.features({**plain, "output_scale": 1.0, "output_offset": 0.0})
        if features is None:
            return None
        gains, weights = self._shape.lines(features)
        gains = np.where(weights > 0, gains / settings["output_scale"], 1)
        if gains.min() <= 0:
            return None
        other = (self.other - settings["output_offset"]) / settings["output_scale"]
        ours, theirs = self._shape.means(features), self._shape.means(other)
        misfit = np.sqrt(np.mean(self._shape.residual_of(features) ** 2, axis=0)) / settings["output_scale"]
        # A gain this near 1 changes less than the noise does.
        is_scaled = (np.abs(gains - 1) * features.std(axis=0) > misfit + 1e-6 * np.abs(ours)).any()
        gains = gains if is_scaled else np.ones_like(gains)
        means, spreads = (tuple(float(f"{one:.7g}") for one in row) for row in (ours - theirs / gains, 1 / gains))
        return {**settings, "feature_mean": means, "feature_std": spreads if is_scaled else None}
