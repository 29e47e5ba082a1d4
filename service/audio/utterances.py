"""Finding spoken words in a recording, and a clip around each. It uses no model, so any word in any language works."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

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
_PHRASE_RANGE_DB = 18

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
    longest = clip_samples // round(_STEP_SECONDS * rate)
    sounds = _without_bystanders(_sounds_in(audio, rate, longest, least_rise_db), longest)
    return _spans(sounds, len(audio), rate)


def find_phrases(audio: Float32, rate: int, least_rise_db: float = _WORD_RISE_DB) -> list[Span]:
    """In order, and of any length. Sounds of a like loudness with only short pauses between them are one phrase."""
    sounds = _sounds_in(audio, rate, round(1 / _STEP_SECONDS), least_rise_db)
    least_db = max((sound.peak_db for sound in sounds), default=0) - _ROOM_DB
    phrases = []
    while sounds and (phrase := max(sounds, key=lambda sound: sound.peak_db)).peak_db > least_db:
        peers = [sound for sound in sounds if sound.peak_db > phrase.peak_db - _PHRASE_RANGE_DB]
        while near := [sound for sound in peers if _is_near(sound, phrase)]:
            peers = [sound for sound in peers if sound not in near]
            first, end = min(s.first for s in (phrase, *near)), max(s.end for s in (phrase, *near))
            phrase = _Sound(first, end, phrase.peak_db)
        phrases.append(phrase)
        sounds = [sound for sound in sounds if not _is_near(sound, phrase)]
    return _spans(sorted(phrases, key=lambda phrase: phrase.first), len(audio), rate)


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
    hertz = fft.rfftfreq(2 * size, 1 / rate)
    power = np.square(np.abs(fft.rfft(frames, 2 * size))) * ((hertz > _VOICE_BAND_HZ[0]) & (hertz < _VOICE_BAND_HZ[1]))
    likeness, taper = fft.irfft(power), fft.irfft(np.square(np.abs(fft.rfft(window, 2 * size))))
    lags = slice(rate // _PITCH_HZ[1], rate // _PITCH_HZ[0])
    periodicity = (likeness[:, lags] * taper[0] / taper[lags]).max(axis=1) / (likeness[:, 0] + 1e-12)
    return bool(np.count_nonzero(periodicity > _PERIODICITY) >= _VOICED_FRAMES)


def _sounds_in(audio: Float32, rate: int, longest: int, least_rise_db: float) -> list[_Sound]:
    step = round(_STEP_SECONDS * rate)
    if len(audio) < step * _SHORTEST_WORD * 2:
        return []
    power = ndimage.uniform_filter1d(_band_power(audio, rate, step), _SMOOTHING, axis=0).clip(1e-12)
    floor = _noise_floor(power)
    rise_db = 10 * np.log10((power / floor).mean(axis=1))
    level_db = 10 * np.log10((power - floor).clip(1e-12).sum(axis=1))
    return _sounds(rise_db, level_db, longest, least_rise_db)


def _spans(sounds: list[_Sound], length: int, rate: int) -> list[Span]:
    step = round(_STEP_SECONDS * rate)
    return [Span(max(0, (s.first - _MARGIN) * step), min(length, (s.end + _MARGIN) * step)) for s in sounds]


def _is_near(one: _Sound, other: _Sound) -> bool:
    return max(one.first - other.end, other.first - one.end) * _STEP_SECONDS <= PHRASE_PAUSE_SECONDS


def _band_power(audio: Float32, rate: int, step: int) -> Float64:
    size = round(_FRAME_SECONDS * rate)
    frames = sliding_window_view(np.pad(audio - audio.mean(), size // 2, mode="reflect"), size)[::step]
    edges = np.unique(np.minimum(np.array(_BAND_EDGES_HZ) * size // rate, size // 2))
    window = np.hanning(size).astype(np.float32) / size
    parts = []
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        spectrum = np.square(np.abs(fft.rfft(frames[start : start + _FRAMES_AT_ONCE] * window)))
        parts.append(np.add.reduceat(spectrum, edges, axis=1)[:, :-1])
    return np.concatenate(parts).astype(np.float64)


def _noise_floor(power: Float64) -> Float64:
    """Each band's quiet level over the seconds around each frame, so that a fan may start or stop."""
    coarse = power[::_FLOOR_STRIDE]
    span = _FLOOR_SPAN // _FLOOR_STRIDE
    if len(coarse) <= span:
        floor = np.broadcast_to(np.percentile(power, _FLOOR_PERCENTILE, axis=0), power.shape)
    else:
        coarse = ndimage.percentile_filter(coarse, _FLOOR_PERCENTILE, size=(span, 1), mode="reflect")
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
