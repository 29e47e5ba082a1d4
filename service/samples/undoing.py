"""Taking a change back. Each sample is put back only while it is as that change left it."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Row

from service.errors import NotFound
from service.samples import catalogue, layout
from service.samples.catalogue import Columns
from service.samples.changes import Change

_KEPT = 100
_RESTORED = ("deleted", "label", "labelled_by", "flags", "heard", "heard_score")
_COMPARED = ("deleted", "label_key", "labelled_by", "digest")

Step = tuple[int, Columns, Columns]
"""A sample's id, what it was, and what it was made."""


@dataclass(frozen=True)
class Undone:
    ids: list[int]
    warnings: list[str]
    """Why some samples could not be put back."""


def step(connection: Connection, before: Row | Columns) -> Step:
    """Of a sample that has just been changed."""
    after = catalogue.row_of(connection, before["id"])
    assert after
    return before["id"], {name: before[name] for name in _RESTORED}, {name: after[name] for name in _COMPARED}


def new_token() -> str:
    return secrets.token_hex(8)


def remember(connection: Connection, token: str, steps: Sequence[Step], *, together: bool = False) -> None:
    """A long change adds to its token batch by batch. Steps that belong `together` are undone all or not at all."""
    connection.execute("INSERT INTO undo VALUES (?, ?, ?)", [token, json.dumps(steps), together])
    newest = "SELECT token FROM undo GROUP BY token ORDER BY max(rowid) DESC LIMIT ?"
    connection.execute(f"DELETE FROM undo WHERE token NOT IN ({newest})", [_KEPT])


def undo(change: Change, token: str) -> Undone:
    batches = change.connection.execute("SELECT * FROM undo WHERE token = ? ORDER BY rowid", [token]).fetchall()
    if not batches:
        raise NotFound(
            f"that cannot be undone: it is undone already, not among the last {_KEPT} changes, or older than the "
            "catalogue. Nothing was changed"
        )
    steps: list[Step] = [one for batch in batches for one in json.loads(batch["steps"])]
    obstacles = {sample_id: why for sample_id, _, after in steps if (why := _obstacle(change, sample_id, after))}
    first = next((f"sample {sample_id} {why}" for sample_id, why in obstacles.items()), "")
    if len(obstacles) == len(steps) or (obstacles and batches[0]["together"]):
        raise NotFound(f"that cannot be undone: {first}. Nothing was changed")
    ids = [_put_back(change, sample_id, before) for sample_id, before, _ in steps if sample_id not in obstacles]
    change.connection.execute("DELETE FROM undo WHERE token = ?", [token])
    return Undone(ids, [f"it is undone for only {len(ids)} of {len(steps)} samples: {first}"] * bool(first))


def _obstacle(change: Change, sample_id: int, after: Columns) -> str | None:
    row = catalogue.row_of(change.connection, sample_id)
    if row is None and not catalogue.is_missing(change.connection, sample_id):
        return "has been erased"
    if row is None or not change.has_file(row):
        return "has lost its file"
    return "has been changed since" if any(row[name] != value for name, value in after.items()) else None


def _put_back(change: Change, sample_id: int, before: Columns) -> int:
    row = catalogue.row_of(change.connection, sample_id)
    assert row
    label = before["label"] if before["deleted"] else change.spelling(before["label"])
    columns = change.move(row, layout.folder_of(label, deleted=before["deleted"]))
    if before["label"] != row["label"] or before["labelled_by"] != row["labelled_by"] or not columns:
        columns |= {name: before[name] for name in ("labelled_by", "flags", "heard", "heard_score")}
    catalogue.update(change.connection, sample_id, columns)
    return sample_id
