"""A model's file, ONNX or TensorFlow Lite: its bytes, its metadata and its network."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import onnx

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_bytes, read_text
from service.errors import ModelError
from service.models.network import CPU_PROVIDER, Network, resolve_provider
from service.models.tflite import flatbuffer
from service.models.tflite.c_array import MAX_SOURCE_BYTES, SOURCE_SUFFIXES, is_tflite, model_in_source
from service.models.tflite.network import LiteNetwork
from service.models.tflite.vetting import vetted_kernels

MAX_MODEL_BYTES = 500_000_000
_TRAINING_FORMATS = (".ckpt", ".h5", ".hdf5", ".keras", ".pt", ".pth", ".safetensors")
Model = TypeVar("Model")
AnyNetwork = Network | LiteNetwork


class PlainModelError(ModelError):
    """A valid model file that does not say how it was trained."""

    @classmethod
    def of(cls, path: Path, data: bytes) -> "PlainModelError":
        return cls(
            f"{path} is a plain {format_name(data)} file: it does not say which front end and labels it was trained "
            "with. Give --config and --labels, or describe it once with 'kwscope model import' or "
            "'kwscope model identify'"
        )


def format_name(data: bytes) -> str:
    return "TensorFlow Lite" if is_tflite(data) else "ONNX"


def suffix_for(data: bytes) -> str:
    return ".tflite" if is_tflite(data) else ".onnx"


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Names the file in what goes wrong with "it"."""
    try:
        yield
    except PlainModelError:
        raise
    except KwscopeError as error:
        raise ModelError(f"cannot use the model {path}: {error}") from None


def read_model_file(path: Path) -> bytes:
    """For C source, the TensorFlow Lite file that it holds."""
    if path.suffix.lower() in SOURCE_SUFFIXES:
        source = read_text(path, limit=MAX_SOURCE_BYTES, what="model's source")
        with blaming(path):
            return model_in_source(source)
    if path.name.lower().endswith(_TRAINING_FORMATS):
        raise ModelError(f"{path} is a training tool's own format; export the model from it as .tflite or ONNX")
    data = read_bytes(path, limit=MAX_MODEL_BYTES, what="model")
    if not data:
        raise ModelError(f"the model {path} is empty (0 bytes); copy or export it again")
    if data.startswith(b"version https://git-lfs"):
        raise ModelError(f"the model {path} is a Git LFS pointer; run 'git lfs pull'")
    if path.suffix.lower() == ".tflite" and not is_tflite(data) and onnx_metadata(data) is None:
        raise ModelError(f"the model {path} does not start as a TensorFlow Lite file does; copy or download it again")
    return data


def open_network(data: bytes, provider: str | None = None) -> AnyNetwork:
    return open_tflite(data, provider) if is_tflite(data) else Network(data, provider)


def open_tflite(data: bytes, provider: str | None = None) -> LiteNetwork:
    if resolve_provider(provider) != CPU_PROVIDER:
        raise ModelError("TensorFlow Lite runs on the CPU here; leave out --provider")
    return LiteNetwork(data)


def reopened(kind: Callable[..., Model], name: str, data: bytes, spec: object) -> Model:
    """A runtime cannot be pickled, so a child process opens its own."""
    return kind(name, data, spec, open_network(data))


def onnx_metadata(data: bytes) -> dict[str, bytes] | None:
    """None unless `data` is an ONNX graph."""
    try:
        proto = onnx.load_model_from_string(data)
        return {entry.key: entry.value.encode() for entry in proto.metadata_props} if proto.graph.node else None
    except Exception:  # protobuf's error class depends on its backend.
        return None


def read_metadata(data: bytes) -> dict[str, bytes]:
    if not is_tflite(data):
        return onnx_metadata(data) or {}
    vetted_kernels(data)
    return flatbuffer.metadata(data)


def with_metadata(data: bytes, entries: Mapping[str, str]) -> bytes:
    """Its other metadata stays."""
    if is_tflite(data):
        vetted_kernels(data)
        return flatbuffer.with_metadata(data, {name: text.encode() for name, text in entries.items()})
    proto = onnx.load_model_from_string(data)
    onnx.helper.set_model_props(proto, {**{entry.key: entry.value for entry in proto.metadata_props}, **entries})
    return proto.SerializeToString()
