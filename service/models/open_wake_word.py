"""openWakeWord's chain of three graphs: a mel spectrogram and an embedding that all words share, and the word."""

import base64
import binascii
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.models import files
from service.models.conversions import to_input, to_probabilities, to_real
from service.models.files import reopened
from service.models.keyword_model import KeywordModel, Scorer
from service.models.network import Network
from service.models.runtime import FileRuntime, Shape, format_shape
from service.models.spec import DetectorSettings, OpenWakeWordSpec, OutputSpec, checked
from service.models.stretches import ScoreStretches, StretchScorer
from service.models.tflite.c_array import is_tflite
from service.models.tflite.network import LiteNetwork

SHARED_GRAPHS = ("melspectrogram", "embedding_model")
"""Their files' names."""
_KEY = "kwscope_openwakeword_"
_STRETCH_SAMPLES, _HOP_SAMPLES = 1760, 1280
# A score varies much with where its frames fall. This puts them where Home Assistant's pyopen-wakeword does.
_EARLY_SAMPLES = 160
_FRAMES_IN_A_HOP, _FRAMES, _BANDS, _EMBEDDING = 8, 76, 32, 96
_MOST_EMBEDDINGS = 256
_INT16_UNITS = np.float32(32768)
# A word's score stays up, and wavers, for over a second.
_DETECTOR = DetectorSettings(threshold=0.5, smoothing_ms=0, repeat_gap_ms=1500)
_CLIP_SAMPLES = 32_000


def reads_embeddings(shape: Shape) -> bool:
    return (
        len(shape) == 3 and shape[0] in (1, None) and 0 < (shape[1] or 0) <= _MOST_EMBEDDINGS and shape[2] == _EMBEDDING
    )


def find_shared_graphs(folder: Path, suffix: str) -> list[Path] | None:
    """In either format; `suffix`, the word's, is preferred."""
    names = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    found = [
        next((names[name] for ending in (suffix, ".onnx", ".tflite") if (name := graph + ending) in names), None)
        for graph in SHARED_GRAPHS
    ]
    return [path for path in found if path] if all(found) else None


def word_of(path: Path) -> str:
    """Its files are named as hey_jarvis_v0.1.onnx is."""
    return re.sub(r"_v\d[\d.]*$", "", path.stem)


def open_wake_word_spec(labels: tuple[str, ...]) -> OpenWakeWordSpec:
    output = OutputSpec(kind="probabilities")
    return checked(OpenWakeWordSpec, labels=labels, clip_samples=_CLIP_SAMPLES, detector=_DETECTOR, output=output)


def with_shared_graphs(word: bytes, paths: list[Path]) -> bytes:
    """The word's file, holding the other two so that it runs wherever it is copied to."""
    graphs = (base64.b64encode(files.read_model_file(path)).decode() for path in paths)
    return files.with_metadata(word, {_KEY + name: text for name, text in zip(SHARED_GRAPHS, graphs, strict=True)})


def count_words(network: FileRuntime) -> int:
    return network.run(network.silence).size


class OpenWakeWordModel(KeywordModel):
    spec: OpenWakeWordSpec
    listens_through = True

    def __init__(self, name: str, data: bytes, spec: OpenWakeWordSpec, network: FileRuntime) -> None:
        super().__init__(name, data, spec, network.provider)
        if not reads_embeddings(network.input_shape):
            raise ModelError(
                f"its input is {format_shape(network.input_shape)}, but an openWakeWord word takes [1, n, {_EMBEDDING}]"
            )
        self.network = network
        self.check_labels(count_words(network))
        metadata = files.read_metadata(data)
        self._mel = _shared_graph(metadata, SHARED_GRAPHS[0], (1, _STRETCH_SAMPLES), _FRAMES_IN_A_HOP * _BANDS)
        self._embedding = _shared_graph(metadata, SHARED_GRAPHS[1], (1, _FRAMES, _BANDS, 1), _EMBEDDING)
        self._silent_frames = np.resize(self._frames_of(np.zeros(_STRETCH_SAMPLES, np.float32)), (_FRAMES, _BANDS))
        self._silent_embeddings = np.resize(self._embed(self._silent_frames), (network.input_shape[1] or 1, _EMBEDDING))

    def __reduce__(self) -> tuple[Any, ...]:
        return reopened, (type(self), self.name, self.data, self.spec)

    def open_stream(self) -> Scorer:
        return StretchScorer(self._start, length=_STRETCH_SAMPLES, hop=_HOP_SAMPLES, early=_EARLY_SAMPLES)

    def _start(self) -> ScoreStretches:
        frames, embeddings = self._silent_frames.copy(), self._silent_embeddings.copy()

        def step(stretch: Float32) -> np.ndarray:
            frames[:] = np.concatenate([frames[_FRAMES_IN_A_HOP:], self._frames_of(stretch)])
            embeddings[:] = np.concatenate([embeddings[1:], self._embed(frames)])
            return self.network.run(to_input(embeddings[None], self.spec.input, self.network.input_dtype)).reshape(-1)

        def score(stretches: Float32) -> Float32:
            real = to_real(np.array([step(stretch) for stretch in stretches]), self.spec.output)
            return self.checked(to_probabilities(real, self.spec.output))

        return score

    def _frames_of(self, stretch: Float32) -> Float32:
        """The graph limits the range below each call's peak, so a call always takes one stretch."""
        return self._mel.run(stretch[None] * _INT16_UNITS).reshape(-1, _BANDS) / 10 + 2

    def _embed(self, frames: Float32) -> Float32:
        return self._embedding.run(frames[None, :, :, None]).reshape(1, _EMBEDDING)


def _shared_graph(metadata: Mapping[str, bytes], name: str, shape: tuple[int, ...], outputs: int) -> FileRuntime:
    try:
        data = base64.b64decode(metadata[_KEY + name])
        network = LiteNetwork(data, shape=shape) if is_tflite(data) else Network(data)
        given = network.run(np.zeros(shape, np.float32)).size
    except (KeyError, binascii.Error):
        raise ModelError(f"its {name} graph is missing or damaged; import the word again") from None
    except ModelError as error:
        raise ModelError(f"openWakeWord's {name} does not run: {error}") from None
    if given != outputs:
        raise ModelError(f"its {name} gives {given} values where openWakeWord's gives {outputs}; download it again")
    return network
