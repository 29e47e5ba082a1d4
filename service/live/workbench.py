"""What a running kwscope is doing, and every change that a user can make to it."""

import itertools
import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from frontend_dsp import KwscopeError
from mcu_bridge import StockReader
from service import __version__
from service.board.opening import VIRTUAL, BoardChoice
from service.errors import SourceError
from service.live.board.live_board import LiveBoard
from service.live.board.plan import EngineChoice
from service.live.history import History
from service.live.hub import Hub, Message
from service.live.inbox import Inbox
from service.live.pipeline import Pipeline
from service.live.status import ModelStatus, SourceStatus, Status
from service.live.stream import Stream, Tuning
from service.models.keyword_model import KeywordModel
from service.sources.microphone import Microphone
from service.sources.playback import Playback, demo_playback
from service.sources.source import Block, Source, SourceState

logger = logging.getLogger(__name__)
_HOST_MICROPHONES = ("mic", "browser")
_NO_SOURCE = SourceStatus(kind="none", state="idle")
_BROWSER_WAITING = SourceStatus(kind="browser", state="waiting", message="Waiting for a browser's microphone.")


@dataclass(frozen=True)
class FileChoice:
    audio: Path | bytes
    name: str
    loop: bool = False


@dataclass(frozen=True)
class _StreamOutlet:
    inbox: Inbox
    on_report: Callable[[SourceState, str], None]

    def put(self, block: Block) -> bool:
        return self.inbox.put(block)

    def end(self) -> None:
        self.inbox.end()

    def report(self, state: SourceState, message: str = "") -> None:
        self.on_report(state, message)


class Workbench:
    """Any thread may call it. Changing the source may take a second, so keep that off the event loop."""

    def __init__(self, model: KeywordModel, data_folder: Path) -> None:
        self.hub = Hub()
        self.history = History()
        self.data_folder = data_folder
        self.board: LiveBoard | None = None
        self.board_defaults = BoardChoice(VIRTUAL)
        """The command line's board options, which also hold for a board that the page connects."""
        self.tell: Callable[[str], None] = lambda news: None
        """Gets news of the board, for the terminal."""
        self.tap: Callable[[str, Block], None] = lambda stream, block: None
        """Gets the shown stream's name and each of its blocks, before any gain, on the DSP thread."""
        self._run = secrets.token_hex(4)
        model.prepare()
        self._pipeline = Pipeline(Tuning(model, model.spec.detector), self._on_stream_end)
        self._stream_numbers = itertools.count(1)
        self._switching = threading.RLock()
        """Held while a source starts or stops; `_state` is only ever held briefly."""
        self._state = threading.RLock()
        self._streams: list[Stream] = []
        self._source: Source | None = None
        self._source_stream: Stream | None = None
        self._source_status = _NO_SOURCE
        self._file: FileChoice | None = None
        self._before_fallback: tuple[str, EngineChoice | None] | None = None
        """The source and the wanted engine to return to."""

    @property
    def model(self) -> KeywordModel:
        return self._pipeline.tuning.model

    @property
    def tuning(self) -> Tuning:
        return self._pipeline.tuning

    def status(self) -> Status:
        with self._state:
            tuning, shown = self._pipeline.tuning, self._shown_stream()
            return Status(
                version=__version__,
                run=self._run,
                source=self._source_status,
                file=self._file.name if self._file else None,
                stream=shown.name if shown else None,
                streams=[stream.name for stream in self._streams],
                lost_ms=round(shown.lost_seconds * 1000) if shown else 0,
                model=ModelStatus.of(self.model),
                board=self.board.status() if self.board else None,
                fallback=self._before_fallback is not None,
                gain_db=tuning.gain_db,
                thresholds={label: tuning.detector.threshold_of(label) for label in self.model.spec.keywords},
                data_folder=str(self.data_folder),
            )

    def choose_source(self, choice: str) -> None:
        """auto, mic[:NAME], browser, demo, file, board or none. One that cannot work leaves the old one running."""
        kind, _, device = choice.partition(":")
        with self._switching:
            if choice == "auto":
                try:
                    self._start(Microphone(None))
                except SourceError as error:
                    self._replace_source(SourceStatus(kind="none", state="unavailable", message=str(error)))
            elif kind == "mic":
                self._start(Microphone(device or None))
            elif choice == "demo":
                self._start(demo_playback())
            elif choice == "file" and self._file:
                self.play_file(self._file)
            elif choice == "board":
                if self.board is None:
                    raise SourceError("no board is connected; name one with --board, or connect one on the page")
                self._start(self.board.source)
            elif choice in ("browser", "none"):
                self._replace_source(_BROWSER_WAITING if choice == "browser" else _NO_SOURCE)
            else:
                raise SourceError(
                    f'"{choice[:80]}" is not a source here; choose auto, mic, mic:NAME, browser, demo, board or none '
                    "(or, on the command line, file:PATH)"
                )

    def play_file(self, file: FileChoice) -> None:
        with self._switching:
            playback = Playback(file.audio, name=file.name, loop=file.loop)
            self._file = file
            self._start(playback)

    def connect_board(
        self, choice: BoardChoice, engine: EngineChoice | None, stock: StockReader, *, as_source: bool
    ) -> None:
        """A port that cannot be opened leaves the old board connected, unless it is that board's."""
        with self._switching:
            if self.board and self.board.connection.settings.address == choice.board:
                self.disconnect_board()
            board = LiveBoard(self, choice, engine, stock, self.tell)
            self.disconnect_board()
            self.board = board
            if as_source:
                self._start(board.source)
            self.refresh()
            board.release()

    def disconnect_board(self) -> None:
        with self._switching:
            if (board := self.board) is None:
                return
            with self._state:
                self.board = None
                self._changed()
            if self._source_status.kind == "board":
                self._replace_source(_NO_SOURCE)
            board.close()

    def fall_back(self) -> None:
        """To this computer's microphone, or else a browser's, and the host's model. A board stays connected."""
        with self._switching:
            if self._before_fallback:
                return
            before = self._source_status.kind, self.board.wanted_engine if self.board else None
            if self.board:
                self.board.wanted_engine = "host"
            if before[0] not in _HOST_MICROPHONES:
                try:
                    self.choose_source("mic")
                except KwscopeError:
                    self.choose_source("browser")
            self._before_fallback = before
            self.refresh()

    def end_fallback(self) -> None:
        with self._switching:
            if self._before_fallback is None:
                return
            source, engine = self._before_fallback
            if source not in _HOST_MICROPHONES:
                self.choose_source(source)
            if self.board:
                self.board.wanted_engine = engine
            self._before_fallback = None
            self.refresh()

    def refresh(self) -> None:
        with self._state:
            self._changed()

    def open_browser_stream(self, name: str, tell_owner: Callable[[Message | None], None]) -> Stream:
        """Make a page's microphone the source."""
        stream = self._new_stream("browser", is_source=True, is_microphone=True, tell_owner=tell_owner)
        with self._switching:
            self._replace_source(SourceStatus(kind="browser", name=name, state="running"), stream)
        return stream

    def open_client_stream(self, tell_owner: Callable[[Message | None], None]) -> Stream:
        """A script's audio, which runs beside the source."""
        stream = self._new_stream("client", is_source=False, tell_owner=tell_owner)
        with self._state:
            self._streams.append(stream)
            self._changed()
        return stream

    def tune(
        self,
        gain_db: float | None = None,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        """`threshold` sets every keyword's; `thresholds` then sets single ones."""
        with self._state:
            tuning, keywords = self._pipeline.tuning, self.model.spec.keywords
            if strangers := [label for label in thresholds or {} if label not in keywords]:
                raise KwscopeError(f'"{strangers[0][:80]}" is not a keyword; the keywords are {", ".join(keywords)}')
            detector = tuning.detector
            if threshold is not None:
                detector = detector.with_threshold(threshold)
            detector = detector.model_copy(update={"thresholds": {**detector.thresholds, **(thresholds or {})}})
            gain_db = tuning.gain_db if gain_db is None else gain_db
            self._pipeline.tuning = replace(tuning, detector=detector, gain_db=gain_db)
            self._changed()

    def use_model(self, model: KeywordModel, thresholds: Mapping[str, float] | None = None) -> None:
        """Every stream goes on with `model`, at that model's own thresholds but for `thresholds`."""
        model.prepare()
        with self._state:
            self._pipeline.tuning = Tuning(model, model.spec.detector, self._pipeline.tuning.gain_db)
            self.tune(thresholds=thresholds)

    def close(self) -> None:
        if source := self._source:
            source.stop()
        if board := self.board:
            board.close()
        self._pipeline.stop()

    def _new_stream(self, kind: str, **options: Any) -> Stream:
        name = f"{kind}-{next(self._stream_numbers)}"
        return Stream(name, self.hub, self.history, self._pipeline.wake, tap=lambda *heard: self.tap(*heard), **options)

    def _start(self, source: Source) -> None:
        stream = self._new_stream(source.kind, is_source=True, is_microphone=source.is_microphone)

        def report(state: SourceState, message: str) -> None:
            logger.info("%s (%r) is %s. %s", stream.name, source.name, state, message)
            with self._state:
                if self._source_stream is stream:
                    self._source_status = SourceStatus(kind=source.kind, name=source.name, state=state, message=message)
                    self._changed()

        self._replace_source(SourceStatus(kind=source.kind, name=source.name, state="waiting"), stream)
        try:
            source.start(_StreamOutlet(stream.inbox, report))
        except KwscopeError as error:
            self._replace_source(SourceStatus(kind="none", state="unavailable", message=str(error)))
            raise
        self._source = source

    def _replace_source(self, status: SourceStatus, stream: Stream | None = None) -> None:
        with self._state:
            old_source, old_stream = self._source, self._source_stream
            self._source, self._source_stream, self._source_status = None, stream, status
            self._streams += [stream] if stream else []
            self._changed()
        if old_source:
            old_source.stop()
        if old_stream:
            old_stream.inbox.end()

    def _on_stream_end(self, stream: Stream, failure: str | None) -> None:
        logger.info("%s ended%s", stream.name, f": {failure}" if failure else "")
        if failure:
            stream.tell_owner({"type": "error", "message": failure})
        with self._state:
            self._streams.remove(stream)
            if stream is self._source_stream:
                self._source_stream = None
                if failure:
                    self._source_status = self._source_status.model_copy(
                        update={"state": "unavailable", "message": failure}
                    )
                elif self._source_status.kind == "browser":
                    self._source_status = _BROWSER_WAITING
            self._changed()
        stream.tell_owner(None)

    def _shown_stream(self) -> Stream | None:
        """The source, or without one the oldest script's stream."""
        return self._source_stream or next((stream for stream in self._streams if not stream.is_source), None)

    def _changed(self) -> None:
        if self._source_status.kind not in _HOST_MICROPHONES or (self.board and self.board.wanted_engine != "host"):
            self._before_fallback = None
        shown = self._shown_stream()
        for stream in self._streams:
            stream.is_shown = stream is shown
        if self.board:
            self.board.follow(shown, is_source=self._source_status.kind == "board" and shown is self._source_stream)
        if self.hub.listeners:
            self.hub.publish(self.status().model_dump())
