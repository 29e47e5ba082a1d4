"""The ONNX model: the kind whose graph can be read and edited."""

import logging
from functools import cached_property
from pathlib import Path

import onnx

from frontend_dsp import FrontEnd
from service.errors import ModelError
from service.models.files import MAX_MODEL_BYTES, PlainModelError, blaming, onnx_metadata, read_model_file
from service.models.keyword_model import KeywordModel, Scorer
from service.models.network import CPU_PROVIDER, Network
from service.models.spec import METADATA_KEY, ModelSpec
from service.models.stepped_scorer import HopBatch, SteppedScorer, stepped_network
from service.models.stepping import SteppedNetwork
from service.models.tflite.c_array import is_tflite
from service.models.windowed import WindowedModel

__all__ = ["MAX_MODEL_BYTES", "Model", "PlainModelError", "load_model", "read_model_file", "require_graph"]

logger = logging.getLogger(__name__)
_LARGEST_STEPPED_BYTES = 20_000_000
# For a hop. The shipped model has 2,048 and 135,000.
_MOST_QUICK_FFT_SAMPLES = 4096
_MOST_QUICK_MULTIPLICATIONS = 400_000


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

    @cached_property
    def is_quick(self) -> bool:
        is_plain = type(self.front_end) is FrontEnd  # A board's arithmetic is emulated, at many times the cost.
        transformed = self.spec.hop_frames * self.spec.frontend.n_fft
        return (
            is_plain
            and transformed <= _MOST_QUICK_FFT_SAMPLES
            and self.stepped is not None
            and self.stepped.multiplications <= _MOST_QUICK_MULTIPLICATIONS
        )

    @cached_property
    def _hop_batch(self) -> HopBatch:
        return HopBatch()

    def open_stream(self) -> Scorer:
        return SteppedScorer(self, self.stepped, self._hop_batch) if self.stepped else super().open_stream()


def require_graph(model: KeywordModel, job: str) -> Model:
    """`model`, for a `job` that reads or edits its graph."""
    if not isinstance(model, Model):
        raise ModelError(
            f"{job} needs an ONNX graph that takes a window of features and keeps no state, and {model.name} has none; "
            "use such an export of the model"
        )
    return model


def load_model(path: Path, provider: str | None = None) -> Model:
    """Open a self-describing ONNX model of a window of features. `open_model_file` opens every kind."""
    data = read_model_file(path)
    with blaming(path):
        if is_tflite(data):
            raise ModelError("it is TensorFlow Lite; open it with kwscope.load_model")
        metadata = onnx_metadata(data)
        if metadata is None:
            Network(data, provider)  # It says what is wrong.
        if not metadata or METADATA_KEY not in metadata:
            raise PlainModelError.of(path, data)
        return Model(path.name, data, ModelSpec.from_json(metadata[METADATA_KEY].decode()), Network(data, provider))
