"""Whether a config reproduces the other side, as far as the board's arithmetic lets anything."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.board.caveats import FIXED_POINT_DTYPES
from frontend_dsp.board.front_end import board_front_end
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.evidence import clips_at, rms, snr_db, unwrapped
from frontend_dsp.spotter.limits import SPOTTER_DTYPE

TOLERANCE = 1.8
"""An error may be this many times the arithmetic's own, which is 5 dB."""
FLOAT32_NOISE = 10 ** (-85 / 20)
"""Of the features' RMS. Correct float32 code, the SDK's approximate logarithm included, stays below it."""
# Two good resamplers differ by about this much, mostly in the highest bands.
_RESAMPLER_NOISE = 10 ** (-45 / 20)
_MOST_RESAMPLER_NOISE = 10 ** (-25 / 20)
_SMALLEST_RATE_CHANGE = 0.002
# In units of a dump's rounding noise, 16 steps. Modulo a shorter span, any values would pass.
_SHORTEST_SPAN = 55
# What the kernels make of digital silence.
_FIXED_POINT_FLOORS = {"fix16": 2.0**-55, "fix32_scal": 2.0**-39}
_USUAL_NOISE = {"float16": 10 ** (-55 / 20), "bfloat16": 10 ** (-38 / 20), SPOTTER_DTYPE: 10 ** (-65 / 20)}
_USUAL_FIXED_POINT_NOISE = 10 ** (-33 / 20)


@dataclass(frozen=True)
class Judgement:
    """Arrays are [clips, frames, coefficients], over the frames that both sides have. Levels are RMS values."""

    host: Float64
    """In float32."""
    difference: Float64
    """The other side minus the nearer of the host's float32 and its emulation; NaN where the other side is."""
    emulated: bool
    """Whether that is the emulation."""
    signal: float
    error: float
    noise: float
    """What correct arithmetic and the dump's precision account for."""
    float_noise: float
    """The same, were the arithmetic float32 and the resampler the host's."""

    @property
    def passed(self) -> bool:
        return self.host.size > 0 and self.error <= TOLERANCE * self.noise

    @property
    def snr_db(self) -> float:
        return snr_db(self.signal, self.error)


def is_white_noise(difference: Float64) -> bool:
    """A wrong setting's error follows the audio; noise has one level everywhere, no mean and no memory."""
    values = np.nan_to_num(difference) / (rms(np.nan_to_num(difference)) or 1)
    if values.shape[1] < 16:
        return False
    chance = 4 / np.sqrt(values.size)
    memory = abs(np.mean(values[:, 1:] * values[:, :-1]))
    bias = np.mean(values.mean(axis=(0, 1)) ** 2) * values.shape[0] * values.shape[1]
    return bool(memory < chance and bias < 3 and np.mean(values**4) < 3 + 5 * chance)


def float_twin(config: FrontEndConfig) -> FrontEndConfig:
    """Settings under which float32 does what fixed point does: no log floor, and log-mel that saturates."""
    if config.dtype not in FIXED_POINT_DTYPES or config.log == "none":
        return config
    floor = 0 if config.log_offset else min(config.log_floor, _FIXED_POINT_FLOORS[config.dtype] * spectrum_gain(config))
    limit = config.log_mel_limit or (2.0**config.norm if config.norm < 6 or config.log == "db" else None)
    return config.replace(log_floor=floor, log_mel_limit=limit)


def judge(
    config: FrontEndConfig,
    clips: Float32,
    rate: int,
    other: Float64,
    *,
    stored_noise: float = 0.0,
    frames: NDArray[np.bool_] | None = None,
) -> Judgement:
    """`other` is in the config's units, stored with an RMS error of `stored_noise`. Only `frames` count, if given."""
    audio = clips_at(clips, rate, config.sample_rate)
    count = min(other.shape[1], Framing.of(config).count(audio.shape[1]))
    other = other[:, :count]
    counted = np.isfinite(other) & (True if frames is None else frames[:count, None])

    def computed(front_end: FrontEnd, samples: Float32 = audio) -> Float64:
        return front_end.compute(samples)[:, :count].astype(np.float64)

    def apart(first: Float64, second: Float64) -> float:
        return rms(unwrapped(config, (first - second)[counted]))

    front_end = FrontEnd(config)
    host = computed(front_end)
    signal = rms(host[counted])
    # Where bands are nearly empty, as under a tone, the last bit of each sample shows in the logarithm.
    jitter = 1 + np.random.default_rng(0).normal(0, 3e-7, audio.shape).astype(np.float32)
    steady = config.swap_bytes or config.output_step
    float_noise = max(FLOAT32_NOISE * signal, 0 if steady else apart(computed(front_end, audio * jitter), host))
    float_noise = float(np.hypot(float_noise, stored_noise))

    is_resampled = abs(config.sample_rate / rate - 1) > _SMALLEST_RATE_CHANGE
    references, noise = [host], max(float_noise, _RESAMPLER_NOISE * signal * is_resampled)
    if not 0.9 < config.sample_rate / rate < 1.1:
        noise = max(noise, _between_resamplers(front_end, clips, rate))
    if config.dtype != "float32":
        try:
            references += [computed(FrontEnd(float_twin(config))), computed(board_front_end(config))]
            noise = float(np.hypot(noise, apart(references[2], references[1])))
        except ConfigError:  # The SDK's kernels cannot compute it, so there is nothing to emulate.
            noise = float(np.hypot(noise, signal * _USUAL_NOISE.get(config.dtype, _USUAL_FIXED_POINT_NOISE)))
    errors = [apart(other, reference) for reference in references]
    span = (config.output_max or 0) - (config.output_min or 0)
    if config.output_overflow == "wrap" and span < _SHORTEST_SPAN * stored_noise:
        errors = [rms((other - reference)[counted]) for reference in references]
    nearest = int(np.argmin(errors))
    difference = unwrapped(config, np.where(np.isfinite(other), other, np.nan) - references[nearest])
    return Judgement(host, difference, nearest == 2, signal, errors[nearest], noise, float_noise)


def _between_resamplers(front_end: FrontEnd, clips: Float32, rate: int) -> float:
    """Bands near or above the old Nyquist frequency hold only what a resampler's filter lets through."""
    from scipy.signal import resample_poly

    ratio = Fraction(front_end.config.sample_rate, rate).limit_denominator(50) or Fraction(1, 50)
    clips = clips[:, : 2 * rate]
    ours = front_end.compute(clips_at(clips, rate, round(rate * ratio)))
    theirs = front_end.compute(resample_poly(clips, ratio.numerator, ratio.denominator, axis=1).astype(np.float32))
    count = min(ours.shape[1], theirs.shape[1])
    return min(rms(ours[:, :count] - theirs[:, :count]), _MOST_RESAMPLER_NOISE * rms(ours))


def inside_audio(config: FrontEndConfig, samples: int, frames: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each frame: whether it starts after the audio's first sample, and whether it ends by its last."""
    starts = Framing.of(config).start + np.arange(frames) * config.frame_step
    return starts >= 0, starts + config.frame_size <= samples
