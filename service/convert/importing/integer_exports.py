"""The integer networks that NEMO and Quantlib export for DORY: whole numbers in float tensors."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from service.errors import ModelError
from service.models.graph import constants, graph_input
from service.models.network import Network

_WEIGHTED = {"Conv", "Gemm", "MatMul"}
_WIDTH_NOTES = {"weight_bits", "bias_bits", "out_bits", "mult_bits", "add_bits"}
_MOST_CHANNELS = 32
_CHANNEL_AXES = (1, 3)
_PROBE_LEVELS = (4, 32, 127)


def is_integer_export(proto: onnx.ModelProto) -> bool:
    known = constants(proto)
    names = [node.input[1] for node in proto.graph.node if node.op_type in _WEIGHTED]
    if not names or not set(names) <= set(known):
        return False
    weights = [numpy_helper.to_array(known[name]) for name in names]
    is_requantised = any(node.op_type in ("Floor", "Clip") for node in proto.graph.node)
    return is_requantised and all(np.array_equal(tensor, np.rint(tensor)) for tensor in weights)


def drop_width_notes(proto: onnx.ModelProto) -> None:
    """Quantlib writes each node's bit widths as attributes, which onnxruntime refuses."""
    for node in proto.graph.node:
        for attribute in [attribute for attribute in node.attribute if attribute.name in _WIDTH_NOTES]:
            node.attribute.remove(attribute)


def hide_padded_channels(proto: onnx.ModelProto, network: Network) -> bool:
    """If the graph ignores all input channels but the first, give it an input of one. Returns whether it did."""
    shape = network.input_shape
    if len(shape) != 4 or any(size in (1, None) for size in shape[1:]):
        return False
    sizes = [size or 1 for size in shape]
    axis = next(
        (axis for axis in _CHANNEL_AXES if sizes[axis] <= _MOST_CHANNELS and _is_padded(network, sizes, axis)), 0
    )
    if not axis:
        return False
    source = graph_input(proto)
    padded, source.name = source.name, f"{source.name}_unpadded"
    source.type.tensor_type.shape.dim[axis].dim_value = 1
    proto.graph.node.insert(0, helper.make_node("Concat", [source.name] * sizes[axis], [padded], axis=axis))
    return True


def _is_padded(network: Network, sizes: list[int], axis: int) -> bool:
    rng, responses = np.random.default_rng(0), set()
    for level in _PROBE_LEVELS:
        full = rng.integers(0, level, sizes).astype(network.input_dtype)
        first_only = full.copy()
        np.moveaxis(first_only, axis, 0)[1:] = 0
        try:
            response = network.run(full)
            if not np.array_equal(response, network.run(first_only)):
                return False
        except ModelError:
            return False
        responses.add(response.tobytes())
    return len(responses) > 1  # A graph that ignores everything has shown nothing.
