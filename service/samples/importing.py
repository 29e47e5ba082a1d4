"""Importing a folder, a zip or one file, in the layout of Speech Commands or of Edge Impulse."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_bytes
from service.audio.decoding.bare import BARE_SUFFIXES
from service.audio.files import AUDIO_SUFFIXES
from service.errors import DatasetError
from service.models.keyword_model import KeywordModel
from service.progress import track
from service.samples import archive, edge_impulse, feature_files, layout, quality
from service.samples.incoming import ImportOptions, new_sample, read_audio_file
from service.samples.manifests import Facts
from service.samples.matching import MatchedFacts
from service.samples.placement import Placement
from service.samples.sample import NewSample
from service.samples.store import SampleStore
from service.wording import as_text, counted

__all__ = ["ImportOptions", "ImportReport", "check_outside", "import_samples", "read_lone_file"]

_BATCH_SECONDS = 100
_MOST_WARNINGS = 100
_SUFFIXES = {*AUDIO_SUFFIXES, *BARE_SUFFIXES, *edge_impulse.SUFFIXES}


@dataclass
class ImportReport:
    imported: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    flagged: int = 0
    model_labelled: int = 0
    already_there: int = 0
    refused: list[str] = field(default_factory=list)
    """A file and the reason, for each that was left out."""
    facts_restored: int = 0
    """Of those already there: found in the folder with no history, and given what the import says of them."""
    warnings: list[str] = field(default_factory=list)


def import_samples(
    store: SampleStore, source: archive.Source, model: KeywordModel, options: ImportOptions
) -> ImportReport:
    """Importing the same files again adds nothing, so an interrupted import can be repeated."""
    if isinstance(source, Path):
        check_outside(store, source)
        if source.suffix.lower() in _SUFFIXES and source.is_file():
            read = partial(read_bytes, source, limit=archive.MAX_FILE_BYTES, what="file")
            return _Import(store, {PurePosixPath(source.name): read}, model, options).run()
    with archive.opened(source) as readers:
        return _Import(store, readers, model, options).run(source.resolve().stem if isinstance(source, Path) else "")


def check_outside(store: SampleStore, source: Path) -> None:
    if source.resolve() == store.root.resolve() or source.resolve().is_relative_to(
        (store.root / layout.SAMPLES).resolve()
    ):
        raise DatasetError(f"{source} is the data folder's own; files put under its samples are found without import")


def read_lone_file(
    path: PurePosixPath, content: bytes, model: KeywordModel, options: ImportOptions, warnings: list[str]
) -> NewSample:
    """One that no manifest describes, and that has no others to be compared with."""
    place = Placement([path], [model.spec.labels], level=options.label_level).of(path)
    audio, said = read_audio_file(path, content, model.sample_rate, warnings)
    return new_sample(audio, model.sample_rate, place, said, options)


class _Import:
    def __init__(
        self, store: SampleStore, readers: archive.Readers, model: KeywordModel, options: ImportOptions
    ) -> None:
        self._store, self._readers, self._model, self._options = store, readers, model, options
        self._paths = _audio_paths(readers)
        self._manifests = MatchedFacts(readers, self._paths)
        self._features = feature_files.Reader(readers)
        self._report = ImportReport()
        self._labels, self._guesses, self._kept_labels = Counter[str](), Counter[str](), Counter[str]()
        self._batch: list[NewSample] = []
        self._exported: set[tuple[str, str]] = set()

    def run(self, outer_name: str = "") -> ImportReport:
        self._store.scan()
        newest, report = self._store.last_id(), self._report
        vocabularies = [self._model.spec.labels, layout.labels_in(self._store.root / layout.SAMPLES)]
        placement = Placement(
            self._paths,
            vocabularies,
            roots=self._manifests.roots,
            outer_name=outer_name,
            level=self._options.label_level,
        )
        # Of two copies, the one that is stored first is the original.
        paths = sorted(self._paths, key=lambda path: "duplicate" in self._manifests.of(path).get("flags", ""))
        for path in track(paths, "Importing"):
            try:
                new, said = self._read(path, placement)
            except KwscopeError as error:
                reason = str(error).removeprefix(f"{path}: ").replace(f"{path} ", "it ", 1)
                report.refused.append(as_text(f"{path}: {reason}"))
                continue
            if self._is_repeat(said) or self._is_there(new, newest):
                continue
            if new.label and new.labelled_by == "unknown" and "labelled_by" not in said:
                self._guesses[new.label] += 1
            self._add(new)
        self._store_batch()
        return self._finished()

    def _read(self, path: PurePosixPath, placement: Placement) -> tuple[NewSample, Facts]:
        if ".." in path.parts or path.is_absolute() or PureWindowsPath(str(path)).is_absolute():
            raise KwscopeError("its path leads out of the dataset")
        rate, warnings = self._model.sample_rate, self._report.warnings
        audio, own = read_audio_file(path, self._readers[path](), rate, warnings)
        said = own | self._manifests.of(path, quality.digest_of(audio))
        new = new_sample(audio, rate, placement.of(path), said, self._options)
        if holder := said.get("board_features"):
            try:
                new = replace(new, board_features=self._features.features(PurePosixPath(holder), said.get("path", "")))
            except KwscopeError as error:
                warnings.append(f"{path} comes without the board's features: {error}")
        return new, said

    def _is_repeat(self, said: Facts) -> bool:
        """`--repeat` exports one sample several times."""
        if "id" not in said or "digest" not in said:
            return False
        is_repeat = (key := (said["id"], said["digest"])) in self._exported
        self._exported.add(key)
        return is_repeat

    def _is_there(self, new: NewSample, newest: int) -> bool:
        """Since before this import: copies within it are the dataset's own, and are kept and flagged."""
        if not newest:
            return False
        if (copy := self._store.first_copy(new)) and copy <= newest:
            self._report.facts_restored += self._store.fill_in(copy, new, self._model)
        # Refused files are tried again with these options, which hold for the files that did come in too.
        elif (self._options.label or self._options.label_level) and (
            (copy := self._store.first_copy(replace(new, label=None))) and copy <= newest
        ):
            self._kept_labels[self._store.get(copy).label] += 1
        else:
            return False
        self._report.already_there += 1
        return True

    def _add(self, new: NewSample) -> None:
        batch = self._batch
        batch.append(new)
        if len(batch) >= _BATCH_SECONDS or sum(len(one.audio) for one in batch) >= _BATCH_SECONDS * new.rate:
            self._store_batch()

    def _store_batch(self) -> None:
        for sample in self._store.add(self._batch, self._model) if self._batch else []:
            self._labels[sample.label] += 1
            self._report.flagged += bool(sample.flags)
            self._report.model_labelled += sample.labelled_by == "model"
        self._batch.clear()

    def _finished(self) -> ImportReport:
        report = self._report
        report.imported, report.labels = self._labels.total(), dict(self._labels)
        if not report.imported and not report.already_there:
            if len(self._paths) == 1:
                raise DatasetError(f"cannot import {report.refused[0]}")
            raise DatasetError(f"none of the {len(self._paths)} files can be imported; the first: {report.refused[0]}")
        warnings = [*self._label_warnings(), *self._manifests.warnings(), *report.warnings]
        more = [f"there are {len(warnings) - _MOST_WARNINGS} more warnings"] * (len(warnings) > _MOST_WARNINGS)
        report.warnings = [*map(as_text, warnings[:_MOST_WARNINGS]), *more]
        return report

    def _label_warnings(self) -> Iterator[str]:
        for labels, remark in (
            (self._guesses, "got labels guessed from folder or file names, stored as no person's; confirm or relabel"),
            (self._kept_labels, "had other labels here, and kept those; relabel what is wrong"),
        ):
            if labels:
                yield f"{counted(labels.total(), 'sample')} ({', '.join(list(labels)[:5])}) {remark}"


def _audio_paths(readers: archive.Readers) -> list[PurePosixPath]:
    def may_be_audio(path: PurePosixPath) -> bool:
        if path.suffix.lower() != ".json":
            return path.suffix.lower() in _SUFFIXES
        try:
            return edge_impulse.is_sample(readers[path]())
        except KwscopeError:
            return True  # To be refused by name.

    if paths := sorted(filter(may_be_audio, readers)):
        return paths
    if any(path.name == "features.npz" for path in readers):
        raise DatasetError("this export holds features and no audio; export the samples again, and import that")
    raise DatasetError("there are no audio files to import; expected <label>/<clip>.wav or <label>.<name>.wav")
