"""The command as the owner of its process.

As Python shuts down, it kills each daemon thread that asks for the GIL. Inside C++ code, such as soxr's or
onnxruntime's, that aborts the process. So while any such thread lives, the process ends just before that point.
"""

import atexit
import contextlib
import os
import sys
import threading


def run() -> None:
    status: int | None = None

    @atexit.register  # Before any library's, so that it runs after them all.
    def leave() -> None:
        if status is not None and any(thread.daemon for thread in threading.enumerate()):
            with contextlib.suppress(OSError):  # Python's own exit reports output that could not be written.
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(status)

    from service.cli.main import main

    try:
        main()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else None
        raise
