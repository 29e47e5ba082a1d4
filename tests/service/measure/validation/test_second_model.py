"""`validate --against`."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper

from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.measure.validation.examples import clip_examples
from service.measure.validation.target import ValidationError
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import load_model
from tests.rigs.graphs import LABELS, label_file, linear, rewrapped
from tests.rigs.pulp import training_json

BACKWARDS = list(range(11, -1, -1))


def imported(run, plain, *options, labels=LABELS, **settings):
    config, path = plain.with_suffix(".json"), plain.with_suffix(".described.onnx")
    config.write_text(json.dumps(json.loads(SHIPPED_CONFIG.read_text()) | settings))
    run(
        "model", "import", plain, "--config", config, "--labels", label_file(plain.parent, labels), *options, "-o", path
    )
    return path


@pytest.fixture
def tensors(tmp_path, model, clips):
    np.save(tmp_path / "tensors.npy", clip_examples(clips, model).tensors)
    return tmp_path / "tensors.npy"


@pytest.mark.parametrize(
    "form",
    [
        {"output": "softmax"},
        {"shape": (1, 490), "batch_inside": 1},
        {"shape": ("n", 10, 49), "transposed": True},
        {"dtype": "int8", "scale": 0.5, "zero_point": 60, "output": "int8"},
    ],
)
def test_a_plain_copy_agrees(run, tmp_path, clips, form):
    result = run("validate", clips, "--against", rewrapped(tmp_path / "copy.onnx", **form), "--max-error", 0.03)
    assert result["host_accuracy"] == result["target_accuracy"] > 0.8


def test_a_plain_float_model_is_fed_from_a_quantised_host(run, tmp_path, clips):
    host = imported(run, rewrapped(tmp_path / "int8.onnx", dtype="int8", scale=0.5, zero_point=60))
    run("validate", clips, "--model", host, "--against", rewrapped(tmp_path / "float.onnx"), "--max-error", 1e-5)


def test_scaling_layout_and_label_order_are_the_second_models_own(run, tmp_path, clips, tensors):
    plain = rewrapped(tmp_path / "b.onnx", ("n", 10, 49), transposed=True, scale=2, zero_point=128, order=BACKWARDS)
    labels = [label.strip("_").upper() for label in LABELS[::-1]]
    other = imported(run, plain, "--input-scale", 2, "--input-zero-point", 128, labels=labels)
    for dataset in ([clips], [tensors], ["--random", 10]):
        assert run("validate", *dataset, "--against", other, "--max-error", 1e-4)["agreement"] == 1


def test_another_front_end_hears_the_clips_and_cannot_take_tensors(run, tmp_path, clips, tensors):
    other = imported(run, rewrapped(tmp_path / "b.onnx"), fmin=1500, fmax=7900)
    result = run("validate", clips, "--against", other, status=1)
    assert result["target_accuracy"] == run("evaluate", clips, "--model", other)["accuracy"]
    assert len(result["differing"]) == round(10 * (1 - result["agreement"]))
    with pytest.raises(ValidationError, match=r"front end differs in .*fmin"):
        run("validate", tensors, "--against", other)


def test_the_limit_is_inclusive(run, tmp_path, clips):
    swapped = rewrapped(tmp_path / "b.onnx", order=[0, 1, 3, 2, *range(4, 12)])
    assert run("validate", clips, "--against", swapped, status=1)["agreement"] == 0.8
    run("validate", clips, "--against", swapped, "--min-agreement", 0.8)


def test_models_with_one_output_can_disagree(run, tmp_path):
    plain = linear(tmp_path / "one.onnx", ["n", 49, 10], 1)
    run("validate", "--random", 9, "--model", imported(run, plain, labels=["hey"]), "--against", plain)
    opposite = linear(tmp_path / "minus.onnx", ["n", 49, 10], 1, last="Neg")
    result = run(
        "validate", "--random", 9, "--model", imported(run, plain, labels=["hey"]), "--against", opposite, status=1
    )
    assert result["agreement"] == 0


@pytest.mark.parametrize(
    ("shape", "outputs", "message"), [(["n", 98, 13], 12, "model import"), (["n", 49, 10], 64, "64 outputs")]
)
def test_a_plain_file_that_does_not_fit_is_refused(run, tmp_path, shape, outputs, message):
    with pytest.raises(ValidationError, match=message):
        run("validate", "--random", 1, "--against", linear(tmp_path / "b.onnx", shape, outputs))


def test_models_without_a_common_keyword_are_refused(run, tmp_path):
    other = imported(run, linear(tmp_path / "b.onnx", ["n", 49, 10], 2), labels=["unknown", "hey"])
    with pytest.raises(ValidationError, match="no keyword in common"):
        run("validate", "--random", 1, "--model", SHIPPED_MODEL, "--against", other)


def convolution_and_linear(path, *, integer, channels=1):
    """In Quantlib's form: opset 10, notes of bit widths, weights listed as inputs, and channels of zero weights."""
    rng, graph = np.random.default_rng(0), GraphBuilder()
    kernel, weights = rng.integers(-127, 128, (8, 1, 10, 4)), rng.integers(-127, 128, (12, 8 * 4 * 3))
    kernel -= np.rint(kernel.mean(axis=(2, 3), keepdims=True)).astype(int)
    if integer:
        kernel = np.pad(kernel, [(0, 0), (0, channels - 1), (0, 0), (0, 0)])
        tensor = graph.op("Conv", "input", graph.constant(kernel), strides=[10, 3], weight_bits=8, bias_bits=32)
        tensor = graph.op("Floor", graph.op("Div", tensor, graph.constant(128)))
        tensor = graph.op("Flatten", graph.op("Clip", tensor, min=0.0, max=255.0, out_bits=8))
        tensor = graph.op(
            "Gemm", tensor, graph.constant(weights), graph.constant(np.zeros(12)), transB=1, weight_bits=8
        )
    else:
        tensor = graph.op("Relu", graph.op("Conv", "input", graph.constant(kernel / 128), strides=[10, 3]))
        tensor = graph.op("MatMul", graph.op("Flatten", tensor), graph.constant(weights.T * 2e-4))
    proto = graph.model("net", float_tensor("input", 1, channels, 49, 10), float_tensor(tensor, 1, 12))
    proto.graph.input.extend(helper.make_tensor_value_info(c.name, c.data_type, c.dims) for c in graph.constants)
    proto.opset_import[0].version, proto.producer_name = 10, "pytorch"
    onnx.save(proto, path)
    return path


@pytest.mark.parametrize("channels", [1, 4])
def test_an_integer_export_imports_and_validates(run, tmp_path, channels):
    offset = ["--input-zero-point", 128, "--clamp", 0, 255]
    host = imported(run, convolution_and_linear(tmp_path / "float.onnx", integer=False), *offset)
    export = convolution_and_linear(tmp_path / "integer.onnx", integer=True, channels=channels)
    from_pulp = tmp_path / "from_pulp.onnx"
    run("model", "import", export, "--from-pulp", training_json(tmp_path / "example.json"), "-o", from_pulp)
    assert load_model(from_pulp).spec.input == load_model(imported(run, export, *offset)).spec.input
    for other in (export, imported(run, export, *offset)):
        limits = ["--min-agreement", 0.85, "--max-error", 0.04]
        result = run("validate", "--random", 60, "--model", host, "--against", other, *limits)
        assert float(result["notes"][-1].partition("scale; ")[2].split()[0]) == pytest.approx(2e-4, rel=0.1)
