"""A layer's constants and scratch memory, as `kws_int8_layer.h` describes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.firmware.int8.plan import WORD, rounded_up
from service.models.int8 import arithmetic
from service.models.int8.arithmetic import Wide
from service.models.int8.network import HIGHEST, LOWEST, Int8Layer

OUTPUTS_AT_ONCE, INPUTS_AT_ONCE = 4, 8
_HALF = 2**30


@dataclass(frozen=True)
class Packed:
    kernel: str
    scratch_bytes: int
    weights: NDArray[np.uint32] | None = None
    channels: Wide | None = None
    """[n, bias and multiplier]"""
    shifts: Wide | None = None
    only_shrinks: bool = False

    @property
    def table_bytes(self) -> int:
        words = sum(table.size for table in (self.weights, self.channels) if table is not None)
        return WORD * words + (0 if self.shifts is None else self.shifts.size)


def packed(layer: Int8Layer) -> Packed:
    taps, (_, _, channels) = layer.kernel[0] * layer.kernel[1], layer.in_shape
    tap_list, zero = rounded_up(channels, WORD) + WORD * taps, int(layer.inputs[0].zero_point)
    match layer.kind:
        case "average_pool" | "max_pool":
            return Packed(layer.kind, tap_list)
        case "gather":
            return Packed("gather", 0, (np.asarray(layer.indices) + 1).astype(np.uint32))
        case "softmax":
            return Packed("softmax", 0, arithmetic.softmax_exponentials(layer.inputs[0].scale).astype(np.uint32))
        case "sigmoid":
            return Packed("sigmoid", 0, _words(arithmetic.sigmoid_table(layer.inputs[0])))
        case "add":
            return _add(layer)
        case "mean":
            bias = np.full(channels, -zero * taps)
            return _rescaling(layer, "mean", WORD * channels, None, bias, taps * (HIGHEST - LOWEST))

    weights = np.asarray(layer.weights, np.int64).reshape(layer.out_shape[2], -1)
    bias = np.asarray(layer.bias, np.int64)
    largest = int((np.abs(bias) + np.abs(weights).sum(axis=1) * (HIGHEST - LOWEST)).max())
    if layer.kind == "depthwise":
        fours = _filled(weights, 0, OUTPUTS_AT_ONCE).reshape(-1, OUTPUTS_AT_ONCE, taps).swapaxes(1, 2)
        scratch = tap_list + WORD * rounded_up(channels, OUTPUTS_AT_ONCE)
        return _rescaling(layer, "depthwise", scratch, _words(fours), bias - zero * weights.sum(axis=1), largest)
    grouped = _filled(
        _filled(weights.reshape(layer.groups, -1, weights.shape[1]), 1, OUTPUTS_AT_ONCE), 2, INPUTS_AT_ONCE
    )
    _, outputs, patch = grouped.shape
    blocks = grouped.reshape(-1, OUTPUTS_AT_ONCE, patch // WORD, WORD).swapaxes(1, 2) - LOWEST
    scratch = tap_list + 2 * patch + max(patch, WORD * outputs)
    bias = bias - (zero - LOWEST) * weights.sum(axis=1)
    return _rescaling(layer, "convolution", scratch, _words(blocks), bias, largest)


def _rescaling(
    layer: Int8Layer, kernel: str, scratch: int, weights: NDArray[np.uint32] | None, bias: Wide, largest_sum: int
) -> Packed:
    fixed, powers = arithmetic.layer_multipliers(layer)
    shifts = np.where(fixed == 0, 0, -1 - powers)
    channels = np.column_stack([bias.astype(np.int32), fixed])
    return Packed(kernel, scratch, weights, channels, shifts, bool(shifts.min() >= 0 and largest_sum < _HALF))


def _add(layer: Int8Layer) -> Packed:
    result = _rescaling(layer, "add", WORD, None, np.array([*(-how.zero_point for how in layer.inputs), 0]), 0)
    channels, shifts = np.asarray(result.channels), np.asarray(result.shifts)
    # An input's factor is a half at most. That much is exact with the largest multiplier too, and needs no left shift.
    halves = np.flatnonzero(shifts[:2] < 0)
    channels[halves, 1], shifts[halves] = 2**31 - 1, 0
    return result


def _filled(values: Wide, axis: int, multiple: int) -> Wide:
    """With zeros up to a multiple along `axis`."""
    return np.pad(values, [(0, -size % multiple * (index == axis)) for index, size in enumerate(values.shape)])


def _words(values: NDArray[Any]) -> NDArray[np.uint32]:
    return np.frombuffer(values.astype(np.uint8).tobytes(), "<u4")
