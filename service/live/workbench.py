"""A running kwscope: its parts joined, their state as one status, and every change that a user can make."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from mcu_bridge import StockReader
from service import __version__
from service.board.opening import VIRTUAL, BoardChoice
from service.live.board.live_board import LiveBoard
from service.live.board.plan import EngineChoice
from service.live.fallback import Fallback
from service.live.source_switch import FileChoice, SourceSwitch
from service.live.status import ModelStatus, Status
from service.live.stream import Audience, Owner, Stream
from service.live.stream_id import CLIENT, StreamId
from service.live.streams import Streams
from service.live.tuning import Tuning
from service.models.keyword_model import KeywordModel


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
        audience = Audience()
        self.hub, self.history, self.audio = audience.hub, audience.history, audience.audio
        self.data_folder = data_folder
        self.board_defaults = board_defaults or BoardChoice(VIRTUAL)
        self._tell = tell
        self._run = secrets.token_hex(4)
        self._state = threading.RLock()
        self._tuning = Tuning(model, model.spec.detector)
        self._board: LiveBoard | None = None
        self._streams = Streams(audience, lambda: self._tuning, self._changing)
        self._sources = SourceSwitch(self._streams, self._changing, lambda: self._board.source if self._board else None)
        self._fallback = Fallback(self._sources)

    @property
    def model(self) -> KeywordModel:
        return self._tuning.model

    @property
    def tuning(self) -> Tuning:
        return self._tuning

    @property
    def board(self) -> LiveBoard | None:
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
                file=file.name if file else None,
                stream=shown.id.name if shown else None,
                stream_kind=shown.id.kind if shown else None,
                streams=self._streams.names,
                lost_ms=round(shown.lost_seconds * 1000) if shown else 0,
                model=ModelStatus.of(self.model),
                board=self._board.status() if self._board else None,
                fallback=self._fallback.is_on,
                gain_db=self._tuning.gain_db,
                thresholds=self._tuning.thresholds,
                data_folder=str(self.data_folder),
            )

    def choose_source(self, choice: str) -> None:
        self._sources.choose(choice)

    def play_file(self, file: FileChoice) -> None:
        self._sources.play(file)

    def open_browser_stream(self, name: str, owner: Owner) -> Stream:
        return self._sources.open_browser(name, owner)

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
        with self._sources.switching:
            if self._board and self._board.connection.settings.address == choice.board:
                self.disconnect_board()
            board = LiveBoard(self, choice, engine, stock, self._streams.make_unlisted("board"), self._tell)
            self.disconnect_board()
            self._board = board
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
            if self._sources.status.kind == "board":
                self._sources.choose("none")
            board.close()

    def choose_engine(self, engine: EngineChoice) -> None:
        """For the board that is connected."""
        with self._changing():
            if self._board:
                self._board.want_engine(engine)

    def fall_back(self) -> None:
        """To this computer's microphone, or else a browser's, and the host's model. A board stays connected."""
        with self._sources.switching:
            self._fallback.begin(self._board)
            self.refresh()

    def end_fallback(self) -> None:
        with self._sources.switching:
            self._fallback.end(self._board)
            self.refresh()

    def tune(
        self,
        gain_db: float | None = None,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        with self._changing():
            self._tuning = self._tuning.changed(gain_db, threshold, thresholds)

    def use_model(self, model: KeywordModel, thresholds: Mapping[str, float] | None = None) -> None:
        """Every stream goes on with `model`, at that model's own thresholds but for `thresholds`."""
        model.prepare()
        with self._changing():
            self._tuning = Tuning(model, model.spec.detector, self._tuning.gain_db).changed(thresholds=thresholds)

    def refresh(self) -> None:
        """Bring the parts into line with each other, and publish the status."""
        with self._state:
            source, board = self._sources.stream, self._board
            self._fallback.forget_if_overruled(board)
            self._streams.show(source)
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

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._state:
            yield
            self.refresh()
