"""A plain graph, what it was trained on and its labels, as a model."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frontend_dsp import FrontEndConfig
from frontend_dsp.config.presets import PRESETS
from service.convert.importing.label_file import read_labels
from service.convert.importing.outputs import describe_output
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models.runtime import Quantisation
from service.models.spec import InputSpec, Layout, WaveformSpec, checked
from service.models.waveform import WaveformModel, audio_network, samples_in_a_call
from service.models.windowed import WindowedModel

Labels = Path | Callable[[int], tuple[str, ...]]
"""A file, or what names a number of outputs."""

_FREE_STEP_SECONDS = 0.04
_INT16_SAMPLES = Quantisation(1 / 32768, 0)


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


def import_model(plain: PlainGraph, config: FrontEndConfig, labels: Labels, options: ImportOptions) -> WindowedModel:
    """A graph that takes features. What the user should know is in the result's `spec.notes`."""
    with importing(plain):
        fit = plain.fit(config, options.clip_ms, options.layout)
        how, notes = _describe_input(plain, plain.quantisation_for(config), fit.layout, options)
        model = plain.model(config, fit, how, labels_for(labels, plain.count_outputs(config, fit)))
        output, output_notes = describe_output(plain, model, options.output_scale)
    if PRESETS[config.preset].reads_as_sdk:
        notes.append(
            "the config is a GAP SDK file, which describes the board and not the training; unless the model was "
            "trained on the board's features, add the training library as \"preset\" (see 'kwscope config presets')"
        )
    notes = [*fit.notes, *notes, *_wiring_notes(plain, streams=bool(fit.step_frames)), *output_notes]
    return plain.described(model.spec.with_changes(output=output, notes=notes))


def import_waveform(plain: PlainGraph, rate: int, labels: Labels, options: ImportOptions) -> WaveformModel:
    """A graph that takes audio at `rate`."""
    network = plain.network
    with importing(plain):
        fixed = samples_in_a_call(network.input_shape)
        clip_samples = round((options.clip_ms or 1000) * rate / 1000)
        step = (fixed or round(_FREE_STEP_SECONDS * rate)) if plain.streams((fixed or 0) / rate) else None
        if fixed and not step and not options.clip_ms:
            clip_samples = fixed
        own = plain.input_quantisation or (_INT16_SAMPLES if network.input_dtype == np.int16 else None)
        how, notes = _describe_input(plain, own, "time_major", options)
        names = labels_for(labels, audio_network(network, step or clip_samples).n_outputs)
        spec = checked(WaveformSpec, rate=rate, clip_samples=clip_samples, step_samples=step, labels=names, input=how)
        model = WaveformModel(plain.name, plain.data, spec, network)
        output, output_notes = describe_output(plain, model, options.output_scale)
    model.spec = spec.with_changes(
        output=output, notes=(*notes, *_wiring_notes(plain, streams=bool(step)), *output_notes)
    )
    return model


@contextlib.contextmanager
def importing(plain: PlainGraph) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"cannot import {plain.name}: {error}") from None


def labels_for(labels: Labels, count: int) -> tuple[str, ...]:
    return labels(count) if callable(labels) else read_labels(labels, count)


def _wiring_notes(plain: PlainGraph, *, streams: bool) -> list[str]:
    network, notes = plain.network, []
    if network.spare_outputs:
        notes.append(f'the scores are read from the output "{network.output_name}"; --output-name picks another')
    if network.has_state and not streams:
        notes.append("it takes a whole clip a call, so its state starts afresh for each window")
    if network.unsure_states and streams:
        notes.append(
            f"the names do not say which output returns to which input, so they go by order: "
            f"{', '.join(network.unsure_states)}; if that is wrong, give --state INPUT=OUTPUT"
        )
    return notes


def _describe_input(
    plain: PlainGraph, own: Quantisation | None, layout: Layout, options: ImportOptions
) -> tuple[InputSpec, list[str]]:
    notes = []
    if plain.takes_integers and own is None and options.input_scale is None and options.input_zero_point is None:
        raise ModelError(
            f"its input is {plain.network.input_dtype} and its graph does not say at what scale; give "
            "--input-scale and --input-zero-point, or let 'kwscope model identify' find them"
        )
    default = own or Quantisation(1.0, 0.0)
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
