"""A model's ONNX graph, walked into a layer table that ends in probabilities."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from service.firmware.layers import FirmwareError, LayerTable
from service.firmware.onnx_nodes import Node, Value
from service.firmware.operators import OPERATORS
from service.firmware.table_builder import TableBuilder, View
from service.models.model import Model
from service.models.windowed import WindowedModel

Operators = Mapping[str, Callable[[Any, Node], View]]
"""Each takes the table and a node."""

MAX_WEIGHTS = 4_000_000
# Places pass through onnxruntime as float32, which counts exactly up to here.
MAX_ACTIVATION = 1 << 24
_FLOAT_MODEL = "the example firmware computes in float32, so give it the float model that this one was made from"


def layer_table(model: Model) -> LayerTable:
    if model.network.input_dtype != np.float32:
        raise FirmwareError(f"the input of {model.name} is {model.network.input_dtype}: {_FLOAT_MODEL}")
    proto = model.graph()
    weights = sum(int(np.prod(tensor.dims)) for tensor in proto.graph.initializer)
    if weights > MAX_WEIGHTS:
        raise FirmwareError(f"{model.name} has {weights:,} weights, over the limit of {MAX_WEIGHTS:,} for firmware")

    table = TableBuilder(one_example(model))
    outputs = walk(proto, table, model.network.input_name, OPERATORS)

    how = model.spec.output
    outputs = table.affine(outputs, how.scale, -how.zero_point * how.scale)
    if how.kind == "probabilities":
        outputs = table.limit(outputs, 0, 1)
    else:
        outputs = table.elementwise("sigmoid" if len(model.spec.labels) == 1 else "softmax", outputs)
    scores = table.in_order(outputs).buffer
    return LayerTable(table.layers, table.input.places.size, scores)


def one_example(model: WindowedModel) -> tuple[int, ...]:
    """The shape of the graph's input for one window."""
    if len(model.network.input_shape) == len(model.example_shape):
        return model.example_shape
    if model.network.input_shape[0] not in (1, None):
        raise FirmwareError(f"{model.name} takes a fixed batch of several examples; export it for a batch of 1")
    return (1, *model.example_shape)


def walk(proto: onnx.ModelProto, table: TableBuilder, input_name: str, operators: Operators) -> View:
    """Add the graph's layers to `table`, and return its output."""
    graph = proto.graph
    output_name = graph.output[0].name
    nodes = _needed_nodes(graph, output_name)
    readers = Counter(name for node in nodes if node.op_type != "Shape" for name in node.input)
    values: dict[str, Value] = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    values[input_name] = table.input
    for node_proto in nodes:
        node = Node(node_proto, [values.get(name) for name in node_proto.input], proto)
        name, value = node_proto.output[0], _apply(table, node, operators)
        if isinstance(value, View) and readers[name] > 1:
            value = dataclasses.replace(value, is_private=False)
        values[name] = value
        if missing := [name for name in node_proto.output[1:] if name and (readers[name] or name == output_name)]:
            raise node.refusal(f"its further output {missing[0]} is used")
    result = values[output_name]
    if not isinstance(result, View):
        raise FirmwareError("the model's output does not depend on its input; export it again")
    return result


def _needed_nodes(graph: onnx.GraphProto, output_name: str) -> list[onnx.NodeProto]:
    """The nodes that the output depends on, each after those that it reads."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    order: dict[int, None] = {}
    pending = [makers[output_name]] if output_name in makers else []
    while pending:
        sources = [makers[name] for name in graph.node[pending[-1]].input if name in makers]
        if waiting := [source for source in sources if source not in order]:
            pending.append(waiting[0])
        else:
            order[pending.pop()] = None
    return [graph.node[index] for index in order]


def _apply(table: TableBuilder, node: Node, operators: Operators) -> Value:
    operator = node.proto.op_type
    if not any(isinstance(value, View) for value in node.inputs):
        return node.evaluate()
    if operator == "Shape":
        return node.evaluate(np.zeros(node.activation().shape, np.float32))
    if operator in ("QuantizeLinear", "DequantizeLinear") and operator not in operators:
        raise FirmwareError(f"the model quantises its activations ({operator}): {_FLOAT_MODEL}")
    if operator not in operators or node.proto.domain not in ("", "ai.onnx"):
        raise node.refusal(f"it knows only {', '.join(sorted(operators))}")
    result = operators[operator](table, node)
    if result.places.size >= MAX_ACTIVATION:
        raise node.refusal(f"its output has {result.places.size:,} numbers, and the limit is {MAX_ACTIVATION:,}")
    return result
