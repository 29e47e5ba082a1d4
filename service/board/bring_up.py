"""The steps that show how far a new port works. Each needs only what the ones before it have shown."""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mcu_bridge import BoardError, Connection, HeardAudio, LinkEvent, Mode, NoAnswer, Output, StreamFailed
from mcu_bridge.budget import BITS_PER_BYTE, stream_baud
from mcu_bridge.port import STDIN
from service.board.opening import BoardChoice, connect
from service.models.keyword_model import KeywordModel

_ECHO_BYTES = 48
_PING_HEAD_BYTES = 16
_PIECE_BYTES = 512
_BURST_SECONDS = 0.5
_LEAST_PIECES, _MOST_PIECES = 4, 64
_MICROPHONE_PATIENCE_SECONDS = 10.0
_FULL_SCALE = 32768


@dataclass(frozen=True)
class Step:
    name: str
    status: Literal["ok", "failed", "skipped"]
    message: str
    figures: dict[str, float] = field(default_factory=dict)


_Measured = tuple[str, dict[str, float]]
"""The message and the figures of a step that passed."""


def check_board(choice: BoardChoice, model: KeywordModel) -> Iterator[Step]:
    """Every step as it ends; those after a failure are skipped. A port that cannot be opened raises `PortError`."""
    if choice.board == STDIN:
        raise BoardError("--board - only reads a printed log, and this needs a board that answers; name its port")
    steps = _Steps(choice, model)
    checks: dict[str, Callable[[], _Measured | None]] = {
        "hello": steps.hello,
        "echo": steps.echo,
        "to board": steps.to_board,
        "from board": steps.from_board,
        "microphone": steps.microphone,
    }
    with contextlib.closing(steps):
        has_failed = False
        for name, check in checks.items():
            if has_failed:
                yield Step(name, "skipped", "")
                continue
            try:
                measured = check()
            except BoardError as error:
                has_failed = True
                yield Step(name, "failed", str(error))
            else:
                yield Step(name, "ok", *measured) if measured else Step(name, "skipped", "it has none")


class _Steps:
    def __init__(self, choice: BoardChoice, model: KeywordModel) -> None:
        self._heard: queue.SimpleQueue[HeardAudio | StreamFailed] = queue.SimpleQueue()
        self._opened: Connection | NoAnswer
        try:
            self._opened = connect(choice, model, on_event=self._note)
        except NoAnswer as error:  # A search for the port or the baud rate already asks for a hello.
            self._opened = error

    def close(self) -> None:
        if isinstance(self._opened, Connection):
            self._opened.close()

    @property
    def _connection(self) -> Connection:
        if isinstance(self._opened, NoAnswer):
            raise self._opened
        return self._opened

    def hello(self) -> _Measured:
        hello, settings = self._connection.wait_for_hello(), self._connection.settings
        modes = ", ".join(str(mode.name).lower() for mode in Mode if mode in hello.modes) or "nothing"
        about = ", ".join(filter(None, [hello.name, hello.firmware, hello.model_name])) or "a board without a name"
        return f"{about} on {settings.address} at {settings.baud:,} baud; it offers {modes}", {"baud": settings.baud}

    def echo(self) -> _Measured:
        """Every byte value goes both ways, one short frame at a time."""
        values, times = bytes(range(256)), list[float]()
        for start in range(0, len(values), _ECHO_BYTES):
            echo = self._connection.echo(values[start : start + _ECHO_BYTES])
            if not echo.intact and not times:
                raise BoardError(
                    "the board sends, but did not return a short message; check the wire to its RX pad, that pad's "
                    "function, and that its main loop passes bytes to kws_link_receive"
                )
            if not echo.intact:
                raise BoardError(
                    f"a message with the bytes from {start:#04x} up did not come back; check that both ends use 8N1 "
                    "without software flow control or newline translation, then the cable"
                )
            times.append(1000 * echo.seconds)
        round_trip = float(np.median(times))
        return f"all 256 byte values came back; a round trip takes {round_trip:.1f} ms", {"round_trip_ms": round_trip}

    def to_board(self) -> _Measured:
        size = min(_PIECE_BYTES, self._connection.wait_for_hello().max_payload - _PING_HEAD_BYTES)
        remedy = "lower the baud rate, or check that receive_buffer is no more than its UART driver really holds"
        return self._burst(np.random.default_rng(0).bytes(size), 0, remedy)

    def from_board(self) -> _Measured:
        remedy = (
            "lower the baud rate, and check that its write callback waits for room and nothing prints inside a frame"
        )
        return self._burst(b"", _PIECE_BYTES, remedy)

    def _burst(self, data: bytes, reply_bytes: int, remedy: str) -> _Measured:
        connection, size = self._connection, len(data) or reply_bytes
        capacity = connection.settings.baud / BITS_PER_BYTE
        count = int(np.clip(_BURST_SECONDS * capacity / size, _LEAST_PIECES, _MOST_PIECES))
        echo = connection.echo(data, reply_bytes=reply_bytes, count=count)
        if echo.intact < count:
            raise BoardError(
                f"{count - echo.intact} of {count} messages of {size} bytes were lost or damaged; {remedy}"
            )
        rate = count * size / max(echo.seconds, 1e-3)
        message = f"{rate / 1000:.1f} kB/s with nothing lost"
        if (hello := connection.wait_for_hello()).has_audio:
            live = stream_baud(hello, Mode.LISTEN, Output.AUDIO) / BITS_PER_BYTE
            message += "; enough for live audio" if rate >= live else f"; live audio needs {live / 1000:.1f}"
        return message, {"bytes_per_second": rate}

    def microphone(self) -> _Measured | None:
        hello = self._connection.wait_for_hello()
        if Mode.RECORD in hello.modes:
            self._connection.timeout = _MICROPHONE_PATIENCE_SECONDS
            try:
                samples = self._connection.record(min(hello.sample_rate, hello.record_samples))
            except NoAnswer as error:
                raise BoardError(f"no recording came; check that samples reach kws_link_microphone ({error})") from None
        elif Mode.LISTEN in hello.modes:
            samples = self._listen(hello.sample_rate)
        else:
            return None
        if samples.min() == samples.max():
            raise BoardError(
                f"every sample is {samples[0]}; check the microphone's supply, clock and jumpers, and the sample shift"
            )
        levels = samples / _FULL_SCALE
        figures = {
            "seconds": len(samples) / hello.sample_rate,
            "rms_dbfs": float(20 * np.log10(levels.std())),
            "peak_dbfs": float(20 * np.log10(np.abs(levels).max())),
        }
        return "{seconds:g} s at {rms_dbfs:.0f} dBFS, with a peak of {peak_dbfs:.0f}".format(**figures), figures

    def _listen(self, count: int) -> NDArray[np.int16]:
        self._connection.listen()
        pieces: list[HeardAudio] = []
        deadline, total = time.monotonic() + _MICROPHONE_PATIENCE_SECONDS, 0
        while total < count:
            try:
                event = self._heard.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise BoardError(
                    f"only {total} of {count} samples came; check that samples reach kws_link_microphone"
                ) from None
            if isinstance(event, StreamFailed):
                raise BoardError(event.message)
            if pieces and (lost := event.position - pieces[0].position - total):
                raise BoardError(f"{lost} samples were lost; raise the baud rate, or poll the link more often")
            pieces.append(event)
            total += len(event.samples)
        return np.concatenate([piece.samples for piece in pieces])[:count]

    def _note(self, event: LinkEvent) -> None:
        if isinstance(event, HeardAudio | StreamFailed):
            self._heard.put(event)
