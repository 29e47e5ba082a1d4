"""One adaptation on the host, from its audio to a model and its comparison with the original."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from service.learn.adaptation.audio_split import AudioSplit
from service.learn.adaptation.example_kinds import ExampleKinds
from service.learn.adaptation.judging import Judge
from service.learn.adaptation.retraining import retrain
from service.measure.calibration.summary import without_calibration_note
from service.models.keyword_model import KeywordModel
from service.models.last_layer import Layer, SplitModel
from service.models.model import Model

logger = logging.getLogger(__name__)

_NOTE = "last layer adapted from {} on {} clips"


@dataclass(frozen=True)
class Options:
    snr_db: float = 0.0
    bias: bool = True
    widen: bool = True
    """Whether new words may also read earlier layers. A layer without a bias is ODDA's, and keeps its width."""
    seed: int = 0


@dataclass(frozen=True)
class Adapted:
    model: Model
    """Its `data` is plain ONNX; `save_model` adds the description."""
    layer: Layer
    report: dict[str, Any]


def adapt(model: Model, audio_split: AudioSplit, options: Options, name: str) -> Adapted:
    split = SplitModel(model)
    own_width = split.layer.weights.shape[1]
    if options.widen and options.bias and len(audio_split.labels) > len(model.spec.labels):
        split = split.widened()
    kinds = ExampleKinds(model, audio_split.labels, audio_split.training, options.snr_db, options.seed)
    classes = sorted(set(audio_split.training.classes))
    logger.info(
        "retraining a layer of %d inputs on %d clips", split.layer.weights.shape[1], len(audio_split.training.clips)
    )
    layer = retrain(split, kinds, audio_split.labels, classes, own_width=own_width, bias=options.bias)
    return judged(split, layer, audio_split, options, name)


def adapted_from(model: KeywordModel) -> str | None:
    """The name of the model whose last layer was retrained to make this one."""
    notes = (re.fullmatch(_NOTE.format("(.+)", r"\d+"), note) for note in reversed(model.spec.notes))
    return next((note[1] for note in notes if note), None)


def judged(split: SplitModel, layer: Layer, audio_split: AudioSplit, options: Options, name: str) -> Adapted:
    spec, clips = split.model.spec, len(audio_split.training.clips)
    logger.info("comparing before and after on %d held-out clips", len(audio_split.held_out.clips))
    judge = Judge(split, audio_split, options.snr_db, options.seed)
    settings = judge.guarded_settings(layer)
    comparison = judge.compare(layer, settings)
    notes = (*without_calibration_note(spec.notes), _NOTE.format(split.model.name, clips))
    adapted = split.with_layer(
        layer, spec.with_changes(labels=audio_split.labels, detector=settings, notes=notes), name
    )
    report = {
        "model": split.model.name,
        "added": audio_split.labels[len(spec.labels) :],
        "training_clips": clips,
        "held_out_clips": len(audio_split.held_out.clips),
        "held_out_by": "speaker" if audio_split.by_speaker else "clip",
        "snr_db": options.snr_db if audio_split.training.noises else None,
        "threshold": {"before": spec.detector.threshold, "after": settings.threshold},
        "width": layer.weights.shape[1],
        **comparison,
        "caveats": [*audio_split.caveats, *comparison["caveats"]],
    }
    return Adapted(adapted, layer, report)
