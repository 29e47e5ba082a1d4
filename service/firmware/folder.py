"""The firmware's folder, written without losing what its user changed."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import mcu_bridge
from frontend_dsp.export.c_header import c_header
from service.firmware import headers
from service.firmware.conversion import layer_table
from service.firmware.layers import FirmwareError
from service.firmware.odda import odda_header
from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.output_files import check_writable, write_file

SOURCES = Path(mcu_bridge.__file__).parent / "firmware"
MANIFEST = ".kwscope-firmware.json"
MANIFEST_VERSION = 1

Target = Literal["example", "gap9"]
_PARTS: dict[Target, list[str]] = {
    "example": ["Makefile", "link/*", "example/*", "ports/native/*", "ports/qemu_rv32/*", "ports/gap9/*"],
    "gap9": ["link/*", "ports/gap9/*", "ports/odda/*"],
}


@dataclass(frozen=True)
class Outcome:
    """Paths within the folder."""

    written: list[str]
    kept: list[str]
    """Edited by the user, and kwscope has nothing new for them."""
    backups: list[str]


def model_id(model: KeywordModel) -> str:
    """What firmware written for `model` reports in its hello."""
    return model.digest[:16]


def firmware_files(model: Model, target: Target = "example") -> dict[str, bytes]:
    """Every file of the folder, by its path with forward slashes."""
    generated = {"model/kws_odda_model.h": odda_header(model)} if target == "gap9" else _example_headers(model)
    sources = [path for part in _PARTS[target] for path in sorted(SOURCES.glob(part)) if path.name[0] != "."]
    files = {path.relative_to(SOURCES).as_posix(): path.read_bytes() for path in sources}
    return files | {name: text.encode() for name, text in generated.items()}


def _example_headers(model: Model) -> dict[str, str]:
    headers.check_front_end(model.spec)
    return {
        "model/kws_model.h": headers.model_header(model.spec, model.name, model_id(model)),
        "model/kws_tables.h": c_header(model.spec.frontend),
        "model/kws_twiddles.h": headers.twiddles_header(model.spec.frontend),
        "model/kws_layers.h": headers.layers_header(layer_table(model)),
    }


def write_firmware(folder: Path, model: Model, *, target: Target = "example", force: bool = False) -> Outcome:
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
    if conflicts and not force:
        raise FirmwareError(
            f"nothing was written: {folder} holds your own version of {', '.join(conflicts)}. "
            "Choose another folder, or pass --force to replace them and keep yours as .orig files"
        )

    backups = [_back_up(folder, name, present) for name, present in conflicts.items()]
    written += conflicts
    for name in written:
        write_file(folder / name, files[name])
    digests = before | {name: _text_digest(data) for name, data in files.items()}  # A folder may hold both targets.
    manifest = {"version": MANIFEST_VERSION, "files": digests}
    write_file(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    return Outcome(written, kept, backups)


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
