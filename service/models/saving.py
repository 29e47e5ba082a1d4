"""Writing the description into a model's file."""

from pathlib import Path

from service.errors import ModelError
from service.models.files import format_name, onnx_metadata, suffix_for, with_metadata
from service.models.keyword_model import KeywordModel
from service.models.spec import METADATA_KEY, ListeningSpec
from service.models.tflite.c_array import SOURCE_SUFFIXES, is_tflite
from service.output_files import write_file

_MEANINGFUL_SUFFIXES = {".onnx", ".tflite", ".json", *SOURCE_SUFFIXES}


def described(data: bytes, spec: ListeningSpec) -> bytes:
    """The file `data` with `spec` as its description."""
    return with_metadata(data, {METADATA_KEY: spec.model_dump_json()})


def check_name(path: Path, data: bytes) -> None:
    """Refuse a name that would pass the file `data` off as another format."""
    if path.suffix.lower() in _MEANINGFUL_SUFFIXES - {suffix_for(data)}:
        raise ModelError(
            f"the model is {format_name(data)} and stays so; write it as {path.with_suffix(suffix_for(data))}"
        )


def require_file_format(model: KeywordModel, job: str) -> None:
    if not is_tflite(model.data) and onnx_metadata(model.data) is None:
        raise ModelError(f"{job} needs an ONNX graph or a TensorFlow Lite one, and {model.name} has none")


def save_model(path: Path, data: bytes, spec: ListeningSpec) -> None:
    check_name(path, data)
    write_file(path, described(data, spec))
