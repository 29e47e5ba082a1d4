"""Whole commands: their time and memory, from the outside."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import soundfile

from benchmarks.speed.peers import RATE, speech
from tests.rigs.command import COMMAND, environment
from tests.rigs.server import serve

_STARTS = 5
_IDLE_SECONDS = 20


def detect() -> None:
    ten_minutes = speech(600)
    for hours in (1, 10):
        with tempfile.TemporaryDirectory() as folder, Path(folder, "events").open("w+") as events:
            path = Path(folder, "long.wav")
            with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
                for _ in range(6 * hours):
                    file.write(ten_minutes)
            started, peak = time.perf_counter(), 0
            process = psutil.Popen([*COMMAND, "detect", str(path), "--json"], stdout=events, env=environment())
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
            seconds = time.perf_counter() - started
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
            events.seek(0)
            print(
                f"{hours:2} h: {seconds:.1f} s with the start, {hours * 3600 / seconds:.0f} x real time, "
                f"at most {peak / 1e6:.0f} MB, {len(events.readlines())} detections"
            )


def start() -> None:
    # An installed package has its bytecode; a checkout gets it from a first start.
    with serve("--source", "none", env={"PYTHONDONTWRITEBYTECODE": ""}) as server:
        server.status()
    times = []
    for _ in range(_STARTS):
        started = time.perf_counter()
        with serve("--source", "none") as server:
            server.status()
            times.append(time.perf_counter() - started)
    print(f"to the first answer: median {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
    with serve("--source", "none") as server, server.socket("/ws/events"):
        process = psutil.Process(server.process.pid)
        time.sleep(2)
        share = process.cpu_percent(_IDLE_SECONDS)
        print(f"idle, with a dashboard connected: {process.memory_info().rss / 1e6:.0f} MB, {share:.2f}% of a core")
