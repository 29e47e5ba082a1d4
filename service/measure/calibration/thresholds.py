"""The trade-off between misses and false alarms, and the thresholds that a budget allows.

A budget leaves room for only a few events, too few to fit a threshold for each keyword. So keywords differ by offsets
that are read far down the curve, where events are many, and the budget sets one level for them all.
"""

import math
from collections.abc import Sequence

import numpy as np

from service.measure.calibration.detector_trials import DetectorTrials, Outcome
from service.models.spec import DetectorSettings

# Thresholds are spaced evenly in log-odds: from 0.2 to 0.999.
_LOWEST, _STEP, _STEPS = -1.4, 0.2, 42
EVENTS_FOR_AN_OFFSET = 20
_OFFSET_SHRINKAGE = 0.7
# A lower threshold must catch this share of the words more to be worth its false alarms.
_WORTHWHILE_CATCHES = 0.002


def _threshold(step: int) -> float:
    return round(1 / (1 + math.exp(-_LOWEST - _STEP * min(step, _STEPS))), 4)


def sweep(trials: DetectorTrials, settings: DetectorSettings) -> list[Outcome]:
    """One threshold for every keyword, from the lowest up."""
    return [trials.run(settings.with_threshold(_threshold(step))) for step in range(_STEPS + 1)]


def allowed_alarms(budget: float, hours: float) -> int:
    """A threshold put just above all but n alarms lets n+1 through on new audio, on average: so one is spare."""
    return max(0, math.floor(budget * hours) - 1)


def choose(trials: DetectorTrials, curve: Sequence[Outcome], budget: float) -> Outcome | None:
    """The best settings within `budget` false alarms an hour, if any are. `curve` is from `sweep`."""
    allowed = allowed_alarms(budget, trials.hours)
    common = _best_within(allowed, curve, trials)
    offsets = _offsets(trials.keywords, curve)
    if not offsets:
        return common
    shifted = []
    for step in reversed(range(_STEPS + 1)):
        own = {keyword: _threshold(step + offset) for keyword, offset in offsets.items()}
        shifted.append(trials.run(curve[step].settings.model_copy(update={"thresholds": own})))
        if shifted[-1].alarms.total() > allowed:
            break
    separate = _best_within(allowed, shifted[::-1], trials)
    if separate is None or common is None:
        return common or separate
    # Separate thresholds must beat one by more than the chance spread of its misses.
    spread = math.sqrt(trials.said.total() - common.caught)
    return separate if separate.caught > common.caught + spread else common


def _best_within(allowed: int, rising: Sequence[Outcome], trials: DetectorTrials) -> Outcome | None:
    last_over = max((step for step, outcome in enumerate(rising) if outcome.alarms.total() > allowed), default=-1)
    within = rising[last_over + 1 :]
    enough = max((outcome.caught for outcome in within), default=0) - _WORTHWHILE_CATCHES * trials.said.total()
    return next((outcome for outcome in reversed(within) if outcome.caught >= max(1, enough)), None)


def _offsets(keywords: Sequence[str], curve: Sequence[Outcome]) -> dict[str, int]:
    """How many steps above the usual keyword each troublesome one still raises many alarms."""
    levels = [
        max((step for step, outcome in enumerate(curve) if outcome.alarms[word] >= EVENTS_FOR_AN_OFFSET), default=0)
        for word in keywords
    ]
    usual = float(np.percentile(levels, 25))
    offsets = {word: round(_OFFSET_SHRINKAGE * (level - usual)) for word, level in zip(keywords, levels, strict=True)}
    return {word: offset for word, offset in offsets.items() if offset > 0}
