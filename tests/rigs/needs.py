"""What a test needs from outside the repository."""

import importlib
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def posix_only(what):
    """A mark for a test that needs what Windows lacks, or gives only by privilege, such as "symbolic links"."""
    return pytest.mark.skipif(sys.platform == "win32", reason=f"needs {what} as on Linux or macOS")


def in_ci():
    return os.environ.get("CI") == "true"


def missing(what, package):
    """Skip for want of a system package; under CI=true that is a failure."""
    reason = f"needs {what}: install {package}"
    if in_ci():
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def library(name):
    """A module of the test extra that some systems cannot install. At the top of a file, it skips that file."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return missing(name, "the test extra, which has it for Linux and macOS")


def program(*names, package):
    """The path of the first of `names` on PATH."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0], package)


def reference(relative):
    """A path in the reference material beside the checkout, which is not part of the project."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs the reference file ../shared/{relative}")
    return path
