"""`validate --protocol`, on stand-ins."""

import numpy as np
import pytest

from mcu_bridge import BoardError, benchmark_firmware
from service.measure.validation.target import ValidationError
from tests.rigs.graphs import LABELS, label_file
from tests.rigs.vendor_firmware import mlperf, modus_toolbox, serving

QUANTISED = ["--input-scale", 0.5, "--input-zero-point", 60]


def scores(model, data, dtype="i1"):
    numbers = np.frombuffer(data, dtype).astype(np.float32)
    return model.scores((numbers if dtype == "<f4" else (numbers - 60) * 0.5).reshape(1, 49, 10))[0]


@pytest.mark.parametrize(("leftover", "has_timer"), [(b"", True), (b"inf", False)])
def test_mlperf(run, model, clips, leftover, has_timer):
    options = {"size": 490, "leftover": leftover, "has_timer": has_timer}
    with serving(mlperf, lambda data: scores(model, data), **options) as url:
        result = run("validate", clips, "--board", url, "--protocol", "mlperf", *QUANTISED)
    assert (result["agreement"], result["target"]) == (1, "stand-in")
    assert result["timings"].get("inference_us", {}).get("mean") == (500 if has_timer else None)


def test_another_label_order_is_found_and_can_be_stated(run, model, clips, tmp_path):
    command = ["validate", clips, "--protocol", "mlperf", *QUANTISED]
    with serving(mlperf, lambda data: scores(model, data)[::-1], size=490) as url:
        (cause,) = run(*command, "--board", url, status=1)["causes"]
    assert " ".join(LABELS[:1:-1]) in cause["message"]
    with serving(mlperf, lambda data: scores(model, data)[::-1], size=490) as url:
        assert run(*command, "--board", url, "--target-labels", label_file(tmp_path, LABELS[::-1]))["passed"]


@pytest.mark.parametrize("value", [0, np.nan])
def test_dead_outputs_agree_with_nothing(run, value):
    with serving(mlperf, lambda data: np.full(12, value), size=490) as url:
        result = run("validate", "--random", 8, "--board", url, "--protocol", "mlperf", *QUANTISED, status=1)
    assert result["agreement"] == 0


def test_results_for_an_input_that_the_board_refused_are_not_used(run):
    with serving(mlperf, None, size=600) as url, pytest.raises(BoardError, match="490 elemented"):
        run("validate", "--random", 1, "--board", url, "--protocol", "mlperf", *QUANTISED)


def test_an_integer_input_needs_its_scale(run):
    with serving(mlperf, None, size=490) as url, pytest.raises(ValidationError, match="--input-scale"):
        run("validate", "--random", 1, "--board", url, "--protocol", "mlperf", "--input-type", "int8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "kind"), [(2, "float"), (3, "float"), (2, "int8"), (3, "int8"), (3, "int16"), (2, "q7")]
)
def test_modus_toolbox(run, model, clips, tmp_path, version, kind):
    network, board, options = {
        "float": (lambda data: scores(model, data, "<f4"), {"type_code": 1}, []),
        "int8": (
            lambda data: np.rint(scores(model, data) * 255 - 128).astype("i1"),
            {"type_code": 2, "scale": 1 / 255, "zero_point": -128},
            QUANTISED,
        ),
        "int16": (
            lambda data: np.rint(scores(model, data, "<i2") * 32767).astype("<i2"),
            {"type_code": 3, "scale": 1 / 32767},
            [*QUANTISED, "--input-type", "int16"],
        ),
        "q7": (
            lambda data: (scores(model, data) * 127).astype("i1"),
            {"type_code": 2, "engine": 1, "fraction_bits": 7},
            QUANTISED,
        ),
    }[kind]
    with serving(modus_toolbox, network, version=version, outputs=12, **board) as url:
        command = ["validate", clips, "--board", url, "--protocol", "modustoolbox", "--out", tmp_path]
        result = run(*command, *options, "--max-error", 0.05)
    assert result["device"]["firmware"].endswith(f"version {version}")
    assert result["timings"] == {"inference_cycles": {"mean": 1200.5, "peak": 1300, "peak_frame": 2}}
    assert "num frames:10 frame size:490" in (tmp_path / "device.log").read_text()


@pytest.mark.parametrize("shape", [(1, 49, 10, 1), (1, 490), (1, 1, 49, 10), (1, 10, 49)])
def test_version_3_gives_the_inputs_second_dimension_as_steps_for_any_model(run, model, shape):
    board = {"version": 3, "outputs": 12, "type_code": 1, "shape": shape}
    with serving(modus_toolbox, lambda data: scores(model, data, "<f4"), **board) as url:
        assert run("validate", "--random", 2, "--board", url, "--protocol", "modustoolbox")["agreement"] == 1


@pytest.mark.parametrize(
    ("board", "words"),
    [
        ({"version": 2, "engine": 1, "recurrent_steps": 49}, "streams over 49 time steps"),
        ({"version": 2, "shape": (1, 49, 40, 1)}, "model input size=1960"),
        ({"version": 3, "shape": (1, 101, 40, 1)}, "dimension of 101.*490 numbers"),
    ],
)
def test_a_model_that_cannot_take_these_inputs_gets_no_verdict(run, board, words):
    with serving(modus_toolbox, None, outputs=12, type_code=1, **board) as url, pytest.raises(BoardError, match=words):
        run("validate", "--random", 1, "--board", url, "--protocol", "modustoolbox")


def test_a_marker_inside_a_result_is_data(run):
    outputs = np.frombuffer(b"ML_FRAME\0\x7f\n\n", "i1")
    with serving(modus_toolbox, lambda data: outputs, version=3, outputs=12, type_code=2, scale=1.0) as url:
        result = run("validate", "--random", 3, "--board", url, "--protocol", "modustoolbox", *QUANTISED, status=1)
    assert {row["target"] for row in result["differing"]} == {LABELS[9]}


def test_the_boards_own_complaint_is_shown(run):
    board = serving(modus_toolbox, None, version=3, outputs=12, type_code=2)
    with board as url, pytest.raises(BoardError, match="data type does not match"):
        run("validate", "--random", 1, "--board", url, "--protocol", "modustoolbox")


def test_public_names():
    assert benchmark_firmware.__all__ == ["Dialogue", "MlperfDevice", "ModusToolboxDevice"]
