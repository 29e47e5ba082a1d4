"""Bounds on how many clients are connected at once, and on how long one may stand still."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import ClassVar

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from service.server import limits

_PIECE_BYTES = 1 << 16
_LINGER_SECONDS = 2.0
_READ_BYTES = 8192


class Connection:
    """Dropped once it has gone too long with no request or websocket in progress."""

    _admitted: ClassVar[set["Connection"]] = set()

    def __init__(self, transport: asyncio.Transport, as_refusal: Callable[[str], bytes]) -> None:
        """`as_refusal` puts a reason into the client's protocol."""
        self.transport = transport
        self.is_refused = False
        self._handlers = 0
        self._drop = asyncio.get_running_loop().call_later(limits.STALL_SECONDS, transport.abort)
        if len(self._admitted) < limits.MAX_CONNECTIONS:
            self._admitted.add(self)
        else:
            reason = f"the server has its limit of {limits.MAX_CONNECTIONS} connections; close some, and try again"
            self.refuse(as_refusal(reason))

    def refuse(self, answer: bytes) -> None:
        """To close on unread bytes resets the connection, and the client would never learn why. So it lingers."""
        self.is_refused = True
        self.transport.write(answer)
        self._drop_after(_LINGER_SECONDS)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        self._handlers += 1  # A pipelined request may begin before the last one's handler has returned.
        if not self.is_refused:
            self._drop.cancel()
        try:
            yield
        finally:
            self._handlers -= 1
            if self in self._admitted and not (self._handlers or self.is_refused):
                self._drop_after(limits.STALL_SECONDS)

    def forget(self) -> None:
        self._admitted.discard(self)
        self._drop.cancel()

    def _drop_after(self, seconds: float) -> None:
        self._drop.cancel()
        self._drop = asyncio.get_running_loop().call_later(seconds, self.transport.abort)


current_connection: ContextVar[Connection] = ContextVar("connection")
"""A handler's task inherits it. `scope["client"]` would not do: a proxy's X-Forwarded-For replaces that."""


def _too_many_requests(detail: str) -> bytes:
    body = json.dumps({"detail": detail})
    head = f"HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\nConnection: close\r\n\r\n{body}".encode()


class ShortReads(asyncio.BufferedProtocol, asyncio.Protocol):
    """A read is parsed without a break. asyncio's usual 256 KiB of one-byte chunks would hold the loop for a second."""

    __buffer: memoryview | None = None

    def get_buffer(self, sizehint: int) -> memoryview:
        self.__buffer = self.__buffer or memoryview(bytearray(_READ_BYTES))
        return self.__buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self.get_buffer(nbytes)[:nbytes]))


class LimitedHttp(H11Protocol, ShortReads):
    """uvicorn's own `limit_concurrency` lets websockets and unfinished requests pass, and names no limit."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]  # As uvicorn has it.
        super().connection_made(transport)
        self.__connection = Connection(transport, _too_many_requests)

    def data_received(self, data: bytes) -> None:
        if not self.__connection.is_refused:
            current_connection.set(self.__connection)
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.__connection.forget()
        super().connection_lost(exc)


class ConnectionLimits:
    """Keeps a connection while it is served, and gives up an answer that is not read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with current_connection.get().in_use():
            await (self._answer_unless_stalled if scope["type"] == "http" else self._app)(scope, receive, send)

    async def _answer_unless_stalled(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The deadline runs only during a send: a handler may take as long as it needs."""
        deadline = asyncio.timeout(None)

        async def send_in_time(message: Message) -> None:
            deadline.reschedule(asyncio.get_running_loop().time() + limits.STALL_SECONDS)
            await send(message)
            if not deadline.expired():
                deadline.reschedule(None)

        async def send_in_pieces(message: Message) -> None:
            # Sent whole, a large body would sit in the connection's buffer, where no deadline reaches it.
            body = message.get("body", b"")
            *starts, last = range(0, max(1, len(body)), _PIECE_BYTES)
            for start in starts:
                await send_in_time({**message, "body": body[start : start + _PIECE_BYTES], "more_body": True})
            await send_in_time({**message, "body": body[last:]} if starts else message)

        try:
            async with deadline:
                await self._app(scope, receive, send_in_pieces)
        except TimeoutError:
            if not deadline.expired():
                raise
        except asyncio.CancelledError:
            # The server is stopping. uvicorn would answer 500, as if the request had failed.
            current_connection.get().transport.abort()
            raise


class Lingering:
    """An early answer may close the connection, and unread bytes would make that a reset which hides it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_arriving = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

        async def receive_noting_the_end() -> Message:
            nonlocal is_arriving
            message = await receive()
            is_arriving = message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            if is_arriving and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while is_arriving:
                            await receive_noting_the_end()
                message = {"type": "http.response.body"}
            await send(message)

        if scope["type"] == "http" and is_arriving:
            await self._app(scope, receive_noting_the_end, send_and_linger)
        else:
            await self._app(scope, receive, send)
