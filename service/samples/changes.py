"""One transaction on the files and the catalogue together.

Files change first, each in one atomic step, and the rows are committed after them. A failure undoes the steps.
A crash between the two looks like a change made by hand, which the next scan picks up.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from sqlite3 import Connection, Row

from service.errors import StorageError
from service.output_files import patiently
from service.samples import catalogue, layout
from service.samples.catalogue import Columns
from service.samples.database import Database
from service.samples.names import clip_name, known_spelling
from service.samples.sample import LONG_LABELS


class Change:
    def __init__(self, root: Path, connection: Connection) -> None:
        self.connection = connection
        self._root = root
        self._stamps_before: dict[str, int | None] = {}
        self._undo_steps: list[Callable[[], object]] = []

    def spelling(self, label: str, preferred: tuple[str, ...] = ()) -> str:
        """An existing folder's spelling wins, then a preferred one."""
        return known_spelling(label, [*LONG_LABELS, *layout.labels_in(self._root / layout.SAMPLES), *preferred])

    def has_file(self, row: Row) -> bool:
        return (self._root / row["folder"] / row["name"]).exists()

    def place(self, draft: Path, label: str, speaker: str, number: int | None) -> Columns:
        """Give a finished file a free name; returns the columns that say where it is."""
        wanted = None if number is None else clip_name(speaker, number)
        path = self._first_free(layout.publish, draft, layout.folder_of(label), speaker, wanted)
        self._undo_steps.append(path.unlink)
        return catalogue.place_columns(layout.folder_of(label), path.name, path.stat())

    def move(self, row: Row, folder: str) -> Columns:
        """The file keeps its name where that is free."""
        if folder == row["folder"]:
            return {}
        source = self._enter(row["folder"]) / row["name"]
        path = self._first_free(layout.move, source, folder, row["speaker"], row["name"])
        self._undo_steps.append(lambda: layout.move(path, source))
        return catalogue.place_columns(folder, path.name, path.stat())

    def erase(self, row: Row) -> None:
        patiently((self._enter(row["folder"]) / row["name"]).unlink)
        catalogue.remove(self.connection, row["id"])

    def make_durable(self) -> None:
        known = catalogue.stamps(self.connection)
        for folder, before in self._stamps_before.items():
            path = self._root / folder
            # A new folder's own entry must reach the disk too.
            for changed in {path} if before else {path, path.parent, self._root, self._root.parent}:
                layout.sync_folder(changed)
            # Without this, each of kwscope's own changes would cost a scan of the folder.
            if known.get(folder) == before:
                catalogue.set_stamp(self.connection, folder, layout.stamp_of(path))

    def undo(self) -> None:
        while self._undo_steps:
            with contextlib.suppress(OSError):
                self._undo_steps.pop()()

    def folders(self) -> list[Path]:
        return [self._root / folder for folder in self._stamps_before]

    def _enter(self, folder: str) -> Path:
        path = self._root / folder
        if folder not in self._stamps_before:
            if link := layout.broken_link(self._root, folder):
                raise StorageError(f"{link} is a link to {link.readlink()}, which is not there; connect its disk")
            self._stamps_before[folder] = layout.stamp_of(path)
            path.mkdir(parents=True, exist_ok=True)
        return path

    def _first_free(
        self, put: Callable[[Path, Path], None], source: Path, folder: str, speaker: str, wanted: str | None
    ) -> Path:
        parent = self._enter(folder)
        numbers = itertools.count(catalogue.next_number(self.connection, layout.label_of(folder), speaker))
        suffix = Path(wanted).suffix if wanted else ".wav"
        path = parent / (wanted or clip_name(speaker, next(numbers)))
        while True:
            try:
                put(source, path)
            except FileExistsError:
                path = (parent / clip_name(speaker, next(numbers))).with_suffix(suffix)
            else:
                return path


@contextlib.contextmanager
def changing(root: Path, database: Database) -> Iterator[Change]:
    change = None
    try:
        with database.writing() as connection:
            change = Change(root, connection)
            try:
                yield change
                change.make_durable()
            except BaseException:
                change.undo()
                raise
    except Exception:  # Of the commit. A Ctrl-C here may have come after it.
        if change:
            change.undo()
        raise
    finally:
        if change:
            _remove_if_empty(change.folders(), database)


def _remove_if_empty(folders: list[Path], database: Database) -> None:
    """Some loaders take an empty folder for a class."""
    with contextlib.suppress(OSError, StorageError):
        if empty := [folder for folder in folders if layout.is_empty(folder)]:
            with database.writing():
                for folder in empty:
                    folder.rmdir()
