"""An int8 network in the arithmetic of DORY's 8-bit kernels: unsigned bytes between layers, and no zero points."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float64
from service.errors import ModelError
from service.models.int8.network import HIGHEST, INPUT, LOWEST, Int8Layer, Int8Network, Pair, Shape
from service.models.spec import InputSpec, OutputSpec

Integers = NDArray[np.int64]

HIGHEST_BYTE = 255
_MOST_SUM = 2**31 - 1
_SHIFTS = range(30, -1, -1)
_UNTAKEN = {
    "add": "a residual addition",
    "gather": "a transposition or a slice",
    "max_pool": "a max pool",
    "sigmoid": "a sigmoid before its end, or one for each of several labels",
    "softmax": "a softmax before its end",
}


class NotForDoryError(ModelError):
    def __init__(self, feature: str) -> None:
        super().__init__(
            f"it has {feature}. --format dory takes a chain of convolutions, depthwise convolutions, averages and "
            "linear layers, as in every architecture of 'kwscope train'"
        )


@dataclass(frozen=True, eq=False)
class Convolution:
    """Each output byte is `gain x sum(weights x (input - zero)) + offset`, rounded and kept within 0..255."""

    in_shape: Shape
    weights: Integers
    """[outputs, kernel y, kernel x, inputs of a group]"""
    gains: Float64
    offsets: Float64
    zero: int = 0
    is_depthwise: bool = False
    stride: Pair = (1, 1)
    before: Pair = (0, 0)
    after: Pair = (0, 0)
    """Rows and columns of padding, which holds `zero`."""

    @property
    def kernel(self) -> Pair:
        return self.weights.shape[1], self.weights.shape[2]

    @property
    def is_padded(self) -> bool:
        return any(self.before + self.after)

    @property
    def padded_shape(self) -> Shape:
        height, width, channels = self.in_shape
        return height + self.before[0] + self.after[0], width + self.before[1] + self.after[1], channels

    @property
    def out_shape(self) -> Shape:
        height, width = ((self.padded_shape[axis] - self.kernel[axis]) // self.stride[axis] + 1 for axis in (0, 1))
        return height, width, len(self.weights)

    def requantisation(self) -> tuple[Integers, Integers, int]:
        """The finest k, lambda and shift for which `(k x sum + lambda) >> shift` fits 32 bits on every input."""
        rows = self.weights.reshape(len(self.weights), -1)
        extremes = HIGHEST_BYTE * np.stack([np.minimum(rows, 0).sum(axis=1), np.maximum(rows, 0).sum(axis=1)])
        for shift in _SHIFTS:
            factors = np.rint(self.gains * 2**shift)
            terms = np.floor((self.offsets + 0.5) * 2**shift) - factors * self.zero * rows.sum(axis=1)
            if np.abs([factors, terms, *factors * extremes, *factors * extremes + terms]).max() <= _MOST_SUM:
                return factors.astype(np.int64), terms.astype(np.int64), shift
        raise NotForDoryError("a layer whose scales overflow 32 bits")


@dataclass(frozen=True, eq=False)
class Classifier:
    """The last layer, whose sums stay in 32 bits."""

    weights: Integers
    """[outputs, height, width, channels]"""
    bias: Integers


@dataclass(frozen=True, eq=False)
class Chain:
    in_shape: Shape
    input: InputSpec
    convolutions: tuple[Convolution, ...]
    classifier: Classifier
    output: OutputSpec


@dataclass(frozen=True)
class _Bytes:
    """A buffer of unsigned bytes, each of which stands for the int8 value `step x byte + low`."""

    shape: Shape
    low: int = LOWEST
    step: float = 1.0


def unsigned_chain(network: Int8Network) -> Chain:
    layers, quantisation = list(network.layers), network.output
    ending, count = network.ending, layers[-1].size
    usual: Literal["softmax", "sigmoid"] = "softmax" if count > 1 else "sigmoid"
    if ending == "none" and layers[-1].kind == usual and len(layers) > 1:
        ending, quantisation = usual, layers.pop().inputs[0]
    if ending not in ("none", usual):
        raise NotForDoryError(_UNTAKEN[ending])
    if untaken := [_UNTAKEN[layer.kind] for layer in layers if layer.kind in _UNTAKEN]:
        raise NotForDoryError(untaken[0])

    first = layers[0].in_shape
    is_by_channel = first[2] == network.coefficients > 1
    source = _Bytes(in_shape := first if is_by_channel else (network.frames, network.coefficients, 1))
    convolutions = []
    for index, layer in enumerate(layers):
        if layer.sources != (index - 1 if index else INPUT,):
            raise NotForDoryError("a branch")
        convolution, source = _convolution(layer, source)
        convolutions.append(convolution)

    last = convolutions[-1]
    is_unlimited = (layers[-1].low, layers[-1].high) == (LOWEST, HIGHEST)
    is_dense = last.kernel == last.in_shape[:2] and not (last.is_depthwise or last.is_padded)
    # DORY orders a classifier's weights by the layer before it, so it needs one.
    if is_unlimited and is_dense and len(convolutions) > 1:
        convolutions.pop()
    else:
        identity = np.eye(count, dtype=np.int64).reshape(count, *source.shape)
        last = Convolution(source.shape, identity, np.ones(count), np.zeros(count))
    classifier, step = _classifier(last, (source.low - quantisation.zero_point) / source.step)
    output = OutputSpec(
        kind="probabilities" if ending == "none" else "logits", scale=step * source.step * quantisation.scale
    )
    return Chain(in_shape, _unsigned_input(network.input), tuple(convolutions), classifier, output)


def _unsigned_input(signed: InputSpec) -> InputSpec:
    low, high = np.clip(signed.clamp or (LOWEST, HIGHEST), LOWEST, HIGHEST).tolist()
    return InputSpec(
        scale=signed.scale,
        zero_point=signed.zero_point - LOWEST,
        clamp=(low - LOWEST, high - LOWEST),
        rounding="floor" if signed.rounding == "floor" else "nearest",
    )


def _convolution(layer: Int8Layer, source: _Bytes) -> tuple[Convolution, _Bytes]:
    """The kernels always clamp to 0..255, so that range is laid over the layer's own: a ReLU's, or all of int8."""
    if layer.dilation != (1, 1):
        raise NotForDoryError("a dilated convolution")
    (taken,), given = layer.inputs, layer.output
    result = _Bytes(layer.out_shape, layer.low, max(1, layer.high - layer.low) / HIGHEST_BYTE)
    weights, scales, bias = _weights(layer)
    gains = np.broadcast_to(scales * taken.scale / given.scale / result.step, len(weights))
    spans = ((layer.out_shape[axis] - 1) * layer.stride[axis] + weights.shape[1 + axis] for axis in (0, 1))
    below, right = (max(0, span - layer.padding[axis] - layer.in_shape[axis]) for axis, span in enumerate(spans))
    convolution = Convolution(
        layer.in_shape,
        weights,
        gains * source.step,
        gains * bias + (given.zero_point - result.low) / result.step,
        zero=round((taken.zero_point - source.low) / source.step),
        is_depthwise=weights.shape[3] < layer.in_shape[2],
        stride=layer.stride,
        before=layer.padding,
        after=(below, right),
    )
    if layer.kind == "average_pool" and convolution.is_padded:
        raise NotForDoryError("an average pool with padding")
    if convolution.is_depthwise and not len(weights) == layer.in_shape[2] * weights.shape[3] == layer.in_shape[2]:
        raise NotForDoryError("a grouped convolution, or a depthwise one that multiplies its channels")
    if layer.in_shape[2] != source.shape[2]:
        if layer.in_shape[:2] != (1, 1) or convolution.is_depthwise or convolution.kernel != (1, 1):
            raise NotForDoryError("a reshape that changes the number of channels")
        convolution = replace(convolution, in_shape=source.shape, weights=weights.reshape(-1, *source.shape))
    return convolution, result


def _weights(layer: Int8Layer) -> tuple[Integers, Float64, Integers]:
    """With their scales and the bias. An average becomes a depthwise sum, since DORY's pool rounds down."""
    if layer.weights is None or layer.weight_scales is None:
        kernel = layer.in_shape[:2] if layer.kind == "mean" else layer.kernel
        ones = np.ones((layer.in_shape[2], *kernel, 1), np.int64)
        return ones, np.array([1 / math.prod(kernel)]), np.zeros(1, np.int64)
    bias = np.zeros(1) if layer.bias is None else layer.bias
    return layer.weights.astype(np.int64), layer.weight_scales.astype(np.float64), bias.astype(np.int64)


def _classifier(last: Convolution, shift: float) -> tuple[Classifier, float]:
    """It gives `last`'s outputs plus `shift`, in steps of the returned size: DORY has no scale for each output here."""
    real = last.weights * last.gains[:, None, None, None]
    step = float(max(np.abs(real).max() / HIGHEST, 2 * (np.abs(last.offsets + shift).max() + 1) / _MOST_SUM))
    weights = np.rint(real / step).astype(np.int64)
    bias = np.rint((last.offsets + shift) / step).astype(np.int64) - last.zero * weights.sum(axis=(1, 2, 3))
    return Classifier(weights, bias), step
