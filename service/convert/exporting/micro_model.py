"""An int8 network as a file for TensorFlow Lite Micro, in operators that its older releases compute correctly too."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.convert.exporting.int8_models import check_follows, exporting
from service.errors import ModelError
from service.firmware.int8.probes import probe_features
from service.models.int8.arithmetic import PROBABILITY
from service.models.int8.network import HIGHEST, INPUT, LOWEST, Int8Layer, Int8Network
from service.models.keyword_model import KeywordModel
from service.models.runtime import Quantisation
from service.models.saving import described
from service.models.spec import OutputSpec
from service.models.tflite.flatbuffer import operator_names, unpacked
from service.models.tflite.model import LiteModel
from service.models.tflite.vetting import require_runtime
from service.models.tflite.writing import LiteGraph, Tensor
from service.models.windowed import WindowedModel

_ACTIVATIONS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_FUSING = {"convolution", "depthwise", "linear", "average_pool", "max_pool", "add"}
_IRREGULAR_RESOLVER_NAMES = {"PADV2": "PadV2"}


def export_micro_model(model: KeywordModel) -> LiteModel:
    """From int8 [1, frames, coefficients, 1] to int8 [1, labels], with the model's description."""
    with exporting(model, "TensorFlow Lite Micro") as (source, network):
        require_runtime("the result", on_intel_mac="use a Linux container")
        exported = lite_model(source, network)
        check_follows(exported, source, probe_features(source))
    return exported


def lite_model(model: WindowedModel, network: Int8Network) -> LiteModel:
    graph, count = LiteGraph(), network.layers[-1].size
    reader = next(layer for layer in network.layers if INPUT in layer.sources)
    shape = (1, network.frames, network.coefficients, 1)
    buffers = {INPUT: graph.activation(shape, reader.inputs[reader.sources.index(INPUT)])}
    for index, layer in enumerate(network.layers):
        buffers[index] = _add_layer(graph, layer, [buffers[source] for source in layer.sources])
    result, how = _read_as(graph, buffers[len(network.layers) - 1], (1, count), network.output), network.output
    gives_logits = network.ending == ("softmax" if count > 1 else "sigmoid")
    if network.ending != "none" and not gives_logits:
        result, how = _to_probabilities(graph, result, network.ending), PROBABILITY
    output = OutputSpec(kind="logits" if gives_logits else "probabilities", scale=how.scale, zero_point=how.zero_point)
    spec = model.spec.with_changes(input=network.input, output=output)
    return LiteModel(model.name, described(graph.packed(buffers[INPUT], result), spec), spec)


def resolver_calls(data: bytes) -> list[str]:
    """The methods of `MicroMutableOpResolver` that register the file's operators."""
    names = operator_names(unpacked(data))
    return [f"Add{_IRREGULAR_RESOLVER_NAMES.get(name) or name.title().replace('_', '')}" for name in names]


def _read_as(graph: LiteGraph, tensor: Tensor, shape: tuple[int, ...], how: Quantisation) -> Tensor:
    if (tensor.shape, tensor.quantisation) == (shape, how):
        return tensor
    return graph.op("RESHAPE", [tensor, graph.integers(shape)], shape, how, "Reshape", newShape=list(shape))


def _add_layer(graph: LiteGraph, layer: Int8Layer, buffers: list[Tensor]) -> Tensor:
    is_flat = layer.kind in ("softmax", "sigmoid") or _is_fully_connected(layer)
    in_shape = (1, math.prod(layer.in_shape)) if is_flat else (1, *layer.in_shape)
    sources = [_read_as(graph, buffer, in_shape, how) for buffer, how in zip(buffers, layer.inputs, strict=True)]
    activation = _activation(layer) if layer.kind in _FUSING else None
    fused = {"fusedActivationFunction": graph.code("ActivationFunctionType", activation or "NONE")}
    shape, source = (1, *layer.out_shape), sources[0]
    match layer.kind:
        case "softmax" | "sigmoid":
            result = _to_probabilities(graph, source, layer.kind)
        case "gather":
            result = _gather(graph, layer, source)
        case "mean":
            result = graph.op("MEAN", [source, graph.integers([1, 2])], shape, layer.output, "Reducer", keepDims=True)
        case "add":
            result = graph.op("ADD", sources, shape, layer.output, "Add", **fused)
        case "average_pool" | "max_pool":
            source, window = _window(graph, layer, source)
            window |= {"filterHeight": layer.kernel[0], "filterWidth": layer.kernel[1]}
            result = graph.op(f"{layer.kind.upper()}_2D", [source], shape, layer.output, "Pool2D", **window, **fused)
        case _:
            result = _weighted(graph, layer, source, fused)
    for name, limit, idle in (("MAXIMUM", layer.low, LOWEST), ("MINIMUM", layer.high, HIGHEST)):
        if not activation and limit != idle:
            bound = graph.constant(np.array([limit], np.int8), [layer.output.scale], layer.output.zero_point)
            result = graph.op(name, [result, bound], result.shape, layer.output, "MaximumMinimum")
    return result


def _is_fully_connected(layer: Int8Layer) -> bool:
    """Older releases give all of FULLY_CONNECTED's outputs the first scale, so with several it becomes a CONV_2D."""
    return layer.kind == "linear" and layer.weight_scales is not None and len(layer.weight_scales) == 1


def _activation(layer: Int8Layer) -> str | None:
    """The fused activation that has the layer's limits."""
    for name, limits in _ACTIVATIONS.items():
        steps = np.array(limits, np.float32) / np.float32(layer.output.scale)
        rounded = np.sign(steps) * np.floor(np.abs(steps) + 0.5) + layer.output.zero_point
        if np.clip(rounded, LOWEST, HIGHEST).tolist() == [layer.low, layer.high]:
            return name
    return None


def _to_probabilities(graph: LiteGraph, source: Tensor, kind: str) -> Tensor:
    if kind == "softmax":
        return graph.op("SOFTMAX", [source], source.shape, PROBABILITY, "Softmax", beta=1.0)
    return graph.op("LOGISTIC", [source], source.shape, PROBABILITY)


def _weighted(graph: LiteGraph, layer: Int8Layer, source: Tensor, fused: dict[str, Any]) -> Tensor:
    assert layer.weights is not None
    assert layer.weight_scales is not None
    weights, count, channels = layer.weights, len(layer.weights), layer.in_shape[2]
    scales = layer.weight_scales if _is_fully_connected(layer) else np.broadcast_to(layer.weight_scales, count)
    bias = np.zeros(count, np.int32) if layer.bias is None else layer.bias.astype(np.int32)
    sums = graph.constant(bias, scales * np.float32(layer.inputs[0].scale))
    if _is_fully_connected(layer):
        inputs = [source, graph.constant(weights.reshape(count, -1), scales), sums]
        return graph.op("FULLY_CONNECTED", inputs, (1, count), layer.output, "FullyConnected", **fused)
    source, options = _window(graph, layer, source)
    options |= {"dilationHFactor": layer.dilation[0], "dilationWFactor": layer.dilation[1], **fused}
    shape = (1, *layer.out_shape)
    if layer.kind == "depthwise" and layer.groups == channels:
        inputs = [source, graph.constant(weights.transpose(3, 1, 2, 0), scales, axis=3), sums]
        options["depthMultiplier"] = count // channels
        return graph.op("DEPTHWISE_CONV_2D", inputs, shape, layer.output, "DepthwiseConv2D", **options)
    inputs = [source, graph.constant(_ungrouped(weights, layer.groups), scales), sums]
    return graph.op("CONV_2D", inputs, shape, layer.output, "Conv2D", **options)


def _ungrouped(weights: NDArray[np.int8], groups: int) -> NDArray[np.int8]:
    """With zeros for the other groups' inputs: not every port's CONV_2D knows groups."""
    is_own = np.eye(groups, dtype=np.int8).repeat(len(weights) // groups, axis=0).repeat(weights.shape[3], axis=1)
    return np.tile(weights, groups) * is_own[:, None, None, :]


def _window(graph: LiteGraph, layer: Int8Layer, source: Tensor) -> tuple[Tensor, dict[str, Any]]:
    """The layer's input, padded beforehand unless SAME or VALID says how; and its options."""
    sizes, outputs, before = np.array(layer.in_shape[:2]), np.array(layer.out_shape[:2]), np.array(layer.padding)
    reach = (outputs - 1) * layer.stride + (np.array(layer.kernel) - 1) * layer.dilation + 1
    after = np.maximum(reach - before - sizes, 0)
    is_padded = before.any() or after.any()
    is_same = (outputs == -(-sizes // layer.stride)).all() and (before == np.maximum(reach - sizes, 0) // 2).all()
    if is_padded and not is_same:
        if layer.kind == "average_pool":
            raise ModelError("its average pool is padded in a way that TensorFlow Lite lacks; pad it as SAME does")
        source = _padded(graph, source, [(0, 0), *zip(before, after, strict=True), (0, 0)], layer.kind == "max_pool")
    padding = graph.code("Padding", "SAME" if is_padded and is_same else "VALID")
    return source, {"padding": padding, "strideH": layer.stride[0], "strideW": layer.stride[1]}


def _padded(graph: LiteGraph, source: Tensor, widths: list[tuple[int, int]], with_lowest: bool = False) -> Tensor:
    shape = tuple(int(size + sum(width)) for size, width in zip(source.shape, widths, strict=True))
    how, inputs = source.quantisation, [source, graph.integers(widths)]
    assert how
    if not with_lowest:
        return graph.op("PAD", inputs, shape, how, "Pad")
    filler = graph.constant(np.array([LOWEST], np.int8), [how.scale], how.zero_point)
    return graph.op("PADV2", [*inputs, filler], shape, how, "PadV2")


def _gather(graph: LiteGraph, layer: Int8Layer, source: Tensor) -> Tensor:
    assert layer.indices is not None
    size, indices = math.prod(layer.in_shape), layer.indices.ravel()
    for order in itertools.permutations((1, 2, 3)):
        moved = np.arange(size).reshape(source.shape).transpose(0, *order)
        if np.array_equal(moved.ravel(), indices):
            return graph.op("TRANSPOSE", [source, graph.integers([0, *order])], moved.shape, layer.output, "Transpose")
    source = _read_as(graph, source, (1, size), layer.output)
    if (indices < 0).any():
        source = _padded(graph, source, [(0, 0), (0, 1)])
    places = graph.integers(np.where(indices < 0, size, indices))
    return graph.op("GATHER", [source, places], (1, len(indices)), layer.output, "Gather", axis=1)
