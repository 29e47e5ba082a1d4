"""Where the audio ends in a file of chunks, as WAV and AIFF are, whatever its header states."""

import re
from typing import BinaryIO, Literal

ByteOrder = Literal["little", "big"]

MOST_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}|\(c\) ")
# What editors and taggers put behind the audio. Samples may look like a chunk, but hardly like one of these.
_KNOWN_TAIL = re.compile(rb"LIST|id3 |ID3[ \2-\4]|cue |smpl|bext|iXML|_PMX|JUNK|PEAK|APETAGEX|ANNO|NAME|MARK|COMT")
# Less than a sector of erased flash, or a line of text.
_JUNK_TAIL = re.compile(rb"\xff{1,4096}|[ -~\r\n]{0,200}\n")
_ID3V1_BYTES = 128
_TAIL_SEARCHED = 1 << 20
_MOST_PADDING = 4096


def chunk_at(file: BinaryIO, position: int, order: ByteOrder) -> tuple[bytes, int]:
    file.seek(position)
    header = file.read(8)
    return header[:4], int.from_bytes(header[4:], order)


def audio_end(file: BinaryIO, start: int, stated_end: int, size: int, order: ByteOrder) -> int:
    if stated_end == size:
        return size
    file.seek(max(start, size - _ID3V1_BYTES))
    if size - start >= _ID3V1_BYTES and file.read(3) == b"TAG":
        size -= _ID3V1_BYTES
    if stated_end <= size:
        # Not every writer pads an odd size.
        for end in {stated_end, stated_end + (stated_end - start) % 2}:
            file.seek(end)
            tail = file.read(_MOST_PADDING + 1)
            if _KNOWN_TAIL.match(tail) or _JUNK_TAIL.fullmatch(tail) or _only_chunks_follow(file, end, size, order):
                return stated_end
            # Whatever follows it: editors pad their own chunks in their own ways.
            name, length = chunk_at(file, end, order)
            if name.isalpha() and 0 < length <= size - end - 8:
                return stated_end
    first = max(start, size - _TAIL_SEARCHED)
    file.seek(first)
    for _, found in zip(range(MOST_CHUNKS), _KNOWN_TAIL.finditer(file.read(size - first)), strict=False):
        if _only_chunks_follow(file, first + found.start(), size, order):
            return first + found.start()
    return size


def _only_chunks_follow(file: BinaryIO, position: int, size: int, order: ByteOrder) -> bool:
    """Up to the file's end, or to the zeros that fill its last sector."""
    for _ in range(MOST_CHUNKS):
        file.seek(position)
        if size - position <= _MOST_PADDING and not any(file.read(max(0, size - position))):
            return True
        name, length = chunk_at(file, position, order)
        if not _CHUNK_NAME.fullmatch(name) or position + 8 + length > size:
            return False
        position += 8 + length + length % 2
    return False
