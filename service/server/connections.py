"""Bounds on how many clients are served at once, and on how long one may leave its answer unread."""

import asyncio

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.server import limits

_PIECE_BYTES = 1 << 16


class ConnectionLimits:
    """uvicorn's own `limit_concurrency` lets every websocket pass, and its refusal names no limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._served = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._served >= limits.MAX_CONNECTIONS:
            detail = f"the server has its limit of {limits.MAX_CONNECTIONS} connections; close some, and try again"
            await JSONResponse({"detail": detail}, 429, {"Connection": "close"})(scope, receive, send)
            return
        self._served += 1
        try:
            await (self._answer_unless_stalled if scope["type"] == "http" else self._app)(scope, receive, send)
        finally:
            self._served -= 1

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
