import json
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from frontend_dsp import load_config
from service.convert.exporting.dory.fitting import fitted
from service.convert.exporting.dory.folder import dory_files
from service.convert.exporting.dory.graph import integer_graph
from service.convert.exporting.dory.layers import Chain, Classifier, Convolution, NotForDoryError, unsigned_chain
from service.firmware.int8.probes import probe_features
from service.firmware.int8.reading import int8_network
from service.locations import SHIPPED_MODEL
from service.models.int8 import reference
from service.models.model import Model, load_model
from service.models.saving import save_model
from service.models.spec import InputSpec, OutputSpec
from tests.rigs import dory
from tests.rigs.command import kwscope
from tests.rigs.exports import accuracy, architecture, noisy_words, quantised, validation_set
from tests.rigs.firmware import native_compiler, run_tool
from tests.rigs.firmware_models import small_model


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dory") / "commands"
    assert "NEMO PULP.GAP9" in " ".join(kwscope("model", "export", "--format", "dory", "-o", folder).stdout.split())
    return folder


def numbers(listing):
    return np.loadtxt(listing.decode().splitlines(), delimiter=",", dtype=np.int64, usecols=[0], ndmin=1)


def assert_dory_computes_the_references(files):
    config = json.loads(files["config.json"])
    assert config["BNRelu_bits"] == 32
    buffers = dory.layer_outputs(onnx.load_model_from_string(files[config["onnx_file"]]), numbers(files["input.txt"]))
    assert len(buffers) == sum(name.startswith("out_layer") for name in files)
    for index, buffer in enumerate(buffers):
        assert buffer.any()
        np.testing.assert_array_equal(buffer, numbers(files[f"out_layer{index}.txt"]))


def assert_close_to_float(folder, features, truth):
    wanted = accuracy(load_model(SHIPPED_MODEL).scores(features), truth)
    assert wanted > 0.9
    assert accuracy(load_model(folder / "model.onnx").scores(features), truth) >= wanted - 0.015


@pytest.mark.slow
def test_the_integer_graph_is_within_one_and_a_half_points_of_float_on_the_validation_clips(shipped, validation_clips):
    assert_close_to_float(shipped, *validation_set(load_model(SHIPPED_MODEL), validation_clips))


def test_the_integer_graph_is_as_close_on_the_demos_words(shipped):
    assert_close_to_float(shipped, *noisy_words(load_model(SHIPPED_MODEL)))


def test_dory_computes_the_shipped_models_references(shipped):
    assert_dory_computes_the_references({path.name: path.read_bytes() for path in shipped.iterdir()})


def test_the_config_is_the_models_front_end(shipped):
    assert load_config(shipped / "MfccConfig.json") == load_model(SHIPPED_MODEL).spec.frontend


def hidden_layer(graph, tensor, frames, coefficients):
    tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(4, 1, 3, 3, scale=0.03), graph.random(4)))
    size = 4 * (frames - 2) * (coefficients - 2)
    tensor = graph.op("Relu", graph.op("MatMul", graph.op("Flatten", tensor), graph.random(size, 8, scale=0.1)))
    return graph.op("Softmax", graph.op("MatMul", tensor, graph.random(8, 3)))


MODELS = {name: lambda name=name: architecture(name) for name in ("s", "m", "temporal", "taught")} | {
    "hidden layer": lambda: quantised(small_model(hidden_layer, output={"kind": "probabilities"})),
    "one layer": lambda: quantised(small_model(input=InputSpec(layout="coefficient_major"))),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_an_architecture_keeps_its_scores_in_dorys_arithmetic(name):
    model = MODELS[name]()
    files, spec = dory_files(model)
    assert_dory_computes_the_references(files)
    features = probe_features(model)[:12]
    wanted, scores = model.scores(features), Model("m", files["model.onnx"], spec).scores(features)
    assert np.abs(scores - wanted).max() < np.ptp(wanted, axis=0).max() / 8


def test_limits_that_are_narrower_than_a_byte_are_kept():
    model = quantised(small_model(hidden_layer, output={"kind": "probabilities"}))
    whole = int8_network(model)
    network = replace(whole, layers=(replace(whole.layers[0], low=-110, high=-40), *whole.layers[1:]))
    chain, inputs = unsigned_chain(network), network.quantised(probe_features(model)[:12])
    proto = integer_graph(chain)[0]
    logits = np.array([dory.layer_outputs(proto, window + 128)[-1] for window in inputs.astype(int)])
    wanted = reference.scores(network, inputs)
    assert np.abs(wanted - reference.scores(whole, inputs)).max() > 0.1
    np.testing.assert_allclose(softmax(logits * chain.output.scale, axis=1), wanted, atol=0.02)


@st.composite
def convolutions(draw):
    def pair(least, most):
        return draw(st.integers(least, most)), draw(st.integers(least, most))

    rng, channels = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(1, 9))
    is_depthwise = channels > 1 and draw(st.booleans())
    (height, width), kernel, before, after = pair(1, 14), pair(1, 5), pair(0, 2), pair(0, 2)
    if draw(st.booleans()):
        before = after = (0, 0)
    if draw(st.booleans()):
        width, kernel, before, after = 1, (kernel[0], 1), (before[0], 0), (after[0], 0)
    outputs = channels if is_depthwise else draw(st.integers(1, 9))
    weights = rng.integers(-128, 128, (outputs, *kernel, 1 if is_depthwise else channels))
    gains, offsets = rng.integers(1, 8, outputs) / 1024, rng.integers(0, 255, outputs).astype(float)
    stride, zero = draw(st.sampled_from([(1, 1), (2, 2), (2, 1), (3, 1)])), draw(st.sampled_from([0, 77, 255]))
    layer = Convolution((height, width, channels), weights, gains, offsets, zero, is_depthwise, stride, before, after)
    assume(min(layer.out_shape) > 0)
    return layer


def chain_of(layers):
    classifier = Classifier(np.ones((1, *layers[-1].out_shape), np.int64), np.zeros(1, np.int64))
    return Chain(layers[0].in_shape, InputSpec(), tuple(layers), classifier, OutputSpec())


@settings(max_examples=200)
@given(convolutions())
def test_fitting_a_convolution_to_dory_changes_no_byte(layer):
    try:
        parts = fitted(layer)
    except NotForDoryError:
        assert layer.is_depthwise
        assume(False)
    image = np.random.default_rng(0).integers(0, 256, layer.in_shape)
    sums = dory.convolve(image - layer.zero, layer.weights, layer.stride, layer.before, layer.after)
    wanted = np.clip(np.floor(sums * layer.gains + layer.offsets + 0.5), 0, 255)
    np.testing.assert_array_equal(dory.layer_outputs(integer_graph(chain_of(parts))[0], image)[-2], wanted.ravel())


@pytest.mark.parametrize("weight", [-128, 127])
@pytest.mark.parametrize("byte", [0, 255])
def test_the_most_extreme_input_overflows_nothing(weight, byte):
    layer = Convolution((1, 1, 500), np.full((1, 1, 1, 500), weight), np.array([0.02]), np.array([3.0]), zero=100)
    output = dory.layer_outputs(integer_graph(chain_of([layer]))[0], [byte] * 500)[0]
    assert output.tolist() == [255 if weight * (byte - 100) > 0 else 0]


@pytest.mark.slow
def test_the_header_makes_the_input_bytes_and_keeps_the_labels_as_text(tmp_path):
    labels = ("_silence_", 'say "*/"', "привет")
    model = quantised(small_model(labels=labels))
    files, spec = dory_files(model)
    (tmp_path / "kws_dory.h").write_bytes(files["kws_dory.h"])
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "kws_dory.h"\nint main(void) { float feature;\n'
        "for (int i = 0; i < KWS_DORY_OUTPUTS; i++) puts(kws_dory_labels[i]);\n"
        'while (scanf("%f", &feature) == 1) printf("%d\\n", kws_dory_input(feature));\nreturn 0; }\n'
    )
    run_tool(native_compiler(), "-std=c99", "-Wall", "-Wextra", "-Werror", tmp_path / "main.c", "-o", tmp_path / "main")
    features = 2 * probe_features(model)[:4]
    text = " ".join(map(str, features.ravel()))
    lines = subprocess.run([tmp_path / "main"], input=text, capture_output=True, encoding="utf-8", check=True).stdout
    tensor = Model("m", files["model.onnx"], spec).tensor(features)
    assert (tensor.min(), tensor.max()) == (0, 255)
    assert lines.splitlines() == [*labels, *(str(int(byte)) for byte in tensor.ravel())]


def with_a_layer(add):
    def body(graph, tensor, frames, coefficients):
        tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(4, 1, 3, 3, scale=0.03)))
        tensor = graph.op("Flatten", graph.op("GlobalAveragePool", add(graph, tensor)))
        return graph.op("Gemm", tensor, graph.random(4, 3), graph.random(3))

    return body


UNTAKEN = {
    "a residual addition": lambda graph, x: graph.op("Add", x, graph.op("Conv", x, graph.random(4, 4, 1, 1))),
    "a max pool": lambda graph, x: graph.op("MaxPool", x, kernel_shape=[2, 2]),
    "a dilated convolution": lambda graph, x: graph.op("Conv", x, graph.random(4, 4, 2, 1), dilations=[2, 1]),
    "a grouped convolution": lambda graph, x: graph.op("Conv", x, graph.random(4, 2, 1, 1), group=2),
    "a stride of 1 x 2": lambda graph, x: graph.op("Conv", x, graph.random(4, 4, 1, 1), strides=[1, 2]),
}


@pytest.mark.parametrize("feature", UNTAKEN)
def test_what_dory_cannot_compute_is_named(tmp_path, feature):
    model = quantised(small_model(with_a_layer(UNTAKEN[feature])))
    save_model(tmp_path / "m.onnx", model.data, model.spec)
    said = kwscope("model", "export", "m.onnx", "--format", "dory", "-o", "out", status=2, cwd=tmp_path).stderr
    assert feature in " ".join(said.split())
    assert not (tmp_path / "out").exists()


def test_a_float_model_and_a_folder_in_use_are_refused(shipped, tmp_path):
    said = kwscope("model", "export", SHIPPED_MODEL, "--format", "dory", "-o", tmp_path / "out", status=2).stderr
    assert "kwscope model quantize" in " ".join(said.split())
    said = kwscope("model", "export", "--format", "dory", "-o", shipped, status=2).stderr
    assert "replaces nothing" in " ".join(said.split())
