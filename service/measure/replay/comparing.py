"""A whole replay at once, as the command gives it: every lane, with the remedies for every miss."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from service.errors import ModelError
from service.locations import ADAPTED_MODELS, SHIPPED_MODEL
from service.measure.calibration.marks import read_marks
from service.measure.replay import summary, trials
from service.measure.replay.findings import Finding
from service.measure.replay.recording import open_recording
from service.measure.replay.remedies import Remedies
from service.measure.replay.replay import Lane, Replay
from service.measure.replay.run_format import marks_path
from service.measure.replay.trials import Trial
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel
from service.models.labels import label_key
from service.wording import as_text, counted


@dataclass(frozen=True)
class Wish:
    models: Sequence[KeywordModel] = ()
    threshold: float | None = None
    gain_db: float = 0
    arithmetic: str | None = None
    with_original: bool = False
    gap_ms: int | None = None


@dataclass(frozen=True)
class Comparison:
    replay: Replay
    lanes: Sequence[Lane]
    result: dict[str, Any]


def compare(audio: Path, marks: Path | None, default: KeywordModel, wish: Wish, scratch: Path) -> Comparison:
    """`default` decides a plain file where `wish` names no model. The result's audio may lie in `scratch`."""
    if marks:
        read_marks(marks)  # Refused before the long work.
    recording = open_recording(_unheeded, audio, str(audio), scratch)
    named = _by_name(wish.models)
    score = functools.partial(trials.score, _unheeded)
    replay = Replay(recording, score, lambda name: named.get(name) or _model_near(audio, name), default)
    if not (marks or recording.original) and marks_path(audio).is_file():
        marks = marks_path(audio)
    if marks:
        replay.mark(read_marks(marks, recording.file_rate), str(marks))
    lanes = [replay.lane(trial) for trial in _trials(replay, wish, list(named))]
    known = {label_key(label) for lane in lanes for label in lane.findings.keywords}
    warnings = list(recording.log.warnings)
    if others := sorted({mark.label for mark in replay.marks if label_key(mark.label) not in known}):
        warnings.append(f"marked, but no keywords, so counted as talk: {', '.join(others[:20])}")
    models = [_described(replay, lane, lanes[0]) for lane in lanes]
    result = {"audio": str(audio), **summary.of_recording(replay), "warnings": warnings, "models": models}
    return Comparison(replay, lanes, result)


def _trials(replay: Replay, wish: Wish, names: Sequence[str]) -> list[Trial]:
    changes: dict[str, Any] = {"threshold": wish.threshold, "gain_db": wish.gain_db, "gap_ms": wish.gap_ms}
    originals = replay.original_trials
    models: list[str | None] = [*names] or [None]
    if names or wish.gain_db:
        wanted = [Trial(model=name, **changes) for name in models]
    else:
        # What unchanged firmware printed has no scores on which to try a threshold or a wait.
        needs_scores = wish.threshold or wish.gap_ms is not None
        scored = [trial for trial in originals if not needs_scores or replay.heard(trial).parts]
        wanted = [trial.model_copy(update=changes) for trial in scored or originals]
    if wish.arithmetic:
        wanted += [Trial(model=name, arithmetic=wish.arithmetic, **changes) for name in models]
    return [*(trial for trial in originals if wish.with_original and trial not in wanted), *wanted]


def _described(replay: Replay, lane: Lane, first: Lane) -> dict[str, Any]:
    remedies, findings = Remedies(replay, lane), lane.findings

    @functools.cache
    def described(finding: Finding) -> dict[str, Any]:
        found = remedies.of(finding) if finding.kind in ("miss", "near_miss") else []
        return {**finding.to_json(), "remedies": [remedy.to_json() for remedy in found]}

    everything = [described(finding) for finding in findings.all]
    return {
        **summary.of_lane(lane, first),
        "name": replay.model_name(lane.trial),
        "title": lane.name,
        "summary": _sentence(lane),
        "detections": [lane.with_peak(detection) for detection in lane.heard.detections],
        "near_misses": [described(finding) for finding in findings.near_misses],
        "misses": [one for one in everything if one["kind"] == "miss"],
        "false_alarms": [one for one in everything if one["kind"] == "false_alarm"],
        "findings": everything,
    }


def _sentence(lane: Lane) -> str:
    kinds, tally = Counter(finding.kind for finding in lane.findings.all), lane.findings.tally
    if tally:
        marked = counted(tally.said, "marked keyword")
        return f"Caught {tally.caught} of {marked}, with {counted(tally.false_alarms, 'false alarm')}."
    near, unscored = counted(kinds["near_miss"], "near miss", "near misses"), kinds["unscored"]
    spoken = counted(unscored, "spoken stretch", "spoken stretches")
    return f"{counted(kinds['detection'], 'detection')}, {near} and {spoken} that scored nothing."


def _by_name(models: Sequence[KeywordModel]) -> dict[str, KeywordModel]:
    """Two files may have one name."""
    seen, named = Counter[str](), {}
    for model in models:
        seen[name := as_text(model.name)] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = model
    return named


def _model_near(audio: Path, name: str) -> KeywordModel:
    """One that a run names: shipped, beside the run, in its data folder, or in the working folder."""
    for folder in (SHIPPED_MODEL.parent, audio.parent, audio.absolute().parent.parent / ADAPTED_MODELS, Path()):
        if name.isprintable() and (path := folder / Path(name).name).is_file():
            return open_model_file(path)
    raise ModelError(f"{name} was not found")


def _unheeded(share: float | None, work: str) -> None: ...
