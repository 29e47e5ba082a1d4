"""A chain as ONNX, in the form that DORY's NEMO frontend recognises. It runs, with the bytes that the kernels give."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from service.convert.exporting.dory.layers import HIGHEST_BYTE, Chain, Convolution
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.int8.network import Shape

INPUT_NAME, OUTPUT_NAME = "input", "output"
# DORY reads Clip's limits from attributes, which later opsets lack.
_OPSET = 10
_IR_VERSION = 5


class _NumberedGraph(GraphBuilder):
    """DORY orders tensors by their names, read as numbers, and tells weights from biases by theirs."""

    def op(self, op_type: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        return super().op(op_type, *inputs, output=output or str(len(self.nodes) + 1), **attributes)

    def named(self, role: str, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"{len(self.nodes) + 1}.{role}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def read_as(self, tensor: str, shape: Shape, wanted: Shape) -> str:
        """DORY passes over a Reshape, and takes each layer's sizes from that layer's own input."""
        return tensor if shape == wanted else self.reshape(tensor, 0, *_channels_first(wanted))


def integer_graph(chain: Chain) -> tuple[onnx.ModelProto, list[str]]:
    """Also the tensor that each of DORY's layers writes."""
    graph, written = _NumberedGraph(), []
    tensor, shape = INPUT_NAME, chain.in_shape
    for layer in chain.convolutions:
        tensor, shape = _add_layer(graph, graph.read_as(tensor, shape, layer.in_shape), layer), layer.out_shape
        written.append(tensor)
    # DORY reads a square matrix as [inputs, outputs] whatever transB says, and reorders it for its own layout.
    matrix = chain.classifier.weights.reshape(-1, *shape).transpose(3, 1, 2, 0).reshape(-1, len(chain.classifier.bias))
    tensor = graph.op("Flatten", tensor)
    graph.op(
        "Gemm", tensor, graph.named("weight", matrix), graph.named("bias", chain.classifier.bias), output=OUTPUT_NAME
    )
    source = float_tensor(INPUT_NAME, "n", *_channels_first(chain.in_shape))
    proto = graph.model("integer_network", source, float_tensor(OUTPUT_NAME, "n", matrix.shape[1]))
    proto.ir_version = _IR_VERSION
    proto.opset_import[0].CopyFrom(helper.make_opsetid("", _OPSET))
    return proto, [*written, OUTPUT_NAME]


def _add_layer(graph: _NumberedGraph, tensor: str, layer: Convolution) -> str:
    factors, terms, shift = layer.requantisation()
    tensor = graph.op(
        "Conv",
        tensor,
        graph.named("weight", layer.weights.transpose(0, 3, 1, 2)),
        dilations=(1, 1),
        group=layer.in_shape[2] if layer.is_depthwise else 1,
        kernel_shape=layer.kernel,
        pads=layer.before + layer.after,
        strides=layer.stride,
    )
    # The products outgrow float32. Div differs from the kernels' shift only below zero, where Clip hides it.
    tensor = graph.op("Cast", tensor, to=onnx.TensorProto.INT64)
    tensor = graph.op("Mul", tensor, graph.named("kappa", factors[:, None, None], np.int64))
    tensor = graph.op("Add", tensor, graph.named("lambda", terms[:, None, None], np.int64))
    tensor = graph.op("Mul", tensor, graph.named("factor", 1, np.int64))
    tensor = graph.op("Div", tensor, graph.named("divisor", 2**shift, np.int64))
    return graph.op("Clip", graph.op("Cast", tensor, to=onnx.TensorProto.FLOAT), min=0.0, max=float(HIGHEST_BYTE))


def _channels_first(shape: Shape) -> Shape:
    return shape[2], shape[0], shape[1]
