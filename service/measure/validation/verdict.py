"""One run's result: its figures, and whether they pass."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from service.measure.evaluation.intervals import share_interval
from service.measure.validation.causes import Cause
from service.measure.validation.comparison import NO_CLASS, Comparison
from service.measure.validation.examples import Examples
from service.measure.validation.target import Answers
from service.profiling.distribution import distribution

FORMAT_VERSION = 1
_ENOUGH_FOR_VARIETY = 5


@dataclass(frozen=True)
class Limits:
    min_agreement: float = 0.98
    max_error: float | None = None
    """For the mean score error."""


@dataclass(frozen=True)
class Verdict:
    model: str
    examples: Examples
    answers: Answers
    comparison: Comparison
    limits: Limits
    causes: list[Cause] = field(default_factory=list)

    @property
    def agreement(self) -> float:
        return int(self.comparison.agrees.sum()) / len(self.examples)

    @property
    def checks(self) -> dict[str, str | None]:
        """Each check, with why it failed."""
        least, most, error = self.limits.min_agreement, self.limits.max_error, float(self.comparison.errors.mean())
        checks = {
            "agreement": f"agreement {self.agreement:.2%} is below {least:.2%}" if self.agreement < least else None
        }
        if most is not None:
            checks["score error"] = f"the mean score error {error:.3g} is above {most:g}" if error > most else None
        return checks

    @property
    def passed(self) -> bool:
        return not any(self.checks.values())

    def row(self, index: int) -> dict[str, Any]:
        return {
            "name": self.examples.names[index],
            "label": self.examples.words[index],
            "host": self.comparison.host.label(index),
            "target": self.comparison.target.label(index),
            "error": round(float(self.comparison.errors[index]), 6),
        }

    def to_json(self) -> dict[str, Any]:
        comparison, words, count = self.comparison, self.examples.words, len(self.examples)
        worst_first = np.argsort(-comparison.errors, kind="stable")
        return {
            "format_version": FORMAT_VERSION,
            "agreement": self.agreement,
            "passed": self.passed,
            "clips": count,
            "interval": share_interval(int(comparison.agrees.sum()), count),
            **dataclasses.asdict(self.limits),
            "model": self.model,
            "target": self.answers.name,
            "sent": self.answers.sent,
            "host_accuracy": comparison.host.accuracy(words),
            "target_accuracy": comparison.target.accuracy(words),
            "score_error": {"mean": float(comparison.errors.mean()), "max": float(comparison.errors.max())},
            "causes": [dataclasses.asdict(cause) for cause in self.causes],
            "timings": self._timings(),
            "device": self.answers.device,
            "notes": self._notes(),
            "differing": [self.row(index) for index in worst_first if not comparison.agrees[index]],
        }

    def _timings(self) -> dict[str, dict[str, float]]:
        timings = {
            name: {"mean": float(np.mean(counts)), "peak": max(counts), "peak_frame": int(np.argmax(counts))}
            | distribution(counts)
            for name, counts in self.answers.timings.items()
        }
        own = self.answers.device.get("profile", {})
        for core, name in (("cpu", "inference_cycles"), ("npu", "npu_cycles")):
            keys = {"mean": f"avg_{core}_cyc", "peak": f"peak_{core}_cyc", "peak_frame": f"peak_{core}_frame"}
            if set(keys.values()) <= set(own):
                timings[name] = {ours: own[theirs] for ours, theirs in keys.items()}
        return timings

    def _notes(self) -> list[str]:
        host, target = self.comparison.host, self.comparison.target
        notes = [*self.examples.notes, *self.answers.notes, *self.comparison.notes]
        if unusable := int((target.predicted == NO_CLASS).sum()):
            notes.append(f"for {unusable} inputs the target's outputs were not finite, or all alike")
        if len(set(host.predicted)) == 1 and len(self.examples) >= _ENOUGH_FOR_VARIETY:
            notes.append(
                f"the host gives every input the class {host.label(0)}, so agreement says little; "
                "use clips of the model's words, or --max-error"
            )
        return notes
