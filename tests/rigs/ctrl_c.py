"""Ctrl-C for a kwscope process, on every system.

Windows sends no SIGINT to one process, and its console events need a console, which a test run may lack. So there the
command runs inside this module, which raises the signal once a file appears.
"""

import runpy
import signal
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path


def interruptible(*arguments):
    """The command line of `kwscope ARGUMENTS`, for a process that `press_ctrl_c` can stop."""
    key = Path(tempfile.gettempdir(), f"kwscope-ctrl-c-{uuid.uuid4()}")
    module = [__name__, str(key)] if sys.platform == "win32" else ["service"]
    return [sys.executable, "-m", *module, *map(str, arguments)]


def press_ctrl_c(process):
    if sys.platform == "win32":
        Path(process.args[3]).touch()
    else:
        process.send_signal(signal.SIGINT)


def _raise_when_pressed(key):
    while True:
        try:
            key.unlink()
        except OSError:
            time.sleep(0.05)
        else:
            signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    threading.Thread(target=_raise_when_pressed, args=(Path(sys.argv.pop(1)),), daemon=True).start()
    runpy.run_module("service", run_name="__main__")
