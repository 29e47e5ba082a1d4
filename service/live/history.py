"""Recent audio and recent detections. Both are bounded, and neither is written to disk."""

import threading
import time
from collections import OrderedDict
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import Detection
from service.detection.timeline import Stretch
from service.live.stream_id import StreamId

HISTORY_LENGTH = 200


class RecentAudio:
    """A ring. Kept as blocks, the audio of hundreds of streams costs a cache miss for each block that is freed."""

    def __init__(self, capacity: int) -> None:
        self._ring = np.empty(capacity, np.float32)  # Its pages are touched only as audio comes.
        self._start = self._end = 0

    def add(self, stretch: Stretch) -> None:
        if 0 < (gap := stretch.position - self._end) < len(self._ring):
            self._write(np.zeros(gap, np.float32), self._end)
        elif gap:  # All before it is too old, or another source's.
            self._start = stretch.position
        self._write(stretch.samples, stretch.position)
        self._end = stretch.position + len(stretch.samples)

    def cut(self, start: int, stop: int) -> Float32:
        """The audio between two positions; silence where there is none."""
        audio, size = np.zeros(stop - start, np.float32), len(self._ring)
        first, last = max(start, self._start, self._end - size), min(stop, self._end)
        if first < last:
            head = self._ring[first % size :][: last - first]
            np.concatenate([head, self._ring[: last - first - len(head)]], out=audio[first - start : last - start])
        return audio

    def _write(self, samples: Float32, position: int) -> None:
        at = position % len(self._ring)
        if at + len(samples) <= len(self._ring):
            self._ring[at : at + len(samples)] = samples
        else:
            self._ring.put(np.arange(at, at + len(samples)), samples, mode="wrap")


class History:
    """The last detections of all streams, each with the audio that fired."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[int, tuple[dict[str, Any], tuple[Float32, int] | None]] = OrderedDict()
        self.last_id = 0

    def add(
        self, detection: Detection, stream: StreamId, engine: str, audio: tuple[Float32, int] | None
    ) -> dict[str, Any]:
        """Keep a detection, with its samples and their rate, and return its message."""
        with self._lock:
            number = self.last_id = self.last_id + 1
            message = {
                "type": "detection",
                **detection.to_json(),
                "stream": stream.name,
                "stream_kind": stream.kind,
                "engine": engine,
                "id": number,
                "clock": round(time.time(), 3),
                "audio": audio and f"/api/detections/{number}/audio",
            }
            self._entries[number] = message, audio
            if len(self._entries) > HISTORY_LENGTH:
                self._entries.popitem(last=False)
        return message

    def set_peak(self, number: int, peak: float) -> None:
        with self._lock:
            if entry := self._entries.get(number):
                self._entries[number] = {**entry[0], "peak": peak}, entry[1]

    def messages(self) -> list[dict[str, Any]]:
        with self._lock:
            return [message for message, _ in self._entries.values()]

    def audio(self, number: int) -> tuple[Float32, int] | None:
        with self._lock:
            return self._entries[number][1] if number in self._entries else None

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
