"""What each supported ONNX operator becomes in the layer table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from service.firmware.layers import FLOAT_MAX, Kind, Layer, Pair
from service.firmware.onnx_nodes import Node
from service.firmware.table_builder import PADDING, TableBuilder, View, without_border


def _rearrange(_: TableBuilder, node: Node) -> View:
    """Run the operator on the places themselves, moved up so that the zeros that Pad adds come out as PADDING."""
    view = node.activation()
    if node.proto.op_type == "Pad" and np.any(node.constant(2, node.attribute("value", 0))):
        raise node.refusal("it pads with another value than zero")
    places = node.evaluate((view.places - PADDING).astype(np.float32))
    return view.with_places(places.astype(np.int64) + PADDING)


def _unchanged(_: TableBuilder, node: Node) -> View:
    return node.activation()


def _slide(kind: Kind, table: TableBuilder, node: Node) -> View:
    """A convolution or a pool, in one dimension or two."""
    view = node.activation()
    rank = len(view.shape) - 2
    if rank not in (1, 2) or view.shape[0] != 1:
        raise node.refusal(f"its input is {list(view.shape)}, not one example with one or two axes after the channels")

    def pair(values: list[int], filler: int) -> Pair:
        return int(values[0]), int(values[1] if rank == 2 else filler)

    result_shape = node.evaluate(np.zeros(view.shape, np.float32)).shape
    weights = node.constant(1) if kind == "convolution" else None
    kernel = pair(node.attribute("kernel_shape") if weights is None else weights.shape[2:], 1)
    stride, dilation = pair(node.attribute("strides", [1, 1]), 1), pair(node.attribute("dilations", [1, 1]), 1)
    image = view.places.reshape(view.shape[1], view.shape[2], -1).transpose(1, 2, 0)
    out_size = pair(list(result_shape[2:]), 1)

    before = np.array(pair(node.attribute("pads", [0, 0]), 0))
    overhang = (np.array(out_size) - 1) * stride + (np.array(kernel) - 1) * dilation + 1 - image.shape[:2]
    if (automatic := node.attribute("auto_pad", b"")).startswith(b"SAME"):
        before = (np.maximum(overhang, 0) + (automatic == b"SAME_LOWER")) // 2
    after = np.maximum(overhang - before, 0)

    if weights is not None:
        image, border = without_border(image)
        before = before + border
    elif node.attribute("count_include_pad", 0) and (before.any() or after.any()):
        if node.attribute("ceil_mode", 0):
            raise node.refusal("it has both ceil_mode and count_include_pad")
        image = np.pad(image, [*zip(before, after, strict=True), (0, 0)], constant_values=PADDING)
        before = np.zeros(2, int)

    source = table.in_order(view.with_places(image)).buffer
    height, width, channels = image.shape
    out_shape = (*out_size, result_shape[1])
    padding = (int(before[0]), int(before[1]))
    layer = Layer(kind, (source,), (height, width, channels), out_shape, kernel, stride, dilation, padding)
    if weights is not None:
        layer.groups = node.attribute("group", 1)
        layer.kind = "depthwise" if layer.groups == channels == len(weights) else kind
        layer.weights = weights.reshape(layer.groups, -1, channels // layer.groups, *kernel).transpose(3, 4, 0, 2, 1)
        layer.bias = node.constant(2, np.zeros(len(weights)))
    result = table.append(layer)
    return result.with_places(result.places.transpose(2, 0, 1).reshape(result_shape))


def _global_pool(kind: Kind, table: TableBuilder, node: Node) -> View:
    view = node.activation()
    return table.reduce(kind, view, list(range(2, len(view.shape))))


def _reduce(kind: Kind, table: TableBuilder, node: Node) -> View:
    view = node.activation()
    rank = len(view.shape)
    axes = [int(axis) % rank for axis in node.constant(1, node.attribute("axes", []))]
    if not axes and node.attribute("noop_with_empty_axes", 0):
        return view
    axes = axes or list(range(rank))
    result = table.reduce(kind, view, axes)
    return result if node.attribute("keepdims", 1) else result.with_places(result.places.squeeze(tuple(axes)))


def _matmul(table: TableBuilder, node: Node) -> View:
    view, weights = node.activation(), node.constant(1)
    if weights.ndim != 2:
        raise node.refusal(f"its weights are {list(weights.shape)}, not a matrix")
    return table.linear(view, weights)


def _gemm(table: TableBuilder, node: Node) -> View:
    view, weights = node.activation(), node.constant(1)
    view = view.with_places(view.places.T) if node.attribute("transA", 0) else view
    product = table.linear(view, weights.T if node.attribute("transB", 0) else weights)
    return table.affine(product, node.attribute("alpha", 1.0), node.attribute("beta", 1.0) * node.constant(2, 0.0))


def _batch_norm(table: TableBuilder, node: Node) -> View:
    view = node.activation()
    per_channel = (-1, *[1] * (len(view.shape) - 2))
    gain, bias, mean, variance = (node.constant(i).astype(np.float64).reshape(per_channel) for i in range(1, 5))
    scale = gain / np.sqrt(variance + node.attribute("epsilon", 1e-5))
    return table.affine(view, scale, bias - mean * scale)


def _activation_first(node: Node) -> tuple[int, int]:
    return (0, 1) if isinstance(node.inputs[0], View) else (1, 0)


def _add(table: TableBuilder, node: Node) -> View:
    first, second = _activation_first(node)
    if isinstance(node.inputs[second], View):
        return table.add(node.activation(first), node.activation(second))
    return table.affine(node.activation(first), 1, node.constant(second))


def _subtract(table: TableBuilder, node: Node) -> View:
    first, second = _activation_first(node)
    sign = -1 if first else 1
    return table.affine(node.activation(first), sign, -sign * node.constant(second))


def _multiply(table: TableBuilder, node: Node) -> View:
    first, second = _activation_first(node)
    return table.affine(node.activation(first), node.constant(second), 0)


def _divide(table: TableBuilder, node: Node) -> View:
    return table.affine(node.activation(), 1 / node.constant(1).astype(np.float64), 0)


def _relu(table: TableBuilder, node: Node) -> View:
    return table.limit(node.activation(), 0, FLOAT_MAX)


def _clip(table: TableBuilder, node: Node) -> View:
    low = np.asarray(node.constant(1, node.attribute("min", -FLOAT_MAX))).item()
    high = np.asarray(node.constant(2, node.attribute("max", FLOAT_MAX))).item()
    return table.limit(node.activation(), max(low, -FLOAT_MAX), min(high, FLOAT_MAX))


def _over_classes(node: Node) -> View:
    view = node.activation()
    # The shares add up to 1 only if the axis spans all the numbers.
    uniform = node.evaluate(np.zeros(view.shape, np.float32))
    share = np.exp(uniform) if node.proto.op_type == "LogSoftmax" else uniform
    if not np.isclose(share.sum(), 1, atol=0.01):
        raise node.refusal("it runs along one axis of a larger tensor")
    return view


def _softmax(table: TableBuilder, node: Node) -> View:
    return table.elementwise("softmax", _over_classes(node))


def _log_softmax(_: TableBuilder, node: Node) -> View:
    """The table ends in a softmax, which gives the same for logits as for log-probabilities."""
    if node.proto.output[0] != node.model.graph.output[0].name:
        raise node.refusal("it is not the last node")
    return _over_classes(node)


def _sigmoid(table: TableBuilder, node: Node) -> View:
    return table.elementwise("sigmoid", node.activation())


def _concat(table: TableBuilder, node: Node) -> View:
    return table.concatenate([node.activation(index) for index in range(len(node.inputs))], node.attribute("axis"))


OPERATORS: dict[str, Callable[[TableBuilder, Node], View]] = {
    "Conv": partial(_slide, "convolution"),
    "AveragePool": partial(_slide, "average_pool"),
    "MaxPool": partial(_slide, "max_pool"),
    "GlobalAveragePool": partial(_global_pool, "average_pool"),
    "GlobalMaxPool": partial(_global_pool, "max_pool"),
    "ReduceMean": partial(_reduce, "average_pool"),
    "ReduceMax": partial(_reduce, "max_pool"),
    "MatMul": _matmul,
    "Gemm": _gemm,
    "BatchNormalization": _batch_norm,
    "Add": _add,
    "Concat": _concat,
    "Sub": _subtract,
    "Mul": _multiply,
    "Div": _divide,
    "Relu": _relu,
    "Clip": _clip,
    "Softmax": _softmax,
    "LogSoftmax": _log_softmax,
    "Sigmoid": _sigmoid,
    **dict.fromkeys(("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Gather", "Pad"), _rearrange),
    **dict.fromkeys(("Identity", "Dropout"), _unchanged),
}
