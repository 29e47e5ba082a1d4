"""Work for the tests of child-process jobs, in a module that a child can import."""

import os
import threading


def count(progress, upto):
    for number in range(upto):
        progress(number / upto, f"at {number}")
    return os.getpid()


def fail(progress, error):
    raise error


def die(progress, status):
    os._exit(status)


def hang(progress):
    progress(None, "waiting")
    threading.Event().wait()


def variable(progress, name):
    return os.environ.get(name)
