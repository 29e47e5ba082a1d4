import json

import numpy as np
import onnx
import pytest

from service.convert.equalising import equalise
from service.convert.quantizing import quantize
from service.locations import SHIPPED_MODEL
from service.models.int8.input_range import within_best_range
from service.models.model import load_model
from service.models.network import Network
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import small_model
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts


def uneven(graph, tensor, frames, coefficients):
    """Its first layer's channels differ widely in size."""
    kernels = np.random.default_rng(1).normal(0, 0.1, (4, 1, 3, 3)) * np.reshape([1, 0.3, 0.5, 0.2], (4, 1, 1, 1))
    tensor = graph.op("Relu", graph.op("Conv", tensor, graph.constant(kernels)), output="first")
    tensor = graph.op("Conv", tensor, graph.random(8, 1, 2, 2), graph.random(8), group=4)
    tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(6, 4, 1, 1), graph.random(6), group=2))
    return graph.op(
        "Softmax", graph.op("MatMul", graph.op("Flatten", graph.op("GlobalAveragePool", tensor)), graph.random(6, 3))
    )


@pytest.fixture(scope="module")
def small():
    model = small_model(uneven)
    return model, model.front_end.batch(np.stack([bursts(3200, seed) for seed in range(30)]))


def test_equalising_evens_the_channels_and_keeps_the_outputs(small):
    model, features = small
    proto, tensor = onnx.load_model_from_string(model.data), model.tensor(features)
    equalise(proto, [tensor])
    assert Network(proto.SerializeToString()).run(tensor) == pytest.approx(model.outputs(tensor), abs=1e-5)
    proto.graph.output.insert(0, onnx.helper.make_empty_tensor_value_info("first"))
    peaks = Network(proto.SerializeToString()).run(tensor).max(axis=(0, 2, 3))
    assert peaks.min() == pytest.approx(peaks.max(), rel=1e-4)


def test_the_softmax_stays_in_float(small):
    model, features = small
    int8 = quantize(model, features, "int8.onnx")
    assert onnx.load_model_from_string(int8.data).graph.node[-1].op_type == "Softmax"
    assert int8.scores(features) == pytest.approx(model.scores(features), abs=0.05)


def test_the_command_writes_a_small_model_that_describes_itself_and_detects(tmp_path):
    dataset, output = demo_dataset(tmp_path / "clips", takes=6), tmp_path / "int8.onnx"
    result = json.loads(kwscope("model", "quantize", SHIPPED_MODEL, dataset, "-o", output, "--json").stdout)
    assert (result["agreement"], result["clips"], result["calibration_clips"]) == (1, 30, 30)
    assert result["int8"]["bytes"] == output.stat().st_size < result["float"]["bytes"] / 2
    unmeasured = load_model(SHIPPED_MODEL).spec.with_changes(notes=(), rooms=None)
    assert load_model(output).spec.with_changes(notes=()) == unmeasured
    assert onnx.TensorProto.INT8 in {tensor.data_type for tensor in onnx.load(output).graph.initializer}
    # Rounding moves a score by a few points, and the demo's "no" passes the model's own threshold by two.
    heard = kwscope("detect", DEMO, "--model", output, "--threshold", 0.83, "--json").stdout.splitlines()
    assert [json.loads(line)["label"] for line in heard] == DEMO_WORDS

    assert "not a float32 model" in kwscope("model", "quantize", output, dataset, "-o", tmp_path / "x", status=2).stderr
    assert "is an input too" in kwscope("model", "quantize", output, dataset, "-o", output, status=2).stderr
    assert "is quantised" in kwscope("adapt", dataset, "-m", output, "-o", tmp_path / "x", status=2).stderr


def test_a_far_floor_that_the_model_ignores_is_left_out_of_the_inputs_range():
    def floored(graph, tensor, frames, coefficients):
        flat = graph.op("Flatten", graph.op("Clip", tensor, graph.constant(-20)))
        return graph.op("MatMul", flat, graph.random(frames * coefficients, 3, scale=0.05))

    features = np.random.default_rng(0).normal(0, 3, (40, 9, 6)).astype(np.float32)
    features[::4, :, 0] = -200
    assert within_best_range(small_model(floored), features).min() > -101
    assert within_best_range(small_model(), features).min() == -200


def test_a_logit_far_below_the_rest_does_not_coarsen_them(small):
    def one_hopeless_class(graph, tensor, frames, coefficients):
        weights = graph.random(frames * coefficients, 3, scale=0.003)
        return graph.op("Gemm", graph.op("Flatten", tensor), weights, graph.constant([0, 0, -200]))

    model, features = small_model(one_hopeless_class), small[1]
    assert quantize(model, features, "int8.onnx").scores(features) == pytest.approx(model.scores(features), abs=0.03)
