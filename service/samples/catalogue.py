"""The catalogue's rows: reading them as samples, counting them, and writing them."""

import dataclasses
import io
import json
import os
from collections import Counter
from dataclasses import dataclass
from sqlite3 import Connection, Row
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.samples import layout, missing
from service.samples.names import ANONYMOUS, name_key, number_in, speaker_in
from service.samples.quality import Measures
from service.samples.sample import LONG_LABELS, Flag, Opinion, Sample, Selection
from service.wording import as_text

Columns = dict[str, Any]
_FLAGS = f"(flags | duplicate * {Flag.duplicate.value})"
_DERIVED = f"folder || '/' || name AS path, {_FLAGS} AS all_flags"
_SAMPLE = f"""SELECT *, {_DERIVED}, 0 AS missing,
    EXISTS (SELECT 1 FROM board_features WHERE id = samples.id) AS has_board_features FROM samples"""
_MISSING_SAMPLE = f"SELECT *, {_DERIVED}, 1 AS missing, npy IS NOT NULL AS has_board_features FROM missing"
_NEWEST_FIRST = "ORDER BY recorded DESC, id DESC"
_FIELDS = [field.name for field in dataclasses.fields(Sample)]


@dataclass(frozen=True)
class Counts:
    samples: int
    seconds: float
    labels: dict[str, int]
    speakers: dict[str, int]
    devices: dict[str, int]
    splits: dict[str, int]
    """Of clips; noise and talk are in no split."""
    flags: dict[str, int]
    """With `good` for those that have none."""
    model_labelled: int
    deleted: int
    unreadable: list[str]
    """Why each file that was found in the folder is not listed."""
    missing: int
    """Samples whose files are away. No other count includes them."""


def find(connection: Connection, selection: Selection, limit: int = -1, offset: int = 0) -> list[Sample]:
    """Newest first."""
    condition, values = _condition(selection)
    page = f"SELECT id FROM {condition} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
    chosen = _MISSING_SAMPLE if selection.missing else _SAMPLE
    rows = connection.execute(f"{chosen} WHERE id IN ({page}) {_NEWEST_FIRST}", [*values, limit, offset])
    return [_sample(row) for row in rows]


def count(connection: Connection, selection: Selection) -> int:
    condition, values = _condition(selection)
    return connection.execute(f"SELECT count(*) FROM {condition}", values).fetchone()[0]


def last_id(connection: Connection) -> int:
    return connection.execute("SELECT max(id) FROM samples").fetchone()[0] or 0


def row_of(connection: Connection, sample_id: int) -> Row | None:
    return connection.execute("SELECT * FROM samples WHERE id = ?", [sample_id]).fetchone()


def row_at(connection: Connection, folder: str, name: str) -> Row | None:
    return connection.execute("SELECT * FROM samples WHERE folder = ? AND name = ?", [folder, name]).fetchone()


def is_missing(connection: Connection, sample_id: int) -> bool:
    return bool(count(connection, Selection((sample_id,), missing=True)))


def last_rebuild(connection: Connection) -> tuple[float, str] | None:
    """When it was, and what had become of the catalogue."""
    row = connection.execute("SELECT time, reason FROM rebuilds ORDER BY time DESC").fetchone()
    return (row[0], row[1]) if row else None


def counts(connection: Connection) -> Counts:
    def grouped(column: str, name: str | None = None, only: str = "1") -> dict[Any, int]:
        query = f"SELECT min({name or column}), count(*) FROM samples WHERE +deleted = 0 AND {only} GROUP BY +{column}"
        return dict(connection.execute(query).fetchall())

    flags: Counter[str] = Counter()
    for bits, number in grouped(_FLAGS).items():
        flags.update(dict.fromkeys(Flag(bits).names or ["good"], number))
    total, seconds = connection.execute("SELECT count(*), total(seconds) FROM samples WHERE +deleted = 0").fetchone()
    return Counts(
        samples=total,
        seconds=round(seconds, 1),
        labels=grouped("label_key", "label"),
        speakers=grouped("speaker_key", "speaker"),
        devices=grouped("device"),
        splits=grouped("split", only=f"label_key NOT IN {LONG_LABELS}"),
        flags=dict(flags),
        model_labelled=count(connection, Selection(labelled_by="model")),
        deleted=count(connection, Selection(deleted=True)),
        unreadable=[why for row in connection.execute("SELECT unreadable FROM folders") for why in json.loads(row[0])],
        missing=count(connection, Selection(missing=True)),
    )


def vacate(connection: Connection, place: Columns, newcomer: int | None = None) -> None:
    """Another row of that folder and name is left from a file that went away."""
    if (row := row_at(connection, place["folder"], place["name"])) and row["id"] != newcomer:
        missing.set_aside(connection, row["id"])


def insert(connection: Connection, columns: Columns) -> int:
    vacate(connection, columns)
    places = ", ".join(f":{name}" for name in columns)
    return connection.execute(f"INSERT INTO samples ({', '.join(columns)}) VALUES ({places})", columns).lastrowid or 0


def update(connection: Connection, sample_id: int, columns: Columns) -> None:
    values = {**columns, "id": sample_id}
    if "folder" in columns:
        vacate(connection, columns, sample_id)
    changes = ", ".join(f"{name} = :{name}" for name in columns)
    connection.execute(f"UPDATE samples SET {changes} WHERE id = :id", values)


def remove(connection: Connection, sample_id: int) -> None:
    connection.execute("DELETE FROM samples WHERE id = ?", [sample_id])


def place_columns(folder: str, name: str, status: os.stat_result) -> Columns:
    """All that follows from where a file lies."""
    label, speaker = layout.label_of(folder), speaker_in(name) or ANONYMOUS
    return {
        "folder": folder,
        "name": name,
        "deleted": layout.is_trash(folder),
        "label": label,
        "label_key": name_key(label),
        "speaker": speaker,
        "speaker_key": name_key(speaker),
        "number": number_in(name),
        "size": status.st_size,
        "modified": status.st_mtime_ns,
    }


def measure_columns(measures: Measures) -> Columns:
    return {**vars(measures), "faults": int(measures.faults)}


def opinion_columns(opinion: Opinion | None) -> Columns:
    return {"heard": opinion and opinion.label, "heard_score": opinion and opinion.score}


def speaker_spelling(connection: Connection, speaker: str) -> str:
    """As it was first stored: the split is a hash of the very bytes."""
    query = "SELECT speaker FROM {} WHERE speaker_key = ?1"
    row = connection.execute(
        f"{query.format('samples')} UNION ALL {query.format('missing')} LIMIT 1", [name_key(speaker)]
    ).fetchone()
    return row[0] if row else speaker


def next_number(connection: Connection, label: str, speaker: str) -> int:
    """Past those in the trash and the missing ones too, so that they can come back under their names."""
    each = "SELECT max(number) AS number FROM {} WHERE speaker_key = ?1 AND label_key = ?2"
    query = f"SELECT max(number) FROM ({each.format('samples')} UNION ALL {each.format('missing')})"
    highest = connection.execute(query, [name_key(speaker), name_key(label)]).fetchone()[0]
    return 0 if highest is None else highest + 1


def first_with_audio(connection: Connection, digest: str, label: str | None, speaker: str) -> int | None:
    """The id of the speaker's oldest sample of that audio, under `label` or under any."""
    query = """SELECT min(id) FROM samples INDEXED BY by_audio
        WHERE digest = ?1 AND deleted = 0 AND speaker_key = ?2 AND (?3 IS NULL OR label_key = ?3)"""
    return connection.execute(query, [digest, name_key(speaker), label and name_key(label)]).fetchone()[0]


def store_board_features(connection: Connection, sample_id: int, features: Float32) -> None:
    buffer = io.BytesIO()
    np.save(buffer, features)
    connection.execute("INSERT OR REPLACE INTO board_features VALUES (?, ?)", [sample_id, buffer.getvalue()])


def board_features(connection: Connection, sample_id: int) -> Float32 | None:
    row = connection.execute("SELECT npy FROM board_features WHERE id = ?", [sample_id]).fetchone()
    return np.load(io.BytesIO(row[0])) if row else None


def stamps(connection: Connection) -> dict[str, int | None]:
    """Each folder's stamp when its rows were last known to be right."""
    return dict(connection.execute("SELECT folder, stamp FROM folders").fetchall())


def set_stamp(connection: Connection, folder: str, stamp: int | None, unreadable: list[str] | None = None) -> None:
    connection.execute(
        "INSERT INTO folders VALUES (?1, ?2, '[]') ON CONFLICT DO UPDATE SET stamp = ?2", [folder, stamp]
    )
    if unreadable is not None:
        connection.execute("UPDATE folders SET unreadable = ? WHERE folder = ?", [json.dumps(unreadable), folder])


def forget_folder(connection: Connection, folder: str) -> None:
    connection.execute("DELETE FROM folders WHERE folder = ?", [folder])


def _condition(selection: Selection) -> tuple[str, list[Any]]:
    """A table with its WHERE clause, and the values for that."""
    equal = {
        "deleted": None if selection.missing else selection.deleted,
        "label_key": selection.label and name_key(selection.label),
        "speaker_key": selection.speaker and name_key(selection.speaker),
        "device": selection.device and as_text(selection.device),
        "split": selection.split,
        "labelled_by": selection.labelled_by,
    }
    terms = [f"{column} = ?" for column, value in equal.items() if value is not None]
    values: list[Any] = [value for value in equal.values() if value is not None]
    if selection.split:
        terms.append(f"label_key NOT IN {LONG_LABELS}")
    if selection.flag in ("good", "flagged"):
        terms.append(f"{_FLAGS} {'=' if selection.flag == 'good' else '>'} 0")
    elif selection.flag:
        terms.append(f"{_FLAGS} & {Flag[selection.flag].value}")
    table = "samples INDEXED BY by_time"
    if selection.ids is not None:
        table = "samples NOT INDEXED"
        terms.append("id IN (SELECT value FROM json_each(?))")
        values.append(json.dumps(selection.ids))
    return f"{'missing' if selection.missing else table} WHERE {' AND '.join(terms) or 1}", values


def _sample(row: Row) -> Sample:
    fields: Columns = {name: Flag(row["all_flags"]).names if name == "flags" else row[name] for name in _FIELDS}
    fields |= {name: bool(row[name]) for name in ("deleted", "has_board_features", "missing")}
    if row["label_key"] in LONG_LABELS:
        fields["split"] = ""
    return Sample(**fields)
