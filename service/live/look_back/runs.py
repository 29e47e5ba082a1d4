"""The saved runs of a data folder, and the one that is being recorded."""

import contextlib
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from frontend_dsp import AudioError
from service.errors import NotFound
from service.live.hub import Hub
from service.live.look_back.recording import RunRecording
from service.live.look_back.tape import RunBytes, Tape
from service.locations import RUNS
from service.measure.replay.run_format import side_path
from service.measure.replay.sound import plain_sound
from service.output_files import cannot_write, write_file


@dataclass(frozen=True)
class SavedRun:
    name: str
    path: str
    seconds: float


@dataclass(frozen=True)
class ListedRun:
    name: str
    seconds: float
    bytes: int
    modified: float
    is_recording: bool


class Runs:
    def __init__(self, data_folder: Path, tape: Tape, hub: Hub) -> None:
        self.tape = tape
        self.recording: RunRecording | None = None
        self._folder = data_folder / RUNS
        self._hub = hub

    def record(self, limit_mb: float, on_stop: Callable[[str], None]) -> Path:
        self.recording = RunRecording(self.tape, self._new_path(), limit_mb, on_stop)
        return self.recording.path

    def stop_recording(self, reason: str = "") -> None:
        if self.recording:
            self.recording.stop(reason)

    def save(self, run: RunBytes) -> SavedRun:
        path = self._new_path()
        try:
            write_file(side_path(path), run.side.parts)
            write_file(path, run.wav.parts)
        except BaseException:
            for part in (path, side_path(path)):
                part.unlink(missing_ok=True)
            raise
        saved = SavedRun(path.name, str(path), round(run.seconds, 3))
        self._hub.publish({"type": "run_saved", **vars(saved)})
        return saved

    def listed(self) -> list[ListedRun]:
        """Newest first."""
        running = self.recording.path if self.recording and self.recording.status.state == "running" else None
        runs = []
        for path in self._paths():
            with contextlib.suppress(OSError, AudioError):  # It has just been removed.
                status, sound = path.stat(), plain_sound(path)
                seconds = round(sound.seconds, 3) if sound else 0
                runs.append(ListedRun(path.name, seconds, status.st_size, status.st_mtime, path == running))
        return sorted(runs, key=lambda run: (run.modified, run.name), reverse=True)

    def path_of(self, name: str) -> Path:
        """By its listed name only, never by path."""
        if found := next((path for path in self._paths() if path.name == name), None):
            return found
        raise NotFound(f'there is no run "{name[:80]}" in {self._folder}; choose one from the list')

    def _paths(self) -> list[Path]:
        return [path for path in self._folder.glob("*.[wW][aA][vV]") if path.name.isprintable() and path.is_file()]

    def _new_path(self) -> Path:
        """An empty file, so that two servers which share the folder never take one name."""
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(1):
                path = self._folder / f"{stamp}{f'_{number}' * (number > 1)}.wav"
                with contextlib.suppress(FileExistsError):
                    path.touch(exist_ok=False)
                    break
        except OSError as error:
            raise cannot_write(self._folder, error) from error
        return path
