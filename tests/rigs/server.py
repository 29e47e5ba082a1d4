"""A real `kwscope serve` process."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from websockets.sync.client import connect

from tests.rigs.command import environment
from tests.rigs.ctrl_c import interruptible, press_ctrl_c
from tests.rigs.needs import ROOT

DEMO = ROOT / "service" / "assets" / "demo.flac"
DEMO_WORDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]


def wait_until(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def messages(socket, kind, seconds=60):
    """A websocket's JSON messages of one type, as they come."""
    deadline = time.monotonic() + seconds
    while True:
        message = json.loads(socket.recv(timeout=max(0, deadline - time.monotonic())))
        if message["type"] == kind:
            yield message


class Server:
    def __init__(self, process, log, address, data):
        self.process = process
        self.address = address
        """As printed, with the token if there is one."""
        self.url = address.split("/?")[0].rstrip("/")
        self.port = int(self.url.rsplit(":", 1)[1])
        self.data = data
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)
        self._log = log

    def status(self):
        return self.http.get("/api/status").raise_for_status().json()

    def detections(self):
        return self.http.get("/api/detections").raise_for_status().json()

    def socket(self, path, **options):
        return connect(self.url.replace("http", "ws", 1) + path, proxy=None, **{"max_queue": None, **options})

    def stderr(self):
        return self._log.read_text()


@contextlib.contextmanager
def serve(*arguments, env=None, stdin=subprocess.DEVNULL, cwd=None):
    """`kwscope serve` on a free port. On leaving, it must stop cleanly at Ctrl-C."""
    # Wine closes the files of a process a moment after it has ended.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=sys.platform == "win32")
    with scratch as folder, Path(folder, "log").open("w") as log:
        command = interruptible("serve", "--no-open", "--port", "0", "--data", f"{folder}/data", *arguments)
        process = subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=log, text=True, env=environment(env), cwd=cwd
        )
        try:
            printed = re.search(r"https?://\S+", process.stdout.readline())
            assert printed, Path(log.name).read_text()
            server = Server(process, Path(log.name), printed[0], Path(folder) / "data")
            with server.http:
                yield server
            if process.poll() is None:
                press_ctrl_c(process)
                assert process.wait(30) == 0, server.stderr()
            assert "Traceback" not in server.stderr(), server.stderr()
        finally:
            process.kill()
            process.wait()
            process.stdout.close()
