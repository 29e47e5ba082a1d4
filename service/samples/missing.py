"""The facts of samples whose files are away. They wait in a table of their own until the audio is found again."""

from sqlite3 import Connection, Row

from service.samples.database import COLUMNS

_NAMES = ", ".join(COLUMNS)


def set_aside(connection: Connection, sample_id: int, *, in_place: bool = False) -> None:
    """`in_place` means that a file of its name is there, but holds other audio or none."""
    connection.execute(
        f"""INSERT INTO missing ({_NAMES}, npy, in_place) SELECT {_NAMES}, npy, ?
            FROM samples LEFT JOIN board_features USING (id) WHERE id = ?""",
        [in_place, sample_id],
    )
    connection.execute("DELETE FROM samples WHERE id = ?", [sample_id])


def bring_back(connection: Connection, row: Row, changes: dict[str, object]) -> None:
    """Under its old id. No other sample may hold the place that it is given."""
    values = {name: row[name] for name in COLUMNS} | changes
    connection.execute(f"INSERT INTO samples ({_NAMES}) VALUES ({', '.join(f':{name}' for name in COLUMNS)})", values)
    if row["npy"] is not None:
        connection.execute("INSERT INTO board_features VALUES (?, ?)", [row["id"], row["npy"]])
    forget(connection, row["id"])
    if not row["duplicate"]:  # Copies come back in any order, and the oldest is the original again.
        copies = "digest = :digest AND deleted = 0"
        oldest = f"SELECT min(id) FROM samples WHERE {copies}"
        connection.execute(f"UPDATE samples SET duplicate = id > ({oldest}) WHERE {copies}", values)


def forget(connection: Connection, sample_id: int) -> bool:
    return bool(connection.execute("DELETE FROM missing WHERE id = ?", [sample_id]).rowcount)


def with_audio(connection: Connection, digest: str) -> list[Row]:
    """The oldest few: a muted microphone makes thousands of copies."""
    return connection.execute("SELECT * FROM missing WHERE digest = ? ORDER BY id LIMIT 100", [digest]).fetchall()


def at(connection: Connection, folder: str, name: str) -> list[Row]:
    """The last to go comes first."""
    query = "SELECT * FROM missing WHERE folder = ? AND name = ? ORDER BY rowid DESC"
    return connection.execute(query, [folder, name]).fetchall()
