"""From band amplitudes to features: noise reduction, gain control (PCAN), the logarithm and the output's format."""

import math

import numpy as np

from frontend_dsp.arrays import Float32
from frontend_dsp.config.micro_rules import SNR_BITS, correction_bits
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.micro import tables
from frontend_dsp.micro.tables import GAIN_MANTISSA_BITS, LOG_BITS, Int64
from frontend_dsp.number_formats import formatted_output

FEATURE_STEP = 1 / 25.6
INT8_SPAN = 666
"""The 16-bit output that micro_speech's int8 reaches its top at."""
CLIP_OUTPUTS = ("int8_dynamic", "standardized")
NOISE_BITS = 14
_PCAN_OUTPUT_BITS = 6
_LN2 = round(math.log(2) * 2**LOG_BITS)
_UINT32 = 0xFFFFFFFF
_FLOAT64_MANTISSA_BITS = 52
_FLOAT64_BIAS = 1023


class Levels:
    """The part of the microfrontend that remembers each band's noise. The caller keeps that estimate."""

    def __init__(self, config: FrontEndConfig) -> None:
        self._config = config
        self._correction = correction_bits(config.n_fft)
        shares = [fixed_share(config.noise_even_smoothing), fixed_share(config.noise_odd_smoothing)]
        self._new_share = np.resize(shares, config.n_mels)
        self._old_share = (1 << NOISE_BITS) - self._new_share
        self._least_share = fixed_share(config.noise_min_signal)
        if config.pcan:
            noise_bits = config.noise_smoothing_bits - self._correction
            self._gains = tables.gains(config.pcan_strength, config.pcan_offset, config.pcan_gain_bits, noise_bits)

    def outputs(self, amplitudes: Int64, noise: Int64) -> Int64:
        """The 16-bit outputs of `amplitudes` [frames, ..., bands]. `noise` [..., bands] moves on past them."""
        config, signal = self._config, amplitudes
        if config.noise_reduction or config.pcan:
            scaled = (amplitudes << config.noise_smoothing_bits) & _UINT32
            estimates = self._tracked(scaled, noise)
            if config.noise_reduction:
                least = amplitudes * self._least_share >> NOISE_BITS
                signal = np.maximum((scaled - estimates) >> config.noise_smoothing_bits, least)
            if config.pcan:
                signal = self._controlled(signal, estimates)
        return np.minimum(signal, 0xFFFF) if config.log == "none" else self._log(signal)

    def _tracked(self, scaled: Int64, noise: Int64) -> Int64:
        estimates, latest = scaled * self._new_share, noise
        for estimate in estimates:
            estimate += latest * self._old_share
            estimate >>= NOISE_BITS
            latest = estimate
        noise[...] = latest
        return estimates

    def _controlled(self, signal: Int64, estimates: Int64) -> Int64:
        gains = self._gains.take(_rough_log2(estimates, GAIN_MANTISSA_BITS) + 1, mode="clip")
        snr = (signal * gains >> (self._config.pcan_gain_bits - self._correction - SNR_BITS)) & _UINT32
        # A square below a ratio of 2, and its tangent above.
        squared = snr * snr >> (2 + 2 * SNR_BITS - _PCAN_OUTPUT_BITS)
        straight = (snr >> (SNR_BITS - _PCAN_OUTPUT_BITS)) - (1 << _PCAN_OUTPUT_BITS)
        return np.where(snr < 2 << SNR_BITS, squared, straight)

    def _log(self, signal: Int64) -> Int64:
        signal = (signal << self._correction) & _UINT32 if self._correction >= 0 else signal >> -self._correction
        log2 = _rough_log2(np.maximum(signal, 1), LOG_BITS)
        log2 += tables.log2_corrections().take(log2 & 0xFFFF)
        half = 1 << (LOG_BITS - 1)
        natural = (log2 * _LN2 + half) >> LOG_BITS
        return (natural + (half >> self._config.log_shift)) >> (LOG_BITS - self._config.log_shift)


def features_of(config: FrontEndConfig, outputs: Int64) -> Float32:
    """16-bit `outputs` [..., frames, bands] as `micro_output` and the `output_` keys say."""
    features: np.ndarray = outputs
    if config.micro_output == "scaled":
        features = outputs * FEATURE_STEP
    elif config.micro_output == "int8":
        features = np.minimum((outputs * 256 + INT8_SPAN // 2) // INT8_SPAN, 255) - 128
    elif config.micro_output == "int8_dynamic":
        peaks = outputs.max(axis=(-2, -1), keepdims=True)
        spans = np.maximum(np.minimum(peaks, dynamic_range(config)), 1)
        features = np.maximum(outputs - np.maximum(peaks - spans, 0), 0) * 255 // spans - 128
    elif config.micro_output == "standardized":
        spreads = outputs.std(axis=(-2, -1), keepdims=True)
        features = (outputs - outputs.mean(axis=(-2, -1), keepdims=True)) / np.where(spreads, spreads, 1)
    return formatted_output(config, features.astype(np.float32))


def dynamic_range(config: FrontEndConfig) -> int:
    """`dynamic_range_db` in units of the 16-bit output."""
    return int(float(np.float32(config.dynamic_range_db)) * 2**config.log_shift * math.log(10) / 20)


def fixed_share(fraction: float) -> int:
    return int(np.float32(fraction) * (1 << NOISE_BITS))


def _rough_log2(values: Int64, bits: int) -> Int64:
    """The place of the leading one, followed by the next `bits` bits; far below 0 for 0. A float holds just that."""
    return (values.astype(np.float64).view(np.int64) >> (_FLOAT64_MANTISSA_BITS - bits)) - (_FLOAT64_BIAS << bits)
