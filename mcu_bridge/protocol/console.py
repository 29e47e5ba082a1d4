"""Tells a board's printf text from the remains of damaged frames."""

import re

from frontend_dsp.log_lines import without_colours

MAX_LINE_BYTES = 16384
# A run of printable bytes this long before a newline hardly ever occurs in binary data.
_CONVINCING_RUN = 16
_BINARY = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f\x7f\xf5-\xff]")
_PLAIN = bytes(range(0x20, 0x7F)) + b"\t\r\x1b"
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """`text` without colour codes and control characters, safe to show in a terminal."""
    return _CONTROL.sub("", without_colours(text))


class ConsoleFilter:
    """Is given all that lies outside intact frames, and returns the lines of text in it."""

    def __init__(self) -> None:
        self._line = b""
        self._earlier = b""
        """The start of the line, from before an intact frame interrupted it."""
        self._in_binary = False
        """Binary bytes have come since the last zero."""
        self._after_damage = False
        """What comes may be the rest of a frame that a false zero cut in two."""

    def push(self, data: bytes) -> list[str]:
        *ends, rest = data.split(b"\n")
        lines = []
        for end in ends:
            self._line += end
            lines += self._finish_line()
        self._line += rest
        if len(self._line) + len(self._earlier) > MAX_LINE_BYTES:
            lines += self._finish_line()
        return lines

    def delimiter(self) -> bool:
        """Note a zero byte. Returns whether binary bytes came before it."""
        was_binary = self._in_binary or bool(_BINARY.search(self._line))
        # One byte alone between two frames is line noise.
        if not was_binary and not self._after_damage and len(self._line) > 1:
            self._earlier += self._line
        self._line, self._in_binary = b"", False
        self._after_damage |= was_binary
        return was_binary

    def intact_frame(self) -> None:
        self._after_damage = False

    def flush(self) -> list[str]:
        """The unfinished line."""
        return self._finish_line() if self._line or self._earlier else []

    def _finish_line(self) -> list[str]:
        line, self._line = self._line, b""
        self._in_binary |= bool(_BINARY.search(line))
        if self._in_binary or self._after_damage:
            plain_tail = line[len(line.rstrip(_PLAIN)) :]
            if len(plain_tail) >= _CONVINCING_RUN:
                line = plain_tail if self._in_binary else line
                self._in_binary = self._after_damage = False
            elif self._in_binary or plain_tail != line or len(line) < 2:
                return []
        text = printable((self._earlier + line).decode(errors="replace"))
        self._earlier = b""
        return [text] if text.strip() else []
