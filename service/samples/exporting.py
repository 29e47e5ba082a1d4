"""Exports for other tools. Planning checks everything; the audio is read as the files are written."""

import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32
from service.errors import DatasetError
from service.models.keyword_model import KeywordModel
from service.models.windowed import WindowedModel, require_front_end
from service.samples import manifests, pulp
from service.samples.archive import ASIDE, File
from service.samples.export_plan import Contents, Export, ExportOptions, Format, Names, stem_of
from service.samples.manifests import Entry
from service.samples.names import name_key
from service.samples.sample import LONG_LABELS, NOISE, TALK, Sample, Selection
from service.samples.splits import BY_CLIP_CAVEAT, assign_splits, split_warning, too_few_speakers
from service.samples.store import SampleStore
from service.wording import counted

__all__ = ["ExportOptions", "Format", "plan_export"]

FEATURES_FILE = "features.npz"
MAX_REPEAT = 1000


def plan_export(store: SampleStore, selection: Selection, model: KeywordModel, options: ExportOptions) -> Export:
    if options.format != "pulp" and (options.merge or options.repeat != 1):
        raise KwscopeError("--merge and --repeat belong to --format pulp")
    if not 1 <= options.repeat <= MAX_REPEAT:
        raise KwscopeError(f"--repeat must be from 1 to {MAX_REPEAT}")
    if selection.missing:
        raise KwscopeError("missing files cannot be exported; put them back first")
    found, away = store.find(selection)[::-1], store.count(replace(selection, missing=True))
    samples = [sample for sample in found if "lost_audio" not in sample.flags or selection.flag == "lost_audio"]
    if found and not samples:
        raise DatasetError("all such samples have lost audio; --flag lost_audio exports them all the same")
    if not samples:
        fix = f"the files of {away} are missing" if away else "record or import some, or check --data"
        raise DatasetError(f"there are no such samples in {store.root} to export; {fix}")
    lost = [sample for sample in found if "lost_audio" in sample.flags] if len(samples) < len(found) else []
    aside = [] if options.format in ("pulp", "odda") else lost
    kept = f" of the dataset, in {ASIDE}/, which an import reads" if aside else ""
    with_gaps = counted(len(lost), "sample with lost audio is", "samples with lost audio are")
    without_files = counted(away, "sample whose file is missing is", "samples whose files are missing are")
    warnings = [f"{with_gaps} left out{kept}"] * bool(lost) + [f"{without_files} left out"] * bool(away)
    if guessed := sum(sample.labelled_by == "model" for sample in samples):
        warnings.append(f"{counted(guessed, 'sample is', 'samples are')} model-labelled, and confirmed by no person")
    if guessed := sum(sample.is_label_guessed for sample in samples):
        warnings.append(f"an import guessed {counted(guessed, 'label')} that no person has confirmed")

    if options.format == "odda":
        export = pulp.on_device_set(store, samples, options)
    else:
        splits, warning = _splits([sample for sample in samples if name_key(sample.label) not in LONG_LABELS], options)
        warnings += [warning] if warning else []
        if options.format == "pulp":
            export = pulp.training_set(store, samples, splits, options)
        else:
            plan = {"speech-commands": _speech_commands, "edge-impulse": _edge_impulse, "npz": _features}
            export = plan[options.format](store, samples, splits, model, options)
    if aside:
        entries = _by_label(aside, {sample.id: sample.split for sample in aside})
        files = Contents(store, entries, options).files(model.sample_rate)
        export.files = itertools.chain(export.files, ((f"{ASIDE}/{name}", content) for name, content in files))
    export.warnings = warnings + export.warnings
    return export


def _splits(clips: list[Sample], options: ExportOptions) -> tuple[dict[int, str], str | None]:
    by_speaker = Counter(clip.split for clip in clips)
    if options.split_by == "clip":
        return assign_splits(clips, "clip"), f"the split is by clip: {BY_CLIP_CAVEAT}"
    # The upstream loader stops on an empty split, so a warning alone would not do.
    if options.format == "pulp" and options.split_by is None and (problem := too_few_speakers(by_speaker)):
        return assign_splits(clips, "clip"), f"{problem}. The split is by clip instead: {BY_CLIP_CAVEAT}"
    return assign_splits(clips, "speaker"), split_warning(by_speaker)


def _by_label(samples: list[Sample], splits: dict[int, str]) -> list[Entry]:
    names, entries = Names(), []
    for sample in samples:
        # One level deeper, where no loader takes talk for clips.
        folder = f"{TALK}/recordings" if names.label(sample) == TALK else names.label(sample)
        entries.append((names.free(f"{folder}/{stem_of(sample)}"), sample, splits.get(sample.id, "")))
    return entries


def _speech_commands(
    store: SampleStore, samples: list[Sample], splits: dict[int, str], model: KeywordModel, options: ExportOptions
) -> Export:
    entries = _by_label(samples, splits)

    def files(contents: Contents) -> Iterator[File]:
        yield from contents.files(model.sample_rate)
        yield from manifests.list_files([(path, split) for path, _, split in contents.entries])

    return Export(entries, files(Contents(store, entries, options)))


def _edge_impulse(
    store: SampleStore, samples: list[Sample], splits: dict[int, str], model: KeywordModel, options: ExportOptions
) -> Export:
    names, entries = Names(), []
    for sample in samples:
        split = splits.get(sample.id, "")
        # By default, Edge Impulse holds out its own validation share of the training category.
        category = "testing" if split == "testing" else "training"
        prefix = re.sub(r"[^\w -]", "_", names.label(sample))
        entries.append((names.free(f"{category}/{prefix}.{stem_of(sample)}"), sample, split))

    def described(path: str, sample: Sample, split: str) -> dict[str, Any]:
        facts = manifests.facts_of(sample, split)
        return {
            "path": path,
            "name": path.partition("/")[2].removesuffix(".wav"),
            "category": path.partition("/")[0],
            "label": {"type": "label", "label": names.label(sample)},
            "metadata": {name: text for name, text in facts.items() if text and name != "seconds"},
        }

    def files(contents: Contents) -> Iterator[File]:
        yield from contents.files(model.sample_rate)
        labels = {"version": 1, "files": [described(*entry) for entry in contents.entries]}
        yield manifests.EDGE_IMPULSE_LABELS, json.dumps(labels, indent=1).encode()

    return Export(entries, files(Contents(store, entries, options)))


def _features(
    store: SampleStore, samples: list[Sample], splits: dict[int, str], model: KeywordModel, options: ExportOptions
) -> Export:
    clips = [sample for sample in samples if sample.id in splits]
    if not clips:
        raise DatasetError(f"features are of clips, and there are only {NOISE} and {TALK} recordings; record words")
    windowed = require_front_end(model, "an export of features")
    entries = _by_label(clips, splits)
    long_ones = counted(len(samples) - len(clips), "recording of noise or talk is", "recordings of noise or talk are")
    warnings = [f"{long_ones} left out"] * (len(clips) < len(samples))
    return Export(entries, _feature_files(Contents(store, entries, options), len(entries), windowed), warnings)


def _feature_files(contents: Contents, most: int, model: WindowedModel) -> Iterator[File]:
    """With the clips, or the export could not be imported."""
    spec, names = model.spec, Names()
    features = np.empty((most, spec.frames, spec.frontend.n_features), np.float32)
    on_board: dict[str, Any] = {}

    def take_features(sample: Sample, audio: Float32) -> None:
        row = len(contents.entries) - 1
        features[row] = model.front_end.batch(model.judged_windows(audio[np.newaxis]))[0, : spec.frames]
        if sample.has_board_features and (found := contents.board_features(sample)) is not None:
            on_board[f"board_features_{row}"] = found

    yield from contents.files(model.sample_rate, on_read=take_features)
    entries = contents.entries
    arrays: dict[str, Any] = {
        "features": features[: len(entries)],
        "labels": [names.label(sample) for _, sample, _ in entries],
        "speakers": [sample.speaker for _, sample, _ in entries],
        "splits": [split for _, _, split in entries],
        "paths": [path for path, _, _ in entries],
        "config": json.dumps(spec.frontend.to_dict()),
        "format_version": manifests.FORMAT_VERSION,
    }
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, **on_board)
    yield FEATURES_FILE, buffer.getvalue()
