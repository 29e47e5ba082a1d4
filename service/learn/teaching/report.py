"""What a lesson did, and what its user should know. It has the keys of an adaptation's report too."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frontend_dsp.arrays import Float32
from service.learn.teaching.counterexamples import Counterexamples
from service.learn.teaching.lesson import ENOUGH_RECORDINGS, LONGEST_PHRASE_SECONDS, Lesson
from service.learn.teaching.tutor import Learnt
from service.learn.thresholds import threshold_rows
from service.measure.evaluation.intervals import share_interval
from service.models.labels import is_keyword
from service.models.model import Model

_SHORTEST_SECONDS = 0.5
# A phrase's measured length takes in a little silence, and the room's echo.
_MARGIN_SECONDS = 0.15
_LEAST_CAUGHT = 0.75
_MOST_LOOK_ALIKES = 1.0
_TALK_WINDOWS = 1000


def lesson_report(
    before: Model, after: Model, lesson: Lesson, learnt: Sequence[Learnt], against: Counterexamples | None
) -> dict[str, Any]:
    recordings = sum(len(one.voice.stretches) for one in learnt)
    unusable = [*(against.unusable if against else ()), *(clip for one in learnt for clip in one.voice.unusable)]
    alarms = []
    if against:
        shares = {when: _passing(model, against.some_talk) for when, model in (("before", before), ("after", after))}
        alarms.append({"in": "talk", "windows": _TALK_WINDOWS, **shares})
    return {
        "model": before.name,
        "added": [one.voice.phrase for one in learnt],
        "removed": [phrase for phrase in before.spec.phrases if phrase not in after.spec.phrases],
        "commands": len(after.spec.keywords) > len(after.spec.phrases),
        "labels": list(after.spec.labels),
        "phrases": [_figures(one) for one in learnt],
        "training_clips": recordings,
        "held_out_clips": recordings,
        "held_out_by": "clip",
        "snr_db": lesson.snr_db if lesson.noise else None,
        "threshold": {"before": before.spec.detector.threshold, "after": after.spec.detector.threshold},
        "width": after.graph().graph.initializer[-2].dims[1],
        "accuracy": [row for one in learnt for row in _accuracy(one)],
        "false_alarms": alarms,
        "thresholds": threshold_rows(before.spec, after.spec.labels, after.spec.detector),
        "caveats": [
            *(f"not used: {clip.reason}" for clip in unusable),
            *(caveat for one in learnt for caveat in _caveats(one)),
        ],
    }


def _figures(one: Learnt) -> dict[str, Any]:
    voice = one.voice
    return {
        "phrase": voice.phrase,
        "recordings": len(voice.stretches),
        "seconds": round(voice.seconds, 2),
        "false_alarms_per_hour": round(one.false_alarms_per_hour, 1),
        "talk_hours": round(one.talk_hours, 2),
        "look_alikes_per_hour": round(one.look_alikes_per_hour, 1),
        "caught": {room: round(share, 3) for room, share in one.caught.items()},
        "unlike": [str(path) for path in voice.unlike],
        "unused": [str(clip.path) for clip in voice.unusable],
    }


def _accuracy(one: Learnt) -> Iterator[dict[str, Any]]:
    clips = len(one.voice.stretches)
    for room, share in one.caught.items():
        shares = {"before": 0.0, "after": share, "interval": share_interval(round(share * clips), clips)}
        yield {"words": one.voice.phrase, "in": room, "clips": clips, **shares}


def _passing(model: Model, features: Float32) -> float:
    """The share of windows in which a keyword's score passes its threshold."""
    spec = model.spec
    windows = sliding_window_view(features, spec.frames, axis=0).transpose(0, 2, 1)
    limits = [spec.detector.threshold_of(label) if is_keyword(label) else np.inf for label in spec.labels]
    scores = model.scores(windows[:: len(windows) // _TALK_WINDOWS][:_TALK_WINDOWS])
    return float((scores >= limits).any(axis=1).mean())


def _caveats(one: Learnt) -> Iterator[str]:
    voice, name = one.voice, f'"{one.voice.phrase}"'
    for path in voice.unlike:
        fate = "was left out" if voice.left_out else "was used all the same, since there are so few"
        yield f"{path.name} is unlike the other recordings of {name}, and {fate}; listen to it, or record another"
    if len(voice.stretches) < ENOUGH_RECORDINGS - 2:
        yield f"{name} has {len(voice.stretches)} usable clips; record about {ENOUGH_RECORDINGS}"
    if voice.seconds < _SHORTEST_SECONDS:
        yield (
            f"{name} lasts only {voice.seconds:.2f} s, so other short words will fire it; "
            'choose three syllables or more, or put "hey" before it'
        )
    if voice.seconds > LONGEST_PHRASE_SECONDS + _MARGIN_SECONDS:
        yield (
            f"{name} lasts {voice.seconds:.1f} s, and only its middle {LONGEST_PHRASE_SECONDS} s are learnt; "
            "say it once in each recording, or choose a shorter phrase"
        )
    if one.look_alikes_per_hour > _MOST_LOOK_ALIKES:
        yield (
            f"{name} is too like ordinary talk, with {one.look_alikes_per_hour:.1f} look-alikes an hour; "
            "expect misses or false alarms, or choose a longer or rarer phrase"
        )
    if one.caught["quiet"] < _LEAST_CAUGHT:
        yield (
            f"only {one.caught['quiet']:.0%} of the recordings of {name} were caught when left out in turn; "
            "check that each holds the phrase, and record more"
        )
