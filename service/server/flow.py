"""Holding a sender back: to the allowed pace of messages, and to the room in its stream."""

import asyncio
import time
from functools import partial

from service.live.hub import call_on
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
        self._due = self._next_due(now)
        return max(0.0, self._due - now)

    def admits_at_once(self) -> bool:
        """Whether one more message may be taken now. Only then does it count."""
        now = time.monotonic()
        if (due := self._next_due(now)) <= now:
            self._due = due
        return due <= now

    def _next_due(self, now: float) -> float:
        return max(self._due, now - _BURST_SECONDS) + 1 / limits.MESSAGES_PER_SECOND


class PatientSender:
    """Puts audio into an inbox from the event loop, and drops none."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._has_room = inbox, asyncio.Event()
        self._on_room = partial(call_on, asyncio.get_running_loop(), self._has_room.set)

    async def put(self, block: Block) -> None:
        self._has_room.clear()
        while len(block.samples) and not self._inbox.put(block, self._on_room):
            await self._has_room.wait()
            self._has_room.clear()
