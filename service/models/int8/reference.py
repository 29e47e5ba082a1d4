"""An int8 network run in numpy, with the bytes that the firmware and TensorFlow Lite Micro give."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.models.conversions import to_probabilities
from service.models.int8 import arithmetic
from service.models.int8.arithmetic import Wide
from service.models.int8.network import INPUT, LOWEST, Int8, Int8Layer, Int8Network, Pair, Shape
from service.models.spec import OutputSpec

_WINDOWS_AT_ONCE = 32


class Geometry(Protocol):
    @property
    def in_shape(self) -> Shape: ...
    @property
    def out_shape(self) -> Shape: ...
    @property
    def kernel(self) -> Pair: ...
    @property
    def stride(self) -> Pair: ...
    @property
    def dilation(self) -> Pair: ...
    @property
    def padding(self) -> Pair: ...


def activations(network: Int8Network, inputs: Int8) -> list[Int8]:
    """Each layer's output [n, height, width, channels], for inputs [n, frames, coefficients]."""
    buffers = {INPUT: inputs}
    for index, layer in enumerate(network.layers):
        buffers[index] = run_layer(layer, [buffers[source] for source in layer.sources])
    return list(buffers.values())[1:]


def outputs(network: Int8Network, inputs: Int8) -> Int8:
    """The last layer's bytes, [n, labels]."""
    parts = np.split(inputs, range(_WINDOWS_AT_ONCE, len(inputs), _WINDOWS_AT_ONCE))
    return np.concatenate([activations(network, part)[-1].reshape(len(part), -1) for part in parts])


def scores(network: Int8Network, inputs: Int8) -> Float32:
    """Probabilities [n, labels]."""
    return probabilities(network, outputs(network, inputs))


def probabilities(network: Int8Network, last_bytes: NDArray[Any]) -> Float32:
    real = ((last_bytes.astype(np.float64) - network.output.zero_point) * network.output.scale).astype(np.float32)
    if network.ending == "sigmoid":
        return to_probabilities(real.reshape(-1, 1), OutputSpec()).reshape(real.shape)
    return to_probabilities(real, OutputSpec(kind="logits" if network.ending == "softmax" else "probabilities"))


def run_layer(layer: Int8Layer, sources: list[Int8]) -> Int8:
    centred = [
        source.reshape(len(source), *layer.in_shape).astype(np.int64) - int(how.zero_point)
        for source, how in zip(sources, layer.inputs, strict=True)
    ]
    return np.clip(_unlimited(layer, *centred), layer.low, layer.high).astype(np.int8).reshape(-1, *layer.out_shape)


def taps(layer: Geometry, image: NDArray[Any], filler: float = 0) -> NDArray[Any]:
    """What each output pixel reads of `image` [n, ...], as [n, pixels, kernel y x kernel x, channels]."""
    height, width, channels = layer.in_shape
    rows, columns = (
        np.add.outer(np.arange(size) * stride - before, np.arange(kernel) * dilation)
        for size, stride, before, kernel, dilation in zip(
            layer.out_shape[:2], layer.stride, layer.padding, layer.kernel, layer.dilation, strict=True
        )
    )
    y, x = rows[:, None, :, None], columns[None, :, None, :]
    places = np.where((y >= 0) & (y < height) & (x >= 0) & (x < width), y * width + x, -1)
    pixels = np.pad(image.reshape(len(image), -1, channels), [(0, 0), (0, 1), (0, 0)], constant_values=filler)
    return pixels[:, places.reshape(len(rows) * len(columns), -1)]


def weighted_sums(read: NDArray[Any], weights: NDArray[Any], groups: int) -> NDArray[np.float64]:
    """[n, pixels, outputs], from `taps` and weights [outputs, ...]. Doubles hold an int8 layer's sums exactly."""
    count, pixels, size, _ = read.shape
    patches = read.reshape(count * pixels, size, groups, -1).transpose(2, 0, 1, 3).reshape(groups, count * pixels, -1)
    matrices = weights.reshape(groups, len(weights) // groups, -1).swapaxes(1, 2)
    return (patches.astype(np.float64) @ matrices.astype(np.float64)).swapaxes(0, 1).reshape(count, pixels, -1)


def _unlimited(layer: Int8Layer, first: Wide, second: Wide | None = None) -> NDArray[Any]:
    """The inputs come less their zero points."""
    zero, flat = int(layer.output.zero_point), first.reshape(len(first), -1)
    match layer.kind:
        case "gather":
            return np.pad(flat, [(0, 0), (0, 1)])[:, layer.indices] + zero
        case "softmax":
            return arithmetic.softmax(flat, layer.inputs[0].scale)
        case "sigmoid":
            return arithmetic.sigmoid_table(layer.inputs[0])[flat + int(layer.inputs[0].zero_point) - LOWEST]
        case "max_pool":
            return taps(layer, first + zero, LOWEST).max(axis=2)
        case "average_pool":
            sums = taps(layer, first + zero).sum(axis=2)
            counts = np.maximum(taps(layer, np.ones_like(first[:1])).sum(axis=2), 1)
            return np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
    fixed, shifts = arithmetic.layer_multipliers(layer)
    if second is not None:
        terms = zip((first, second), fixed, shifts, strict=False)
        total = np.add(*(arithmetic.rescaled(term << arithmetic.ADD_HEADROOM, *how) for term, *how in terms))
        return arithmetic.rescaled(total, fixed[2], shifts[2]) + zero
    if layer.weights is None:
        sums = first.sum(axis=(1, 2))
    else:
        sums = weighted_sums(taps(layer, first), layer.weights, layer.groups).astype(np.int64) + np.asarray(layer.bias)
    return arithmetic.rescaled(sums, fixed, shifts) + zero
