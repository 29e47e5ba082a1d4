"""A microphone of this computer, opened again by name whenever it goes quiet for good."""

import threading
import time
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.errors import SourceError
from service.sources import portaudio
from service.sources.source import Block, Outlet, ending

_WATCH_SECONDS = 0.25
_STALL_SECONDS = 1.5
# A sound server may take two seconds to deliver the first block.
_FIRST_BLOCK_SECONDS = 4.0
_RETRY_SECONDS = 0.5
_STOP_SECONDS = 0.5


class Microphone:
    kind = "mic"
    is_microphone = True

    def __init__(self, wanted: str | None) -> None:
        device = portaudio.choose_device(portaudio.input_devices(), wanted)
        self.name = device.name
        self._device_name = None if wanted is None else device.name
        self._rate = device.rate
        self._position = 0
        self._last_block: float | None = None
        self._interrupted = False
        self._stopped = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="microphone", daemon=True)

    def start(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self._open()
        self._watchdog.start()

    def stop(self) -> None:
        self._stopped.set()
        self._watchdog.join(_STOP_SECONDS)

    def _open(self) -> None:
        self._stream, device = portaudio.open_input(self._device_name, self._on_audio)
        self._position = round(self._position * device.rate / self._rate)
        self.name, self._rate, self._interrupted = device.name, device.rate, True
        self._deadline = time.monotonic() + _FIRST_BLOCK_SECONDS
        portaudio.start_input(self._stream)
        self._outlet.report("running")

    def _on_audio(self, frames: Float32, count: int, _times: Any, status: Any) -> None:
        """Runs on PortAudio's thread, so it only copies."""
        now = time.monotonic()
        if self._last_block is not None and (self._interrupted or status.input_overflow):
            # PortAudio does not say how much was lost; the time since the last block does.
            self._position += max(count, round((now - self._last_block) * self._rate) - count)
        self._last_block, self._deadline, self._interrupted = now, now + _STALL_SECONDS, False
        self._outlet.put(Block(np.nan_to_num(frames.mean(axis=1), posinf=1, neginf=-1), self._rate, self._position))
        self._position += count

    def _watch(self) -> None:
        with ending(self._outlet):
            self._wait_for_stall()
            while self._reopen():
                self._wait_for_stall()

    def _wait_for_stall(self) -> None:
        """Or for the stop. Either way the device is let go."""
        try:
            while not self._stopped.wait(_WATCH_SECONDS) and time.monotonic() < self._deadline:
                pass
            if not self._stopped.is_set():
                self._outlet.report("reconnecting", "The microphone stopped sending audio. Plug it in again.")
        finally:
            portaudio.close_input(self._stream)

    def _reopen(self) -> bool:
        while not self._stopped.wait(_RETRY_SECONDS):
            try:
                self._open()
            except SourceError:
                continue
            return True
        return False
