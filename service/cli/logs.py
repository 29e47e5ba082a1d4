"""The log on stderr: warnings always, and with -v each step, timed from the start."""

import importlib
import logging
import platform

from service import __version__
from service.cli.terminal import plain

VERBOSE_FLAGS = ("--verbose", "-v")
_NAMED_PACKAGES = ("numpy", "scipy", "onnxruntime")
_FILE_READER = "service.audio.files"
_MOST_FILE_WARNINGS = 10

logger = logging.getLogger(__name__)


class _Formatter(logging.Formatter):
    def __init__(self, verbose: bool) -> None:
        super().__init__()
        self._verbose = verbose

    def format(self, record: logging.LogRecord) -> str:
        level = record.levelname.lower()
        head = f"{record.relativeCreated / 1000:7.2f} {level} {record.name}" if self._verbose else level
        return plain(f"{head}: {super().format(record)}")


class _FewFileWarnings(logging.Filter):
    """A file may be opened many times, and every clip of a dataset may have the same fault."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name != _FILE_READER:
            return True
        if len(self._said) > _MOST_FILE_WARNINGS or record.getMessage() in self._said:
            return False
        self._said.add(record.getMessage())
        if len(self._said) > _MOST_FILE_WARNINGS:
            record.msg, record.args = "more audio files have faults; -v lists them all", ()
        return True


def start_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    if not verbose:
        handler.addFilter(_FewFileWarnings())
    handler.setFormatter(_Formatter(verbose))
    logging.basicConfig(level=logging.INFO if verbose else logging.WARNING, handlers=[handler])
    if verbose:
        packages = ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in _NAMED_PACKAGES)
        logger.info(
            "kwscope %s, Python %s, %s, %s", __version__, platform.python_version(), platform.platform(), packages
        )


def with_verbose_first(arguments: list[str]) -> list[str]:
    """The flag belongs before the command, but people add it to the end of the line that just failed."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return sorted(arguments[:end], key=lambda argument: argument not in VERBOSE_FLAGS) + arguments[end:]
