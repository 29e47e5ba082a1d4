"""The server's event loop on Windows, where asyncio's default, the Proactor loop, will not do.

That one closes the listener when a client drops while connecting (python/cpython#93821), and garbles a stream whose
reading is paused and resumed in quick turns, as a fast websocket sender's is.
"""

import asyncio
import errno
import selectors
import time
from typing import Any

# Windows Python's select() takes 512 sockets at most.
_MOST_SOCKETS = 500
_POLL_SECONDS = 0.005


class _SelectorInTurns(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if len(self.get_map()) <= _MOST_SOCKETS:
            return super().select(timeout)
        keys, ready = list(self.get_map().values()), []
        for start in range(0, len(keys), _MOST_SOCKETS):
            with selectors.SelectSelector() as part:
                for key in keys[start : start + _MOST_SOCKETS]:
                    part.register(key.fileobj, key.events, key.data)
                ready += part.select(0)
        if not ready and timeout != 0:
            time.sleep(_POLL_SECONDS)
        return ready


class WindowsLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__(_SelectorInTurns())

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """Windows reports a client that has dropped as an error of accept(), for which asyncio prints a traceback."""
        error = context.get("exception")
        if not (isinstance(error, ConnectionError) or getattr(error, "errno", None) == errno.ENOTCONN):
            super().default_exception_handler(context)
