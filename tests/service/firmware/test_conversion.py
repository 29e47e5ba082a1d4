"""ONNX graphs as layer tables: the C network must give what onnxruntime gives."""

import numpy as np
import onnx
import pytest

from frontend_dsp import KwscopeError, make_config
from mcu_bridge.protocol import Output
from service.firmware import FirmwareError, firmware_files
from service.firmware.conversion import layer_table
from service.locations import SHIPPED_MODEL
from service.models.model import Model, load_model
from service.models.spec import ModelSpec
from tests.rigs import firmware, needs
from tests.rigs.firmware_graphs import (
    as_torch_exports,
    channels_last,
    per_frame_linear,
    residual,
    shared_before_relu,
    temporal,
)
from tests.rigs.firmware_models import SMALL_FRONT_END, pooled_linear, small_model
from tests.rigs.signals import bursts
from tests.rigs.wire_client import connected, native_client


def kinds(model):
    return " ".join(layer.kind for layer in layer_table(model).layers)


def assert_runs_as_onnxruntime(client, model, scale=1):
    for tensor in np.random.default_rng(0).standard_normal((3, 1, *model.example_shape), np.float32) * scale:
        expected = model.probabilities(model.outputs(tensor))[0]
        np.testing.assert_allclose(client.tensor(tensor)[Output.SCORES], expected, atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "output"),
    [
        (residual, {}),
        (shared_before_relu, {"scale": 0.5, "zero_point": 1}),
        (channels_last, {}),
        (temporal, {}),
        (as_torch_exports, {}),
        (per_frame_linear, {"kind": "probabilities"}),
    ],
)
def test_the_c_network_gives_onnxruntimes_scores(body, output, tmp_path):
    model = small_model(body, output=output)
    with native_client(tmp_path, model) as client:
        assert_runs_as_onnxruntime(client, model)


def test_batch_norm_relu_and_changes_of_layout_cost_no_layer():
    assert kinds(small_model(residual)) == "convolution depthwise convolution add average_pool linear softmax"
    assert kinds(small_model(channels_last)) == "depthwise convolution convolution average_pool linear softmax"
    assert kinds(small_model(as_torch_exports)).startswith("convolution average_pool")


def test_the_shipped_models_activations_share_their_memory():
    table = layer_table(load_model(SHIPPED_MODEL))
    assert table.plan_arena()[1] < sum(layer.size for layer in table.layers) / 2


@pytest.mark.slow
def test_the_input_is_made_as_the_model_says_and_the_embedding_feeds_the_last_layer(tmp_path):
    how = {"layout": "coefficient_major", "scale": 0.5, "zero_point": 20, "clamp": (0, 30), "rounding": "floor"}
    model = small_model(residual, input=how, frames=7)
    audio = bursts(3200)
    with native_client(tmp_path, model) as client:
        board = client.clip(audio, Output.INPUT | Output.EMBEDDING | Output.SCORES)
    np.testing.assert_array_equal(board[Output.INPUT], model.tensor(model.front_end.clip(audio)[None])[0, 0])
    last = layer_table(model).last_linear
    logits = board[Output.EMBEDDING] @ last.weights.squeeze() + last.bias
    np.testing.assert_allclose(model.probabilities(logits), model.score_clips(audio[None]), atol=1e-5)


@pytest.mark.slow
def test_a_single_logit_becomes_a_probability(tmp_path):
    def body(graph, tensor, frames, coefficients):
        return graph.op("MatMul", graph.op("Flatten", tensor), graph.random(frames * coefficients, 1))

    model = small_model(body, labels=("wake",))
    with native_client(tmp_path, model) as client:
        assert_runs_as_onnxruntime(client, model)


def published(name):
    config = make_config(SMALL_FRONT_END | {"n_mfcc": 10})
    labels = tuple(f"word{index}" for index in range(12))
    spec = ModelSpec(frontend=config, clip_samples=16000, frames=49, labels=labels, output={"kind": "probabilities"})
    return Model(name, needs.reference(f"models/{name}.onnx").read_bytes(), spec)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arm_ds_cnn_s", "arm_ds_cnn_l", "mlperf_ds_cnn_float"])
def test_published_float_models_run(name, tmp_path):
    model = published(name)
    with connected(firmware.run_native(firmware.build_native(firmware.write_folder(tmp_path, model)))) as client:
        assert_runs_as_onnxruntime(client, model, scale=3)


def test_a_published_integer_model_is_refused():
    with pytest.raises(FirmwareError, match=r"is uint8: .* float model"):
        layer_table(published("greenwaves_ds_cnn_s_uint8"))


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (lambda graph, x: graph.op("Tanh", x), "Tanh node 'tanh_0': it knows only Add, "),
        (lambda graph, x: graph.op("Mul", x, x), "Mul node 'mul_0': its input 2 is not a constant"),
        (lambda graph, x: graph.op("Softmax", x, axis=3), "along one axis of a larger tensor"),
        (lambda graph, x: graph.op("Pad", x, graph.integers(*[0] * 8), graph.constant(1)), "another value than zero"),
        (lambda graph, x: graph.op("Mul", x, graph.constant(np.inf)), "cannot be written as a C float"),
    ],
)
def test_what_the_firmware_cannot_run_is_named(first, message):
    model = small_model(lambda graph, tensor, *sizes: pooled_linear(graph, first(graph, tensor), *sizes))
    with pytest.raises(KwscopeError, match=message):
        firmware_files(model)


def test_nodes_may_come_in_any_order_and_unused_ones_are_left_out():
    def body(graph, tensor, *sizes):
        graph.op("Tanh", tensor)
        return residual(graph, tensor, *sizes)

    model = small_model(body)
    proto = onnx.load_model_from_string(model.data)
    proto.graph.node.reverse()
    assert kinds(Model("reversed", proto.SerializeToString(), model.spec)) == kinds(small_model(residual))
