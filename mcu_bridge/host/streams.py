"""Jobs that run until they are stopped: the board's microphone, and the host's audio to the board's model."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from mcu_bridge.host.events import HeardAudio, LinkEvent, Spotted, Window
from mcu_bridge.host.job import Job, Reply
from mcu_bridge.protocol import (
    MAX_FILLED_GAP_MS,
    POSITION_MODULUS,
    Audio,
    Detection,
    Done,
    Hello,
    Message,
    Mode,
    Output,
    Scores,
    Start,
    Tensor,
    samples_per_frame,
    unwrap_position,
)
from mcu_bridge.protocol.messages import pack_payload
from mcu_bridge.protocol.pieces import MAX_TENSOR_SIZE


class LiveStream(Job):
    def __init__(self, hello: Hello, mode: Mode, outputs: Output, hop_samples: int) -> None:
        super().__init__(hello, mode, outputs, hop_samples=hop_samples)
        self.origin = 0
        """Windows end a whole number of hops after this position."""
        self.lost_samples = 0
        self.fault = ""
        """Why the board's last features were left out, or nothing."""
        self._restarted = True
        self._rows: list[Tensor] = []

    def begin(self, number: int, now: float) -> Start:
        self._restarted, self._rows = True, []
        return super().begin(number, now)

    def _result(self, reply: Tensor | Scores | Detection, position: int) -> list[LinkEvent]:
        if isinstance(reply, Detection):
            return [Spotted(position, reply.label, float(np.clip(np.nan_to_num(reply.score), 0, 1)), self)]
        return self._window(reply, position)

    def _window(self, reply: Tensor | Scores, position: int) -> list[LinkEvent]:
        if self._rows and self._rows[0].position != reply.position:
            self._rows = []
        if isinstance(reply, Tensor):
            if reply.kind != Output.FEATURES:
                return []
            self.fault = _fault_of(reply)
            if self.fault or not len(reply.values):
                self._rows = []
                return []
            if self._rows and reply.offset != self._rows[-1].offset + len(self._rows[-1].values):
                self._rows = []
            self._rows.append(reply)
            if self.outputs & Output.SCORES or not _ends_tensor(reply):
                return []
        window = Window(
            position, reply if isinstance(reply, Scores) else None, self._take_rows(), self._restarted, self
        )
        self._restarted = False
        return [window]

    def _take_rows(self) -> Float32 | None:
        pieces, self._rows = self._rows, []
        if not pieces or not _ends_tensor(pieces[-1]):
            return None
        values, columns = np.concatenate([piece.values.real for piece in pieces]), pieces[-1].columns
        return values.reshape(-1, columns) if columns and len(values) and len(values) % columns == 0 else None


class Listening(LiveStream):
    def __init__(self, hello: Hello, outputs: Output, hop_samples: int = 0) -> None:
        super().__init__(hello, Mode.LISTEN, outputs, hop_samples)
        self._base: int | None = None
        """From the job's positions to the stream's."""
        self._latest = 0
        self._audio_end: int | None = None
        self._heard_at: float | None = None

    def continue_from(self, earlier: "Listening") -> None:
        """Keep the clock of the stream that this one replaces."""
        self._latest, self._audio_end, self._heard_at = earlier._latest, None, earlier._heard_at

    def begin(self, number: int, now: float) -> Start:
        self._base = None
        return super().begin(number, now)

    def on_reply(self, reply: Reply, now: float) -> list[LinkEvent]:
        if isinstance(reply, Done):
            return []
        position = self._place(reply.position, len(reply.pcm) // 2 if isinstance(reply, Audio) else 0, now)
        if not isinstance(reply, Audio):
            return self._result(reply, position)
        origin = position - (reply.position - reply.origin) % POSITION_MODULUS
        self._restarted |= (origin - self.origin) % POSITION_MODULUS != 0
        self.origin = origin
        expected = position if self._audio_end is None else self._audio_end
        samples, position = reply.samples[max(0, expected - position) :], max(position, expected)
        if not len(samples):
            return []
        self.lost_samples += position - expected
        self._audio_end = position + len(samples)
        return [HeardAudio(samples, position, self.hello.sample_rate, self)]

    def _place(self, wire_position: int, count: int, now: float) -> int:
        rate = self.hello.sample_rate
        position = 0 if self._base is None else self._base + unwrap_position(wire_position, self._latest - self._base)
        # A board that only transmits shows a reset by nothing but its positions.
        if self._base is None or position < self._latest - rate:
            position = wire_position
            if self._heard_at is not None:
                # The board does not know how long it was away; the host's clock does. The gap is never filled.
                away = round((now - self._heard_at) * rate) - count
                position = self._latest + max(away, rate * MAX_FILLED_GAP_MS // 1000 + 1)
            self._base, self._restarted = position - wire_position, True
        self._latest, self._heard_at = max(self._latest, position + count), now
        return position


class Feeding(LiveStream):
    """Beyond `most_backlog` seconds, unsent audio is dropped, oldest first, and counted."""

    def __init__(self, hello: Hello, outputs: Output, hop_samples: int = 0, *, most_backlog: float = 2.0) -> None:
        super().__init__(hello, Mode.FEED, outputs, hop_samples)
        self._most_backlog = most_backlog
        self._frame_samples = samples_per_frame(hello)
        self.largest_payload = len(pack_payload(Audio(0, 0, 0, bytes(2 * self._frame_samples))))
        self._frames: deque[tuple[int, int, bytes]] = deque()
        self._partial = np.zeros(0, np.int16)
        self._position = 0

    @property
    def backlog(self) -> float:
        """Seconds of audio not yet sent."""
        return len(self._frames) * self._frame_samples / self.hello.sample_rate

    def push(self, samples: NDArray[np.int16], position: int, *, restart: bool = False) -> None:
        """Call it through `Connection.feed`."""
        if restart or position != self._position + len(self._partial):
            self.origin, self._position, self._partial = position, position, self._partial[:0]
        # Only whole frames go out: small ones would be mostly framing.
        waiting, size = np.concatenate([self._partial, samples]), self._frame_samples
        whole = len(waiting) - len(waiting) % size
        for start in range(0, whole, size):
            pcm = waiting[start : start + size].astype("<i2").tobytes()
            self._frames.append((self._position + start, self.origin, pcm))
        self._position, self._partial = self._position + whole, waiting[whole:]
        while self.backlog > self._most_backlog:
            self._frames.popleft()
            self.lost_samples += size

    def next_message(self, index: int) -> Message | None:
        if not self._frames:
            return None
        position, origin, pcm = self._frames.popleft()
        return Audio(self.number, position % POSITION_MODULUS, origin % POSITION_MODULUS, pcm)

    def on_reply(self, reply: Reply, now: float) -> list[LinkEvent]:
        if isinstance(reply, Tensor | Scores | Detection):
            return self._result(reply, unwrap_position(reply.position, self._position))
        return []


def _ends_tensor(piece: Tensor) -> bool:
    return piece.offset + len(piece.values) >= piece.rows * piece.columns


def _fault_of(piece: Tensor) -> str:
    size, shape = piece.rows * piece.columns, f"{piece.rows} x {piece.columns}"
    if size > MAX_TENSOR_SIZE:
        return f"the board sends features of {shape}, over the limit of {MAX_TENSOR_SIZE:,} numbers; mend its firmware"
    if piece.offset + len(piece.values) > size:
        return f"the board sends more features than the {shape} that it states; mend its firmware"
    return ""
