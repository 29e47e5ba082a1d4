"""The threads that keep a port open, read it, and write to it. What the bytes mean is the session's business."""

import contextlib
import dataclasses
import logging
import threading
import time
from collections.abc import Callable

from mcu_bridge.errors import BoardError, OtherFirmware, PortError, PortLost, PortMissing
from mcu_bridge.host.events import LinkEvent, StateChange
from mcu_bridge.host.session import SILENCE_SECONDS, Session
from mcu_bridge.port import READ_SECONDS, STDIN, Port, PortSettings, open_port
from mcu_bridge.port_listing import list_ports
from mcu_bridge.port_paths import device_at
from mcu_bridge.protocol import ConsoleLine
from mcu_bridge.stock import StockReader
from mcu_bridge.trace import Trace

logger = logging.getLogger(__name__)
_REOPEN_SECONDS = 0.1
_LOOK_AROUND_SECONDS = 1.0
# USB hands over a few bytes at a time. This is 1.2 kB at 3 Mbaud, well within any driver's buffer.
_GATHER_SECONDS = 0.004
_BUSY_BYTES = 128
_JOIN_SECONDS = 1.0


class Link:
    """Opens the port at once, raising a `PortError`; `start` begins to use it.

    The reader never waits for a write, and calls `on_event` with no lock held.
    """

    def __init__(
        self,
        settings: PortSettings,
        on_event: Callable[[LinkEvent], None],
        stock: StockReader | None,
        trace: Trace | None,
    ) -> None:
        self.settings = settings
        self.stock = stock
        self.changed = threading.Condition()
        """Guards `session`. Notify it after giving the session work."""
        self.session = Session(time.monotonic())
        self.state = StateChange("connecting")
        self._on_event = on_event
        self._trace = trace
        self._port: Port | None = self._open(settings.address)
        self._identity = next((port.identity for port in list_ports() if port.address == settings.address), "")
        self._writing = threading.Lock()
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read, name="board reader", daemon=True)

    def start(self) -> None:
        self._reader.start()
        threading.Thread(target=self._write, name="board writer", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with self.changed:
            self.state = StateChange("ended", "the connection was closed")
            self.changed.notify_all()
        if port := self._port:
            port.cancel_write()
        if self._reader is not threading.current_thread():
            self._reader.join(_JOIN_SECONDS)
        self._on_event = lambda event: None  # The subscriber holds this link, and neither would be freed.
        self._close_port()

    def problem(self) -> BoardError:
        """Why there is no hello."""
        if self.state.state in ("reconnecting", "ended"):
            return PortLost(self.state.message)
        if self.stock and self.stock.firmware and self.stock.is_heard:
            return OtherFirmware(
                f"this firmware ({self.stock.firmware.description}) takes no requests; "
                "add the link to it ('kwscope firmware DIR')"
            )
        return self.session.handshake.failure(self.settings.address, self.settings.baud, reads_results=bool(self.stock))

    @property
    def _is_stock(self) -> bool:
        return self.stock is not None and self.stock.is_heard

    def _open(self, address: str, *, was_lost: bool = False) -> Port:
        settings, device = self.settings, device_at(address)
        port = open_port(dataclasses.replace(settings, address=address), was_lost=was_lost)
        self._address, self._device, self._in_place_at = address, device, time.monotonic()
        if self._trace:
            self._trace.remark(f"opened {address} at {settings.baud} baud, DTR {settings.dtr}, RTS {settings.rts}")
        return port

    def _close_port(self) -> None:
        with self._writing:
            port, self._port = self._port, None
            if port:
                port.close()

    def _read(self) -> None:
        while not self._closed.is_set() and (port := self._port):
            try:
                data = port.read()
            except PortLost as error:
                self._reopen(error)
            except EOFError:
                self._publish(self._last_words())
                remark = "" if self._is_stock or self.session.hello else ", and held no result that kwscope knows"
                self._publish([StateChange("ended", f"the piped log has ended{remark}")])
                return
            else:
                self._publish(self._digest(data))
                if self._has_moved(is_answering=bool(data) and self.state.state == "connected"):
                    self._reopen(PortLost(f"{self._address} is no longer the board's port; opening that again"))
                if len(data) > _BUSY_BYTES and not self.session.request and self.settings.address != STDIN:
                    time.sleep(_GATHER_SECONDS)

    def _whereabouts(self) -> str:
        """The address that the board has at present. Cheap adapters may share one identity."""
        listed = [port.address for port in list_ports() if port.identity == self._identity] if self._identity else []
        return self._address if self._address in listed else next(iter(listed), self.settings.address)

    def _has_moved(self, *, is_answering: bool) -> bool:
        """An open port reports no error when its path, or the board, has gone elsewhere. It only falls silent."""
        now = time.monotonic()
        if not is_answering and now - self._in_place_at < _LOOK_AROUND_SECONDS:
            return False
        self._in_place_at = now
        return not is_answering and bool(self._device) and device_at(self._whereabouts()) not in (None, self._device)

    def _digest(self, data: bytes) -> list[LinkEvent]:
        if data and self._trace:
            self._trace.received(data)
        now, session, stock = time.monotonic(), self.session, self.stock
        with self.changed:
            session.counters.bytes_received += len(data)
            if not session.hello:
                session.handshake.note_bytes(data)
            events = [] if stock and stock.rules_out_link else session.receive(data, now)
            # The stock reader would take the text inside a hello for console lines.
            if stock and (stock.rules_out_link or not (session.has_frames or session.handshake.is_frame_arriving)):
                events = [event for event in events if not isinstance(event, ConsoleLine)] + stock.feed(data, now)
            elif stock and stock.firmware and session.has_frames:
                stock.restart()
            if self._is_stock and self.state.state != "connected":
                events.insert(0, StateChange("connected"))
            elif not self._is_stock and not session.hello and now - session.handshake.started > SILENCE_SECONDS:
                events += self._complaint()
            self.changed.notify_all()
        return events

    def _last_words(self) -> list[LinkEvent]:
        with self.changed:
            events = self.stock.flush() if self.stock else []
            return [StateChange("connected"), *events] if self._is_stock and self.state.state != "connected" else events

    def _complaint(self) -> list[LinkEvent]:
        complaint = StateChange("silent", str(self.problem()))
        return [] if complaint == self.state or self.settings.address == STDIN else [complaint]

    def _publish(self, events: list[LinkEvent]) -> None:
        for event in events:
            if self._closed.is_set():
                return
            if isinstance(event, StateChange):
                with self.changed:
                    self.state = event
                    self.changed.notify_all()
                if self._trace:
                    self._trace.remark(f"{event.state} {event.message}")
            try:
                self._on_event(event)
            except Exception:
                logger.exception("a subscriber to %s failed", self.settings.address)

    def _reopen(self, cause: PortError) -> None:
        self._close_port()
        with self.changed:
            self.session.reopen(time.monotonic())
        self._publish([*self._last_words(), StateChange("reconnecting", str(cause))])
        while not self._closed.wait(_REOPEN_SECONDS):
            try:
                port = self._open(self._whereabouts(), was_lost=True)
            except PortError as error:
                if not isinstance(error, PortMissing) and str(error) != self.state.message:
                    self._publish([StateChange("reconnecting", str(error))])
                continue
            with self.changed:
                self._port = port
                self.session.reopen(time.monotonic())
                self.session.counters.reconnections += 1
                if self.stock:
                    self.stock.restart()
            self._publish([StateChange("connecting")])
            if self._closed.is_set():
                self._close_port()
            return

    def _write(self) -> None:
        while not self._closed.is_set():
            with self.changed:
                talker = self.stock if self.stock and self.stock.rules_out_link else self.session
                data = talker.data_to_send(time.monotonic()) if self._port else b""
                if not data:
                    self.changed.wait(READ_SECONDS)
                    continue
                self.session.counters.bytes_sent += len(data)
            # The reader notices a lost port too, and opens it again.
            with self._writing, contextlib.suppress(PortLost):
                if self._port:
                    if self._trace:
                        self._trace.sent(data)
                    self._port.write(data)
