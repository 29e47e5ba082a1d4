"""One parity check from end to end, for the command and for the page."""

import contextlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frontend_dsp import ConfigError, FrontEndConfig
from frontend_dsp.arrays import Float64
from frontend_dsp.number_formats import before_byte_cast
from frontend_dsp.parity import Diagnosis, Units, diagnose
from service.audio.dataset import Clip
from service.measure.parity.cost import cost_of, cost_sentence
from service.measure.parity.remedies import remedies_for, remedy_sentences
from service.measure.parity.sides import Side
from service.models.windowed import WindowedModel

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_MOST_COLUMNS = 600


@dataclass(frozen=True)
class Comparison:
    result: dict[str, Any]
    """What `--json` prints."""
    pictures: dict[str, Any]
    """`host`, `other` and `difference` as [frame][coefficient] from -1 to 1, and the difference that 1 stands for."""
    config_file: bytes | None
    """The config that reproduces the other side."""
    remedy_files: dict[str, bytes]
    diagnosis: Diagnosis


def compare(
    config: FrontEndConfig, side: Side, model: WindowedModel | None = None, dataset: Sequence[Clip] | None = None
) -> Comparison:
    stages = ", ".join(side.stages) or "none"
    logger.info("comparing with %s: features of shape %s; earlier stages: %s", side.name, side.features.shape, stages)
    diagnosis = diagnose(
        before_byte_cast(config, side.stated and side.stated.byte_cast).replace(**side.arithmetic),
        side.audio,
        side.features,
        stages=side.stages,
        units=side.units,
        known_units=_tensor_units(model),
        suspects=[side.stated] if side.stated else [],
        subject=side.subject,
    )
    if diagnosis.config and side.stated:
        # Features are compared before they become bytes, so only the other side's word tells of that step.
        diagnosis = replace(diagnosis, config=diagnosis.config.replace(byte_cast=side.stated.byte_cast))
    logger.info("agreement of %.1f dB; causes found: %d", diagnosis.snr_db, len(diagnosis.causes))
    result = {"format_version": FORMAT_VERSION, **diagnosis.to_json(), "other": side.name, "cost": None}
    result |= {"model": model.name if model else None, "front_end": config.summary(), "clips": len(side.audio)}
    result["notes"] = [*side.notes, *diagnosis.notes]
    result["warnings"] = [*side.warnings, *diagnosis.warnings, *_tie_warnings(model)]
    result["remedies"] = remedies = None
    if model:
        if diagnosis.config and diagnosis.causes and side.subject == "The board":
            with contextlib.suppress(ConfigError):  # The GAP SDK has no config for some front ends.
                remedies = remedies_for(model, diagnosis.config, side.audio)
        # A diagnosis leaves out what is lost in the noise; an emulated board's price need not.
        priced = replace(diagnosis, config=side.stated) if diagnosis.config and side.is_emulated else diagnosis
        cost = cost_of(model, priced, side.audio, dataset, remedies.changed_board if remedies else None)
        if remedies:
            summary = result["remedies"] = remedies.summary
            summary["change_board"] |= cost.pop("remedied")
            summary["change_board"]["message"], summary["retrain"]["message"] = remedy_sentences(summary)
        for cause, alone in zip(result["causes"], cost.pop("by_cause"), strict=True):
            cause["cost"] = alone
        result["cost"] = {**cost, "message": cost_sentence(cost)}
        if dataset and diagnosis.config is None:
            result["warnings"].append("The dataset was not scored: no config reproduces the other side's features.")
    written = (json.dumps(diagnosis.config.to_dict(), indent=2) + "\n").encode() if diagnosis.config else None
    return Comparison(result, _pictures(diagnosis), written, remedies.files if remedies else {}, diagnosis)


def _tensor_units(model: WindowedModel | None) -> list[Units]:
    how = model.spec.input if model else None
    if how is None or (how.scale == 1 and not how.zero_point):
        return []
    return [Units(1 / how.scale, how.zero_point, "the model's input tensor")]


def _tie_warnings(model: WindowedModel | None) -> list[str]:
    if model is None or not model.spec.ties:
        return []
    ours = model.spec.frontend.to_dict()
    ties = [
        ", ".join(f"{key} {value}" for key, value in tie.items() if ours.get(key) != value) for tie in model.spec.ties
    ]
    return [
        f"The model's front end was identified, and {len(ties)} others scored as well ({'; '.join(ties[:5])}). "
        "If it was trained with one of those, a difference named here may be the host's, and a match may be wrong."
    ]


def _pictures(diagnosis: Diagnosis) -> dict[str, Any]:
    every = max(1, -(-len(diagnosis.host) // _MOST_COLUMNS))
    host, other, difference = (
        np.nan_to_num(values[::every], posinf=0, neginf=0)
        for values in (diagnosis.host, diagnosis.other, diagnosis.difference)
    )
    # Each coefficient has the host's scale: c0 would leave the others no colour.
    middle = np.median(host, axis=0)
    spread = np.maximum(np.quantile(np.abs(host - middle), 0.98, axis=0), 1e-9)
    # Noise that passes stays pale.
    allowed = np.sqrt(np.mean(host**2)) * 10 ** (-diagnosis.required_db / 20)
    full_scale = float(max(np.quantile(np.abs(difference), 0.99), 5 * allowed, 1e-12))

    def levels(values: Float64) -> list[list[float]]:
        return np.clip(values, -1, 1).round(2).tolist()

    return {
        "host": levels((host - middle) / spread),
        "other": levels((other - middle) / spread),
        "difference": levels(difference / full_scale),
        "full_scale": float(f"{full_scale:.2g}"),
        "allowed_error": float(f"{allowed:.3g}"),
    }
