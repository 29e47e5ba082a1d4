"""From a bare graph and labelled clips to a ranking and, if its leader works, a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from service.audio.dataset import Clip, Unreadable
from service.convert.identification.candidates import SearchSpace
from service.convert.identification.conventions import FIXED
from service.convert.identification.label_order import Reading, name_outputs
from service.convert.identification.search import Ranked, Search
from service.convert.identification.trials import CandidateRunner, Trial, load_labelled_audio
from service.convert.importing.label_file import read_labels
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models.open_wake_word import reads_embeddings
from service.models.runtime import format_shape
from service.models.windowed import WindowedModel

_STREAM_SECONDS = 4
_NOISE_LEVELS = np.geomspace(1e-4, 0.03, 12)
_NONSENSE_CLIPS = 100
_OPEN_WAKE_WORD_EMBEDDINGS = 16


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
    model: WindowedModel | None
    """None if no candidate works."""
    clips: int
    unreadable: list[Unreadable]
    shortfall: str = ""
    """Why the best candidate does not work."""


def identify(plain: PlainGraph, dataset: Sequence[Clip], request: Request) -> Identification:
    shape = plain.network.input_shape
    if reads_embeddings(shape) and shape[1] == _OPEN_WAKE_WORD_EMBEDDINGS:
        raise ModelError(f"{plain.name} is an openWakeWord word; use 'kwscope model import' with --shared-graphs")
    if plain.looks_like_audio and None not in shape[1:]:
        raise ModelError(
            f"the input {format_shape(shape)} looks like raw audio, which has no front end to find; "
            "use 'kwscope model import' with --sample-rate, or with --config if it is features"
        )
    space = SearchSpace(plain, request.sample_rate, request.clip_ms)
    usual = list(dict.fromkeys(space.usual()))
    if not usual:
        raise ModelError(
            f"no usual front end gives the input {format_shape(shape)} from {request.clip_ms:g} ms at "
            f"{request.sample_rate} Hz; give the training's --clip-ms and --sample-rate, or use 'kwscope model import'"
        )
    length = round(request.clip_ms * request.sample_rate / 1000)
    fit = space.fit(usual[0])
    longest = max(length, _STREAM_SECONDS * request.sample_rate) if fit and fit.step_frames else length
    clips = load_labelled_audio(dataset, request.most_clips, request.sample_rate, length, longest)
    runner = CandidateRunner(plain, space, clips, usual[0])
    labels = read_labels(request.label_file, runner.n_outputs) if request.label_file else None
    if labels:
        runner.fix_labels(labels)

    ranking = Search(plain, space, runner).run(usual)
    lack = shortfall(ranking[0].trial.reading, request.least_accuracy)
    model = None if lack else _described(plain, runner, ranking, labels)
    return Identification(ranking, model, len(clips.words), clips.unreadable, lack)


def shortfall(reading: Reading, least: float) -> str:
    """Why it does not work, or nothing."""
    if reading.accuracy < least:
        return f"the best is right on {reading.accuracy:.0%}, and --min-accuracy is {least:g}"
    # Where most clips are unknown words, a model that never says anything else is right on most.
    if reading.mean_recall < least:
        return f"the best catches {reading.mean_recall:.0%} of each class on average, and --min-accuracy is {least:g}"
    return ""


def _described(
    plain: PlainGraph, runner: CandidateRunner, ranking: list[Ranked], labels: tuple[str, ...] | None
) -> WindowedModel:
    best = ranking[0].trial
    model = runner.model(best.candidate)
    notes = [*model.spec.notes, *runner.notes]
    if labels is None and runner.n_outputs == 1:
        labels = (runner.clips.vocabulary[int(best.reading.output_of_word.argmin())],)
    elif labels is None:
        labels, label_notes = _find_labels(model, runner, best)
        notes += label_notes
    if best.candidate.normalisation == FIXED:
        notes.append("each coefficient's mean and spread are those of these clips, not the training's own")
    ties = [entry.trial.candidate.settings() for entry in ranking[1:] if entry.is_tied]
    notes.append(
        f"the front end was inferred from {len(runner.clips.words)} clips, not stated by whoever trained the model"
    )
    if names := [tie.get("name", tie["preset"]) for tie in ties]:
        notes.append(f"those clips fit these presets about as well: {', '.join(names)}")
    if plain.takes_integers and not plain.input_quantisation:
        notes.append("the graph does not state its input's scale and zero point; they are estimates")
    return plain.described(model.spec.with_changes(labels=labels, notes=notes, ties=ties))


def _find_labels(model: WindowedModel, runner: CandidateRunner, best: Trial) -> tuple[tuple[str, ...], list[str]]:
    clips = runner.clips
    noise = (
        np.random.default_rng(0).standard_normal((len(_NOISE_LEVELS), clips.audio.shape[1])) * _NOISE_LEVELS[:, None]
    )
    on_noise = model.score_clips(noise.astype(np.float32)).mean(axis=0)
    on_nonsense = model.score_clips(clips.audio[:_NONSENSE_CLIPS, ::-1]).mean(axis=0)
    return name_outputs(best.reading, clips.vocabulary, np.bincount(clips.words), on_noise, on_nonsense)
