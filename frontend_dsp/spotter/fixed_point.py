"""The integer tables of `kws_features_fixed.c`, and each of its steps."""

import math

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float64
from frontend_dsp.cmsis.integers import Int64
from frontend_dsp.micro.tables import LOG_BITS, log2_excess
from frontend_dsp.spotter.recipe import Recipe

FACTOR_BITS = 15
_WEIGHT_BITS = 16
_ENERGY_DROPPED_BITS = 6
_ZERO_EXPONENT = -1000
ROOTS = np.rint(np.sqrt(np.arange(129) * 2.0**24)).astype(np.int64)
LOG_EXCESS = log2_excess()

Wide = tuple[Int64, Int64]
"""Numbers of any size, as mantissas below 2^31 and their binary exponents."""


class FixedPoint:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.window = _whole(recipe.window * 2**FACTOR_BITS)
        self.signal_emphasis = round(recipe.signal_emphasis * 2**FACTOR_BITS)
        self.frame_emphasis = round(recipe.frame_emphasis * 2**FACTOR_BITS)
        # No value in an FFT exceeds the sum of its inputs' magnitudes, so that no pass has to scale.
        self.fft_input_bits = 30 - (len(self.window) * 9 // 8).bit_length()

        bands = [_weights(band) for band in np.split(recipe.bank.weights, recipe.bank.offsets[1:])]
        self.weights = np.concatenate([weights for weights, _ in bands])
        self.band_exponents = np.array([exponent for _, exponent in bands])
        (self.frame_energy_weight,), self.frame_energy_exponent = _weights(np.array([recipe.frame_energy_gain]))
        fraction, exponent = math.frexp(recipe.log_offset)
        self.offset = int(fraction * 2**31), exponent - 31 if fraction else _ZERO_EXPONENT

        self.level_exponent = -LOG_BITS if recipe.has_log else math.ceil(math.log2(recipe.largest_level)) - 30
        level_unit = 2.0**self.level_exponent
        self.level_floor = round(math.log2(recipe.floor) / level_unit) if recipe.has_log else 0
        self.level_limit = round(recipe.level_limit / level_unit)

        gains = recipe.gains * level_unit / recipe.output.unit
        self.mixing, largest_sum = None, recipe.largest_level / level_unit
        if recipe.mixing is not None:
            one = 2**FACTOR_BITS
            self.mixing = _whole(recipe.mixing * (one - 1))
            gains[int(recipe.c0 != "dct") :] *= one / (one - 1)
            largest_sum *= recipe.config.n_mels
        gain_bits = min(30, 61 - int(largest_sum).bit_length())
        self.gain_shift = min(gain_bits - math.frexp(gains.max())[1], 62)
        self.gains = _whole(gains * 2.0**self.gain_shift)
        self.biases = _whole(recipe.biases / recipe.output.unit)

    def analyse(self, frames: Int64) -> tuple[Wide, Wide]:
        """The spectrum and the energies of `frames` [n, 1 + frame_size], which start with the sample before, or 0."""
        recipe = self.recipe
        bits: Int64 | int = FACTOR_BITS
        if recipe.config.preemphasis or recipe.config.remove_dc:
            bits = 28 - _signed_length(frames)
        samples = (frames[:, 1:] << bits) - _times(frames[:, :-1] << bits, self.signal_emphasis)
        if recipe.config.remove_dc:
            sums = samples.sum(axis=1, keepdims=True)
            samples -= np.sign(sums) * (np.abs(sums) // samples.shape[1])
        shaped = samples - _times(np.hstack([samples[:, :1], samples[:, :-1]]), self.frame_emphasis)
        windowed = _times(shaped[:, : len(self.window)], self.window)
        shifts = _signed_length(windowed) - self.fft_input_bits
        bins = recipe.fft.fixed_bins(_shifted(windowed, shifts))
        mantissas, exponents = _strengths(bins, recipe.power)
        spectrum = mantissas, exponents + recipe.power * (shifts - bits)
        energies = self._bands(*spectrum)
        if recipe.c0 == "frame_energy":
            squares = np.square(samples >> _ENERGY_DROPPED_BITS).sum(axis=1, keepdims=True)
            mantissa, exponent = _wide(squares, 2 * (_ENERGY_DROPPED_BITS - bits))
            last = _wide(mantissa * self.frame_energy_weight >> _WEIGHT_BITS, exponent + self.frame_energy_exponent)
            energies = np.hstack([energies[0], last[0]]), np.hstack([energies[1], last[1]])
        return spectrum, energies

    def _bands(self, mantissas: Int64, exponents: Int64) -> Wide:
        bank = self.recipe.bank
        sums, tops = np.zeros((2, len(mantissas), len(bank.counts)), np.int64)
        for band, (first, count, offset) in enumerate(zip(bank.first_bins, bank.counts, bank.offsets, strict=True)):
            bins = np.s_[:, first : first + count]
            tops[:, band] = exponents[bins].max(axis=1, initial=_ZERO_EXPONENT)
            aligned = _shifted(mantissas[bins], tops[:, band, None] - exponents[bins])
            sums[:, band] = (aligned * self.weights[offset : offset + count] >> _WEIGHT_BITS).sum(axis=1)
        return _wide(sums, tops + self.band_exponents)

    def levels(self, energies: Wide) -> Int64:
        mantissas, exponents = energies
        if self.recipe.has_log:
            top = np.maximum(exponents, self.offset[1])
            total = _shifted(mantissas, top - exponents) + _shifted(np.int64(self.offset[0]), top - self.offset[1])
            levels = np.maximum(_log2(*_wide(total, top)), self.level_floor)
        else:
            levels = _shifted(mantissas, np.maximum(self.level_exponent - exponents, 0))
        bands = levels[:, : self.recipe.config.n_mels]
        np.clip(bands, -self.level_limit, self.level_limit, out=bands)
        return levels

    def features(self, levels: Int64) -> Int64:
        """In units of `recipe.output.unit`."""
        sums = levels
        if self.mixing is not None:
            sums = np.stack([_times(levels[:, : len(row)], row).sum(axis=1) for row in self.mixing], axis=1)
            if self.recipe.c0 != "dct":
                sums[:, 0] = levels[:, -1]
        return self.recipe.output.applied((sums * self.gains >> self.gain_shift) + self.biases)


def _whole(values: Float64) -> Int64:
    return np.rint(values).astype(np.int64)


def _weights(values: Float64) -> tuple[Int64, int]:
    """Fractions of 16 bits, and the exponent that they share."""
    exponent = math.frexp(values.max(initial=0) * (1 + 2.0**-_WEIGHT_BITS))[1]
    return _whole(values * 2.0 ** (_WEIGHT_BITS - exponent)), exponent


def _times(values: Int64, factors: Int64 | int) -> Int64:
    return values * factors >> FACTOR_BITS


def _bit_length(values: Int64) -> Int64:
    high = values >> 32
    return np.where(high, 32 + np.frexp(high)[1], np.frexp(values)[1]).astype(np.int64)


def _signed_length(rows: Int64) -> Int64:
    """[n, 1]: the bits that each row needs beside its signs."""
    return _bit_length(np.maximum(rows, ~rows).max(axis=1, keepdims=True))


def _shifted(values: ArrayLike, right: Int64) -> Int64:
    shifted: Int64 = np.asarray(values) << np.maximum(-right, 0) >> np.clip(right, 0, 63)
    return shifted


def _wide(values: Int64, exponents: Int64 | int) -> Wide:
    shifts = _bit_length(values) - 31
    return _shifted(values, shifts), np.where(values, exponents + shifts, _ZERO_EXPONENT)


def _strengths(bins: Int64, power: int) -> Wide:
    """Each bin's magnitude to the `power`, from the 15 leading bits of its larger part."""
    parts = np.abs(bins)
    shifts = _bit_length(parts[0] | parts[1]) - 15
    squares = np.square(_shifted(parts, shifts)).sum(axis=0)
    if power == 2:
        return squares, 2 * shifts
    knots = squares >> 24
    return (ROOTS[knots] << 15) + np.diff(ROOTS)[knots] * (squares >> 9 & 0x7FFF), shifts - 15


def _log2(mantissas: Int64, exponents: Int64) -> Int64:
    fractions = mantissas >> 14 & 0xFFFF
    knots = fractions >> 9
    excess = LOG_EXCESS[knots] + (np.diff(LOG_EXCESS)[knots] * (fractions & 0x1FF) >> 9)
    return (exponents + 30) * 2**LOG_BITS + fractions + excess + 1
