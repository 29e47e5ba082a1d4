"""Finding spoken words in a recording, and a clip around each. It uses no model, so any word in any language works."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, Float64

_STEP_SECONDS = 0.01
_FRAME_SECONDS = 0.032
_BAND_EDGES_HZ = (120, 300, 500, 750, 1050, 1450, 2000, 2700, 3600, 4800, 6400, 7800)
_FRAMES_AT_ONCE = 2000
# Counts of steps.
_SMOOTHING = 5
_FLOOR_SPAN = 400
_FLOOR_STRIDE = 10
_LONGEST_PAUSE = 20
_SHORTEST_WORD = 9
_MARGIN = 3
_LONGEST_EDGE = 15

_FLOOR_PERCENTILE = 20
_FLOOR_RANGE_DB = 55
_WORD_RISE_DB = 4
_EDGE_RISE_DB = 2.5
_WORD_RANGE_DB = 25
_CORE_RANGE_DB = 12
# Beside a word this much louder, a sound is its breath or click; against the take's usual word, it is the room.
_BESIDE_DB = 8
_ROOM_DB = 32

PHRASE_PAUSE_SECONDS = 0.45
"""The longest pause inside a phrase."""
_QUIET_SHARE = 0.14
_PHRASE_RISE_DB = 10
_FAINTEST_PHRASE_DB = 22
_PHRASE_CORE_DB = 14
_PHRASE_CORE_RISE_DB = 7
_LONGEST_TRIMMED_SECONDS = 2

_PITCH_HZ = (70, 450)
_VOICE_BAND_HZ = (100, 2000)
_PERIODICITY = 0.6
_VOICED_FRAMES = 4


@dataclass(frozen=True)
class Span:
    """In samples."""

    start: int
    stop: int


@dataclass(frozen=True)
class _Sound:
    first: int
    end: int
    peak_db: float


def find_words(audio: Float32, rate: int, clip_samples: int, least_rise_db: float = _WORD_RISE_DB) -> list[Span]:
    """In order. Sounds that are under 0.2 s apart count as one word, for as long as they fit in a clip."""
    step = round(_STEP_SECONDS * rate)
    if len(audio) < step * _SHORTEST_WORD * 2:
        return []
    power = _smooth_power(audio, rate, step)
    floor = _noise_floor(power)
    rise_db = 10 * np.log10((power / floor).mean(axis=1))
    level_db = 10 * np.log10((power - floor).clip(1e-12).sum(axis=1))
    sounds = _without_bystanders(_sounds(rise_db, level_db, clip_samples // step, least_rise_db), clip_samples // step)
    return [_span(sound.first, sound.end, step, len(audio)) for sound in sounds]


def find_phrases(audio: Float32, rate: int) -> list[Span]:
    """In order, and of any length: loud sounds with only short pauses between them, and their fainter edges.

    It is for someone near the microphone, so talk that is well below them counts as the room.
    """
    step, pause = round(_STEP_SECONDS * rate), round(PHRASE_PAUSE_SECONDS / _STEP_SECONDS)
    if len(audio) < step * _SHORTEST_WORD * 2:
        return []
    level_db = 10 * np.log10(_smooth_power(audio, rate, step).sum(axis=1))
    # The peak of the quietest pause, which unlike a floor lies among a crowd's syllables. A clip's pauses are short.
    room_db = scipy.ndimage.maximum_filter1d(level_db, min(pause, round(len(level_db) * _QUIET_SHARE))).min()
    least_db = max(room_db + _PHRASE_RISE_DB, level_db.max() - _FAINTEST_PHRASE_DB)
    free, phrases = level_db.copy(), []
    while (top_db := free.max()) > least_db:
        loud = np.flatnonzero(free > max(top_db - _PHRASE_CORE_DB, room_db + _PHRASE_CORE_RISE_DB))
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > pause) + 1)
        core = max(runs, key=lambda run: free[run].max())
        audible = level_db > max(top_db - _WORD_RANGE_DB, room_db + _EDGE_RISE_DB)
        first = core[0] + 1 - _count_leading(audible[core[0] :: -1][:_LONGEST_EDGE])
        end = core[-1] + _count_leading(audible[core[-1] :][:_LONGEST_EDGE])
        free[max(0, core[0] - pause) : core[-1] + pause] = -np.inf
        if len(core) >= _SHORTEST_WORD:
            phrases.append(_span(int(first), int(end), step, len(audio)))
    return sorted(phrases, key=lambda phrase: phrase.start)


def loudest_phrases(audio: Float32, rate: int) -> list[Span]:
    """Those of a whole recording, the loudest first. One that is trimmed to its phrase has no room to stand above."""
    phrases = find_phrases(audio, rate)
    if not phrases and len(audio) <= _LONGEST_TRIMMED_SECONDS * rate and is_voiced(audio, rate):
        power = _smooth_power(audio, rate, round(_STEP_SECONDS * rate)).sum(axis=1)
        return [Span(0, len(audio))] if np.ptp(10 * np.log10(power)) > _PHRASE_CORE_RISE_DB else []
    return sorted(phrases, key=lambda span: -float(audio[span.start : span.stop].var()) * (span.stop - span.start))


def clip_starts(words: list[Span], length: int, clip_samples: int) -> list[int]:
    """Where each word's clip begins: centred on it, but moved clear of its neighbours and inside the recording."""
    starts = []
    for index, word in enumerate(words):
        start = (word.start + word.stop - clip_samples) // 2
        earliest = words[index - 1].stop if index else 0
        latest = (words[index + 1].start if index + 1 < len(words) else length) - clip_samples
        start = min(max(start, earliest), latest) if earliest <= latest else (earliest + latest) // 2
        if word.stop - word.start <= clip_samples:
            start = min(max(start, word.stop - clip_samples), word.start)
        starts.append(max(0, min(start, length - clip_samples)))
    return starts


def is_voiced(audio: Float32, rate: int) -> bool:
    """Whether it has a vowel's pitch somewhere, as a breath, a key or a knock has not."""
    size = round(2 * _FRAME_SECONDS * rate)
    if len(audio) < size:
        return False
    window = np.hanning(size)
    frames = sliding_window_view(audio - audio.mean(), size)[:: round(_STEP_SECONDS * rate)] * window
    hertz = scipy.fft.rfftfreq(2 * size, 1 / rate)
    in_band = (hertz > _VOICE_BAND_HZ[0]) & (hertz < _VOICE_BAND_HZ[1])
    power = np.square(np.abs(scipy.fft.rfft(frames, 2 * size))) * in_band
    likeness, taper = scipy.fft.irfft(power), scipy.fft.irfft(np.square(np.abs(scipy.fft.rfft(window, 2 * size))))
    lags = slice(rate // _PITCH_HZ[1], rate // _PITCH_HZ[0])
    periodicity = (likeness[:, lags] * taper[0] / taper[lags]).max(axis=1) / (likeness[:, 0] + 1e-12)
    return bool(np.count_nonzero(periodicity > _PERIODICITY) >= _VOICED_FRAMES)


def _span(first: int, end: int, step: int, length: int) -> Span:
    return Span(max(0, (first - _MARGIN) * step), min(length, (end + _MARGIN) * step))


def _count_leading(flags: NDArray[np.bool_]) -> int:
    return int(np.cumprod(flags).sum())


def _smooth_power(audio: Float32, rate: int, step: int) -> Float64:
    return scipy.ndimage.uniform_filter1d(_band_power(audio, rate, step), _SMOOTHING, axis=0).clip(1e-12)


def _band_power(audio: Float32, rate: int, step: int) -> Float64:
    size = round(_FRAME_SECONDS * rate)
    frames = sliding_window_view(np.pad(audio - audio.mean(), size // 2, mode="reflect"), size)[::step]
    edges = np.unique(np.minimum(np.array(_BAND_EDGES_HZ) * size // rate, size // 2))
    window = np.hanning(size).astype(np.float32) / size
    parts = []
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        spectrum = np.square(np.abs(scipy.fft.rfft(frames[start : start + _FRAMES_AT_ONCE] * window)))
        parts.append(np.add.reduceat(spectrum, edges, axis=1)[:, :-1])
    return np.concatenate(parts).astype(np.float64)


def _noise_floor(power: Float64) -> Float64:
    """Each band's quiet level over the seconds around each frame, so that a fan may start or stop."""
    coarse = power[::_FLOOR_STRIDE]
    span = _FLOOR_SPAN // _FLOOR_STRIDE
    if len(coarse) <= span:
        floor = np.broadcast_to(np.percentile(power, _FLOOR_PERCENTILE, axis=0), power.shape)
    else:
        coarse = scipy.ndimage.percentile_filter(coarse, _FLOOR_PERCENTILE, size=(span, 1), mode="reflect")
        floor = coarse.repeat(_FLOOR_STRIDE, axis=0)[: len(power)]
    # Against digital silence, the faintest rustle would tower.
    return np.maximum(floor, max(power.max() * 10 ** (-_FLOOR_RANGE_DB / 10), 1e-10))


def _sounds(rise_db: Float64, level_db: Float64, longest: int, least_rise_db: float) -> list[_Sound]:
    """From the loudest down, each peak grows into a sound, as far as it stands out and fits in a clip."""
    free = np.ones(len(rise_db), bool)
    sounds = []
    peaks = np.flatnonzero(rise_db > least_rise_db)
    for peak in peaks[np.argsort(-level_db[peaks], kind="stable")]:
        if not free[peak]:
            continue
        low, high = max(0, peak - longest), min(len(free), peak + longest)
        around = slice(low, high)
        top_rise = rise_db[max(0, peak - _SMOOTHING) : peak + _SMOOTHING].max()
        stands_out = rise_db[around] > max(_EDGE_RISE_DB, top_rise - _WORD_RANGE_DB)
        audible = free[around] & stands_out & (level_db[around] > level_db[peak] - _WORD_RANGE_DB - 5)
        first, end = _grow(audible, free[around], level_db[around], peak - low, longest - 2 * _MARGIN)
        first, end = first + low, end + low
        free[first:end] = False
        if np.count_nonzero(level_db[first:end] > level_db[peak] - _CORE_RANGE_DB) >= _SHORTEST_WORD:
            sounds.append(_Sound(first, end, float(level_db[peak])))
    return sorted(sounds, key=lambda sound: sound.first)


def _grow(
    audible: NDArray[np.bool_], free: NDArray[np.bool_], level_db: Float64, peak: int, longest: int
) -> tuple[int, int]:
    first = last = peak
    while True:
        before = _next_audible(audible, free, first, -1)
        after = _next_audible(audible, free, last, 1)
        options = [at for at in (before, after) if at is not None and max(last, at) - min(first, at) < longest]
        if not options:
            return first, last + 1
        # Adjoining frames come before any across a pause, and louder before quieter.
        best = max(options, key=lambda at: (at in (first - 1, last + 1), level_db[at]))
        first, last = min(first, best), max(last, best)


def _next_audible(audible: NDArray[np.bool_], free: NDArray[np.bool_], start: int, direction: int) -> int | None:
    for at in range(start + direction, start + direction * (_LONGEST_PAUSE + 1), direction):
        if not 0 <= at < len(free) or not free[at]:
            return None
        if audible[at]:
            return at
    return None


def _without_bystanders(sounds: list[_Sound], longest: int) -> list[_Sound]:
    def is_overshadowed(index: int) -> bool:
        sound = sounds[index]
        return any(
            other.peak_db > sound.peak_db + _BESIDE_DB
            and max(other.first - sound.end, sound.first - other.end) < longest // 3
            for other in sounds[max(0, index - 2) : index + 3]
        )

    kept = [sound for index, sound in enumerate(sounds) if not is_overshadowed(index)]
    usual_db = np.percentile([sound.peak_db for sound in kept], 70) if kept else 0
    return [sound for sound in kept if sound.peak_db > usual_db - _ROOM_DB]
