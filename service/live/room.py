"""How loud the room is, and how far the last utterance stood above it. No model is asked, so missed words count."""

from collections import deque

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.levels import (
    FLOOR_DB,
    FRAME_SECONDS,
    PEAK_FRAMES,
    PEAK_OVER_ACTIVE_DB,
    BandPower,
    averages,
    decibels,
)

# Counts of frames.
_WORD_REACH = 25
_SIDE = 20
_ROOM_STRETCH = 25
_ROOM_MEMORY = 300
_LEAST_LOUD = 5
_HELD = 250

_ROOM_PERCENTILE = 35
_LEAST_RISE_DB = 6.5
_BYSTANDER_DB = 6


class RoomMeter:
    def __init__(self, rate: int) -> None:
        self._band = BandPower(rate)
        self._powers: deque[float] = deque(maxlen=_ROOM_MEMORY)
        self._frames = 0
        self._utterance_frame = -_HELD
        self._utterance_db = FLOOR_DB
        self._margin_db: float | None = None

    def push(self, samples: Float32) -> None:
        for power in self._band.push(samples).tolist():
            self._powers.append(power)
            self._frames += 1
            if self._frames % (PEAK_FRAMES // 2) == 0 and len(self._powers) >= 2 * (_WORD_REACH + _SIDE):
                self._look_for_utterance(np.array(self._powers)[-2 * (_WORD_REACH + _SIDE) :])

    def report(self, gain: float) -> dict[str, float | None] | None:
        """None until a second has been heard. The margin is None until something has been said."""
        if len(self._powers) < 2 * _ROOM_STRETCH:
            return None
        level = np.percentile(averages(np.array(self._powers), _ROOM_STRETCH), _ROOM_PERCENTILE)
        age = (self._frames - self._utterance_frame) * FRAME_SECONDS
        return {
            "level_db": round(decibels(float(level) * gain**2), 1),
            "margin_db": self._margin_db,
            "margin_age": None if self._margin_db is None else round(age, 1),
        }

    def _look_for_utterance(self, powers: np.ndarray) -> None:
        """One is a short sound in the middle of `powers` that stands out from both their ends, as talk does not."""
        peaks = averages(powers, PEAK_FRAMES)
        if not 0 <= peaks.argmax() - (len(peaks) - PEAK_FRAMES // 2) // 2 < PEAK_FRAMES // 2:
            return
        peak, before, after = peaks.max(), powers[:_SIDE].mean(), powers[-_SIDE:].mean()
        is_a_click = np.count_nonzero(powers > powers.max() / 30) < _LEAST_LOUD
        if is_a_click or decibels(peak) - decibels(max(before, after)) < _LEAST_RISE_DB:
            return
        room = (before + after) / 2
        level_db = decibels(peak - room) - PEAK_OVER_ACTIVE_DB
        if self._frames - self._utterance_frame < _HELD and level_db < self._utterance_db - _BYSTANDER_DB:
            return
        self._utterance_frame, self._utterance_db = self._frames, level_db
        self._margin_db = round(level_db - decibels(room), 1)
