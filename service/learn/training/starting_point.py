"""The layers and weights of a model that `train` made, read back to be fine-tuned."""

from dataclasses import dataclass

from onnx import numpy_helper

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.learn.training.architectures import Convolution
from service.models.attributes import node_attributes
from service.models.model import Model


@dataclass(frozen=True)
class StartingPoint:
    shapes: list[Convolution]
    weights: list[tuple[Float32, Float32]]
    classes: dict[str, tuple[Float32, float]]
    """The last layer's weights and bias, by label."""


def read_starting_point(model: Model) -> StartingPoint:
    if model.spec.phrases:
        raise ModelError(
            f"{model.name} has taught phrases, which fine-tuning would lose; use 'kwscope adapt', or the shipped model"
        )
    graph = model.graph().graph
    *body, last = graph.node
    operators = [node.op_type for node in graph.node]
    is_ours = set(operators[:-3]) == {"Conv", "Relu"} and operators[-3:] == ["GlobalAveragePool", "Flatten", "Gemm"]
    if not model.spec.training or not is_ours:
        raise ModelError(
            f"{model.name} is not a float model from 'kwscope train', so it cannot be fine-tuned; try 'kwscope adapt'"
        )
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    shapes, weights = [], []
    for node, following in zip(body, operators[1:], strict=True):
        if node.op_type == "Conv":
            weight, bias = known[node.input[1]], known[node.input[2]]
            given = node_attributes(node)
            sizes = (tuple(given.get(name, [0, 0])[:2]) for name in ("kernel_shape", "strides", "pads"))
            kernel, stride, padding = sizes
            inputs = weight.shape[1] * given["group"]
            shapes.append(
                Convolution(inputs, len(weight), kernel, stride, padding, given["group"], following == "Relu")
            )
            weights.append((weight, bias))
    rows = zip(known[last.input[1]], known[last.input[2]].tolist(), strict=True)
    return StartingPoint(shapes, weights, dict(zip(model.spec.labels, rows, strict=True)))
