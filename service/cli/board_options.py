"""The flags of every command that opens a board.

@with_board_options()
def command(..., board: BoardOptions = NO_BOARD) -> None:    # takes --board, --baud, ...
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError

if TYPE_CHECKING:
    from mcu_bridge import StockReader
    from service.board import BoardChoice

Command = Callable[..., None]

_MICROPHONE_OPTIONS = ("virtual_mic", "virtual_vesper", "virtual_decides")
_STOCK_OPTIONS = ("firmware", "board_rate")


@dataclasses.dataclass(frozen=True)
class BoardOptions:
    address: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="B",
            help="A serial port, a pyserial URL, virtual, auto to search, or - for a piped console.",
        ),
    ] = None
    baud: Annotated[
        str | None, typer.Option(metavar="N", help="The baud rate, or auto to find it.", show_default="921600")
    ] = None
    dtr: Annotated[bool, typer.Option("--dtr/--no-dtr", help="DTR while the port is open.")] = True
    rts: Annotated[bool, typer.Option("--rts/--no-rts", help="RTS while the port is open.")] = True
    trace: Annotated[Path | None, typer.Option(help="Append a timed log of the wire to this file.")] = None
    firmware: Annotated[
        str | None,
        typer.Option(
            help="Unchanged firmware: gap9, greenwaves, micro-speech, edge-impulse, pcm or decimal.",
            show_default="recognised",
        ),
    ] = None
    board_rate: Annotated[int, typer.Option(help="The sample rate of pcm and decimal firmware.")] = 16000
    virtual_config: Annotated[
        Path | None, typer.Option(help="The virtual board's front end.", show_default="the model's")
    ] = None
    virtual_preset: Annotated[str | None, typer.Option(help="The preset to read that config under, such as odda.")] = (
        None
    )
    virtual_dtype: Annotated[
        str | None, typer.Option(help="Its arithmetic: float32, float16, bfloat16, fix16 or fix32_scal.")
    ] = None
    virtual_mic: Annotated[
        Path | None, typer.Option(help="What its microphone hears.", show_default="the demo recording")
    ] = None
    virtual_vesper: Annotated[
        bool,
        typer.Option("--virtual-vesper", help="Hear as the GAP9 EVK does: every third sample of 48 kHz, 6 dB hot."),
    ] = False
    virtual_faults: Annotated[float, typer.Option(help="The share of bytes that its link damages, such as 0.0001.")] = (
        0.0
    )
    virtual_decides: Annotated[
        bool, typer.Option("--virtual-decides", help="It runs a detector of its own, as int8 firmware does.")
    ] = False

    @property
    def describes_a_link(self) -> bool:
        """Whether any option was given that only a board gives a meaning to."""
        return dataclasses.replace(self, address=None, dtr=True, rts=True) != BoardOptions()

    @property
    def files(self) -> list[Path | None]:
        """Those that the options name, which a command's output must not replace."""
        return [self.trace, self.virtual_config, self.virtual_mic]

    def choice(self, default: str = "") -> "BoardChoice":
        """For opening the board; `default` stands in for a missing --board."""
        from service.api.boards import completed
        from service.board import BoardChoice

        choice = BoardChoice(
            default if self.address is None else self.address,
            self.baud,
            self.dtr,
            self.rts,
            self.trace,
            virtual_dtype=self.virtual_dtype,
            virtual_microphone=self.virtual_mic,
            virtual_faults=self.virtual_faults,
            virtual_vesper=self.virtual_vesper,
            virtual_decides=self.virtual_decides,
        )
        return completed(choice, self.virtual_config, self.virtual_preset)

    def choice_if_named(self) -> "BoardChoice | None":
        return None if self.address is None else self.choice()

    def stock_reader(self) -> "StockReader":
        from mcu_bridge import StockFirmware, StockReader

        kind = self.firmware and self.firmware.strip().lower().replace("_", "-")
        if kind is not None and kind not in list(StockFirmware):
            raise KwscopeError(
                f'"{kind[:40]}" is not a kind of firmware; choose {", ".join(StockFirmware)}, or leave it out'
            )
        return StockReader(StockFirmware(kind) if kind else None, rate=self.board_rate)


NO_BOARD = BoardOptions()


def with_board_options(*, microphone: bool = False, stock: bool = False) -> Callable[[Command], Command]:
    """Shows typer the fields of `BoardOptions` in place of a command's `board` parameter.

    `microphone` is for a command that listens to the board, and `stock` for one that can read unchanged firmware.
    """
    left_out = (*(() if microphone else _MICROPHONE_OPTIONS), *(() if stock else _STOCK_OPTIONS))
    flags = {name: flag for name, flag in inspect.signature(BoardOptions).parameters.items() if name not in left_out}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            board = BoardOptions(**{name: arguments.pop(name) for name in flags})
            command(board=board, **arguments)

        parameters = [
            shown
            for parameter in inspect.signature(command).parameters.values()
            for shown in (flags.values() if parameter.name == "board" else [parameter])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
