"""A client's chunks as blocks on one clock, and that clock as the client's timestamps."""

import bisect
from collections import deque
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from frontend_dsp.resampling import MAX_RATE, MIN_RATE
from service.audio.channels import mix_down
from service.audio.decoding.bare import MAX_CHANNELS
from service.server.flow import PIECE_SECONDS
from service.server.home_assistant.reading import Fields
from service.sources.source import Block

# A detection lags the newest chunk by no more than the audio that waits and the audio that is being worked on.
_REMEMBERED_SECONDS = 8.0
_MOST_CHUNKS = 2500
# A detection's time is rounded to a millisecond.
_ROUNDING_SECONDS = 0.0005


class Chunk(Fields):
    """The data of audio-start and of audio-chunk."""

    rate: Annotated[int, Field(ge=MIN_RATE, le=MAX_RATE)]
    width: Annotated[int, Field(ge=1, le=4)]
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
    timestamp: int | FiniteFloat | None = None

    @property
    def layout(self) -> tuple[int, int, int]:
        return self.rate, self.width, self.channels

    @property
    def piece_bytes(self) -> int:
        return round(PIECE_SECONDS * self.rate) * self.width * self.channels


class ChunkedAudio:
    """Each chunk states its own format, and may end within a sample."""

    def __init__(self, first: Chunk) -> None:
        self._chunk = first
        self._position = 0
        self._partial_frame = b""
        self._starts: deque[tuple[float, float | None]] = deque(maxlen=_MOST_CHUNKS)
        """When each recent chunk began, in seconds, and its timestamp."""

    def begin(self, chunk: Chunk) -> None:
        if chunk.layout != self._chunk.layout:
            self._position = round(self._position * chunk.rate / self._chunk.rate)
            self._partial_frame = b""
        self._chunk, now = chunk, self._position / chunk.rate
        self._starts.append((now, chunk.timestamp))
        while len(self._starts) > 2 and self._starts[1][0] < now - _REMEMBERED_SECONDS:
            self._starts.popleft()

    def block(self, piece: bytes) -> Block:
        """Of the chunk that was last begun."""
        rate, width, channels = self._chunk.layout
        data = self._partial_frame + piece
        whole = len(data) - len(data) % (width * channels)
        self._partial_frame = data[whole:]
        widened = np.zeros((whole // width, 4), np.uint8)
        widened[:, 4 - width :] = np.frombuffer(data, np.uint8, whole).reshape(-1, width)
        if width == 1:  # Unsigned, as in a WAV file and in the package's own converter.
            widened[:, 3] ^= 0x80
        frames = widened.view("<i4").reshape(-1, channels).astype(np.float32) / np.float32(2**31)
        block = Block(mix_down(frames), rate, self._position)
        self._position += len(frames)
        return block

    def timestamp_at(self, seconds: float) -> int:
        """That of the chunk which brought this moment, or if it had none, the milliseconds since the first."""
        later = bisect.bisect_left(self._starts, seconds - _ROUNDING_SECONDS, key=lambda start: start[0])
        timestamp = self._starts[max(0, later - 1)][1] if self._starts else None
        return round(1000 * seconds if timestamp is None else timestamp)
