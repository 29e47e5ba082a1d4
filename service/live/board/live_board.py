"""One connected board in a running workbench: it follows the shown stream as source, engine or both."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

from frontend_dsp.arrays import as_samples
from mcu_bridge import (
    ConsoleLine,
    Feeding,
    HeardAudio,
    Hello,
    LinkEvent,
    Listening,
    Mode,
    Output,
    StateChange,
    StockFirmware,
    StockReader,
    StreamFailed,
    Verdict,
    Window,
)
from mcu_bridge.port import STDIN
from service.board.differences import differences
from service.board.opening import VIRTUAL, BoardChoice, connect
from service.live.board.classes import BoardClasses
from service.live.board.engine import BoardEngine
from service.live.board.monitor import LinkMonitor
from service.live.board.plan import EngineChoice, Plan, plan_link, plan_stock, with_features
from service.live.board.printed import PrintedResults
from service.live.board.printed_adaptation import Adaptation, after_line
from service.live.board.status import BoardStatus
from service.live.history import History
from service.live.hub import Hub
from service.live.inbox import CAPACITY_SECONDS
from service.live.plots import scores_message
from service.live.stream import Stream, Tuning
from service.models.keyword_model import KeywordModel
from service.models.labels import is_keyword
from service.sources.board import BoardSource
from service.sources.source import Block, SourceState

_SOURCE_STATES: dict[str, SourceState] = {"connected": "running", "reconnecting": "reconnecting", "ended": "ended"}
_ROOM_SECONDS = 0.01
# A piped log may hold thousands of results; the page needs no more than it can draw.
_SCORES_SECONDS = 0.02


class BoardHost(Protocol):
    """What a board needs of the workbench."""

    hub: Hub
    history: History

    @property
    def tuning(self) -> Tuning: ...

    def refresh(self) -> None:
        """Call `follow` and publish the status."""


class LiveBoard:
    """The workbench calls `follow` and `status` under its lock. Events wait until `release`."""

    def __init__(
        self,
        host: BoardHost,
        choice: BoardChoice,
        engine: EngineChoice | None,
        stock: StockReader,
        tell: Callable[[str], None],
    ) -> None:
        self.wanted_engine = engine
        self._host = host
        self._tell = tell
        self._released = threading.Event()
        self._is_closed = False
        self._hello: Hello | None = None
        """The last one, which outlasts an unplug."""
        self._stock = stock
        self._stock_labels: tuple[str, ...] = ()
        self._failure = self._told = ""
        self._plan = Plan(engine or "host")
        self._basis: tuple[object, ...] = ()
        self._stream: Stream | None = None
        self._link_stream: Listening | Feeding | None = None
        self._engine: BoardEngine | None = None
        self._lost_samples = 0
        self._printed = PrintedResults()
        self._adaptation: Adaptation | None = None
        self._started, self._scores_shown_at = time.monotonic(), 0.0
        self.connection = connect(choice, host.tuning.model, stock=stock, on_event=self._on_event)
        self.monitor = LinkMonitor(self.connection, host.hub)
        self._is_pipe = choice.board == STDIN
        self.source = BoardSource(self._name, is_microphone=not self._is_pipe)

    @property
    def streams_audio(self) -> bool:
        """False where the link is too slow for it, or the firmware only records."""
        return self._plan.mode == Mode.LISTEN and Output.AUDIO in self._plan.outputs

    def release(self) -> None:
        self._released.set()

    def close(self) -> None:
        self._is_closed = True
        self._released.set()
        if self._stream:
            self._stream.use_board(None)
        self.monitor.stop()
        self.connection.close()

    def follow(self, stream: Stream | None, *, is_source: bool) -> None:
        """Serve `stream`, starting afresh only if something that matters has changed."""
        model, firmware = self._host.tuning.model, self._stock.firmware
        self._hello = None if firmware else self.connection.hello or self._hello
        if self._hello:
            self._plan = plan_link(
                self._hello, self.connection.settings.baud, model.spec, self.wanted_engine, is_source
            )
        else:
            self._plan = (
                plan_stock(firmware, self.wanted_engine, is_source) if firmware else Plan(self.wanted_engine or "host")
            )
        basis = (stream, model, self._plan, self._hello and {**vars(self._hello), "booted": False})
        if basis != self._basis:
            self._basis = basis
            self._serve(stream, model)
        self._report_source(is_source)
        self._tell_news(self.status())

    def status(self) -> BoardStatus:
        model, hello, firmware = self._host.tuning.model, self._hello, self._stock.firmware
        settings, state = self.connection.settings, self.connection.state
        labels = hello.labels if hello else self._stock_labels
        spellings = BoardClasses(labels, model.spec.labels).spellings if labels else []
        status = BoardStatus(
            port=settings.address,
            baud=None if self._is_pipe else settings.baud,
            state=state.state,
            message=state.message,
            virtual=settings.address == VIRTUAL or bool(hello and hello.virtual),
            name=self._name,
            firmware=hello.firmware if hello else "unchanged" if firmware else "",
            stock=firmware,
            engine=self._plan.engine,
            wanted_engine=self.wanted_engine,
            notice=self._failure or self._plan.notice,
            adaptation=self._adaptation,
            labels=spellings,
            keywords=list(filter(is_keyword, spellings)),
            sample_rate=hello.sample_rate if hello else self._stock.rate if firmware and firmware.sends_audio else None,
        )
        if hello:
            status.model_name = hello.model_name
            status.modes = [str(mode.name).lower() for mode in hello.modes]
            status.outputs = [str(output.name).lower() for output in hello.outputs]
            status.record_seconds = hello.record_samples / hello.sample_rate if Mode.RECORD in hello.modes else 0
            status.differences = differences(hello, model)
        return status

    @property
    def _name(self) -> str:
        firmware, address = self._stock.firmware, self.connection.settings.address
        fallback = "Piped log" if address == STDIN else address
        return (self._hello.name if self._hello else firmware.description if firmware else "") or fallback

    def _serve(self, stream: Stream | None, model: KeywordModel) -> None:
        plan, hello, earlier = self._plan, self._hello, self._link_stream
        if self._stream and self._stream is not stream:
            self._stream.use_board(None)
        link_stream: Listening | Feeding | None = None
        self.monitor.parity = None
        if hello and hello.sample_rate == model.sample_rate:
            plan = with_features(plan, hello, self.connection.settings.baud)
        if stream and hello and plan.mode == Mode.FEED:
            # A file or a script is held back instead of dropped, but hands over a full inbox at a time.
            most_backlog = CAPACITY_SECONDS * (1 if stream.is_microphone else 3)
            link_stream = Feeding(hello, plan.outputs, plan.hop_samples, most_backlog=most_backlog)
        elif stream and hello and plan.mode == Mode.LISTEN:
            link_stream = Listening(hello, plan.outputs, plan.hop_samples)
            if stream is self._stream and isinstance(earlier, Listening):
                link_stream.continue_from(earlier)
        self._stream, self._link_stream, self._lost_samples, self._failure = stream, link_stream, 0, ""
        self._engine = BoardEngine(self.connection, link_stream, plan.engine, model, stream.wake) if stream else None
        if stream:
            stream.use_board(self._engine)
        self.connection.run_stream(link_stream)

    def _report_source(self, is_source: bool) -> None:
        state = self.connection.state
        if is_source and state.state == "connected" and self._hello and (self._failure or not self._plan.mode):
            self.source.report(self._name, "unavailable", self._failure or self._plan.notice)
        else:
            self.source.report(self._name, _SOURCE_STATES.get(state.state, "waiting"), state.message)

    def _tell_news(self, status: BoardStatus) -> None:
        """The terminal hears of each change once."""
        if status.state == "connecting":
            return
        lines = [status.message or f"{status.name}{' (virtual)' if status.virtual else ''}, engine {status.engine}"]
        if status.state == "connected":
            lines += [status.notice, *map(str, status.differences)]
        news = "\n".join(f"Board: {line}" for line in lines if line)
        if news != self._told:
            self._told = news
            self._tell(news)

    def _on_event(self, event: LinkEvent) -> None:
        self._released.wait()
        if self._is_closed:
            return
        if isinstance(event, ConsoleLine):
            self.monitor.note_line(event.text)
            if (adaptation := after_line(self._adaptation, event.text)) is not self._adaptation:
                self._adaptation = adaptation
                self._host.refresh()
        elif isinstance(event, Verdict):
            self._on_verdict(event)
        elif isinstance(event, HeardAudio | Window):
            self._on_stream_data(event)
        else:
            self._on_change(event)

    def _on_change(self, event: StateChange | StreamFailed) -> None:
        self._failure = event.message if isinstance(event, StreamFailed) else ""
        self._host.refresh()
        if self.connection.state.state == "ended" and self._stock.firmware in (
            StockFirmware.PCM,
            StockFirmware.DECIMAL,
        ):
            self.source.end()

    def _on_stream_data(self, event: HeardAudio | Window) -> None:
        if event.stream is not self._link_stream:
            return  # It was on its way when the plan changed.
        if self._failure:
            self._on_change(self.connection.state)
        if link_stream := self._link_stream:
            lost, self._lost_samples = link_stream.lost_samples - self._lost_samples, link_stream.lost_samples
            self.monitor.lost_seconds += max(0, lost) / link_stream.hello.sample_rate
        if isinstance(event, HeardAudio):
            block = Block(as_samples(event.samples), event.rate, event.position)
            # A microphone that finds no room leaves a gap; a pipe can wait.
            while not self.source.put(block) and self._is_pipe and not self._is_closed:
                time.sleep(_ROOM_SECONDS)
        elif engine := self._engine:
            self.monitor.note_window(event)
            self.monitor.warnings = engine.warnings
            # The host's gain does not reach a board that hears its own microphone.
            hears_the_same = isinstance(event.stream, Feeding) or not self._host.tuning.gain_db
            self.monitor.parity = engine.parity if hears_the_same else None
            engine.take(event)

    def _on_verdict(self, verdict: Verdict) -> None:
        tuning, hub, now = self._host.tuning, self._host.hub, time.monotonic()
        host_labels = tuning.model.spec.labels
        if verdict.labels and verdict.labels != self._stock_labels:
            self._stock_labels = verdict.labels
            self._host.refresh()
        self.monitor.printed_inference_ms = verdict.inference_ms
        reading = self._printed.push(verdict, now - self._started, host_labels, tuning.detector)
        if reading is None or self._plan.engine == "host":
            return
        # The firmware hears its own microphone, so its results belong to no other source's stream.
        stream = self._stream.name if self._stream and self._stream.name.startswith("board") else "board"
        if reading.detection or now - self._scores_shown_at > _SCORES_SECONDS:
            self._scores_shown_at = now
            scores = scores_message("board", [reading.time], reading.scores[None], reading.labels, len(host_labels))
            hub.publish({**scores, "stream": stream}, droppable=True)
        if reading.detection:
            hub.publish(self._host.history.add(reading.detection, stream, "board", None))
