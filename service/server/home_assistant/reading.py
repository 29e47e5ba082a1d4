"""Events from a client, within the limits.

The package's own reader takes malformed JSON for the end of the stream, and holds a payload of any stated length.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from frontend_dsp import KwscopeError
from service.models.spec import describe_invalid
from service.server import limits

_PIECE_BYTES = 1 << 16
_OBJECT = TypeAdapter(dict[str, Any])

Length = Annotated[int, Field(ge=0)]


class Refusal(KwscopeError):
    """The client is told, and its connection is closed."""

    def __init__(self, text: str, code: str = "invalid-event") -> None:
        super().__init__(text)
        self.code = code


class Fields(BaseModel):
    """Checked JSON. What is not named here is ignored."""

    model_config = ConfigDict(strict=True, frozen=True)

    @classmethod
    def of(cls, head: "Head") -> Self:
        try:
            return cls.model_validate(head.data or {})
        except ValidationError as error:
            raise Refusal(f"{head.type} has wrong data: {describe_invalid(error.errors()[:3])}") from None


class Head(Fields):
    """An event without its payload."""

    type: str
    data: dict[str, Any] | None = None
    data_length: Length | None = None
    payload_length: Length | None = None


class EventReader:
    """Raises `EOFError` when the client has sent its last byte."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        """The limit of `stream` is that of a header."""
        self._stream = stream
        self._unread = 0

    async def next(self, *, may_rest: bool) -> Head:
        """What is left of the last payload is skipped. With `may_rest`, the client may take its time to begin."""
        async for _ in self.payload():
            pass
        try:
            async with asyncio.timeout(None if may_rest else limits.STALL_SECONDS):
                first = await self._stream.readexactly(1)
            async with asyncio.timeout(limits.STALL_SECONDS):
                head = await self._read_head(first)
        except TimeoutError:
            raise _stalled() from None
        except asyncio.LimitOverrunError:
            raise Refusal(f"a header exceeds the limit of {limits.SMALL_BYTES} bytes; send less", "too-big") from None
        except ValidationError as error:
            reason = describe_invalid(error.errors()[:3])
            raise Refusal(f"that is no Wyoming event ({reason}); send a line of JSON with a type") from None
        self._unread = head.payload_length or 0
        return head

    async def payload(self, piece_bytes: int = _PIECE_BYTES) -> AsyncIterator[bytes]:
        """The last event's, as it arrives, so that a long one takes no memory."""
        while self._unread:
            try:
                async with asyncio.timeout(limits.STALL_SECONDS):
                    piece = await self._stream.read(min(self._unread, piece_bytes, _PIECE_BYTES))
            except TimeoutError:
                raise _stalled() from None
            if not piece:
                raise EOFError
            self._unread -= len(piece)
            yield piece

    async def _read_head(self, first: bytes) -> Head:
        head = Head.model_validate_json(first if first == b"\n" else first + await self._stream.readuntil())
        for name, length, most in (
            ("data", head.data_length, limits.SMALL_BYTES),
            ("a payload", head.payload_length, limits.MAX_MESSAGE_BYTES),
        ):
            if length and length > most:
                raise Refusal(f"{name} of {length} bytes exceeds the limit of {most}; send smaller pieces", "too-big")
        if not head.data_length:
            return head
        more = _OBJECT.validate_json(await self._stream.readexactly(head.data_length))
        return head.model_copy(update={"data": {**(head.data or {}), **more}})


def _stalled() -> Refusal:
    return Refusal(f"no whole event came for {limits.STALL_SECONDS:g} s; connect again when there is one", "stalled")
