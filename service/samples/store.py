"""The samples of one data folder. Any thread, and any number of processes, may use it at once."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Row
from typing import TypeVar

from frontend_dsp import AudioError, KwscopeError
from frontend_dsp.arrays import Float32, as_samples, to_int16
from service.audio.dataset import split_by_name
from service.audio.files import AudioFile, encode_wav, read_audio
from service.errors import NotFound, StorageError
from service.models.keyword_model import KeywordModel
from service.output_files import write_draft
from service.progress import track
from service.samples import catalogue, layout, quality, scanning
from service.samples.changes import Change, changing
from service.samples.database import DamagedCatalogue, Database
from service.samples.names import name_key, path_name
from service.samples.sample import LONG_LABELS, MAX_SAMPLE_SECONDS, Flag, Labeller, NewSample, Origin, Sample, Selection

SHORTEST_TRIM_SECONDS = 0.05
# A long job lets other writers in this often.
_BATCH = 200

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Draft:
    path: Path
    new: NewSample
    label: str
    columns: catalogue.Columns


def decode(audio_file: Path | bytes, rate: int) -> Float32:
    """An audio file as a sample's audio. 16-bit mono at `rate` passes through unchanged."""
    too_long = f"the audio is longer than the limit of {MAX_SAMPLE_SECONDS} s for a sample; cut it"
    with AudioFile(audio_file) as file:
        if file.is_surely_longer(MAX_SAMPLE_SECONDS):
            raise AudioError(too_long)
    audio = read_audio(audio_file, rate, first_seconds=MAX_SAMPLE_SECONDS)
    if len(audio) > MAX_SAMPLE_SECONDS * rate:
        raise AudioError(too_long)
    if not len(audio):
        raise AudioError(f"the audio is shorter than one sample at {rate} Hz; record it again")
    return audio


class SampleStore:
    """Making one touches no file. When a method that changes something returns, the change is on disk for good."""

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
        raise NotFound(f"there is no sample {sample_id}; list the samples again")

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

    def board_features(self, sample: Sample) -> Float32 | None:
        with self._database.reading() as connection:
            return catalogue.board_features(connection, sample.id)

    def add(self, samples: Sequence[NewSample], model: KeywordModel | None = None) -> list[Sample]:
        """All are stored, or none. `model` gives its opinion of each, and its spelling of its own labels."""
        with self._database.explained(), contextlib.ExitStack() as drafts:
            written = [self._write_draft(new, model, drafts) for new in samples]
            return _outlasting_damage(lambda: self._publish(written, model))

    def relabel(
        self, selection: Selection, label: str, model: KeywordModel | None = None, by: Labeller = "person"
    ) -> list[int]:
        """Like the methods below, it returns the ids that it changed."""
        label = path_name(label, "label")

        def edit(change: Change, row: Row) -> catalogue.Columns:
            spelt = change.spelling(label, _spellings(model))
            flags = quality.faults_that_matter(Flag(row["faults"]), spelt)
            return change.move(row, layout.folder_of(spelt)) | {"labelled_by": by, "flags": int(flags)}

        return self._edit(replace(selection, deleted=False), edit)

    def confirm(self, selection: Selection) -> list[int]:
        """A person has heard the samples, and their labels are right."""
        return self._edit(
            selection, lambda _, row: {"labelled_by": "person", "flags": row["flags"] & ~Flag.model_disagrees.value}
        )

    def delete(self, selection: Selection) -> list[int]:
        """Into the trash."""
        return self._edit(
            replace(selection, deleted=False),
            lambda change, row: change.move(row, layout.folder_of(row["label"], deleted=True)),
        )

    def restore(self, selection: Selection) -> list[int]:
        return self._edit(
            replace(selection, deleted=True),
            lambda change, row: change.move(row, layout.folder_of(change.spelling(row["label"]))),
        )

    def erase(self, selection: Selection) -> list[int]:
        """From the trash, for good."""
        return self._edit(replace(selection, deleted=True), Change.erase)

    def check(self, selection: Selection, model: KeywordModel) -> list[int]:
        """Ask `model` about each clip again."""
        opinions = {}
        for sample in track(self.find(selection), "Asking the model"):
            if sample.label not in LONG_LABELS:
                with contextlib.suppress(AudioError):  # The next scan reports a file that has gone bad.
                    opinions[sample.id] = quality.ask_model(model, self.audio(sample), sample.rate)

        def edit(_: Change, row: Row) -> catalogue.Columns:
            opinion = opinions[row["id"]]
            flags = row["flags"] & ~Flag.model_disagrees.value | quality.disagreement(model, opinion, row["label"])
            return {"heard": opinion.label, "heard_score": opinion.score, "flags": int(flags)}

        return self._edit(replace(selection, ids=tuple(opinions)), edit)

    def trim(self, sample_id: int, start: float, stop: float, model: KeywordModel | None = None) -> Sample:
        """Keep the seconds from `start` to `stop` as a new sample; the original goes to the trash."""
        old = self.get(sample_id)
        audio = self.audio(old)[round(max(0, start) * old.rate) : round(max(0, stop) * old.rate)]
        if len(audio) < SHORTEST_TRIM_SECONDS * old.rate:
            raise KwscopeError(f"a trim must keep at least {SHORTEST_TRIM_SECONDS} s of the {old.seconds:.2f} s")
        origin = Origin(old.source, old.device, old.firmware, old.gain_db)
        # Where audio was lost is not recorded, so no trim is known to avoid it.
        flags = Flag(Flag.lost_audio * ("lost_audio" in old.flags))
        new = NewSample(
            audio, old.rate, old.label, old.speaker, origin, old.labelled_by, flags, old.recorded, old.split
        )
        [trimmed] = self.add([new], model)
        self.delete(Selection(ids=(old.id,)))
        return self.get(trimmed.id)

    def _write_draft(self, new: NewSample, model: KeywordModel | None, drafts: contextlib.ExitStack) -> _Draft:
        speaker = path_name(new.speaker, "speaker")
        label = None if new.label is None else path_name(new.label, "label")
        audio = as_samples(to_int16(new.audio))
        is_clip = label is None or name_key(label) not in LONG_LABELS
        opinion = quality.ask_model(model, audio, new.rate) if model and is_clip else None
        if label is None:
            if opinion is None:
                raise KwscopeError("the sample has no label; give one")
            label, new = path_name(opinion.label, "model's label"), replace(new, labelled_by="model")
        measures = quality.measure(audio, new.rate)
        measures = replace(measures, faults=measures.faults | new.flags)
        flags = quality.faults_that_matter(measures.faults, name_key(label))
        columns = catalogue.measure_columns(measures) | vars(new.origin)
        if model and opinion:
            flags |= quality.disagreement(model, opinion, label)
            columns |= {"heard": opinion.label, "heard_score": opinion.score}
        columns |= {"flags": int(flags), "labelled_by": new.labelled_by, "recorded": new.recorded or time.time()}

        (self.root / layout.DRAFTS).mkdir(parents=True, exist_ok=True)
        path = write_draft(self.root / layout.DRAFTS, encode_wav(audio, new.rate))
        drafts.callback(path.unlink, missing_ok=True)
        return _Draft(path, replace(new, speaker=speaker), label, columns)

    def _publish(self, drafts: list[_Draft], model: KeywordModel | None) -> list[Sample]:
        with changing(self.root, self._database) as change:
            ids = tuple(self._enter(change, draft, model) for draft in drafts)
            return sorted(catalogue.find(change.connection, Selection(ids)), key=lambda sample: sample.id)

    def _enter(self, change: Change, draft: _Draft, model: KeywordModel | None) -> int:
        new, connection = draft.new, change.connection
        label = change.spelling(draft.label, _spellings(model))
        place = change.place(draft.path, label, catalogue.speaker_spelling(connection, new.speaker), new.number)
        split = new.split or split_by_name(place["name"])
        sample_id = catalogue.insert(connection, draft.columns | place | {"split": split})
        if new.board_features is not None:
            catalogue.store_board_features(connection, sample_id, new.board_features)
        return sample_id

    def _edit(self, selection: Selection, edit: Callable[[Change, Row], catalogue.Columns | None]) -> list[int]:
        chosen, changed = [sample.id for sample in reversed(self.find(selection))], []
        for start in range(0, len(chosen), _BATCH):
            with changing(self.root, self._database) as change:
                for sample_id in chosen[start : start + _BATCH]:
                    # Another writer, or a hand, may have been quicker.
                    row = catalogue.row_of(change.connection, sample_id)
                    if (
                        row
                        and row["deleted"] == selection.deleted
                        and (self.root / row["folder"] / row["name"]).exists()
                    ):
                        if columns := edit(change, row):
                            catalogue.update(change.connection, sample_id, columns)
                        changed.append(sample_id)
        return changed


def _outlasting_damage(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except DamagedCatalogue:
        return work()


def _spellings(model: KeywordModel | None) -> tuple[str, ...]:
    spellings = []
    for label in model.spec.labels if model else ():
        with contextlib.suppress(KwscopeError):
            spellings.append(path_name(label, "label"))
    return tuple(spellings)
