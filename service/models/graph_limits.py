"""Refusing, before onnxruntime sees it, an ONNX graph that would take all memory."""

from collections.abc import Iterator

import onnx

from service.models.runtime import check_tensor_size

_LOOPS = {"Loop", "Scan"}
_ITEM_BYTES = 4
# Shapes are computed from short lists of numbers, never from weights.
_LARGEST_SHAPE_BYTES = 1024


def check_graph(data: bytes) -> bool:
    """Returns whether it has loops, whose time no shape bounds. A file that is no graph is onnxruntime's to refuse."""
    try:
        proto = onnx.load_model_from_string(data)
        _drop_weights(proto.graph)
        proto = onnx.shape_inference.infer_shapes(proto, data_prop=True)
    except Exception:  # protobuf's error class depends on its backend, and the inference raises what its C++ does.
        return False
    graphs = list(_graphs(proto.graph))
    for graph in graphs:
        for value in (*graph.input, *graph.value_info, *graph.output):
            shape = tuple(max(1, axis.dim_value) for axis in value.type.tensor_type.shape.dim)
            check_tensor_size(value.name, shape, _ITEM_BYTES)
    bodies = [*(graph.node for graph in graphs), *(function.node for function in proto.functions)]
    return any(node.op_type in _LOOPS for nodes in bodies for node in nodes)


def _drop_weights(graph: onnx.GraphProto) -> None:
    """The inference would copy them twice."""
    for tensor in graph.initializer:
        if tensor.ByteSize() > _LARGEST_SHAPE_BYTES:
            tensor.ClearField("raw_data")


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)
