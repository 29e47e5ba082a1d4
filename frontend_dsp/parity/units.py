"""How a dump's numbers stand for features: Q formats, byte offsets, the SDK's raw units, and how finely they go."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.cmsis.limits import OUTPUT_BITS
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import LOG_FACTORS
from frontend_dsp.number_formats import BYTE_OFFSET
from frontend_dsp.parity.evidence import rms

Rounding = Literal["nearest", "floor", "truncate"]
_ROUNDINGS: tuple[Rounding, ...] = ("nearest", "floor", "truncate")
_FEWEST_LEVELS = 8


@dataclass(frozen=True)
class Units:
    """A dump's value is `feature * scale + offset`, rounded to a multiple of `step`."""

    scale: float = 1.0
    offset: float = 0.0
    name: str = ""
    step: float = 0.0
    rounding: Rounding = "nearest"

    def features(self, values: Float64) -> Float64:
        """Each value as the middle of the range that it stands for."""
        if self.rounding != "nearest":
            values = values + self.step / 2 * (1 if self.rounding == "floor" else np.sign(values - self.offset))
        return (values - self.offset) / self.scale


@dataclass(frozen=True)
class Precision:
    step: float
    """Of the even grid that all values lie on; 0 if there is none."""
    noise: float
    """RMS error of storing or printing them so."""

    @property
    def is_decimal(self) -> bool:
        return self.step > 0 and bool(np.isclose(np.log10(self.step), round(np.log10(self.step)), atol=1e-4))


def precision_of(values: Float64) -> Precision:
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) < 2:
        return Precision(0, 0)
    if step := _grid_step(levels):
        return Precision(step, step / 12**0.5)
    present = values[np.isfinite(values) & (values != 0)]
    with np.errstate(over="ignore"):
        if np.allclose(present.astype(np.float16), present, rtol=1e-6, atol=1e-6):
            return Precision(0, rms(np.spacing(present.astype(np.float16))) / 12**0.5)
    for digits in range(2, 6):
        steps = 10 ** (np.floor(np.log10(np.abs(present))) + 1 - digits)
        if _are_whole(present / steps):
            return Precision(0, rms(steps) / 12**0.5)
    return Precision(0, 0)


def _are_whole(values: Float64, tolerance: float = 0.02) -> bool:
    return bool(np.abs(values - np.rint(values)).max() <= tolerance)


def _grid_step(levels: Float64) -> float:
    gaps = np.diff(levels)
    step = float(gaps.min())
    if len(levels) >= _FEWEST_LEVELS and step > 1e-5 * np.abs(levels).max():
        step = float(np.ptp(levels) / np.rint(gaps / np.mean(gaps[gaps < 1.5 * step])).sum())
        if _are_whole(levels / step):
            return float(f"{step:.6g}")
    return next((10.0**-places for places in range(5) if _are_whole(levels * 10**places, 1e-3 * bool(places))), 0.0)


def possible_units(config: FrontEndConfig, values: Float64, known: Sequence[Units] = ()) -> list[Units]:
    """The ways to read `values` that are formats rather than faults, the plainest first."""
    finite = values[np.isfinite(values)]
    raw = raw_scale(config)
    options = [Units(), *known]
    if not (finite.size and np.ptp(finite) and _are_whole(finite, 0)):
        is_sdk = PRESETS[config.preset].reads_as_sdk and raw != 1
        return options + ([Units(raw, name="the SDK's raw units")] if is_sdk else [])
    if finite.min() >= 0 and finite.max() <= 255:
        options.append(Units(offset=BYTE_OFFSET, name=f"bytes with an offset of {BYTE_OFFSET}"))
    options += [Units(2.0**bits, name=f"Q{bits}") for bits in range(1, 32)]
    if raw != 1:
        options += [Units(raw * 2.0**bits, name=f"the SDK's raw units in Q{bits}") for bits in range(16)]
    return options


def in_kernel_format(dtype: str, options: Sequence[Units]) -> list[Units]:
    """The one of `options` in which that CMSIS-DSP kernel gives its output, if there is one."""
    scale = 2 ** OUTPUT_BITS[dtype] if dtype in OUTPUT_BITS else None
    return [units for units in options if (units.scale, units.offset) == (scale, 0)][:1]


def raw_scale(config: FrontEndConfig) -> float:
    """The output of the SDK's plain DCT, over the config's."""
    if not config.n_dct or config.dct_scale not in ("tensorflow", "none") or not config.dct_gain:
        return 1.0
    return ((2 * config.n_mels) ** 0.5 if config.dct_scale == "tensorflow" else 1) / abs(config.dct_gain)


def likeliest_units(
    options: Sequence[Units], values: Float64, host: Float64, gains: Sequence[float], *, other_logs: bool
) -> Units:
    """`gains` are estimates of the factor from the `host`'s features to `values`, whose log may be another."""
    middle, host_middle = float(np.median(values)), float(np.median(host))
    gains = [gain for gain in gains if gain > 0] or [1.0]
    offset = min((units.offset for units in options), key=lambda offset: abs(middle - gains[0] * host_middle - offset))
    options = [units for units in options if units.offset == offset]
    # A gain that no format has may be a format's times that of another log base.
    for factors, tolerance in (([1.0], 0.04), (list(LOG_FACTORS.values()) * other_logs, 0.01)):
        for gain, factor, units in itertools.product(gains, factors, options):
            if abs(np.log(gain / factor / units.scale)) < tolerance:
                return units
    if len(options) <= 2 or np.abs(values).max() <= 255:
        return options[0]
    return min(options, key=lambda units: abs(np.log(gains[0] / units.scale)))


def with_each_rounding(units: Units, precision: Precision) -> list[Units]:
    if not precision.step or (precision.is_decimal and precision.step < 1):
        return [units]
    return [replace(units, step=precision.step, rounding=rounding) for rounding in _ROUNDINGS]
