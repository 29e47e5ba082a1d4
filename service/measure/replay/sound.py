"""Audio of which any stretch can be read at once, without the whole of it in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32, as_samples
from service.measure.replay.pieces import Pieces
from service.measure.replay.run_format import SAMPLE_BYTES, wav_header

_BLOCK_SAMPLES = 1 << 16
_HEADER_BYTES = len(wav_header(0, 0))
_RATE_FIELD = slice(24, 28)
_SIZE_FIELDS = (slice(4, 8), slice(40, 44))


@dataclass(frozen=True)
class Sound:
    """16-bit mono samples behind a `wav_header`."""

    source: Path | Pieces | bytes
    rate: int
    length: int

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def raw(self, start: int, stop: int) -> bytes:
        """Samples `start` to `stop` as they are stored, with silence outside the recording."""
        first, last = max(0, min(start, stop, self.length)), max(0, min(stop, self.length))
        with _opened(self.source) as file:
            file.seek(_HEADER_BYTES + first * SAMPLE_BYTES)
            data = file.read((last - first) * SAMPLE_BYTES)
        lead = bytes(max(0, min(0, stop) - start) * SAMPLE_BYTES)
        return (lead + data).ljust((stop - start) * SAMPLE_BYTES, b"\0")

    def samples(self, start: int, stop: int) -> Float32:
        return as_samples(np.frombuffer(self.raw(start, stop), "<i2").astype(np.int16, copy=False))

    def between(self, start: float, stop: float) -> Float32:
        """By seconds."""
        return self.samples(round(start * self.rate), round(stop * self.rate))

    def blocks(self, start: int, stop: int) -> Iterator[Float32]:
        for first in range(start, stop, _BLOCK_SAMPLES):
            yield self.samples(first, min(first + _BLOCK_SAMPLES, stop))


def plain_sound(source: Path | Pieces | bytes) -> Sound | None:
    """`source`, if it has the header that kwscope writes. A killed recorder leaves that short of the last audio."""
    with _opened(source) as file:
        header, size = bytearray(file.read(_HEADER_BYTES)), file.seek(0, io.SEEK_END)
    rate = int.from_bytes(header[_RATE_FIELD], "little") % 2**30
    expected = wav_header(rate, 0)
    for field in _SIZE_FIELDS:
        header[field] = expected[field]
    return Sound(source, rate, (size - _HEADER_BYTES) // SAMPLE_BYTES) if rate and header == expected else None


@contextmanager
def _opened(source: Path | Pieces | bytes) -> Iterator[BinaryIO]:
    if isinstance(source, bytes):
        yield io.BytesIO(source)
        return
    try:
        with source.open("rb") as file:
            yield file
    except OSError as error:
        raise AudioError(f"cannot read {source}: {error.strerror}; open the recording again") from error
