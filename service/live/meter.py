"""The level of a stream, and warnings about it that say what to do."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.audio.levels import CLIP_LEVEL, FLOOR_DB
from service.live.room import RoomMeter
from service.sources.source import Block

_READING_SECONDS = 0.1
_CLIPPING_SHOWN_SECONDS = 2
_DEAD_SECONDS = 2
_DEAD_SWING = 2.5 / 32768
_QUIET_SECONDS = 15
_QUIET_PEAK_DB = -42
_DC_LIMIT = 0.03
_RATE_SECONDS = 10
_RATE_TOLERANCE = 0.06


@dataclass(frozen=True)
class _Reading:
    low: float
    high: float
    mean: float
    rms: float
    arrived: float
    position: int

    @property
    def peak(self) -> float:
        return max(self.high, -self.low)


class Meter:
    """Looks at audio as the source gave it: resampling would hide clipping."""

    def __init__(self, *, is_microphone: bool) -> None:
        self._is_microphone = is_microphone
        self._blocks: list[Block] = []
        self._readings: deque[_Reading] = deque(maxlen=round(_QUIET_SECONDS / _READING_SECONDS))
        self._rate = 0
        self._room: RoomMeter

    def push(self, block: Block, gain: float) -> dict[str, Any] | None:
        """A report for every tenth of a second of audio."""
        if block.rate != self._rate:
            self._rate, self._blocks = block.rate, []
            self._readings.clear()
            self._room = RoomMeter(block.rate)
        self._blocks.append(block)
        if sum(len(earlier.samples) for earlier in self._blocks) < _READING_SECONDS * block.rate:
            return None
        samples = np.concatenate([earlier.samples for earlier in self._blocks])
        self._blocks = []
        statistics = map(float, (samples.min(), samples.max(), samples.mean(), samples.std()))
        low, high, mean, rms = statistics
        reading = _Reading(low, high, mean, rms, block.arrived, block.position + len(block.samples))
        self._readings.append(reading)
        self._room.push(samples)
        return {
            "rms_db": _decibels(rms * gain),
            "peak_db": _decibels(reading.peak * gain),
            "dc_offset": round(mean, 4),
            "rate": block.rate,
            "measured_rate": self._measured_rate(),
            "room": self._room.report(gain),
            "warnings": [{"code": code, "message": message} for code, message in self._warnings(gain).items()],
        }

    def _last(self, seconds: float) -> list[_Reading]:
        since = self._readings[-1].position - seconds * self._rate
        return [reading for reading in self._readings if reading.position > since]

    def _has_heard(self, seconds: float) -> bool:
        return self._readings[-1].position - self._readings[0].position >= (seconds - 2 * _READING_SECONDS) * self._rate

    def _measured_rate(self) -> int | None:
        if not self._is_microphone or not self._has_heard(_RATE_SECONDS):
            return None
        first, last = self._readings[0], self._readings[-1]
        return round((last.position - first.position) / max(last.arrived - first.arrived, 1e-3))

    def _warnings(self, gain: float) -> dict[str, str]:
        warnings = {}
        peak = max(reading.peak for reading in self._last(_CLIPPING_SHOWN_SECONDS))
        if peak >= CLIP_LEVEL:
            warnings["clipping"] = "The audio is clipping. Lower the input volume in the system, or step back."
        elif peak * gain >= CLIP_LEVEL:
            warnings["clipping"] = "The audio is clipping. Lower the gain."
        if not self._is_microphone:
            return warnings

        recent = self._last(_DEAD_SECONDS)
        swing = max(reading.high for reading in recent) - min(reading.low for reading in recent)
        loudest = _decibels(gain * max(reading.high - reading.low for reading in self._readings) / 2)
        if self._has_heard(_DEAD_SECONDS) and swing < _DEAD_SWING:
            warnings["dead"] = "The microphone gives pure silence. Unmute it, allow its use, or choose another."
        elif self._has_heard(_QUIET_SECONDS) and loudest < _QUIET_PEAK_DB:
            warnings["quiet"] = f"Nothing louder than {loudest:.0f} dBFS lately. If you are speaking, raise the gain."
        offset = sum(reading.mean for reading in recent) / len(recent)
        if self._has_heard(_DEAD_SECONDS) and abs(offset) > _DC_LIMIT:
            warnings["dc_offset"] = f"The audio sits {offset:+.0%} off centre. Add a high-pass filter at the source."
        measured = self._measured_rate()
        if measured is not None and abs(measured / self._rate - 1) > _RATE_TOLERANCE:
            warnings["rate"] = (
                f"About {measured} samples arrive each second, but the source says {self._rate} Hz. "
                "Its rate is wrong, or it is losing audio."
            )
        return warnings


def _decibels(amplitude: float) -> float:
    return round(max(FLOOR_DB, 20 * math.log10(max(amplitude, 1e-12))), 1)
