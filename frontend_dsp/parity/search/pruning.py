"""Taking out of an explanation whatever the evidence does not tell from its absence."""

import contextlib
from dataclasses import replace

from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.parity.judging import float_twin
from frontend_dsp.parity.search.explaining import Explanation, Search
from frontend_dsp.parity.search.settings import FLOORS, NO_FLOOR, Settings, changed, changed_keys, settings_of

# A setting that is needed lowers the error by more than this factor.
_IDLE = 1.05
# Of the features' RMS: float32 gives this much error for the same sums in another order.
_ROUNDING = 1e-6
# Keys that are idle together, though neither can go alone.
_GROUPS = (FLOORS, ("output_min", "output_max", "output_overflow"), ("input_limit", "input_overflow"))


def pruned(search: Search, found: Explanation, ours: FrontEndConfig) -> Explanation:
    """`found` with the host's value for each key that this audio never exercises."""
    host, plain = settings_of(ours), settings_of(float_twin(ours.replace(dtype=found.config.dtype)))

    def keys() -> list[str]:
        settings = settings_of(best.config)
        return [key for key in changed_keys(settings, host) if settings[key] != plain[key]]

    best = found
    for group in (*_GROUPS, *((key,) for key in keys())):
        # Wrapped values are judged modulo the span, so one end alone could go unnoticed.
        is_one_end = best.config.output_overflow == "wrap" and group in (("output_min",), ("output_max",))
        if set(group) & set(keys()) and not is_one_end:
            best = as_good(search, best, {key: plain[key] for key in group}, found) or best
    if set(FLOORS) & set(keys()):
        best = as_good(search, best, {"log_offset": 0.0, "log_floor": NO_FLOOR}, found) or best
    return best


def as_good(
    search: Search, explanation: Explanation, changes: Settings, standard: Explanation | None = None
) -> Explanation | None:
    """`explanation` with `changes`, if that fits as many frames as closely as `standard` or itself."""
    standard = standard or explanation
    with contextlib.suppress(ConfigError):
        trial = search.judged(changed(settings_of(explanation.config), changes), explanation.units, 0)
        before, after = standard.judgement, trial.judgement
        is_as_whole = trial.ignored_frames <= standard.ignored_frames and trial.miscount <= standard.miscount
        if (
            is_as_whole
            and after.passed >= before.passed
            and after.error <= max(_IDLE * before.error, _ROUNDING * before.signal)
        ):
            return replace(trial, complexity=explanation.complexity)
    return None
