"""A command's process ends with its own status, whatever its background threads are doing."""

import subprocess
import sys

import pytest

from tests.rigs.command import environment

# As a request's handler or the DSP thread may be, when Ctrl-C comes. Its thread starts once the command has.
WITH_A_THREAD_IN_NATIVE_CODE = """
import atexit, runpy, sys, threading

def resample(working):
    import numpy, soxr
    while True:
        soxr.resample(numpy.zeros(4800, "float32"), 48000, 16000)
        working.set()

def start_with_typer(event, arguments):
    if event == "import" and arguments[0] == "typer" and not started:
        started.append(working := threading.Event())
        threading.Thread(target=resample, args=[working], daemon=True).start()
        working.wait()
        atexit.register(print, "tidied")

started = []
sys.addaudithook(start_with_typer)
runpy.run_module("service", run_name="__main__")
"""


@pytest.mark.parametrize(("arguments", "status"), [(["--version"], 0), (["detect", "missing.wav"], 2)])
def test_a_thread_in_native_code_does_not_abort_it(arguments, status):
    command = [sys.executable, "-c", WITH_A_THREAD_IN_NATIVE_CODE, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), timeout=120)
    assert result.returncode == status, result.stderr
    assert result.stdout.endswith("tidied\n")
