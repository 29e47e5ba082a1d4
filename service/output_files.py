"""Writing a file so that neither a failure nor a signal leaves half of one."""

import atexit
import contextlib
import errno
import logging
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from service.errors import StorageError

logger = logging.getLogger(__name__)
Contents = bytes | tuple[bytes, ...]
"""A file's bytes, whole or in parts."""

PRIVATE = 0o600
"""The mode of a file that only its owner may read."""
_DRAFT_NAMES = f".{'[0-9a-f]' * 16}.part"
_ABANDONED_SECONDS = 86_400
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
# Windows' sharing violation, lock violation, and file that is mapped into memory.
_WINDOWS_IN_USE = (32, 33, 1224)
_PAUSES_FOR_SCANNERS = (0.02, 0.1, 0.4)

_unfinished: set[Path] = set()
_is_ending = threading.Event()
_draft_lock = threading.RLock()


def check_writable(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before long work, a destination that cannot be written or is one of the work's `inputs`."""
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise StorageError(f"{path} is an input too, and would be lost; give the output another name")
    if path.is_dir():
        raise StorageError(f"{path} is a folder; give the name of a file")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise StorageError(f"cannot write {path}: {folder} is not a writable folder; choose another place")


def write_file(path: Path, data: Contents, *, mode: int = 0o666) -> None:
    """Replace `path` in one step, making its folder if need be."""
    check_writable(path)
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as file:  # A pipe or a device, such as /dev/stdout, must not be replaced.
                file.writelines(_parts(data))
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned_drafts(path.parent)
        with written_draft(path.parent, data, mode=mode) as draft:
            patiently(lambda: draft.replace(path))
    except OSError as error:
        raise cannot_write(path, error) from error
    logger.info("wrote %s, %d bytes", path, sum(map(len, _parts(data))))


def _parts(data: Contents) -> tuple[bytes, ...]:
    return data if isinstance(data, tuple) else (data,)


def cannot_write(path: Path, error: OSError) -> StorageError:
    return StorageError(f"cannot write {path}: {error.strerror}; {remedy(error)}, or choose another place")


def remedy(error: OSError) -> str:
    """What mends a refusal of the disk."""
    if getattr(error, "winerror", None) in _WINDOWS_IN_USE or error.errno in (errno.EBUSY, errno.ETXTBSY):
        return "close the program that has it open"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "free some space"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        # Windows says the same of a file that is open as of one that is protected.
        return f"{'close any program that has it open, ' * (sys.platform == 'win32')}make it writable"
    return "check the path and its disk"


def patiently(step: Callable[[], object]) -> None:
    """On Windows, a virus scanner or an indexer holds each new file for a moment."""
    for pause in _PAUSES_FOR_SCANNERS if sys.platform == "win32" else ():
        try:
            step()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    step()


@contextlib.contextmanager
def written_draft(folder: Path, data: Contents, *, mode: int = 0o666) -> Iterator[Path]:
    """`data` on disk under a hidden name in `folder`, ready to be given its real one."""
    with new_draft(folder, lambda path: path.touch(mode)) as draft:
        with draft.open("r+b") as file:
            file.writelines(_parts(data))
            file.flush()
            os.fsync(file.fileno())
        yield draft


@contextlib.contextmanager
def new_draft(folder: Path, make: Callable[[Path], object] = Path.touch) -> Iterator[Path]:
    """An empty, hidden file, or with `Path.mkdir` a folder. Unless renamed, it goes with the block or the process."""
    draft = folder / f".{secrets.token_hex(8)}.part"
    with _tidying_at_signals():
        try:
            with _draft_lock:
                if _is_ending.is_set():  # A server's threads run on while the process exits.
                    raise InterruptedError(errno.EINTR, "kwscope is stopping")
                _unfinished.add(draft)
                make(draft)
            yield draft
        finally:
            _remove(draft)


def scratch_folder() -> contextlib.AbstractContextManager[Path]:
    """As `tempfile.TemporaryDirectory`, but SIGTERM removes it too."""
    return new_draft(Path(tempfile.gettempdir()), lambda path: path.mkdir(mode=0o700))


def remove_abandoned_drafts(folder: Path, seconds: float = _ABANDONED_SECONDS) -> None:
    """Those of a process that was killed outright, or lost its power."""
    with contextlib.suppress(OSError):
        for draft in folder.glob(_DRAFT_NAMES):
            if time.time() - draft.lstat().st_mtime > seconds:
                _remove(draft)


def _remove(draft: Path) -> None:
    """Never fails, since the work is done: a draft that another program holds open is tried again at the exit."""
    shutil.rmtree(draft, ignore_errors=True)
    with contextlib.suppress(OSError):
        draft.unlink(missing_ok=True)
        _unfinished.discard(draft)


@atexit.register
def _remove_unfinished() -> None:
    with _draft_lock:
        _is_ending.set()
        for draft in list(_unfinished):
            _remove(draft)


@contextlib.contextmanager
def _tidying_at_signals() -> Iterator[None]:
    """Only where a signal would end the process on the spot, as it then still does."""

    def end(number: int, _frame: object) -> None:
        _remove_unfinished()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with contextlib.ExitStack() as handlers:
        for number in _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                handlers.callback(signal.signal, number, signal.signal(number, end))
        yield
