import json
import re
from dataclasses import replace

import numpy as np
import pytest

from service.convert.exporting.micro_model import export_micro_model, lite_model, resolver_calls
from service.firmware.int8.probes import probe_features
from service.firmware.int8.reading import int8_network
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.formats import open_model_file
from service.models.int8 import reference
from service.models.int8.network import Int8Layer
from service.models.model import load_model
from service.models.spec import InputSpec
from service.models.tflite.flatbuffer import schema
from tests.rigs.command import kwscope
from tests.rigs.exports import accuracy, architecture, noisy_words, quantised, run_micro, validation_set
from tests.rigs.firmware_models import small_model
from tests.rigs.needs import library
from tests.rigs.server import DEMO, DEMO_WORDS

library("ai_edge_litert")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """The file, and what the command printed."""
    path = tmp_path_factory.mktemp("micro") / "commands.tflite"
    return path, kwscope("model", "export", "--format", "tflite", "-o", path).stdout


def assert_within_a_point_of_float(path, features, truth):
    """The input is made from what the file's tensor says, as an application would make it."""
    how = schema().Model.GetRootAs(path.read_bytes()).Subgraphs(0).Tensors(0).Quantization()
    tensors = np.clip(np.rint(features / how.Scale(0)) + how.ZeroPoint(0), -128, 127).astype(np.int8)
    outputs, wanted = run_micro(path.read_bytes(), tensors), accuracy(load_model(SHIPPED_MODEL).scores(features), truth)
    assert outputs.dtype == np.int8
    assert wanted > 0.9
    assert accuracy(outputs, truth) >= wanted - 0.01


def test_tflite_micro_runs_it_within_a_point_of_float_on_the_validation_clips(shipped, validation_clips):
    assert_within_a_point_of_float(shipped[0], *validation_set(load_model(SHIPPED_MODEL), validation_clips))


def test_tflite_micro_runs_it_within_a_point_of_float_on_the_demos_words(shipped):
    assert_within_a_point_of_float(shipped[0], *noisy_words(load_model(SHIPPED_MODEL)))


def test_the_command_says_what_an_application_needs(shipped):
    path, printed = shipped
    assert re.findall(r"resolver\.(\w+)\(\);", printed) == ["AddConv2D", "AddDepthwiseConv2D", "AddMean", "AddReshape"]
    assert "MicroMutableOpResolver<4>" in printed
    scale, offset = re.search(r"round\(feature / (\S+) (. \S+)\)", " ".join(printed.split())).groups()
    how = open_model_file(path).spec.input
    assert (float(scale), float(offset.replace(" ", ""))) == pytest.approx((how.scale, how.zero_point))


def test_every_constant_is_aligned_for_a_board(shipped):
    model = schema().Model.GetRootAs(shipped[0].read_bytes())
    tables = [model.Buffers(index)._tab for index in range(1, model.BuffersLength())]
    assert {table.Vector(table.Offset(4)) % 16 for table in tables} == {0}


def test_kwscope_detects_with_it_and_makes_the_same_network_of_it(shipped, tmp_path):
    path, _ = shipped
    events = kwscope("detect", DEMO, "--model", path, "--json").stdout.splitlines()
    assert [json.loads(event)["label"] for event in events] == list(DEMO_WORDS)
    exported, source = open_model_file(path), load_model(SHIPPED_INT8_MODEL)
    assert exported.spec.with_changes(input=source.spec.input, output=source.spec.output) == source.spec
    features, networks = probe_features(source)[:8], [int8_network(exported), int8_network(source)]
    np.testing.assert_array_equal(*(reference.scores(network, network.quantised(features)) for network in networks))
    kwscope("firmware", tmp_path / "firmware", "--model", path)
    assert (tmp_path / "firmware/model/kws_int8_layers.h").exists()


def averaged(graph, tensor, channels, labels=3):
    tensor = graph.op("Flatten", graph.op("GlobalAveragePool", tensor))
    return graph.op("Gemm", tensor, graph.random(channels, labels, scale=1), graph.random(labels))


def residual(graph, tensor, frames, coefficients):
    tensor = graph.op("Conv", tensor, graph.random(4, 1, 3, 3, scale=0.03), graph.random(4), pads=[2, 0, 0, 1])
    branch = graph.op("Conv", tensor, graph.random(4, 2, 3, 1), group=2, dilations=[2, 1], pads=[2, 0, 2, 0])
    tensor = graph.op("Relu", graph.op("Add", tensor, branch))
    tensor = graph.op("MaxPool", tensor, kernel_shape=[3, 3], strides=[2, 2], pads=[2, 1, 0, 1])
    tensor = graph.op("Conv", tensor, graph.random(8, 1, 2, 1), graph.random(8), group=4)
    return graph.op("Softmax", averaged(graph, graph.op("AveragePool", tensor, kernel_shape=[2, 1]), 8))


def transposed(graph, tensor, frames, coefficients):
    tensor = graph.op("Conv", tensor, graph.random(4, 1, 3, 3, scale=0.03), graph.random(4))
    tensor = graph.op("Transpose", graph.op("Relu", tensor), perm=[0, 3, 2, 1])
    return averaged(graph, graph.op("Conv", tensor, graph.random(5, coefficients - 2, 2, 2)), 5)


def one_word(graph, tensor, frames, coefficients):
    tensor = graph.op("MatMul", graph.op("Flatten", tensor), graph.random(frames * coefficients, 6, scale=0.01))
    return graph.op("MatMul", graph.op("Relu", tensor), graph.random(6, 1))


MODELS = {
    "s": lambda: architecture("s"),
    "taught": lambda: architecture("taught"),
    "residual": lambda: quantised(small_model(residual, output={"kind": "probabilities"})),
    "transposed": lambda: quantised(small_model(transposed, input=InputSpec(layout="coefficient_major"))),
    "one word": lambda: quantised(
        small_model(one_word, labels=("да",), input=InputSpec(zero_point=128, clamp=(0, 255)))
    ),
}
OPERATORS = {"s": {"AddPad"}, "residual": {"AddAdd", "AddPadV2", "AddMaxPool2D"}, "transposed": {"AddTranspose"}}


@pytest.mark.parametrize("name", MODELS)
def test_tflite_micro_gives_the_bytes_of_kwscopes_own_kernels(name):
    model = MODELS[name]()
    exported, network, features = export_micro_model(model), int8_network(model), probe_features(model)[:12]
    expected = reference.outputs(network, network.quantised(features))
    assert len(np.unique(expected, axis=0)) > 6
    np.testing.assert_array_equal(run_micro(exported.data, exported.tensor(features)), expected)
    np.testing.assert_allclose(exported.scores(features), model.scores(features), atol=0.05)
    assert set(resolver_calls(exported.data)) >= OPERATORS.get(name, set())


def test_limits_gathers_and_endings_that_have_no_fused_form():
    model = quantised(small_model(transposed))
    network = int8_network(model)
    first, *middle, last = network.layers
    how, shape = last.output, last.out_shape
    gather = Int8Layer("gather", (len(middle) + 1,), (how,), how, shape, shape, indices=np.array([2, -1, 0]))
    network = replace(network, layers=(replace(first, low=-100, high=60), *middle, last, gather), ending="sigmoid")
    exported, inputs = lite_model(model, network), network.quantised(probe_features(model)[:12])
    assert set(resolver_calls(exported.data)) >= {"AddMaximum", "AddMinimum", "AddGather", "AddPad", "AddLogistic"}
    scores = (run_micro(exported.data, inputs) + 128.0) / 256
    np.testing.assert_allclose(scores, reference.scores(network, inputs), atol=1 / 256)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([SHIPPED_MODEL, "--format", "tflite", "-o", "m.tflite"], "kwscope model quantize MODEL DATASET"),
        (["--format", "tflite", "-o", "m.onnx"], "write it as m.tflite"),
        (["--format", "tflite", "--pulp", "-o", "m.tflite"], "only one"),
    ],
)
def test_a_slip_is_explained_and_nothing_is_written(tmp_path, arguments, advice):
    assert advice in " ".join(kwscope("model", "export", *arguments, status=2, cwd=tmp_path).stderr.split())
    assert not list(tmp_path.iterdir())
