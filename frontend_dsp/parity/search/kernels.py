"""Recognising CMSIS-DSP's fixed-point kernels, whose errors are too large to search through but can be emulated."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from frontend_dsp.cmsis.limits import OUTPUT_BITS, cmsis_refusals
from frontend_dsp.config.rules import contradictions
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.parity.evidence import Evidence
from frontend_dsp.parity.search.descent import Budget
from frontend_dsp.parity.search.explaining import Explanation, Search
from frontend_dsp.parity.search.settings import (
    Settings,
    changed,
    changed_keys,
    changed_topics,
    reverted,
    settings_of,
    unchecked,
)
from frontend_dsp.parity.search.starts import with_preset
from frontend_dsp.parity.units import Units, in_kernel_format

_PRESET = "cmsis_dsp"
_FEWEST_LOUD_FRAMES = 14
_TABLE_KEYS = (
    *("frame_size", "frame_step", "frame_offset", "window_size", "win_func", "window_periodic", "n_fft", "preemphasis"),
    *("n_mels", "fmin", "fmax", "mel_scale", "mel_shape", "dct_scale", "first_coefficient", "lifter", "input_scale"),
)


def has_its_errors(explanation: Explanation) -> bool:
    """Whether the other side has the very rounding errors of the emulation."""
    judgement = explanation.judgement
    return judgement.emulated and judgement.error < judgement.noise / 4


def in_a_kernel(search: Search, ours: FrontEndConfig, units: Sequence[Units], reading: Units) -> Explanation | None:
    """The host's settings, or its sizes under CMSIS-DSP's conventions, in the kernel that gives the other side."""
    for settings in (settings_of(ours), with_preset(settings_of(ours), _PRESET)):
        if contradictions(unchecked(settings)):
            continue
        trials = [
            search.judged({**settings, "dtype": dtype}, option, 0)
            for dtype in OUTPUT_BITS
            if not cmsis_refusals(unchecked({**settings, "dtype": dtype}))
            for option in dict.fromkeys([*in_kernel_format(dtype, units), replace(reading, rounding="nearest")])
        ]
        # The two kernels share their largest errors.
        if fitting := list(filter(has_its_errors, trials)):
            return min(fitting, key=lambda trial: trial.judgement.error)
    return None


def likely_kernel(ours: FrontEndConfig, reading: Units, features: np.ndarray) -> str | None:
    """The kernel that the config names, or whose output format the values have."""
    if ours.dtype in OUTPUT_BITS:
        return ours.dtype
    if ours.preset != _PRESET and reading.scale not in [2**bits for bits in OUTPUT_BITS.values()]:
        return None
    if reading.scale == 1:
        return None if (features * 2**7 % 1).any() else "cmsis_q15"
    return "cmsis_q31" if reading.scale > 2**15 else "cmsis_q15"


def with_other_tables(
    ours: FrontEndConfig, dtype: str, evidence: Evidence, units: Sequence[Units], budget: Budget
) -> Explanation | None:
    """Other settings in that kernel: roughly from the loud frames, where it is accurate, and then by emulation."""
    options = in_kernel_format(dtype, units) or list(units[:1])
    base = {**settings_of(ours), "dtype": dtype}
    if ours.spectrum != "magnitude":
        base = with_preset(base, _PRESET)
    with contextlib.suppress(ConfigError):
        loud = Search(FrontEndConfig(**base), _loud_frames(evidence), options).run(budget.part(2))
        if loud is not None:
            search = Search(FrontEndConfig(**base), evidence, options)
            rough = changed(base, {key: getattr(loud.config, key) for key in _TABLE_KEYS})
            best = _polished(search, rough, base, options[0], budget)
            return best if has_its_errors(best) else None
    return None


def _loud_frames(evidence: Evidence) -> Evidence:
    levels = np.nan_to_num(evidence.features[:, :, 0], nan=-np.inf)
    least = np.sort(levels, axis=None)[-min(levels.size, max(_FEWEST_LOUD_FRAMES, levels.size // 3))]
    return replace(evidence, features=np.where((levels >= least)[:, :, None], evidence.features, np.nan))


def _polished(search: Search, rough: Settings, base: Settings, units: Units, budget: Budget) -> Explanation:
    """The emulation's error falls to nothing only at the very settings, which are round numbers."""
    best, tried = search.judged(rough, units, 1), [rough]
    while not budget.spent and best.judgement.error > best.judgement.noise / 100:
        before = best
        for option in _neighbours(settings_of(best.config), base):
            if option not in tried and not budget.spent:
                tried.append(option)
                with contextlib.suppress(ConfigError):
                    trial = search.judged(option, units, 1)
                    if trial.judgement.emulated and (
                        not best.judgement.emulated or trial.judgement.error < best.judgement.error
                    ):
                        best = trial
        if best is before:
            break
    return best


def _neighbours(now: Settings, base: Settings) -> Iterator[Settings]:
    topics = changed_topics(now, base)
    for topic in topics:
        yield reverted(now, base, [topic])
        yield reverted(now, base, [other for other in topics if other != topic])
    for key in changed_keys(now, base):
        if KEYS[key].kind == "number" and now[key]:
            yield from (changed(now, {key: float(f"{now[key]:.{digits}g}")}) for digits in (1, 2, 3))
            for step in 10 ** np.floor(np.log10(abs(now[key]))) * np.array([-0.1, 0.1, -0.01, 0.01]):
                yield changed(now, {key: float(f"{now[key] + step:.3g}")})
        elif KEYS[key].kind == "integer":
            yield from (changed(now, {key: now[key] + more}) for more in (-1, 1))
    yield changed(now, {"window_periodic": now["window_periodic"] is False})
    yield from (changed(now, {"win_func": name}) for name in ("hanning", "hamming", "blackman"))
