"""The samples of one data folder. Any thread, and any number of processes, may use it at once."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Row
from typing import TypeVar

from frontend_dsp import AudioError, KwscopeError, resample
from frontend_dsp.arrays import Float32
from service.audio.files import AudioFile, read_audio
from service.errors import NotFound, StorageError
from service.models.keyword_model import KeywordModel
from service.progress import track
from service.samples import arrivals, catalogue, layout, missing, quality, scanning, undoing
from service.samples.catalogue import Columns
from service.samples.changes import Change, changing
from service.samples.database import DamagedCatalogue, Database
from service.samples.names import name_key, path_name
from service.samples.sample import (
    FOUND,
    LONG_LABELS,
    MAX_SAMPLE_SECONDS,
    Flag,
    Labeller,
    NewSample,
    Opinion,
    Origin,
    Sample,
    Selection,
)

SHORTEST_TRIM_SECONDS = 0.05
# A long job lets other writers in this often.
_BATCH = 200
_MOVES_FOLLOWED = 5

Result = TypeVar("Result")


def decode(audio_file: Path | bytes, rate: int, name: str | None = None, warnings: list[str] | None = None) -> Float32:
    """An audio file as a sample's audio. 16-bit mono at `rate` passes through unchanged."""
    too_long = f"the audio is longer than the limit of {MAX_SAMPLE_SECONDS} s for a sample; cut it"
    with AudioFile(audio_file, name=name, warnings=[]) as file:
        if file.is_surely_longer(MAX_SAMPLE_SECONDS):
            raise AudioError(too_long)
    audio = read_audio(audio_file, rate, first_seconds=MAX_SAMPLE_SECONDS, name=name, warnings=warnings)
    if len(audio) > MAX_SAMPLE_SECONDS * rate:
        raise AudioError(too_long)
    if not len(audio):
        raise AudioError(f"the audio is shorter than one sample at {rate} Hz; record it again")
    return audio


class SampleStore:
    """Making one touches no file. When a method that changes something returns, the change is on disk for good.

    A method that is given an `undo` token, from `undoing.new_token`, can be taken back with it.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._database = Database(root)

    def scan(self, *, thorough: bool = True) -> None:
        """Pick up what was added, moved or removed by hand, and with `thorough` what was edited in place."""
        _outlasting_damage(lambda: scanning.scan(self.root, self._database, thorough=thorough))

    def scan_if_writable(self) -> str | None:
        """For work that only reads, and should go on with the catalogue as it is. Returns why the scan failed."""
        try:
            self.scan()
        except StorageError as error:
            if not self.count(Selection()):
                raise
            return str(error)
        return None

    def needs_scan(self) -> bool:
        return bool(_outlasting_damage(lambda: scanning.changed_folders(self.root, self._database)))

    def find(self, selection: Selection, limit: int = -1, offset: int = 0) -> list[Sample]:
        """Newest first."""
        with self._database.reading() as connection:
            return catalogue.find(connection, selection, limit, offset)

    def count(self, selection: Selection) -> int:
        with self._database.reading() as connection:
            return catalogue.count(connection, selection)

    def counts(self) -> catalogue.Counts:
        with self._database.reading() as connection:
            return catalogue.counts(connection)

    def get(self, sample_id: int) -> Sample:
        """From the trash too."""
        for deleted in (False, True):
            for sample in self.find(Selection(ids=(sample_id,), deleted=deleted)):
                return sample
        for sample in self.find(Selection(ids=(sample_id,), missing=True)):
            raise NotFound(f"the file of sample {sample_id} is missing or unreadable; put {sample.path} back")
        raise NotFound(f"there is no sample {sample_id}; list the samples again")

    def last_rebuild(self) -> tuple[float, str] | None:
        with self._database.reading() as connection:
            return catalogue.last_rebuild(connection)

    def last_id(self) -> int:
        """Every sample that is added from now on has a higher one."""
        with self._database.reading() as connection:
            return catalogue.last_id(connection)

    def first_copy(self, new: NewSample) -> int | None:
        """The id of the oldest sample that has this audio, speaker and label."""
        with self._database.reading() as connection:
            return catalogue.first_with_audio(connection, quality.digest_of(new.audio), new.label, new.speaker)

    def audio(self, sample: Sample, rate: int | None = None) -> Float32:
        return read_audio(self.root / sample.path, rate or sample.rate)

    def audio_wherever(self, sample: Sample, rate: int) -> Float32:
        """For long work, during which the sample may be moved and another may take its name."""
        for _ in range(_MOVES_FOLLOWED):
            with contextlib.suppress(AudioError):
                if quality.digest_of(audio := self.audio(sample)) == sample.digest:
                    return resample(audio, sample.rate, rate)
            # A scan waits for a writer that has moved the file, and finds a move by hand.
            with contextlib.suppress(StorageError):
                self.scan(thorough=False)
            if sample == (sample := self.get(sample.id)):
                break
        return self.audio(sample, rate)

    def board_features(self, sample: Sample) -> Float32 | None:
        with self._database.reading() as connection:
            return catalogue.board_features(connection, sample.id)

    def add(self, samples: Sequence[NewSample], model: KeywordModel | None = None) -> list[Sample]:
        """All are stored, or none. `model` gives its opinion of each, and its spelling of its own labels."""
        return self._add(samples, model, lambda _change, _added: None)

    def fill_in(self, sample_id: int, new: NewSample, model: KeywordModel) -> bool:
        """Give a sample that was only found in the folder the facts of `new`, which has its audio and label."""
        if self.get(sample_id).source != FOUND or new.origin.source == FOUND or new.label is None:
            return False
        columns = arrivals.judge(new, new.audio, model)[1] | ({"split": new.split} if new.split else {})
        with self._database.writing() as connection:
            if row := catalogue.row_of(connection, sample_id):
                if new.recorded is None:
                    del columns["recorded"]
                if row["labelled_by"] == "person":  # Since it was found, and so later than `new`.
                    columns |= {name: row[name] for name in ("labelled_by", "flags")}
                catalogue.update(connection, sample_id, columns)
                if new.board_features is not None:
                    catalogue.store_board_features(connection, sample_id, new.board_features)
        return True

    def relabel(
        self,
        selection: Selection,
        label: str,
        model: KeywordModel | None = None,
        by: Labeller = "person",
        undo: str | None = None,
    ) -> list[int]:
        """Like the methods below, it returns the ids that it changed. `model` says whether it disputes the label."""
        label, selection = path_name(label, "label"), replace(selection, deleted=False)
        opinions = {}
        if model and name_key(label) not in LONG_LABELS:
            opinions = self._opinions(self.find(selection), model)

        def edit(change: Change, row: Row) -> Columns:
            spelt = change.spelling(label, arrivals.spellings(model))
            columns = change.move(row, layout.folder_of(spelt)) | {"labelled_by": by}
            if name_key(spelt) == row["label_key"]:
                return columns
            flags = quality.faults_that_matter(Flag(row["faults"]), spelt)
            if model and (opinion := opinions.get(row["id"])):
                flags |= quality.disagreement(model, opinion, spelt)
                columns |= catalogue.opinion_columns(opinion)
            else:
                flags |= quality.disagreement_on_record(row["heard"], row["heard_score"], spelt)
            return columns | {"flags": int(flags)}

        return self._edit(selection, edit, undo)

    def confirm(self, selection: Selection, undo: str | None = None) -> list[int]:
        """A person has heard the samples, and their labels are right."""
        return self._edit(
            selection,
            lambda _, row: {"labelled_by": "person", "flags": row["flags"] & ~Flag.model_disagrees.value},
            undo,
        )

    def delete(self, selection: Selection, undo: str | None = None) -> list[int]:
        """Into the trash."""
        return self._edit(replace(selection, deleted=False), _into_trash, undo)

    def restore(self, selection: Selection, undo: str | None = None) -> list[int]:
        return self._edit(
            replace(selection, deleted=True),
            lambda change, row: change.move(row, layout.folder_of(change.spelling(row["label"]))),
            undo,
        )

    def erase(self, selection: Selection) -> list[int]:
        """From the trash, for good."""
        return self._edit(replace(selection, deleted=True), Change.erase)

    def forget(self, selection: Selection) -> list[int]:
        """Drop, for good, what is known of samples whose files are missing."""
        if not (chosen := self.find(replace(selection, missing=True))):
            return []
        with self._database.writing() as connection:
            return [sample.id for sample in reversed(chosen) if missing.forget(connection, sample.id)]

    def check(self, selection: Selection, model: KeywordModel) -> list[int]:
        """Ask `model` about each clip again."""
        opinions = self._opinions([one for one in self.find(selection) if one.label not in LONG_LABELS], model)

        def edit(_: Change, row: Row) -> Columns:
            opinion = opinions[row["id"]]
            flags = row["flags"] & ~Flag.model_disagrees.value | quality.disagreement(model, opinion, row["label"])
            return catalogue.opinion_columns(opinion) | {"flags": int(flags)}

        return self._edit(replace(selection, ids=tuple(opinions)), edit)

    def trim(
        self, sample_id: int, start: float, stop: float, model: KeywordModel | None = None, undo: str | None = None
    ) -> Sample:
        """Keep the seconds from `start` to `stop` as a new sample; the original goes to the trash in the same step."""
        old = self.get(sample_id)
        audio = self.audio_wherever(old, old.rate)[round(max(0, start) * old.rate) : round(max(0, stop) * old.rate)]
        if len(audio) < SHORTEST_TRIM_SECONDS * old.rate:
            raise KwscopeError(f"a trim must keep at least {SHORTEST_TRIM_SECONDS} s of the {old.seconds:.2f} s")
        origin = Origin(old.source, old.device, old.firmware, old.gain_db)
        # Where audio was lost is not recorded, so no trim is known to avoid it.
        flags = Flag(Flag.lost_audio * ("lost_audio" in old.flags))
        new = NewSample(
            audio, old.rate, old.label, old.speaker, origin, old.labelled_by, flags, old.recorded, old.split
        )

        def trash_original(change: Change, added: tuple[int, ...]) -> None:
            row, trimmed = (catalogue.row_of(change.connection, one) for one in (old.id, *added))
            if not (row and trimmed) or row["deleted"]:
                raise KwscopeError(
                    f"sample {old.id} is in the trash, as it is once trimmed; restore it to trim it again"
                )
            if row["label"] != old.label:
                raise KwscopeError(f"sample {old.id} was relabelled meanwhile; trim it again")
            catalogue.update(change.connection, old.id, _into_trash(change, row))
            if undo:
                steps = [undoing.step(change.connection, one) for one in (row, {**trimmed, "deleted": True})]
                undoing.remember(change.connection, undo, steps, together=True)

        return self._add([new], model, trash_original)[0]

    def undo(self, token: str) -> undoing.Undone:
        with changing(self.root, self._database) as change:
            return undoing.undo(change, token)

    def _add(
        self, samples: Sequence[NewSample], model: KeywordModel | None, also: Callable[[Change, tuple[int, ...]], None]
    ) -> list[Sample]:
        def publish() -> list[Sample]:
            with changing(self.root, self._database) as change:
                ids = tuple(arrivals.enter(change, draft, model) for draft in drafts)
                also(change, ids)
                added = {sample.id: sample for sample in catalogue.find(change.connection, Selection(ids))}
                return [added[sample_id] for sample_id in ids]

        with self._database.explained(), contextlib.ExitStack() as stack:
            drafts = [stack.enter_context(arrivals.drafted(self.root, new, model)) for new in samples]
            return _outlasting_damage(publish)

    def _opinions(self, samples: list[Sample], model: KeywordModel) -> dict[int, Opinion]:
        opinions = {}
        for sample in track(samples, "Asking the model"):
            with contextlib.suppress(AudioError):  # The next scan reports a file that has gone bad.
                opinions[sample.id] = quality.ask_model(model, self.audio(sample), sample.rate)
        return opinions

    def _edit(
        self, selection: Selection, edit: Callable[[Change, Row], Columns | None], undo: str | None = None
    ) -> list[int]:
        if selection.missing:
            raise KwscopeError("samples whose files are missing can only be forgotten; put the files back first")
        chosen, changed = [sample.id for sample in reversed(self.find(selection))], []
        for start in range(0, len(chosen), _BATCH):
            with changing(self.root, self._database) as change:
                steps = []
                for sample_id in chosen[start : start + _BATCH]:
                    # Another writer, or a hand, may have been quicker.
                    row = catalogue.row_of(change.connection, sample_id)
                    if row and row["deleted"] == selection.deleted and change.has_file(row):
                        if columns := edit(change, row):
                            catalogue.update(change.connection, sample_id, columns)
                        steps += [undoing.step(change.connection, row)] if undo else []
                        changed.append(sample_id)
                if undo and steps:
                    undoing.remember(change.connection, undo, steps)
        return changed


def _into_trash(change: Change, row: Row) -> Columns:
    return change.move(row, layout.folder_of(row["label"], deleted=True))


def _outlasting_damage(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except DamagedCatalogue:
        return work()
