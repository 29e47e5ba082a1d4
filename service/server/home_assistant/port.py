"""The port that `--wyoming` names, and the connections to it."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from typing import cast
from urllib.parse import urlsplit

from fastapi import FastAPI
from wyoming.error import Error

from frontend_dsp import KwscopeError
from service.server import limits
from service.server.connections import Connection
from service.server.guard import is_loopback
from service.server.home_assistant.reading import Refusal
from service.server.home_assistant.session import Session, encoded
from service.server.hosting import BACKLOG, bind, in_url


class WyomingPort:
    def __init__(self, uri: str) -> None:
        self._listener = bind(*_host_and_port(uri), flag="--wyoming")
        # Inherited. A stream may rest for hours, so only this finds a satellite that has lost its power.
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        address, port = self._listener.getsockname()[:2]
        self.uri = f"tcp://{in_url(address)}:{port}"
        self.is_private = is_loopback(address)

    @contextlib.asynccontextmanager
    async def serving(self, app: FastAPI) -> AsyncIterator[None]:
        conversations: set[asyncio.Task[None]] = set()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            conversations.add(task := asyncio.create_task(_converse(reader, writer, app)))
            task.add_done_callback(conversations.discard)

        server = await asyncio.start_server(accept, sock=self._listener, limit=limits.SMALL_BYTES, backlog=BACKLOG)
        try:
            yield
        finally:
            server.close()
            for task in conversations:
                task.cancel()
            await asyncio.gather(*conversations, return_exceptions=True)


async def _converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, app: FastAPI) -> None:
    transport = cast(asyncio.Transport, writer.transport)
    connection = Connection(transport, lambda reason: encoded(Error(reason, "busy")))
    try:
        with contextlib.suppress(OSError):  # The client has gone, or reads nothing.
            if not connection.is_refused:
                with connection.in_use():
                    try:
                        await Session(reader, writer, app.state.workbench, app.state.open_sockets).run()
                    except Refusal as refusal:
                        connection.refuse(encoded(Error(str(refusal), refusal.code)))
            # `connection` ends both of these waits.
            while await reader.read(limits.SMALL_BYTES):
                await asyncio.sleep(0)
            writer.close()
            await writer.wait_closed()
    finally:
        connection.forget()
        transport.abort()


def _host_and_port(uri: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(uri)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or "@" in parts.netloc)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None and is_bare:
            return parts.hostname, parts.port
    raise KwscopeError(f'"{uri[:80]}" is not an address for --wyoming; give tcp://HOST:PORT, as tcp://127.0.0.1:10400')
