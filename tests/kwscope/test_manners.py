"""A library is a guest in its caller's process; the command owns its own."""

import os
import subprocess
import sys

import grimp
import pytest

from tests.rigs.command import environment
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO

SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ORT_DISABLE_TELEMETRY")
# Prints a variable as it stands when a module is about to load, and stops there.
AT_IMPORT = """
import os, sys
class Spy:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            print(os.environ.get({variable!r}), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Spy())
"""


def python(code, *arguments, env=None, stderr=subprocess.PIPE):
    plain = {name: value for name, value in environment().items() if name not in SETTINGS} | (env or {})
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=plain, stdout=subprocess.PIPE, stderr=stderr, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_the_import_loads_nothing_heavy():
    loaded = {name.split(".")[0] for name in python("import sys, kwscope; print(*sys.modules)").stdout.split()}
    assert "kwscope" in loaded and loaded.isdisjoint(["numpy", "onnxruntime", "pydantic", "pytest", "serial"])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_using_it_prints_nothing_even_on_a_terminal_and_leaves_no_trace(tmp_path):
    clips = demo_dataset(tmp_path, takes=1)
    (clips / "yes" / "broken.wav").write_text("no audio")
    code = """
import os, sys, threading
before = dict(os.environ)
import kwscope
def start(thread): raise SystemExit(3)
threading.Thread.start = start
assert kwscope.detect(sys.argv[1])
assert kwscope.evaluate(sys.argv[2], as_board=True, dtype="fix16").unreadable
assert not kwscope.parity(library="python_speech_features")
assert dict(os.environ) == before
print("done", end="", file=sys.stderr, flush=True)
"""
    ours, terminal = os.openpty()
    try:
        assert python(code, DEMO, clips, stderr=terminal).stdout == ""
        assert os.read(ours, 10_000) == b"done"
    finally:
        os.close(ours)
        os.close(terminal)


@pytest.mark.parametrize(
    ("code", "env", "threads"),
    [
        ("import kwscope; kwscope.detect", {}, "None"),
        ("import service.board", {}, "None"),
        ("from service.cli.main import main", {}, "1"),
        ("from service.cli.main import main", {"OPENBLAS_NUM_THREADS": "3"}, "3"),
    ],
)
def test_only_the_command_gives_blas_one_thread(code, env, threads):
    spy = AT_IMPORT.format(module="numpy", variable="OPENBLAS_NUM_THREADS")
    assert python(spy + code, env=env).stdout.strip() == threads


@pytest.mark.slow
def test_the_commands_jobs_inherit_that():
    code = """
import service.cli
from service.jobs import Job
from tests.rigs.job_work import variable
job = Job("asking", variable, "OPENBLAS_NUM_THREADS")
job.wait()
print(job.result)
"""
    assert python(code).stdout.strip() == "1"


@pytest.mark.slow
def test_onnxruntime_is_told_to_report_nothing_before_it_loads():
    graph = grimp.build_graph("service", include_external_packages=True, cache_dir=None)
    importers = graph.find_modules_that_directly_import("onnxruntime")
    assert importers
    spy = AT_IMPORT.format(module="onnxruntime", variable="ORT_DISABLE_TELEMETRY")
    for module in importers:
        assert python(f"{spy}import {module}").stdout.strip() == "1", module
