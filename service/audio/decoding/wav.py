"""Where a WAV file's audio really ends. Firmware often writes the header's size wrongly, or never."""

import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

ByteOrder = Literal["little", "big"]

_ORDERS: dict[bytes, ByteOrder] = {b"RIFF": "little", b"RIFX": "big"}
_MOST_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
# What editors and taggers put behind the audio. Samples may look like a chunk, but hardly like one of these.
_KNOWN_TAIL = re.compile(rb"LIST|id3 |ID3[ \2-\4]|cue |smpl|bext|iXML|_PMX|JUNK|PEAK|APETAGEX")
# Less than a sector of erased flash, or a line of text.
_JUNK_TAIL = re.compile(rb"\xff{1,4096}|[ -~\r\n]{0,200}\n")
_ID3V1_BYTES = 128
_TAIL_SEARCHED = 1 << 20
_MOST_PADDING = 4096
_LARGEST_SIZE = 2**32 - 1


@dataclass(frozen=True)
class WavData:
    start: int
    stated_bytes: int
    true_bytes: int
    bytes_a_second: int
    frame_bytes: int
    is_compressed: bool
    order: ByteOrder


def find_wav_data(file: BinaryIO, head: bytes, size: int) -> WavData | None:
    """None for another kind of file, or one whose chunks lead to no audio."""
    if (order := _ORDERS.get(head[:4])) is None or head[8:12] != b"WAVE":
        return None
    position, form = 12, b""
    for _ in range(_MOST_CHUNKS):
        name, stated = _chunk_at(file, position, order)
        position += 8
        if position > size:
            break
        if name == b"fmt ":
            form = file.read(16)
        elif name == b"data":
            channels, rate, frame_bytes, bits = (
                int.from_bytes(form[first:end], order) for first, end in ((2, 4), (4, 8), (12, 14), (14, 16))
            )
            frame_bytes = frame_bytes or channels * bits // 8
            is_compressed = frame_bytes != channels * bits // 8
            bytes_a_second = int.from_bytes(form[8:12], order) if is_compressed else rate * frame_bytes
            if not (frame_bytes and bytes_a_second):
                break
            true = _audio_end(file, position, position + stated, size, order) - position
            return WavData(position, stated, true, bytes_a_second, frame_bytes, is_compressed, order)
        position += stated + stated % 2
    return None


def with_true_size(file: BinaryIO, wav: WavData) -> bytes:
    """The file up to the end of its audio, under a header that holds."""
    file.seek(0)
    content = bytearray(file.read(wav.start + min(wav.true_bytes, _LARGEST_SIZE - wav.start)))
    content[4:8] = (len(content) - 8).to_bytes(4, wav.order)
    content[wav.start - 4 : wav.start] = (len(content) - wav.start).to_bytes(4, wav.order)
    return bytes(content)


def _chunk_at(file: BinaryIO, position: int, order: ByteOrder) -> tuple[bytes, int]:
    file.seek(position)
    header = file.read(8)
    return header[:4], int.from_bytes(header[4:], order)


def _audio_end(file: BinaryIO, start: int, stated_end: int, size: int, order: ByteOrder) -> int:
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
            name, length = _chunk_at(file, end, order)
            if name.isalpha() and 0 < length <= size - end - 8:
                return stated_end
    first = max(start, size - _TAIL_SEARCHED)
    file.seek(first)
    for _, found in zip(range(_MOST_CHUNKS), _KNOWN_TAIL.finditer(file.read(size - first)), strict=False):
        if _only_chunks_follow(file, first + found.start(), size, order):
            return first + found.start()
    return size


def _only_chunks_follow(file: BinaryIO, position: int, size: int, order: ByteOrder) -> bool:
    """Up to the file's end, or to the zeros that fill its last sector."""
    for _ in range(_MOST_CHUNKS):
        file.seek(position)
        if size - position <= _MOST_PADDING and not any(file.read(max(0, size - position))):
            return True
        name, length = _chunk_at(file, position, order)
        if not _CHUNK_NAME.fullmatch(name) or position + 8 + length > size:
            return False
        position += 8 + length + length % 2
    return False
