"""Whole commands: their time and memory, from the outside."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.speed.peers import RATE, speech
from tests.rigs.command import COMMAND, environment
from tests.rigs.needs import ROOT
from tests.rigs.server import serve

_STARTS = 9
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


def start(commits: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trees = {"this tree": ROOT, **{name: _checkout(name, Path(folder, str(n))) for n, name in enumerate(commits)}}
        # The first round writes the bytecode that an installed package has, and does not count.
        times = np.array([[_time_to_answer(tree) for tree in trees.values()] for _ in range(_STARTS + 1)])[1:]
    for name, own in zip(trees, times.T, strict=True):
        ratio = f"; this tree takes {np.median(times[:, 0] / own):.2f} x that" if name in commits else ""
        print(f"{name:10} first answer: median {np.median(own):.2f} s ({own.min():.2f} to {own.max():.2f}){ratio}")
    with serve("--source", "none") as server, server.socket("/ws/events"):
        process = psutil.Process(server.process.pid)
        time.sleep(2)
        share = process.cpu_percent(_IDLE_SECONDS)
        print(f"idle, with a dashboard connected: {process.memory_info().rss / 1e6:.0f} MB, {share:.2f}% of a core")


def _checkout(commit: str, folder: Path) -> Path:
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", str(archive), "--end-of-options", commit], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def _time_to_answer(tree: Path) -> float:
    started = time.perf_counter()
    with serve("--source", "none", env={"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(tree)}, cwd=tree) as server:
        server.status()
        return time.perf_counter() - started
