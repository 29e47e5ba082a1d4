"""Holding a sender back: to the allowed pace of messages, and to the room in its stream."""

import asyncio
import contextlib
import time

from service.live.inbox import Inbox
from service.server import limits
from service.sources.source import Block

PIECE_SECONDS = 0.5
"""A long message goes to its stream in blocks of this length."""
_BURST_SECONDS = 0.02


class Pace:
    def __init__(self) -> None:
        self._due = 0.0

    def delay(self) -> float:
        """The seconds until one more message may be taken."""
        now = time.monotonic()
        self._due = max(self._due, now - _BURST_SECONDS) + 1 / limits.MESSAGES_PER_SECOND
        return max(0.0, self._due - now)


class PatientSender:
    """Puts audio into an inbox from the event loop, and drops none."""

    def __init__(self, inbox: Inbox) -> None:
        loop, has_room = asyncio.get_running_loop(), asyncio.Event()

        def on_room() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(has_room.set)

        self._inbox, self._has_room, self._on_room = inbox, has_room, on_room

    async def put(self, block: Block) -> None:
        self._has_room.clear()
        while len(block.samples) and not self._inbox.put(block, self._on_room):
            await self._has_room.wait()
            self._has_room.clear()
