"""Each layer's parameters, multiply-accumulates and activation memory, from the tensors of one real run."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import onnx
from numpy.typing import NDArray

from service.models.attributes import node_attributes

# A board gives these no memory of their own: their output is their input under another shape.
_VIEWS = {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Dropout"}
# Which input holds the weights.
_CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "FusedConv": 1, "QLinearConv": 3}
_PRODUCTS = {"MatMul", "MatMulInteger", "QLinearMatMul", "Gemm", "QGemm"}
_RECURRENT = {"RNN", "GRU", "LSTM"}
# Their further inputs are settings, not parameters.
_UNLEARNED = {*_VIEWS, "QuantizeLinear", "DequantizeLinear", "Clip", "Pad", "Resize", "Slice"}
# The other inputs of quantised operators are scales and zero points.
_QUANTISED_OPERANDS = {"QLinearConv": (3, 8), "QGemm": (3, 6)} | dict.fromkeys(
    ("QLinearMatMul", "QLinearAdd", "QLinearMul"), (0, 3)
)
_UNCOUNTED = {"Einsum", "Loop", "Scan", "If", "Attention", "DynamicQuantizeLSTM"}


@dataclass(frozen=True)
class LayerCost:
    name: str
    operator: str
    output_shape: tuple[int, ...]
    parameters: int
    parameter_bytes: int
    macs: int | None
    """None for an operator whose arithmetic is not counted."""
    activation_bytes: int
    """Of its own outputs."""
    live_bytes: int
    """Of every activation that must exist while it runs."""


def layer_costs(graph: onnx.GraphProto, sources: Collection[str], values: dict[str, NDArray[Any]]) -> list[LayerCost]:
    """For each node that computes on the input's numbers. `values` holds every tensor, stored or computed."""
    stored = {tensor.name: {tensor.name} for tensor in graph.initializer}
    """For each constant, the stored tensors that it is made from."""
    buffers = {source: source for source in sources}
    """For each activation, the one whose memory it uses."""
    layers = []
    for node in graph.node:
        outputs = [name for name in node.output if name in values]
        if node.op_type not in ("Shape", "Size") and any(name in buffers for name in node.input):
            layers.append(node)
            is_view = node.op_type in _VIEWS and node.input[0] in buffers
            buffers |= {name: buffers[node.input[0]] if is_view else name for name in outputs}
        else:
            made_from = {part for name in _learned_inputs(node) for part in stored.get(name, ())}
            stored |= {name: {name} if node.op_type == "Constant" else made_from for name in outputs}

    last_use = {buffers[name]: index for index, node in enumerate(layers) for name in node.input if name in buffers}
    last_use |= {buffers[output.name]: len(layers) for output in graph.output if output.name in buffers}
    costs, live, counted = [], set(sources), set[str]()
    for index, node in enumerate(layers):
        own = {name for name in node.output if buffers.get(name) == name}
        live = {name for name in live if last_use.get(name, -1) >= index} | own
        parts = {part for name in _learned_inputs(node) for part in stored.get(name, ())} - counted
        counted |= parts
        weights = [values[part] for part in parts if values[part].dtype.name != "int64"]
        result = next(values[name] for name in node.output if name in values)
        costs.append(
            LayerCost(
                node.name,
                node.op_type,
                result.shape,
                parameters=sum(tensor.size for tensor in weights),
                parameter_bytes=sum(tensor.nbytes for tensor in weights),
                macs=_macs(node, values, result.size),
                activation_bytes=sum(values[name].nbytes for name in own),
                live_bytes=sum(values[name].nbytes for name in live),
            )
        )
    return costs


def _learned_inputs(node: onnx.NodeProto) -> list[str]:
    if node.op_type.startswith("QLinear") or node.op_type == "QGemm":
        return [node.input[index] for index in _QUANTISED_OPERANDS.get(node.op_type, ()) if index < len(node.input)]
    return list(node.input[:1] if node.op_type in _UNLEARNED else node.input)


def _macs(node: onnx.NodeProto, values: dict[str, NDArray[Any]], n_outputs: int) -> int | None:
    def shape(index: int) -> tuple[int, ...]:
        return values[node.input[index]].shape

    if node.op_type in _CONVOLUTIONS:
        return n_outputs * math.prod(shape(_CONVOLUTIONS[node.op_type])[1:])
    if node.op_type == "ConvTranspose":
        return math.prod(shape(0)) * math.prod(shape(1)[1:])
    if node.op_type in _PRODUCTS:
        is_transposed = node_attributes(node).get("transA")
        return n_outputs * shape(0)[0 if is_transposed else -1]
    if node.op_type in _RECURRENT:
        return math.prod(shape(0)[:2]) * (math.prod(shape(1)) + math.prod(shape(2)))
    return None if node.op_type in _UNCOUNTED else 0
