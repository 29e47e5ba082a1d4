"""Reads a graph that is a chain of unpadded convolutions along time, an average and a linear layer."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import numpy_helper

from frontend_dsp.arrays import Float32
from service.models.attributes import node_attributes

_HEAD = ["GlobalAveragePool", "Flatten", "Gemm"]


@dataclass(frozen=True)
class TemporalLayer:
    """It turns rows [time, channels] into rows."""

    weight: Float32
    """[kernel, inputs, outputs], or [kernel, channels] if it is depthwise."""
    bias: Float32
    stride: int
    relu: bool = False

    @property
    def kernel(self) -> int:
        return len(self.weight)

    def reach(self, outputs: int) -> int:
        """The rows that `outputs` rows are computed from."""
        return (outputs - 1) * self.stride + self.kernel


def temporal_layers(graph: onnx.GraphProto, frames: int, coefficients: int, hop: int) -> list[TemporalLayer] | None:
    """Layers through which a `hop` of frames moves whole rows, and the last by one; None if there are none such."""
    nodes, layers, tensor = list(graph.node), list[TemporalLayer](), graph.input[0].name
    if [node.op_type for node in nodes[-3:]] != _HEAD:
        return None
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in nodes:
        if node.input[:1] != [tensor] or not all(name in known for name in node.input[1:]):
            return None
        tensor = node.output[0]
    for node in nodes[:-3]:
        if node.op_type == "Relu" and layers:
            layers[-1] = replace(layers[-1], relu=True)
            continue
        layer = _convolution(node, known, 1 if layers else coefficients) if node.op_type == "Conv" else None
        if layer is None or hop % layer.stride or layer.kernel < layer.stride:
            return None
        layers.append(layer)
        frames, hop = (frames - layer.kernel) // layer.stride + 1, hop // layer.stride
    if not layers or frames < hop:
        return None
    given, (weight, *bias) = node_attributes(nodes[-1]), (known[name] for name in nodes[-1].input[1:])
    weight = (weight.T if given.get("transB") else weight) * given.get("alpha", 1) / frames
    offsets = np.zeros(weight.shape[1], np.float32) + (bias[0].ravel() * given.get("beta", 1) if bias else 0)
    return [*layers, TemporalLayer(np.stack([weight] * frames), offsets, hop)]


def _convolution(node: onnx.NodeProto, known: dict[str, Float32], width: int) -> TemporalLayer | None:
    given, (weight, *bias) = node_attributes(node), (known[name] for name in node.input[1:])
    groups = given.get("group", 1)
    is_plain = (
        not any(given.get("pads", []))
        and given.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID")
        and set(given.get("dilations", [1])) == {1}
        and weight.shape[3:] == (width,)
        and (groups == 1 or weight.shape[:2] == (groups, 1))
    )
    if not is_plain:
        return None
    outputs, _, kernel, _ = weight.shape
    rows = weight.transpose(2, 1, 3, 0).reshape((kernel, -1, outputs) if groups == 1 else (kernel, outputs))
    return TemporalLayer(rows, bias[0] if bias else np.zeros(outputs, np.float32), given.get("strides", [1])[0])
