"""Going on with the host's microphone and model when a board lets a demo down, and the way back."""

from typing import TYPE_CHECKING

from frontend_dsp import KwscopeError
from service.live.board.plan import EngineChoice
from service.live.source_switch import SourceSwitch

if TYPE_CHECKING:
    from service.live.board.live_board import LiveBoard

_HOST_MICROPHONES = ("mic", "browser")


class Fallback:
    """Call `begin` and `end` while switching."""

    def __init__(self, sources: SourceSwitch) -> None:
        self._sources = sources
        self._before: tuple[str, EngineChoice | None] | None = None
        """The source and the wanted engine to return to."""

    @property
    def is_on(self) -> bool:
        return self._before is not None

    def begin(self, board: "LiveBoard") -> None:
        if self._before:
            return
        source, engine = self._sources.status.kind, board.wanted_engine
        board.want_engine("host")
        if source not in _HOST_MICROPHONES:
            try:
                self._sources.choose("mic")
            except KwscopeError:
                self._sources.choose("browser")
        self._before = source, engine

    def end(self, board: "LiveBoard") -> None:
        if self._before is None:
            return
        source, engine = self._before
        if source not in _HOST_MICROPHONES:
            self._sources.choose(source)
        board.want_engine(engine)
        self._before = None

    def forget_if_overruled(self, board: "LiveBoard | None") -> None:
        """Disconnecting the board, or choosing another source or engine, leaves nothing to return from."""
        if not board or board.wanted_engine != "host" or self._sources.status.kind not in _HOST_MICROPHONES:
            self._before = None
