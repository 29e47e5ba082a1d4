"""The `kwscope` command: in this process, which is quick, or in its own, where the process is what is tested."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from unittest import mock

from tests.rigs.needs import ROOT

COMMAND = [sys.executable, "-m", "service"]
_WARNINGS_THAT_PYTHON_HIDES = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_THREAD_PATIENCE_SECONDS = 10


def kwscope(*arguments, status=0, cwd="."):
    """Run a command through the real entry point, and check its exit status. A crash is raised."""
    from service.cli.main import main  # It sets variables, which a benchmark's other processes must not inherit.

    argv = ["kwscope", *map(str, arguments)]
    threads_before = set(threading.enumerate())
    with _captured("stdout", 1) as stdout, _captured("stderr", 2) as stderr, _as_a_new_process(argv, cwd):
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
        for thread in set(threading.enumerate()) - threads_before:
            thread.join(_THREAD_PATIENCE_SECONDS)
            assert not thread.is_alive(), f"the command left {thread.name} running; stop it, or use kwscope_process"
        result = subprocess.CompletedProcess(argv, code, stdout(), stderr())
    return _checked(result, status)


def kwscope_process(*arguments, status=0, env=None, **options):
    """Run a command to its end in its own process, and check its exit status."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=environment(env), timeout=240, **options
    )
    return _checked(result, status)


def environment(extra=None):
    search_path = os.pathsep.join(filter(None, [(extra or {}).get("PYTHONPATH"), str(ROOT)]))
    return {**os.environ, "OMP_NUM_THREADS": "1", **(extra or {}), "PYTHONPATH": search_path}


def _checked(result, status):
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result


@contextlib.contextmanager
def _captured(name, descriptor):
    """Yields a function that gives the text so far. The descriptor is caught too: C libraries write straight to it."""
    # Never closed, since a library that is first imported during the command may keep it.
    stream = open(descriptor, "w", encoding="utf-8", buffering=1, closefd=False)  # noqa: SIM115

    def text():
        stream.flush()
        file.seek(0)
        return file.read()

    with tempfile.TemporaryFile("w+", encoding="utf-8") as file, mock.patch.object(sys, name, stream):
        original = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield text
        finally:
            stream.flush()
            os.dup2(original, descriptor)
            os.close(original)


@contextlib.contextmanager
def _as_a_new_process(argv, cwd):
    """Takes away what pytest has set up for itself, and afterwards undoes what the command has."""
    with (
        contextlib.chdir(cwd),
        contextlib.ExitStack() as undo,
        open(os.devnull) as nothing,  # noqa: PTH123
        mock.patch.dict(os.environ),
        mock.patch.multiple(sys, argv=argv, stdin=nothing, unraisablehook=sys.__unraisablehook__),
        mock.patch.object(threading, "excepthook", threading.__excepthook__),
        mock.patch.object(logging.root, "handlers", []),
        warnings.catch_warnings(),
    ):
        undo.callback(logging.root.setLevel, logging.root.level)
        for number in (signal.SIGINT, signal.SIGTERM):
            undo.callback(signal.signal, number, signal.getsignal(number))
        warnings.showwarning = _print_warning
        warnings.simplefilter("default")
        for category in _WARNINGS_THAT_PYTHON_HIDES:
            warnings.simplefilter("ignore", category)
        yield


def _print_warning(message, category, filename, lineno, file=None, line=None):
    sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))
