"""The model, the detector's settings and the gain with which all streams run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from frontend_dsp import KwscopeError
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings


@dataclass(frozen=True)
class Tuning:
    """It is replaced whole, so the pipeline never sees half a change."""

    model: KeywordModel
    detector: DetectorSettings
    gain_db: float = 0.0
    max_wait_ms: int | None = None

    @property
    def thresholds(self) -> dict[str, float]:
        return {label: self.detector.threshold_of(label) for label in self.model.spec.keywords}

    def for_model(self, model: KeywordModel) -> Self:
        """The gain and the waits suit the speaker, and stay. Thresholds belong to a model."""
        return replace(self, model=model, detector=model.spec.detector.waiting_at_most(self.max_wait_ms))

    def changed(
        self,
        gain_db: float | None = None,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
        max_wait_ms: int | None = None,
    ) -> Self:
        """`threshold` sets every keyword's; `thresholds` then sets single ones."""
        keywords = self.model.spec.keywords
        if strangers := [label for label in thresholds or {} if label not in keywords]:
            raise KwscopeError(f'"{strangers[0][:80]}" is not a keyword; the keywords are {", ".join(keywords)}')
        detector = self.detector if threshold is None else self.detector.with_threshold(threshold)
        detector = detector.model_copy(update={"thresholds": {**detector.thresholds, **(thresholds or {})}})
        return replace(
            self,
            detector=detector.waiting_at_most(max_wait_ms),
            gain_db=self.gain_db if gain_db is None else gain_db,
            max_wait_ms=self.max_wait_ms if max_wait_ms is None else max_wait_ms,
        )
