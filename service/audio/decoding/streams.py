"""Whether an MP3, Ogg or fragmented MP4 stream is whole. Their decoders stop at a cut without a word."""

import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

_KBIT_RATES = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
"""Of layer III, by whether it is MPEG-1."""
_SAMPLE_RATES = (44100, 48000, 32000, 0)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_CONVINCING_FRAMES = 3
_BYTES_SEARCHED = 16384
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](....)(....)", re.DOTALL)
_XING_WITHIN = 60
_ID3V1_BYTES = 128
_LONGEST_OGG_PAGE = 65307
_OGG_HEADER_BYTES = 27
_OGG_LAST_PAGE = 4
_OGG_SERIAL = slice(14, 18)
_MOST_BOXES = 1_000_000


@dataclass(frozen=True)
class Mp3:
    stated_samples: int | None
    """From its Xing header, padding included."""
    has_stated_size: bool
    ends_in_a_frame: bool


def after_id3(head: bytes) -> int:
    """Where the audio starts, behind any tag."""
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=False))


def find_mp3(file: BinaryIO, start: int, size: int) -> Mp3 | None:
    """None unless frames follow one another from `start`. Behind a tag, padding may come first."""
    file.seek(start)
    data = file.read(_BYTES_SEARCHED)
    first = len(data) - len(data.lstrip(b"\0")) if start else 0
    if _walk(data, first)[0] < _CONVINCING_FRAMES:
        return None
    file.seek(max(start, size - _BYTES_SEARCHED))
    tail = file.read()
    if tail[-_ID3V1_BYTES:].startswith(b"TAG"):
        tail, size = tail[:-_ID3V1_BYTES], size - _ID3V1_BYTES
    walks = (_walk(tail, sync.start()) for sync in _SYNC.finditer(tail))
    is_cut = any(count >= _CONVINCING_FRAMES and end > len(tail) for count, end in walks)
    if not (xing := _XING.search(data, first, first + _XING_WITHIN)):
        return Mp3(None, False, is_cut)
    samples = int.from_bytes(xing[1]) * (1152 if data[first + 1] & 8 else 576)
    return Mp3(samples, int.from_bytes(xing[2]) == size - start - first, is_cut)


def _walk(data: bytes, position: int) -> tuple[int, int]:
    """How many frames follow one another, and where the last one ends."""
    count = 0
    while _SYNC.match(data, position):
        if position + 3 > len(data):
            return count, position + 4
        version, settings = data[position + 1] >> 3 & 3, data[position + 2]
        rate, kbits = _SAMPLE_RATES[settings >> 2 & 3], _KBIT_RATES[version == 3][settings >> 4]
        if not (rate and kbits):
            break
        position += (144_000 if version == 3 else 72_000) * kbits * _RATE_DIVISORS[version] // rate
        position += settings >> 1 & 1
        count += 1
    return count, position


def _last_ogg_page(file: BinaryIO, size: int) -> bytes:
    file.seek(max(0, size - _LONGEST_OGG_PAGE - _ID3V1_BYTES))
    tail = file.read()
    return tail[tail.rfind(b"OggS\0") :]


def is_chained_ogg(file: BinaryIO, head: bytes, size: int) -> bool:
    """Whether it ends in another stream than it starts with, as files that were joined do."""
    return _last_ogg_page(file, size)[_OGG_SERIAL] != head[_OGG_SERIAL]


def ogg_ending(file: BinaryIO, size: int) -> Literal["whole", "unmarked", "cut"]:
    """Of its last page. A recorder that is stopped may leave that complete, but not marked as the last."""
    page = _last_ogg_page(file, size)
    if len(page) < _OGG_HEADER_BYTES:
        return "cut"
    body = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    if len(page) < body + sum(page[_OGG_HEADER_BYTES:body]):
        return "cut"
    return "whole" if page[5] & _OGG_LAST_PAGE else "unmarked"


def ends_in_a_fragment(file: BinaryIO, size: int) -> bool:
    """Of an MP4 file. One in fragments states no length but each fragment's own."""
    position, name, is_fragmented = 0, b"", False
    for _ in range(_MOST_BOXES):
        if position >= size:
            return is_fragmented and (name == b"moof" or (position > size and name != b"mfra"))
        file.seek(position)
        header = file.read(16)
        if len(header) < 8:
            return is_fragmented
        name, length = header[4:8], int.from_bytes(header[:4])
        if (length := int.from_bytes(header[8:]) if length == 1 else length) < 8 or not name.isalnum():
            break  # A last box may state no size, and a tag or padding may follow.
        is_fragmented |= name == b"moof"
        position += length
    return False
