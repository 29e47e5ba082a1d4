"""Reading text files as editors and spreadsheets really save them."""

import codecs
import contextlib
import io
import os
from collections.abc import Iterator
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
    with _opened(path, what) as file:
        if (data := read_at_most(file, limit)) is None:
            raise _too_large(path, limit, what)
    return data


@contextlib.contextmanager
def opened_within(path: Path, *, limit: int, what: str) -> Iterator[BinaryIO]:
    """For reading in pieces, and more than once. Only a pipe is held in memory."""
    if not path.is_file():
        yield io.BytesIO(read_bytes(path, limit=limit, what=what))
        return
    with _opened(path, what) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise _too_large(path, limit, what)
        yield file


@contextlib.contextmanager
def _opened(path: Path, what: str) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise KwscopeError(f"cannot read the {what} {path}: {error.strerror}; check the path") from error


def _too_large(path: Path, limit: int, what: str) -> KwscopeError:
    return KwscopeError(f"{path} is over the {limit / 1e6:g} MB limit for a {what}; is it the right file?")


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


def text_lines(file: BinaryIO, name: str, *, longest: int) -> Iterator[str]:
    """The lines of `decode_text`, from the file's start and one at a time. Read one such iterator at a time."""
    file.seek(0)
    encoding = encoding_of(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    try:
        while line := text.readline(longest + 1):
            if not line.isascii() or "\0" in line:
                line = decode_text(line.encode(errors="surrogateescape"), name)
            if len(line := line.rstrip("\n" + _DOS_END_OF_FILE)) > longest:
                raise KwscopeError(f"{name} has a line over the limit of {longest:,} letters; is it the right file?")
            yield line
    finally:
        if not file.closed:
            text.detach()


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
