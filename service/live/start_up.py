"""What a workbench starts with: what was asked for, else what was saved, else the defaults."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from frontend_dsp import KwscopeError
from mcu_bridge import Mode, StockReader
from service.board import BoardChoice
from service.live.board.plan import EngineChoice
from service.live.model_choices import ModelChoices, first_usable
from service.live.offered_ports import connect_offered
from service.live.saved_settings import SavedSettings
from service.live.source_switch import FileChoice
from service.live.workbench import Workbench
from service.locations import typed_path

logger = logging.getLogger(__name__)

# The waits for a board's hello. A dashboard shows a late one; a recording cannot begin without it.
_HELLO_SECONDS = 2.0
_HELLO_SECONDS_TO_RECORD = 5.0


@dataclass(frozen=True)
class StartRequest:
    """What the user asked for. None leaves a choice to the saved settings."""

    source: str | None = None
    loop: bool = False
    board: BoardChoice | None = None
    stock: StockReader | None = None
    engine: EngineChoice | None = None
    gain_db: float | None = None
    threshold: float | None = None
    keep_model: bool = False
    """Whether the workbench's model was asked for by name, and so wins over a saved one."""


def model_and_folder(path: Path | None) -> tuple[Path | None, Path | None]:
    """The model to open first, and the folder whose others are offered. `path` names either; None is the shipped."""
    if path is None:
        return None, None
    return (first_usable(path), path) if path.is_dir() else (path, path.parent)


def start(
    workbench: Workbench,
    request: StartRequest,
    choices: ModelChoices,
    saved: SavedSettings,
    tell: Callable[[str], None],
) -> None:
    """What was asked for must open. What was saved, and has gone since, is warned of and left out."""
    if saved.current.model and not request.keep_model:
        with _or_without("model"):
            workbench.use_model(choices.load(saved.current.model))
    workbench.tune(saved.current.gain_db, thresholds=saved.thresholds_of(workbench.model))
    workbench.tune(request.gain_db, request.threshold)
    _connect_board(workbench, request, saved)
    # A file's first words should not pass before the board can hear them.
    has_microphone = _wait_for_board(workbench, _HELLO_SECONDS)

    if request.source is None and request.board is None and _restore_source(workbench, saved):
        tell("The source is the one last chosen on the page; --source chooses another.")
        return
    source = "auto" if request.source is None else request.source
    if source != "board" and not (source == "auto" and has_microphone):
        _open_source(workbench, source, loop=request.loop)


def start_for_recording(workbench: Workbench, source: str, board: BoardChoice | None, stock: StockReader) -> None:
    """For a command that records and shows no page. Saved settings play no part."""
    if board is not None:
        workbench.connect_board(board, "host", stock, as_source=source == "board")
        _wait_for_board(workbench, _HELLO_SECONDS_TO_RECORD)
    if source != "board" or board is None:
        _open_source(workbench, source)


def _connect_board(workbench: Workbench, request: StartRequest, saved: SavedSettings) -> None:
    settings = saved.current
    engine = request.engine or settings.engine
    if request.board is not None:
        as_source = request.source in (None, "auto", "board")
        workbench.connect_board(request.board, engine, request.stock or StockReader(), as_source=as_source)
    elif settings.board:
        as_source = (request.source or settings.source or "auto") in ("auto", "board")
        with _or_without("board"):
            connect_offered(settings.board.model_copy(update={"engine": engine, "microphone": as_source}), workbench)


def _wait_for_board(workbench: Workbench, seconds: float) -> bool:
    """Whether there is a board that may have a microphone. One that says nothing may yet print results."""
    if workbench.board is None:
        return False
    hello = workbench.board.connection.settle(seconds)
    workbench.refresh()
    return hello is None or Mode.LISTEN in hello.modes


def _restore_source(workbench: Workbench, saved: SavedSettings) -> bool:
    """Whether a saved source other than a board now runs."""
    if (source := saved.current.source) and source not in ("auto", "board"):
        with _or_without("source"):
            workbench.choose_source(source)
            return True
    return False


def _open_source(workbench: Workbench, source: str, *, loop: bool = False) -> None:
    # Only a user at this computer may name a file, so `choose_source`, which the page calls, does not read "file:".
    if source.startswith("file:"):
        path = typed_path(source.removeprefix("file:"))
        workbench.play_file(FileChoice(path, path.name, loop))
    else:
        workbench.choose_source(source)


@contextlib.contextmanager
def _or_without(what: str) -> Iterator[None]:
    try:
        yield
    except KwscopeError as error:
        logger.warning("starting without the saved %s: %s", what, error)
