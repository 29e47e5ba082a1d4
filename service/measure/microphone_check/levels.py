"""Level, offset, noise floor and clipping, measured alike on a recording and on a dataset's clips."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.signal

from frontend_dsp.arrays import Float32

FLOOR_DB = -100.0
CLIP_LEVEL = 0.999
_FRAME_SECONDS = 0.02
_QUIET_SHARE = 0.1
_FRAMES_BETWEEN_WORDS = 35
# Steady noise peaks about 12 dB above its RMS.
_WORD_ABOVE_NOISE_DB = 20
_WORD_BELOW_LOUDEST_DB = 20


@dataclass(frozen=True)
class Levels:
    level_db: float | None
    """The median peak of a word, without the offset. None if nothing stood out from the noise."""
    words: int
    dc_offset: float
    """A share of full scale."""
    noise_floor_db: float
    """The RMS of the quietest tenth."""
    clipping: float
    """The share of samples at full scale."""


def measure_levels(recordings: Iterable[Float32], rate: int) -> Levels | None:
    """None if no recording is 20 ms long."""
    size, clipped, total = round(_FRAME_SECONDS * rate), 0, 0
    peaks: list[float] = []
    offsets, floors = [], []
    for audio in recordings:
        if len(audio) < size:
            continue
        clipped, total = clipped + int((np.abs(audio) >= CLIP_LEVEL).sum()), total + len(audio)
        offsets.append(float(audio.mean(dtype=np.float64)))
        frames = audio[: len(audio) // size * size].reshape(-1, size)
        floors.append(float(np.quantile(_decibels(frames.std(axis=1)), _QUIET_SHARE)))
        envelope = _decibels(np.abs(frames - np.float32(np.median(audio))).max(axis=1))
        least = max(floors[-1] + _WORD_ABOVE_NOISE_DB, envelope.max() - _WORD_BELOW_LOUDEST_DB)
        padded = np.pad(envelope, 1, constant_values=FLOOR_DB)
        peaks += list(padded[scipy.signal.find_peaks(padded, height=least, distance=_FRAMES_BETWEEN_WORDS)[0]])
    if not total:
        return None
    level = round(float(np.median(peaks)), 1) if peaks else None
    offset, floor = round(float(np.median(offsets)), 5), round(float(np.median(floors)), 1)
    return Levels(level, len(peaks), offset, floor, clipped / total)


def _decibels(amplitudes: Float32) -> Float32:
    return 20 * np.log10(np.maximum(amplitudes, np.float32(10 ** (FLOOR_DB / 20))))
