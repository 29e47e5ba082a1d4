"""From a bare graph and labelled clips to a ranking and, if its leader works, a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from service.audio.dataset import Clip, Unreadable
from service.convert.identification.candidates import SearchSpace
from service.convert.identification.label_order import name_outputs
from service.convert.identification.search import Ranked, Search
from service.convert.identification.trials import CandidateRunner, Trial, load_labelled_audio
from service.convert.importing.describing import PlainGraph
from service.convert.importing.label_file import read_labels
from service.errors import ModelError
from service.models.model import Model
from service.models.runtime import format_shape

# Of the information in the clips' words. Merely sending all of them to one output explains none.
_LEAST_EXPLAINED = 0.3
_NOISE_LEVELS = np.geomspace(1e-4, 0.03, 12)
_NONSENSE_CLIPS = 100


@dataclass(frozen=True)
class Request:
    sample_rate: int
    clip_ms: float
    most_clips: int
    least_accuracy: float
    label_file: Path | None = None


@dataclass(frozen=True)
class Identification:
    ranking: list[Ranked]
    model: Model | None
    """None if no candidate works."""
    clips: int
    unreadable: list[Unreadable]


def identify(plain: PlainGraph, dataset: Sequence[Clip], request: Request) -> Identification:
    shape = plain.network.input_shape
    space = SearchSpace(shape, request.sample_rate, request.clip_ms)
    usual = list(dict.fromkeys(space.usual()))
    if not usual:
        raise ModelError(
            f"no usual front end gives the input {format_shape(shape)} from {request.clip_ms:g} ms at "
            f"{request.sample_rate} Hz; give the training's --clip-ms and --sample-rate, or use 'kwscope model import'"
        )
    length = round(request.clip_ms * request.sample_rate / 1000)
    clips = load_labelled_audio(dataset, request.most_clips, request.sample_rate, length)
    runner = CandidateRunner(plain, space, clips, usual[0])
    labels = read_labels(request.label_file, runner.n_outputs) if request.label_file else None
    if labels:
        runner.fix_labels(labels)

    ranking = Search(plain, space, runner).run(usual)
    best = ranking[0].trial
    works = (
        best.reading.accuracy >= request.least_accuracy and 1 + best.log_likelihood / clips.entropy > _LEAST_EXPLAINED
    )
    model = _described(plain, runner, ranking, labels) if works else None
    return Identification(ranking, model, len(clips.words), clips.unreadable)


def _described(
    plain: PlainGraph, runner: CandidateRunner, ranking: list[Ranked], labels: tuple[str, ...] | None
) -> Model:
    best = ranking[0].trial
    model = runner.model(best.candidate)
    notes = [*model.spec.notes, *runner.notes]
    if labels is None:
        labels, label_notes = _find_labels(model, runner, best)
        notes += label_notes
    ties = [entry.trial.candidate.settings() for entry in ranking[1:] if entry.is_tied]
    notes.append(
        f"the front end was inferred from {len(runner.clips.words)} clips, not stated by whoever trained the model"
    )
    if names := [tie.get("name", tie["preset"]) for tie in ties]:
        notes.append(f"those clips fit these presets about as well: {', '.join(names)}")
    if plain.takes_integers and not plain.input_quantisation:
        notes.append("the graph does not state its input's scale and zero point; they are estimates")
    return plain.described(model.spec.with_changes(labels=labels, notes=notes, ties=ties))


def _find_labels(model: Model, runner: CandidateRunner, best: Trial) -> tuple[tuple[str, ...], list[str]]:
    clips = runner.clips
    noise = (
        np.random.default_rng(0).standard_normal((len(_NOISE_LEVELS), clips.audio.shape[1])) * _NOISE_LEVELS[:, None]
    )
    on_noise = model.score_clips(noise.astype(np.float32)).mean(axis=0)
    on_nonsense = model.score_clips(clips.audio[:_NONSENSE_CLIPS, ::-1]).mean(axis=0)
    return name_outputs(best.reading, clips.vocabulary, np.bincount(clips.words), on_noise, on_nonsense)
