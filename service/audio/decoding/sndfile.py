"""Decoding with libsndfile, for the files that it knows and whose headers hold."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from typing import BinaryIO

import soundfile

from frontend_dsp.arrays import Float32
from service.audio.decoding.decoder import Unusable, ended_early, truncated

# libsndfile quietly reads what is left of a cut file; only its log tells.
_DATA_SIZE_MISMATCH = re.compile(
    r"^\s*(?:data|SSND|BODY|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_SAID_TO_BE_CUT = re.compile(r"File seems to be truncated|Seems to be a truncated file|Data length \d+ should be")
PLACEHOLDER_SIZE = 0x7F000000
"""A recorder that writes to a pipe cannot know the length, and states about 2 GB or more."""
_UNKNOWN_LENGTH = 1 << 60
# Of a SPHERE file's stated length, libsndfile does not even log anything.
_SPHERE_LENGTH = re.compile(rb"\ANIST_1A\n.*?\nsample_count -i (\d{1,18})\s", re.DOTALL)
_MOST_VALUES_AT_ONCE = 1 << 22


class UnknownFormat(Unusable):
    """libsndfile cannot open it; the message is its reason alone."""


class _Forgiving:
    """A damaged header can send libsndfile before the start, and an error in its callback prints a traceback."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.read, self.tell = file.read, file.tell

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> None:
        with contextlib.suppress(OSError, ValueError, OverflowError):
            self._file.seek(offset, whence)


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which restarts a lossy decoder."""
        return False


class SndfileDecoder:
    def __init__(self, raw: BinaryIO, head: bytes) -> None:
        raw.seek(0)
        try:
            self._file = _ForwardOnly(_handle(raw))
        except (soundfile.SoundFileError, TypeError) as error:  # TypeError: a .raw name on Windows.
            raise UnknownFormat(getattr(error, "error_string", "it has no header").rstrip(".")) from None
        self.rate: int = self._file.samplerate
        self.length: int | None = self._file.frames if self._file.frames < _UNKNOWN_LENGTH else None
        if sign := self._sign_of_a_cut(head):
            self.close()
            raise truncated(sign)

    def _sign_of_a_cut(self, head: bytes) -> str | None:
        file = self._file
        sizes = _DATA_SIZE_MISMATCH.search(file.extra_info)
        if sizes and int(sizes[2]) + 1 < int(sizes[1]) < PLACEHOLDER_SIZE:
            return f"its header promises {sizes[1]} bytes of audio and {sizes[2]} are there"
        if _SAID_TO_BE_CUT.search(file.extra_info):
            return "it is shorter than its header says"
        # Some writers count the samples of all channels together.
        if (stated := _SPHERE_LENGTH.match(head)) and file.frames < int(stated[1]) != file.frames * file.channels:
            return f"its header promises {int(stated[1])} samples and {file.frames} are there"
        return None

    def frames(self, size: int) -> Iterator[Float32]:
        total = 0
        size = max(1, min(size, _MOST_VALUES_AT_ONCE // self._file.channels))
        while True:
            try:
                block = self._file.read(size, dtype="float32", always_2d=True)
            except soundfile.SoundFileError:
                raise truncated(f"it cannot be decoded after {total / self.rate:.1f} s") from None
            if not len(block):
                break
            total += len(block)
            yield block
        if total and self.length and total < self.length * 0.999:
            raise ended_early(total / self.rate, self.length / self.rate)

    def close(self) -> None:
        self._file.close()


def _handle(raw: BinaryIO) -> _Forgiving | str | int:
    """libsndfile reads a real file by itself: a Ctrl-C inside a Python callback would be lost."""
    if isinstance(raw, io.BytesIO):
        return _Forgiving(raw)
    # A DLL cannot use our descriptors. Elsewhere one keeps libsndfile from guessing a format by the name.
    return str(raw.name) if sys.platform == "win32" else os.dup(raw.fileno())
