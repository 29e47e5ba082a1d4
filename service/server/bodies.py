"""Bounds on the bodies of requests. FastAPI alone would read JSON of any size, and wait for it for good."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import StorageError
from service.output_files import remedy
from service.server import limits

_IS_UPLOAD = "kwscope.is_upload"
_GOES_TO_DISK = "kwscope.goes_to_disk"
_WRITE_BYTES = 2**20


class BodyLimits:
    """A body is refused as it is read, so the refusal is an error like any other of its route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        stated, received, held, has_more = _stated_size(scope), 0, 0, True

        async def receive_within_limits() -> Message:
            nonlocal received, held, has_more
            if not has_more:  # A streamed answer listens for the client's leaving.
                return await receive()
            _check_size(stated, scope)
            message = await _unless_stalled(receive)
            has_more, size = message.get("more_body", False), len(message.get("body", b""))
            received += size
            _check_size(received, scope)
            if not scope.get(_GOES_TO_DISK):
                held += size
                self._held_bytes += size
            if held > limits.SMALL_BYTES and self._held_bytes > limits.MAX_HELD_BYTES:
                raise HTTPException(
                    429, f"over {limits.MAX_HELD_BYTES // 10**6} MB of uploads are waiting; send this one again later"
                )
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._held_bytes -= held


async def upload(request: Request) -> AsyncIterator[bytes]:
    """The body, once it is this request's turn to work on one."""
    request.scope[_IS_UPLOAD] = True
    body = b"".join([piece async for piece in _pieces(request)])
    async with request.app.state.upload_turns:
        yield body


@contextlib.asynccontextmanager
async def upload_on_disk(request: Request, folder: Path) -> AsyncIterator[IO[bytes]]:
    """As `upload`, for a large body. Its file has no name, so even a killed server leaves nothing behind."""
    request.scope[_GOES_TO_DISK] = True
    _check_size(stated := _stated_size(request.scope), request.scope)
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if stated > (free := shutil.disk_usage(folder).free):
                raise StorageError(
                    f"the upload has {stated // 10**6:,} MB and {folder} room for {free // 10**6:,}; free some space"
                )
            file = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            await _copy_body(request, file)
        except OSError as error:
            with contextlib.suppress(OSError):  # Closing writes what is buffered, and fails likewise.
                stack.close()
            raise StorageError(f"cannot hold the upload in {folder}: {error.strerror}; {remedy(error)}") from error
        async with request.app.state.upload_turns:
            yield file


async def _copy_body(request: Request, file: IO[bytes]) -> None:
    waiting = bytearray()
    async for piece in _pieces(request):
        waiting += piece
        if len(waiting) >= _WRITE_BYTES:
            await run_in_threadpool(file.write, waiting)
            waiting.clear()
    await run_in_threadpool(file.write, waiting)
    await run_in_threadpool(file.flush)


async def _pieces(request: Request) -> AsyncIterator[bytes]:
    try:
        async for piece in request.stream():
            yield piece
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut off; send it again") from None


def _stated_size(scope: Scope) -> int:
    return int(Headers(scope=scope).get("content-length", 0))


def _check_size(size: int, scope: Scope) -> None:
    if scope.get(_GOES_TO_DISK):
        if size > limits.MAX_ARCHIVE_BYTES:
            raise HTTPException(
                413, f"the upload is over the limit of {limits.MAX_ARCHIVE_BYTES // 10**9} GB; import it in parts"
            )
    elif scope.get(_IS_UPLOAD):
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
