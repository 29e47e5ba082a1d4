"""The ports that the page, and settings saved from it, may open: never a path or URL of their own."""

import dataclasses
from typing import Any, Literal

from pydantic import BaseModel, Field

from mcu_bridge import StockFirmware, StockReader, list_ports
from mcu_bridge.port import STDIN
from service.board.opening import AUTO, VIRTUAL
from service.errors import SourceError
from service.live.saved_settings import BoardSettings
from service.live.workbench import Workbench


class OfferedPort(BaseModel):
    port: str
    description: str
    suggested: bool = Field(description="The port last connected, or else the first on USB; there may be none.")
    baud: int | Literal["auto"] | None = Field(description="As it was last connected, or else as the flags say.")
    firmware: StockFirmware | None
    rate: int


def offered_ports(workbench: Workbench) -> list[OfferedPort]:
    ports, last = list_ports(), workbench.last_board
    offered = {port.address: port.description for port in ports}
    if workbench.board_defaults.board not in (VIRTUAL, AUTO, STDIN):
        offered.setdefault(workbench.board_defaults.board, "from the command line")
    offered[VIRTUAL] = "a simulation, not a device"
    # Opening a port writes to it, and a built-in one may lead to a console or a modem.
    likely = [last.port] if last and last.port in offered else [port.address for port in ports if port.usb_id]

    def offer(port: str) -> OfferedPort:
        settings = last if last and last.port == port else BoardSettings(port=port, **flags_for(port, workbench))
        link = settings.model_dump(include={"baud", "firmware", "rate"})
        return OfferedPort(port=port, description=offered[port], suggested=port in likely[:1], **link)

    return list(map(offer, offered))


def flags_for(port: str, workbench: Workbench) -> dict[str, Any]:
    """The command line's settings hold for the port that it names, or for any if it names none."""
    return workbench.board_flags if workbench.board_defaults.board in (port, VIRTUAL, AUTO) else {}


def connect_offered(board: BoardSettings, workbench: Workbench) -> None:
    """The command line fills in what `board` leaves out."""
    if all(offer.port != board.port for offer in offered_ports(workbench)):
        raise SourceError("that port is not on offer; plug the board in, and choose from GET /api/board/ports")
    stated = board.model_fields_set - {name for name in ("baud", "engine") if getattr(board, name) is None}
    board = BoardSettings(**flags_for(board.port, workbench) | board.model_dump(include=stated))
    choice = dataclasses.replace(workbench.board_defaults, board=board.port, baud=board.baud)
    workbench.connect_board(
        choice, board.engine, StockReader(board.firmware, rate=board.rate), as_source=board.microphone
    )
    workbench.last_board = board
