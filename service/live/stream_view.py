"""What dashboards see of one stream: its plots, its meter and its gaps."""

import bisect
import time
from collections import deque
from collections.abc import Sequence

from service.detection.listener import Decision
from service.detection.timeline import Gap, Stretch
from service.live.hub import Hub, Message
from service.live.meter import Meter
from service.live.plots import Plotter
from service.models.spec import ListeningSpec
from service.sources.source import Block

_MOST_ARRIVALS = 1000


class StreamView:
    """Runs in the pipeline, and does no work while no dashboard is open."""

    def __init__(self, stream: str, hub: Hub, *, is_microphone: bool) -> None:
        self.lost_seconds = 0.0
        self._stream = stream
        self._hub = hub
        self._meter = Meter(is_microphone=is_microphone)
        self._latency = _Latency()
        self._plotter: Plotter

    def start_afresh(self, spec: ListeningSpec) -> None:
        """Before the first audio, and for each new model."""
        self._plotter = Plotter(spec)
        self._latency.forget_arrivals()

    def show_gap(self, gap: Gap) -> None:
        self.lost_seconds += gap.duration
        self._show({"type": "gap", **vars(gap)})

    def show_audio(self, block: Block, gain: float, stretches: Sequence[Stretch]) -> None:
        """`block` is as the source gave it, and `stretches` are what the engines got of it."""
        if not self._hub.listeners:
            return
        for stretch in stretches:
            self._latency.note_arrival(stretch.position + len(stretch.samples), block.arrived)
            self._show(self._plotter.waveform(stretch))
        if (reading := self._meter.push(block, gain)) and self._plotter.is_keeping_up:
            health = {"latency_ms": round(self._latency.seconds * 1000, 1), "lost_ms": round(self.lost_seconds * 1000)}
            self._show({"type": "meter", **reading, **health})

    def show_scores(self, decision: Decision) -> None:
        if self._hub.listeners and decision.scores.ends:
            self._latency.note_decision(decision.scores.ends[0])
            self._show(self._plotter.scores(decision))

    def _show(self, message: Message | None) -> None:
        if message:
            self._hub.publish({**message, "stream": self._stream}, droppable=True)


class _Latency:
    """The smoothed time from audio reaching kwscope to a decision on it, whichever engine makes that."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=_MOST_ARRIVALS)
        """Where each block ended, and when it came."""

    def forget_arrivals(self) -> None:
        self._arrivals.clear()

    def note_arrival(self, end: int, arrived: float) -> None:
        if self._arrivals and end < self._arrivals[-1][0]:  # The source's rate has changed, and its clock with it.
            self._arrivals.clear()
        self._arrivals.append((end, arrived))

    def note_decision(self, end: int) -> None:
        index = bisect.bisect_left(self._arrivals, (end,))
        if index < len(self._arrivals):
            self.seconds += 0.2 * (time.perf_counter() - self._arrivals[index][1] - self.seconds)
