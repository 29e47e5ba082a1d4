"""What a graph's outputs mean. That is seen by running it, since exports spell softmax in many ways."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models.runtime import Quantisation
from service.models.spec import InputSpec, OutputSpec, checked
from service.models.waveform import WaveformModel
from service.models.windowed import WindowedModel

_PROBE_LEVELS = (0.3, 0.03, 0.003, 0.0003)


def describe_output(
    plain: PlainGraph, model: WindowedModel | WaveformModel, scale: float | None = None
) -> tuple[OutputSpec, list[str]]:
    """`scale` is the user's word on what one step of the output is worth."""
    raw = _answers_to_noise(model)
    step, zero, notes = 1.0, 0.0, []
    if raw.dtype.kind != "f":
        limits = np.iinfo(raw.dtype)
        whole_range = Quantisation(1 / (limits.max - limits.min + 1), limits.min)
        if found := plain.output_quantisation:
            step, zero = found.scale, found.zero_point
        elif raw.itemsize <= 2 and _sum_to_one((raw - np.float32(limits.min)) * whole_range.scale, 0.02):
            step, zero = whole_range.scale, whole_range.zero_point
        elif scale is None:
            notes.append("the graph gives its integer outputs no scale, so scores are too sharp; give --output-scale")
    elif plain.is_integer_export and scale is None:
        notes.append("an integer export does not say its outputs' scale, so scores are too sharp; give --output-scale")
    step = step if scale is None else scale
    tolerance = 0.005 + (step * raw.shape[1] if raw.dtype.kind != "f" else raw.shape[1] / 256)
    real = (raw - np.float32(zero)) * step
    are_probabilities = plain.ends_in_probabilities or _sum_to_one(real, tolerance)
    if not are_probabilities and raw.shape[1] == 1 and 0 <= real.min() <= real.max() <= 1:
        notes.append(
            "its output is taken as a logit, yet lies in 0..1; if it is a probability, end the graph in a sigmoid"
        )
    kind = "probabilities" if are_probabilities else "logits"
    return checked(OutputSpec, kind=kind, scale=step, zero_point=zero), notes


def _answers_to_noise(model: WindowedModel | WaveformModel) -> NDArray[Any]:
    how = model.spec.input
    length = model.call_samples if isinstance(model, WaveformModel) else model.spec.clip_samples
    noise = np.random.default_rng(0).standard_normal((len(_PROBE_LEVELS), length)) * np.array(_PROBE_LEVELS)[:, None]
    values: Float32 = noise.astype(np.float32) if isinstance(model, WaveformModel) else model.front_end.batch(noise)
    with _refusing_overflow(how):
        tensor = model.tensor(values)
    raw = model.batched.run(tensor)
    if not np.isfinite(raw).all():
        raise ModelError(
            "it gives NaN or infinite outputs on ordinary noise; its weights are damaged"
            + (", or the input's scale and zero point are not the training's" * ((how.scale, how.zero_point) != (1, 0)))
        )
    return raw


@contextlib.contextmanager
def _refusing_overflow(how: InputSpec) -> Iterator[None]:
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError:
        raise ModelError(
            f"feature / {how.scale:g} + {how.zero_point:g} is out of range for its input; "
            "check --input-scale, --input-zero-point and --clamp"
        ) from None


def _sum_to_one(outputs: NDArray[Any], tolerance: float) -> bool:
    return bool(outputs.min() >= 0 and np.abs(outputs.sum(axis=1) - 1).max() <= min(tolerance, 0.25))
