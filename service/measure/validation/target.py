"""What the user says about the other side, and what comes back from it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32
from service.convert.importing.label_file import read_labels
from service.models.windowed import WindowedModel

OutputKind = Literal["probabilities", "logits", "unscaled_logits"]
Sent = Literal["audio", "tensors"]
# Quantised or printed probabilities each lose a little.
_SUM_TOLERANCE = 0.25


class ValidationError(KwscopeError):
    """Two sides that cannot be compared."""


@dataclass(frozen=True)
class TargetOptions:
    label_file: Path | None = None
    input_scale: float | None = None
    input_zero_point: float | None = None
    """The target's input is the host's tensor / scale + zero point."""

    @property
    def states_input(self) -> bool:
        return self.input_scale is not None or self.input_zero_point is not None

    def labels(self, n_outputs: int, model: WindowedModel, own: tuple[str, ...] = ()) -> tuple[str, ...]:
        """The stated labels, else the target's `own`, else the host's."""
        labels = read_labels(self.label_file, n_outputs) if self.label_file else own or model.spec.labels
        if len(labels) != n_outputs:
            raise ValidationError(
                f"the target gives {n_outputs} outputs, but {'it names' if own else f'{model.name} has'} "
                f"{len(labels)} labels; check that it is the same model, or list its labels with --target-labels"
            )
        return labels

    def can_feed(self, model: WindowedModel, dtype: np.dtype[Any]) -> bool:
        """Whether it is known how the host's tensor becomes one of `dtype`."""
        own, clamp = model.network.input_dtype, model.spec.input.clamp
        if dtype.kind == "f" or own == dtype or self.states_input:
            return True
        return clamp is not None and np.iinfo(dtype).min <= clamp[0] and clamp[1] <= np.iinfo(dtype).max

    def feed(self, tensors: NDArray[Any], model: WindowedModel, dtype: np.dtype[Any]) -> NDArray[Any]:
        if not self.can_feed(model, dtype):
            raise ValidationError(
                f"the target's input is {dtype}, and that of {model.name} is {model.network.input_dtype}; give the "
                "target's --input-scale and --input-zero-point, as its converter reported them"
            )
        values = tensors.astype(np.float64) / (self.input_scale or 1) + (self.input_zero_point or 0)
        if dtype.kind != "f":
            values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return values.astype(dtype)


@dataclass(frozen=True)
class Answers:
    name: str
    labels: tuple[str, ...]
    outputs: Float32
    """[examples, labels]; a board's may be NaN."""
    kind: OutputKind
    sent: Sent
    timings: dict[str, list[int]] = field(default_factory=dict)
    """For each example, such as `inference_cycles`."""
    device: dict[str, Any] = field(default_factory=dict)
    """What a board says of itself and of the whole run."""
    notes: tuple[str, ...] = ()


def stacked(rows: list[Float32]) -> Float32:
    if len(counts := {len(row) for row in rows}) > 1:
        raise ValidationError(f"the board gave {min(counts)} outputs once and {max(counts)} once; mend its firmware")
    return np.stack(rows)


def kind_of(outputs: Float32) -> OutputKind:
    """For a target that does not say."""
    rows = outputs[np.isfinite(outputs).all(axis=1)]
    if not len(rows) or rows.min() < 0 or rows.max() > 1 + _SUM_TOLERANCE:
        return "logits"
    return "probabilities" if rows.shape[1] == 1 or abs(np.median(rows.sum(axis=1)) - 1) < _SUM_TOLERANCE else "logits"
