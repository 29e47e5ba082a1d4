"""A library that Edge Impulse exported, for C++ or Arduino, as a folder or a zip."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from frontend_dsp import FrontEndConfig, KwscopeError
from frontend_dsp.text_files import decode_text
from service.convert.importing.edge_impulse_header import EXPORT_AGAIN, Impulse, read_headers
from service.convert.importing.label_file import checked_labels
from service.errors import ModelError
from service.models.tflite.c_array import MAX_SOURCE_BYTES, SOURCE_SUFFIXES, is_tflite, model_in_source
from service.output_files import check_writable, write_file
from service.samples.archive import Readers, opened

MAX_HEADER_BYTES = 1_000_000
_SETTINGS_FOLDER, _NETWORK_FOLDER = "model-parameters", "tflite-model"
_METADATA, _VARIABLES = "model_metadata.h", "model_variables.h"
_NETWORK_NAME = re.compile(r"tflite-trained|tflite_learn_[\d_]+|trained")
_WHICH_EXPORT = (
    'For the network, export a "C++ library" or an "Arduino library" with the EON Compiler off (choose TensorFlow '
    'Lite) and import that; or download the "TensorFlow Lite" model from the project\'s Dashboard, and import it with'
)


@dataclass(frozen=True)
class Library:
    config: FrontEndConfig
    labels: tuple[str, ...]
    clip_samples: int
    network: bytes | None = field(repr=False)
    """A TensorFlow Lite file that takes a clip's features in one row, frame after frame; None if there is none."""
    is_compiled: bool = False
    """Whether the network is there only as the EON Compiler's C++."""
    warnings: tuple[str, ...] = ()


def is_library(path: Path) -> bool:
    """Whether `path` is for `read_library`: a zip, a folder with a library in it, or a library's header."""
    if path.is_dir():
        return next(path.rglob(_METADATA), None) is not None
    return path.suffix.lower() == ".zip" or path.name in (_METADATA, _VARIABLES)


def read_library(path: Path) -> Library:
    """Nothing is unpacked: only the two headers and the network are read."""
    with opened(_top_of(path)) as files:
        try:
            metadata = _metadata_file(files)
            headers = [name for name in (metadata, metadata.with_name(_VARIABLES)) if name in files]
            impulse = read_headers("\n".join(_text(files, name, MAX_HEADER_BYTES) for name in headers))
            network = None if impulse.is_compiled else _network(files, metadata.parent.parent, impulse)
        except KwscopeError as error:
            raise ModelError(f"{path}: {error}") from None
    labels = checked_labels(impulse.labels, len(impulse.labels), path)
    warnings = impulse.config.warnings
    if impulse.has_anomaly_score:
        warnings += ("the library also has an anomaly score, which is left out",)
    return Library(impulse.config, labels, impulse.clip_samples, network, impulse.is_compiled, warnings)


def write_front_end(library: Library, output: Path) -> tuple[list[Path], str]:
    """For a library with no network: write its config and labels beside `output`. Returns them, and what to do next."""
    config, labels = (output.with_name(output.stem + ending) for ending in (".config.json", ".labels.txt"))
    for path in (config, labels):
        check_writable(path)
    write_file(config, (json.dumps(library.config.to_dict(), indent=2) + "\n").encode())
    write_file(labels, "".join(f"{label}\n" for label in library.labels).encode())
    lack = (
        "holds its network only as compiled C++ (EON), which kwscope cannot run"
        if library.is_compiled
        else f"has no TensorFlow Lite network in a {_NETWORK_FOLDER} folder"
    )
    milliseconds = 1000 * library.clip_samples / library.config.sample_rate
    return [config, labels], (
        f"The library {lack}, so only its front end and labels were imported.\n"
        f"{_WHICH_EXPORT} --config {config} --labels {labels} --clip-ms {milliseconds:g}"
    )


def _top_of(path: Path) -> Path:
    """The network lies beside the headers' folder, so a path into that folder stands for its parent."""
    folder = path.parent if path.name in (_METADATA, _VARIABLES) and path.is_file() else path
    return folder.resolve().parent if folder.resolve().name == _SETTINGS_FOLDER else folder


def _metadata_file(files: Readers) -> PurePosixPath:
    found = sorted(name for name in files if name.name == _METADATA)
    if not found:
        raise ModelError(
            f"it has no {_SETTINGS_FOLDER}/{_METADATA}, so it is not an Edge Impulse library; on the Deployment page, "
            'build a "C++ library" or an "Arduino library"'
        )
    if len(found) > 1:
        folders = ", ".join(str(name.parent.parent)[-100:] for name in found[:3]) + ", ..." * (len(found) > 3)
        raise ModelError(f"it holds {len(found)} libraries ({folders}); give the folder of one")
    return found[0]


def _network(files: Readers, top: PurePosixPath, impulse: Impulse) -> bytes | None:
    held = sorted(
        name
        for name in files
        if name.parent == top / _NETWORK_FOLDER
        and (name.suffix == ".tflite" or (name.suffix in SOURCE_SUFFIXES and _NETWORK_NAME.fullmatch(name.stem)))
    )
    # An export that was copied over an older one leaves the old network beside it.
    held = [name for name in held if f'/{name.stem}.h"' in impulse.code] or held
    if len(stems := {name.stem for name in held}) > 1:
        raise ModelError(f"it holds several networks ({', '.join(sorted(stems))[:200]}); export an impulse with one")
    if not held:
        return None
    if binary := next((name for name in held if name.suffix == ".tflite"), None):
        if not is_tflite(data := _bytes(files, binary, MAX_SOURCE_BYTES)):
            raise ModelError(f"{binary} is not a TensorFlow Lite file; {EXPORT_AGAIN}")
        return data
    source = "\n".join(_text(files, name, MAX_SOURCE_BYTES) for name in held[:2])
    try:
        return model_in_source(source)
    except ModelError as error:
        if "INCBIN" in source:
            raise ModelError(f"{held[0].with_suffix('.tflite')} is missing; {EXPORT_AGAIN}") from None
        raise ModelError(f"{held[-1]}: {error}") from None


def _bytes(files: Readers, name: PurePosixPath, limit: int) -> bytes:
    try:
        data = files[name]()
    except KwscopeError as error:
        raise ModelError(f"{name}: {error}") from None
    if len(data) > limit:
        raise ModelError(f"{name} is over the limit of {limit / 1e6:g} MB; is it the right file?")
    return data


def _text(files: Readers, name: PurePosixPath, limit: int) -> str:
    return decode_text(_bytes(files, name, limit), str(name))
