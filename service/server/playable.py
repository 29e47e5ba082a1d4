"""Audio as an answer that every browser plays."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from frontend_dsp.arrays import Float32
from service.audio.files import encode_wav
from service.measure.replay.run_format import SAMPLE_BYTES, wav_header
from service.measure.replay.sound import Sound

WAV_ANSWER: dict[int | str, dict[str, Any]] = {200: {"content": {"audio/wav": {}}}}
_RANGE = re.compile(r"bytes=([0-9]{1,18})-([0-9]{0,18})")
# A paused player stops reading, and a stalled answer is dropped. Given a part, it asks for the next when it wants it.
_MOST_RANGE_BYTES = 2**20


def wav_answer(request: Request, samples: Float32, rate: int) -> Response:
    data = encode_wav(samples, rate)
    wanted, status, headers = _wanted(request, len(data), len(data))
    return Response(data[wanted.start : wanted.stop], status, headers, "audio/wav")


def long_wav_answer(request: Request, sound: Sound) -> Response:
    header = wav_header(sound.rate, sound.length)
    wanted, status, headers = _wanted(request, len(header) + sound.length * SAMPLE_BYTES, _MOST_RANGE_BYTES)

    def pieces() -> Iterator[bytes]:
        yield header[wanted.start : wanted.stop]
        end = wanted.stop - len(header)
        for first in range(max(0, wanted.start - len(header)), end, _MOST_RANGE_BYTES):
            size, (sample, odd) = min(_MOST_RANGE_BYTES, end - first), divmod(first, SAMPLE_BYTES)
            yield sound.raw(sample, sample + size // SAMPLE_BYTES + 1)[odd : odd + size]

    return StreamingResponse(pieces(), status, {**headers, "Content-Length": str(len(wanted))}, "audio/wav")


def _wanted(request: Request, size: int, most: int) -> tuple[range, int, dict[str, str]]:
    """Safari plays only what it can fetch in ranges. Any other kind of range gets the whole, as HTTP allows."""
    headers = {"Accept-Ranges": "bytes"}
    if wanted := _RANGE.fullmatch(request.headers.get("range", "")):
        first = int(wanted[1])
        if first <= (last := min(int(wanted[2] or first + most - 1), size - 1)):
            return range(first, last + 1), 206, {**headers, "Content-Range": f"bytes {first}-{last}/{size}"}
    return range(size), 200, headers
