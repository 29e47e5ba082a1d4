"""Choosing a file's decoder by its content."""

import io
import re
from collections.abc import Callable
from typing import Any, BinaryIO

from frontend_dsp.file_kinds import AUDIO, kind_of
from service.audio.decoding.bare import BARE_SUFFIXES, HOW_TO_STATE, BarePcm
from service.audio.decoding.decoder import Decoder, Unusable, truncated
from service.audio.decoding.sndfile import PLACEHOLDER_SIZE, SndfileDecoder, UnknownFormat
from service.audio.decoding.streams import Mp3, after_id3, ends_in_a_fragment, find_mp3, is_chained_ogg, ogg_ending
from service.audio.decoding.understated import find_understated_size
from service.audio.decoding.wav import WavData, find_wav_data, with_true_size

Warn = Callable[[str], None]
"""Is given a predicate, which awaits the file's name."""

_HEAD_BYTES = 1024
_DEMUXERS = {"mov": rb"....ftyp", "matroska": rb"\x1aE\xdf\xa3", "amr": rb"#!AMR", "asf": rb"0&\xb2u\x8ef"}
_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
_MPEG_LAYER_2 = re.compile(rb"\xff[\xf4\xf5\xfc\xfd]")


def open_decoder(raw: BinaryIO, suffix: str, pcm: BarePcm | None, warn: Warn) -> Decoder:
    """`pcm` is how to read a file that has no header."""
    size = raw.seek(0, io.SEEK_END)
    raw.seek(0)
    if not (head := raw.read(_HEAD_BYTES)):
        raise Unusable("is empty (0 bytes); record or copy it again")
    if (kind := kind_of(head)) not in (None, AUDIO):
        raise Unusable(f"is not audio but {kind}; give a recording")
    start = after_id3(head)
    # libsndfile miscounts the bytes behind a tag.
    if (wav := find_wav_data(raw, start, size)) and (start or wav.true_bytes != wav.stated_bytes):
        return _mended_wav(raw, wav, size, warn)
    if field := find_understated_size(raw, head, size):
        decoder = _sndfile(io.BytesIO(field.mended(raw)))
        warn(_wrong_size(field.stated_bytes, field.true_bytes))
        return decoder
    if mp3 := find_mp3(raw, start, size):
        return _mp3(raw, head, size, mp3, warn)
    if demuxer := _demuxer(raw, head, start):
        is_cut = demuxer == "mov" and ends_in_a_fragment(raw, size)
        decoder = _ffmpeg(raw, demuxer, size, is_cut=is_cut)
        if is_cut:
            warn("is cut short in the middle of a fragment; if its end matters, copy it again")
        return decoder
    if head.startswith(b"OggS") and (ending := ogg_ending(raw, size)) != "whole":
        if ending == "cut":
            raise truncated("it is cut short in the middle of a page")
        warn("lacks its closing page, so it may be cut short; if its end matters, copy it again")
    if head.startswith(b"OggS") and is_chained_ogg(raw, head, size):
        warn("holds several streams, and only the first is read; give the recordings as separate files")
    if kind is None and pcm:
        return _bare(raw, size, pcm, warn)
    if kind is None and suffix in BARE_SUFFIXES:
        raise Unusable(f"has no header; to read it as bare PCM, {HOW_TO_STATE}")
    try:
        if head[0] == 0xFF and not _MPEG_LAYER_2.match(head):  # libsndfile would take a sample of -1 for MPEG.
            raise UnknownFormat("Format not recognised")
        return SndfileDecoder(raw, head)
    except UnknownFormat as reason:
        as_pcm = f"; if it is bare PCM, name it on the command line and {HOW_TO_STATE}" if kind is None else ""
        raise Unusable(
            f"is not audio that can be read, or is truncated ({reason}); convert it to WAV or FLAC{as_pcm}"
        ) from None


def _demuxer(raw: BinaryIO, head: bytes, start: int) -> str | None:
    raw.seek(start)
    if _ADTS.match(header := raw.read(7)) and (frame_bytes := int.from_bytes(header[3:6]) >> 5 & 0x1FFF) > 7:
        raw.seek(start + frame_bytes)
        if raw.read(3) == header[:3]:
            return "aac"
    return next((name for name, mark in _DEMUXERS.items() if re.match(mark, head, re.DOTALL)), None)


def _ffmpeg(raw: BinaryIO, demuxer: str, end: int, length: int | None = None, **options: Any) -> Decoder:
    from service.audio.decoding.ffmpeg import FfmpegDecoder  # Loading it would slow every command's start.

    return FfmpegDecoder(raw, demuxer, end, length=length, **options)


def _sndfile(raw: BinaryIO) -> Decoder:
    """For a file whose header has been recognised."""
    try:
        return SndfileDecoder(raw, b"")
    except UnknownFormat as reason:
        raise Unusable(f"is damaged, or of a kind that cannot be read ({reason}); convert it to WAV or FLAC") from None


def _mended_wav(raw: BinaryIO, wav: WavData, size: int, warn: Warn) -> Decoder:
    if wav.true_bytes < wav.frame_bytes:
        raise truncated("it has a header but no samples")
    is_placeholder = wav.stated_bytes >= PLACEHOLDER_SIZE
    if wav.is_compressed and is_placeholder and not wav.header_start and wav.start + wav.true_bytes == size:
        decoder = _sndfile(raw)
    elif wav.is_compressed or wav.order == "big":  # FFmpeg gets G.721 and big-endian samples wrong.
        decoder = _sndfile(io.BytesIO(with_true_size(raw, wav)))
    else:
        length = wav.true_bytes // wav.frame_bytes
        end = wav.start + length * wav.frame_bytes
        decoder = _ffmpeg(raw, "wav", end, length, start=wav.header_start, ignore_length="1")
    if wav.stated_bytes != wav.true_bytes and not is_placeholder:
        warn(_wrong_size(wav.stated_bytes, wav.true_bytes, wav.bytes_a_second))
    return decoder


def _wrong_size(stated_bytes: int, true_bytes: int, bytes_a_second: int | None = None) -> str:
    stated, true = (
        f"{count:,} bytes" + (f" ({count / bytes_a_second:.2f} s)" if bytes_a_second else "")
        for count in (stated_bytes, true_bytes)
    )
    cause = "the header is wrong" if stated_bytes < true_bytes else "it is truncated, or the header is wrong"
    return f"holds {true} of audio, but its header states {stated}: {cause}. It is read to its end"


def _mp3(raw: BinaryIO, head: bytes, size: int, mp3: Mp3, warn: Warn) -> Decoder:
    if mp3.has_stated_size:
        return SndfileDecoder(raw, head)
    # libsndfile would estimate the length from the first frame, and stop there.
    decoder = _ffmpeg(raw, "mp3", size, mp3.stated_samples)
    if mp3.ends_in_a_frame:
        warn("is cut short in the middle of a frame; if its end matters, copy it again")
    return decoder


def _bare(raw: BinaryIO, size: int, pcm: BarePcm, warn: Warn) -> Decoder:
    length, spare = divmod(size, pcm.frame_bytes)
    if not length:
        raise truncated("it is shorter than one sample")
    if spare:
        warn(f"ends in the middle of a sample of {pcm.frame_bytes} bytes: it is cut short, or of another type")
    options = {"sample_rate": str(pcm.rate), "ch_layout": f"{pcm.channels}C"}
    return _ffmpeg(raw, pcm.sample_type, size - spare, length, **options)
