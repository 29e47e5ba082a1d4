"""A set of named files, read from or written to a folder or a zip. No name in a zip is ever used as a path."""

import contextlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_bytes
from service.errors import DatasetError, StorageError
from service.output_files import cannot_write, check_writable, new_draft, patiently, remove_abandoned_drafts

MAX_FILE_BYTES = 256_000_000
MAX_FILES = 500_000
ASIDE = ".lost_audio"
"""An export within an export, of clips that must not be trained on. Loaders pass over a hidden folder."""
_PIECE_BYTES = 1 << 20
_UTF8_NAMES = 0x800
_ENTRY_MARK = b"PK\x01\x02"
# Audio packs to about half; only silence and attacks on the disk do far better.
_MOST_EXPANSION = 200

Source = Path | bytes | IO[bytes]
"""A folder or a zip, or an uploaded zip."""
Readers = dict[PurePosixPath, Callable[[], bytes]]
File = tuple[str, bytes | Path]
"""A name with `/`, and the content or the file that holds it."""


@contextlib.contextmanager
def opened(source: Source) -> Iterator[Readers]:
    """The files of a folder or a zip, hidden ones left out."""
    if isinstance(source, Path) and source.is_dir():
        yield _folder_readers(source)
        return
    name = source if isinstance(source, Path) else "the upload"
    with contextlib.ExitStack() as stack:
        try:
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            file = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            # zipfile makes an object of each entry before it can be asked how many there are.
            if _has_too_many_entries(file):
                raise DatasetError(f"{name} holds over the limit of {MAX_FILES:,} files; import it in parts")
            archive = stack.enter_context(zipfile.ZipFile(file))
        except DatasetError:
            raise
        except OSError as error:
            raise DatasetError(f"cannot read {name}: {error.strerror}; give a folder or a zip") from error
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise DatasetError(
                f"{name} is not a whole zip file; copy it again, or unpack it and give the folder"
            ) from None
        members = [member for member in archive.infolist() if not member.is_dir()]
        unpacked, packed = sum(m.file_size for m in members), sum(m.compress_size for m in members)
        if len(members) > MAX_FILES or unpacked > max(MAX_FILE_BYTES, _MOST_EXPANSION * packed):
            raise DatasetError(
                f"{name} holds {len(members):,} files and {unpacked / 1e6:,.0f} MB, over the limit of {MAX_FILES:,} "
                f"files or {_MOST_EXPANSION} times its own size; import it in parts"
            )
        readers = {_member_path(member): partial(_read_member, archive, member) for member in members}
        yield {path: read for path, read in readers.items() if not any(map(_is_hidden, path.parts))}


def check_destination(destination: Path) -> None:
    if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
        raise StorageError(f"{destination} exists, and an export replaces nothing; give a new name or an empty folder")
    check_writable(destination.with_name(f".{destination.name}.part"))


def write_archive(destination: Path, files: Iterable[File]) -> None:
    """A zip if the name ends so, or else a folder. It appears whole or not at all."""
    is_zip = destination.suffix.lower() == ".zip"
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned_drafts(destination.parent)
        with new_draft(destination.parent, Path.touch if is_zip else Path.mkdir) as draft:
            if is_zip:
                with draft.open("r+b") as file:
                    file.writelines(zipped(files))
            else:
                for name, content in files:
                    _write(draft / name, content)
            if destination.is_dir() and draft.is_dir():
                for entry in list(draft.iterdir()):  # The empty folder may be a shell's working one, so it stays.
                    patiently(partial(entry.rename, destination / entry.name))
            else:
                patiently(lambda: draft.rename(destination))
    except OSError as error:
        raise cannot_write(destination, error) from error


def zipped(files: Iterable[File]) -> Iterator[bytes]:
    """A zip in pieces, so that its size costs neither memory nor disk."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, content in files:
            if isinstance(content, Path):
                archive.write(content, name)
            else:
                archive.writestr(name, content)
            yield sink.drain()
    yield sink.drain()


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]  # zipfile only writes bytes.
        self._pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _write(path: Path, content: bytes | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        with contextlib.suppress(OSError):  # A merged dataset is gigabytes, and a hard link is free.
            os.link(content.resolve(), path)
            return
        content = content.read_bytes()
    with path.open("xb") as file:
        file.write(content)


def _has_too_many_entries(file: IO[bytes]) -> bool:
    """The entries are listed at the end, and a real one is far shorter than 512 bytes."""
    file.seek(max(0, (size := file.seek(0, io.SEEK_END)) - 512 * MAX_FILES))
    pieces = (file.read(_PIECE_BYTES) for _ in range(file.tell(), size, _PIECE_BYTES))
    return sum(piece.count(_ENTRY_MARK) for piece in pieces) > MAX_FILES


def _folder_readers(root: Path) -> Readers:
    def refuse(error: OSError) -> None:
        raise DatasetError(f"cannot read the folder {error.filename}: {error.strerror}; check its permissions")

    readers: Readers = {}
    seen = {root.resolve()}
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        targets = {Path(folder, name).resolve(): name for name in sorted(subfolders) if not _is_hidden(name)}
        subfolders[:] = [name for target, name in targets.items() if target not in seen]
        seen.update(targets)
        for path in (Path(folder, name) for name in names if not _is_hidden(name)):
            if path.is_file():
                read = partial(read_bytes, path, limit=MAX_FILE_BYTES, what="file")
                readers[PurePosixPath(path.relative_to(root).as_posix())] = read
        if len(readers) > MAX_FILES:
            raise DatasetError(f"{root} holds over the limit of {MAX_FILES:,} files; import it in parts")
    return readers


def _is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in ("..", ASIDE)) or name == "__MACOSX"


def _member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & _UTF8_NAMES:
        with contextlib.suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_FILE_BYTES:
        raise KwscopeError(f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB for one file")
    # zipfile unpacks the other methods without any bound, whatever size the header states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise KwscopeError("it is not packed with Deflate; unpack the zip yourself and give the folder")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError) as error:
        raise KwscopeError(f"it cannot be unpacked ({error}); unpack the zip yourself and give the folder") from error
