"""Importing a folder, a zip or one file, in the layout of Speech Commands or of Edge Impulse."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_bytes
from service.audio.files import AUDIO_SUFFIXES
from service.errors import DatasetError
from service.models.keyword_model import KeywordModel
from service.progress import track
from service.samples import archive, layout, manifests
from service.samples.manifests import Facts
from service.samples.names import ANONYMOUS, MARKER, name_key, number_in, path_name, speaker_in
from service.samples.sample import LONG_LABELS, SPLITS, Flag, Labeller, NewSample, Origin
from service.samples.store import SampleStore, decode

_BATCH_SECONDS = 100
_CATEGORIES = {"train": "training", "test": "testing", **dict(zip(SPLITS, SPLITS, strict=True))}
_LABELLERS: dict[str, Labeller] = {"model": "model", "unknown": "unknown"}
_EDGE_IMPULSE_NAME = re.compile(r"([^.]+)\.(.+\.\w+)")
_UNSUPPORTED_SUFFIXES = {".cbor", ".m4a", ".aac", ".webm", ".wma", ".raw", ".pcm"}


@dataclass(frozen=True)
class ImportOptions:
    label: str | None = None
    """For every file, whatever its place."""
    speaker: str | None = None
    """For the files that name none."""
    suggest: bool = False
    """Let the model label the files that have no label."""
    device: str = ""

    def __post_init__(self) -> None:
        for text, what in ((self.label, "label"), (self.speaker, "speaker")):
            if text is not None:
                path_name(text, what)


@dataclass
class ImportReport:
    imported: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    flagged: int = 0
    model_labelled: int = 0
    already_there: int = 0
    refused: list[str] = field(default_factory=list)
    """A file and the reason, for each that was left out."""


def import_samples(
    store: SampleStore, source: Path | bytes, model: KeywordModel, options: ImportOptions
) -> ImportReport:
    """Importing the same files again adds nothing, so an interrupted import can be repeated."""
    if isinstance(source, Path):
        check_outside(store, source)
        if source.suffix.lower() in AUDIO_SUFFIXES and source.is_file():
            read = partial(read_bytes, source, limit=archive.MAX_FILE_BYTES, what="file")
            return _import(store, {PurePosixPath(source.name): read}, model, options)
    with archive.opened(source) as readers:
        return _import(store, readers, model, options)


def check_outside(store: SampleStore, source: Path) -> None:
    if source.resolve() == store.root.resolve() or source.resolve().is_relative_to(
        (store.root / layout.SAMPLES).resolve()
    ):
        raise DatasetError(f"{source} is the data folder's own; files put under its samples are found without import")


def read_sample(
    path: PurePosixPath, read: Callable[[], bytes], said: Facts, rate: int, options: ImportOptions, *, flat: bool
) -> NewSample:
    """`said` is what manifests say of the file; `flat` means that its folder's name is no label."""
    if ".." in path.parts or path.is_absolute():
        raise KwscopeError("its path leads out of the dataset")
    if "refusal" in said:
        raise KwscopeError(said["refusal"])
    label, name = _label_and_name(path, flat=flat)
    label = options.label or said.get("label", label) or None
    if label is None and not options.suggest:
        raise KwscopeError("it has no label; put it in a folder named for the word, or give --label or --suggest")
    origin = Origin(
        said.get("source", "import")[:200],
        options.device or said.get("device", "")[:200],
        said.get("firmware", "")[:200],
        manifests.number_in_cell(said.get("gain_db", "")),
    )
    categories = [said.get("split", ""), *reversed(path.parent.parts[-2:])]
    return NewSample(
        label=label and path_name(label, "label"),
        speaker=path_name(said.get("speaker") or speaker_in(name) or options.speaker or ANONYMOUS, "speaker"),
        audio=decode(read(), rate),
        rate=rate,
        origin=origin,
        labelled_by="person" if options.label else _LABELLERS.get(said.get("labelled_by", "").lower(), "person"),
        flags=Flag(Flag.lost_audio * ("lost_audio" in said.get("flags", "").lower())),
        recorded=manifests.time_in_cell(said.get("recorded", "")),
        split=next((_CATEGORIES[c.lower()] for c in categories if c.lower() in _CATEGORIES and c != label), None),
        number=number_in(name),
    )


def _label_and_name(path: PurePosixPath, *, flat: bool) -> tuple[str | None, str]:
    folder, dotted = path.parent.name, _EDGE_IMPULSE_NAME.fullmatch(path.name)
    if long_label := next((part for part in path.parent.parts if name_key(part) in LONG_LABELS), None):
        return long_label, path.name
    # "test" and "train" may be words, so they are a category only around Edge Impulse's names.
    if flat or not folder or folder.lower() in SPLITS or (dotted and folder.lower() in _CATEGORIES):
        return (dotted[1], dotted[2]) if dotted and MARKER not in dotted[1] else (None, path.name)
    return folder, dotted[2] if dotted and name_key(dotted[1]) == name_key(folder) else path.name


def _is_flat(paths: list[PurePosixPath]) -> bool:
    """One folder, as zipping wraps around `<label>.<anything>.wav` files of several labels."""
    names = [_EDGE_IMPULSE_NAME.fullmatch(path.name) for path in paths if MARKER not in path.name.partition(".")[0]]
    is_one_folder = len({path.parent for path in paths}) == 1 and len(names) == len(paths)
    return is_one_folder and all(names) and len({name[1] for name in names if name}) > 1


def _import(store: SampleStore, readers: archive.Readers, model: KeywordModel, options: ImportOptions) -> ImportReport:
    paths = sorted(path for path in readers if path.suffix.lower() in AUDIO_SUFFIXES | _UNSUPPORTED_SUFFIXES)
    if not paths:
        raise DatasetError("there are no audio files to import; expected <label>/<clip>.wav or <label>.<name>.wav")
    facts, flat = manifests.read_manifests(readers), _is_flat(paths)
    defaults = {"split": "training"} if manifests.has_list_files(readers) else {}
    store.scan()
    newest = store.last_id()
    report, labels, batch = ImportReport(), Counter[str](), list[NewSample]()

    def store_batch() -> None:
        for sample in store.add(batch, model) if batch else []:
            labels[sample.label] += 1
            report.flagged += bool(sample.flags)
            report.model_labelled += sample.labelled_by == "model"
        batch.clear()

    for path in track(paths, "Importing"):
        said = defaults | facts.get(manifests.path_key(path), {})
        try:
            new = read_sample(path, readers[path], said, model.sample_rate, options, flat=flat)
        except KwscopeError as error:
            report.refused.append(f"{path}: {error}".encode(errors="replace").decode())
            continue
        # Copies within this import are the dataset's own: they are kept, and flagged.
        if newest and (copy := store.first_copy(new)) and copy <= newest:
            report.already_there += 1
            continue
        batch.append(new)
        if len(batch) >= _BATCH_SECONDS or sum(len(one.audio) for one in batch) >= _BATCH_SECONDS * new.rate:
            store_batch()
    store_batch()
    report.imported, report.labels = labels.total(), dict(labels)
    if not report.imported and not report.already_there:
        raise DatasetError(f"none of the {len(paths)} files can be imported; the first: {report.refused[0]}")
    return report
