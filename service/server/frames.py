"""Follows the heads of a websocket's frames (RFC 6455, 5.2). uvicorn reports nothing until a message is whole."""

from dataclasses import dataclass

_FINAL, _CONTROL, _MASKED = 0x80, 0x08, 0x80
_LENGTH_BYTES = {126: 2, 127: 8}
# Below this, a waiting fragment takes several times its size in memory.
_TINY_BYTES = 32


@dataclass(slots=True)
class Tally:
    """Of one piece of the stream."""

    message_bytes: int = 0
    messages: int = 0
    """That ended in it."""
    chatter: int = 0
    """Short frames that end no message: pings, pongs and tiny fragments."""
    longest: int = 0
    """The most bytes that a message has announced."""


class FrameCounter:
    def __init__(self) -> None:
        self._arriving = 0
        """Bytes that have come of the unfinished message."""
        self._head = b""
        self._flags = self._payload_left = 0

    def count(self, data: bytes) -> Tally:
        tally, data, at = Tally(), self._head + data, 0
        while at < len(data):
            if not self._payload_left:
                if len(data) < at + 2:
                    break
                length = data[at + 1] & ~_MASKED
                length_end = at + 2 + _LENGTH_BYTES.get(length, 0)
                head_end = length_end + (4 if data[at + 1] & _MASKED else 0)
                if len(data) < head_end:
                    break
                self._flags = data[at] & (_FINAL | _CONTROL)
                self._payload_left = int.from_bytes(data[at + 2 : length_end]) if length in _LENGTH_BYTES else length
                tally.chatter += bool(self._flags & _CONTROL) or (not self._flags and self._payload_left < _TINY_BYTES)
                at = head_end
            size = min(self._payload_left, len(data) - at)
            at += size
            self._payload_left -= size
            if not self._flags & _CONTROL:
                self._arriving += size
                tally.message_bytes += size
                tally.longest = max(tally.longest, self._arriving + self._payload_left)
            if self._flags == _FINAL and not self._payload_left:
                tally.messages += 1
                self._arriving = 0
        self._head = data[at:]
        return tally
