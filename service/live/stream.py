"""One live stream, as the DSP thread works on it."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from frontend_dsp.arrays import MAX_AMPLITUDE
from service.detection.engines import Engine, HostEngine
from service.detection.listener import Decision, Listener
from service.detection.timeline import Stretch
from service.live.history import History, RecentAudio
from service.live.hub import Hub, Message
from service.live.inbox import CAPACITY_SECONDS, Inbox, joined
from service.live.meter import Meter
from service.live.plots import Plotter
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings
from service.sources.source import Block

logger = logging.getLogger(__name__)
# Audio is kept this much longer than a window, for scores that come late.
_LATE_SCORE_SECONDS = 3
_MOST_ARRIVALS = 1000


@dataclass(frozen=True)
class Tuning:
    """What all streams run with. It is replaced whole, so the DSP thread never sees half a change."""

    model: KeywordModel
    detector: DetectorSettings
    gain_db: float = 0.0


class BoardPart(Protocol):
    """What a board adds to a stream. Its scores may come late, and with no audio at all."""

    model: KeywordModel

    @property
    def labels(self) -> Sequence[str]:
        """Of its scores: the model's, then the board's own."""

    def is_busy(self) -> bool:
        """Whether audio that can wait should. It wakes the stream when that may have changed."""

    def owes_scores(self) -> bool:
        """Whether it keeps a finished stream open for its last scores."""

    def host_engines(self, model: KeywordModel) -> Sequence[Engine]: ...

    def feed(self, stretch: Stretch) -> None: ...

    def finish(self) -> None: ...

    def decide(self, settings: DetectorSettings) -> list[Decision]: ...


class Stream:
    def __init__(
        self,
        name: str,
        hub: Hub,
        history: History,
        wake: Callable[["Stream"], None],
        *,
        is_source: bool,
        is_microphone: bool = False,
        tell_owner: Callable[[Message | None], None] = lambda message: None,
        tap: Callable[[str, Block], None] = lambda stream, block: None,
    ) -> None:
        self.name = name
        self.wake: Callable[[], None] = lambda: wake(self)
        self.inbox = Inbox(self.wake)
        self.is_source = is_source
        """Whether it is the chosen source, which takes the gain, rather than a script's audio."""
        self.is_microphone = is_microphone
        self.is_shown = False
        self.has_ended = False
        self.lost_seconds = 0.0
        self.tell_owner = tell_owner
        """Gets the stream's own detections, then None when it has ended."""
        self._tap = tap
        self._hub = hub
        self._history = history
        self._wanted_board: BoardPart | None = None
        self._board: BoardPart | None = None
        self._audio_has_ended = False
        self._meter = Meter(is_microphone=is_microphone)
        self._listener: Listener | None = None
        self._tuning: Tuning | None = None
        self._source_rate = 0
        self._oldest_arrival: float | None = None
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=_MOST_ARRIVALS)
        """Where each block ended and when it came, for the latency of a board."""
        self._latency = 0.0

    def use_board(self, board: BoardPart | None) -> None:
        """From any thread. The engines start afresh."""
        self._wanted_board = board
        self.wake()

    def feed(self, tuning: Tuning) -> None:
        """Give the engines all the audio that waits."""
        self._adopt(tuning)
        if self._board and not self.is_microphone and self._board.is_busy():
            return
        blocks, ended = self.inbox.take()
        gain = 10 ** (tuning.gain_db / 20) if self.is_source else 1.0
        for block in blocks if self.is_shown or self._board else joined(blocks):
            if self.is_shown:
                self._tap(self.name, block)
            listener = self._listener_for(block, tuning)
            samples = block.samples
            if gain != 1:
                samples = np.clip(samples * np.float32(gain), -MAX_AMPLITUDE / 2, MAX_AMPLITUDE / 2)
            stretches, gap = listener.hear(samples, block.position)
            if gap:
                logger.info("%s lost %.0f ms of audio at %.2f s", self.name, gap.duration * 1000, gap.time)
                self.lost_seconds += gap.duration
                self._show({"type": "gap", **vars(gap)})
            for stretch in stretches:
                self._recent.add(stretch)
                if self._board:
                    self._board.feed(stretch)
                    self._arrivals.append((stretch.position + len(stretch.samples), block.arrived))
                if self._is_watched:
                    self._show(self._plotter.waveform(stretch))
            if self._is_watched and (reading := self._meter.push(block, gain)) and self._plotter.is_keeping_up:
                health = {"latency_ms": round(self._latency * 1000, 1), "lost_ms": round(self.lost_seconds * 1000)}
                self._show({"type": "meter", **reading, **health})
        self._oldest_arrival = blocks[0].arrived if blocks else None
        if ended and not self._audio_has_ended:
            self._audio_has_ended = True
            if self._listener:
                self._listener.finish()
            if self._board:
                self._board.finish()

    def report(self) -> None:
        """Publish what the engines have made of the audio."""
        assert self._tuning is not None
        board, arrival = self._board, self._oldest_arrival
        on_host = self._listener.decide() if self._listener else []
        on_board = board.decide(self._tuning.detector) if board else []
        for decision in on_host + on_board:
            self._announce(decision)
            if self._is_watched:
                self._show(self._plotter.scores(decision, board.labels if board and decision.engine == "board" else ()))
        if on_board:
            while self._arrivals and self._arrivals[0][0] < on_board[-1].scores.ends[-1]:
                self._arrivals.popleft()
            arrival = self._arrivals[0][1] if self._arrivals else None
        if (on_host or on_board) and arrival is not None:
            self._latency += 0.2 * (time.perf_counter() - arrival - self._latency)
        self.has_ended = self._audio_has_ended and not (board and board.owes_scores())

    @property
    def _is_watched(self) -> bool:
        return self.is_shown and self._hub.listeners > 0

    def _adopt(self, tuning: Tuning) -> None:
        model, board = tuning.model, self._wanted_board
        if board and board.model is not model:
            board = None  # The one for the new model is on its way.
        if self._tuning is None or tuning.model is not self._tuning.model or board is not self._board:
            spec = self._spec = model.spec
            spare_seconds = CAPACITY_SECONDS + _LATE_SCORE_SECONDS
            self._recent = RecentAudio(spec.clip_samples + round(spare_seconds * spec.sample_rate))
            self._plotter = Plotter(spec)
            self._listener, self._board = None, board
            self._arrivals.clear()
        elif self._listener and tuning is not self._tuning:
            self._listener.configure(tuning.detector)
        self._tuning = tuning

    def _listener_for(self, block: Block, tuning: Tuning) -> Listener:
        if self._listener is None or block.rate != self._source_rate:
            engines = self._board.host_engines(tuning.model) if self._board else [HostEngine(tuning.model)]
            self._listener = Listener(self._spec, engines, tuning.detector, block.rate, block.position)
            self._source_rate = block.rate
            logger.info("%s brings %d Hz audio to %r", self.name, block.rate, tuning.model.name)
        return self._listener

    def _announce(self, decision: Decision) -> None:
        assert self._tuning is not None
        rate = self._spec.sample_rate
        length = self._spec.clip_samples + self._tuning.detector.smoothing_ms * rate // 1000
        for detection in decision.detections:
            heard = detection.label, detection.score, detection.time
            logger.info("%s: %s heard %r (%.2f) at %.2f s", self.name, decision.engine, *heard)
            end = round(detection.time * rate)
            audio = (self._recent.cut(max(0, end - length), end), rate) if self._listener else None
            message = self._history.add(detection, self.name, decision.engine, audio)
            self.tell_owner(message)
            self._hub.publish(message)

    def _show(self, message: dict[str, Any] | None) -> None:
        if message:
            self._hub.publish({**message, "stream": self.name}, droppable=True)
