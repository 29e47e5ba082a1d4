"""The same audio decided again, with another threshold, gain, model or arithmetic."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32, amplified
from service.detection.engines import HostEngine
from service.detection.listener import Listener
from service.jobs import Progress
from service.measure.replay.heard import Conditions, Gathering, Heard
from service.measure.replay.recording import Original, Recording, open_recording, telling
from service.measure.replay.run_format import ModelFacts, Tuned
from service.measure.replay.sound import Sound
from service.models.arithmetic import in_arithmetic
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings, Threshold

MOST_GAIN_DB = 40


class Trial(BaseModel):
    """A change to how a recording was decided."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    engine: str = Field(default="host", description="Of a run: whose scores, host or board.")
    model: str | None = Field(default=None, description="Null keeps the recording's.")
    gain_db: float = Field(default=0, ge=-MOST_GAIN_DB, le=MOST_GAIN_DB, description="On top of a run's own.")
    threshold: Threshold | None = Field(default=None, description="For every keyword.")
    thresholds: dict[str, Threshold] = Field(default={}, description="For single keywords.")
    gap_ms: int | None = Field(default=None, ge=0, le=60_000, description="Shortens the waits between detections.")
    arithmetic: str | None = Field(default=None, description="A board's, for the front end.")

    @property
    def scoring(self) -> "Trial":
        """The part of it that changes scores."""
        return self.model_copy(update={"threshold": None, "thresholds": {}, "gap_ms": None})

    def settings(self, own: DetectorSettings) -> DetectorSettings:
        settings = own if self.threshold is None else own.with_threshold(self.threshold)
        thresholds = {**settings.thresholds, **self.thresholds}
        return settings.model_copy(update={"thresholds": thresholds}).waiting_at_most(self.gap_ms)

    def described(self) -> list[str]:
        """Its changes but for the model, in words."""
        return [
            *([f"in {self.arithmetic}"] if self.arithmetic else []),
            *([f"gain {self.gain_db:+g} dB"] if self.gain_db else []),
            *([f"threshold {self.threshold:g}"] if self.threshold else []),
            *(f'threshold {value:g} for "{label}"' for label, value in self.thresholds.items()),
            *([f"waits of at most {self.gap_ms} ms"] if self.gap_ms is not None else []),
        ]


@dataclass(frozen=True)
class Leg:
    """Audio that a detector heard without a restart, in pieces with their own settings."""

    pieces: list[tuple[int, int, Conditions]]
    is_finished: bool
    """Whether silence followed, so that its last word was judged."""


@dataclass(frozen=True)
class Route:
    """All that scoring needs of a recording. It is small, to be sent to a child process."""

    audio: Sound | Original
    legs: list[Leg]
    first_score: int = 0
    """Where the last minutes begin in mid-stream, the windows must fall where they did."""


def route_of(recording: Recording, model: KeywordModel, settings: DetectorSettings | None = None) -> Route:
    """`model` and `settings` are those for a plain file."""
    if recording.original:
        conditions = Conditions(ModelFacts.of(model), settings or model.spec.detector, 0)
        return Route(recording.original, [Leg([(0, recording.original.length, conditions)], True)])
    log, length = recording.log, recording.sound.length
    silences = {gap.position: gap.position + gap.length for gap in log.gaps if not gap.filled}
    tunings = {tuned.position: tuned for tuned in log.tunings}
    fresh = {tuned.position for tuned in log.tunings if tuned.afresh}
    places = sorted({0, length, *tunings, *silences, *silences.values(), *log.ends})
    legs: list[Leg] = []
    tuned, has_ended, silent_until = log.tunings[0], False, 0
    for start, stop in itertools.pairwise(place for place in places if place <= length):
        tuned, silent_until = tunings.get(start, tuned), silences.get(start, silent_until)
        has_ended = start not in fresh and (has_ended or start in log.ends)
        if has_ended or start < silent_until:
            continue
        goes_on = legs and legs[-1].pieces[-1][1] == start and start not in fresh and start not in silences
        pieces = [*(legs.pop().pieces if goes_on else []), (start, stop, _conditions(tuned))]
        legs.append(Leg(pieces, stop in log.ends))
    host = log.engines.get("host")
    first = host.parts[0] if host and host.parts else None
    return Route(recording.sound, legs, int(first.scores.ends[0]) if first and not first.restart else 0)


def _conditions(tuned: Tuned) -> Conditions:
    return Conditions(tuned.model, tuned.detector, tuned.gain_db)


def score(progress: Progress, route: Route, trial: Trial, models: Mapping[str | None, KeywordModel]) -> Heard:
    """Through the live `Listener`. `models` has the trial's own under None, or else the recording's by digest."""
    rate, gathering, ends = route.audio.rate, Gathering(), []
    tell = telling(progress, "Listening", route.audio.length)
    if trial.arithmetic:
        models = {key: in_arithmetic(model, trial.arithmetic) for key, model in models.items()}
    for leg in route.legs:
        position, _, first = leg.pieces[0]
        model = models.get(None) or _own_model(first.model, models)
        if leg is route.legs[0] and route.first_score:
            position += (route.first_score - position) % max(1, model.spec.hop_samples * rate // model.sample_rate)
        listener = Listener(model.spec, [HostEngine(model)], model.spec.detector)
        listener.start_source(rate, position)
        for _, stop, conditions in leg.pieces:
            if None in models:
                conditions = Conditions(ModelFacts.of(model), model.spec.detector, conditions.gain_db)
            conditions = replace(conditions, gain_db=conditions.gain_db + trial.gain_db)
            listener.configure(conditions.detector)
            for block in _blocks(route.audio, position, stop):
                listener.hear(amplified(block, 10 ** (conditions.gain_db / 20)))
                _gather(listener, gathering, model, conditions)
                tell(position := position + len(block))
        if leg.is_finished:
            listener.finish()
            _gather(listener, gathering, model, conditions)
            ends.append(round(position * model.sample_rate / rate) / model.sample_rate)
    return gathering.heard(ends)


def open_and_score(
    progress: Progress, path: Path, name: str, scratch: Path, model: KeywordModel, settings: DetectorSettings
) -> tuple[Recording, Heard | None]:
    """As one job, since each costs the start of a process. A run has its scores."""
    recording = open_recording(progress, path, name, scratch)
    if not recording.original:
        return recording, None
    return recording, score(progress, route_of(recording, model, settings), Trial(), {model.digest: model})


def _own_model(facts: ModelFacts, models: Mapping[str | None, KeywordModel]) -> KeywordModel:
    if facts.digest not in models:
        raise KwscopeError(f"that needs {facts.name} as it ran, which is not at hand; choose a model as well")
    return models[facts.digest]


def _blocks(audio: Sound | Original, start: int, stop: int) -> Iterator[Float32]:
    return audio.blocks(start, stop) if isinstance(audio, Sound) else audio.blocks()


def _gather(listener: Listener, gathering: Gathering, model: KeywordModel, conditions: Conditions) -> None:
    for decision in listener.decide():
        scores, smoothed = decision.scores, np.asarray(decision.smoothed)
        gathering.add(decision.labels, model.sample_rate, conditions, scores.ends, smoothed, scores.restart)
        gathering.detections += decision.detections
