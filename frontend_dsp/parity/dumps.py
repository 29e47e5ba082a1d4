"""Reading features as people dump them: NumPy files, raw binary, or text of many kinds."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.keys import quote
from frontend_dsp.errors import DumpError, KwscopeError
from frontend_dsp.file_kinds import AUDIO, HEAD_BYTES, kind_of
from frontend_dsp.npy_files import NPY_MARK, parse_npy
from frontend_dsp.parity.dump_text import read_blocks
from frontend_dsp.raw_values import RAW_TYPES, read_raw
from frontend_dsp.text_files import decode_text, read_bytes

MAX_DUMP_BYTES = 16_000_000
_RAW_SUFFIXES = {".f32": "float32", ".f16": "float16", ".f64": "float64", ".i16": "int16", ".s16": "int16"}
_RAW_SUFFIXES |= {".i32": "int32", ".i8": "int8", ".s8": "int8", ".u8": "uint8"}
_USUAL_NAMES = ("features", "mfcc", "mfccs", "mfcc_raw", "feat", "out_feat")


@dataclass(frozen=True)
class Dump:
    values: Float64
    """Flat or 2-D, as the file has them."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """Of damage that was passed over."""


def read_dump(
    path: Path, *, key: str | None = None, raw_type: str | None = None, audio_name: str = "", expected_size: int = 0
) -> Dump:
    """See `parse_dump`."""
    data = read_bytes(path, limit=MAX_DUMP_BYTES, what="dump")
    return parse_dump(data, str(path), key=key, raw_type=raw_type, audio_name=audio_name, expected_size=expected_size)


def parse_dump(
    data: bytes,
    name: str,
    *,
    key: str | None = None,
    raw_type: str | None = None,
    audio_name: str = "",
    expected_size: int = 0,
) -> Dump:
    """The kind of file is told by its content.

    `key` picks one of several arrays; without it, one with a usual name or with `audio_name` is taken. `raw_type` is
    one of `RAW_TYPES`; without it, the type is told from the values and from the `expected_size`.
    """
    try:
        if raw_type is not None and raw_type not in RAW_TYPES:
            raise DumpError(f"its type must be one of {', '.join(RAW_TYPES)}, not {quote(raw_type)}")
        if not data:
            raise DumpError("it is empty; write it again")
        if data.startswith(NPY_MARK):
            return Dump(_as_features(parse_npy(data)))
        if data.startswith(b"PK\x03\x04"):
            return _from_npz(data, key, audio_name)
        if (kind := kind_of(data[:HEAD_BYTES])) == AUDIO:
            raise DumpError("it is not a dump: it is audio, not features; are the two files swapped?")
        if kind:
            fix = "unpack it first" if "archive" in kind else "give the features as NumPy, text or raw numbers"
            raise DumpError(f"it is not a dump but {kind}; {fix}")
        if PurePath(name).suffix.lower() in (".npy", ".npz"):
            raise DumpError("it is not a NumPy file; write it with numpy.save, or give it another suffix")
        raw_type = raw_type or _RAW_SUFFIXES.get(PurePath(name).suffix.lower())
        if raw_type is None and (text := _as_text(data, expected_size)) is not None:
            return _from_text(text, key, audio_name, expected_size)
        return _from_raw(data, raw_type, expected_size)
    except DumpError as error:
        raise DumpError(f"cannot use the dump {name}: {error}") from None


def _as_text(data: bytes, expected_size: int) -> str | None:
    """None for binary. A console log may hold some line noise."""
    if len(data) == expected_size and (not data.isascii() or sum(map(data.count, b"0123456789")) < len(data) / 4):
        return None  # A byte for each value, which may all lie among the letters.
    if data.count(0) <= len(data) / 20:
        data = data.replace(b"\0", b"")
    try:
        text = decode_text(data, "it")
    except KwscopeError:
        return None
    head = text[:20_000]
    plain = sum(letter.isascii() and (letter.isprintable() or letter in "\n\t\x1b") for letter in head)
    return text if plain > 0.85 * len(head) and (len(head) < 100 or any(mark in head for mark in "\n,;\t ")) else None


def _as_features(array: np.ndarray) -> Float64:
    values = np.squeeze(array)
    if array.dtype.kind not in "iuf" or values.ndim not in (1, 2) or not values.size:
        raise DumpError(f"it holds {array.dtype} of shape {list(array.shape)}; save one clip as [frames, coefficients]")
    return values.astype(np.float64)


def _from_npz(data: bytes, key: str | None, audio_name: str) -> Dump:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {item.filename[:-4]: item for item in archive.infolist() if item.filename.endswith(".npy")}
            if not members:
                raise DumpError(
                    "it is not a dump but a zip archive without arrays; unpack it, or save a spreadsheet as CSV"
                )
            name = _chosen(list(members), key, audio_name)
            if members[name].file_size > MAX_DUMP_BYTES:
                raise DumpError(f"its array {quote(name)} is over the {MAX_DUMP_BYTES / 1e6:g} MB limit; dump less")
            if members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DumpError("it is packed in a way that NumPy does not use; write it again with numpy.savez")
            # Without a size, zipfile unpacks everything before it looks at what the header states.
            with archive.open(members[name]) as file:
                values = _as_features(parse_npy(file.read(members[name].file_size + 1)))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError):
        raise DumpError("it is a damaged .npz, or cut short; write it again with numpy.savez") from None
    return Dump(values, (f"The array {quote(name)} is used.",) if len(members) > 1 else ())


def _chosen(names: list[str], key: str | None, audio_name: str) -> str:
    by_folded = {name.casefold(): name for name in names}
    wanted = [key] if key else [audio_name, *_USUAL_NAMES]
    if name := next((by_folded[name.casefold()] for name in wanted if name.casefold() in by_folded), None):
        return name
    alike = [name for name in names if "mfcc" in name.casefold() or "feat" in name.casefold()]
    for choices in () if key else (names, alike):
        if len(choices) == 1:
            return choices[0]
    raise DumpError(f"it holds {', '.join(map(quote, names[:12]))}; name one of them with --key")


def _from_text(text: str, key: str | None, audio_name: str, expected_size: int) -> Dump:
    blocks = read_blocks(text, expected_size)
    label, _, number = (key or "").partition("#")
    name = _chosen(list(blocks), label or None, audio_name)
    runs, notes = blocks[name], [f"The values named {quote(name)} are used."] * (len(blocks) > 1)
    if number and not (number.isdecimal() and len(number) < 9 and 1 <= int(number) <= len(runs)):
        raise DumpError(f"it holds {len(runs)} printouts, so the number after # must be from 1 to {len(runs)}")
    chosen = int(number) - 1 if number else max(range(len(runs)), key=lambda index: runs[index].values.size)
    if len(runs) > 1:
        notes.append(f"Printout {chosen + 1} of {len(runs)} is used; --key '#N' picks another.")
    return Dump(_as_features(runs[chosen].values), tuple(notes), runs[chosen].warnings)


def _from_raw(data: bytes, raw_type: str | None, expected_size: int) -> Dump:
    values, name = read_raw(data, raw_type, expected_size)
    return Dump(values, () if raw_type else (f"The bytes are read as {name}; --raw-type states another type.",))
