"""Options that every command with a board shares. `board_choice` turns their values into one object."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.options import reported
from service.locations import SHIPPED_CONFIG

if TYPE_CHECKING:
    from frontend_dsp import FrontEndConfig
    from mcu_bridge import StockReader
    from service.board import BoardChoice

BoardOption = Annotated[
    str | None,
    typer.Option("--board", help="A serial port, a pyserial URL, virtual, auto to search, or - for a piped console."),
]
BaudOption = Annotated[
    str | None, typer.Option("--baud", metavar="N", help="The baud rate, or auto to find it.", show_default="921600")
]
DtrOption = Annotated[bool, typer.Option("--dtr/--no-dtr", help="DTR while the port is open.")]
RtsOption = Annotated[bool, typer.Option("--rts/--no-rts", help="RTS while the port is open.")]
TraceOption = Annotated[Path | None, typer.Option("--trace", help="Append a timed log of the wire to this file.")]
FirmwareOption = Annotated[
    str | None,
    typer.Option(
        "--firmware",
        help="Unchanged firmware: gap9, greenwaves, micro-speech, edge-impulse, pcm or decimal.",
        show_default="recognised",
    ),
]
BoardRateOption = Annotated[int, typer.Option("--board-rate", help="The sample rate of pcm and decimal firmware.")]
VirtualConfigOption = Annotated[
    Path | None, typer.Option("--virtual-config", help="The virtual board's front end.", show_default="the model's")
]
VirtualPresetOption = Annotated[
    str | None, typer.Option("--virtual-preset", help="The preset to read that config under, such as odda.")
]
VirtualVesperOption = Annotated[
    bool, typer.Option("--virtual-vesper", help="Hear as the GAP9 EVK does: every third sample of 48 kHz, 6 dB hot.")
]
VirtualDtypeOption = Annotated[
    str | None,
    typer.Option("--virtual-dtype", help="Its arithmetic: float32, float16, bfloat16, fix16 or fix32_scal."),
]
VirtualMicOption = Annotated[
    Path | None, typer.Option("--virtual-mic", help="What its microphone hears.", show_default="the demo recording")
]
VirtualFaultsOption = Annotated[
    float, typer.Option("--virtual-faults", help="The share of bytes that its link damages, such as 0.0001.")
]


def board_choice(
    board: str,
    baud: str | None = None,
    *,
    dtr: bool = True,
    rts: bool = True,
    trace: Path | None = None,
    virtual_config: Path | None = None,
    virtual_dtype: str | None = None,
    virtual_mic: Path | None = None,
    virtual_faults: float = 0.0,
    virtual_preset: str | None = None,
    virtual_vesper: bool = False,
) -> "BoardChoice":
    """For `service.board.open_board`."""
    from service.board.opening import VIRTUAL, BoardChoice

    described = (virtual_config, virtual_preset, virtual_dtype, virtual_mic, virtual_vesper, virtual_faults)
    if board != VIRTUAL and any(described):
        raise KwscopeError("the --virtual options describe the virtual board; add --board virtual, or leave them out")
    has_config = virtual_config or virtual_preset
    config = open_board_config(virtual_config or SHIPPED_CONFIG, virtual_preset) if has_config else None
    return BoardChoice(board, baud, dtr, rts, trace, config, virtual_dtype, virtual_mic, virtual_faults, virtual_vesper)


def open_board_config(path: Path, preset: str | None) -> "FrontEndConfig":
    from service.measure.parity.sides import load_board_config

    return reported(load_board_config(path, preset), path)


def stock_reader(firmware: str | None, rate: int) -> "StockReader":
    from mcu_bridge import StockFirmware, StockReader

    kind = firmware and firmware.strip().lower().replace("_", "-")
    if kind is not None and kind not in list(StockFirmware):
        raise KwscopeError(
            f'"{kind[:40]}" is not a kind of firmware; choose {", ".join(StockFirmware)}, or leave it out'
        )
    return StockReader(StockFirmware(kind) if kind else None, rate=rate)
