"""TensorFlow Lite's fixed-point arithmetic, as TensorFlow Lite Micro does it: each product is rounded twice.

A multiplier is a pair: a fraction of 2^31, and a power of two. Arrays are int64, holding values that fit 32 bits.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.models.int8.network import HIGHEST, LOWEST, Int8, Int8Layer
from service.models.runtime import Quantisation

Wide = NDArray[np.int64]

PROBABILITY = Quantisation(1 / 256, LOWEST)
"""Of the output of a softmax or a sigmoid."""
ADD_HEADROOM = 20
"""The bits by which an add raises its inputs before it rescales them."""
_ONE = 2**31 - 1
_SOFTMAX_INTEGER_BITS, _SIGMOID_INTEGER_BITS, _SUM_INTEGER_BITS = 5, 4, 12


def multipliers(factors: ArrayLike) -> tuple[Wide, Wide]:
    fractions, powers = np.frexp(np.asarray(factors, np.float64))
    fixed = np.floor(fractions * 2**31 + 0.5).astype(np.int64)
    carried = fixed >> 31
    fixed, shifts = fixed >> carried, np.minimum(powers + carried, 30)
    return np.where(shifts < -31, 0, fixed), np.where(shifts < -31, 0, shifts)


def layer_multipliers(layer: Int8Layer) -> tuple[Wide, Wide]:
    """From a layer's sums to its output, by channel. For an add: its two inputs', then its output's."""
    scales, result = [source.scale for source in layer.inputs], layer.output.scale
    if layer.kind == "add":
        common = 2 * max(scales)
        return multipliers([scales[0] / common, scales[1] / common, common / (result * 2**ADD_HEADROOM)])
    channels = np.ones(layer.out_shape[2])
    if layer.weight_scales is None:
        fixed, shifts = multipliers(channels * scales[0] / result)
        count = layer.kernel[0] * layer.kernel[1]
        headroom = np.minimum(count.bit_length() - 1, 31 + shifts)
        return (fixed << headroom) // count, shifts - headroom
    # With one scale for all its weights, a fully connected layer takes this product in float32.
    precision: Any = np.float32 if layer.kind == "linear" and len(layer.weight_scales) == 1 else np.float64
    return multipliers(channels * (layer.weight_scales.astype(precision) * precision(scales[0])) / result)


def rescaled(values: Wide, fixed: Any, shifts: Any) -> Wide:
    raised = (values << np.maximum(shifts, 0)).astype(np.int32).astype(np.int64)
    return _halved(_times(raised, fixed), np.maximum(-shifts, 0))


def softmax_exponentials(scale: float) -> Wide:
    """For a byte that lies 0 to 255 below the largest, its exponential as a fraction of 2^31."""
    fixed, shift = multipliers(min(scale * 2 ** (31 - _SOFTMAX_INTEGER_BITS), _ONE))
    below = np.arange(256)
    counts = below <= _radius(_SOFTMAX_INTEGER_BITS, int(shift))
    return counts * _exponential(rescaled(-below * counts, fixed, shift), _SOFTMAX_INTEGER_BITS)


def softmax(values: Wide, scale: float) -> Wide:
    """Along the last axis."""
    terms = softmax_exponentials(scale)[values.max(axis=-1, keepdims=True) - values]
    total = _halved(terms, _SUM_INTEGER_BITS).sum(axis=-1, keepdims=True)
    bits = np.frexp(total)[1].astype(np.int64)
    inverse = _inverse_of_one_plus((total << (32 - bits)) - 2**31)
    return _halved(_times(inverse, terms), bits + _SUM_INTEGER_BITS - 9) + LOWEST


def sigmoid_table(source: Quantisation) -> Int8:
    """The output for each input byte, from the lowest."""
    fixed, shift = multipliers(source.scale * 2 ** (31 - _SIGMOID_INTEGER_BITS))
    values = np.arange(LOWEST, HIGHEST + 1) - int(source.zero_point)
    inside = np.abs(values) < _radius(_SIGMOID_INTEGER_BITS, int(shift))
    arguments = rescaled(values * inside, fixed, shift)
    upper = _inverse_of_one_plus(_exponential(-np.abs(arguments), _SIGMOID_INTEGER_BITS))
    shares = np.select([arguments > 0, arguments < 0], [upper, _ONE - upper], 2**30)
    shares = np.where(inside, shares, np.where(values > 0, _ONE, 0))
    return np.minimum(_halved(shares, 23) + LOWEST, HIGHEST).astype(np.int8)


def _times(first: Any, second: Any) -> Wide:
    return (first * second + 2**30) >> 31


def _halved(values: Wide, times: Any) -> Wide:
    """Halves are rounded away from zero."""
    return np.sign(values) * ((np.abs(values) + ((np.int64(1) << times) >> 1)) >> times)


def _fraction(value: float, integer_bits: int = 0) -> int:
    return round(value * 2 ** (31 - integer_bits))


def _radius(integer_bits: int, shift: int) -> int:
    """The largest input that still fits once it is rescaled."""
    return math.floor((2**integer_bits - 1) * 2.0 ** (31 - integer_bits - shift))


def _exponential(values: Wide, integer_bits: int) -> Wide:
    """Of values up to 0: a series around -1/8 for the last quarter, times a factor for each higher bit."""
    quarter = 1 << (29 - integer_bits)
    rest = values % quarter - quarter
    x = (rest << integer_bits) + _fraction(1 / 8)
    square = _times(x, x)
    higher = _times(_halved(_times(square, square), 2) + _times(square, x), _fraction(1 / 3))
    centre = _fraction(math.exp(-1 / 8))
    result = centre + _times(centre, x + _halved(higher + square, 1))
    for bit in range(integer_bits + 2):
        factor = _fraction(math.exp(-(2**bit) / 4))
        result = np.where((rest - values) & (quarter << bit), _times(result, factor), result)
    return np.where(values == 0, _ONE, result)


def _inverse_of_one_plus(values: Wide) -> Wide:
    """Three steps of Newton's division."""
    half = (values + 2**31) >> 1
    guess = _fraction(48 / 17, 2) + _times(half, _fraction(-32 / 17, 2))
    for _ in range(3):
        guess = guess + 4 * _times(guess, _fraction(1, 2) - _times(half, guess))
    return np.minimum(2 * guess, _ONE)
