"""A file in memory that is never joined.

Once glibc has freed a block of many megabytes, it keeps the next such block for each thread that asks for one.
"""

import bisect
import io
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO, Literal

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class Pieces:
    def __init__(self, parts: Iterable[bytes]) -> None:
        self.parts = tuple(parts)
        self.starts = list(itertools.accumulate(map(len, self.parts), initial=0))
        """Of each part, and last the size of all."""

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        """As `Path.open`."""
        return io.BufferedReader(_Reader(self))


class _Reader(io.RawIOBase):
    def __init__(self, pieces: Pieces) -> None:
        self._parts, self._starts = pieces.parts, pieces.starts
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._starts[-1]}[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        if self._position >= self._starts[-1]:
            return 0
        index, room = bisect.bisect(self._starts, self._position) - 1, memoryview(buffer)
        data = memoryview(self._parts[index])[self._position - self._starts[index] :][: len(room)]
        room[: len(data)] = data
        self._position += len(data)
        return len(data)
