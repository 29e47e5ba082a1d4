"""The numbers on either side of a network: features into its input, and its outputs into probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEndConfig
from frontend_dsp.arrays import Float32
from service.models.runtime import Quantisation
from service.models.spec import InputSpec, OutputSpec

# micro_speech's firmware makes its int8 input as (v x 256 + 333) / 666 - 128, and a feature is v / 25.6.
_MICRO_SPEECH = Quantisation(666 / 256 / 25.6, -128)
_MICRO_SPEECH_TOLERANCE = 0.01


def to_input(values: Float32, how: InputSpec, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values` is features [n, frames, coefficients], or audio."""
    if how.scale != 1 or how.zero_point:
        values = values / np.float32(how.scale) + np.float32(how.zero_point)
    if how.clamp:
        values = np.clip(values, *how.clamp)
    if how.rounding != "none":
        values = np.floor(values) if how.rounding == "floor" else np.rint(values)
    if dtype.kind != "f":
        highest = 2 ** (8 * dtype.itemsize - (dtype.kind == "i")) - 1
        values = np.minimum(np.maximum(values, -1 - highest if dtype.kind == "i" else 0), highest)
    if how.layout == "coefficient_major":
        values = values.swapaxes(-1, -2)
    return np.ascontiguousarray(values, dtype)


def to_real(raw: NDArray[Any], how: OutputSpec) -> Float32:
    values = raw.astype(np.float32, copy=False)
    if how.scale != 1 or how.zero_point:
        values = (values - np.float32(how.zero_point)) * np.float32(how.scale)
    return values


def to_probabilities(outputs: Float32, how: OutputSpec) -> Float32:
    if how.kind == "probabilities":
        return np.minimum(np.maximum(outputs, 0), 1)
    if outputs.shape[1] == 1:
        return (1 + np.tanh(outputs / 2)) / 2
    scores = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def input_quantisation(config: FrontEndConfig, stated: Quantisation | None, *, has_state: bool) -> Quantisation | None:
    """How `config`'s features fill an input whose graph has the `stated` quantisation."""
    if not (config.microfrontend and stated):
        return stated
    if config.micro_output.startswith("int8"):
        return Quantisation(1.0, 0.0)
    is_near = abs(stated.scale / _MICRO_SPEECH.scale - 1) < _MICRO_SPEECH_TOLERANCE and stated.zero_point == -128
    # microWakeWord's cutoffs are chosen at the graph's own scale.
    return _MICRO_SPEECH if is_near and not has_state else stated
