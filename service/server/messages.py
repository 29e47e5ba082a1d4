"""Puts an `Intake` between each websocket and its handler, and bounds the pace of its messages."""

import asyncio
import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from service.server.connections import ShortReads, current_connection
from service.server.intake import Intake, Shortcut

_current_intake: ContextVar[Intake] = ContextVar("intake")


class LimitedWebSocket(WebSocketsSansIOProtocol, ShortReads):
    """It takes a connection over from `LimitedHttp`, and is first given the whole handshake."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.__intake = Intake(current_connection.get(), super().data_received)
        self.__has_handshake = False

    def data_received(self, data: bytes) -> None:
        if self.__has_handshake:
            self.__intake.add(data)
        else:
            self.__has_handshake = True
            _current_intake.set(self.__intake)
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.__intake.connection.forget()
        self.__intake.client_left()
        super().connection_lost(exc)


class MessageLimits:
    """uvicorn reads no more from a socket while a message of it waits, so to delay `receive` holds the sender back."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        intake = _current_intake.get()

        async def receive_at_pace() -> Message:
            if wait := intake.pace.delay():
                await asyncio.sleep(wait)
            intake.handler_listens = True
            try:
                message = await receive()
            finally:
                intake.handler_listens = False
            if message["type"] == "websocket.receive":
                intake.handler_took(len(message.get("bytes") or (message.get("text") or "").encode()))
            return message

        async def send_unless_refused(message: Message) -> None:
            # No message may follow the refusal's close frame.
            if not (intake.connection.is_refused and message["type"] == "websocket.send"):
                await send(message)

        intake.handler_began()
        try:
            await self._app(scope, receive_at_pace, send_unless_refused)
        finally:
            intake.handler_ended()


@contextlib.contextmanager
def shortcut(take: Shortcut) -> Iterator[None]:
    """While the calling handler waits for a message, `take` is offered short binary ones straight from the socket."""
    intake = _current_intake.get(None)
    if intake is None:  # The application runs in another program's server.
        yield
        return
    intake.shortcut = take
    try:
        yield
    finally:
        intake.shortcut = None
