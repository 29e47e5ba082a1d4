"""Which searches to run for a config and its evidence, and which of their results to believe."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frontend_dsp.board.caveats import FIXED_POINT_DTYPES
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.parity.arrangement import with_width
from frontend_dsp.parity.deltas import delta_kinds, static_part, without_deltas
from frontend_dsp.parity.evidence import Evidence
from frontend_dsp.parity.judging import TOLERANCE, float_twin, is_white_noise
from frontend_dsp.parity.plausibility import changed_frames, is_stuck, variation
from frontend_dsp.parity.search.descent import Budget
from frontend_dsp.parity.search.explaining import Explanation, Search
from frontend_dsp.parity.search.kernels import has_its_errors, in_a_kernel, likely_kernel, with_other_tables
from frontend_dsp.parity.search.pruning import pruned
from frontend_dsp.parity.search.settings import settings_of
from frontend_dsp.parity.stages import hints_from_stages
from frontend_dsp.parity.units import Units

# A change within the tolerance is still named if it brings the error down by this many dB.
_CLEAR_GAIN = 15
_ABOVE_NOISE = 9
_USUAL_NORMS = range(1, 9)
_OTHER_ARITHMETIC = ("float16", "fix16", "fix32_scal", "bfloat16")
_DELTA_KINDS_TRIED = 3


class Finding(NamedTuple):
    stated: Explanation
    """The host's config, as it is."""
    found: Explanation | None
    """One that passes, or that leaves only white noise."""
    nearest: Explanation | None = None
    """The best that was tried, where none was found."""
    is_stated_by_other: bool = False


def find(
    ours: FrontEndConfig, evidence: Evidence, units: list[Units], suspects: Sequence[FrontEndConfig], seconds: float
) -> Finding:
    search = Search(ours, evidence, units)
    stated = search.as_stated()
    if suspect := _confirmed_suspect(ours, evidence, units, stated, suspects):
        finding = Finding(stated, suspect, is_stated_by_other=True)
    elif is_stuck(stated.judgement.host, evidence.features):  # Any front end gives that, times 0.
        finding = Finding(stated, stated if stated.judgement.passed else None)
    elif ours.deltas:
        finding = _with_deltas(search, stated, find(*static_part(ours, evidence), units, (), seconds), evidence)
    else:
        found, nearest = _explanation(ours, evidence, units, search, stated, seconds)
        if found and not stated.judgement.passed and _has_lost_the_audio(found, stated):
            found = None
        if nearest and _has_lost_the_audio(nearest, stated):
            nearest = None
        finding = Finding(stated, pruned(search, found, ours) if found and found is not stated else found, nearest)
    if finding.found and finding.found.units != stated.units:
        return finding._replace(stated=search.judged(settings_of(ours), finding.found.units, 0))
    return finding


def _has_lost_the_audio(trial: Explanation, stated: Explanation) -> bool:
    """Settings whose output hardly changes come near any values that hardly do, and explain nothing."""
    ours, theirs = stated.judgement, trial.judgement
    return bool(theirs.host.size) and changed_frames(ours.host) > 0 and variation(theirs.host) < theirs.error / 3


def _with_deltas(search: Search, stated: Explanation, static: Finding, evidence: Evidence) -> Finding:
    """What was found of the coefficients themselves, with the deltas that complete it."""
    ours, basis = stated.config, static.found or static.nearest or static.stated
    settings = {**settings_of(basis.config), "deltas": ours.deltas}
    for name in ("feature_mean", "feature_std"):
        if settings[name] == getattr(without_deltas(ours), name):
            settings[name] = getattr(ours, name)
    kinds = delta_kinds(ours, evidence.features)[:_DELTA_KINDS_TRIED]
    options = [
        {**settings, **kind, "cmvn_after_deltas": is_after}
        for kind, is_after in itertools.product(kinds, (ours.cmvn_after_deltas, not ours.cmvn_after_deltas))
    ]
    options += filter(None, [search.with_fixed_statistics({**options[0], "cmvn_after_deltas": True}, basis.units)])
    best = None
    for rank, option in enumerate(options):
        with contextlib.suppress(ConfigError):
            trial = search.judged(option, basis.units, basis.complexity + rank / 100)
            best = trial if trial.beats(best) else best
    if static.found and best and (best.judgement.passed or is_white_noise(best.judgement.difference)):
        return Finding(stated, best)
    return Finding(stated, None, best)


def _confirmed_suspect(
    ours: FrontEndConfig,
    evidence: Evidence,
    units: list[Units],
    stated: Explanation,
    suspects: Sequence[FrontEndConfig],
) -> Explanation | None:
    """A stated config, or another NORM, that reproduces the other side where ours does not."""
    if stated.judgement.passed and stated.judgement.error < 1.2 * stated.judgement.noise:
        return None
    for suspect in suspects:
        with contextlib.suppress(ConfigError):
            trial = Search(with_width(suspect, ours.n_mfcc, ours.deltas), evidence, units).as_stated()
            if trial.judgement.passed and not stated.judgement.passed:
                return trial
    for norm in _USUAL_NORMS if ours.dtype in FIXED_POINT_DTYPES else ():
        trial = Search(float_twin(ours.replace(norm=norm)), evidence, units).as_stated()
        if norm != ours.norm and has_its_errors(trial):
            return trial
    return None


def _explanation(
    ours: FrontEndConfig, evidence: Evidence, units: list[Units], search: Search, stated: Explanation, seconds: float
) -> tuple[Explanation | None, Explanation | None]:
    """One that passes or leaves only white noise, if there is one; and the best that was tried."""
    judgement = stated.judgement
    kernel = likely_kernel(ours, stated.units, evidence.features) if search.can_run else None
    if not judgement.passed and (in_cmsis := in_a_kernel(search, ours, units, stated.units)):
        return in_cmsis, None
    if judgement.passed:
        if ours.dtype == kernel and not has_its_errors(stated):
            return with_other_tables(ours, ours.dtype, evidence, units, Budget(seconds / 2)) or stated, None
        return _closer(search, stated, seconds / 4) or stated, None
    if not search.can_run:
        return None, None
    if in_other_arithmetic := _emulated_otherwise(search, stated):
        return in_other_arithmetic, None

    best = search.run(Budget(seconds), hints_from_stages(ours, evidence, seconds / 3))
    is_open = not (best and best.judgement.passed) or ours.dtype == kernel
    if kernel and is_open and (in_cmsis := with_other_tables(ours, kernel, evidence, units, Budget(seconds / 2))):
        return in_cmsis, None
    if best and not best.judgement.passed and ours.dtype not in FIXED_POINT_DTYPES and best.judgement.snr_db > 20:
        best = _in_coarser_arithmetic(ours, evidence, units, search, best, seconds / 8)
    if best is None:
        return None, None
    if not best.judgement.passed:
        stands_out = best.judgement.snr_db > max(judgement.snr_db + _ABOVE_NOISE, _CLEAR_GAIN)
        return best if stands_out and is_white_noise(best.judgement.difference) else None, best
    if not best.ignored_frames and best.judgement.error > judgement.error * 0.6 and best.units == stated.units:
        return None, None
    return _with_norm(search, best), None


def _closer(search: Search, stated: Explanation, seconds: float) -> Explanation | None:
    """A change that fits clearly better than a config that passes."""
    judgement = stated.judgement
    is_settled = judgement.error <= 1.2 * judgement.float_noise or (
        judgement.error < 0.5 * judgement.noise and judgement.emulated
    )
    closer = search.run(Budget(seconds)) if search.can_run and (stated.ignored_frames or not is_settled) else None
    if not (closer and closer.judgement.passed):
        return None
    is_whole = stated.ignored_frames and not closer.ignored_frames
    # Our arithmetic may be noisy, as when it overflows, where the other side's settings keep it from being so.
    was_hidden = judgement.error > TOLERANCE * closer.judgement.noise
    is_clear = closer.judgement.snr_db > judgement.snr_db + (_ABOVE_NOISE if was_hidden else _CLEAR_GAIN)
    return closer if is_whole or is_clear else None


def _in_coarser_arithmetic(
    ours: FrontEndConfig, evidence: Evidence, units: list[Units], search: Search, best: Explanation, seconds: float
) -> Explanation:
    """The other side's arithmetic may be coarser than the config says, on top of its other differences."""
    dtype = "float16" if best.judgement.snr_db > 48 else "fix16"
    coarser = Search(ours.replace(dtype=dtype), evidence, units)
    retried = coarser.run(Budget(seconds), [{**settings_of(best.config), "dtype": dtype}])
    if retried is None:
        return best
    if emulated := _emulated_otherwise(coarser, retried):
        return emulated
    as_ours = search.judged({**settings_of(retried.config), "dtype": ours.dtype}, retried.units, 1)
    if as_ours.judgement.passed:
        return as_ours
    return retried if dtype == "float16" and retried.complexity >= 1 else best


def _emulated_otherwise(search: Search, explanation: Explanation) -> Explanation | None:
    """The same settings in another dtype, if that emulation has the other side's very rounding errors."""
    settings = settings_of(explanation.config)
    in_float = search.judged({**settings, "dtype": "float32"}, explanation.units, 0).judgement
    for dtype in _OTHER_ARITHMETIC if in_float.snr_db > 5 else ():
        trial = search.judged({**settings, "dtype": dtype}, explanation.units, 0)
        if trial.judgement.emulated and trial.judgement.passed and trial.judgement.error < in_float.error / 4:
            return trial
    return None


def _with_norm(search: Search, found: Explanation) -> Explanation:
    """In the SDK's fixed point, NORM is what sets the limit of log-mel."""
    config = found.config
    if config.dtype not in FIXED_POINT_DTYPES:
        return found
    norm = round(np.log2(config.log_mel_limit)) if config.log_mel_limit else max(config.norm, 6)
    if norm == config.norm or not 0 <= norm <= 15:
        return found
    limit = config.log_mel_limit and 2.0**norm
    trial = search.judged({**settings_of(config), "norm": norm, "log_mel_limit": limit}, found.units, 0)
    return trial if trial.judgement.passed and trial.judgement.error <= found.judgement.error * 1.1 else found
