"""What `import kwscope` offers, and its manual."""

import ast
import inspect
import re
import subprocess
import sys

import pytest

import kwscope
from tests.rigs.command import environment
from tests.rigs.needs import ROOT

PUBLIC = """
    AudioError BoardEffect BoardError Cause ClassFigures ConfigError Connection DatasetError Detection Evaluation
    KeywordModel KwscopeError ModelError Output Parity Spotter __version__ detect evaluate load_model open_board parity
"""


def test_the_public_names_exist_and_are_in_the_manual():
    assert sorted(kwscope.__all__) == sorted(PUBLIC.split()) == dir(kwscope)
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in kwscope.__all__:
        assert getattr(kwscope, name)
        assert f"`{name}`" in page


def test_another_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="has no attribute 'spot'"):
        kwscope.spot  # noqa: B018


def test_a_type_checker_is_shown_what_a_program_gets():
    nodes = ast.walk(ast.parse(inspect.getsource(kwscope)))
    shown = {name.name: node.module for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names}
    for name in kwscope.__all__:
        assert getattr(kwscope, name) is getattr(sys.modules[shown[name]], name)


@pytest.mark.parametrize("name", ["Spotter", "detect", "evaluate", "load_model", "open_board", "parity"])
def test_the_docstring_describes_every_argument(name):
    function = getattr(kwscope, name)
    assert re.findall(r"(?m)^    ([a-z_]+): ", inspect.getdoc(function)) == list(inspect.signature(function).parameters)


@pytest.mark.slow
def test_the_manuals_examples_run():
    command = [sys.executable, ROOT / "script" / "run_manual_examples.py", "-p", "kwscope.pytest_plugin"]
    env = environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 passed" in result.stdout and f"examples ran with {ROOT / 'kwscope'}" in result.stdout
