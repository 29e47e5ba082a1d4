"""Bounds on the bodies of requests. FastAPI alone would read JSON of any size, and wait for it for good."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.server import limits

_IS_UPLOAD = "kwscope.is_upload"


class BodyLimits:
    """A body is refused as it is read, so the refusal is an error like any other of its route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        stated, received, has_more = int(Headers(scope=scope).get("content-length", 0)), 0, True

        async def receive_within_limits() -> Message:
            nonlocal received, has_more
            if not has_more:  # A streamed answer listens for the client's leaving.
                return await receive()
            _check_size(stated, scope)
            message = await _unless_stalled(receive)
            has_more, size = message.get("more_body", False), len(message.get("body", b""))
            received += size
            self._held_bytes += size
            _check_size(received, scope)
            if received > limits.SMALL_BYTES and self._held_bytes > limits.MAX_HELD_BYTES:
                raise HTTPException(
                    429, f"over {limits.MAX_HELD_BYTES // 10**6} MB of uploads are waiting; send this one again later"
                )
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._held_bytes -= received


async def upload(request: Request) -> AsyncIterator[bytes]:
    """The body, once it is this request's turn to work on one."""
    request.scope[_IS_UPLOAD] = True
    try:
        body = b"".join([piece async for piece in request.stream()])
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut off; send it again") from None
    async with request.app.state.upload_turns:
        yield body


def _check_size(size: int, scope: Scope) -> None:
    if scope.get(_IS_UPLOAD):
        if size > limits.MAX_UPLOAD_BYTES:
            raise HTTPException(
                413, f"the upload is over the limit of {limits.MAX_UPLOAD_BYTES // 10**6} MB; send a shorter file"
            )
    elif size > limits.MAX_JSON_BYTES:
        raise HTTPException(
            413, f"the body is over the limit of {limits.MAX_JSON_BYTES // 10**6} MB for JSON; is it the right route?"
        )


async def _unless_stalled(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(limits.STALL_SECONDS):
            return await receive()
    except TimeoutError:
        raise HTTPException(
            408, f"nothing more of the body came for {limits.STALL_SECONDS:g} s; send it again", {"Connection": "close"}
        ) from None
