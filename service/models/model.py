"""The ONNX model: the kind whose graph can be read and edited."""

import logging
from functools import cached_property
from pathlib import Path

import onnx

from frontend_dsp.text_files import read_bytes
from service.errors import ModelError
from service.models.keyword_model import KeywordModel, Scorer
from service.models.network import CPU_PROVIDER, Network
from service.models.spec import METADATA_KEY, WAVEFORM_KEY, ModelSpec
from service.models.stepping import SteppedNetwork, SteppedScorer, stepped_network
from service.models.windowed import WindowedModel

logger = logging.getLogger(__name__)
MAX_MODEL_BYTES = 500_000_000
_LARGEST_STEPPED_BYTES = 20_000_000


class Model(WindowedModel):
    """`data` is the ONNX file."""

    network: Network

    @staticmethod
    def open_network(data: bytes) -> Network:
        return Network(data)

    def graph(self) -> onnx.ModelProto:
        """A copy of the file's contents, to read or edit."""
        return onnx.load_model_from_string(self.data)

    @cached_property
    def stepped(self) -> SteppedNetwork | None:
        """The network in the form that reuses each window's work for the next, if it has one."""
        suits = self.provider == CPU_PROVIDER and len(self.data) <= _LARGEST_STEPPED_BYTES
        network = stepped_network(self, self.graph().graph) if suits else None
        logger.info("%r runs %s", self.name, "a hop at a time" if network else "on whole windows")
        return network

    def open_stream(self) -> Scorer:
        return SteppedScorer(self, self.stepped) if self.stepped else super().open_stream()


def require_graph(model: KeywordModel, job: str) -> Model:
    """`model`, for a `job` that reads or edits its graph."""
    if not isinstance(model, Model):
        raise ModelError(f"{job} needs an ONNX graph, and {model.name} has none; use an ONNX export of the model")
    return model


class PlainModelError(ModelError):
    """A valid ONNX file that does not say how it was trained."""


def read_model_file(path: Path) -> bytes:
    data = read_bytes(path, limit=MAX_MODEL_BYTES, what="model")
    if not data:
        raise ModelError(f"the model {path} is empty (0 bytes); copy or export it again")
    if data.startswith(b"version https://git-lfs"):
        raise ModelError(f"the model {path} is a Git LFS pointer; run 'git lfs pull'")
    if data[4:8] == b"TFL3":
        raise ModelError(f"the model {path} is TensorFlow Lite; convert it to ONNX, with tf2onnx for example")
    return data


def _is_onnx(data: bytes) -> bool:
    try:
        return bool(onnx.load_model_from_string(data).graph.node)
    except Exception:  # protobuf's error class depends on its backend.
        return False


def load_model(path: Path, provider: str | None = None) -> Model:
    """Open a self-describing model."""
    data = read_model_file(path)
    try:
        # A plain file is not opened here: it may need its opset raised or its weights gathered first.
        network = Network(data, provider) if METADATA_KEY.encode() in data or not _is_onnx(data) else None
        if network and WAVEFORM_KEY in network.metadata:
            raise ModelError("it is a waveform export, for other programs; use the model that it was exported from")
        if network and METADATA_KEY in network.metadata:
            return Model(path.name, data, ModelSpec.from_json(network.metadata[METADATA_KEY]), network)
    except ModelError as error:
        raise ModelError(f"cannot use the model {path}: {error}") from None
    raise PlainModelError(
        f"{path} is a plain ONNX file: it does not say which front end and labels it was trained with. Give --config "
        "and --labels, or describe it once with 'kwscope model import' or 'kwscope model identify'"
    )
