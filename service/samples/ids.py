"""The highest id that was given, kept beside the catalogue so that it outlasts a lost or an older one."""

import json
import time
from pathlib import Path
from sqlite3 import Connection

from service.output_files import patiently, written_draft
from service.samples import layout

FILE_NAME = "last_id.json"
FORMAT_VERSION = 1
# JavaScript's numbers hold no greater whole number.
_MOST = 2**53


def on_record(root: Path) -> int | None:
    try:
        last = json.loads((root / FILE_NAME).read_bytes())["last_id"]
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None
    return last if isinstance(last, int) and 0 <= last < _MOST else None


def past_any_given() -> int:
    """Where nothing says how many there were: no folder is given a sample each millisecond."""
    return time.time_ns() // 10**6


def go_on_from(connection: Connection, last: int) -> None:
    if last > last_given(connection):
        connection.execute("DELETE FROM sqlite_sequence WHERE name = 'samples'")
        connection.execute("INSERT INTO sqlite_sequence VALUES ('samples', ?)", [last])


def last_given(connection: Connection) -> int:
    return connection.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'samples'").fetchone()[0] or 0


def record(root: Path, last: int) -> None:
    (root / layout.DRAFTS).mkdir(exist_ok=True)
    text = json.dumps({"format_version": FORMAT_VERSION, "last_id": last})
    with written_draft(root / layout.DRAFTS, text.encode()) as draft:
        patiently(lambda: draft.replace(root / FILE_NAME))
