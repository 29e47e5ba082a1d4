"""The catalogue's SQLite file: its schema, its lock, and what to do when it is damaged."""

import contextlib
import itertools
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from service.errors import StorageError
from service.output_files import remedy
from service.samples import ids, layout

FILE_NAME = "catalogue.sqlite"
FORMAT_VERSION = 1
_LOCK_SECONDS = 60
_SQLITE_REMEDIES = {
    sqlite3.SQLITE_BUSY: f"close the program that holds {FILE_NAME}",
    sqlite3.SQLITE_FULL: "free some space",
    sqlite3.SQLITE_READONLY: "make the folder writable",
    sqlite3.SQLITE_CANTOPEN: f"make the folder writable, close any program that has {FILE_NAME} open",
}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# Of the samples that share their audio, one is the original. The triggers keep it so.
_FIND_ORIGINAL = "SELECT 1 FROM samples WHERE digest = {0}.digest AND deleted = 0 AND duplicate = 0 AND id != {0}.id"
_MARK_NEW = (
    f"UPDATE samples SET duplicate = NOT new.deleted AND EXISTS ({_FIND_ORIGINAL.format('new')}) WHERE id = new.id"
)
_PROMOTE_HEIR = f"""UPDATE samples SET duplicate = 0 WHERE NOT EXISTS ({_FIND_ORIGINAL.format("old")}) AND id =
    (SELECT min(id) FROM samples WHERE digest = old.digest AND deleted = 0 AND duplicate = 1 AND id != old.id)"""
_SCHEMA = (
    """CREATE TABLE samples (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        deleted INTEGER NOT NULL, flags INTEGER NOT NULL, duplicate INTEGER NOT NULL DEFAULT 0,
        label_key TEXT NOT NULL, speaker_key TEXT NOT NULL, split TEXT NOT NULL, labelled_by TEXT NOT NULL,
        device TEXT NOT NULL, recorded REAL NOT NULL, seconds REAL NOT NULL,
        folder TEXT NOT NULL, name TEXT NOT NULL, label TEXT NOT NULL, speaker TEXT NOT NULL, number INTEGER,
        size INTEGER NOT NULL, modified INTEGER NOT NULL, digest TEXT NOT NULL, rate INTEGER NOT NULL,
        peak_db REAL NOT NULL, faults INTEGER NOT NULL, heard TEXT, heard_score REAL,
        source TEXT NOT NULL, firmware TEXT NOT NULL, gain_db REAL NOT NULL,
        UNIQUE (folder, name))""",
    "CREATE TABLE board_features (id INTEGER PRIMARY KEY REFERENCES samples ON DELETE CASCADE, npy BLOB NOT NULL)",
    "CREATE TABLE folders (folder TEXT PRIMARY KEY, stamp INTEGER, unreadable TEXT NOT NULL DEFAULT '[]')",
    # It holds every column that a list is filtered by, so a page never reads the rows that it passes over.
    """CREATE INDEX by_time ON samples
        (deleted, recorded, id, label_key, speaker_key, device, split, labelled_by, flags, duplicate)""",
    "CREATE INDEX by_speaker ON samples (speaker_key, label_key, number)",
    "CREATE INDEX by_audio ON samples (digest, deleted, duplicate)",
    f"CREATE TRIGGER added AFTER INSERT ON samples BEGIN {_MARK_NEW}; END",
    f"CREATE TRIGGER removed AFTER DELETE ON samples BEGIN {_PROMOTE_HEIR}; END",
    f"""CREATE TRIGGER changed AFTER UPDATE OF deleted, digest ON samples
        WHEN old.deleted != new.deleted OR old.digest != new.digest BEGIN {_PROMOTE_HEIR}; {_MARK_NEW}; END""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
COLUMNS = (
    *("id", "deleted", "flags", "duplicate", "label_key", "speaker_key", "split", "labelled_by", "device", "recorded"),
    *("seconds", "folder", "name", "label", "speaker", "number", "size", "modified", "digest", "rate", "peak_db"),
    *("faults", "heard", "heard_score", "source", "firmware", "gain_db"),
)
# A catalogue of this format may lack these. Its next writer adds them, and a kwscope that has none passes them over.
_ADDITIONS = (
    f"TABLE {{}}.missing ({', '.join(COLUMNS)}, npy, in_place, UNIQUE (id))",
    "INDEX {}.missing_by_audio ON missing (digest, id)",
    "INDEX {}.missing_by_place ON missing (folder, name)",
    "INDEX {}.missing_by_speaker ON missing (speaker_key, label_key, number)",
    "TABLE {}.undo (token TEXT NOT NULL, steps TEXT NOT NULL, together INTEGER NOT NULL)",
    "TABLE {}.rebuilds (time REAL NOT NULL, reason TEXT NOT NULL)",
)


class DamagedCatalogue(StorageError):
    """The file has been set aside, so another try starts with a new one."""


class Database:
    """Opened afresh for each use, so that the file may be deleted or replaced while kwscope runs."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._path = root / FILE_NAME
        # SQLite's own waiting polls; this lets the threads of one process queue fairly.
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Writes nothing: where there is no catalogue, it is an empty one."""
        with self.explained(), contextlib.closing(self._open_to_read()) as connection:
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. It is also the lock that every writer, in any process, holds to name a file."""
        with self._turn, self.explained():
            self._root.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(self._open()) as connection:
                connection.execute("BEGIN IMMEDIATE")
                if not self._version(connection):
                    self._create(connection)
                    # On its own, or a first change that fails would look like a lost catalogue.
                    connection.execute("COMMIT")
                    connection.execute("BEGIN IMMEDIATE")
                _add_tables(connection, "main")
                ids.go_on_from(connection, (on_record := ids.on_record(self._root)) or 0)
                yield connection
                if (last := ids.last_given(connection)) > (on_record or 0):
                    ids.record(self._root, last)
                connection.execute("COMMIT")

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the disk's and SQLite's errors into a `StorageError`."""
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            if _is_damage(error):
                self._set_aside()
                raise DamagedCatalogue(
                    f"{self._path} was damaged, and is rebuilt from the folder; try again"
                ) from error
            if not isinstance(error, OSError | sqlite3.OperationalError):
                raise
            raise StorageError(
                f"cannot use the samples in {self._root}, and nothing stored is harmed: {_cause_and_remedy(error)}, "
                "or choose another folder with --data"
            ) from error

    def _create(self, connection: sqlite3.Connection) -> None:
        _create_tables(connection)
        on_record, damaged = ids.on_record(self._root), self._newly_damaged()
        if on_record or damaged or layout.has_stored_samples(self._root):
            reason = f"was damaged (it is kept as {damaged.name})" if damaged else "was lost"
            connection.execute("INSERT INTO rebuilds VALUES (?, ?)", [time.time(), reason])
            ids.go_on_from(connection, on_record or ids.past_any_given())

    def _newly_damaged(self) -> Path | None:
        """The catalogue that was set aside since the last id was given."""
        since = layout.stamp_of(self._root / ids.FILE_NAME) or 0
        kept = list(itertools.takewhile(Path.exists, self._names_for_damaged()))
        return kept[-1] if kept and kept[-1].stat().st_mtime_ns >= since else None

    def _names_for_damaged(self) -> Iterator[Path]:
        return (self._path.with_suffix(f".damaged{f'-{n}' if n > 1 else ''}") for n in itertools.count(1))

    def _open_to_read(self) -> sqlite3.Connection:
        if self._path.exists():
            connection = self._open()
            if self._version(connection):
                _add_tables(connection, "temp")
                return connection
            connection.close()
        connection = _connect(":memory:")
        _create_tables(connection)
        return connection

    def _open(self) -> sqlite3.Connection:
        try:
            return _connect(self._path)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
        self._set_aside()
        return _connect(self._path)

    def _version(self, connection: sqlite3.Connection) -> int:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, FORMAT_VERSION):
            connection.close()
            raise StorageError(
                f"{self._path} has format version {version}, but this kwscope reads {FORMAT_VERSION}; upgrade kwscope"
            )
        return version

    def _set_aside(self) -> None:
        with contextlib.suppress(OSError):
            self._path.rename(next(path for path in self._names_for_damaged() if not path.exists())).touch()


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)
    connection.row_factory = sqlite3.Row
    try:
        # The default journal, unlike WAL, can be read on a read-only disk and works on network drives.
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()
    except BaseException:
        connection.close()
        raise
    return connection


def _create_tables(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)
    _add_tables(connection, "main")


def _add_tables(connection: sqlite3.Connection, schema: str) -> None:
    """A reader has them in `temp`, which changes no file."""
    if not connection.execute("SELECT 1 FROM sqlite_schema WHERE name = 'missing'").fetchone():
        for addition in _ADDITIONS:
            connection.execute(f"CREATE {addition.format(schema)}")


def _cause_and_remedy(error: OSError | sqlite3.OperationalError) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}; {remedy(error)}"
    return f"{error}; {_SQLITE_REMEDIES.get(error.sqlite_errorcode & 0xFF, 'check the disk and its free space')}"


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
