"""CMSIS-DSP's operations on Q15 and Q31 numbers, held in int64. `bits` is 15 or 31."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Int64 = NDArray[np.int64]

LOG_BITS = 26
LN2 = round(math.log(2) * 2**LOG_BITS)
_FIRST_GUESSES = np.rint(2**28 / np.sqrt(np.arange(8, 32) / 32)).astype(np.int64)


def to_fixed(values: ArrayLike, bits: int) -> Int64:
    return saturated(np.rint(np.asarray(values, np.float64) * 2**bits).astype(np.int64), bits)


def saturated(values: Int64, bits: int) -> Int64:
    return np.minimum(np.maximum(values, -(1 << bits)), (1 << bits) - 1)


def wrapped(values: Int64, bits: int) -> Int64:
    return values << (63 - bits) >> (63 - bits)


def bit_length(values: Int64) -> Int64:
    return np.frexp(values)[1].astype(np.int64)


def scaled(values: Int64, factors: Int64, shifts: Int64 | int, bits: int) -> Int64:
    """`values` times the fractions `factors`, times 2 ** `shifts`. Q31 keeps the product's upper word only."""
    products = values * factors
    return saturated(products >> (15 - shifts) if bits == 15 else products >> 32 << (shifts + 1), bits)


def square_root(values: Int64) -> Int64:
    """In Q31, by three of Newton's steps towards the inverse root."""
    halvings = (31 - bit_length(values)) // 2
    normal = values << (2 * halvings)
    inverse = _FIRST_GUESSES.take((normal >> 26) - 8, mode="clip")
    for _ in range(3):
        inverse = inverse * ((3 << 28) - (normal * (inverse * inverse >> 28) >> 31)) >> 29
    return normal * inverse >> (28 + halvings)


def logarithm(values: Int64) -> Int64:
    """The natural logarithm in Q26 of Q31 values; that of 0 is that of 2 ** -32. Each squaring yields one bit."""
    length = bit_length(values)
    mantissa, log2 = values << (31 - length), length - 32
    for _ in range(LOG_BITS):
        mantissa = mantissa * mantissa >> 30
        carry = mantissa >> 31
        mantissa >>= carry
        log2 = 2 * log2 + carry
    return log2 * int(math.log(2) * 2**31) >> 31
