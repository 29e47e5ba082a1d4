"""What a workbench starts with: what was asked for, else what was saved, else the defaults."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frontend_dsp import KwscopeError
from mcu_bridge import Mode, StockReader
from mcu_bridge.stock.reader import DEFAULT_RATE
from service.board import BoardChoice
from service.board.opening import AUTO, stated_baud
from service.live.board.plan import EngineChoice
from service.live.model_choices import ModelChoices, first_usable, model_files
from service.live.notices import Topic
from service.live.offered_ports import connect_offered, flags_for
from service.live.saved_settings import BoardSettings, SavedSettings
from service.live.source_switch import FileChoice
from service.live.workbench import Workbench
from service.locations import typed_path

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
    max_wait_ms: int | None = None
    keep_model: bool = False
    """Whether the workbench's model was asked for by name, and so wins over a saved one."""


def model_and_folder(path: Path | None) -> tuple[Path | None, Path | None]:
    """The model to open first, and the folder whose others are offered. `path` names either; None is the shipped."""
    if path is None:
        return None, None
    if path.is_dir() and (model_files(path) or not _is_library(path)):
        return first_usable(path), path
    return path, path.parent


def _is_library(folder: Path) -> bool:
    from service.convert.importing.edge_impulse import is_library  # The importers take a while to load.

    return is_library(folder)


def start(
    workbench: Workbench,
    request: StartRequest,
    choices: ModelChoices,
    saved: SavedSettings,
    tell: Callable[[str], None],
) -> None:
    """What was asked for must open. What was saved, and has gone since, is warned of and left out."""
    news: dict[Topic, str] = {}
    if saved.current.model and not request.keep_model:
        with _or_without("model", news):
            workbench.use_model(choices.load(saved.current.model))
    workbench.tune(saved.current.gain_db, thresholds=saved.thresholds_of(workbench.model))
    workbench.tune(request.gain_db, request.threshold, max_wait_ms=request.max_wait_ms)
    _connect_board(workbench, request, saved, news)
    # A file's first words should not pass before the board can hear them.
    has_microphone = _wait_for_board(workbench, _HELLO_SECONDS)

    source = "auto" if request.source is None else request.source
    if request.source is None and request.board is None and _restore_source(workbench, saved, news):
        tell("The source is the one last chosen on the page; --source chooses another.")
    elif source != "board" and not (source == "auto" and has_microphone):
        _open_source(workbench, source, loop=request.loop)
    if source == "auto":
        workbench.call_source_default()
    note_namesake(workbench, saved)
    for topic, message in (news | _overridden(request, saved, workbench)).items():
        workbench.note(topic, message)


def note_namesake(workbench: Workbench, saved: SavedSettings) -> None:
    """For a model that has just been put to work."""
    if saved.has_thresholds_of_namesake(model := workbench.model):
        workbench.note(
            "thresholds",
            f"{model.name} was replaced on disk since you set its thresholds; they belong to the earlier model, and "
            "are not used",
        )


def start_for_recording(workbench: Workbench, source: str, board: BoardChoice | None, stock: StockReader) -> None:
    """For a command that records and shows no page. Saved settings play no part."""
    if board is not None:
        workbench.connect_board(board, "host", stock, as_source=source == "board")
        _wait_for_board(workbench, _HELLO_SECONDS_TO_RECORD)
    if source != "board" or board is None:
        _open_source(workbench, source)


def start_without_page(workbench: Workbench, request: StartRequest) -> None:
    """For a command that a script runs. Saved settings play no part, so it does the same each time."""
    source = request.source or "auto"
    workbench.tune(request.gain_db, request.threshold, max_wait_ms=request.max_wait_ms)
    if request.board is not None:
        stock = request.stock or StockReader()
        workbench.connect_board(request.board, request.engine, stock, as_source=source in ("auto", "board"))
    has_microphone = _wait_for_board(workbench, _HELLO_SECONDS)
    if source != "board" and not (source == "auto" and has_microphone):
        _open_source(workbench, source, loop=request.loop)


def _connect_board(workbench: Workbench, request: StartRequest, saved: SavedSettings, news: dict[Topic, str]) -> None:
    settings = saved.current
    workbench.board_flags = _board_flags(request, workbench.board_defaults)
    engine = request.engine or settings.engine
    if request.board is not None:
        as_source = request.source in (None, "auto", "board")
        workbench.connect_board(request.board, engine, request.stock or StockReader(), as_source=as_source)
        if board := workbench.board:
            workbench.last_board = BoardSettings(port=board.connection.settings.address, **workbench.board_flags)
    elif settings.board:
        as_source = (request.source or settings.source or "auto") in ("auto", "board")
        changes = {**flags_for(settings.board.port, workbench), "engine": engine, "microphone": as_source}
        with _or_without("board", news):
            connect_offered(settings.board.model_copy(update=changes), workbench)


def _board_flags(request: StartRequest, defaults: BoardChoice) -> dict[str, Any]:
    stock = request.stock or StockReader()
    flags = {
        "baud": defaults.baud and (stated_baud(defaults.baud) or AUTO),
        "engine": request.engine,
        "firmware": stock.firmware,
        "rate": stock.rate != DEFAULT_RATE and stock.rate,
    }
    return {name: value for name, value in flags.items() if value}


def _overridden(request: StartRequest, saved: SavedSettings, workbench: Workbench) -> dict[Topic, str]:
    """Where a flag wins over another choice that was saved from the page."""
    kept, news = saved.current, dict[Topic, str]()

    def compare(topic: Topic, flag: str, given: object, chosen: object, name: str = "") -> None:
        if given is not None and chosen and given != chosen:
            choice = name or f"{flag.removeprefix('--')} {chosen}"
            news.setdefault(topic, f"{flag} overrides the {choice} that you chose on the page; that stays saved")

    compare("model", "--model", workbench.model.name if request.keep_model else None, kept.model)
    compare("gain", "--gain", request.gain_db, kept.gain_db, f"gain of {kept.gain_db:+g} dB")
    for threshold in saved.thresholds_of(workbench.model).values():
        compare("thresholds", "--threshold", request.threshold, threshold, "thresholds")
    compare("engine", "--engine", request.engine, kept.engine)
    if kept.source != "auto" and (kept.source != "board" or kept.board):
        compare("source", "--source", request.source, kept.source)
        if request.board and request.source is None:
            compare("source", "--board", "board", kept.source, f"source {kept.source}")
    if kept.board:
        compare("board", "--board", request.board and request.board.board, kept.board.port)
        for flag, name in (("--baud", "baud"), ("--firmware", "firmware")):
            compare("board", flag, workbench.board_flags.get(name), getattr(kept.board, name))
    return news


def _wait_for_board(workbench: Workbench, seconds: float) -> bool:
    """Whether there is a board that may have a microphone. One that says nothing may yet print results."""
    if workbench.board is None:
        return False
    hello = workbench.board.connection.settle(seconds)
    workbench.refresh()
    return hello is None or Mode.LISTEN in hello.modes


def _restore_source(workbench: Workbench, saved: SavedSettings, news: dict[Topic, str]) -> bool:
    """Whether a saved source other than a board now runs."""
    if (source := saved.current.source) and source not in ("auto", "board"):
        with _or_without("source", news):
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
def _or_without(what: Topic, news: dict[Topic, str]) -> Iterator[None]:
    try:
        yield
    except KwscopeError as error:
        news[what] = f"started without the saved {what}: {error}"
