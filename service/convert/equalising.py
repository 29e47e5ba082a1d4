"""Rescaling the channels between convolutions, so that one int8 scale suits them all. The outputs stay the same."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from service.models.network import Network

_MOST_GAIN = 16


def equalise(proto: onnx.ModelProto, inputs: Sequence[NDArray[Any]]) -> None:
    """Changes `proto`'s weights in place. `inputs` are fed to it to find each channel's range."""
    graph = proto.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    readers: defaultdict[str, list[onnx.NodeProto | None]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    for output in graph.output:
        readers[output.name].append(None)

    def only_reader(name: str) -> onnx.NodeProto | None:
        return readers[name][0] if len(readers[name]) == 1 else None

    def owns_its_weights(node: onnx.NodeProto) -> bool:
        return node.op_type == "Conv" and all(name in weights and only_reader(name) for name in node.input[1:])

    for maker in filter(owns_its_weights, graph.node):
        reader = only_reader(maker.output[0])
        if reader and reader.op_type == "Relu":
            reader = only_reader(reader.output[0])
        if not reader or not owns_its_weights(reader):
            continue
        peaks = _channel_peaks(proto, reader.input[0], inputs)
        gains = (peaks.max() + 1e-9) / (peaks + 1e-9)
        kernels = numpy_helper.to_array(weights[reader.input[1]])
        # A kernel that reads several channels has one scale for them, so it takes half of the unevenness.
        gains = np.minimum(gains if kernels.shape[1] == 1 else np.sqrt(gains), _MOST_GAIN)
        for name in maker.input[1:]:
            _scale(weights[name], gains)
        by_group = gains.reshape(-1, kernels.shape[1])
        _scale(weights[reader.input[1]], 1 / by_group.repeat(len(kernels) // len(by_group), axis=0))


def _channel_peaks(proto: onnx.ModelProto, tensor: str, inputs: Sequence[NDArray[Any]]) -> NDArray[Any]:
    tapped = onnx.ModelProto()
    tapped.CopyFrom(proto)
    tapped.graph.output.insert(0, helper.make_empty_tensor_value_info(tensor))
    network = Network(tapped.SerializeToString())
    outputs = (np.abs(network.run(batch)).swapaxes(0, 1) for batch in inputs)
    return np.max([output.reshape(len(output), -1).max(axis=1) for output in outputs], axis=0)


def _scale(tensor: onnx.TensorProto, factors: NDArray[Any]) -> None:
    """`factors` spans the tensor's leading axes."""
    values = numpy_helper.to_array(tensor)
    scaled = values * factors.reshape(factors.shape + (1,) * (values.ndim - factors.ndim))
    tensor.CopyFrom(numpy_helper.from_array(scaled.astype(values.dtype), tensor.name))
