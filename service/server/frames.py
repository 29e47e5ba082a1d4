"""Follows the heads of a websocket's frames (RFC 6455, 5.2). uvicorn reports nothing until a message is whole."""

from dataclasses import dataclass

from websockets.frames import apply_mask  # type: ignore[attr-defined]  # It is in C where the wheel has that.

_FINAL, _CONTROL, _BINARY, _MASKED = 0x80, 0x08, 0x02, 0x80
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
        self._is_in_message = False

    @property
    def is_between_messages(self) -> bool:
        return not (self._head or self._payload_left or self._is_in_message)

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
                self._is_in_message = True
                self._arriving += size
                tally.message_bytes += size
                tally.longest = max(tally.longest, self._arriving + self._payload_left)
            if self._flags == _FINAL and not self._payload_left:
                tally.messages += 1
                self._arriving, self._is_in_message = 0, False
        self._head = data[at:]
        return tally


def plain_message(data: bytes, at: int) -> tuple[bytes, int] | None:
    """The payload of the frame that begins `at`, and where it ends, if that is all of a binary message under 64 KiB."""
    if len(data) < at + 2 or data[at] != _FINAL | _BINARY or not _MASKED <= data[at + 1] < _MASKED | 127:
        return None
    length, mask = data[at + 1] & ~_MASKED, at + 2
    if length == 126:
        length, mask = int.from_bytes(data[mask : mask + 2]), mask + 2
    end = mask + 4 + length
    return (apply_mask(data[mask + 4 : end], data[mask : mask + 4]), end) if end <= len(data) else None
