"""Bounds on what a websocket sends, applied before it is parsed: its size, the memory of all clients', and pings."""

import asyncio
import gc
import time
from collections.abc import Callable
from typing import ClassVar

from websockets.frames import Close, CloseCode, Frame, Opcode

from service.server import limits
from service.server.connections import Connection
from service.server.flow import Pace
from service.server.frames import FrameCounter, Tally, plain_message

# A slice is parsed without a break, and a message may be as short as six bytes.
_SLICE_BYTES = 2048

Shortcut = Callable[[bytes], bool]
"""Takes a binary message at once, or declines it and leaves it to the handler."""


class Intake:
    """uvicorn reads no more from a socket while a message of it waits, so at most one read is left unparsed."""

    _all_held: ClassVar[int] = 0
    _abandoned: ClassVar[int] = 0

    def __init__(self, connection: Connection, parse: Callable[[bytes], None]) -> None:
        self.connection = connection
        self.pace = Pace()
        self.shortcut: Shortcut | None = None
        self.handler_listens = False
        """Whether it has done with every message that it took, so that a shortcut overtakes none."""
        self._parse: Callable[[bytes], None] | None = parse
        self._frames = FrameCounter()
        self._unparsed = bytearray()
        self._has_handler = False
        self._held = self._in_use = self._waiting = self._unsent = 0
        self._quiet_at = 0.0
        """When the pings so far would have ended, at the allowed pace."""

    def add(self, data: bytes) -> None:
        if not self.connection.is_refused and (taken := self._take_shortcut(data)) < len(data):
            self._unparsed += data[taken:]
            self._advance()

    def handler_began(self) -> None:
        self._has_handler = True

    def handler_took(self, size: int) -> None:
        """A handler holds each message until it has the next."""
        self._hold(-self._in_use)
        self._in_use = size
        self._waiting -= 1
        self._advance()

    def handler_ended(self) -> None:
        self._has_handler = False
        self._advance()
        self._free_if_over()

    def client_left(self) -> None:
        self._parse = None
        self._unparsed.clear()
        self._free_if_over()

    def _take_shortcut(self, data: bytes) -> int:
        """Returns the bytes taken. The parser, uvicorn's queue and the handler's task cost more than the audio does."""
        is_next = self.handler_listens and not (self._waiting or self._unparsed) and self._frames.is_between_messages
        # Only its next message makes a handler let go of a large one.
        if not (self.shortcut and is_next) or self._in_use > limits.SMALL_BYTES:
            return 0
        taken = 0
        while (message := plain_message(data, taken)) and self.pace.admits_at_once() and self.shortcut(message[0]):
            taken = message[1]
            self._quiet_at -= 1 / limits.PINGS_PER_SECOND
        return taken

    def _advance(self) -> None:
        transport = self.connection.transport
        while (
            self._parse and self._unparsed and not (self._has_handler and self._waiting) and not transport.is_closing()
        ):
            data = bytes(self._unparsed[:_SLICE_BYTES])
            del self._unparsed[:_SLICE_BYTES]
            if refusal := self._refusal(tally := self._frames.count(data)):
                self._unparsed.clear()
                self.connection.refuse(Frame(Opcode.CLOSE, refusal.serialize()).serialize(mask=False))
                return
            self._waiting += tally.messages
            before = transport.get_write_buffer_size()
            self._parse(data)
            if not transport.is_closing():  # What parsing writes is pongs.
                self._unsent = min(self._unsent, before) + transport.get_write_buffer_size() - before

    def _refusal(self, tally: Tally) -> Close | None:
        self._hold(tally.message_bytes)
        # A ping may go with each message that is used, since those are paced.
        chatter = tally.chatter + (-tally.messages if self._has_handler else tally.messages)
        now = time.monotonic()
        self._quiet_at = max(self._quiet_at, now) + chatter / limits.PINGS_PER_SECOND
        if tally.longest > limits.MAX_MESSAGE_BYTES:
            reason = (
                f"a message of {tally.longest} bytes exceeds limit of {limits.MAX_MESSAGE_BYTES}; send smaller pieces"
            )
            return Close(CloseCode.MESSAGE_TOO_BIG, reason)
        if tally.longest > limits.SMALL_BYTES and Intake._all_held > limits.MAX_HELD_BYTES:
            reason = f"over {limits.MAX_HELD_BYTES // 10**6} MB of large messages are waiting; send smaller pieces"
            return Close(CloseCode.TRY_AGAIN_LATER, reason)
        if self._quiet_at > now + 1:
            reason = f"over {limits.PINGS_PER_SECOND} pings or tiny fragments a second; send fewer"
            return Close(CloseCode.POLICY_VIOLATION, reason)
        if self._unsent > limits.MAX_UNSENT_BYTES:
            reason = f"over {limits.MAX_UNSENT_BYTES // 2**20} MiB of pongs were left unread; read them"
            return Close(CloseCode.POLICY_VIOLATION, reason)
        return None

    def _hold(self, size: int) -> None:
        self._held += size
        Intake._all_held += size

    def _free_if_over(self) -> None:
        if self._parse or self._has_handler:
            return
        # uvicorn's parser is a reference cycle, and the collector counts objects, not the megabytes of half a message.
        Intake._abandoned += self._held
        self._hold(-self._held)
        if Intake._abandoned > limits.MAX_MESSAGE_BYTES:
            Intake._abandoned = 0
            asyncio.get_running_loop().call_later(0.01, gc.collect)  # Once the handler's task has let go of it.
