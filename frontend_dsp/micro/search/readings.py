"""The ways to write down the microfrontend's output that are formats rather than faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.micro.levels import CLIP_OUTPUTS, FEATURE_STEP, INT8_SPAN, features_of
from frontend_dsp.micro.search.guess import OUTPUT_KEYS, PLAIN_OUTPUT

LINES = {"scaled": (FEATURE_STEP, 0), "raw": (1.0, 0), "int8": (256 / INT8_SPAN, -128)}
"""Each fixed format's scale and offset on the 16-bit output."""
_NAMES = {
    "scaled": "the microfrontend's 16-bit output over 25.6",
    "raw": "the microfrontend's 16-bit output",
    "int8": "micro_speech's int8",
}
# The features at which the input tensors of microWakeWord and of micro_speech reach their top.
_TENSOR_TOPS = (26.0, 25.9375)


@dataclass(frozen=True)
class Reading:
    """A value is `scale * feature + offset`, for the features that the config gives with these `output` keys."""

    output: dict[str, Any]
    name: str = ""
    scale: float = 1.0
    offset: float = 0.0

    def in_units_of(self, config: FrontEndConfig, values: Float64) -> Float64:
        features = (values - self.offset) / self.scale
        if self.output == _output_of(config):
            return features
        scale, offset = LINES[self.output["micro_output"]]
        outputs = np.clip(np.rint((np.nan_to_num(features) - offset) / scale), 0, 0xFFFF).astype(np.int64)
        return np.where(np.isfinite(values), features_of(config, outputs), np.nan)


def readings(config: FrontEndConfig, units: Sequence[tuple[float, float, str]], *, are_stated: bool) -> list[Reading]:
    """The plainest first. `units` are scales and offsets on the config's features, with their names."""
    own = _output_of(config)
    options = [Reading(own, name, scale, offset) for scale, offset, name in units]
    if are_stated:
        return options
    formats = [name for name in LINES if name != "int8" or config.micro_output not in CLIP_OUTPUTS]
    others = [Reading({**PLAIN_OUTPUT, "micro_output": name}, _NAMES[name]) for name in formats]
    if own == {**PLAIN_OUTPUT, "micro_output": "scaled"}:
        others += [Reading(own, f"an int8 tensor that spans 0 to {top:g}", 255 / top, -128) for top in _TENSOR_TOPS]
    return [options[0], *(other for other in others if other.output != own or other.offset), *options[1:]]


def _output_of(config: FrontEndConfig) -> dict[str, Any]:
    return {name: getattr(config, name) for name in (*OUTPUT_KEYS, "micro_output")}
