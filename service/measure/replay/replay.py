"""One recording with its marks, decided in several ways side by side."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from frontend_dsp import KwscopeError
from service.detection.detector import Detection
from service.errors import DatasetError
from service.measure.calibration.marks import check_within
from service.measure.catches import Spoken
from service.measure.replay.differences import differences
from service.measure.replay.findings import Findings
from service.measure.replay.gain_check import GainCheck
from service.measure.replay.heard import NOTHING_HEARD, Heard
from service.measure.replay.recording import Recording
from service.measure.replay.trials import Route, Trial, route_of
from service.measure.replay.words import Words
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings

Score = Callable[[Route, Trial, Mapping[str | None, KeywordModel]], Heard]
"""`trials.score`, wherever the caller wants it run."""
FindModel = Callable[[str], KeywordModel]

MOST_MARKS = 20_000
_SCORINGS_KEPT = 4


@dataclass(frozen=True)
class Lane:
    name: str
    trial: Trial
    heard: Heard
    findings: Findings

    @cached_property
    def _peaks(self) -> dict[tuple[str | None, float], float | None]:
        return {(finding.label, finding.time): finding.peak for finding in self.findings.fired}

    def with_peak(self, detection: Detection) -> dict[str, Any]:
        return {**detection.to_json(), "peak": round(self._peaks[detection.label, detection.time] or 0, 4)}

    def differences_from(self, first: "Lane") -> list[dict[str, Any]]:
        gained, lost = differences(first.heard.detections, self.heard.detections)
        changes = [{"change": "gained", **self.with_peak(one)} for one in gained]
        changes += [{"change": "lost", **first.with_peak(one)} for one in lost]
        return sorted(changes, key=lambda change: change["time"])


class Replay:
    def __init__(
        self,
        recording: Recording,
        score: Score,
        find_model: FindModel,
        model: KeywordModel,
        settings: DetectorSettings | None = None,
        heard: Heard | None = None,
    ) -> None:
        """`model` decides a plain file with `settings`, unless it is `heard` already. `find_model` knows others."""
        self.recording = recording
        self.words = Words(recording)
        self.marks: Sequence[Spoken] = []
        self._score = score
        self._find_model = find_model
        self._model = model
        self._route = route_of(recording, model, settings)
        self._named: dict[str, KeywordModel] = {}
        self._plain = heard
        self._scorings: dict[str, Heard] = {}

    @property
    def original_trials(self) -> list[Trial]:
        """One for each engine that ran."""
        return [Trial(engine=engine) for engine in self.recording.log.engines or ["host"]]

    @cached_property
    def own_models(self) -> dict[str | None, KeywordModel]:
        """Those that ran, by digest, as far as they are at hand."""
        ran = {tuned.model.digest: tuned.model.name for tuned in self.recording.log.tunings}
        found = [self._model]
        for name in {name for digest, name in ran.items() if digest != self._model.digest}:
            with contextlib.suppress(KwscopeError):
                found.append(self._find_model(name))
        return {model.digest: model for model in found if model.digest in ran or not ran}

    @property
    def pictured_model(self) -> KeywordModel:
        """Whose features are drawn: the last that ran, if it is at hand."""
        digests = [tuned.model.digest for tuned in self.recording.log.tunings[-1:]]
        return next((self.own_models[digest] for digest in digests if digest in self.own_models), self._model)

    def mark(self, marks: Sequence[Spoken], name: str) -> None:
        """Lanes that are made from now on go by them. `name` says where they came from."""
        marks = sorted(dict.fromkeys(marks), key=lambda mark: mark.start)
        if len(marks) > MOST_MARKS:
            raise DatasetError(f"{name} is over the limit of {MOST_MARKS:,} marks; cut the recording")
        check_within(marks, name, self.recording.name, self.recording.seconds)
        self.marks = marks

    def lane(self, trial: Trial, heard: Heard | None = None) -> Lane:
        """`heard` is that of an earlier lane of the same trial."""
        heard = heard or self.heard(trial)
        host = self.recording.log.engines.get("host", NOTHING_HEARD) if self._is_on_board(trial) else None
        expected = (label for tuned in self.recording.log.tunings for label in tuned.model.labels)
        findings = Findings(heard, self.words, self.gain_check(trial), self.marks, host, expected)
        if strangers := [label for label in trial.thresholds if label not in findings.keywords]:
            raise KwscopeError(f'"{strangers[0][:80]}" is not a keyword; choose from {", ".join(findings.keywords)}')
        return Lane(self._name(trial), trial, heard, findings)

    def heard(self, trial: Trial) -> Heard:
        heard = self._scores(trial.scoring)
        if trial == trial.scoring:
            return heard
        if heard.detections and not heard.parts:
            raise KwscopeError(
                "that board sent no scores, so no other threshold or wait can be tried; try it on the host"
            )
        return heard.judged_again(trial.settings)

    def models_for(self, trial: Trial) -> Mapping[str | None, KeywordModel]:
        if trial.model is None:
            return self.own_models
        if trial.model not in self._named:
            self._named[trial.model] = self._find_model(trial.model)
        return {None: self._named[trial.model]}

    def gain_check(self, trial: Trial) -> GainCheck:
        return GainCheck(self.recording.sound, self.models_for(trial))

    def model_name(self, trial: Trial) -> str:
        ran = [name for name, _ in itertools.groupby(tuned.model.name for tuned in self.recording.log.tunings)]
        return trial.model or " then ".join(ran[:3]) + " and so on" * (len(ran) > 3) or self._model.name

    def _is_recorded(self, trial: Trial) -> bool:
        return not (self.recording.original or trial.model or trial.gain_db or trial.arithmetic)

    def _is_on_board(self, trial: Trial) -> bool:
        return self._is_recorded(trial) and trial.engine != "host"

    def _scores(self, trial: Trial) -> Heard:
        if self._is_recorded(trial):
            if trial.engine not in (engines := self.recording.log.engines):
                raise KwscopeError(f'"{trial.engine[:40]}" did not run here; choose {" or ".join(engines)}')
            return engines[trial.engine]
        if self._plain and trial == Trial():
            return self._plain
        key = repr((trial.gain_db, trial.arithmetic, trial.model))
        heard = self._scorings.pop(key, None) or self._score(self._route, trial, self.models_for(trial))
        self._scorings = dict([*self._scorings.items(), (key, heard)][-_SCORINGS_KEPT:])
        return heard

    def _name(self, trial: Trial) -> str:
        where = ["on the board"] if self._is_on_board(trial) else []
        unchanged = ["as it ran"] if self._is_recorded(trial) else []
        return ", ".join([self.model_name(trial), *where, *(trial.described() or unchanged)])
