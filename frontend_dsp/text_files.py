"""Reading text files as editors and spreadsheets really save them."""

import codecs
import os
from pathlib import Path
from typing import BinaryIO

from frontend_dsp.errors import KwscopeError

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DOS_END_OF_FILE = "\x1a"
_PIECE_BYTES = 1 << 16


def read_bytes(path: Path, *, limit: int, what: str) -> bytes:
    """Read a whole file of at most `limit` bytes; `what` names it in errors."""
    try:
        with path.open("rb") as file:
            data = read_at_most(file, limit)
    except OSError as error:
        raise KwscopeError(f"cannot read the {what} {path}: {error.strerror}; check the path") from error
    if data is None:
        raise KwscopeError(f"{path} is over the {limit / 1e6:g} MB limit for a {what}; is it the right file?")
    return data


def read_at_most(file: BinaryIO, limit: int) -> bytes | None:
    """All of a file or a pipe, or None if that is over `limit`. One read of `limit` would reserve as much memory."""
    size = os.fstat(file.fileno()).st_size
    if size > limit:
        return None
    pieces, total = [], 0
    while total <= limit and (piece := file.read(max(size - total, _PIECE_BYTES))):
        pieces.append(piece)
        total += len(piece)
    return b"".join(pieces) if total <= limit else None


def read_text(path: Path, *, limit: int, what: str) -> str:
    return decode_text(read_bytes(path, limit=limit, what=what), f"the {what} {path}")


def encoding_of(start: bytes) -> str:
    """The one that a text's byte-order mark names, or else UTF-8."""
    return next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8-sig")


def decode_text(data: bytes, name: str) -> str:
    """Decode UTF-8, marked UTF-16 or UTF-32, or Windows-1252; every line ends in a newline alone."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise KwscopeError(f"{name} is not text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip(_DOS_END_OF_FILE)
