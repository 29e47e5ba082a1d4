"""Telling where features wrapped around, from others that only resemble them."""

from typing import NamedTuple

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.parity.search.settings import Settings

# A coefficient's standard deviation before it wrapped, in spans; negative under a lifter that turns it over.
_SPREADS = np.linspace(-2.5, 2.5, 251)
# Of phases, from 0 to 1. Unrelated values reach about 0.4 at the best of those spreads.
_COHERENT = 0.65


class Wraps(NamedTuple):
    turns: Float64
    """[rows, coefficients]: how many spans each value lies below where it would be, counted from the first row."""
    span: float


def find_wraps(other: Float64, features: Float64 | None) -> Wraps | None:
    """`features` may differ from `other` by any gain and offset in each coefficient."""
    reach = float(np.ptp(other))
    if features is None or not reach or not np.isfinite(features).all():
        return None
    turns, spans = np.zeros(other.shape), []
    for column in np.flatnonzero((np.ptp(other, axis=0) > 0.6 * reach) & (np.ptp(features, axis=0) > 0)):
        values, guide = other[:, column], features[:, column]
        guide = (guide - guide.mean()) / (guide.std() or 1)
        gaps = _SPREADS[:, None] * guide - values / reach
        phases = np.exp(2j * np.pi * gaps).mean(axis=1)
        best = int(np.abs(phases).argmax())
        counts = np.rint(gaps[best] - np.angle(phases[best]) / (2 * np.pi))
        if abs(phases[best]) < _COHERENT or not np.ptp(counts):
            continue
        terms = np.column_stack([np.ones(len(guide)), guide, -counts])
        factors = np.linalg.lstsq(terms, values, rcond=None)[0]
        unwrapped_misfit = np.std(values - guide * np.mean(values * guide))
        if np.std(values - terms @ factors) < 0.6 * unwrapped_misfit and factors[2] > 0.8 * reach:
            turns[:, column] = counts - counts[0]
            spans.append(factors[2])
    return Wraps(turns, max(reach, float(np.median(spans)))) if spans else None


def wrapping_at(other: Float64, span: float) -> Settings:
    """The plainest range of that span that holds `other`: signed, unsigned, or about its middle."""
    low, high, slack = float(other.min()), float(other.max()), 0.02 * span
    plain = (start for start in (-span / 2, 0.0) if start - slack <= low and high <= start + span + slack)
    start = next(plain, (low + high - span) / 2)
    return {"output_min": start, "output_max": start + span, "output_overflow": "wrap"}
