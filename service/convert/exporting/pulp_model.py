"""A model in the form of the `model_fp32.onnx` that ETH's kws-on-pulp training writes."""

import numpy as np
import onnx
from onnx import helper

from frontend_dsp.number_formats import BYTE_OFFSET
from service.errors import ModelError
from service.models.graph import graph_input
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import Model
from service.models.network import Network
from service.models.spec import InputSpec, OutputSpec

_OPSET = 10
_IR_VERSION = 5
# onnx's converter cannot take Gemm down to it.
_SAME_AT_THAT_OPSET = {"Conv", "Relu", "GlobalAveragePool", "Flatten", "Gemm"}


def pulp_frames(model: Model) -> int:
    """That training keeps as many frames as fit without padding: 49 of the 51 that torchaudio gives."""
    spec, config = model.spec, model.spec.frontend
    return min(spec.frames, 1 + max(0, spec.clip_samples - config.frame_size) // config.frame_step)


def export_pulp_model(model: Model) -> bytes:
    """A plain graph from `input`, float32 [n, 1, frames, coefficients] of feature + 128, to the logits `output`.

    The network averages over time, so it runs on `pulp_frames` even where it was trained on a few more.
    """
    spec, shape = model.spec, (1, model.spec.frames, model.spec.frontend.n_features)
    takes_features = spec.input == InputSpec() and model.network.input_dtype == np.float32
    if not takes_features or spec.output != OutputSpec() or model.example_shape != shape or model.batched.fixed_batch:
        raise ModelError(
            f"{model.name} does not go from float features [n, 1, frames, coefficients] to logits; "
            "--pulp is for the models of 'kwscope train'"
        )
    network = onnx.compose.add_prefix(model.graph(), "network/")
    if others := {node.op_type for node in network.graph.node} - _SAME_AT_THAT_OPSET:
        raise ModelError(f"{model.name} uses {', '.join(sorted(others))}; --pulp is for the models of 'kwscope train'")
    graph = GraphBuilder()
    graph.op("Sub", "input", graph.constant(BYTE_OFFSET), output=graph_input(network).name)
    graph.nodes += network.graph.node
    graph.constants += network.graph.initializer
    graph.op("Identity", network.graph.output[0].name, output="output")
    proto = graph.model("ds_cnn", float_tensor("input", "n", *shape), float_tensor("output", "n", len(spec.labels)))
    proto.ir_version = _IR_VERSION
    proto.opset_import[0].CopyFrom(helper.make_opsetid("", _OPSET))

    probe = model.tensor(model.front_end.batch(np.random.default_rng(0).normal(0, 0.02, (2, spec.clip_samples))))
    if not np.allclose(Network(proto.SerializeToString()).run(probe + BYTE_OFFSET), model.outputs(probe), atol=0.01):
        raise ModelError(f"{model.name} gives other scores at opset {_OPSET}, so it was not exported")
    proto.graph.input[0].type.tensor_type.shape.dim[2].dim_value = frames = pulp_frames(model)
    data = proto.SerializeToString()
    Network(data).run(np.ascontiguousarray(probe[:, :, :frames]))  # Raises if its layers need every frame.
    return data
