"""An event loop for Windows whose listener outlives a client that drops while connecting.

asyncio's own closes the listener then (python/cpython#93821). Its other loop would stop at 512 sockets.
"""

import asyncio
import contextlib
import socket
import sys
from typing import Any

assert sys.platform == "win32"

# A network error, a name that is gone, a timeout, an abort, and Winsock's aborted, reset and not connected.
_CLIENT_HAS_GONE = {59, 64, 121, 1236, 10053, 10054, 10057}


def _client_has_gone(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.winerror in _CLIENT_HAS_GONE


class _Proactor(asyncio.IocpProactor):
    def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
        return asyncio.ensure_future(self._accept_one_that_stays(listener))

    async def _accept_one_that_stays(self, listener: socket.socket) -> Any:
        while True:
            # A fault of the listener itself is raised at once. One that comes later is that client's.
            with contextlib.suppress(ConnectionError):
                client = super().accept(listener)
                with contextlib.suppress(OSError):
                    return await client
            await asyncio.sleep(0)


class WindowsLoop(asyncio.ProactorEventLoop):
    def __init__(self) -> None:
        super().__init__(_Proactor())

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """asyncio would print a traceback for each such client, and for one that resets a connection as it closes."""
        if not _client_has_gone(context.get("exception")):
            super().default_exception_handler(context)
