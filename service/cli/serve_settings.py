"""Bringing back, at the start of `serve`, what was saved. Whatever has gone since is told of and left out."""

import contextlib
from collections.abc import Iterator

from frontend_dsp import KwscopeError
from service.cli.terminal import warn
from service.live.board.plan import EngineChoice
from service.live.model_choices import ModelChoices
from service.live.saved_settings import SavedSettings
from service.live.workbench import Workbench
from service.server.board_routes import connect_offered


def restore_model(workbench: Workbench, choices: ModelChoices, saved: SavedSettings) -> None:
    if name := saved.current.model:
        with _or_without("model"):
            workbench.use_model(choices.load(name))


def restore_board(workbench: Workbench, saved: SavedSettings, engine: EngineChoice | None, source: str | None) -> None:
    """`engine` and `source` are the flags."""
    settings = saved.current
    if settings.board:
        as_source = (source or settings.source or "auto") in ("auto", "board")
        changes = {"engine": engine or settings.engine, "microphone": as_source}
        with _or_without("board"):
            connect_offered(settings.board.model_copy(update=changes), workbench)


def restore_source(workbench: Workbench, saved: SavedSettings) -> bool:
    """Whether a saved source other than a board now runs."""
    if (source := saved.current.source) and source not in ("auto", "board"):
        with _or_without("source"):
            workbench.choose_source(source)
            return True
    return False


@contextlib.contextmanager
def _or_without(what: str) -> Iterator[None]:
    try:
        yield
    except KwscopeError as error:
        warn(f"starting without the saved {what}: {error}")
