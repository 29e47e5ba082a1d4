"""Bytes to lines, however a firmware or a terminal ends and encodes them."""

import codecs
import re

from frontend_dsp.text_files import encoding_of
from mcu_bridge.protocol.console import MAX_LINE_BYTES

_ENDING = re.compile(r"[\r\n]")
_MARK_BYTES = 2
"""Too few for UTF-32, whose mark is also a likely start of quiet PCM."""


class LineSplitter:
    def __init__(self) -> None:
        self.is_utf16 = False
        """PowerShell saves a log so."""
        self._start = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._partial = ""

    def push(self, data: bytes) -> list[str]:
        """The lines that `data` completes, blank ones left out and overlong ones cut."""
        if self._decoder is None:
            data = self._start = self._start + data
            if len(data) < _MARK_BYTES:
                return []
            encoding = encoding_of(data[:_MARK_BYTES])
            self.is_utf16 = encoding == "utf-16"
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        *lines, partial = _ENDING.split(self._partial + self._decoder.decode(data))
        self._partial = partial[:MAX_LINE_BYTES]
        return [line[:MAX_LINE_BYTES] for line in lines if line]

    def flush(self) -> list[str]:
        partial, self._partial = self._partial, ""
        return [partial] if partial else []
