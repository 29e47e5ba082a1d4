"""A config reduced to the few steps that the firmware takes for each frame, in real numbers."""

import math
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import INT16_FULL_SCALE, Float64
from frontend_dsp.cmsis.integers import Int64
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import LOG_FACTORS, SMALLEST_LOG_ARGUMENT
from frontend_dsp.spotter.fft import FftPlan

# A float32 holds every feature exactly, unless they are energies, which need all the range that they can get.
_FEATURE_BITS = 24
_ENERGY_FEATURE_BITS = 29
NO_LIMIT = 1 << 30


@dataclass(frozen=True)
class OutputFormat:
    """Features are whole multiples of `unit`, in which the `output_` keys are applied."""

    unit: float
    step: int = 1
    """A power of two, so that rounding takes no division."""
    rounding: int = 0
    low: int = -NO_LIMIT
    high: int = NO_LIMIT
    overflow: str = "saturate"

    @classmethod
    def of(cls, config: FrontEndConfig, largest: float) -> "OutputFormat":
        """`largest` bounds the features' magnitude before they are rounded and limited."""
        low = -math.inf if config.output_min is None else config.output_min
        high = math.inf if config.output_max is None else config.output_max
        overflow = config.output_overflow if math.isfinite(high - low) else "saturate"
        reached = (low, -high) if overflow == "saturate" else (-low, high)
        largest = max(largest, *reached, config.output_step, SMALLEST_LOG_ARGUMENT * NO_LIMIT)
        bits = _ENERGY_FEATURE_BITS if config.log == "none" else _FEATURE_BITS
        unit, step = 2.0 ** (math.ceil(math.log2(largest)) - bits), 1
        if config.output_step >= unit:
            step = 1 << int(math.log2(config.output_step / unit))
            unit = config.output_step / step
        low, high = (round(min(max(end / unit, -NO_LIMIT), NO_LIMIT)) for end in (low, high))
        rounding = step // 2 if config.output_rounding == "nearest" else 0
        return cls(unit, step, rounding, low, max(high, low + 1), overflow)

    @property
    def at_top(self) -> int:
        return self.low if self.overflow == "top_to_min" else self.high

    def applied(self, features: Int64) -> Int64:
        features = (features + self.rounding) & -self.step
        if self.overflow == "wrap":
            return (features - self.low) % (self.high - self.low) + self.low
        return np.where(features >= self.high, self.at_top, np.maximum(features, self.low))


class Recipe:
    """Samples in int16 units give energies, those give levels, and features are `(mixing @ levels) * gains + biases`.

    A level is log2(max(energy + log_offset, floor)), or the energy itself without a logarithm, within `level_limit`.
    A last energy, which is not limited, replaces the first sum where c0 is not the DCT's.
    """

    def __init__(self, config: FrontEndConfig) -> None:
        self.config = config
        self.fft = FftPlan(config.n_fft)
        self.window = tables.window_table(config)[: config.n_fft]
        self.c0 = config.c0 if config.n_dct else "dct"
        self.power = 2 if config.spectrum == "power" else 1
        self.signal_emphasis = config.preemphasis * (config.preemphasis_scope != "frame")
        self.frame_emphasis = config.preemphasis - self.signal_emphasis

        sample_gain = config.input_scale / INT16_FULL_SCALE
        self.spectrum_gain = (sample_gain / self.fft.gain) ** self.power
        self.spectrum_gain /= config.n_fft if config.spectrum_scale == "n_fft" else 1
        self.frame_energy_gain = sample_gain**2
        bank = tables.mel_filterbank(config)
        if self.c0 == "spectrum_energy":
            bank = np.vstack([bank, np.ones(bank.shape[1])])
        self.bank = tables.SparseBank.of(bank * self.spectrum_gain)
        self.used_bins = range(self.bank.bins.min(), self.bank.bins.max() + 1) if self.bank.bins.size else range(1)

        self.has_log = config.log != "none"
        self.level_gain = LOG_FACTORS[config.log] * math.log(2) if self.has_log else 1.0
        self.log_offset = config.log_offset * self.has_log
        self.floor = max(config.log_floor, SMALLEST_LOG_ARGUMENT)
        energy = self._largest_energy(bank)
        quietest, loudest = (math.log2(max(value + self.log_offset, self.floor)) for value in (0, energy))
        self.largest_level = (max(-quietest, loudest) + 1) if self.has_log else max(energy, SMALLEST_LOG_ARGUMENT)
        self.level_limit = min((config.log_mel_limit or math.inf) / self.level_gain, self.largest_level)

        self.mixing, self.gains, self.biases = self._linear_steps()
        spreads = 1 if self.mixing is None else np.maximum(np.abs(self.mixing).sum(axis=1), 1)
        largest = spreads * self.largest_level * self.gains + np.abs(self.biases)
        self.output = OutputFormat.of(config, float(largest.max()))

    def _largest_energy(self, bank: Float64) -> float:
        config = self.config
        sample = INT16_FULL_SCALE * (1 + config.preemphasis) * (1 + config.remove_dc)
        in_a_bin = (sample * self.window.sum() * self.fft.gain) ** self.power
        in_bands = in_a_bin * np.abs(bank).sum(axis=1).max()
        if self.power == 2:  # By Parseval's theorem.
            in_spectrum = (sample * self.fft.gain) ** 2 * np.square(self.window).sum() * config.n_fft
            in_bands = min(in_bands, in_spectrum * np.abs(bank).max())
        in_samples = sample**2 * config.frame_size * self.frame_energy_gain * (self.c0 == "frame_energy")
        return float(1.01 * max(in_bands * self.spectrum_gain, in_samples))

    def _linear_steps(self) -> tuple[Float64 | None, Float64, Float64]:
        """Each row of the mixing reaches 1, so that 16 bits serve it whatever the lifter."""
        config, mixing = self.config, None
        gains = np.ones(config.n_mfcc)
        if config.n_dct:
            table = tables.cepstrum_table(config)
            gains = np.abs(table).max(axis=1)
            mixing = table / np.where(gains, gains, 1)[:, None]
            gains[0] = gains[0] if self.c0 == "dct" else 1
        scales = config.output_scale / np.resize(config.feature_std or 1.0, config.n_mfcc)
        biases = config.output_offset - np.resize(config.feature_mean or 0.0, config.n_mfcc) * scales
        return mixing, gains * self.level_gain * scales, biases
