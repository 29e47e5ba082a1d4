"""An audio file, played in real time."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from service.audio.files import AudioFile
from service.locations import DEMO_RECORDING
from service.sources.source import Block, Outlet, ending

_BLOCK_SECONDS = 0.02
# After a longer stall (a laptop asleep), go on from there rather than race to catch up.
_MOST_SECONDS_BEHIND = 1.0


class Playback:
    is_microphone = False

    def __init__(self, audio: Path | bytes, *, name: str, kind: str = "file", loop: bool = False) -> None:
        self.kind = kind
        self.name = name
        self._audio = audio
        self._loop = loop
        self._file_name = None if isinstance(audio, Path) else name
        with AudioFile(audio, name=self._file_name) as file:
            next(file.blocks())
        self._warnings = file.warnings
        self._stopped = threading.Event()

    def start(self, outlet: Outlet) -> None:
        outlet.report("running", self._remarks())
        threading.Thread(target=self._play, args=(outlet,), name="playback", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _play(self, outlet: Outlet) -> None:
        with ending(outlet):
            for block in self._paced_blocks():
                while not outlet.put(block):
                    if self._stopped.wait(_BLOCK_SECONDS):
                        return
            outlet.report("ended", f"The file has ended. {self._remarks()}".strip())

    def _remarks(self) -> str:
        return " ".join(f"{warning}." for warning in self._warnings)

    def _paced_blocks(self) -> Iterator[Block]:
        position, due = 0, time.monotonic()
        while position == 0 or self._loop:
            with AudioFile(self._audio, name=self._file_name) as file:
                for samples in file.blocks(round(_BLOCK_SECONDS * file.rate)):
                    due = max(due + len(samples) / file.rate, time.monotonic() - _MOST_SECONDS_BEHIND)
                    if self._stopped.wait(max(0.0, due - time.monotonic())):
                        return
                    yield Block(samples, file.rate, position)
                    position += len(samples)
            self._warnings = file.warnings


def demo_playback() -> Playback:
    return Playback(DEMO_RECORDING, name="Demo recording (synthetic speech)", kind="demo", loop=True)
