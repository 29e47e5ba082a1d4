"""Recent audio and recent detections. Both are bounded, and neither is written to disk."""

import threading
import time
from collections import OrderedDict, deque
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import Detection
from service.detection.timeline import Stretch
from service.live.stream_id import StreamId

HISTORY_LENGTH = 200


class RecentAudio:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        # Tuples of numbers and arrays, which the collector does not visit: hundreds of streams hold 100,000 of them.
        self._stretches: deque[tuple[int, int, Float32]] = deque()

    def add(self, stretch: Stretch) -> None:
        if len(stretch.samples):
            self._stretches.append((stretch.position, stretch.position + len(stretch.samples), stretch.samples))
            while self._stretches[0][1] < stretch.position - self._capacity:
                self._stretches.popleft()

    def cut(self, start: int, stop: int) -> Float32:
        """The audio between two positions; silence where there is none."""
        audio = np.zeros(stop - start, np.float32)
        for position, end, samples in reversed(self._stretches):
            first, last = max(start, position), min(stop, end)
            if last <= start:
                break
            if first < last:
                audio[first - start : last - start] = samples[first - position : last - position]
        return audio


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
