"""Opening a board."""

import os
from contextlib import AbstractContextManager
from dataclasses import replace

from frontend_dsp import KwscopeError
from mcu_bridge import Connection
from service.api.configs import AnyConfig, open_board_config
from service.api.models import AnyModel, as_model
from service.api.paths import AnyPath, as_optional_path
from service.board import opening
from service.board.opening import VIRTUAL, BoardChoice
from service.locations import SHIPPED_CONFIG


def open_board(
    board: AnyPath = VIRTUAL,
    model: AnyModel = None,
    *,
    baud: int | str | None = None,
    dtr: bool = True,
    rts: bool = True,
    trace: AnyPath | None = None,
    virtual_config: AnyConfig | None = None,
    virtual_preset: str | None = None,
    virtual_dtype: str | None = None,
    virtual_mic: AnyPath | None = None,
    virtual_vesper: bool = False,
    virtual_faults: float = 0.0,
    virtual_decides: bool = False,
) -> AbstractContextManager[Connection]:
    """For a `with` block: the connection to a board that has said hello. It is read by a thread until the block ends.

    Args:
        board: A serial port, a pyserial URL, "auto" to search, or "virtual".
        model: What a virtual board runs: from `load_model`, or a path. The default is the shipped model.
        baud: A number, or "auto" to find it. The default is 921,600.
        dtr: DTR while the port is open.
        rts: RTS while the port is open.
        trace: A file to which a timed log of the wire is appended.
        virtual_config: The virtual board's front end. The default is the model's, in float32.
        virtual_preset: The preset to read that config under, such as "odda".
        virtual_dtype: Its arithmetic, such as "fix16".
        virtual_mic: An audio file that its microphone hears. The default is the demo recording.
        virtual_vesper: Whether it hears as the GAP9 EVK does: every third sample of 48 kHz, 6 dB hot.
        virtual_faults: The share of bytes that its link damages.
        virtual_decides: Whether it runs a detector of its own, as int8 firmware does.

    Raises:
        BoardError: On entering the block, if the port cannot be opened or nothing there speaks the kwscope link.
    """
    choice = BoardChoice(
        as_address(board),
        baud,
        dtr,
        rts,
        as_optional_path(trace, "trace"),
        virtual_dtype=virtual_dtype,
        virtual_microphone=as_optional_path(virtual_mic, "virtual_mic"),
        virtual_faults=virtual_faults,
        virtual_vesper=virtual_vesper,
        virtual_decides=virtual_decides,
    )
    return opening.open_board(completed(choice, virtual_config, virtual_preset), as_model(model))


def as_address(board: AnyPath) -> str:
    if not isinstance(board, str | os.PathLike):
        raise KwscopeError(f'a board is named by its port, or "virtual"; this is a {type(board).__name__}')
    return os.fspath(board)


def completed(choice: BoardChoice, config: AnyConfig | None, preset: str | None) -> BoardChoice:
    """`choice` with the virtual board's config read, once it is known that a real board has no such options."""
    described = (choice.virtual_dtype, choice.virtual_microphone, choice.virtual_vesper, choice.virtual_faults)
    if choice.board != VIRTUAL and any((config, preset, choice.virtual_decides, *described)):
        raise KwscopeError("the --virtual options describe the virtual board; add --board virtual, or leave them out")
    return (
        replace(choice, virtual_config=open_board_config(config or SHIPPED_CONFIG, preset))
        if config or preset
        else choice
    )
