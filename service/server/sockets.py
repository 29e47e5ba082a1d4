"""The two websockets: events out, and audio in."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Coroutine, Mapping
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from frontend_dsp import AudioError, KwscopeError
from frontend_dsp.resampling import check_rate
from service.audio.pcm import PcmDecoder
from service.live.hub import Mailbox, encode
from service.live.inbox import Inbox
from service.live.saved_settings import SavedSettings
from service.live.stream import Stream
from service.live.workbench import Workbench
from service.server import limits
from service.server.dependencies import CurrentWorkbench, Saved
from service.server.flow import PIECE_SECONDS, PatientSender
from service.server.messages import shortcut
from service.sources.source import Block

router = APIRouter()

_NORMAL, _INVALID_DATA, _TRY_AGAIN_LATER = 1000, 1007, 1013
_MOST_REASON_BYTES = 120
_CLOSE_SECONDS = 1.0


@router.websocket("/ws/events")
async def events(socket: WebSocket, workbench: CurrentWorkbench) -> None:
    async with _place(socket, "dashboards", limits.MAX_DASHBOARDS) as has_place:
        if has_place:
            with workbench.hub.subscription() as mailbox:
                mailbox.add(encode(workbench.status().model_dump()), droppable=False)
                await _converse(socket, mailbox, _refuse_input(socket))


@router.websocket("/ws/audio")
async def audio(socket: WebSocket, workbench: CurrentWorkbench, saved: Saved) -> None:
    async with _place(socket, limits.AUDIO_STREAMS, limits.MAX_AUDIO_STREAMS) as has_place:
        if has_place:
            await _listen(socket, workbench, saved)


@contextlib.asynccontextmanager
async def _place(socket: WebSocket, kind: str, most: int) -> AsyncIterator[bool]:
    """Accept the socket, and say whether it may stay. A browser cannot learn why a handshake was refused."""
    taken = socket.app.state.open_sockets
    try:
        await socket.accept()
    except (WebSocketDisconnect, OSError):  # It left during the handshake.
        yield False
        return
    if taken[kind] >= most:
        await _refuse(socket, _TRY_AGAIN_LATER, f"the server has its limit of {most} {kind}; close some, and try again")
        yield False
        return
    taken[kind] += 1
    try:
        yield True
    finally:
        taken[kind] -= 1


async def _listen(socket: WebSocket, workbench: Workbench, saved: SavedSettings) -> None:
    query = socket.query_params
    try:
        rate = _whole_number(query, "rate", None)
        check_rate(rate)
        decoder = PcmDecoder(query.get("format", "s16le").lower(), _whole_number(query, "channels", 1))
    except KwscopeError as error:
        await _refuse(socket, _INVALID_DATA, str(error))
        return
    mailbox = Mailbox()
    if query.get("source") == "browser":
        stream = await run_in_threadpool(_become_source, query, mailbox, workbench, saved)
    else:
        stream = workbench.open_client_stream(mailbox.post)
    try:
        await _converse(socket, mailbox, _receive_audio(socket, stream.inbox, decoder, rate))
    finally:
        stream.inbox.end()


def _become_source(query: Mapping[str, str], mailbox: Mailbox, workbench: Workbench, saved: SavedSettings) -> Stream:
    name, is_choice = query.get("name", "Browser microphone")[:120], query.get("automatic") != "true"
    stream = workbench.open_browser_stream(name, mailbox.post, is_choice=is_choice)
    if is_choice and not workbench.status().fallback:
        saved.remember_source("browser")
    return stream


async def _converse(socket: WebSocket, mailbox: Mailbox, listening: Coroutine[Any, Any, None]) -> None:
    """Send the mailbox's messages while `listening`, until either side has finished."""
    tasks = [asyncio.create_task(job) for job in (listening, _send_mail(socket, mailbox), mailbox.overflowed.wait())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    # Raised again here, an error would hold this frame, and this frame the error, with the stream and its last message.
    error = next(filter(None, (task.exception() for task in done)), None)
    if isinstance(error, KwscopeError):
        await _refuse(socket, _INVALID_DATA, str(error))
    elif error:
        raise error
    elif mailbox.overflowed.is_set():
        await _close(socket, _TRY_AGAIN_LATER, "too many messages were left unread")
    else:
        await _close(socket, _NORMAL, "")


async def _send_mail(socket: WebSocket, mailbox: Mailbox) -> None:
    while (text := await mailbox.next()) is not None:
        # If the client has gone, audio that it sent before may still wait to be read.
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_text(text)


async def _refuse_input(socket: WebSocket) -> None:
    if (await socket.receive())["type"] == "websocket.receive":
        raise KwscopeError("/ws/events takes no messages; send audio to /ws/audio")


class _Feeder:
    """Puts a client's PCM into its stream's inbox."""

    def __init__(self, inbox: Inbox, decoder: PcmDecoder, rate: int) -> None:
        self._inbox = inbox
        self._sender = PatientSender(inbox)
        self._decoder = decoder
        self._rate = rate
        self._piece_bytes = round(PIECE_SECONDS * rate) * decoder.frame_bytes
        self._position = 0

    def put_at_once(self, data: bytes) -> bool:
        """False, with nothing changed, for what `put` would split, wait with or refuse."""
        if len(data) > self._piece_bytes or self._inbox.is_full:
            return False
        try:
            block = self._decoded(data)
        except AudioError:
            return False
        return not len(block.samples) or self._inbox.put(block)

    async def put(self, data: bytes) -> None:
        for start in range(0, len(data), self._piece_bytes):
            await self._sender.put(self._decoded(data[start : start + self._piece_bytes]))

    def _decoded(self, data: bytes) -> Block:
        block = Block(self._decoder.push(data), self._rate, self._position)
        self._position += len(block.samples)
        return block


async def _receive_audio(socket: WebSocket, inbox: Inbox, decoder: PcmDecoder, rate: int) -> None:
    feeder = _Feeder(inbox, decoder, rate)
    with shortcut(feeder.put_at_once):
        while (message := await socket.receive())["type"] == "websocket.receive":
            if (data := message.get("bytes")) is not None:
                await feeder.put(data)
            elif _is_end(message["text"]):
                inbox.end()
            else:
                raise AudioError('send audio as binary messages; the only text message is {"type": "end"}')


def _is_end(text: str) -> bool:
    try:
        return bool(len(text) < 100 and json.loads(text) == {"type": "end"})
    except ValueError:
        return False


def _whole_number(query: Mapping[str, str], name: str, default: int | None) -> int:
    try:
        return int(query.get(name, str(default)))
    except ValueError:
        raise AudioError(f"{name} must be a whole number, as in /ws/audio?rate=16000&format=s16le&channels=1") from None


async def _refuse(socket: WebSocket, code: int, reason: str) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await socket.send_text(encode({"type": "error", "message": reason}))
    await _close(socket, code, reason)


async def _close(socket: WebSocket, code: int, reason: str) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await socket.close(code, reason.encode()[:_MOST_REASON_BYTES].decode(errors="ignore"))
