"""Writing a whole run to disk as it goes."""

import contextlib
import io
import os
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from service.live.look_back.tape import Page, Tape
from service.measure.replay.run_format import SAMPLE_BYTES, side_path, wav_header
from service.output_files import cannot_write, remedy

_MOST_WAITING_PAGES = 1000
_SYNC_SECONDS = 2.0
_CLOSE_SECONDS = 5.0


class RecordingStatus(BaseModel):
    name: str = Field(description="Of its WAV file, in the data folder's runs/.")
    state: Literal["running", "stopped"] = "running"
    limit_mb: float
    message: str = Field(default="", description="Why it stopped.")


class RunRecording:
    """A thread of its own writes the pages, so a slow disk holds up no audio. `on_stop` is called on that thread."""

    def __init__(self, tape: Tape, path: Path, limit_mb: float, on_stop: Callable[[str], None]) -> None:
        self.path = path
        self.status = RecordingStatus(name=path.name, limit_mb=limit_mb)
        self._tape = tape
        self._on_stop = on_stop
        self._waiting: queue.SimpleQueue[Page | str] = queue.SimpleQueue()
        """Pages, and then the reason to stop."""
        self._is_taking = True
        self._samples = self._side_bytes = 0
        self._synced = time.monotonic()
        with contextlib.ExitStack() as files:
            try:
                self._audio = files.enter_context(path.open("wb", buffering=0))
                self._side = files.enter_context(side_path(path).open("wb", buffering=0))
                self._write_header()
            except OSError as error:
                files.close()
                self._remove()
                raise cannot_write(path, error) from error
            files.enter_context(tape.finished_pages.subscription(self._take))
            self._files = files.pop_all()
        self._thread = threading.Thread(target=self._run, name="run recorder", daemon=True)
        self._thread.start()

    def stop(self, reason: str = "") -> None:
        """Returns once all that was heard is written."""
        self._tape.turn_page()
        self._is_taking = False
        self._waiting.put(reason)
        self._thread.join(_CLOSE_SECONDS)

    def _take(self, page: Page) -> None:
        if self._is_taking:
            self._is_taking = self._waiting.qsize() < _MOST_WAITING_PAGES
            self._waiting.put(page if self._is_taking else "the disk cannot keep up with the audio")

    def _run(self) -> None:
        with self._files:
            try:
                while isinstance(item := self._waiting.get(), Page) and not (item := self._append(item)):
                    pass
            except OSError as error:
                item = f"the disk refused it ({error.strerror}); {remedy(error)}"
            self._is_taking = False
            with contextlib.suppress(OSError):
                self._keep_whole_pages()
        if not self._samples:
            self._remove()
        self.status = self.status.model_copy(update={"state": "stopped", "message": item})
        self._on_stop(str(item))

    def _append(self, page: Page) -> str:
        """The reason to stop, if there is one."""
        records = page.records if self._side_bytes else self._tape.preface(page) + page.records
        if self._audio_bytes + self._side_bytes + len(page.audio) + len(records) > self.status.limit_mb * 1e6:
            return f"it reached its limit of {self.status.limit_mb:g} MB; --record-limit sets another"
        _write_at(self._audio, self._audio_bytes, page.audio)
        _write_at(self._side, self._side_bytes, records)
        self._samples += len(page.audio) // SAMPLE_BYTES
        self._side_bytes += len(records)
        self._write_header()
        if time.monotonic() > self._synced + _SYNC_SECONDS:
            self._sync()
        return ""

    @property
    def _audio_bytes(self) -> int:
        return len(wav_header(self._tape.rate, 0)) + self._samples * SAMPLE_BYTES

    def _write_header(self) -> None:
        _write_at(self._audio, 0, wav_header(self._tape.rate, self._samples))

    def _keep_whole_pages(self) -> None:
        self._audio.truncate(self._audio_bytes)
        self._side.truncate(self._side_bytes)
        self._sync()

    def _sync(self) -> None:
        for file in (self._audio, self._side):
            os.fsync(file.fileno())
        self._synced = time.monotonic()

    def _remove(self) -> None:
        for path in (self.path, side_path(self.path)):
            with contextlib.suppress(OSError):
                path.unlink()


def _write_at(file: io.FileIO, position: int, data: bytes) -> None:
    """A nearly full disk takes a part, and fails only on the rest."""
    file.seek(position)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
