"""Decoding with FFmpeg's libraries: what phones and browsers record, and audio whose length no header states."""

import io
import itertools
from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.decoding.decoder import Unusable, ended_early, truncated

# An upload may name no other file or address, and its video is never decoded.
_CONFINED = {"protocol_whitelist": "none", "max_pixels": "1"}
_EXACTLY_TIMED = ("mov", "matroska")
# Encoders pad both ends, and containers round.
_SLACK_SECONDS = 0.25


class _Span:
    """A file without the tags around its audio."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._end, self._position = file, start, end - start, 0

    def read(self, size: int) -> bytes:
        if not 0 <= self._position < self._end:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(min(size, self._end - self._position))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._end)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


class FfmpegDecoder:
    def __init__(
        self,
        raw: BinaryIO,
        demuxer: str,
        end: int,
        *,
        start: int = 0,
        length: int | None = None,
        is_cut: bool = False,
        **demuxer_options: str,
    ) -> None:
        """`demuxer` is always named: left to guess, FFmpeg would follow playlists.

        It reads `raw` from `start` to `end`. What a file that `is_cut` states of its length is passed over.
        """
        try:
            self._container = av.open(
                _Span(raw, start, end), "r", demuxer, {**_CONFINED, **demuxer_options}, metadata_errors="ignore"
            )
        except av.FFmpegError:
            raise truncated("its header or index is missing or broken, as when a recorder is cut off") from None
        try:
            if not self._container.streams.audio:
                raise Unusable("holds no audio track; give a recording with sound")
            self._stream = self._container.streams.audio[0]
            self._seconds = 0.0
            decoded = self._decode()
            # Only a frame tells the true rate: HE-AAC doubles the stated one.
            if (first := next(decoded, None)) is None:
                raise truncated("no audio can be decoded from it")
        except BaseException:
            self.close()
            raise
        self._decoded = itertools.chain([first], decoded)
        self.rate: int = first.sample_rate
        stated = self._stated_seconds() if demuxer in _EXACTLY_TIMED and not is_cut else None
        self.length = round(stated * self.rate) if stated else length

    def _stated_seconds(self) -> float | None:
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        # A video track may go on for longer.
        is_alone = len(self._container.streams) == 1
        return self._container.duration / av.time_base if is_alone and self._container.duration else None

    def _decode(self) -> Iterator[av.AudioFrame]:
        failed = False
        try:
            for packet in self._container.demux(self._stream):
                if failed and packet.size:
                    break
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    failed = True  # Forgiven in the last packet alone, which a stopped recorder leaves unfinished.
                    continue
                for frame in frames:
                    assert isinstance(frame, av.AudioFrame)
                    # A recorder that was paused leaves a gap in the times.
                    self._seconds = max(self._seconds, frame.time or 0) + frame.samples / frame.sample_rate
                    yield frame
            else:
                return
        except (av.FFmpegError, IndexError):  # IndexError: a track that turns up in mid-file.
            pass
        raise truncated(f"it cannot be decoded after {self._seconds:.1f} s")

    def _as_floats(self) -> Iterator[Float32]:
        # Files that were joined may change their form on the way.
        for _, frames in itertools.groupby(self._decoded, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
            converter = av.AudioResampler("flt", rate=self.rate)
            for frame in itertools.chain(frames, [None]):
                try:
                    converted = converter.resample(frame)
                except av.FFmpegError:
                    raise Unusable("has a rate or channels that cannot be converted; save it as WAV") from None
                yield from (np.asarray(one.to_ndarray(), np.float32).reshape(one.samples, -1) for one in converted)

    def frames(self, size: int) -> Iterator[Float32]:
        for _, pieces in itertools.groupby(self._as_floats(), lambda piece: piece.shape[1]):
            yield from _in_blocks(pieces, size)
        if self.length and self._seconds < self.length / self.rate - _SLACK_SECONDS:
            raise ended_early(self._seconds, self.length / self.rate)

    def close(self) -> None:
        self._container.close()


def _in_blocks(pieces: Iterator[Float32], size: int) -> Iterator[Float32]:
    held, count = [], 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        if count >= size:
            joined, whole = np.concatenate(held), count - count % size
            yield from np.split(joined[:whole], whole // size)
            held, count = [joined[whole:]], count - whole
    if count:
        yield np.concatenate(held)
