"""Routes that connect and steer a board. They open only ports that they list, never a path or URL from a client."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import BaseModel, Field

from frontend_dsp.arrays import as_samples
from service.audio.files import encode_wav
from service.live.board.live_board import LiveBoard
from service.live.board.plan import EngineChoice
from service.live.board.status import BoardStatus
from service.live.offered_ports import OfferedPort, connect_offered, offered_ports
from service.live.saved_settings import BoardSettings
from service.live.status import Status
from service.live.workbench import Workbench
from service.server.dependencies import CurrentWorkbench, Saved, board_turn
from service.server.live_routes import Change
from service.server.playable import WAV_ANSWER

router = APIRouter(prefix="/api/board", tags=["board"])


class EngineChange(Change):
    engine: EngineChoice


class BoardReport(BaseModel):
    board: BoardStatus
    link: dict[str, Any] = Field(description="As the `link` message.")
    console: dict[str, Any] = Field(description="As the `console` message, with the last 200 lines.")


@router.get("/ports")
def list_board_ports(workbench: CurrentWorkbench) -> list[OfferedPort]:
    """This computer's serial ports, the one that --board named, and the virtual board."""
    return offered_ports(workbench)


@router.put("")
def connect_board(change: BoardSettings, workbench: CurrentWorkbench, saved: Saved) -> Status:
    """It returns once the port is open; `status` messages tell how the handshake goes."""
    connect_offered(change, workbench)
    saved.remember(board=change, engine=change.engine, **({"source": "board"} if change.microphone else {}))
    return workbench.status()


@router.get("")
async def read_board(workbench: CurrentWorkbench) -> BoardReport:
    """`board` as in the status, the present `link` message, and the last 200 `console` lines."""
    monitor, board = _connected(workbench).monitor, workbench.status().board
    if board is None:
        raise _no_board()
    return BoardReport(board=board, link=monitor.link(), console=monitor.console())


@router.patch("")
def choose_engine(change: EngineChange, workbench: CurrentWorkbench, saved: Saved) -> Status:
    _connected(workbench)
    workbench.choose_engine(change.engine)
    saved.remember(engine=change.engine)
    return workbench.status()


@router.delete("")
def disconnect_board(workbench: CurrentWorkbench, saved: Saved) -> Status:
    workbench.disconnect_board()
    saved.remember(board=None, engine=None)
    return workbench.status()


@router.post("/record", response_class=Response, responses=WAV_ANSWER, dependencies=[Depends(board_turn)])
def record_clip(workbench: CurrentWorkbench, seconds: Annotated[float, Query(gt=0, le=600)] = 1.0) -> Response:
    """One clip from the board's microphone, over a link of any speed. The live stream pauses meanwhile."""
    connection = _connected(workbench).connection
    rate = connection.wait_for_hello().sample_rate
    samples = connection.record(max(1, round(seconds * rate)))
    return Response(encode_wav(as_samples(samples), rate), media_type="audio/wav")


def _connected(workbench: Workbench) -> LiveBoard:
    if (board := workbench.board) is None:
        raise _no_board()
    return board


def _no_board() -> HTTPException:
    return HTTPException(409, "no board is connected; connect one on the page, or start kwscope with --board")
