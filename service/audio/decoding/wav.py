"""Where a WAV file's audio really ends. Firmware often writes the header's size wrongly, or never."""

from dataclasses import dataclass
from typing import BinaryIO

from service.audio.decoding.chunks import MOST_CHUNKS, ByteOrder, audio_end, chunk_at

_ORDERS: dict[bytes, ByteOrder] = {b"RIFF": "little", b"RIFX": "big", b"RF64": "little"}
_LARGEST_SIZE = 2**32 - 1


@dataclass(frozen=True)
class WavData:
    header_start: int
    """Behind any tag."""
    start: int
    stated_bytes: int
    true_bytes: int
    bytes_a_second: int
    frame_bytes: int
    is_compressed: bool
    order: ByteOrder


def find_wav_data(file: BinaryIO, header_start: int, size: int) -> WavData | None:
    """None for another kind of file, or one whose chunks lead to no audio."""
    file.seek(header_start)
    head = file.read(12)
    if (order := _ORDERS.get(head[:4])) is None or head[8:12] != b"WAVE":
        return None
    position, form, long_size = header_start + 12, b"", None
    for _ in range(MOST_CHUNKS):
        name, stated = chunk_at(file, position, order)
        position += 8
        if position > size:
            break
        if name == b"fmt ":
            form = file.read(16)
        elif name == b"ds64" and head.startswith(b"RF64"):
            long_size = int.from_bytes(file.read(16)[8:], order)
        elif name == b"data":
            stated = stated if long_size is None else long_size
            channels, rate, frame_bytes, bits = (
                int.from_bytes(form[first:end], order) for first, end in ((2, 4), (4, 8), (12, 14), (14, 16))
            )
            frame_bytes = frame_bytes or channels * bits // 8
            is_compressed = frame_bytes != channels * bits // 8
            bytes_a_second = int.from_bytes(form[8:12], order) if is_compressed else rate * frame_bytes
            if not (frame_bytes and bytes_a_second):
                break
            true = audio_end(file, position, position + stated, size, order) - position
            if long_size is not None and true < stated:
                break  # A cut RF64 file is left to libsndfile, and refused.
            return WavData(header_start, position, stated, true, bytes_a_second, frame_bytes, is_compressed, order)
        position += stated + stated % 2
    return None


def with_true_size(file: BinaryIO, wav: WavData) -> bytes:
    """The file up to the end of its audio, under a plain header that holds."""
    file.seek(wav.header_start)
    header_bytes = wav.start - wav.header_start
    content = bytearray(file.read(min(header_bytes + wav.true_bytes, _LARGEST_SIZE)))
    content[:8] = (b"RIFX" if wav.order == "big" else b"RIFF") + (len(content) - 8).to_bytes(4, wav.order)
    content[header_bytes - 4 : header_bytes] = (len(content) - header_bytes).to_bytes(4, wav.order)
    return bytes(content)
