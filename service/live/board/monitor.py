"""The `link` and `console` messages, at a steady pace however fast the board talks."""

import dataclasses
import logging
import threading
import time
from collections import deque
from typing import Any

from mcu_bridge import Connection, Verdict, Window
from mcu_bridge.budget import BITS_PER_BYTE
from mcu_bridge.port import STDIN
from service.live.hub import Hub
from service.measure.parity.live import LiveParity

logger = logging.getLogger(__name__)
_REPORT_SECONDS = 0.25
_AVERAGED_REPORTS = 8
_AVERAGED_WINDOWS = 25
_PARITY_HOLDS_SECONDS = 3.0
_MOST_LINES = 200
_LONGEST_LINE = 2000


class LinkMonitor:
    def __init__(self, connection: Connection, hub: Hub) -> None:
        self._lost_seconds = 0.0
        self._printed_inference_ms: float | None = None
        self._warnings: list[str] = []
        self._parity: LiveParity | None = None
        self._parity_checked_at = 0.0
        self._connection = connection
        self._hub = hub
        self._lines: deque[tuple[int, str]] = deque(maxlen=_MOST_LINES)
        self._line_count = 0
        self._cycles: deque[tuple[int, int]] = deque(maxlen=_AVERAGED_WINDOWS)
        self._totals = deque([(time.monotonic(), 0, 0)], maxlen=_AVERAGED_REPORTS)
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="board monitor", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def note_line(self, text: str) -> None:
        self._line_count += 1
        self._lines.append((self._line_count, text[:_LONGEST_LINE]))

    def note_loss(self, seconds: float) -> None:
        self._lost_seconds += seconds

    def note_verdict(self, verdict: Verdict) -> None:
        self._printed_inference_ms = verdict.inference_ms

    def forget_windows(self) -> None:
        """What they showed was of other work, or of firmware that may have been flashed anew since."""
        self._parity, self._warnings = None, []
        self._cycles.clear()

    def note_window(self, window: Window, warnings: list[str], parity: LiveParity | None) -> None:
        """With the warnings and the parity of the engine that takes it."""
        self._warnings, self._parity = warnings, parity
        if window.scores:
            self._cycles.append((window.scores.feature_cycles, window.scores.inference_cycles))

    def console(self, after: int = 0) -> dict[str, Any]:
        """Lines are numbered from 1, so that a reader can tell which it has seen and how many it missed."""
        lines = [(number, text) for number, text in list(self._lines) if number > after]
        return {"type": "console", "first": lines[0][0] if lines else after + 1, "lines": [text for _, text in lines]}

    def link(self) -> dict[str, Any]:
        connection, counters, stock = self._connection, self._connection.counters, self._connection.stock
        since, received, sent = self._totals[0]
        capacity = max(time.monotonic() - since, _REPORT_SECONDS) * connection.settings.baud / BITS_PER_BYTE
        is_pipe = connection.settings.address == STDIN
        cycles = list(self._cycles)
        feature_cycles, inference_cycles = [sum(part) // len(part) for part in zip(*cycles, strict=True)] or (0, 0)
        return {
            "type": "link",
            "receive_use": None if is_pipe else round((counters.bytes_received - received) / capacity, 3),
            "send_use": None if is_pipe else round((counters.bytes_sent - sent) / capacity, 3),
            **dataclasses.asdict(counters),
            "lost_ms": round(self._lost_seconds * 1000),
            "feature_cycles": feature_cycles or None,
            "inference_cycles": inference_cycles or None,
            "feature_ms": self._milliseconds(feature_cycles),
            "inference_ms": self._milliseconds(inference_cycles) or self._printed_inference_ms,
            "measured_rate": stock.measured_rate if stock and not is_pipe else None,
            "realignments": stock.realignments if stock else 0,
            "parity": self._present_parity(),
            "warnings": self._warnings + (stock.audio_warnings() if stock and not is_pipe else []),
        }

    def _present_parity(self) -> dict[str, Any] | None:
        """A board that has hung, or sends no more features, has no verdict."""
        parity, is_fresh = self._parity, time.monotonic() < self._parity_checked_at + _PARITY_HOLDS_SECONDS
        return parity.reading if parity and is_fresh else None

    def _milliseconds(self, cycles: int) -> float | None:
        hello = self._connection.hello
        return round(1000 * cycles / hello.clock_hz, 3) if cycles and hello and hello.clock_hz else None

    def _check_parity(self) -> None:
        """It computes on whatever the board sent, and must not take the console and the link's figures down."""
        if parity := self._parity:
            earlier = parity.reading
            try:
                parity.check()
            except Exception:
                logger.exception("live parity could not be checked")
            if parity.reading is not earlier:
                self._parity_checked_at = time.monotonic()

    def _run(self) -> None:
        shown = 0
        while not self._stopped.wait(_REPORT_SECONDS):
            self._check_parity()
            console = self.console(shown)
            if console["lines"]:
                shown = console["first"] + len(console["lines"]) - 1
                self._hub.publish(console, droppable=True)
            if self._hub.listeners:
                self._hub.publish(self.link(), droppable=True)
            counters = self._connection.counters
            self._totals.append((time.monotonic(), counters.bytes_received, counters.bytes_sent))
