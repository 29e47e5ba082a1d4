"""How loud the room is, and how far the last utterance stood above it. No model is asked, so missed words count."""

import math
from collections import deque

import numpy as np
import scipy.fft

from frontend_dsp.arrays import Float32

_FRAME_SECONDS = 0.02
# Rumble and hiss outside this band move a level meter, and mask no word.
_BAND_HZ = (100, 4000)
# Counts of frames.
_PEAK = 10
_WORD_REACH = 25
_SIDE = 20
_ROOM_STRETCH = 25
_ROOM_MEMORY = 300
_LEAST_LOUD = 5
_HELD = 250

_ROOM_PERCENTILE = 35
_LEAST_RISE_DB = 6.5
# A word's loudest 200 ms lie about this far above its active level, by which margins are measured.
_PEAK_OVER_ACTIVE_DB = 1.5
_BYSTANDER_DB = 6
_FLOOR_DB = -100.0


class RoomMeter:
    def __init__(self, rate: int) -> None:
        self._size = round(_FRAME_SECONDS * rate)
        self._window = np.hanning(self._size).astype(np.float32)
        self._window *= math.sqrt(2 / self._size / (self._window @ self._window))
        self._band = slice(*(round(hertz * self._size / rate) for hertz in _BAND_HZ))
        self._rest = np.zeros(0, np.float32)
        self._powers: deque[float] = deque(maxlen=_ROOM_MEMORY)
        self._frames = 0
        self._utterance_frame = -_HELD
        self._utterance_db = _FLOOR_DB
        self._margin_db: float | None = None

    def push(self, samples: Float32) -> None:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // self._size * self._size
        self._rest = samples[whole:]
        spectra = scipy.fft.rfft(samples[:whole].reshape(-1, self._size) * self._window)[:, self._band]
        for power in np.square(np.abs(spectra)).sum(axis=1).tolist():
            self._powers.append(power)
            self._frames += 1
            if self._frames % (_PEAK // 2) == 0 and len(self._powers) >= 2 * (_WORD_REACH + _SIDE):
                self._look_for_utterance(np.array(self._powers)[-2 * (_WORD_REACH + _SIDE) :])

    def report(self, gain: float) -> dict[str, float | None] | None:
        """None until a second has been heard. The margin is None until something has been said."""
        if len(self._powers) < 2 * _ROOM_STRETCH:
            return None
        level = np.percentile(_averages(np.array(self._powers), _ROOM_STRETCH), _ROOM_PERCENTILE)
        age = (self._frames - self._utterance_frame) * _FRAME_SECONDS
        return {
            "level_db": round(_decibels(float(level) * gain**2), 1),
            "margin_db": self._margin_db,
            "margin_age": None if self._margin_db is None else round(age, 1),
        }

    def _look_for_utterance(self, powers: np.ndarray) -> None:
        """One is a short sound in the middle of `powers` that stands out from both their ends, as talk does not."""
        peaks = _averages(powers, _PEAK)
        if not 0 <= peaks.argmax() - (len(peaks) - _PEAK // 2) // 2 < _PEAK // 2:
            return
        peak, before, after = peaks.max(), powers[:_SIDE].mean(), powers[-_SIDE:].mean()
        is_a_click = np.count_nonzero(powers > powers.max() / 30) < _LEAST_LOUD
        if is_a_click or _decibels(peak) - _decibels(max(before, after)) < _LEAST_RISE_DB:
            return
        room = (before + after) / 2
        level_db = _decibels(peak - room) - _PEAK_OVER_ACTIVE_DB
        if self._frames - self._utterance_frame < _HELD and level_db < self._utterance_db - _BYSTANDER_DB:
            return
        self._utterance_frame, self._utterance_db = self._frames, level_db
        self._margin_db = round(level_db - _decibels(room), 1)


def _averages(powers: np.ndarray, span: int) -> np.ndarray:
    return np.convolve(powers, np.full(span, 1 / span), "valid")


def _decibels(power: float) -> float:
    return max(_FLOOR_DB, 10 * math.log10(max(power, 1e-20)))
