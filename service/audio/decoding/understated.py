"""AIFF, AU and CAF files that hold more audio than their headers state. libsndfile would stop without a word."""

from dataclasses import dataclass
from typing import BinaryIO

from service.audio.decoding.chunks import MOST_CHUNKS, audio_end, chunk_at

_CAF_CHUNK_HEADER = 12


@dataclass(frozen=True)
class SizeField:
    """A big-endian count of the bytes from `start` on."""

    position: int
    width: int
    start: int
    stated_bytes: int
    true_bytes: int

    def mended(self, file: BinaryIO) -> bytes:
        """The whole file, with the true count."""
        file.seek(0)
        before = file.read(self.position)
        file.seek(self.position + self.width)
        return before + min(self.true_bytes, 256**self.width - 1).to_bytes(self.width) + file.read()


def find_understated_size(file: BinaryIO, head: bytes, size: int) -> SizeField | None:
    if head.startswith(b"FORM") and head[8:12] in (b"AIFF", b"AIFC"):
        field = _of_aiff(file, size)
    elif head.startswith(b"caff"):
        field = _of_caf(file, size)
    elif head.startswith(b".snd"):
        start, stated = int.from_bytes(head[4:8]), int.from_bytes(head[8:12])
        field = SizeField(8, 4, start, stated, audio_end(file, start, start + stated, size, "big") - start)
    else:
        return None
    return field if field and field.true_bytes > field.stated_bytes else None


def _of_aiff(file: BinaryIO, size: int) -> SizeField | None:
    start = 12
    for _ in range(MOST_CHUNKS):
        name, stated = chunk_at(file, start, "big")
        if (start := start + 8) > size:
            break
        if name == b"SSND":
            return SizeField(start - 4, 4, start, stated, audio_end(file, start, start + stated, size, "big") - start)
        start += stated + stated % 2
    return None


def _of_caf(file: BinaryIO, size: int) -> SizeField | None:
    start = 8
    for _ in range(MOST_CHUNKS):
        name, stated = _caf_chunk_at(file, start)
        start += _CAF_CHUNK_HEADER
        if (end := start + stated) >= size:
            break
        if name == b"data":
            for following in (end, end + 1):  # libsndfile pads an odd size.
                name, length = _caf_chunk_at(file, following)
                if name.isalpha() and length <= size - following:
                    return None
            return SizeField(start - 8, 8, start, stated, audio_end(file, start, end, size, "big") - start)
        start = end
    return None


def _caf_chunk_at(file: BinaryIO, position: int) -> tuple[bytes, int]:
    file.seek(position)
    header = file.read(_CAF_CHUNK_HEADER)
    return header[:4], int.from_bytes(header[4:])
