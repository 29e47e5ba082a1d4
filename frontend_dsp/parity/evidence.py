"""What the other side computed, from which audio."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.framing import Framing
from frontend_dsp.resampling import resample


@dataclass(frozen=True)
class Evidence:
    clips: Float32
    """[clips, samples], with full scale at 1."""
    rate: int
    features: Float64
    """[clips, frames, coefficients], in whatever units the other side uses."""
    stages: Mapping[str, Float64] = field(default_factory=dict)
    """Any of `spectrum`, `mel` and `log_mel`, each [clips, frames, values]."""


def clips_at(clips: Float32, rate: int, new_rate: int) -> Float32:
    return clips if new_rate == rate else np.stack([resample(clip, rate, new_rate) for clip in clips])


def frames_of(config: FrontEndConfig, samples: int, rate: int) -> int:
    """In audio of that many `samples` at `rate`."""
    return Framing.of(config).count(round(samples * config.sample_rate / rate))


def unwrapped(config: FrontEndConfig, difference: Float64) -> Float64:
    """Where output wraps, the least noise can move a value across the whole range; that is no larger an error."""
    if config.output_overflow != "wrap" or config.output_min is None or config.output_max is None:
        return difference
    span = config.output_max - config.output_min
    return difference - span * np.rint(difference / span)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64)))) if values.size else 0.0


def snr_db(signal: float, error: float) -> float:
    """From two RMS values; within plus or minus 200 dB, so that it is always a JSON number."""
    return float(np.clip(20 * np.log10(max(signal, 1e-30) / max(error, 1e-40)), -200, 200))
