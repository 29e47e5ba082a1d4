"""What `serve` and `listen` share: the flags of a running workbench."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import BoardOptions

if TYPE_CHECKING:
    from service.live.start_up import StartRequest


class Engine(StrEnum):
    host = "host"
    board = "board"
    both = "both"


EngineOption = Annotated[
    Engine | None, typer.Option(help="Whose model decides.", show_default="host for the board's microphone, else both")
]
LoopFlag = Annotated[bool, typer.Option("--loop", help="Repeat a file source.")]


def start_request(
    source: str | None,
    board: BoardOptions,
    engine: Engine | None,
    *,
    gain: float | None,
    threshold: float | None,
    max_wait: int | None,
    loop: bool,
    keep_model: bool = False,
) -> "StartRequest":
    from service.live.start_up import StartRequest

    if board.address is None and (source == "board" or board.firmware or engine in (Engine.board, Engine.both)):
        raise KwscopeError("that needs a board; add --board with its serial port, or --board virtual")
    return StartRequest(
        source=source,
        loop=loop,
        stock=board.stock_reader(),
        board=board.choice_if_named(),
        engine=engine.value if engine else None,
        gain_db=gain,
        threshold=threshold,
        max_wait_ms=max_wait,
        keep_model=keep_model,
    )
