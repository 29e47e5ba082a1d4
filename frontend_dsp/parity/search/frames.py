"""Which frames a search works on, and the settings that show only in the frames that it leaves out."""

import itertools
from collections.abc import Iterator

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import KEYS
from frontend_dsp.parity.evidence import Evidence, frames_of
from frontend_dsp.parity.search.objectives import ValueObjective
from frontend_dsp.parity.search.settings import Settings, changed, changed_keys, first_sample, starting_at, unchecked
from frontend_dsp.parity.search.trials import Trials

_MOST_ROWS = 64
_FRAMES_SEARCHED = 160
_USUAL_FRAMES_MS = (20, 25, 30, 32, 40)


def chosen_rows(features: Float64) -> tuple[np.ndarray, np.ndarray]:
    """Clip and frame numbers to search on: away from the ends, where padding shows, and with each clip's loudest."""
    n_clips, n_frames, _ = features.shape
    margin = min(2 + n_frames // 90, n_frames // 8, 4)
    clip_numbers, frames = [], []
    for number, clip in enumerate(features):
        usable = np.flatnonzero(np.isfinite(clip).all(axis=1))
        inner = usable[(usable >= margin) & (usable < n_frames - margin)]
        if not len(inner):
            inner = np.arange(1)
        changing = inner[np.r_[np.diff(clip[inner], axis=0).any(axis=1), True]]
        pool = (changing if len(changing) >= 24 else inner)[:_FRAMES_SEARCHED]
        picks = np.linspace(0, len(pool) - 1, min(len(pool), max(8, _MOST_ROWS // n_clips))).round().astype(int)
        loudest = inner[np.argsort(clip[inner, 0])[-3:]]
        chosen = np.unique(np.r_[pool[picks], loudest, pool[clip[pool, 0].argmin()], inner[clip[inner, 0].argmin()]])
        clip_numbers += [number] * len(chosen)
        frames += chosen.tolist()
    return np.array(clip_numbers, np.int64), np.array(frames, np.int64)


def miscount(settings: Settings, evidence: Evidence) -> int:
    """By how many frames the number that `settings` give differs from the other side's."""
    return abs(frames_of(unchecked(settings), evidence.clips.shape[1], evidence.rate) - evidence.features.shape[1])


def with_fitting_ends(settings: Settings, anchor: Settings, evidence: Evidence, other: Float64) -> Settings:
    """With the frames where they were found, and the padding and pre-emphasis that suit those at the ends."""
    count = other.shape[1]
    frames = np.unique(np.r_[0 : min(8, count), max(0, count - 8) : count, other[0, :, 0].argmax()])
    frames = frames[np.isfinite(other[0, frames]).all(axis=1)]
    if not len(frames):
        return settings
    edges = ValueObjective(Trials(evidence.clips, evidence.rate, 0 * frames, frames, count), other[0, frames])
    options = list(_with_other_ends(settings, evidence))
    costs = [edges.cost(option) for option in options]
    good = [option for option, cost in zip(options, costs, strict=True) if cost <= max(min(costs) + 2, edges.exact)]

    def plainness(option: Settings) -> tuple[bool, bool, bool, int]:
        keys = changed_keys(option, anchor)
        is_moved = "frame_offset" in keys
        is_centred = option["padding"].startswith("center") and "padding" in keys
        return (
            is_moved,
            is_moved and (is_centred or "window_position" in keys),
            miscount(option, evidence) > 0,
            len(keys),
        )

    return min(good, key=plainness)


def _with_other_ends(settings: Settings, evidence: Evidence) -> Iterator[Settings]:
    scope, n_fft = settings["preemphasis_scope"], settings["n_fft"]
    ends = {name: KEYS[name].choices for name in ("padding", "window_position")}
    ends["preemphasis_scope"] = ("signal", "wrap") if settings["preemphasis"] and scope != "frame" else (scope,)
    if settings["win_func"] == "ones" and n_fft < settings["frame_size"] and miscount(settings, evidence):
        # What the FFT leaves out of a frame shows only in the number of frames.
        usual = (settings["sample_rate"] * milliseconds // 1000 for milliseconds in _USUAL_FRAMES_MS)
        ends["frame_size"] = (settings["frame_size"], *(size for size in usual if size > n_fft), n_fft)
    for choices in itertools.product(*ends.values()):
        yield starting_at(changed(settings, dict(zip(ends, choices, strict=True))), first_sample(settings))
