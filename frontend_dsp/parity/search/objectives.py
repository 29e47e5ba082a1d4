"""How far trial settings are from the other side. A cost is in dB; lower is better."""

from abc import ABC, abstractmethod

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.parity.evidence import unwrapped
from frontend_dsp.parity.search.settings import Settings, unchecked, unlimited
from frontend_dsp.parity.search.trials import Trials
from frontend_dsp.parity.search.wrapping import Wraps

_TINY = 1e-30
# Below this share of the signal's power, what is left is float32's rounding.
_ROUNDING = 1e-11


class Objective(ABC):
    exact: float
    """A cost at which nothing is left to explain."""

    def __init__(self, trials: Trials, other: Float64) -> None:
        self.trials, self.other = trials, other

    def residual(self, settings: Settings) -> Float64 | None:
        features = self.trials.features(settings)
        return None if features is None else self._residual(settings, features)

    def cost(self, settings: Settings) -> float:
        return self.cost_of(self.residual(settings))

    def cost_of(self, residual: Float64 | None) -> float:
        cost = np.inf if residual is None else self._cost(residual)
        return float(cost) if np.isfinite(cost) else np.inf

    def weights(self, residual: Float64) -> Float64:
        """For each coefficient, the factor under which least squares lowers the cost."""
        return np.ones(residual.shape[1])

    @abstractmethod
    def _residual(self, settings: Settings, features: Float64) -> Float64: ...

    @abstractmethod
    def _cost(self, residual: Float64) -> float: ...


class ValueObjective(Objective):
    """The error of the values themselves: the cost is minus the SNR."""

    exact = -92.0

    def __init__(self, trials: Trials, other: Float64) -> None:
        super().__init__(trials, other)
        self._power = max(float(np.mean(other**2)), _TINY)

    def cost_of_error(self, rms: float) -> float:
        return float(10 * np.log10(rms**2 / self._power + _ROUNDING))

    def _residual(self, settings: Settings, features: Float64) -> Float64:
        return unwrapped(unchecked(settings), self.other - features)

    def _cost(self, residual: Float64) -> float:
        return self.cost_of_error(float(np.sqrt(np.mean(residual**2))))


class ShapeObjective(Objective):
    """The error that is left when each coefficient may have any gain and offset.

    Input gain, log base, DCT scale, lifter and Q format then cost nothing, so the other settings can be found without
    them. Coefficients count by their geometric mean, so one that is replaced does not drown the rest. The jumps of
    `wraps` cost nothing either.
    """

    exact = -72.0

    def __init__(self, trials: Trials, other: Float64, wraps: Wraps | None = None) -> None:
        super().__init__(trials, other)
        self.wraps = wraps
        self._trusted = ~_near_a_limit(other)
        self._counts = np.maximum(self._trusted.sum(axis=0), 1)
        self._jumps: Float64 | None = None
        if wraps:
            jumps = self._centre(wraps.turns)
            self._jumps = jumps / (np.linalg.norm(jumps, axis=0) + _TINY)
        self._centred = self._centre(other)
        self._variances = np.sum(self._centred**2, axis=0)
        self.informative = (self._counts > 4) & (self._variances > 1e-9 * self._variances.max())

    def residual(self, settings: Settings) -> Float64 | None:
        # Where the other side saturates is not counted, and the settings' own limits may lie at another level.
        is_limited = settings["output_min"] is not None or settings["output_max"] is not None
        return super().residual(unlimited(settings) if is_limited else settings)

    def means(self, values: Float64) -> Float64:
        """Of each coefficient, where the other side does not saturate."""
        means: Float64 = np.sum(values * self._trusted, axis=0) / self._counts
        return means

    def lines(self, features: Float64) -> tuple[Float64, Float64]:
        """For each coefficient, the gain from `features` to the other side, and how much that estimate weighs."""
        centred = self._centre(features)
        spread = np.sum(centred**2, axis=0) + _TINY
        gains = np.sum(centred * self._centred, axis=0) / spread
        misfit = np.sum((self._centred - gains * centred) ** 2, axis=0) + 1e-6 * self._variances + _TINY
        return gains, self.informative * spread / misfit

    def weights(self, residual: Float64) -> Float64:
        return self.informative / np.sqrt(np.sum(residual**2, axis=0) + 1e-9 * self._variances + _TINY)

    def _centre(self, values: Float64) -> Float64:
        centred: Float64 = (values - self.means(values)) * self._trusted
        return centred if self._jumps is None else centred - self._jumps * np.sum(centred * self._jumps, axis=0)

    def _residual(self, settings: Settings, features: Float64) -> Float64:
        return self.residual_of(features)

    def residual_of(self, features: Float64) -> Float64:
        centred = self._centre(features)
        gains = np.einsum("tc,tc->c", centred, self._centred) / (np.einsum("tc,tc->c", centred, centred) + _TINY)
        return self._centred - gains * centred

    def _cost(self, residual: Float64) -> float:
        return self._mean_db(residual, 1e-9)

    def rough_cost(self, settings: Settings) -> float:
        """A cost that one coefficient, right by chance, cannot make low."""
        residual = self.residual(settings)
        return 0.0 if residual is None else self._mean_db(residual, 0.03)

    def _mean_db(self, residual: Float64, floor: float) -> float:
        if not self.informative.any():
            return 0.0
        shares = np.einsum("tc,tc->c", residual, residual)[self.informative] / self._variances[self.informative]
        return float(10 * np.mean(np.log10(shares + floor)))


def _near_a_limit(values: Float64) -> np.ndarray:
    """Values that crowd at the lowest or the highest, as saturated ones do."""
    crowded = np.zeros(values.shape, bool)
    for extreme in (values.min(), values.max()):
        near = np.abs(values - extreme) <= 0.004 * np.ptp(values)
        if near.sum() >= 3:
            crowded |= near
    return crowded
