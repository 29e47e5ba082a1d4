"""Picking up WAV files as firmware writes them to the host: slowly, and often over the last one of that name."""

import contextlib
import io
import os
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_bytes
from service.samples.archive import MAX_FILE_BYTES

SETTLE_SECONDS = 5.0
_TAIL_BYTES = 64


@dataclass
class _Watched:
    state: tuple[int, int, int]
    since: float
    """When it last changed."""
    is_taken: bool = False
    taken: bytes = b""
    """The version that was taken last."""
    doubtful: bytes = b""
    """The present version, if it has its promised length but is still resting."""


class Watcher:
    """A file is finished once its header's length is there and it has stopped changing.

    Where that cannot be trusted, it must rest for `settle_seconds`: the header gives no length, or the file ends in
    zeros or as it did before, so that the writer may still be on its way through it.
    """

    def __init__(self, folder: Path, settle_seconds: float = SETTLE_SECONDS) -> None:
        self._folder = folder
        self._settle_seconds = settle_seconds
        self._files: dict[Path, _Watched] = {}

    def poll(self, now: float) -> Iterator[tuple[Path, bytes]]:
        """Each version of a file once. One that was abandoned half-way comes too, for its reader to judge."""
        states = self._states()
        self._files = {path: watched for path, watched in self._files.items() if path in states}
        for path, state in states.items():
            watched = self._files.get(path)
            if watched is None or watched.state != state:
                taken = watched.taken if watched else b""
                if watched and watched.doubtful and not _is_on_the_way(watched.doubtful, taken, _read(path) or b""):
                    taken = watched.doubtful
                    yield path, taken
                self._files[path] = _Watched(state, now, taken=taken)
            elif not watched.is_taken and (data := _read(path, state)) is not None:
                tail, is_full = data[-_TAIL_BYTES:], _has_promised_length(data)
                is_surely_whole = is_full and any(tail) and not watched.taken.endswith(tail)
                watched.doubtful = data if is_full else b""
                if is_surely_whole or now - watched.since >= self._settle_seconds:
                    self._files[path] = _Watched(state, now, is_taken=True, taken=data)
                    yield path, data

    def _states(self) -> dict[Path, tuple[int, int, int]]:
        states = {}
        with contextlib.suppress(OSError):  # A clean build removes the folder, and makes it again.
            for path in sorted([*self._folder.glob("*.[wW][aA][vV]"), *self._folder.glob("*/*.[wW][aA][vV]")]):
                with contextlib.suppress(OSError):
                    if path.is_file() and not any(p.startswith(".") for p in path.relative_to(self._folder).parts):
                        states[path] = _state(path.stat())
        return states


def _read(path: Path, state: tuple[int, int, int] | None = None) -> bytes | None:
    """With `state`, only if the file is still in it afterwards."""
    with contextlib.suppress(OSError, KwscopeError):  # Windows locks a file while it is written.
        data = read_bytes(path, limit=MAX_FILE_BYTES, what="file")
        if state in (None, _state(path.stat())):
            return data
    return None


def _is_on_the_way(seen: bytes, earlier: bytes, later: bytes) -> bool:
    """Whether `seen` is only the start of `later`, written over `earlier` or over zeros."""
    written = next((at for at, (one, other) in enumerate(zip(seen, later, strict=False)) if one != other), len(later))
    return seen[written:] == earlier[written:] or not any(seen[written:])


def _state(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _has_promised_length(data: bytes) -> bool:
    try:
        with wave.open(io.BytesIO(data)) as file:
            promised = file.getnframes() * file.getnchannels() * file.getsampwidth()
            return 0 < promised == len(file.readframes(min(file.getnframes(), len(data))))
    except (wave.Error, EOFError, RuntimeError):
        return False
