"""Messages to websocket clients. Each client has its own bounded queue, so a stalled one delays nobody."""

import asyncio
import contextlib
import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Message = Mapping[str, Any]
QUEUE_LIMIT = 1024
_ENCODER = json.JSONEncoder(separators=(",", ":"))


class Mailbox:
    """One client's queue. It lives on the event loop; only `post` may be called from other threads."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: deque[tuple[str | None, bool]] = deque()
        self._has_mail = asyncio.Event()
        self.overflowed = asyncio.Event()
        """Set when the client has not read even the messages that are never dropped."""

    def post(self, message: Message | None) -> None:
        """Queue a message that is never dropped; None says that no more will come."""
        call_on(self._loop, self.add, None if message is None else encode(message), False)

    def add(self, text: str | None, droppable: bool) -> None:
        if len(self._queue) >= QUEUE_LIMIT:
            self._queue = deque(entry for entry in self._queue if not entry[1])
            if len(self._queue) >= QUEUE_LIMIT * 3 // 4:
                self._queue.clear()
                self.overflowed.set()
        if not self.overflowed.is_set():
            self._queue.append((text, droppable))
            self._has_mail.set()

    async def next(self) -> str | None:
        while not self._queue:
            self._has_mail.clear()
            await self._has_mail.wait()
        return self._queue.popleft()[0]


class Hub:
    def __init__(self) -> None:
        self._mailboxes: set[Mailbox] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def listeners(self) -> int:
        return len(self._mailboxes)

    @contextlib.contextmanager
    def subscription(self) -> Iterator[Mailbox]:
        self._loop = asyncio.get_running_loop()
        mailbox = Mailbox()
        self._mailboxes.add(mailbox)
        try:
            yield mailbox
        finally:
            self._mailboxes.discard(mailbox)

    def publish(self, message: Message, *, droppable: bool = False) -> None:
        """From any thread. Plots are `droppable`: a client that lags loses them first."""
        if self._mailboxes and self._loop:
            call_on(self._loop, self._deliver, encode(message), droppable)

    def _deliver(self, text: str, droppable: bool) -> None:
        for mailbox in self._mailboxes:
            mailbox.add(text, droppable)


def encode(message: Message) -> str:
    return _ENCODER.encode(message)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def call_on(loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *arguments: object) -> None:
    """From any thread, and in order. Only another thread pays for waking the loop."""
    if running_loop() is loop:
        loop.call_soon(callback, *arguments)
        return
    with contextlib.suppress(RuntimeError):  # The loop has closed: nobody is left to tell.
        loop.call_soon_threadsafe(callback, *arguments)
