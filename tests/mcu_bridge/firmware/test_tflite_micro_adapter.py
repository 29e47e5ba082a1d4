"""A user's interpreter behind the link: a board that takes only tensors, and states no sample rate."""

import contextlib
import json

import numpy as np
import pytest

from mcu_bridge import Mode, Output
from mcu_bridge.protocol import Decoder, Encoder, Repeat, Scores, Start, Tensor, Values, tensor_pieces
from service.firmware.sources import SOURCES
from tests.rigs import firmware, needs
from tests.rigs.board import pty
from tests.rigs.command import kwscope
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import write_loudness_model

FLOAT32, BOOL, INT8 = 1, 6, 9
FEATURES = 49 * 13
STAND_IN = needs.ROOT / "tests/mcu_bridge/firmware/tflite_micro_stand_in"
CPP_FLAGS = ["-std=c++11", f"-I{SOURCES / 'link'}", f"-I{SOURCES / 'ports/tflite_micro'}", f"-I{STAND_IN}"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    flags = [*firmware.SANITIZERS.split(), "-Wall", "-Wextra", "-Wshadow", "-Werror", f"-I{SOURCES / 'link'}"]
    firmware.run_tool(firmware.native_compiler(), *flags, "-c", *SOURCES.glob("link/*.c"), cwd=folder)
    inputs = [STAND_IN / "application.cpp", *folder.glob("*.o")]
    firmware.run_tool(needs.program("g++", package="g++"), *flags, *CPP_FLAGS, *inputs, "-o", folder / "application")
    return folder / "application"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_loudness_model(tmp_path_factory.mktemp("models") / "bang.onnx", ["_silence_", "hush", "bang"])


@contextlib.contextmanager
def plugged_in(application, kind=FLOAT32):
    with pty() as far_end, far_end.serving([application, kind, 4 * FEATURES]):
        yield far_end.port


@pytest.mark.parametrize(
    ("kind", "options", "most_error"),
    [(FLOAT32, [], 1e-4), (INT8, ["--input-scale", 1.25, "--input-zero-point", 20], 0.06)],
)
def test_validate_tests_it(application, model, tmp_path, kind, options, most_error):
    levels = np.array([-9, -7, -6.3, -5.7, -5, -3])
    np.save(tensors := tmp_path / "tensors.npy", np.random.default_rng(0).normal(levels[:, None], 1, (6, FEATURES)))
    with plugged_in(application, kind) as port:
        run = kwscope("validate", tensors, "--model", model, "--board", port, *options, "--json")
    result = json.loads(run.stdout)
    assert (result["agreement"], result["sent"], result["notes"]) == (1, "tensors", [])
    assert result["score_error"]["max"] < most_error


def test_lost_scores_come_again_the_same_although_the_interpreter_overwrote_its_input(application):
    whole = Tensor(1, Output.INPUT, 0, 1, FEATURES, 0, Values.of(np.full(FEATURES, -5)))
    requests = [Start(1, Mode.TENSOR, Output.SCORES, length=FEATURES), *tensor_pieces(whole, 672), Repeat(1)]
    replies = firmware.run_tool(application, FLOAT32, 4 * FEATURES, input=b"".join(map(Encoder().encode, requests)))
    hello, *messages = (frame.message for frame in Decoder().feed(replies))
    assert (hello.modes, hello.sample_rate, hello.input_size) == (Mode.TENSOR, 0, FEATURES)
    assert [one.values.real.tolist() for one in messages if isinstance(one, Scores)] == [[0, -10, 3]] * 2


@pytest.mark.parametrize(("kind", "size", "words"), [(BOOL, FEATURES, "must be float32"), (INT8, 636, "enlarge it")])
def test_what_it_cannot_serve_is_named(application, kind, size, words):
    assert words in firmware.run_tool(application, kind, size).decode()


def test_the_manuals_example_compiles():
    example = (needs.ROOT / "docs/arduino.md").read_text(encoding="utf-8").split("```cpp")[1].split("```")[0]
    assert "kws_tflite_micro_attach" in example
    firmware.native_compiler()
    compiler = needs.program("g++", package="g++")
    firmware.run_tool(compiler, *CPP_FLAGS, "-Wall", "-Werror", "-fsyntax-only", "-xc++", "-", input=example.encode())


def test_every_other_command_says_what_such_a_board_lacks(application, model):
    with plugged_in(application) as port:
        steps = json.loads(kwscope("board", "test", "--board", port, "--json").stdout)["steps"]
        assert [step["status"] for step in steps] == ["ok"] * 4 + ["skipped"]
        board = ["--model", model, "--board", port]
        assert "leave out --send" in kwscope("validate", "--random", 2, "--send", "audio", *board, status=2).stderr
        assert "sends no features" in kwscope("parity", *board, status=2).stderr
        with serve(*board, "--source", "board") as server:
            status = wait_until(lambda: (found := server.status()["board"])["state"] == "connected" and found)
            assert (status["sample_rate"], status["differences"]) == (None, [])
            assert "kwscope validate" in status["notice"]
            assert "cannot record" in server.http.post("/api/board/record").json()["detail"]
