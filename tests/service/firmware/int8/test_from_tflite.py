"""int8 TensorFlow Lite files as layers: the numpy reference must give TensorFlow Lite Micro's bytes."""

import numpy as np
import pytest

from service.firmware import FirmwareError
from service.firmware.int8.reading import int8_network, is_int8
from service.models.int8 import reference
from tests.rigs import needs
from tests.rigs.int8 import random_rows, windows_of
from tests.rigs.int8_graphs import Int8Graph, lite_model, micro_outputs
from tests.rigs.tflite_graphs import LiteGraph, schema

pytestmark = pytest.mark.slow


def test_a_published_model_with_residual_blocks_gives_micros_bytes():
    data = needs.reference("models/mltk_on_off_v3.tflite").read_bytes()
    network = int8_network(lite_model(data, 98, 104))
    windows = windows_of(network, random_rows(network, 9, 4, spread=4), 9)
    np.testing.assert_array_equal(reference.outputs(network, windows), micro_outputs(data, windows))


def test_float_ends_are_taken_into_the_first_and_last_layers():
    graph = Int8Graph([1, 9, 6, 1])
    real_input, source = graph.tensor([1, 9, 6, 1]), graph.input
    graph.op("QUANTIZE", [real_input], source)
    logits = graph.op("DEQUANTIZE", [graph.linear(graph.conv(source, 4, (3, 3)), 5)], graph.tensor([1, 5]))
    graph.input = real_input
    model = lite_model(graph.file(graph.softmax(logits)), 9, 6)
    network = int8_network(model)
    assert ([layer.kind for layer in network.layers], network.ending) == (["convolution", "linear"], "softmax")
    features = np.random.default_rng(0).normal(0, 8, (20, 9, 6)).astype(np.float32)
    np.testing.assert_allclose(
        reference.scores(network, network.quantised(features)), model.scores(features), atol=0.02
    )


@pytest.mark.parametrize(("name", "order"), [("ADD", -1), ("SUB", 1), ("SUB", -1), ("MUL", 1)])
def test_arithmetic_with_a_constant_is_within_two_steps_of_micros(name, order):
    graph = Int8Graph([1, 5, 1, 4])
    constant = graph.constant(np.array([0.5, -1.2, 1, 0.1]), "int8", 0.01)
    options = getattr(schema, f"{name.title()}OptionsT")()
    data = graph.file(graph.op(name, [graph.input, constant][::order], graph.activation([1, 5, 1, 4], 0.4), options))
    network = int8_network(lite_model(data, 5, 4))
    windows = windows_of(network, random_rows(network, 1, 12), 1)
    np.testing.assert_allclose(reference.outputs(network, windows).astype(int), micro_outputs(data, windows), atol=2)


def tanh(graph):
    return graph.op("TANH", [graph.input], graph.tensor([1, 5, 1, 4], "int8", 1 / 128))


def product(graph):
    return graph.op("MUL", [graph.input, graph.input], graph.activation([1, 5, 1, 4], 4), schema.MulOptionsT())


def far_zero_point(graph):
    return graph.op("QUANTIZE", [graph.input], graph.tensor([1, 5, 1, 4], "int8", 0.5, 300))


def partly_float(graph):
    real = graph.op("DEQUANTIZE", [graph.linear(graph.input, 6)], graph.tensor([1, 6]))
    return graph.dense(real, np.ones((3, 6)), np.zeros(3))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (tanh, "TANH operator: they know only ADD, AVERAGE_POOL_2D.*Convert the model without it"),
        (product, "MUL operator: neither input is a constant"),
        (far_zero_point, "QUANTIZE operator: a zero point of 300 lies outside int8"),
        (partly_float, "FULLY_CONNECTED operator: its input 2 is float32, not int8"),
        (lambda graph: graph.softmax(graph.input), "SOFTMAX operator: it runs along one axis"),
    ],
)
def test_what_the_kernels_lack_is_refused_by_name(body, message):
    graph = Int8Graph([1, 5, 1, 4])
    with pytest.raises(FirmwareError, match=message):
        int8_network(lite_model(graph.file(body(graph)), 5, 4))


def test_a_float_file_is_refused():
    graph = LiteGraph()
    source = graph.tensor([1, 20])
    graph.end([source], [graph.dense(source, np.ones((3, 20)), np.zeros(3))])
    model = lite_model(graph.data(), 5, 4)
    assert not is_int8(model)
    with pytest.raises(FirmwareError, match="not an int8 model; convert it again with int8 operators"):
        int8_network(model)
