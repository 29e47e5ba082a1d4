"""One connection to one board: requests that wait for their answer, and live streams."""

import dataclasses
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frontend_dsp.arrays import as_samples, to_int16
from mcu_bridge.budget import BITS_PER_BYTE, check_stream
from mcu_bridge.errors import BoardError, BoardSilent, Refused
from mcu_bridge.host.events import LinkEvent, StateChange
from mcu_bridge.host.requests import Recording, Request, Results, Transfer
from mcu_bridge.host.session import Counters
from mcu_bridge.host.streams import Feeding, Listening, LiveStream
from mcu_bridge.link import Link
from mcu_bridge.port import STDIN, PortSettings
from mcu_bridge.protocol import MAX_PAYLOAD, ConsoleLine, Hello, Message, Output, Ping, Pong, Values, Weights
from mcu_bridge.protocol.messages import pack_payload
from mcu_bridge.stock import StockReader
from mcu_bridge.trace import Trace

HELLO_SECONDS = 5.0
REQUEST_SECONDS = 20.0
CONSOLE_LINES = 500
_STOP_SECONDS = 0.3
_ECHO_SECONDS = 2.0
_ASK_AGAIN_SECONDS = 0.5
_PING_HEAD, _PONG_HEAD = len(pack_payload(Ping())), len(pack_payload(Pong()))


@dataclass(frozen=True)
class Echo:
    sent: int
    intact: int
    """Replies that came back with the right bytes."""
    seconds: float
    """From the first ping to the last reply."""


class Connection:
    """Owns the port, and opens it again after an unplug. Any thread may call it; requests take turns.

    A request interrupts the live stream, which then resumes by itself. It raises `BoardSilent` after `timeout`
    seconds without progress.
    """

    def __init__(
        self,
        settings: PortSettings,
        *,
        trace: Path | None = None,
        stock: StockReader | None = None,
        on_event: Callable[[LinkEvent], None] | None = None,
    ) -> None:
        """Raises a `PortError`, but does not wait for the board: see `wait_for_hello`.

        `on_event` runs on the reader thread, so it must not wait. `stock` reads firmware that lacks the link.
        """
        self.settings = settings
        self.stock = stock
        self.timeout = REQUEST_SECONDS
        self._on_event = on_event
        self._console: deque[str] = deque(maxlen=CONSOLE_LINES)
        self._turn = threading.Lock()
        self._tokens = itertools.count(1)
        self._trace = Trace(trace) if trace else None
        try:
            self._link = Link(settings, self._dispatch, stock, self._trace)
        except BoardError as error:
            if self._trace:
                self._trace.remark(str(error))
                self._trace.close()
            raise
        self._session, self._changed = self._link.session, self._link.changed
        self._link.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def state(self) -> StateChange:
        return self._link.state

    @property
    def hello(self) -> Hello | None:
        """None while the board is away."""
        return self._session.hello

    @property
    def counters(self) -> Counters:
        return dataclasses.replace(self._session.counters)

    @property
    def console(self) -> list[str]:
        """The last lines that the board printed."""
        return list(self._console)

    def wait_for_hello(self, seconds: float = HELLO_SECONDS) -> Hello:
        """Raises `BoardSilent`, `WrongBaud`, `OtherFirmware` or `PortLost`."""
        with self._changed:
            self._changed.wait_for(lambda: self.hello or self.state.state == "ended", seconds)
            if self.hello is None or self.state.state == "ended":
                raise self._link.problem()
            return self.hello

    def settle(self, seconds: float) -> Hello | None:
        """Wait until the kind of firmware is known, at most `seconds`, and return its hello if it has one."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.hello or self.state.state != "connecting" or self.settings.address == STDIN, seconds
            )
            return self.hello

    def run_clip(self, audio: ArrayLike, outputs: Output = Output.FEATURES) -> Results:
        """Features, stages or scores of a clip at the board's rate: int16, or floats in -1..1."""
        transfer = Transfer.of_clip(self.wait_for_hello(), to_int16(as_samples(audio)), outputs)
        self._run(transfer)
        return transfer.results

    def run_tensor(self, tensor: ArrayLike, outputs: Output = Output.SCORES) -> Results:
        """Scores of the network's own input. An integer `input_format` rounds and saturates the numbers."""
        hello = self.wait_for_hello()
        transfer = Transfer.of_tensor(hello, Values.of(tensor, hello.input_format), outputs)
        self._run(transfer)
        return transfer.results

    def record(self, n_samples: int) -> NDArray[np.int16]:
        """A clip from the board's microphone, with no sample missing, over a link of any speed."""
        hello = self.wait_for_hello()
        recording = Recording(hello, n_samples)
        self._run(recording, extra_seconds=n_samples / hello.sample_rate)
        return recording.samples

    def echo(self, data: bytes = b"", *, reply_bytes: int | None = None, count: int = 1) -> Echo:
        """Send `data` `count` times, as fast as flow control allows, and check each reply. Nothing is retried."""
        hello = self.wait_for_hello()
        reply_bytes = len(data) if reply_bytes is None else reply_bytes
        most_out, most_back = min(hello.max_payload, MAX_PAYLOAD) - _PING_HEAD, MAX_PAYLOAD - _PONG_HEAD
        if len(data) > most_out or not 0 <= reply_bytes <= most_back:
            raise Refused(f"an echo carries at most {most_out} bytes to this board and {most_back} back")
        pings = [Ping(next(self._tokens), reply_bytes, data) for _ in range(count)]
        patience = _ECHO_SECONDS + (len(data) + reply_bytes) * BITS_PER_BYTE / self.settings.baud
        pongs = self._session.pongs
        with self._turn, self._changed:
            for ping in pings:
                self._session.ping(ping)
            self._changed.notify_all()
            started = finished = time.monotonic()
            answered = 0
            while answered < count and time.monotonic() < finished + patience:
                self._changed.wait(_STOP_SECONDS)
                if (total := sum(reply is not None for reply in pongs.values())) > answered:
                    answered, finished = total, time.monotonic()
            intact = sum(pongs.pop(ping.token) == ping.expected_reply for ping in pings)
        return Echo(count, intact, finished - started)

    def ask(self, question: Callable[[int], Message], seconds: float = REQUEST_SECONDS) -> Weights:
        """Send `question(token)` until the board's last layer answers. `mcu_bridge.learning` builds on it."""
        token, deadline = next(self._tokens), time.monotonic() + seconds

        def answer() -> Weights | None:
            latest = self._session.weights
            return latest if latest and latest.token == token else None

        with self._turn, self._changed:
            while time.monotonic() < deadline:
                self._session.send(question(token))
                self._changed.notify_all()
                if weights := self._changed.wait_for(answer, _ASK_AGAIN_SECONDS):
                    return weights
        if not self.hello:
            raise self._link.problem()
        raise BoardSilent(f"the board on {self.settings.address} did not answer about its weights; reset it")

    def run_stream(self, stream: LiveStream | None) -> None:
        """Make a `Listening` or `Feeding` the live stream, or stop it. Raises `LinkTooSlow`.

        Its audio and windows go to `on_event`. It resumes after a reset or an unplug.
        """
        if stream:
            check_stream(stream.hello, self.settings.baud, stream.mode, stream.outputs, stream.hop_samples)
        with self._changed:
            self._session.stream = stream
            self._changed.notify_all()

    def listen(self, outputs: Output = Output.AUDIO, hop_samples: int = 0) -> Listening:
        """Stream the board's microphone."""
        stream = Listening(self.wait_for_hello(), outputs, hop_samples)
        self.run_stream(stream)
        return stream

    def feed(self, stream: Feeding, samples: NDArray[np.int16], position: int, *, restart: bool = False) -> None:
        """Hand on audio at the board's rate, without waiting."""
        with self._changed:
            stream.push(samples, position, restart=restart)
            self._changed.notify_all()

    def close(self) -> None:
        """Stops the board's job first, so that it does not stream to nobody."""
        self.run_stream(None)
        with self._changed:
            self._changed.wait_for(
                lambda: not self.hello or self._session.is_idle or self.state.state == "ended", _STOP_SECONDS
            )
        self._link.close()
        self._on_event = None  # The subscriber usually holds this connection, and neither would be freed.
        if self._trace:
            self._trace.close()

    def _run(self, request: Request, extra_seconds: float = 0.0) -> None:
        with self._turn, self._changed:
            self._session.request = request
            self._changed.notify_all()
            try:
                progress = -1
                while not request.is_complete:
                    if request.error:
                        raise request.error
                    if request.progress != progress:
                        progress, deadline = request.progress, time.monotonic() + self.timeout + extra_seconds
                    if time.monotonic() > deadline or self.state.state == "ended":
                        raise self._stalled(request)
                    self._changed.wait(_STOP_SECONDS)
            finally:
                self._session.request = None

    def _stalled(self, request: Request) -> BoardError:
        if not self.hello or self.state.state == "ended":
            return self._link.problem()
        last_words = f' Its last line was "{self._console[-1][:200]}".' if self._console else ""
        return BoardSilent(
            f"the board on {self.settings.address} did not finish its {request.mode.name} job within "
            f"{self.timeout:g} s ({self.counters.crc_errors} CRC errors so far); reset it, and check its firmware "
            f"and wiring.{last_words}"
        )

    def _dispatch(self, event: LinkEvent) -> None:
        if isinstance(event, ConsoleLine):
            self._console.append(event.text)
        if on_event := self._on_event:
            on_event(event)
