"""The changes that a search tries: each family is a list of alternatives, of which one may be right."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.micro.levels import INT8_SPAN
from frontend_dsp.micro.search.guess import PLAIN_OUTPUT, ROUNDING_KEYS, Guess
from frontend_dsp.micro.search.readings import LINES
from frontend_dsp.micro.search.trials import Fit, Trials

Family = list[dict[str, Any]]

SMOOTHING_KEYS = ("noise_even_smoothing", "noise_odd_smoothing")
_SMOOTHINGS = (0.001, 0.004, 0.01, 0.015, 0.025, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1.0)
NUMBERS: dict[str, tuple[float, ...]] = {
    "noise_min_signal": (0.0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75),
    "noise_even_smoothing": _SMOOTHINGS,
    "noise_odd_smoothing": _SMOOTHINGS,
    "pcan_strength": (0.0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1.0),
    "pcan_offset": (1, 10, 20, 40, 60, 80, 100, 160, 320, 1000),
    "dynamic_range_db": (10, 20, 30, 40, 50, 60, 80),
    "fmin": (0, 20, 40, 60, 80, 100, 125, 150, 200, 250, 300, 400, 600),
    "fmax": (2000, 3000, 3500, 3800, 3999, 4000, 5000, 6000, 6500, 7000, 7500, 7600, 7800, 7999, 8000),
    "input_scale": tuple(2.0**bits for bits in range(-8, 9)),
    "dc_notch": (0.5, 0.8, 0.9, 0.95, 0.97, 0.99, 0.995),
}
"""The settings that can be fitted, with the values to start from."""
_WRAPPING_INT8 = {
    **{"micro_output": "raw", "output_scale": 256 / INT8_SPAN, "output_offset": -128, "output_step": 1},
    **{"output_min": -128, "output_max": 128, "output_overflow": "wrap"},
}
_RATES = (8000, 11025, 16000, 22050, 32000, 44100, 48000)
_FRAMES_MS = (10, 16, *range(20, 41), 48, 50, 60, 64)
_STEPS_MS = (5, 8, 10, 12, 15, 16, 20, 25, 30, 32, 40)
_CLIPS_S = (0.25, 0.5, 0.75, 1, 1.5, 2, 3)


def each(name: str, values: Iterable[Any]) -> Family:
    return [{name: value} for value in values]


def round_numbers(value: float) -> Iterator[float]:
    """Near `value`, the fewest digits first. A fit may be a unit out in the first two."""
    for digits in range(1, 6) if value else ():
        unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        for units in (0, -1, 1) if digits <= 2 else (0,):
            yield float(f"{value + units * unit:.{digits}g}")


def formats(trials: Trials) -> Family:
    family = [{**PLAIN_OUTPUT, "micro_output": name} for name in MICRO_KEYS["micro_output"].choices]
    return family + [_WRAPPING_INT8] * (trials.step == 1 and trials.low < 0)


def scalings(guess: Guess, scale: float) -> Family:
    """The settings that would make the 16-bit output `scale` times as large."""
    shift = guess.config.log_shift
    family: Family = [
        {"micro_output": name, "log_shift": shift + round(math.log2(scale / step))} for name, (step, _) in LINES.items()
    ]
    range_db = 255 / scale / 2**shift * 20 / math.log(10)
    return family + [{"micro_output": "int8_dynamic", "dynamic_range_db": round(range_db + 0.07, n)} for n in (0, 1)]


def switches(guess: Guess) -> Iterator[Family]:
    """The quick ones, which leave the spectrum alone."""
    both = (True, False)
    yield [{"noise_reduction": reduces, "pcan": controls} for reduces in both for controls in both]
    yield each("log", ("natural", "none"))
    yield each("log_shift", range(12))
    if guess.uses("noise_smoothing_bits"):
        yield each("noise_smoothing_bits", range(17))
        config = guess.config
        yield [{"noise_even_smoothing": config.noise_odd_smoothing, "noise_odd_smoothing": config.noise_even_smoothing}]
    if guess.config.pcan:
        yield each("pcan_gain_bits", range(12, 32))


def roundings() -> Family:
    builds = itertools.product(*(MICRO_KEYS[name].choices for name in ROUNDING_KEYS))
    return [dict(zip(ROUNDING_KEYS, build, strict=True)) for build in builds]


def resets(trials: Trials, guess: Guess, fit: Fit) -> Iterator[Family]:
    config, n_frames = guess.config, trials.other.shape[1]
    lengths = [round(seconds * config.sample_rate) for seconds in _CLIPS_S]
    lengths = [length for length in lengths if config.frame_size <= length < trials.clips.shape[1]]
    periods = [1, 2, 3, 4, 5, 10]
    periods += [(length - lost) // config.frame_step for length in lengths for lost in (0, config.frame_size - 1)]
    periods += [1 + (length - config.frame_size) // config.frame_step for length in lengths]
    # Where a reset is the only fault, the frames before it agree.
    errors = trials.excess(fit.residual).mean(axis=(0, 2))
    if agreeing := int(np.argmax(errors > errors.max() / 4)):
        periods += [agreeing]
        shortest = (agreeing - 1) * config.frame_step + config.frame_size
        unit = config.sample_rate // 1000
        lengths += range(shortest, shortest + config.frame_step, unit)
    cleared = {"noise": None, "keep_every": 1, "reset_frames": 0, "restart_samples": 0}
    yield [cleared | {"restart_samples": length} for length in dict.fromkeys(lengths)]
    yield [cleared | {"reset_frames": period} for period in dict.fromkeys(periods) if 0 < period < n_frames]
    if config.frame_step % 2 == 0:
        yield [cleared | {"keep_every": 2, "lag": lag} for lag in (guess.lag, config.frame_step // 2)]


def every_second_frame(guess: Guess) -> dict[str, Any]:
    """Doubled smoothing looks much the same, so whatever was fitted is halved."""
    halved = {name: guess.value(name) / 2 for name in SMOOTHING_KEYS if guess.keep_every == 1}
    return {"keep_every": 2 if guess.config.frame_step % 2 == 0 else 1, **halved}


def framings(trials: Trials, guess: Guess) -> Iterator[Family]:
    config = guess.config
    per_ms, n_frames = config.sample_rate / 1000, trials.other.shape[1]
    counted = round((trials.clips.shape[1] - config.frame_size) / max(n_frames - 1, 1) / per_ms)
    steps = [int(ms * per_ms) for ms in dict.fromkeys((counted, *_STEPS_MS))]
    yield [{"frame_step": step, "frame_size": max(step, config.frame_size)} for step in steps]
    yield each("frame_size", [int(ms * per_ms) for ms in _FRAMES_MS])
    half_step = config.frame_step // 2
    overlap = config.frame_size - config.frame_step
    yield each("lag", dict.fromkeys([-overlap, -config.frame_size // 2, *(half_step * n for n in range(-6, 7))]))


def inputs(trials: Trials, guess: Guess) -> Iterator[Family]:
    config = guess.config
    yield each("swap_bytes", (True, False)) + each("dc_notch", [None])
    peak = float(np.abs(trials.clips).max())
    limits = [2.0**-bits for bits in range(1, 9) if 2.0**-bits < peak]
    yield [{"input_limit": limit, "input_overflow": how} for limit in limits for how in ("saturate", "wrap")]
    yield each("assumed_sample_rate", _RATES)
    rates = []
    for rate in _RATES:
        same_time = {name: getattr(config, name) * rate // config.sample_rate for name in ("frame_size", "frame_step")}
        rates.append({"sample_rate": rate, "fmax": min(config.fmax, rate / 2), **same_time})
        rates.append({"sample_rate": rate, "assumed_sample_rate": config.filterbank_rate})
    yield [change for change in rates if change["sample_rate"] != config.sample_rate]
