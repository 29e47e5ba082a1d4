"""A run that does not finish leaves no earlier verdict behind."""

import json
from xml.etree import ElementTree

import pytest

from service.locations import SHIPPED_MODEL
from service.measure.validation.running import Validation
from tests.rigs.command import kwscope


def validate(folder, *inputs, status):
    kwscope("validate", *inputs, "--out", folder, "--junit", folder / "junit.xml", status=status)


def state(folder):
    suite = ElementTree.parse(folder / "junit.xml").getroot()[0]
    return json.loads((folder / "summary.json").read_text())["passed"], suite.get("errors")


@pytest.fixture
def passed(tmp_path):
    validate(tmp_path, "--random", 2, "--against", SHIPPED_MODEL, status=0)
    assert state(tmp_path) == (True, "0")
    return tmp_path


@pytest.mark.parametrize(
    "inputs",
    [["missing.csv", "--board", "virtual"], ["--random", 2], ["--random", 2, "--board", "virtual", "-m", "no.onnx"]],
)
def test_a_validation_that_cannot_start_has_not_passed(passed, inputs):
    validate(passed, *inputs, status=2)
    assert state(passed) == (False, "1")
    assert (passed / "frames.csv").read_text() == ""


def test_nor_has_one_that_is_killed_or_interrupted(passed, monkeypatch):
    while_running = []

    def interrupt(*arguments):
        while_running.append(state(passed))
        raise KeyboardInterrupt

    monkeypatch.setattr(Validation, "against_model", interrupt)
    validate(passed, "--random", 2, "--against", SHIPPED_MODEL, status=130)
    assert while_running == [state(passed)] == [(False, "1")]
    assert "interrupted" in (passed / "summary.json").read_text()


@pytest.mark.parametrize(
    "command",
    [["evaluate", "missing"], ["calibrate", "missing"], ["parity", "--audio", "a.wav", "--features", "missing"]],
)
def test_a_failed_run_withdraws_its_earlier_report(tmp_path, command):
    (tmp_path / "report.html").write_text("All is well")
    kwscope(*command, "--report", "report.html", status=2, cwd=tmp_path)
    assert "has failed" in (tmp_path / "report.html").read_text()
