"""From whatever a user has, and what they say of it, to a model: by the family that it belongs to."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from frontend_dsp import FrontEndConfig
from service.convert.importing.describing import (
    ImportOptions,
    Labels,
    import_model,
    import_waveform,
    importing,
    labels_for,
)
from service.convert.importing.edge_impulse import Library
from service.convert.importing.label_file import checked_labels
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models import open_wake_word
from service.models.files import PlainModelError, suffix_for
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel
from service.models.runtime import format_shape

_USUAL_RATE = 16_000


@dataclass(frozen=True)
class Statement:
    """What the user says of a file."""

    config: FrontEndConfig | None = None
    labels: Labels | None = None
    options: ImportOptions = field(default_factory=ImportOptions)
    sample_rate: int | None = None
    """That it takes audio, at this rate."""
    shared_graphs: Path | None = None
    """That it is an openWakeWord word, whose other two graphs are in this folder."""
    output_name: str | None = None
    states: tuple[str, ...] = ()
    """Each as INPUT=OUTPUT."""


def import_file(source: Path, said: Statement, provider: str | None = None) -> KeywordModel:
    """A file that describes itself needs nothing `said`, and may be given other labels."""
    if said.config and (said.sample_rate or said.shared_graphs):
        flag = "--sample-rate" if said.sample_rate else "--shared-graphs"
        raise ModelError(f"{flag} is for a model with its own front end, and --config gives one; leave one of them out")
    if source.suffix.lower() == ".json" or not (said.config or said.sample_rate or said.shared_graphs):
        with contextlib.suppress(PlainModelError):
            model = open_model_file(source, provider)
            if said != Statement(labels=said.labels):
                raise ModelError(f"{source} says how its model was trained; give no flag about that but --labels")
            return _renamed(model, said.labels)
    plain = PlainGraph(source, provider, said.output_name, states=said.states)
    if said.shared_graphs or (not said.config and open_wake_word.reads_embeddings(plain.network.input_shape)):
        return _import_wake_word(source, plain, said)
    if said.labels and said.config:
        return import_model(plain, said.config, said.labels, said.options)
    if said.labels and (said.sample_rate or plain.looks_like_audio):
        model = import_waveform(plain, said.sample_rate or _USUAL_RATE, said.labels, said.options)
        note = (
            f"its input {format_shape(plain.network.input_shape)} is taken as audio at {_USUAL_RATE} Hz in -1..1; "
            "--sample-rate and --input-scale say otherwise, and --config says that it takes features"
        )
        if not said.sample_rate:
            model.spec = model.spec.with_changes(notes=(note, *model.spec.notes))
        return model
    raise ModelError(
        f"say how {plain.name} was trained: give --config and --labels, or --from-pulp example.json; "
        "or, if it takes raw audio, --sample-rate and --labels"
    )


def import_library(source: Path, library: Library, provider: str | None = None) -> KeywordModel:
    """An Edge Impulse library that has its network."""
    options = ImportOptions(layout="time_major", clip_ms=1000 * library.clip_samples / library.config.sample_rate)
    plain = PlainGraph(source.resolve(), provider, data=library.network)
    model = import_model(plain, library.config, lambda n: checked_labels([*library.labels], n, source), options)
    return model.with_spec(model.spec.with_changes(notes=(*library.warnings, *model.spec.notes)))


def _renamed(model: KeywordModel, labels: Labels | None) -> KeywordModel:
    if labels:
        spec = model.spec
        names = dict(zip(spec.labels, labels_for(labels, len(spec.labels)), strict=True))
        thresholds = {names[old]: value for old, value in spec.detector.thresholds.items() if old in names}
        detector = spec.detector.model_copy(update={"thresholds": thresholds})
        model.spec = spec.with_changes(labels=tuple(names.values()), detector=detector)
    return model


def _import_wake_word(source: Path, plain: PlainGraph, said: Statement) -> KeywordModel:
    folder = said.shared_graphs or source.parent
    with importing(plain):
        shared = open_wake_word.find_shared_graphs(folder, suffix_for(plain.data))
        if shared is None:
            raise ModelError(
                f"an openWakeWord word needs {' and '.join(open_wake_word.SHARED_GRAPHS)}, as .onnx or .tflite, and "
                f"{folder} lacks them; give their folder with --shared-graphs. For another model, give --config"
            )
        if said.options != ImportOptions() or said.sample_rate:
            raise ModelError("openWakeWord's input and output are fixed; give only --shared-graphs and --labels")
        count = open_wake_word.count_words(plain.network)
        if count > 1 and not said.labels:
            raise ModelError(f"it has {count} outputs; name them with --labels, calling the one for no word unknown")
        labels = labels_for(said.labels, count) if said.labels else (open_wake_word.word_of(source),)
        data = open_wake_word.with_shared_graphs(plain.data, shared)
        spec = open_wake_word.open_wake_word_spec(labels)
        return open_wake_word.OpenWakeWordModel(plain.name, data, spec, plain.network)
