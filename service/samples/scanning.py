"""Bringing the catalogue into line with the folder, which is the truth. No fact is dropped for a file that is away."""

import contextlib
import os
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, Row

from frontend_dsp import AudioError
from service.audio.dataset import split_by_name
from service.audio.files import AUDIO_SUFFIXES, AudioFile, read_audio
from service.output_files import remove_abandoned_drafts
from service.progress import track
from service.samples import catalogue, layout, missing
from service.samples.catalogue import Columns
from service.samples.database import Database
from service.samples.quality import Measures, disagreement_on_record, faults_that_matter, measure
from service.samples.sample import FOUND, MAX_SAMPLE_SECONDS, Flag, Origin

_BATCH = 500
# File times are coarse (2 s on FAT), and a file may still be on its way: so recent a stamp proves nothing.
_SETTLED_SECONDS = 2.5
_ABANDONED_DRAFT_SECONDS = 3600


@dataclass(frozen=True)
class _File:
    folder: str
    name: str
    status: os.stat_result


def changed_folders(root: Path, database: Database) -> list[str]:
    """Those in which a file was added, renamed or removed behind the catalogue's back. It reads no file."""
    with database.reading() as connection:
        known = catalogue.stamps(connection)
        present = {folder: layout.stamp_of(root / folder) for folder in layout.all_folders(root)}
    return [folder for folder in {**present, **known} if folder not in present or known.get(folder) != present[folder]]


def scan(root: Path, database: Database, *, thorough: bool) -> None:
    """A `thorough` scan also finds files that were edited in place. Writers may work meanwhile."""
    folders = changed_folders(root, database)
    if thorough:
        with database.reading() as connection:
            listed = [row[0] for row in connection.execute("SELECT DISTINCT folder FROM samples")]
            folders = list(dict.fromkeys([*folders, *layout.all_folders(root), *listed]))
    if folders:
        with database.explained():
            _Scan(root, database).run(folders)


class _Scan:
    def __init__(self, root: Path, database: Database) -> None:
        self._root = root
        self._database = database
        self._strangers: list[_File] = []
        self._gone: list[Row] = []
        self._unreadable: defaultdict[str, list[str]] = defaultdict(list)
        self._unsettled: set[str] = set()

    def run(self, folders: list[str]) -> None:
        stamps = {folder: self._compare(folder) for folder in folders}
        if self._gone:
            with self._database.writing() as connection:
                # The newest first, or each original would pass its part on to a copy that is about to go too.
                for row in sorted(self._gone, key=lambda row: -row["id"]):
                    if self._is_still_gone(connection, row):
                        missing.set_aside(connection, row["id"])
        for start in track(range(0, len(self._strangers), _BATCH), "Reading the samples folder"):
            measured = [(file, self._measure(file)) for file in self._strangers[start : start + _BATCH]]
            if readable := [(file, _columns(file, measures)) for file, measures in measured if measures]:
                with self._database.writing() as connection:
                    self._adopt(connection, readable)
        with self._database.writing() as connection:
            for folder, stamp in stamps.items():
                if stamp is None:
                    catalogue.forget_folder(connection, folder)
                else:
                    trusted = None if folder in self._unsettled else stamp
                    catalogue.set_stamp(connection, folder, trusted, self._unreadable[folder])
        remove_abandoned_drafts(self._root / layout.DRAFTS, _ABANDONED_DRAFT_SECONDS)

    def _compare(self, folder: str) -> int | None:
        stamp = layout.stamp_of(self._root / folder)
        if stamp and _is_recent(stamp):
            self._unsettled.add(folder)
        with self._database.reading() as connection:
            query = "SELECT id, folder, name, size, modified FROM samples WHERE folder = ?"
            rows = {row["name"]: row for row in connection.execute(query, [folder]).fetchall()}
        for file in self._files(folder):
            row = rows.pop(file.name, None)
            if row is None or not _is_same(row, file.status):
                self._strangers.append(file)
        self._gone += rows.values()
        return stamp

    def _files(self, folder: str) -> list[_File]:
        files = []
        with contextlib.suppress(FileNotFoundError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                if layout.is_listed(entry.name) and f".{entry.name.rpartition('.')[2].lower()}" in AUDIO_SUFFIXES:
                    with contextlib.suppress(FileNotFoundError):
                        files += [_File(folder, entry.name, entry.stat())] * entry.is_file()
        return files

    def _measure(self, file: _File) -> Measures | None:
        path = self._root / file.folder / file.name
        if _is_recent(file.status.st_mtime_ns):
            self._unsettled.add(file.folder)
        try:
            with AudioFile(path) as opened:
                rate = opened.rate
            return measure(read_audio(path, rate, first_seconds=MAX_SAMPLE_SECONDS), rate)
        except AudioError as error:
            if path.exists():
                self._unreadable[file.folder].append(str(error))
                with self._database.writing() as connection:
                    if row := catalogue.row_at(connection, file.folder, file.name):
                        missing.set_aside(connection, row["id"], in_place=True)
            return None

    def _adopt(self, connection: Connection, files: list[tuple[_File, Columns]]) -> None:
        """Facts follow the audio, so that files may swap names. Only where none has it do they stay with the name."""
        unplaced = [(file, columns) for file, columns in files if self._needs_a_row(connection, file, columns)]
        unknown = []
        for file, columns in unplaced:
            if row := self._row_with_audio(connection, file, columns["digest"]):
                missing.bring_back(connection, row, columns | _what_survives(row, columns))
            else:
                unknown.append((file, columns))
        for file, columns in unknown:
            if (rows := missing.at(connection, file.folder, file.name)) and rows[0]["in_place"]:
                missing.bring_back(connection, rows[0], columns | _what_survives(rows[0], columns))
            else:
                flags = faults_that_matter(Flag(columns["faults"]), columns["label"])
                history = {"flags": int(flags), "labelled_by": "unknown", "recorded": file.status.st_mtime}
                catalogue.insert(connection, columns | history | vars(Origin(FOUND)))

    def _needs_a_row(self, connection: Connection, file: _File, columns: Columns) -> bool:
        """The row in its place is kept if the audio is the same, and else set aside."""
        row = catalogue.row_at(connection, file.folder, file.name)
        # A writer may have catalogued or moved it since the folder was listed.
        if (row and _is_same(row, file.status)) or not (self._root / file.folder / file.name).exists():
            return False
        if row and row["digest"] == columns["digest"]:
            catalogue.update(connection, row["id"], columns | _what_survives(row, columns))
            return False
        if row:
            missing.set_aside(connection, row["id"], in_place=True)
        return True

    def _row_with_audio(self, connection: Connection, file: _File, digest: str) -> Row | None:
        if own := [row for row in missing.at(connection, file.folder, file.name) if row["digest"] == digest]:
            return own[0]
        # A copy must not take the facts of a file that has come back too. Among the rest, a move keeps the file's time.
        rows = sorted(missing.with_audio(connection, digest), key=lambda row: not _is_same(row, file.status))
        return next((row for row in rows if not self._awaits_its_file(connection, row)), None)

    def _awaits_its_file(self, connection: Connection, row: Row) -> bool:
        return (
            not row["in_place"] and self._is_there(row) and not catalogue.row_at(connection, row["folder"], row["name"])
        )

    def _is_still_gone(self, connection: Connection, row: Row) -> bool:
        now = catalogue.row_at(connection, row["folder"], row["name"])
        return now is not None and now["id"] == row["id"] and not self._is_there(row)

    def _is_there(self, row: Row) -> bool:
        path = self._root / row["folder"] / row["name"]
        # Where case is ignored, a file that was renamed to another case still answers to its old name.
        return (
            path.is_file()
            and row["folder"] in layout.all_folders(self._root)
            and any(other.name == path.name for other in path.parent.iterdir())
        )


def _what_survives(row: Row, columns: Columns) -> Columns:
    """Of a row whose file was moved or edited by hand."""
    same_audio, same_label = row["digest"] == columns["digest"], row["label_key"] == columns["label_key"]
    faults = Flag(row["faults"] if same_audio else columns["faults"] | row["faults"] & Flag.lost_audio)
    flags = row["flags"] if same_audio and same_label else faults_that_matter(faults, columns["label"])
    if same_audio and not same_label:
        flags |= disagreement_on_record(row["heard"], row["heard_score"], columns["label"])
    return {
        "faults": int(faults),
        "flags": int(flags),
        "labelled_by": row["labelled_by"] if same_label else "person",
        "split": (row if row["speaker"] == columns["speaker"] else columns)["split"],
    } | ({} if same_audio else {"heard": None, "heard_score": None})


def _columns(file: _File, measures: Measures) -> Columns:
    place = catalogue.place_columns(file.folder, file.name, file.status)
    return place | catalogue.measure_columns(measures) | {"split": split_by_name(file.name)}


def _is_same(row: Row, status: os.stat_result) -> bool:
    return row["size"] == status.st_size and row["modified"] == status.st_mtime_ns


def _is_recent(time_ns: int) -> bool:
    return abs(time.time() - time_ns / 1e9) < _SETTLED_SECONDS
