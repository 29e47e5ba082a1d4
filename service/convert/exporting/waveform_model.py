"""Joining the front end, the network and the step to probabilities in one batched graph."""

import json
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from frontend_dsp.arrays import Float32
from service.convert.exporting.front_end_graph import add_front_end
from service.errors import ModelError
from service.models.graph import at_least_opset, constants, graph_input
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import Model
from service.models.network import Network
from service.models.spec import METADATA_KEY, WAVEFORM_KEY, ListeningSpec, OutputSpec, WaveformSpec
from service.models.waveform import WAVEFORM_VERSION

_OLDEST_OPSET = 11
_PROBE_LEVELS = (0.2, 0.02, 0.002)
_LARGEST_ERROR = 0.02
# Rounding to a quantised input can fall the other way, which moves that model's scores further.
_LARGEST_QUANTISED_ERROR = 0.1

Embedder = Callable[[GraphBuilder, onnx.ModelProto, Model, str], str]


def export_waveform_model(model: Model) -> bytes:
    """Input `waveform` float32 [n, samples] in -1..1; output `scores` [n, classes]. It is checked by running it."""
    rng = np.random.default_rng(0)
    probe = (rng.standard_normal((3, model.spec.clip_samples)) * np.array(_PROBE_LEVELS)[:, None]).astype(np.float32)
    failure = ""
    for embed in (_with_free_batch, _one_by_one):
        data = _build(model, embed).SerializeToString()
        if not (failure := _disagreement(model, data, probe)):
            return data
    raise ModelError(f"cannot export {model.name} with its front end: {failure}")


def _disagreement(model: Model, data: bytes, probe: Float32) -> str:
    try:
        scores = Network(data).run(probe)
    except ModelError as error:
        return str(error)
    expected = model.score_windows(probe)
    limit = _LARGEST_ERROR if model.spec.input.rounding == "none" else _LARGEST_QUANTISED_ERROR
    return "" if scores.shape == expected.shape and np.abs(scores - expected).max() <= limit else "its scores differ"


def _build(model: Model, embed: Embedder) -> onnx.ModelProto:
    spec = model.spec
    network = at_least_opset(model.graph(), _OLDEST_OPSET)
    network = onnx.compose.add_prefix(network, "network/")
    graph = GraphBuilder("kwscope/")
    features = add_front_end(graph, "waveform", model.front_end, spec.clip_samples)
    outputs = embed(graph, network, model, _input_tensor(graph, features, model))
    _probabilities(graph, outputs, model)

    graph.constants += network.graph.initializer
    result = graph.model(
        "waveform_to_scores",
        float_tensor("waveform", "n", spec.clip_samples),
        float_tensor("scores", "n", len(spec.labels)),
    )
    del result.opset_import[:]
    result.opset_import.extend(network.opset_import)
    result.functions.extend(network.functions)
    result.ir_version = max(network.ir_version, result.ir_version)
    about = {"format_version": WAVEFORM_VERSION, "sample_rate": model.sample_rate, "labels": spec.labels}
    listening = {name: getattr(spec, name) for name in ListeningSpec.model_fields}
    own = WaveformSpec(**listening, rate=model.sample_rate, output=OutputSpec(kind="probabilities"))
    helper.set_model_props(result, {WAVEFORM_KEY: json.dumps(about), METADATA_KEY: own.model_dump_json()})
    return result


def _input_tensor(graph: GraphBuilder, features: str, model: Model) -> str:
    how, dtype = model.spec.input, model.network.input_dtype
    tensor = graph.op("Gather", features, graph.constant(np.arange(model.spec.frames), np.int32), axis=1)
    tensor = graph.op("Add", graph.op("Div", tensor, graph.constant(how.scale)), graph.constant(how.zero_point))
    if how.clamp:
        tensor = graph.op("Clip", tensor, *map(graph.constant, how.clamp))
    if how.rounding != "none":
        tensor = graph.op("Floor" if how.rounding == "floor" else "Round", tensor)
    if dtype.kind != "f":
        tensor = graph.op("Clip", tensor, graph.constant(np.iinfo(dtype).min), graph.constant(np.iinfo(dtype).max))
    if how.layout == "coefficient_major":
        tensor = graph.op("Transpose", tensor, perm=[0, 2, 1])
    return graph.op("Cast", graph.reshape(tensor, -1, *model.example_shape), to=helper.np_dtype_to_tensor_dtype(dtype))


def _probabilities(graph: GraphBuilder, outputs: str, model: Model) -> None:
    how, n_classes = model.spec.output, len(model.spec.labels)
    real = graph.op("Mul", graph.op("Sub", outputs, graph.constant(how.zero_point)), graph.constant(how.scale))
    real = graph.reshape(real, -1, n_classes)
    if how.kind == "probabilities":
        graph.op("Clip", real, graph.constant(0.0), graph.constant(1.0), output="scores")
    else:
        graph.op("Softmax" if n_classes > 1 else "Sigmoid", real, output="scores")


def _inline(graph: GraphBuilder, network: onnx.ModelProto, tensor: str) -> str:
    graph.op("Identity", tensor, output=graph_input(network).name)
    graph.nodes += network.graph.node
    return graph.op("Cast", network.graph.output[0].name, to=onnx.TensorProto.FLOAT)


def _with_free_batch(graph: GraphBuilder, network: onnx.ModelProto, model: Model, tensor: str) -> str:
    """A fixed batch is usually fixed only in the first size of each Reshape."""
    known = constants(network)
    for node in network.graph.node if model.batched.fixed_batch else []:
        if node.op_type == "Reshape" and node.input[1] in known and node.input[0] not in known:
            sizes = numpy_helper.to_array(known[node.input[1]]).tolist()
            if sizes and sizes[0] == model.batched.fixed_batch:
                node.input[1] = graph.constant([0 if -1 in sizes else -1, *sizes[1:]], np.int64)
                del node.attribute[:]
    return _inline(graph, network, tensor)


def _one_by_one(graph: GraphBuilder, network: onnx.ModelProto, model: Model, tensor: str) -> str:
    body, n_classes = GraphBuilder("kwscope/each/"), len(model.spec.labels)
    batch_axis = [model.batched.fixed_batch or 1] if len(model.example_shape) < len(model.network.input_shape) else []
    batch = body.op("Expand", "example", body.constant([*batch_axis, *model.example_shape], np.int64))
    outputs = body.reshape(_inline(body, network, batch), -1, n_classes)
    body.op("Gather", outputs, body.constant(0, np.int64), output="outputs")
    element = helper.np_dtype_to_tensor_dtype(model.network.input_dtype)
    example = helper.make_tensor_value_info("example", element, model.example_shape)
    each = body.model("each_clip", example, float_tensor("outputs", n_classes)).graph
    return graph.op("Scan", tensor, body=each, num_scan_inputs=1)
