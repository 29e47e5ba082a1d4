"""A recording's scores from the live `Listener`, kept so that each trial of thresholds runs the detector alone."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from frontend_dsp.arrays import Float32
from service.detection.detector import Detection, Detector
from service.detection.engines import HostEngine
from service.detection.listener import Listener
from service.measure.passages import Passage
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings

_BLOCK = 1 << 16


class Scored:
    def __init__(self, model: KeywordModel, blocks: Iterable[Float32], rate: int | None = None) -> None:
        self._labels, self._rate = model.spec.labels, model.sample_rate
        rate = rate or model.sample_rate
        listener = Listener(model.spec, [HostEngine(model)], model.spec.detector, rate)
        scores, smoothed, ends, heard = [], [], [], 0

        def keep() -> None:
            for decision in listener.decide():
                scores.append(decision.scores.values)
                smoothed.append(decision.smoothed)
                ends.append(np.array(decision.scores.ends))

        for block in blocks:
            for start in range(0, len(block), _BLOCK):
                listener.hear(block[start : start + _BLOCK])
                keep()
            heard += len(block)
        listener.finish()
        keep()
        self.seconds = heard / rate
        self._scores, self._ends = np.concatenate(scores), np.concatenate(ends)
        self._smoothed = {_averaging(model.spec.detector): self._passage(np.concatenate(smoothed))}

    def detections(self, settings: DetectorSettings) -> list[Detection]:
        """What a live run with `settings` gives."""
        events = self._smooth(settings).judged_by(Detector(self._labels, settings, self._rate))
        return [dataclasses.replace(event, time=min(event.time, self.seconds)) for event in events]

    def peak(self, label: str, start: float, stop: float, settings: DetectorSettings) -> float:
        """The highest smoothed score of `label` between two times."""
        passage = self._smooth(settings)
        return float(passage.smoothed[passage.rows(start, stop), self._labels.index(label)].max(initial=0))

    def _passage(self, smoothed: Float32) -> Passage:
        return Passage(self._labels, self._rate, self._ends, smoothed)

    def _smooth(self, settings: DetectorSettings) -> Passage:
        if _averaging(settings) not in self._smoothed:
            detector = Detector(self._labels, settings, self._rate)
            self._smoothed[_averaging(settings)] = self._passage(detector.push(self._scores, self._ends.tolist())[0])
        return self._smoothed[_averaging(settings)]


def _averaging(settings: DetectorSettings) -> tuple[float, ...]:
    return settings.smoothing_ms, settings.quick_ms, settings.quick_doubt, settings.pooling
