"""Edge Impulse's files: samples in its data acquisition format, as JSON or CBOR, and the entries of `info.labels`."""

import json
import re
import time
from dataclasses import dataclass
from typing import Any

import cbor2
import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from frontend_dsp.resampling import check_rate

SUFFIXES = {".json", ".cbor"}
MAX_BYTES = 32_000_000
"""Parsing makes an object of each value."""

# In place of its values, a board may name their type, end the CBOR there, and append them.
_APPENDED = re.compile(rb"Ref-BINARY-(i8|u8|i16|u16|i32|u32|f32) *\xff", re.IGNORECASE)
_HEADER_BYTES = 4096
_LEAST_RATE_OF_UNNAMED_AUDIO = 8000
_YEAR_2010 = 1_262_304_000
_DAY = 86_400
_PARSE_ERRORS = (ValueError, KeyError, TypeError, IndexError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Acquisition:
    audio: Float32
    rate: int
    device: str
    recorded: float | None


def is_sample(content: bytes) -> bool:
    """Other JSON lies about in datasets too."""
    encoding = json.detect_encoding(content).removesuffix("-sig")  # As json.loads will read it.
    text = content.decode(encoding, "replace")
    return "payload" in text and "interval_ms" in text


def read_acquisition(content: bytes, suffix: str) -> Acquisition:
    if len(content) > MAX_BYTES:
        raise AudioError(f"it is over the limit of {MAX_BYTES // 10**6} MB for JSON or CBOR; export it as WAV")
    try:
        appended = _APPENDED.search(content, 0, _HEADER_BYTES)
        if appended:
            message = cbor2.loads(content[: appended.end()])
        else:
            message = json.loads(content) if suffix.lower() == ".json" else cbor2.loads(content)
        payload = message["payload"]
        rate = round(1000 / float(payload["interval_ms"]))
        axes = _audio_axes(payload["sensors"], rate)
        check_rate(rate)
        if appended:
            audio = _appended_audio(content[appended.end() :], appended[1].decode().lower())
        else:
            audio = _scaled(np.array(payload["values"], np.float32))
            audio = audio.reshape(len(audio), len(payload["sensors"]))[:, axes].mean(axis=1)
        device = " ".join(str(payload[key]) for key in ("device_type", "device_name") if payload.get(key))
        return Acquisition(audio, rate, device, _time_of(message))
    except (*_PARSE_ERRORS, cbor2.CBORError) as error:
        raise AudioError(f"it is not a whole Edge Impulse sample ({error!r:.80}); export it again") from None


def label_entries(text: str) -> list[Any]:
    """A large export has a header line, and then a line for each entry."""
    if not text.startswith('{"__ndjson":true,'):
        return list(json.loads(text)["files"])
    header, *lines = (json.loads(line) for line in text.split("\n") if line.strip())
    return [*header.get("files", []), *(line["__item"] for line in lines if line["__key"] == "files")]


def labels_of(entry: Any) -> set[str]:
    """A sample may have a label for each stretch. Key-value labels name no class."""
    label = entry.get("label") or {}
    stretches = (
        label.get("labels", []) if label.get("type") == "multi-label" else [label] * (label.get("type") == "label")
    )
    return {str(stretch["label"]) for stretch in stretches if stretch["label"] is not None}


def _audio_axes(sensors: list[Any], rate: int) -> list[int]:
    names = [str(sensor["name"]) for sensor in sensors]
    axes = [n for n, sensor in enumerate(sensors) if sensor.get("units") == "wav" or "audio" in names[n].lower()]
    if not axes and (len(sensors) != 1 or rate < _LEAST_RATE_OF_UNNAMED_AUDIO):
        raise AudioError(f"it holds {', '.join(names):.80} at {rate} Hz, and no audio")
    return axes or [0]


def _appended_audio(data: bytes, name: str) -> Float32:
    kind, bits = name[0], int(name[1:])
    if len(data) % (bits // 8):
        raise AudioError("it ends inside a value, so it is cut short; copy it again")
    values = np.frombuffer(data, f"<{kind}{bits // 8}").astype(np.float32)
    return _scaled(values) if kind == "f" else values / np.float32(2 ** (bits - 1)) - np.float32(kind == "u")


def _scaled(values: Float32) -> Float32:
    """Audio is in the units of 16-bit PCM, unless it is all fractions."""
    if not values.size:
        raise AudioError("it has no values; record it again")
    if not (peak := np.abs(values).max()) <= INT16_FULL_SCALE:
        raise AudioError(f"its values reach {peak:g}, which is no 16-bit audio; export it as WAV")
    return values if peak <= 1 and (values % 1).any() else values / np.float32(INT16_FULL_SCALE)


def _time_of(message: Any) -> float | None:
    """A board with no clock counts from its start."""
    stated = (message.get("protected") or {}).get("iat")
    return float(stated) if isinstance(stated, int | float) and _YEAR_2010 < stated < time.time() + _DAY else None
