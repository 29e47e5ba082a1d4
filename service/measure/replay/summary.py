"""A replay as JSON, for the page, the command and its report."""

import itertools
from collections.abc import Iterator
from typing import Any

from service.measure.replay.replay import Lane, Replay
from service.measure.replay.run_format import Tuned

# A slider that is dragged sends many values.
_ONE_CHANGE_SECONDS = 1.0


def of_recording(replay: Replay) -> dict[str, Any]:
    recording, rate = replay.recording, replay.recording.sound.rate
    changes: list[dict[str, Any]] = []
    for before, after in itertools.pairwise(recording.log.tunings):
        time = round(after.position / rate, 3)
        for text in _changes(before, after):
            if changes and changes[-1]["text"][:4] == text[:4] and time - changes[-1]["time"] < _ONE_CHANGE_SECONDS:
                changes.pop()
            changes.append({"time": time, "text": text})
    return {
        "seconds": round(recording.seconds, 3),
        "gaps": [
            {"start": round(gap.position / rate, 3), "stop": round((gap.position + gap.length) / rate, 3)}
            for gap in recording.log.gaps
        ],
        "changes": changes,
        "marks": [{"label": mark.label, "start": mark.start, "stop": mark.end} for mark in replay.marks],
    }


def of_lane(lane: Lane, first: Lane) -> dict[str, Any]:
    findings, thresholds = lane.findings, list[dict[str, Any]]()
    for part in lane.heard.parts:
        labels = [part.scores.labels[index] for index in part.scores.keywords]
        values = {label: part.conditions.detector.threshold_of(label) for label in labels}
        if not thresholds or values != thresholds[-1]["values"]:
            thresholds.append({"time": round(part.start, 3) if thresholds else 0, "values": values})
    return {
        "name": lane.name,
        "trial": lane.trial.model_dump(),
        "keywords": findings.keywords,
        "thresholds": thresholds,
        "findings": [finding.to_json() for finding in findings.all],
        "tally": findings.tally and vars(findings.tally),
        "differences": [] if lane is first else lane.differences_from(first),
    }


def _changes(before: Tuned, after: Tuned) -> Iterator[str]:
    is_same_model = after.model.digest == before.model.digest
    if after.source != before.source:
        yield f"source: {after.source}"
    elif after.afresh and is_same_model:
        yield "listening starts afresh"
    if not is_same_model:
        yield f"model: {after.model.name}"
    elif after.detector != before.detector:
        yield "thresholds changed"
    if after.gain_db != before.gain_db:
        yield f"gain: {after.gain_db:+g} dB"
