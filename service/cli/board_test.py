"""`kwscope board test`."""

import dataclasses
from typing import Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli import board_options
from service.cli.options import JsonFlag, ModelOption, open_model
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, say

app = typer.Typer(no_args_is_help=True, help="Check a board and its link.")


@app.command()
def test(
    port: Annotated[str | None, typer.Argument(help="The same as --board.")] = None,
    board: board_options.BoardOption = None,
    baud: board_options.BaudOption = None,
    dtr: board_options.DtrOption = True,
    rts: board_options.RtsOption = True,
    trace: board_options.TraceOption = None,
    model: ModelOption = None,
    virtual_mic: board_options.VirtualMicOption = None,
    virtual_faults: board_options.VirtualFaultsOption = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Check a new port step by step: hello, echo, throughput each way, and one second of microphone."""
    from service.board.bring_up import check_board

    address = board if port is None else port
    if address is None or board not in (None, address):
        raise KwscopeError(
            "name one board, as in --board /dev/ttyUSB1 or --board virtual; 'kwscope devices' lists ports"
        )
    choice = board_options.board_choice(
        address, baud, dtr=dtr, rts=rts, trace=trace, virtual_mic=virtual_mic, virtual_faults=virtual_faults
    )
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
