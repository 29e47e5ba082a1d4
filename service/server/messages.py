"""Bounds on what websockets send: the memory that all their messages take, and the pace of each."""

import asyncio
import contextlib
import time

from starlette import status
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.server import limits

_BURST_SECONDS = 0.02


class MessageLimits:
    """uvicorn reads no more from a socket while a message of it waits, so to delay `receive` holds the sender back."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        held, due = 0, 0.0

        def hold(size: int) -> None:
            nonlocal held
            self._held_bytes += size - held
            held = size

        async def receive_within_limits() -> Message:
            nonlocal due
            now = time.monotonic()
            due = max(due, now - _BURST_SECONDS) + 1 / limits.MESSAGES_PER_SECOND
            if due > now:
                await asyncio.sleep(due - now)
            message = await receive()
            # A handler holds each message until it has the next.
            hold(len(message.get("bytes") or message.get("text") or ""))
            if held <= limits.SMALL_BYTES or self._held_bytes <= limits.MAX_HELD_BYTES:
                return message
            del message
            hold(0)
            reason = f"over {limits.MAX_HELD_BYTES // 10**6} MB of large messages are waiting; send smaller pieces"
            ending = {"code": status.WS_1013_TRY_AGAIN_LATER, "reason": reason}
            with contextlib.suppress(OSError):  # The client has left already.
                await send({"type": "websocket.close", **ending})
            return {"type": "websocket.disconnect", **ending}

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            hold(0)
