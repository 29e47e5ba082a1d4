"""One connected board in a running workbench. It owns the connection, and hands its events to the right parts."""

import threading
from collections.abc import Callable
from typing import Protocol

from frontend_dsp.arrays import as_samples
from mcu_bridge import (
    ConsoleLine,
    Feeding,
    HeardAudio,
    LinkEvent,
    Mode,
    Output,
    Spotted,
    StateChange,
    StockReader,
    StreamFailed,
    Verdict,
    Window,
)
from service.board.opening import BoardChoice, connect
from service.live.board.description import BoardDescription
from service.live.board.duties import BoardDuties
from service.live.board.monitor import LinkMonitor
from service.live.board.news import BoardNews
from service.live.board.plan import EngineChoice
from service.live.board.status import BoardStatus
from service.live.hub import Hub
from service.live.stream import Stream
from service.live.tuning import Tuning
from service.sources.board import BoardSource
from service.sources.source import Block, SourceState

_SOURCE_STATES: dict[str, SourceState] = {"connected": "running", "reconnecting": "reconnecting", "ended": "ended"}
_LOOK_SECONDS = 0.01


class BoardHost(Protocol):
    """What a board needs of the workbench."""

    hub: Hub

    @property
    def tuning(self) -> Tuning: ...

    def refresh(self) -> None:
        """Call `follow` and publish the status."""


class LiveBoard:
    """The workbench calls `follow` and `status` under its lock. Events wait until `release`, on the link's reader."""

    def __init__(
        self,
        host: BoardHost,
        choice: BoardChoice,
        engine: EngineChoice | None,
        stock: StockReader,
        own_stream: Stream,
        tell: Callable[[str], None],
    ) -> None:
        self._host = host
        self._wanted_engine = engine
        self._failure = ""
        """Why the board gave up its job."""
        self._released, self._closed = threading.Event(), threading.Event()
        self.connection = connect(choice, host.tuning.model, stock=stock, on_event=self._on_event)
        self.monitor = LinkMonitor(self.connection, host.hub)
        self._description = BoardDescription(self.connection, stock)
        self._duties = BoardDuties(self.connection, self._description, engine, own_stream)
        self._news = BoardNews(tell)
        self.source = BoardSource(self._description.name, is_microphone=not self._description.is_pipe)

    @property
    def wanted_engine(self) -> EngineChoice | None:
        return self._wanted_engine

    @property
    def streams_audio(self) -> bool:
        """False where the link is too slow for it, or the firmware only records."""
        plan = self._duties.plan
        return plan.mode == Mode.LISTEN and Output.AUDIO in plan.outputs

    def want_engine(self, engine: EngineChoice | None) -> None:
        """From the next `follow` on."""
        self._wanted_engine = engine

    def release(self) -> None:
        self._released.set()

    def close(self) -> None:
        self._closed.set()
        self._released.set()
        self._duties.close()
        self.monitor.stop()
        self.connection.close()

    def follow(self, stream: Stream | None, *, is_source: bool) -> None:
        """Serve `stream` as its source, its engine or both."""
        if self._duties.follow(stream, self._host.tuning.model, self._wanted_engine, is_source=is_source):
            self._failure = ""
            self.monitor.forget_windows()
        status, has_job = self.status(), self._duties.plan.mode and not self._failure
        if is_source and status.state == "connected" and self._description.hello and not has_job:
            self.source.report(status.name, "unavailable", status.notice)
        else:
            self.source.report(status.name, _SOURCE_STATES.get(status.state, "waiting"), status.message)
        self._news.note(status)

    def status(self) -> BoardStatus:
        return self._description.status(self._host.tuning.model, self._duties.plan, self._wanted_engine, self._failure)

    def _on_event(self, event: LinkEvent) -> None:
        self._released.wait()
        if self._closed.is_set():
            return
        if isinstance(event, ConsoleLine):
            self.monitor.note_line(event.text)
            if self._description.note_line(event.text):
                self._host.refresh()
        elif isinstance(event, Verdict):
            self._on_verdict(event)
        elif isinstance(event, StateChange):
            self._on_state(event)
        elif isinstance(event, StreamFailed):
            self._note_failure(event.message)
        else:
            self._on_job_data(event)

    def _on_state(self, state: StateChange) -> None:
        if state.state == "ended":
            self._hold_pipe_until(self._has_announced_all)
        self._description.note_state(state)
        self.monitor.forget_windows()
        if (assignment := self._duties.assignment) and assignment.board_engine:
            assignment.board_engine.restart_parity()
        self._note_failure("")
        if state.state == "ended" and (firmware := self._description.firmware) and firmware.sends_audio:
            self.source.end()

    def _note_failure(self, failure: str) -> None:
        self._failure = failure
        self._host.refresh()

    def _on_job_data(self, event: HeardAudio | Window | Spotted) -> None:
        assignment = self._duties.assignment
        if assignment is None or event.stream is not assignment.job:
            return  # It was on its way when the plan changed.
        if self._failure:
            self._note_failure("")
        self.monitor.note_loss(assignment.take_lost_seconds())
        if isinstance(event, HeardAudio):
            block = Block(as_samples(event.samples), event.rate, event.position)
            self._hold_pipe_until(lambda: self.source.put(block))
        elif engine := assignment.board_engine:
            if isinstance(event, Window):
                # The host's gain does not reach a board that hears its own microphone.
                hears_the_same = isinstance(event.stream, Feeding) or not self._host.tuning.gain_db
                self.monitor.note_window(event, engine.warnings, engine.parity if hears_the_same else None)
            engine.take(event)

    def _on_verdict(self, verdict: Verdict) -> None:
        if self._description.note_verdict(verdict):
            self._host.refresh()
        self.monitor.note_verdict(verdict)
        if self._duties.plan.engine != "host":
            duties = self._duties
            self._hold_pipe_until(lambda: duties.printout.has_room or duties.printout_stream.has_ended)
            duties.printout.add(verdict)
            duties.printout_stream.wake()

    def _has_announced_all(self) -> bool:
        stream = self._duties.printout_stream
        stream.wake()
        return self._duties.printout.is_announced or stream.has_ended

    def _hold_pipe_until(self, attempt: Callable[[], bool]) -> None:
        """A pipe can wait for the DSP thread. A port cannot, and has one attempt."""
        while not attempt() and self._description.is_pipe and not self._closed.wait(_LOOK_SECONDS):
            pass
