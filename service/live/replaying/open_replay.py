"""A replay that pages have open: its lanes and marks, which belong to the server as the thresholds do."""

import contextlib
import itertools
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from frontend_dsp import KwscopeError
from service.errors import NotFound
from service.live.look_back.runs import Runs, SavedRun
from service.live.look_back.tape import RunBytes
from service.measure.calibration.marks import as_audacity_labels, read_marks
from service.measure.catches import Spoken
from service.measure.replay import summary
from service.measure.replay.remedies import Remedies, Remedy
from service.measure.replay.replay import Lane, Replay
from service.measure.replay.run_format import marks_path
from service.measure.replay.trials import Trial
from service.models.arithmetic import arithmetics
from service.output_files import write_file

MOST_LANES = 6


class OpenReplay:
    """One thread at a time changes it, while any may read."""

    def __init__(self, replay: Replay, origin: RunBytes | Path | None) -> None:
        """`origin` is the last minutes, a saved run, or None for another file."""
        self.id = secrets.token_hex(6)
        self.replay = replay
        self.name = replay.recording.name
        self.files = contextlib.ExitStack()
        """Temporary ones, which go when it is closed."""
        self._origin = origin
        self._warnings = list(replay.recording.log.warnings)
        self._has_unreadable_marks = False
        if isinstance(origin, Path) and marks_path(origin).is_file():
            try:
                replay.mark(read_marks(marks_path(origin), replay.recording.file_rate), marks_path(origin).name)
            except KwscopeError as error:
                self._warnings.append(f"its marks were left out: {error}")
                self._has_unreadable_marks = True
        self._saved_marks = replay.marks
        self._numbers = itertools.count(1)
        self._lanes = {next(self._numbers): replay.lane(trial) for trial in replay.original_trials}
        self._originals = set(self._lanes)

    @property
    def kind(self) -> Literal["look_back", "run", "file"]:
        return "file" if self._origin is None else "run" if isinstance(self._origin, Path) else "look_back"

    @property
    def has_unsaved_marks(self) -> bool:
        return self.replay.marks != self._saved_marks

    def lane(self, number: int) -> Lane:
        if (lane := self._lanes.get(number)) is None:
            raise NotFound("that lane has been removed; reload the page")
        return lane

    def add_lane(self, trial: Trial) -> None:
        if len(self._lanes) >= MOST_LANES:
            raise KwscopeError(f"a replay has its limit of {MOST_LANES} lanes; remove one")
        self._lanes = {**self._lanes, next(self._numbers): self.replay.lane(trial)}

    def change_lane(self, number: int, trial: Trial | None) -> None:
        """None removes it."""
        self.lane(number)
        if number in self._originals:
            raise KwscopeError("that lane shows the recording as it was decided; add a lane to try a change")
        changed = {**self._lanes, number: trial and self.replay.lane(trial)}
        self._lanes = {key: lane for key, lane in changed.items() if lane}

    def mark(self, marks: Sequence[Spoken], name: str = "that list") -> None:
        self.replay.mark(marks, name)
        self._lanes = {number: self.replay.lane(lane.trial, lane.heard) for number, lane in self._lanes.items()}

    def remedies(self, number: int, label: str, start: float, stop: float) -> list[Remedy]:
        lane = self.lane(number)
        misses = [one for one in lane.findings.all if one.label == label and one.kind in ("miss", "near_miss")]
        nearest = min(misses, key=lambda one: abs(one.start - start) + abs(one.stop - stop), default=None)
        if nearest is None or nearest.stop < start or nearest.start > stop:
            raise NotFound(f'that lane has no miss of "{label[:80]}" there; reload the page')
        return Remedies(self.replay, lane).of(nearest)

    def save(self, runs: Runs) -> tuple[SavedRun, Path | None]:
        """Also the file of its marks, if it has any."""
        if self._origin is None:
            raise KwscopeError(
                "that file is yours, and is not stored here; download its marks, and keep them beside it"
            )
        if isinstance(self._origin, RunBytes):
            self._origin = Path(runs.save(self._origin).path)
            self.name = self._origin.name
        path, marks = marks_path(self._origin), self.replay.marks
        if self._has_unreadable_marks and path.exists():
            raise KwscopeError(f"{path} could not be read, and would be lost; move it away, or download the marks")
        if self.has_unsaved_marks and marks:
            write_file(path, as_audacity_labels(marks).encode())
        elif self.has_unsaved_marks:
            path.unlink(missing_ok=True)
        self._saved_marks = marks
        return SavedRun(self.name, str(self._origin), round(self.replay.recording.seconds, 3)), path if marks else None

    def to_json(self) -> dict[str, Any]:
        replay, lanes = self.replay, self._lanes
        first = next(iter(lanes.values()))
        return {
            "id": self.id,
            "name": self.name,
            "kind": self.kind,
            **summary.of_recording(replay),
            "warnings": self._warnings,
            "has_unsaved_marks": self.has_unsaved_marks,
            "arithmetics": arithmetics(replay.pictured_model),
            "lanes": [
                {"id": number, "is_original": number in self._originals, **summary.of_lane(lane, first)}
                for number, lane in lanes.items()
            ],
        }
