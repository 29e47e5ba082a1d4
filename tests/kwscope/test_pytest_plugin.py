"""The board rig, in a user's own run of pytest."""

import subprocess
import sys

import pytest

import kwscope
from tests.rigs import firmware
from tests.rigs.command import environment
from tests.web.dashboard import write_loudness_model

pytestmark = pytest.mark.slow

USERS_TESTS = """
import pytest

def test_hello(kwscope_board, kwscope_model):
    hello = kwscope_board.hello
    assert hello.labels == kwscope_model.spec.labels
    print(f"virtual={hello.virtual} baud={kwscope_board.settings.baud} model={kwscope_model.name}")

@pytest.mark.parametrize("kwscope_board_options", [{"virtual_dtype": "fix16"}])
def test_options(kwscope_board):
    assert kwscope_board.hello.front_end["dtype"] == "fix16"

def test_the_port_is_free_again(kwscope_board):
    assert kwscope_board.echo(b"hi").intact == 1
"""


@pytest.fixture
def run(tmp_path):
    def run(*options):
        (tmp_path / "test_rig.py").write_text(USERS_TESTS)
        command = [sys.executable, "-m", "pytest", "-s", "-p", "kwscope.pytest_plugin", *options]
        env = environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    return run


def test_the_board_is_virtual_and_runs_the_model(run, tmp_path):
    write_loudness_model(tmp_path / "bang.onnx", ["_silence_", "hush", "bang"])
    printed = run("--kwscope-model=bang.onnx", "--kwscope-baud=2000000")
    assert "3 passed" in printed and "virtual=True baud=2000000 model=bang.onnx" in printed, printed


def test_a_real_port_by_option(run, tmp_path):
    program = firmware.build_native(firmware.write_folder(tmp_path, kwscope.load_model()))
    with firmware.run_native(program) as port:
        printed = run(f"--kwscope-board={port}")
    assert "2 passed, 1 skipped" in printed and "virtual=False" in printed, printed


@pytest.mark.parametrize(("option", "outcome"), [("board", "1 skipped, 2 errors"), ("model", "3 errors")])
def test_what_cannot_be_opened_fails_with_its_reason(run, tmp_path, option, outcome):
    printed = run(f"--kwscope-{option}={tmp_path / 'absent'}")
    assert outcome in printed and "absent" in printed and "plugin.py" not in printed, printed
