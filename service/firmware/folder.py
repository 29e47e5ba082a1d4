"""The firmware's folder, written without losing what its user changed."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from service.firmware.arduino import arduino_files
from service.firmware.layers import FirmwareError
from service.firmware.odda import odda_header
from service.firmware.sources import optional_files, portable_files, source_files
from service.models.keyword_model import KeywordModel
from service.models.model import require_graph
from service.output_files import check_writable, write_file

MANIFEST = ".kwscope-firmware.json"
MANIFEST_VERSION = 1

Target = Literal["example", "gap9", "arduino"]
_EXAMPLE_PORTS = ["native", "wav", "qemu_rv32", "qemu_cortex_m", "gap9", "tflite_micro"]
# The files of each target that come and go with the model. A folder may hold several targets.
_BY_MODEL: dict[Target, str] = {
    "example": r"(example|spotter|features|int8|model)/(?!kws_odda)\w+\.[ch]",
    "arduino": r"src/\w+\.[ch]",
}


@dataclass(frozen=True)
class Outcome:
    """Paths within the folder."""

    written: list[str]
    kept: list[str]
    """Edited by the user, and kwscope has nothing new for them."""
    backups: list[str]
    removed: list[str]
    """Written for an earlier model, and in the way of this one."""


def firmware_files(model: KeywordModel, target: Target = "example") -> dict[str, bytes]:
    """Every file of the folder, by its path with forward slashes."""
    if target == "arduino":
        return arduino_files(model)
    if target == "gap9":
        header = odda_header(require_graph(model, "making firmware"))
        return source_files(["link/*", "ports/gap9/*", "ports/odda/*"]) | {"model/kws_odda_model.h": header.encode()}
    return source_files(["Makefile", *(f"ports/{port}/*" for port in _EXAMPLE_PORTS)]) | portable_files(model)


def write_firmware(folder: Path, model: KeywordModel, *, target: Target = "example", force: bool = False) -> Outcome:
    """Write or update `folder`. If that would replace an edited file, nothing is written unless `force` is set."""
    if folder.exists() and not folder.is_dir():
        raise FirmwareError(f"{folder} is a file; give the name of a folder")
    files = firmware_files(model, target)
    before = _read_manifest(folder)
    written, kept, conflicts = [], [], {}
    for name, data in files.items():
        check_writable(folder / name)
        present = _read(folder / name)
        if present is None or _text_digest(present) == before.get(name) != _text_digest(data):
            written.append(name)
        elif _text_digest(present) == _text_digest(data):
            continue
        elif before.get(name) == _text_digest(data) and not force:
            kept.append(name)
        else:
            conflicts[name] = present
    removed = _left_over(folder, target, files, before)
    replaced = list(conflicts)
    conflicts |= {name: present for name, present in removed.items() if present is not None}
    if conflicts and not force:
        raise FirmwareError(
            f"nothing was written: {folder} holds your own version of {', '.join(conflicts)}. "
            "Choose another folder, or pass --force to replace them and keep yours as .orig files"
        )

    backups = [_back_up(folder, name, present) for name, present in conflicts.items()]
    written += replaced
    for name in removed:
        _remove(folder / name)
    for name in written:
        write_file(folder / name, files[name])
    digests = {name: digest for name, digest in before.items() if name not in removed}
    digests |= {name: _text_digest(data) for name, data in files.items()}
    manifest = {"version": MANIFEST_VERSION, "files": digests}
    write_file(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    return Outcome(written, kept, backups, list(removed))


def _left_over(
    folder: Path, target: Target, files: dict[str, bytes], before: dict[str, str]
) -> dict[str, bytes | None]:
    """Files that another kind of model needed, each with its contents if the user has edited it."""
    if target not in _BY_MODEL:
        return {}
    # Sources are known by name too, for a folder that has lost its manifest.
    known = {name: _text_digest(data) for name, data in optional_files().items()} | before
    names = [name for name in known if name not in files and re.fullmatch(_BY_MODEL[target], name)]
    present = {name: data for name in names if (data := _read(folder / name)) is not None}
    return {name: None if _text_digest(data) == known[name] else data for name, data in present.items()}


def _remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise FirmwareError(f"cannot remove {path}: {error.strerror}; choose another folder") from None
    with contextlib.suppress(OSError):
        path.parent.rmdir()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _text_digest(data: bytes) -> str:
    """A checkout that changed the line endings has edited nothing."""
    return _digest(data.replace(b"\r\n", b"\n"))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FirmwareError(f"cannot read {path}: {error.strerror}; choose another folder") from None


def _read_manifest(folder: Path) -> dict[str, str]:
    """What was written last time. Without that, every file that differs counts as the user's."""
    try:
        manifest = json.loads(_read(folder / MANIFEST) or b"{}")
        return dict(manifest["files"]) if manifest["version"] == MANIFEST_VERSION else {}
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}


def _back_up(folder: Path, name: str, data: bytes) -> str:
    backup = f"{name}.orig"
    while (folder / backup).exists():
        backup += ".orig"
    write_file(folder / backup, data)
    return backup
