"""Opening a model file by what it says of itself. A new format is a module with a loader, and its line here."""

from collections.abc import Callable
from pathlib import Path

from service.errors import ModelError
from service.models import files, open_wake_word
from service.models.families.micro_wake_word import manifest_beside, manifest_spec, read_manifest
from service.models.families.mltk import MLTK_KEY, mltk_spec
from service.models.files import PlainModelError
from service.models.keyword_model import KeywordModel
from service.models.kinds import assembled
from service.models.network import Network
from service.models.spec import METADATA_KEY, WAVEFORM_KEY, read_spec
from service.models.tflite.c_array import is_tflite
from service.models.waveform import exported_spec

Loader = Callable[[Path, str | None], KeywordModel]
"""Takes the file and the provider that the user asked for."""


def _load(path: Path, provider: str | None) -> KeywordModel:
    data = files.read_model_file(path)
    with files.blaming(path):
        model = (_of_tflite if is_tflite(data) else _of_onnx)(path, data, provider)
    if model is None:
        raise PlainModelError.of(path, data)
    return model


LOADERS: dict[str, Loader] = {".onnx": _load, ".tflite": _load}
"""By suffix, in lower case. These are the files that a folder of models offers."""


def open_model_file(path: Path, provider: str | None = None) -> KeywordModel:
    """A file with another suffix goes by its contents, unless it is a manifest or C source."""
    if path.suffix.lower() == ".json":
        with files.blaming(path):
            manifest = read_manifest(path)
            data = files.read_model_file(manifest.network_path(path.parent))
            if not is_tflite(data):
                raise ModelError(f"its model {manifest.model} is not TensorFlow Lite; name the .tflite file there")
            network = files.open_tflite(data, provider)
            return assembled(path.name, data, manifest_spec(manifest, network), network)
    return LOADERS.get(path.suffix.lower(), _load)(path, provider)


def is_described(path: Path) -> bool:
    """Whether kwscope has written a description into it."""
    data = files.read_model_file(path)
    with files.blaming(path):
        return METADATA_KEY in files.read_metadata(data)


def _of_onnx(path: Path, data: bytes, provider: str | None) -> KeywordModel | None:
    metadata = files.onnx_metadata(data)
    if metadata is None:
        Network(data, provider)  # It says what is wrong.
    elif METADATA_KEY in metadata:
        return assembled(path.name, data, read_spec(metadata[METADATA_KEY]), Network(data, provider))
    elif WAVEFORM_KEY in metadata:
        network = Network(data, provider)
        return assembled(path.name, data, exported_spec(metadata[WAVEFORM_KEY], network), network)
    # A plain file is not opened unasked: it may need its opset raised or its weights gathered first.
    elif open_wake_word.find_shared_graphs(path.parent, ".onnx"):
        return _of_wake_word(path, data, Network(data, provider))
    return None


def _of_tflite(path: Path, data: bytes, provider: str | None) -> KeywordModel | None:
    network, metadata = files.open_tflite(data, provider), files.read_metadata(data)
    if METADATA_KEY in metadata:
        return assembled(path.name, data, read_spec(metadata[METADATA_KEY]), network)
    if MLTK_KEY in metadata and (stated := mltk_spec(metadata[MLTK_KEY], network)):
        return assembled(path.name, data, stated, network)
    if manifest := manifest_beside(path):
        return assembled(path.name, data, manifest_spec(manifest, network), network)
    return _of_wake_word(path, data, network)


def _of_wake_word(path: Path, data: bytes, network: files.AnyNetwork) -> KeywordModel | None:
    """An openWakeWord word that lies beside the shared graphs, as in that project's own folder."""
    shared = open_wake_word.find_shared_graphs(path.parent, files.suffix_for(data))
    if not (shared and open_wake_word.reads_embeddings(network.input_shape)):
        return None
    if open_wake_word.count_words(network) > 1:
        raise PlainModelError(f"{path} is an openWakeWord model of several words; name its outputs with --labels")
    spec = open_wake_word.open_wake_word_spec((open_wake_word.word_of(path),))
    return assembled(path.name, open_wake_word.with_shared_graphs(data, shared), spec, network)
