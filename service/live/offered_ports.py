"""The ports that the page, and settings saved from it, may open: never a path or URL of their own."""

import dataclasses

from mcu_bridge import StockReader, list_ports
from mcu_bridge.port import STDIN
from service.board.opening import AUTO, VIRTUAL
from service.errors import SourceError
from service.live.saved_settings import BoardSettings
from service.live.workbench import Workbench


def offered_ports(workbench: Workbench) -> dict[str, str]:
    """Each with its description."""
    offered = {port.address: port.description for port in list_ports()}
    if workbench.board_defaults.board not in (VIRTUAL, AUTO, STDIN):
        offered.setdefault(workbench.board_defaults.board, "from the command line")
    offered[VIRTUAL] = "a simulation, not a device"
    return offered


def connect_offered(board: BoardSettings, workbench: Workbench) -> None:
    if board.port not in offered_ports(workbench):
        raise SourceError("that port is not on offer; plug the board in, and choose from GET /api/board/ports")
    choice = dataclasses.replace(workbench.board_defaults, board=board.port, baud=board.baud)
    workbench.connect_board(
        choice, board.engine, StockReader(board.firmware, rate=board.rate), as_source=board.microphone
    )
