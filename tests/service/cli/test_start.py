"""What a command loads before it answers, and that the rest comes when it is needed."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs.command import environment
from tests.rigs.server import messages, serve

EVERY_HELP = """
import sys, typer
from service.cli.main import app, main

def lines(command, *words):
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from lines(inner, *words, name)

for words in lines(typer.main.get_command(app)):
    sys.argv[1:] = [*words, "--help"]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code
print(*sys.modules, file=sys.stderr)
"""


def loaded_by(server):
    return set(re.findall(r"^import time:.*\| +(\S+)$", server.stderr(), re.MULTILINE))


@pytest.mark.slow
def test_no_help_loads_a_model_runtime_or_a_server():
    result = subprocess.run(
        [sys.executable, "-c", EVERY_HELP], env=environment(), capture_output=True, text=True, check=True
    )
    assert {"serve", "detect", "model quantize", "samples record"} <= set(
        re.findall(r"Usage: kwscope ([a-z ]+) \[OPTIONS]", result.stdout)
    )
    heavy = {"ai_edge_litert", "onnx", "onnxruntime", "torch", "av", "fastapi", "jinja2", "scipy.fft", "scipy.special"}
    assert heavy.isdisjoint(result.stderr.split())


@pytest.mark.slow
def test_listening_and_showing_it_need_no_code_of_the_other_pages():
    with serve("--source", "demo", env={"PYTHONPROFILEIMPORTTIME": "1"}) as server:
        with server.socket("/ws/events") as events:
            next(messages(events, "detection"))
        for path in ("/", "/static/index.html", "/api/status", "/api/models", "/api/detections"):
            server.http.get(path).raise_for_status()
        loaded = loaded_by(server)
    assert "service.live.workbench" in loaded
    later = ("av.", "jinja2", "scipy.special", "scipy.fft", "service.firmware", "service.learn.adaptation")
    later += ("frontend_dsp.parity", "service.server.sample_routes")
    assert [name for name in loaded if name.startswith(later)] == []


@pytest.mark.slow
def test_the_first_requests_to_the_other_pages_may_come_all_at_once():
    paths = ["/api/samples", "/api/teach", "/api/takes", "/api/nothing", "/openapi.json"]
    with serve("--source", "none") as server, ThreadPoolExecutor(len(paths)) as pool:
        first = list(pool.map(server.http.get, paths))
        assert [answer.status_code for answer in first] == [200, 200, 200, 404, 200]
        assert {"/api/status", "/api/samples", "/api/phone"} <= set(first[-1].json()["paths"])
