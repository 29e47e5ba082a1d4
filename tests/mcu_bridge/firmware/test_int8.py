"""The int8 kernels against the real TensorFlow Lite Micro, byte for byte, whole and streaming, on each core."""

import dataclasses

import numpy as np
import pytest

from service.firmware.int8.headers import int8_code
from service.firmware.int8.plan import plan_stream
from service.firmware.int8.reading import int8_network
from service.locations import SHIPPED_INT8_MODEL
from service.models.int8 import reference
from service.models.model import load_model
from tests.rigs import needs
from tests.rigs.firmware import run_tool
from tests.rigs.int8 import SOURCES, assert_runs_as_the_reference, random_rows, windows_of
from tests.rigs.int8_graphs import Int8Graph, lite_model, micro_outputs, random_network

pytestmark = pytest.mark.slow

# TensorFlow Lite Micro with CMSIS-NN, as docs/performance.md says.
CMSIS_NN_INSTRUCTIONS = 7_947_600


def assert_runs_as_micro(folder, data, frames, coefficients, hop, windows=8, spread=20, **how):
    network = int8_network(lite_model(data, frames, coefficients))
    rows = random_rows(network, hop, windows, spread=spread)
    _, whole = assert_runs_as_the_reference(folder, network, rows, hop, **how)
    assert len(np.unique(whole.outputs, axis=0)) > 1
    np.testing.assert_array_equal(whole.outputs, micro_outputs(data, windows_of(network, rows, hop)))
    return whole


# Seeds 5 and 6 give networks that are deaf to their input.
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 7, 8, 9])
def test_random_networks_give_micros_bytes_under_the_sanitizers(seed, tmp_path):
    assert_runs_as_micro(tmp_path, *random_network(seed))


def every_kernel():
    graph = Int8Graph([1, 31, 7, 1])
    stem = graph.conv(graph.input, 6, (3, 3), stride=(2, 1), function="RELU")
    branch = graph.conv(graph.depthwise(stem, (3, 1), function="RELU6"), 6)
    tensor = graph.sigmoid(graph.add(graph.rows(stem, 1, 13), branch))
    tensor = graph.depthwise(graph.pool("MAX_POOL_2D", tensor, (2, 2)), (3, 3), same=True, multiplier=2)
    tensor = graph.requantised(graph.pool("AVERAGE_POOL_2D", graph.conv(tensor, 19, (2, 2)), (3, 3), (2, 2), same=True))
    return graph.file(graph.linear(graph.mean(tensor), 30)), 31, 7, 2


@pytest.mark.parametrize(
    ("core", "flags"), [("native", ""), ("m4", ""), ("m4", "-O0"), ("m4", "-Os -DKWS_INT8_DSP=0"), ("m0", "")]
)
def test_every_kernel_gives_micros_bytes_on_each_core(core, flags, tmp_path):
    assert_runs_as_micro(tmp_path, *every_kernel(), windows=30, core=core, flags=flags)


def test_layers_stream_up_to_the_first_that_is_padded_in_time():
    *file, hop = every_kernel()
    network = int8_network(lite_model(*file))
    parts = zip(plan_stream(network, hop).parts, network.layers, strict=True)
    streamed = " ".join(layer.kind for part, layer in parts if part.layer.size < layer.size)
    assert streamed == "convolution depthwise convolution gather add sigmoid max_pool"
    assert not plan_stream(network, 1).streams


@pytest.mark.parametrize(("ending", "scale"), [("softmax", 0.02), ("softmax", 0.3), ("sigmoid", 0.1)])
def test_probabilities_in_int8_are_micros(ending, scale, tmp_path):
    graph = Int8Graph([1, 3, 4, 1])
    graph.graph.tensors[graph.input].quantization.scale = [scale]
    data = graph.file(getattr(graph, ending)(graph.reshape(graph.input, [1, 12])))
    assert_runs_as_micro(tmp_path, data, 3, 4, 3, windows=300)


@pytest.mark.parametrize("core", ["native", "m4", "m0"])
def test_sums_near_32_bits_and_factors_over_one_are_rescaled_as_the_reference_does(core, tmp_path):
    graph = Int8Graph([1, 4, 1, 3])
    network = int8_network(lite_model(graph.file(graph.conv(graph.input, 6)), 4, 3))
    (layer,) = network.layers
    unit = layer.output.scale / layer.inputs[0].scale
    factors = np.array([2.0**-24, 2.0**-25, 2.0**-40, 1.5, 0.7, 2.0**-8])
    bias = np.array([2**30 + 5, -(2**30) - 9, 7, 0, 3, 0], np.int32)
    weights = np.where(factors.reshape(-1, 1, 1, 1) > 0.5, np.sign(layer.weights), layer.weights)
    layer = dataclasses.replace(layer, weights=weights, weight_scales=np.float32(unit * factors), bias=bias)
    network = dataclasses.replace(network, layers=(layer,))
    stream, _ = assert_runs_as_the_reference(tmp_path, network, random_rows(network, 1, 20), 1, core=core)
    assert (stream.outputs[0, :3] - layer.output.zero_point).tolist() == [64, -32, 0]


@pytest.mark.parametrize(
    ("name", "frames", "coefficients"),
    [("mlperf_ds_cnn_int8", 49, 10), ("micro_speech_int8", 49, 40), ("mlperf_streaming_int8", 30, 40)],
)
def test_published_models_give_micros_bytes_under_the_sanitizers(name, frames, coefficients, tmp_path):
    data = needs.reference(f"models/{name}.tflite").read_bytes()
    assert_runs_as_micro(tmp_path, data, frames, coefficients, 2, windows=4, spread=4)


def ds_cnn():
    """The layers of MLPerf's model, with seeded weights."""
    graph = Int8Graph([1, 49, 10, 1])
    tensor = graph.conv(graph.input, 64, (10, 4), (2, 2), same=True)
    for _ in range(4):
        tensor = graph.conv(graph.depthwise(tensor, (3, 3), same=True), 64)
    return graph.file(graph.softmax(graph.linear(graph.pool("AVERAGE_POOL_2D", tensor, (25, 5)), 12)))


@pytest.mark.parametrize("is_published", [False, True])
def test_a_window_of_mlperfs_ds_cnn_takes_fewer_instructions_than_with_cmsis_nn(is_published, tmp_path):
    data = needs.reference("models/mlperf_ds_cnn_int8.tflite").read_bytes() if is_published else ds_cnn()
    whole = assert_runs_as_micro(tmp_path, data, 49, 10, 2, windows=4, spread=4, core="m4")
    assert whole.instructions.max() < CMSIS_NN_INSTRUCTIONS


@pytest.mark.parametrize(("core", "most_a_second"), [("m4", 6_000_000), ("m0", 17_000_000)])
def test_the_shipped_model_streams_at_its_estimated_cost(core, most_a_second, tmp_path):
    network = int8_network(load_model(SHIPPED_INT8_MODEL))
    stream, _ = assert_runs_as_the_reference(tmp_path, network, random_rows(network, 2, 4, spread=4), 2, core=core)
    assert 25 * stream.instructions[1:].max() < most_a_second
    estimate = getattr(int8_code(network, 2).costs, f"{core}_instructions")
    assert estimate == pytest.approx(stream.instructions[-1], rel=0.05)


def test_scores_near_one_are_told_apart(tmp_path):
    graph = Int8Graph([1, 1, 2, 1])
    network = int8_network(lite_model(graph.file(graph.reshape(graph.input, [1, 2])), 1, 2))
    rows = np.array([[gap, 0] for gap in range(10, 25)], np.int8)
    stream, _ = assert_runs_as_the_reference(tmp_path, network, rows, 1)
    assert len({score for score in stream.scores[:, 0] if score > 0.997}) > 5
    np.testing.assert_allclose(stream.scores, reference.scores(network, rows[:, None]), rtol=1e-5)


def test_the_headers_compile_as_c_plus_plus(tmp_path):
    for name, text in int8_code(int8_network(lite_model(*every_kernel()[:3])), 2).headers.items():
        (tmp_path / name.removeprefix("model/")).write_text(text)
    source = (
        b'#include "kws_int8.h"\nkws_int8 network;\nvoid f(const int8_t *rows) { kws_int8_step(&network, rows); }\n'
    )
    compiler = [needs.program("g++", package="g++"), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-xc++", "-S", "-o-"]
    assembly = run_tool(*compiler, f"-I{SOURCES / 'int8'}", f"-I{tmp_path}", "-", input=source).decode()
    assert "kws_int8_step" in assembly
    assert "13kws_int8_step" not in assembly
