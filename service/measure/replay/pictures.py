"""Any stretch of a recording in columns, for a timeline. The work depends on the columns, not on the stretch."""

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEnd, resample
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32, fit_length
from service.measure.replay.heard import Heard
from service.measure.replay.recording import Recording

ANY_KEYWORD = ""
_FAINTEST_SCORE = 0.02
_MOST_KEYWORDS = 40
# Up to this, a stretch goes through the front end whole. Beyond it, each column gets a short clip of its own.
_WHOLE_SECONDS = 30
_COLUMN_FRAMES = 4
_LONGEST_HOLD_SECONDS = 0.5


def envelope(recording: Recording, start: float, step: float, columns: int) -> Float32:
    """[columns, the least and the greatest sample]; NaN outside the recording."""
    survey, sound = recording.survey, recording.sound
    edges = start + step * np.arange(columns + 1)
    if step >= 2 * survey.step:
        places, extremes = np.floor(edges / survey.step), survey.extremes
    else:
        places = np.floor(edges * sound.rate)
        samples = np.frombuffer(sound.raw(int(places[0]), int(places[-1]) + 1), "<i2")
        places, extremes = places - places[0], np.stack([samples, samples], axis=1)
    indices = places.clip(0, len(extremes) - 1).astype(np.intp)
    shown = extremes[indices[0] : indices[-1] + 1]
    lows, highs = (
        reduce.reduceat(shown[:, side], indices - indices[0])[:-1]
        for side, reduce in enumerate([np.minimum, np.maximum])
    )
    values = np.stack([lows, highs], axis=1).astype(np.float32) / np.float32(INT16_FULL_SCALE)
    values[~_inside(recording, edges)] = np.nan
    return values


def features(recording: Recording, front_end: FrontEnd, start: float, step: float, columns: int) -> Float32:
    """[columns, coefficients], before any gain; NaN outside the recording."""
    framing, rate, sound = front_end.framing, front_end.config.sample_rate, recording.sound
    edges = start + step * np.arange(columns + 1)
    inside = _inside(recording, edges)
    values = np.full((columns, front_end.config.n_features), np.nan, np.float32)
    if not len(middles := edges[:-1][inside] + step / 2):
        return values
    size = framing.samples_for(_COLUMN_FRAMES)
    centre = (framing.start + framing.size / 2) / rate
    if step * columns <= _WHOLE_SECONDS:
        # On one grid, and with a second's lead for a front end with state, neighbouring tiles agree.
        first = (middles[0] - 1) * rate // framing.step * framing.step / rate
        frames = front_end.clip(resample(sound.between(first, middles[-1] + 2 * size / rate), sound.rate, rate))
        values[inside] = frames[
            np.rint((middles - first - centre) * rate / framing.step).astype(int).clip(0, len(frames) - 1)
        ]
    else:
        firsts = middles - centre - (_COLUMN_FRAMES - 1) * framing.step / rate
        clips = [fit_length(resample(sound.between(at, at + size / rate), sound.rate, rate), size) for at in firsts]
        values[inside] = front_end.batch(np.array(clips))[:, -1]
    return values


def scores(heard: Heard, start: float, step: float, columns: int) -> dict[str, Float32]:
    """The highest in each column, of `ANY_KEYWORD` and of those that stir; NaN where there is no score."""
    found = {ANY_KEYWORD: np.full(columns, np.nan, np.float32)}
    edges = start + step * np.arange(columns + 1)
    for part, rows in heard.between(start - _LONGEST_HOLD_SECONDS, edges[-1]):
        passage = part.scores
        times, smoothed = passage.ends[rows] / passage.rate, passage.smoothed[rows][:, passage.keywords]
        places = times.searchsorted(edges)
        # A column between two scores holds the earlier.
        highest = smoothed[places[:-1] - 1]
        highest[(places[:-1] == 0) | (edges[:-1] - times[places[:-1] - 1] > _LONGEST_HOLD_SECONDS)] = np.nan
        if (is_filled := places[1:] > places[:-1]).any():
            highest[is_filled] = np.maximum.reduceat(smoothed[: places[-1]], places[:-1][is_filled])
        _raise(found, ANY_KEYWORD, highest.max(axis=1, initial=0))
        peaks = np.nan_to_num(highest).max(axis=0, initial=0)
        for place in np.argsort(-peaks)[:_MOST_KEYWORDS]:
            if peaks[place] >= _FAINTEST_SCORE:
                _raise(found, passage.labels[passage.keywords[place]], highest[:, place])
    return found


def _raise(found: dict[str, Float32], label: str, values: Float32) -> None:
    found[label] = np.fmax(found.get(label, values), values)


def _inside(recording: Recording, edges: NDArray[np.floating]) -> NDArray[np.bool_]:
    return (edges[1:] > 0) & (edges[:-1] < recording.seconds)
