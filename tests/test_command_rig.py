"""A command that runs in the tests' process looks as it does from outside, and leaves nothing behind."""

import logging
import os
import signal
import sys
import threading
import warnings
from pathlib import Path

import pytest

from tests.rigs import command
from tests.rigs.command import kwscope, kwscope_process
from tests.rigs.server import DEMO


@pytest.fixture
def run_as_command(monkeypatch):
    def run(work, **options):
        monkeypatch.setattr("service.cli.main._needed_for", lambda first_word: lambda *arguments, **names: work())
        return kwscope(**options)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["detect", DEMO, "--json"], 0),
        (["config", "check", "bad.json"], 1),
        (["detect", "absent.wav"], 2),
        (["detect", "--no-such-flag"], 2),
    ],
    ids=["done", "check failed", "bad input", "bad usage"],
)
def test_it_prints_what_a_real_process_does(tmp_path, arguments, status):
    (tmp_path / "bad.json").write_text('{"preset": "tensorflow", "fmax": 99000}')
    inside, outside = (run(*arguments, status=status, cwd=tmp_path) for run in (kwscope, kwscope_process))
    assert (inside.stdout, inside.stderr) == (outside.stdout, outside.stderr) != ("", "")


def test_c_libraries_warnings_and_the_log_are_heard(run_as_command):
    def work():
        os.write(1, b"from C\n")
        os.write(2, b"complaint from C\n")
        warnings.warn("overflow", RuntimeWarning, stacklevel=1)
        logging.basicConfig()
        logging.getLogger("service").warning("logged")

    result = run_as_command(work)
    assert result.stdout == "from C\n"
    assert all(text in result.stderr for text in ("complaint from C", "RuntimeWarning: overflow", "logged"))


def test_what_a_command_sets_is_undone(run_as_command, tmp_path):
    def state():
        handling = (logging.root.level, [*logging.root.handlers], signal.getsignal(signal.SIGINT), [*warnings.filters])
        return Path.cwd(), dict(os.environ), sys.argv, sys.stdout, os.fstat(2).st_ino, handling

    def work():
        os.environ["LEFT_BEHIND"] = "1"
        logging.basicConfig(level=logging.DEBUG)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        warnings.simplefilter("error")
        sys.exit(1)

    before = state()
    run_as_command(work, status=1, cwd=tmp_path)
    assert state() == before


def test_another_status_and_a_crash_on_a_thread_fail_the_test(run_as_command):
    with pytest.raises(AssertionError):
        run_as_command(lambda: sys.exit(2))
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        run_as_command(threading.Thread(target=lambda: 1 / 0).start)


def test_a_thread_that_is_left_running_fails_the_test(run_as_command, monkeypatch):
    monkeypatch.setattr(command, "_THREAD_PATIENCE_SECONDS", 0)
    released = threading.Event()
    with pytest.raises(AssertionError, match="left straggler running"):
        run_as_command(threading.Thread(target=released.wait, name="straggler", daemon=True).start)
    released.set()
