"""What all commands share: their names, --version, -v, completion, and numbers that are none."""

import pytest
import typer

import service
from service.cli.logs import with_verbose_first
from service.cli.main import app
from tests.rigs.command import kwscope, kwscope_process
from tests.rigs.graphs import demo_dataset
from tests.rigs.needs import ROOT
from tests.rigs.server import DEMO

COMMANDS = """
    adapt, board test, calibrate, config check, config export, config presets, config schema, config show, detect,
    devices, doctor, evaluate, features, firmware, listen, mic check, model export, model identify, model import,
    model profile, model quantize, model show, parity, replay, samples export, samples forget, samples import,
    samples list, samples record, samples remove, samples restore, serve, train, validate
"""


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name


def test_the_public_names():
    assert service.__all__ == ["__version__"]
    assert sorted(commands(typer.main.get_command(app))) == [name.strip() for name in COMMANDS.split(",")]


def test_the_manual_names_every_command():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    names = commands(typer.main.get_command(app))
    assert [name for name in names if f"kwscope {name}" not in manual and f"`{name}" not in manual] == []


def test_the_version():
    assert kwscope_process("--version").stdout == f"kwscope {service.__version__}\n"


def test_verbose_logs_the_steps_and_leaves_stdout_alone(tmp_path):
    arguments = ["evaluate", demo_dataset(tmp_path / "clips"), "--json", "--report", tmp_path / "report.html"]
    quiet, verbose = kwscope(*arguments), kwscope(*arguments, "-v")
    assert (quiet.stderr, quiet.stdout) == ("", verbose.stdout)
    for step in ("onnxruntime 1.", "commands.onnx: tensorflow, 16 kHz", "clips of 10 words", "report.html"):
        assert step in verbose.stderr


def test_verbose_may_stand_anywhere_but_among_plain_arguments():
    assert with_verbose_first(["model", "show", "-v", "m.onnx"]) == ["-v", "model", "show", "m.onnx"]
    assert with_verbose_first(["detect", "--", "-v"]) == ["detect", "--", "-v"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offered"), [("kwscope model i", ["identify", "import"]), ("kwscope serve --engine bo", ["board", "both"])]
)
def test_a_shell_is_offered_completions(line, offered):
    asked = {"_KWSCOPE_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert sorted(kwscope_process(env=asked).stdout.split()) == offered


@pytest.mark.parametrize(
    "arguments",
    [
        ["detect", DEMO, "--threshold"],
        ["samples", "record", "--source", "demo", "--noise"],
        ["calibrate", ".", "--budget"],
    ],
    ids=lambda arguments: arguments[-1],
)
def test_nan_is_not_a_number_in_range(tmp_path, arguments):
    assert f"Invalid value for '{arguments[-1]}'" in kwscope(*arguments, "nan", status=2, cwd=tmp_path).stderr
