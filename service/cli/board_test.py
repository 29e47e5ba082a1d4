"""`kwscope board test`."""

import dataclasses
from typing import Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import JsonFlag, ModelOption, open_model
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, say

app = typer.Typer(no_args_is_help=True, help="Check a board and its link.")


@app.command()
@with_board_options(microphone=True)
def test(
    port: Annotated[str | None, typer.Argument(help="The same as --board.")] = None,
    board: BoardOptions = NO_BOARD,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a new port step by step: hello, echo, throughput each way, and one second of microphone."""
    from service.board.bring_up import check_board

    address = board.address if port is None else port
    if address is None or board.address not in (None, address):
        raise KwscopeError(
            "name one board, as in --board /dev/ttyUSB1 or --board virtual; 'kwscope devices' lists ports"
        )
    choice = board.choice(default=address)
    steps = []
    for step in check_board(choice, open_model(model)):
        steps.append(step)
        if not as_json:
            say(f"{step.status:8} {step.name:11} {step.message}".rstrip())
    stopped_at = next((step.name for step in steps if step.status == "failed"), None)
    if as_json:
        print_json({"passed": not stopped_at, "stopped_at": stopped_at, "steps": list(map(dataclasses.asdict, steps))})
    else:
        say(f"\nStopped at the {stopped_at} step." if stopped_at else "\nPassed.")
    if stopped_at:
        raise typer.Exit(EXIT_CHECK_FAILED)
