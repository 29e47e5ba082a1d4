import subprocess
import sys

from tests.rigs.command import environment


def test_onnxruntime_is_told_to_report_nothing_before_it_loads():
    script = "import os, sys, service; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    env = {name: value for name, value in environment().items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split() == ["1", "False"]
