"""A second model as the target: one that describes itself, or a plain file with the host's input."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.convert.importing.plain_graph import PlainGraph
from service.measure.validation.examples import Examples
from service.measure.validation.target import Answers, OutputKind, Sent, TargetOptions, ValidationError, kind_of
from service.models import files, graph
from service.models.formats import open_model_file
from service.models.model import Model, require_graph
from service.models.open_wake_word import OpenWakeWordModel
from service.models.runtime import BatchedNetwork, Quantisation, format_shape
from service.models.shapes import example_shape
from service.models.spec import Layout
from service.models.tflite.network import LiteNetwork
from service.models.waveform import WaveformModel
from service.models.windowed import WindowedModel, require_front_end
from service.progress import track

_OTHER_LAYOUT: dict[Layout, Layout] = {"time_major": "coefficient_major", "coefficient_major": "time_major"}


def ask_model(path: Path, examples: Examples, host: WindowedModel, options: TargetOptions) -> Answers:
    try:
        other = open_model_file(path)
    except files.PlainModelError:
        return _ask_plain(PlainGraph(path), examples, host, options)
    if options != TargetOptions():
        raise ValidationError(
            f"{other.name} says what its labels and input are; leave out --target-labels, --input-scale and "
            "--input-zero-point"
        )
    if isinstance(other, WaveformModel | OpenWakeWordModel) and (hear := examples.hear):
        clips = (
            hear(index, other.sample_rate, other.spec.clip_samples) for index in track(range(len(examples)), other.name)
        )
        scores = np.concatenate([other.score_clips(clip[None]) for clip in clips])
        return Answers(other.name, other.spec.labels, scores, "probabilities", "audio")
    other = require_front_end(other, "validation")
    sent: Sent = "audio" if examples.hear else "tensors"
    parts = [other.outputs(_input_of(other, examples, batch, host)) for batch in track(examples.batches(), other.name)]
    kind: OutputKind = other.spec.output.kind
    is_raw = kind == "logits" and other.spec.output.scale == 1
    if is_raw and isinstance(other, Model) and _has_whole_outputs(PlainGraph(path)):
        kind = "unscaled_logits"
    return Answers(other.name, other.spec.labels, np.concatenate(parts), kind, sent)


def _input_of(other: WindowedModel, examples: Examples, batch: range, host: WindowedModel) -> NDArray[Any]:
    if examples.hear:
        audio = np.stack([examples.hear(index, other.sample_rate, other.spec.clip_samples) for index in batch])
        return other.tensor(other.front_end.batch(audio))
    differing = [*host.spec.frontend.differences(other.spec.frontend)]
    if differing or other.spec.frames > host.spec.frames:
        raise ValidationError(
            f"tensors for {host.name} cannot feed {other.name}, whose front end differs in "
            f"{', '.join(differing or ['frames'])}; give a folder of clips, or --random N"
        )
    how = host.spec.input
    # Rounding down took half a step away, and the other model may be about to do so again.
    middles = _matrices(examples.tensors[batch], host) + (0.5 if how.rounding == "floor" else 0)
    features: Float32 = ((middles - how.zero_point) * how.scale).astype(np.float32)
    return other.tensor(features if how.layout == "time_major" else features.transpose(0, 2, 1))


def _matrices(tensors: NDArray[Any], host: WindowedModel) -> NDArray[np.float64]:
    """[n, rows, columns] in the host's own layout."""
    frames = host.spec.frames
    sides = (frames, -1) if host.spec.input.layout == "time_major" else (-1, frames)
    return tensors.reshape(len(tensors), *sides).astype(np.float64)


def _has_whole_outputs(plain: PlainGraph) -> bool:
    return plain.is_integer_export and not plain.ends_in_probabilities


def _ask_plain(plain: PlainGraph, examples: Examples, host: WindowedModel, options: TargetOptions) -> Answers:
    spec, network = host.spec, plain.network
    sides = (network.input_shape, spec.frames, spec.frontend.n_features)
    same, swapped = (example_shape(*sides, layout) for layout in (spec.input.layout, _OTHER_LAYOUT[spec.input.layout]))
    if (shape := same or swapped) is None or network.has_state:
        raise ValidationError(
            f"{plain.name} takes {format_shape(network.input_shape)}, but {host.name} takes "
            f"{format_shape(host.network.input_shape)}; describe it first with 'kwscope model import'"
        )
    batched, scaling, parts = BatchedNetwork(network, shape), _scaling(plain, host, options), []
    labels = options.labels(batched.n_outputs, host)
    for batch in track(examples.batches(), plain.name):
        matrices = _matrices(examples.tensors[batch], host)
        fed = scaling.feed(matrices if same else matrices.transpose(0, 2, 1), host, network.input_dtype)
        parts.append(batched.run(np.ascontiguousarray(np.rint(fed) if plain.is_integer_export else fed, fed.dtype)))
    raw = np.concatenate(parts)
    outputs, is_whole = raw.astype(np.float32), _has_whole_outputs(plain)
    if raw.dtype.kind != "f":
        if found := plain.output_quantisation:
            outputs = (outputs - np.float32(found.zero_point)) * np.float32(found.scale)
        else:
            limits = np.iinfo(raw.dtype)
            shares = (outputs - limits.min) / (float(limits.max) - limits.min + 1)
            is_whole = raw.itemsize > 2 or kind_of(shares) == "logits"
            outputs = outputs if is_whole else shares
    kind = "probabilities" if plain.ends_in_probabilities else kind_of(outputs)
    order = "" if options.label_file else " and its label order"
    note = (
        f"{plain.name} is a plain {files.format_name(plain.data)} file, so it was given the input of {host.name}{order}"
    )
    return Answers(
        plain.name,
        labels,
        outputs,
        "unscaled_logits" if is_whole and kind == "logits" else kind,
        "tensors",
        notes=(note,),
    )


def _scaling(plain: PlainGraph, host: WindowedModel, options: TargetOptions) -> TargetOptions:
    """Both graphs read the same real numbers, each through the quantisation that it states."""
    if options.states_input or (plain.takes_integers and not plain.input_quantisation):
        return options
    unquantised = Quantisation(1.0, 0.0)
    ours, theirs = _input_quantisation(host) or unquantised, plain.input_quantisation or unquantised
    scale = theirs.scale / ours.scale
    return dataclasses.replace(options, input_scale=scale, input_zero_point=theirs.zero_point - ours.zero_point / scale)


def _input_quantisation(model: WindowedModel) -> Quantisation | None:
    if isinstance(model.network, LiteNetwork):
        return model.network.input_quantisation
    if model.network.input_dtype.kind == "f":
        return None
    return graph.input_quantisation(require_graph(model, "scaling its tensors for a plain file").graph())
