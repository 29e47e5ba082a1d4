"""`firmware --target gap9`, built by its own CMake lines into a stand-in for ODDA, and used as a board."""

import json
import re
import shutil

import pytest

from service.locations import SHIPPED_CONFIG
from tests.rigs import firmware, needs
from tests.rigs.command import kwscope
from tests.rigs.graphs import demo_dataset, label_file, rewrapped

pytestmark = pytest.mark.slow

HERE = needs.ROOT / "tests/mcu_bridge/firmware"


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = shutil.copytree(HERE / "odda_stand_in", tmp_path_factory.mktemp("odda") / "my application")
    shutil.copy(HERE / "pmsis_stand_in/pmsis.h", folder)
    plain, model = rewrapped(folder / "plain.onnx", zero_point=128), folder / "model.onnx"
    description = ["--config", SHIPPED_CONFIG, "--labels", label_file(folder), "--input-zero-point", 128]
    kwscope("model", "import", plain, *description, "--clamp", 0, 255, "-o", model)
    result = kwscope("firmware", "--target", "gap9", "--model", model, cwd=folder)
    assert "include(kwscope/ports/odda/kwscope.cmake)" in result.stdout
    assert not result.stderr
    assert not (folder / "kwscope/example").exists()
    kwscope("firmware", folder / "kwscope")  # The stand-in borrows the example's kernels.
    demo_dataset(folder / "clips", takes=1)
    return folder


def build(application, name, *options):
    cmake, compiler = needs.program("cmake", package="cmake"), firmware.native_compiler()
    firmware.run_tool(cmake, "-S", application, "-B", application / name, f"-DCMAKE_C_COMPILER={compiler}", *options)
    firmware.run_tool(cmake, "--build", application / name)
    return application / name / "application"


@pytest.fixture(scope="module")
def program(application):
    return build(application, "newest")


@pytest.mark.parametrize(
    ("option", "sdk"), [("OLD_PADS", "-DOLD_PAD_CALLS"), ("SDK4", "-DOLD_PAD_CALLS -DOLD_EVENT_CALLS")]
)
def test_older_sdks_build_and_pass_the_board_test(application, option, sdk):
    program = build(application, option, f"-DKWSCOPE_{option}=ON", "-DKWSCOPE_BAUD=460800", f"-DCMAKE_C_FLAGS={sdk}")
    with firmware.run_native(program) as port:
        result = json.loads(kwscope("board", "test", port, "--json").stdout)
    assert [step["status"] for step in result["steps"]] == ["ok"] * 5


def test_a_dead_microphone_stops_the_board_test(program, monkeypatch):
    monkeypatch.setenv("DEAD_MICROPHONE", "1")
    with firmware.run_native(program) as port:
        result = kwscope("board", "test", "--board", port, status=1)
    assert "every sample is 0" in result.stdout
    assert "Stopped at the microphone step" in result.stdout


def validate(application, program, *options, status):
    with firmware.run_native(program) as port:
        arguments = [application / "clips", "--model", application / "model.onnx", "--board", port, "--json"]
        return json.loads(kwscope("validate", *arguments, *options, status=status).stdout)


def test_eight_bit_rounding_is_not_blamed(application, program):
    result = validate(application, program, status=0)
    assert (result["agreement"], result["sent"], result["causes"]) == (1, "audio", [])
    assert result["score_error"]["max"] > 0


def test_a_network_run_of_five_arguments_needs_no_setting(application):
    program = build(application, "five", "-DCMAKE_C_FLAGS=-DNO_DIRECTION")
    assert validate(application, program, status=0)["agreement"] == 1


@pytest.mark.parametrize("part", ["backbone", "classifier"])
def test_the_faulty_part_is_named(application, program, monkeypatch, part):
    monkeypatch.setenv("FAULT", part)
    assert [cause["part"] for cause in validate(application, program, status=1)["causes"]] == [part]


@pytest.mark.parametrize("eps_in", [0.01, 0.1247])
def test_a_wrong_eps_in_is_named_with_the_right_one(application, program, monkeypatch, eps_in):
    monkeypatch.setenv("EPS_IN", str(eps_in))
    (cause,) = validate(application, program, "--max-error", 0.005, status=1)["causes"]
    used, right = map(float, re.search(r"by ([\d.]+), where ([\d.]+) is right", cause["message"]).groups())
    assert (cause["part"], used, right) == ("eps_in", pytest.approx(eps_in, rel=0.02), pytest.approx(0.0625, rel=0.02))
