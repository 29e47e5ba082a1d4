"""The report of `kwscope replay`: one file with a timeline, every miss and its reason, and their sound."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.files import encode_wav
from service.measure.replay import pictures
from service.measure.replay.comparing import Comparison
from service.measure.reports.rendering import data_url, render

_COLUMNS = 1000
_MOST_ROWS = 1000
_MOST_SOUNDS = 60
_AROUND_SECONDS = 0.4
_LONGEST_SOUND_SECONDS = 4
_BY_INTEREST = ("miss", "false_alarm", "near_miss", "detection", "unscored")


def replay_report(comparison: Comparison) -> bytes:
    recording, result = comparison.replay.recording, comparison.result
    step = recording.seconds / _COLUMNS
    lows, highs = np.nan_to_num(pictures.envelope(recording, 0, step, _COLUMNS)).T
    scale = 0.5 / max(float(highs.max()), -float(lows.min()), 1e-4)
    waveform = f"{_points(0.5 + scale * highs)} {_points(0.5 + scale * lows, backwards=True)}"
    lanes = []
    for lane, described in zip(comparison.lanes, result["models"], strict=True):
        curve = pictures.scores(lane.heard, 0, step, _COLUMNS)[pictures.ANY_KEYWORD]
        ranked = sorted(described["findings"], key=lambda one: _BY_INTEREST.index(one["kind"]))
        heard = {id(one): _sound(comparison, one) for one in ranked[: _MOST_SOUNDS // len(comparison.lanes)]}
        rows = [
            {**one, "sound": heard.get(id(one))} for one in sorted(ranked[:_MOST_ROWS], key=lambda one: one["time"])
        ]
        limits = _limits(described["thresholds"], recording.seconds)
        lanes.append({**described, "rows": rows, "curve": _points(np.nan_to_num(curve)), "limits": limits})
    return render("replay.html", **result, lanes=lanes, waveform=waveform, columns=_COLUMNS)


def _points(shares: Float32, *, backwards: bool = False) -> str:
    points = [f"{column + 0.5},{100 * (1 - share):.1f}" for column, share in enumerate(shares.tolist())]
    return " ".join(reversed(points) if backwards else points)


def _limits(thresholds: Sequence[dict[str, Any]], seconds: float) -> list[tuple[float, float, float]]:
    """From when to when each distinct threshold held."""
    stops = [*(later["time"] for later in thresholds[1:]), seconds]
    return [
        (held["time"], stop, value)
        for held, stop in zip(thresholds, stops, strict=False)
        for value in sorted(set(held["values"].values()))[:20]
    ]


def _sound(comparison: Comparison, finding: dict[str, Any]) -> str:
    sound, start = comparison.replay.recording.sound, finding["start"] - _AROUND_SECONDS
    stop = min(finding["stop"] + _AROUND_SECONDS, start + _LONGEST_SOUND_SECONDS)
    return data_url("audio/wav", encode_wav(sound.between(start, stop), sound.rate))
