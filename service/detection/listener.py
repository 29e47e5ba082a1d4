"""All the state of one stream of audio: its resampler, its engines and a detector for each."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import Detection, Detector
from service.detection.engines import Engine, HostEngine
from service.detection.timeline import Gap, Stretch, Timeline
from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import DetectorSettings, ListeningSpec


@dataclass(slots=True)
class Decision:
    engine: str
    scores: Scores
    smoothed: Float32
    detections: list[Detection]


class Listener:
    def __init__(
        self,
        spec: ListeningSpec,
        engines: Sequence[Engine],
        settings: DetectorSettings,
        source_rate: int,
        source_position: int = 0,
    ) -> None:
        self._spec = spec
        self._rate = spec.sample_rate
        self._timeline = Timeline(source_rate, self._rate, source_position)
        self._chains = [(engine, Detector(engine.labels, settings, self._rate)) for engine in engines]
        self._end_time = math.inf

    def configure(self, settings: DetectorSettings) -> None:
        for _, detector in self._chains:
            detector.configure(settings)

    def hear(self, samples: Float32, source_position: int | None = None) -> tuple[list[Stretch], Gap | None]:
        """Feed the engines; returns the audio as they got it, and the gap before it if there was one."""
        stretches, gap = self._timeline.push(samples, source_position)
        for stretch in stretches:
            self._feed(stretch)
        return stretches, gap

    def finish(self) -> None:
        """End the stream with silence, so that a word at its very end is still judged."""
        self._feed(self._timeline.flush())
        self._end_time = self._timeline.position / self._rate
        self._feed(Stretch(np.zeros(self._spec.clip_samples * 3 // 4, np.float32), self._timeline.position))

    def decide(self) -> list[Decision]:
        """Run the detectors on whatever scores the engines have by now."""
        decisions = []
        for engine, detector in self._chains:
            for scores in engine.take_results():
                if scores.restart:
                    detector.reset()
                smoothed, detections = detector.push(scores.values, scores.ends)
                if detections and detections[-1].time > self._end_time:
                    detections = [replace(event, time=min(event.time, self._end_time)) for event in detections]
                decisions.append(Decision(engine.name, scores, smoothed, detections))
        return decisions

    def _feed(self, stretch: Stretch) -> None:
        for engine, _ in self._chains:
            engine.feed(stretch)


def detect(
    model: KeywordModel, blocks: Iterable[Float32], rate: int, settings: DetectorSettings | None = None
) -> Iterator[Detection]:
    """The detections in a whole recording, given as blocks at `rate`."""
    listener = Listener(model.spec, [HostEngine(model)], settings or model.spec.detector, rate)
    for block in blocks:
        listener.hear(block)
        for decision in listener.decide():
            yield from decision.detections
    listener.finish()
    for decision in listener.decide():
        yield from decision.detections
