"""The outcome of a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.parity.causes import Cause


@dataclass(frozen=True)
class Diagnosis:
    """Arrays are [frames, coefficients] in the config's units: the frames that both sides have, clip by clip."""

    causes: tuple[Cause, ...]
    notes: tuple[str, ...]
    snr_db: float
    required_db: float
    """The SNR at which correct arithmetic passes on this audio."""
    config: FrontEndConfig | None
    """One that was computed, and reproduces the other side."""
    explained_db: float | None
    """The SNR that is left once the causes are accounted for."""
    preset: str | None
    """Set where the other side has another library's conventions."""
    stages: dict[str, bool]
    """For each intermediate stage that was sent, whether it agrees."""
    host: Float64
    other: Float64
    difference: Float64
    warnings: tuple[str, ...] = ()
    """Reasons to trust the verdict less."""

    @property
    def match(self) -> bool:
        return not self.causes

    @property
    def verdict(self) -> str:
        if self.match:
            return f"The features match, to {self.snr_db:.0f} dB; correct arithmetic needs {self.required_db:.0f} dB."
        sentences = [cause.message for cause in self.causes]
        if self.preset:
            sentences.insert(0, f"These are the conventions of the {self.preset} preset.")
        if self.explained_db is not None:
            sentences.append(f"Everything else agrees to {self.explained_db:.0f} dB.")
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        return {
            "match": self.match,
            "snr_db": round(self.snr_db, 1),
            "required_db": round(self.required_db, 1),
            "explained_db": None if self.explained_db is None else round(self.explained_db, 1),
            "verdict": self.verdict,
            "causes": [cause.to_json() for cause in self.causes],
            "preset": self.preset,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
            "stages": self.stages,
            "frames": self.host.shape[0],
            "coefficients": self.host.shape[1],
            "error_by_coefficient": _rounded(errors_along(self.difference, 0)),
            "error_by_frame": _rounded(errors_along(self.difference, 1)),
        }


def errors_along(difference: Float64, axis: int) -> Float64:
    """RMS over `axis`; values that are not numbers count as 0."""
    return np.sqrt(np.sum(np.nan_to_num(difference) ** 2, axis=axis) / max(difference.shape[axis], 1))


def _rounded(values: Float64) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def where_it_lies(difference: Float64) -> str:
    """A sentence on the coefficients and frames that hold most of the error."""
    places = []
    for noun, axis in (("coefficient", 0), ("frame", 1)):
        power = errors_along(difference, axis) ** 2
        worst = np.argsort(-power)
        count = int(np.searchsorted(np.cumsum(power[worst]), 0.8 * power.sum())) + 1
        if count <= min(5, len(power) / 3):
            places.append(f"{noun}{'s' * (count > 1)} {', '.join(map(str, sorted(worst[:count])))}")
    if places:
        return f"Most of the error lies in {' and in '.join(places)}."
    frame, coefficient = np.unravel_index(np.abs(np.nan_to_num(difference)).argmax(), difference.shape)
    return f"The error is spread out, and largest at frame {frame}, coefficient {coefficient}."
