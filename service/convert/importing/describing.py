"""A plain graph, its training front end and its labels, as a model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from frontend_dsp import FrontEndConfig
from frontend_dsp.arrays import Float32
from frontend_dsp.config.presets import PRESETS
from service.convert.importing import integer_exports
from service.convert.importing.input_fit import Fit, fit_input
from service.convert.importing.label_file import read_labels
from service.errors import ModelError
from service.models import graph
from service.models.model import Model
from service.models.network import Network
from service.models.runtime import BatchedNetwork
from service.models.shapes import example_shape
from service.models.spec import InputSpec, Layout, ModelSpec, OutputSpec, checked

_PROBE_LEVELS = (0.3, 0.03, 0.003, 0.0003)


@dataclass(frozen=True)
class ImportOptions:
    """What the user states beyond the config; None leaves it to the graph."""

    input_scale: float | None = None
    input_zero_point: float | None = None
    clamp: tuple[float, float] | None = None
    floor: bool = False
    layout: Layout | None = None
    clip_ms: float | None = None
    output_scale: float | None = None


class PlainGraph:
    """An ONNX file, open and ready to be tried under any description."""

    def __init__(self, path: Path, provider: str | None = None, output: str | None = None) -> None:
        self.name = path.name
        self.proto: onnx.ModelProto = graph.read_graph(path)
        try:
            if output:
                graph.keep_output(self.proto, output)
            integer_exports.drop_width_notes(self.proto)
            self.data = self.proto.SerializeToString()
            self.network = Network(self.data, provider)
            if integer_exports.hide_padded_channels(self.proto, self.network):
                self.data = self.proto.SerializeToString()
                self.network = Network(self.data, provider)
        except ModelError as error:
            raise ModelError(f"cannot use the model {path}: {error}") from None
        self.takes_integers = self.network.input_dtype.kind != "f"
        self.is_integer_export = integer_exports.is_integer_export(self.proto)
        self.input_quantisation = graph.input_quantisation(self.proto) if self.takes_integers else None

    def count_outputs(self, config: FrontEndConfig, fit: Fit) -> int:
        shape = example_shape(self.network.input_shape, fit.frames, config.n_mfcc, fit.layout)
        assert shape is not None
        return BatchedNetwork(self.network, shape).n_outputs

    def model(self, config: FrontEndConfig, fit: Fit, how: InputSpec, labels: tuple[str, ...]) -> Model:
        """The graph under a description whose output part is still the default."""
        spec = checked(
            ModelSpec,
            frontend=config,
            clip_samples=fit.clip_samples,
            frames=fit.frames,
            labels=labels,
            input=how,
            notes=fit.notes,
        )
        return self.described(spec)

    def described(self, spec: ModelSpec) -> Model:
        return Model(self.name, self.data, spec, self.network)

    def describe_output(self, model: Model, scale: float | None = None) -> tuple[OutputSpec, list[str]]:
        """Whether the outputs are probabilities is seen by running the graph, since exports spell softmax many ways."""
        noise = np.random.default_rng(0).standard_normal((len(_PROBE_LEVELS), model.spec.clip_samples))
        features = model.front_end.batch(noise * np.array(_PROBE_LEVELS)[:, None])
        raw = model.batched.run(_checked_tensor(model, features))
        if not np.isfinite(raw).all():
            is_scaled = (model.spec.input.scale, model.spec.input.zero_point) != (1, 0)
            raise ModelError(
                "it gives NaN or infinite outputs on ordinary noise; its weights are damaged"
                + (", or the input's scale and zero point are not the training's" if is_scaled else "")
            )
        step, zero, notes = 1.0, 0.0, []
        if raw.dtype.kind != "f":
            limits = np.iinfo(raw.dtype)
            whole_range = graph.Quantisation(1 / (limits.max - limits.min + 1), limits.min)
            if found := graph.output_quantisation(self.proto):
                step, zero = found.scale, found.zero_point
            elif raw.itemsize <= 2 and _sum_to_one((raw - np.float32(limits.min)) * whole_range.scale, 0.02):
                step, zero = whole_range.scale, whole_range.zero_point
            elif scale is None:
                notes.append(
                    "the graph gives its integer outputs no scale, so scores are too sharp; give --output-scale"
                )
        elif self.is_integer_export and scale is None:
            notes.append(
                "an integer export does not say its outputs' scale, so scores are too sharp; give --output-scale"
            )
        step = step if scale is None else scale
        tolerance = 0.005 + (step * raw.shape[1] if raw.dtype.kind != "f" else raw.shape[1] / 256)
        are_probabilities = graph.ends_in_sigmoid(self.proto) or _sum_to_one((raw - np.float32(zero)) * step, tolerance)
        kind = "probabilities" if are_probabilities else "logits"
        return checked(OutputSpec, kind=kind, scale=step, zero_point=zero), notes


def import_model(
    plain: PlainGraph, config: FrontEndConfig, labels: Path | Callable[[int], tuple[str, ...]], options: ImportOptions
) -> Model:
    """`labels` is a file, or names a number of outputs. What the user should know is in the result's `spec.notes`."""
    try:
        fit = fit_input(plain.network.input_shape, config, options.clip_ms, options.layout)
        how, notes = _describe_input(plain, fit.layout, options)
        count = plain.count_outputs(config, fit)
        model = plain.model(config, fit, how, labels(count) if callable(labels) else read_labels(labels, count))
        output, output_notes = plain.describe_output(model, options.output_scale)
    except ModelError as error:
        raise ModelError(f"cannot import {plain.name}: {error}") from None
    if PRESETS[config.preset].reads_as_sdk:
        notes.append(
            "the config is a GAP SDK file, which describes the board and not the training; unless the model was "
            "trained on the board's features, add the training library as \"preset\" (see 'kwscope config presets')"
        )
    if len(plain.proto.graph.output) > 1:
        notes.append(f'the scores are read from the output "{plain.network.output_name}"; --output-name picks another')
    return plain.described(model.spec.with_changes(output=output, notes=(*fit.notes, *notes, *output_notes)))


def _describe_input(plain: PlainGraph, layout: Layout, options: ImportOptions) -> tuple[InputSpec, list[str]]:
    own, notes = plain.input_quantisation, []
    if plain.takes_integers and own is None and options.input_scale is None and options.input_zero_point is None:
        raise ModelError(
            f"its input is {plain.network.input_dtype} and its graph does not say at what scale; give "
            "--input-scale and --input-zero-point, or let 'kwscope model identify' find them"
        )
    default = own or graph.Quantisation(1.0, 0.0)
    scale = default.scale if options.input_scale is None else options.input_scale
    zero_point = default.zero_point if options.input_zero_point is None else options.input_zero_point
    if own and not np.allclose([scale, zero_point], [own.scale, own.zero_point], rtol=1e-3):
        notes.append(
            f"the input uses scale {scale:g} and zero point {zero_point:g} as given, but the graph reads it with "
            f"{own.scale:g} and {own.zero_point:g}"
        )
    rounding = "floor" if options.floor else "nearest" if plain.takes_integers or plain.is_integer_export else "none"
    how = checked(InputSpec, layout=layout, scale=scale, zero_point=zero_point, clamp=options.clamp, rounding=rounding)
    return how, notes


def _checked_tensor(model: Model, features: Float32) -> np.ndarray:
    how = model.spec.input
    try:
        with np.errstate(all="raise", under="ignore"):
            return model.tensor(features)
    except FloatingPointError:
        raise ModelError(
            f"feature / {how.scale:g} + {how.zero_point:g} is out of range for its input; "
            "check --input-scale, --input-zero-point and --clamp"
        ) from None


def _sum_to_one(outputs: np.ndarray, tolerance: float) -> bool:
    return bool(outputs.min() >= 0 and np.abs(outputs.sum(axis=1) - 1).max() <= min(tolerance, 0.25))
