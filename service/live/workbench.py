"""A running kwscope: its parts joined, their state as one status, and every change that a user can make."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frontend_dsp import KwscopeError
from mcu_bridge import StockReader
from service import __version__
from service.board.opening import VIRTUAL, BoardChoice
from service.live.board.plan import EngineChoice
from service.live.fallback import Fallback
from service.live.look_back.runs import Runs
from service.live.look_back.tape import Tape
from service.live.notices import Notices, Topic
from service.live.saved_settings import BoardSettings
from service.live.source_switch import FileChoice, SourceSwitch
from service.live.status import ModelStatus, Status
from service.live.stream import Audience, Owner, Stream
from service.live.stream_id import CLIENT, StreamId
from service.live.streams import Streams
from service.live.tuning import Tuning
from service.models.keyword_model import KeywordModel

if TYPE_CHECKING:
    from service.live.board.live_board import LiveBoard


class ModelChanged(KwscopeError):
    """A change that was meant for another model than the running one."""


class Workbench:
    """Any thread may call it. Changing the source may take a second, so keep that off the event loop."""

    def __init__(
        self,
        model: KeywordModel,
        data_folder: Path,
        *,
        board_defaults: BoardChoice | None = None,
        tell: Callable[[str], None] = lambda news: None,
    ) -> None:
        """`board_defaults` also hold for a board that the page connects. `tell` gets news for the terminal."""
        model.prepare()
        audience = Audience(tape=Tape(model.sample_rate))
        self.hub, self.history, self.audio = audience.hub, audience.history, audience.audio
        self.detections = audience.detections
        self.runs = Runs(data_folder, audience.tape, self.hub)
        self.data_folder = data_folder
        self.board_defaults = board_defaults or BoardChoice(VIRTUAL)
        self.board_flags: dict[str, Any] = {}
        """The fields of `BoardSettings` that the command line states."""
        self.last_board: BoardSettings | None = None
        self.model_status = ModelStatus.of(model)
        self._tell = tell
        self._notices = Notices(tell)
        self._heard_from: tuple[object, ...] = ()
        self._earlier_detections = 0
        self._run = secrets.token_hex(4)
        self._state = threading.RLock()
        self._tuning = Tuning(model, model.spec.detector)
        self._board: LiveBoard | None = None
        self._streams = Streams(audience, lambda: self._tuning, self._changing)
        self._sources = SourceSwitch(self._streams, self._changing, lambda: self._board.source if self._board else None)
        self._sources.replacements.subscribe(lambda: self._notices.withdraw("source"))
        self._fallback = Fallback(self._sources)

    @property
    def model(self) -> KeywordModel:
        return self._tuning.model

    @property
    def tuning(self) -> Tuning:
        return self._tuning

    @property
    def board(self) -> "LiveBoard | None":
        return self._board

    @property
    def shown(self) -> StreamId | None:
        """The stream that plots, the meter and `audio` follow."""
        return stream.id if (stream := self._streams.shown) else None

    def status(self) -> Status:
        with self._state:
            shown, file = self._streams.shown, self._sources.file
            return Status(
                version=__version__,
                run=self._run,
                source=self._sources.status,
                source_stream=self._sources.stream_name,
                source_is_default=self._sources.is_default,
                file=file.name if file else None,
                stream=shown.id.name if shown else None,
                stream_kind=shown.id.kind if shown else None,
                streams=self._streams.names,
                lost_ms=round(shown.lost_seconds * 1000) if shown else 0,
                earlier_detections=self._earlier_detections,
                model=self.model_status,
                board=self._board.status() if self._board else None,
                fallback=self._fallback.is_on,
                gain_db=self._tuning.gain_db,
                thresholds=self._tuning.thresholds,
                data_folder=str(self.data_folder),
                recording=self.runs.recording.status if self.runs.recording else None,
                notices=self._notices.current,
            )

    def note(self, topic: Topic, message: str, *, about: ModelStatus | None = None) -> None:
        """It stands until its topic is changed or `message` is empty. With `about`, only if that model still runs."""
        with self._changing():
            if not message:
                self._notices.withdraw(topic)
            elif about is None or about is self.model_status:
                self._notices.post(topic, message)

    def record(self, limit_mb: float) -> None:
        """Write all that is heard from now on to a new run."""

        def on_stop(reason: str) -> None:
            if reason:
                self._tell(f"warning: the recording has stopped, and listening goes on: {reason}")
            self.refresh()

        self._tell(f"Recording to {self.runs.record(limit_mb, on_stop)}, up to {limit_mb:g} MB.")
        self.refresh()

    def call_source_default(self) -> None:
        """Nobody asked for it, so a tab that was the microphone of the last run may take its place."""
        self._sources.is_default = True

    def choose_source(self, choice: str) -> None:
        self._sources.choose(choice)

    def play_file(self, file: FileChoice) -> None:
        self._sources.play(file)

    def open_browser_stream(self, name: str, owner: Owner, *, is_choice: bool = True) -> Stream:
        return self._sources.open_browser(name, owner, is_choice=is_choice)

    def open_client_stream(self, owner: Owner) -> Stream:
        """A script's audio, which runs beside the source."""
        stream = self._streams.make(CLIENT, owner=owner)
        with self._changing():
            self._streams.add(stream)
        return stream

    def connect_board(
        self, choice: BoardChoice, engine: EngineChoice | None, stock: StockReader, *, as_source: bool
    ) -> None:
        """A port that cannot be opened leaves the old board connected, unless it is that board's."""
        from service.live.board.live_board import LiveBoard  # Slow to load, with the parity check that it runs.

        with self._sources.switching:
            if self._board and self._board.connection.settings.address == choice.board:
                self.disconnect_board()
            board = LiveBoard(self, choice, engine, stock, self._streams.make_unlisted("board"), self._tell)
            self.disconnect_board()
            with self._state:
                self._board = board
                self._notices.withdraw("board")
            if as_source:
                self._sources.start(board.source)
            self.refresh()
            board.release()

    def disconnect_board(self) -> None:
        with self._sources.switching:
            if (board := self._board) is None:
                return
            with self._changing():
                self._board = None
                self._notices.withdraw("board", "engine")
            if self._sources.status.kind == "board":
                self._sources.choose("none")
            board.close()

    def choose_engine(self, engine: EngineChoice) -> None:
        """For the board that is connected."""
        with self._changing():
            if self._board:
                self._board.want_engine(engine)
                self._notices.withdraw("engine")

    def fall_back(self) -> None:
        """From the connected board to this computer's microphone, or else a browser's, and the host's model."""
        with self._sources.switching:
            if self._board:
                self._fallback.begin(self._board)
            self.refresh()

    def end_fallback(self) -> None:
        with self._sources.switching:
            if self._board:
                self._fallback.end(self._board)
            self.refresh()

    def tune(
        self,
        gain_db: float | None = None,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
        *,
        max_wait_ms: int | None = None,
        digest: str | None = None,
    ) -> None:
        """With a `digest`, only if that model still runs."""
        with self._changing():
            if digest not in (None, self.model_status.digest):
                raise ModelChanged(f"that was meant for another model, and {self.model.name} runs now; set it again")
            self._tuning = self._tuning.changed(gain_db, threshold, thresholds, max_wait_ms)
            if gain_db is not None:
                self._notices.withdraw("gain")
            if threshold or thresholds:
                self._notices.withdraw("thresholds")

    def use_model(self, model: KeywordModel, thresholds: Mapping[str, float] | None = None) -> None:
        """Every stream goes on with `model`, at that model's own thresholds but for `thresholds`."""
        model.prepare()
        described = ModelStatus.of(model)
        with self._changing():
            self._tuning = self._tuning.for_model(model).changed(thresholds=thresholds)
            self.model_status = described
            self._notices.withdraw("model", "model_file", "thresholds")

    def refresh(self) -> None:
        """Bring the parts into line with each other, and publish the status."""
        with self._state:
            source, board = self._sources.stream, self._board
            self._fallback.forget_if_overruled(board)
            self._streams.show(source)
            self._mark_earlier_detections()
            if board:
                shown = self._streams.shown
                board.follow(shown, is_source=self._sources.status.kind == "board" and shown is source)
            if self.hub.listeners:
                self.hub.publish(self.status().model_dump())

    def close(self) -> None:
        self._sources.close()
        if board := self._board:
            board.close()
        self._streams.close()
        self.runs.stop_recording()

    def _mark_earlier_detections(self) -> None:
        """When what is heard, or who hears it, changes. A stream that ends leaves its last word standing."""
        shown = self.shown or (self._heard_from[0] if self._heard_from else None)
        heard_from = shown, self._sources.stream_name, self._sources.status.kind, self.model_status.digest
        if heard_from != self._heard_from:
            self._heard_from, self._earlier_detections = heard_from, self.history.last_id

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._state:
            yield
            self.refresh()
