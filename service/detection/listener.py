"""All the state of one stream of audio: its resampler, its engines and a detector for each."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import Detection, Detector
from service.detection.engines import Decided, Engine, HostEngine
from service.detection.timeline import Gap, Stretch, Timeline
from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import DetectorSettings, ListeningSpec


@dataclass(slots=True)
class Decision:
    engine: str
    labels: Sequence[str]
    """Of the scores: the model's, then the engine's own."""
    scores: Scores
    """Empty from an engine that gives only detections."""
    smoothed: Float32
    detections: list[Detection]
    has_own_clock: bool = False
    """Its times are not those of this audio, as with what unchanged firmware prints."""


class Listener:
    def __init__(
        self, spec: ListeningSpec, engines: Sequence[Engine], settings: DetectorSettings, source_rate: int | None = None
    ) -> None:
        """Without `source_rate`, call `start_source` before any audio. Engines may have results before that."""
        self.source_rate = source_rate
        self._spec = spec
        self._rate = spec.sample_rate
        self._timeline = None if source_rate is None else Timeline(source_rate, self._rate)
        self._chains = [(engine, Detector(engine.labels, settings, self._rate)) for engine in engines]
        self._end_time = math.inf
        for engine in engines:
            engine.configure(settings)

    def configure(self, settings: DetectorSettings) -> None:
        for engine, detector in self._chains:
            engine.configure(settings)
            detector.configure(settings)

    def start_source(self, rate: int, position: int) -> None:
        """Audio comes at `rate` from here on, and has nothing to do with any before."""
        self.source_rate, self._timeline = rate, Timeline(rate, self._rate, position)

    def hear(self, samples: Float32, source_position: int | None = None) -> tuple[list[Stretch], Gap | None]:
        """Feed the engines; returns the audio as they got it, and the gap before it if there was one."""
        assert self._timeline, "the source's rate is not known"
        stretches, gap = self._timeline.push(samples, source_position)
        for stretch in stretches:
            self._feed(stretch)
        return stretches, gap

    def finish(self) -> None:
        """End the stream with silence, so that a word at its very end is still judged."""
        if timeline := self._timeline:
            self._feed(timeline.flush())
            self._end_time = timeline.position / self._rate
            self._feed(Stretch(np.zeros(self._spec.clip_samples * 3 // 4, np.float32), timeline.position))

    def is_busy(self) -> bool:
        """Whether audio that can wait should."""
        return any(engine.is_busy() for engine, _ in self._chains)

    def owes_results(self) -> bool:
        """Whether `decide` may yet give more after `finish`."""
        return any(engine.owes_results() for engine, _ in self._chains)

    def decide(self, *, smooth: bool = True) -> list[Decision]:
        """Whatever the engines have by now, with the detectors run on their scores.

        Without `smooth` the detections are the same and cost less, but a decision may lack its smoothed scores.
        """
        return [
            self._decision(engine, detector, result, smooth)
            for engine, detector in self._chains
            for result in engine.take_results()
        ]

    def _decision(self, engine: Engine, detector: Detector, result: Scores | Decided, smooth: bool) -> Decision:
        if not isinstance(result, Decided):
            decision = _detect(engine, detector, result, smooth)
        elif engine.decides:
            decision = _as_decision(engine, result)
        else:
            return replace(_as_decision(engine, result), has_own_clock=True)
        if decision.detections and decision.detections[-1].time > self._end_time:
            decision.detections = [replace(one, time=min(one.time, self._end_time)) for one in decision.detections]
        return decision

    def _feed(self, stretch: Stretch) -> None:
        for engine, _ in self._chains:
            engine.feed(stretch)


def _detect(engine: Engine, detector: Detector, scores: Scores, smooth: bool) -> Decision:
    if scores.restart:
        detector.reset()
    if smooth:
        smoothed, detections = detector.push(scores.values, scores.ends)
    else:
        smoothed, detections = scores.values[:0], detector.detect(scores.values, scores.ends)
    return Decision(engine.name, engine.labels, scores, smoothed, [] if engine.decides else detections)


def _as_decision(engine: Engine, decided: Decided) -> Decision:
    labels = decided.labels or engine.labels
    scores = decided.scores or Scores(np.zeros((0, len(labels)), np.float32), [])
    return Decision(engine.name, labels, scores, scores.values, decided.detections)


def detect(
    model: KeywordModel, blocks: Iterable[Float32], rate: int, settings: DetectorSettings | None = None
) -> Iterator[Detection]:
    """The detections in a whole recording, given as blocks at `rate`."""
    listener = Listener(model.spec, [HostEngine(model)], settings or model.spec.detector, rate)
    for block in blocks:
        listener.hear(block)
        for decision in listener.decide(smooth=False):
            yield from decision.detections
    listener.finish()
    for decision in listener.decide(smooth=False):
        yield from decision.detections
