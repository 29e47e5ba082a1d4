"""A process that is told to end leaves no draft behind."""

import os
import signal
import subprocess
import sys

import pytest

from service.output_files import write_file
from tests.rigs.command import environment
from tests.rigs.needs import posix_only

pytestmark = posix_only("SIGTERM")

PRELUDE = """
import os, sys, threading, time
from pathlib import Path
folder = Path(sys.argv[1])
def stall(*_):
    print("writing", flush=True)
    time.sleep(60)
"""
WRITERS = {
    "file": """
from service.output_files import write_file
os.fsync = stall
write_file(folder / "out", b"new")
""",
    "zip": """
from service.samples.archive import write_archive
write_archive(folder / "out.zip", ((f"yes/{n}.wav", b"" if n < 3 else stall()) for n in range(9)))
""",
    "folder": """
from service.samples.archive import write_archive
write_archive(folder / "out", ((f"yes/{n}.wav", b"" if n < 3 else stall()) for n in range(9)))
""",
    "scratch": """
from service.output_files import scratch_folder
with scratch_folder() as scratch:
    (scratch / "model.onnx").touch()
    stall()
""",
    # As the server does: it catches the signal, and exits without waiting for its handlers' threads.
    "thread": """
import signal
from service.output_files import write_file
for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda number, _: sys.exit(number))
os.fsync = stall
threading.Thread(target=write_file, args=(folder / "out", b"new"), daemon=True).start()
time.sleep(60)
""",
}


@pytest.mark.slow
@pytest.mark.parametrize(("writer", "name"), [*((writer, "SIGTERM") for writer in WRITERS), ("zip", "SIGHUP")])
def test_a_signal_ends_the_process_and_removes_what_it_was_writing(tmp_path, writer, name):
    command = [sys.executable, "-c", PRELUDE + WRITERS[writer], tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment({"TMPDIR": str(tmp_path)})) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            assert len(list(tmp_path.iterdir())) == 1
            process.send_signal(signal.Signals[name])
            assert abs(process.wait(30)) == signal.Signals[name]
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


def test_a_write_leaves_the_signals_as_they_were_and_clears_only_old_drafts(tmp_path):
    old, fresh, theirs = (tmp_path / name for name in (f".{'a' * 16}.part", f".{'b' * 16}.part", ".film.part"))
    for path in (old, fresh, theirs):
        path.touch()
    for path in (old, theirs):
        os.utime(path, (0, 0))
    before = signal.getsignal(signal.SIGTERM)
    write_file(tmp_path / "out", b"new")
    assert (set(tmp_path.iterdir()), signal.getsignal(signal.SIGTERM)) == ({fresh, theirs, tmp_path / "out"}, before)
