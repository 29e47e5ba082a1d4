"""What `model quantize` writes, as int8 layers: their scores must be onnxruntime's, but for rounding."""

import numpy as np
import pytest

from service.audio.files import read_audio
from service.convert import quantizing
from service.convert.quantizing import quantize
from service.firmware import FirmwareError
from service.firmware.int8.headers import int8_code
from service.firmware.int8.reading import int8_network, is_int8
from service.locations import DEMO_RECORDING, SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.int8 import reference
from service.models.int8.input_range import moved_probability
from service.models.model import load_model
from tests.rigs import firmware_graphs
from tests.rigs.firmware_graphs import batch_norm, classify, conv, residual
from tests.rigs.firmware_models import small_model
from tests.rigs.int8 import assert_runs_as_the_reference, random_rows
from tests.rigs.signals import bursts

# Bringing features near 1 keeps the seeded networks' scores off 0 and 1.
GENTLE = {"scale": 20}


def features_of(model, count=60):
    return model.front_end.batch(np.stack([bursts(model.spec.clip_samples, seed) for seed in range(count)]))


def assert_scores_as_onnxruntime(model, features, most=0.01):
    network, wanted = int8_network(model), model.scores(features)
    assert wanted.std(axis=0).max() > 0.002
    assert moved_probability(reference.scores(network, network.quantised(features)), wanted) < most
    return network


def three_branches(graph, tensor, *_):
    parts = [graph.op("Relu", conv(graph, tensor, size, 1, 3, 6)) for size in (2, 3, 4)]
    return classify(graph, graph.op("Concat", *parts, axis=1), 9 * 7)


def normalised_first(graph, tensor, *_):
    first = conv(graph, batch_norm(graph, tensor, 1), 6, 1, 3, 6, strides=[2, 1])
    return graph.op("Sigmoid", classify(graph, graph.op("Clip", first, graph.constant(0), graph.constant(0.8)), 24))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (residual, "logits"),
        (firmware_graphs.shared_before_relu, "logits"),
        (firmware_graphs.channels_last, "logits"),
        (firmware_graphs.temporal, "logits"),
        (firmware_graphs.as_torch_exports, "logits"),
        (firmware_graphs.per_frame_linear, "probabilities"),
        (three_branches, "logits"),
        (normalised_first, "probabilities"),
    ],
)
def test_whatever_the_float_firmware_runs_runs_quantised(body, kind, tmp_path):
    model = small_model(body, input=GENTLE, output={"kind": kind})
    features = features_of(model)
    small = quantize(model, features, "int8.onnx")
    assert moved_probability(small.scores(features), model.scores(features)) < 0.015
    network = assert_scores_as_onnxruntime(small, features)
    assert network.ending != "none"
    assert_runs_as_the_reference(tmp_path, network, random_rows(network, 2, 4), 2)


@pytest.mark.parametrize("body", [residual, three_branches, firmware_graphs.channels_last])
def test_a_first_layer_that_was_left_in_float_is_quantised(body, monkeypatch):
    model = small_model(body, input=GENTLE)
    features = features_of(model)
    shifts = iter([1, 0])
    monkeypatch.setattr(quantizing, "moved_probability", lambda *_: next(shifts))
    small = quantize(model, features, "int8.onnx")
    assert small.spec.notes[-1].endswith("with its first layer in float")
    assert_scores_as_onnxruntime(small, features)


def test_the_descriptions_input_and_output_are_taken_in():
    how = {"layout": "coefficient_major", "scale": 10, "zero_point": 1, "clamp": (-2, 3)}
    model = small_model(residual, input=how, output={"scale": 3, "zero_point": 1}, frames=7)
    features = features_of(model)
    assert_scores_as_onnxruntime(quantize(model, features, "int8.onnx"), features)


def test_coefficients_as_channels_stream_with_no_copy():
    def body(graph, tensor, coefficients, frames):
        series = graph.op("Squeeze", tensor, graph.integers(1))
        return classify(graph, graph.op("Relu", conv(graph, series, 4, coefficients, 3)), 4 * (frames - 2))

    model = small_model(body, input=GENTLE | {"layout": "coefficient_major"})
    features = features_of(model)
    network = assert_scores_as_onnxruntime(quantize(model, features, "int8.onnx"), features)
    assert [layer.kind for layer in network.layers] == ["convolution", "linear"]
    assert int8_code(network, 2).costs.multiply_adds == 2 * 4 * 6 * 3 + 3 * 4 * 7


def test_an_operator_that_the_kernels_lack_is_refused_by_name():
    model = small_model(lambda graph, tensor, *_: classify(graph, graph.op("Tanh", conv(graph, tensor, 2, 1, 9, 6)), 2))
    with pytest.raises(FirmwareError, match=r"Tanh node.*Export the model without it"):
        int8_network(quantize(model, features_of(model, 5), "int8.onnx"))


def test_a_float_model_is_refused():
    assert not is_int8(small_model())
    with pytest.raises(FirmwareError, match="not an int8 model; quantise it with: kwscope model quantize"):
        int8_network(small_model())


def test_the_shipped_int8_model_is_the_shipped_model():
    small, model = load_model(SHIPPED_INT8_MODEL), load_model(SHIPPED_MODEL)
    assert small.spec.with_changes(notes=(), rooms=None) == model.spec.with_changes(notes=(), rooms=None)
    speech = read_audio(DEMO_RECORDING, model.sample_rate)
    features = model.window_stream().push(speech).features[::4]
    network = assert_scores_as_onnxruntime(small, features)
    assert moved_probability(reference.scores(network, network.quantised(features)), model.scores(features)) < 0.015
    costs = int8_code(network, model.spec.hop_frames).costs
    assert costs.streams
    assert costs.arena_bytes < 6000
    assert costs.flash_bytes < 155_000
