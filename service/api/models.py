"""Opening a model."""

import logging
from pathlib import Path

from service.api.configs import AnyConfig, open_config
from service.api.paths import AnyPath, as_optional_path, as_path
from service.errors import ModelError
from service.locations import SHIPPED_MODEL, model_path
from service.models.files import PlainModelError
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel
from service.models.network import resolve_provider

logger = logging.getLogger(__name__)

_LIBRARY_HEADERS = ("model_metadata.h", "model_variables.h")

AnyModel = KeywordModel | AnyPath | None


def load_model(
    path: AnyPath | None = None,
    *,
    config: AnyConfig | None = None,
    labels: AnyPath | None = None,
    provider: str | None = None,
) -> KeywordModel:
    """Open a model file, or with no path the shipped model. Streams and threads may share the result.

    Args:
        path: A model that describes itself: as `kwscope train` and `kwscope model import` write them, MLTK's, a
            microWakeWord manifest or an Edge Impulse library. Or "commands-v1", for the first release's weights, or
            "commands-int8", for the shipped model as boards run it.
        config: For a plain ONNX or TensorFlow Lite file, the front end of its training: a file, or a preset's name.
        labels: For such a file, one with a label a line.
        provider: onnxruntime's, such as "cuda". The default is the CPU.

    Raises:
        KwscopeError: The file cannot be used, or describes itself and `config` or `labels` contradicts it.
    """
    file = SHIPPED_MODEL if path is None else model_path(as_path(path, "the model"))
    model = _open(file, config, as_optional_path(labels, "labels"), resolve_provider(provider))
    logger.info("model %s: %s; labels %s", file, model.spec.frontend_summary, " ".join(model.spec.labels))
    return model


def as_model(model: AnyModel) -> KeywordModel:
    return model if isinstance(model, KeywordModel) else load_model(model)


def _open(file: Path, config: AnyConfig | None, labels: Path | None, provider: str) -> KeywordModel:
    # The importers take a while to load, which a model that describes itself need not wait for.
    try:
        may_be_library = file.is_dir() or file.suffix.lower() == ".zip" or file.name in _LIBRARY_HEADERS
        model = _of_library(file, provider) if may_be_library else open_model_file(file, provider)
    except PlainModelError:
        if labels is None:
            raise
        from service.convert.importing.families import Statement, import_file

        model = import_file(file, Statement(None if config is None else open_config(config), labels), provider)
        for note in model.spec.notes:
            logger.warning("%s", note)
        return model
    if config is None and labels is None:
        return model
    from service.convert.importing.agreement import confirm

    return confirm(model, None if config is None else open_config(config), labels)


def _of_library(file: Path, provider: str) -> KeywordModel:
    from service.convert.importing.edge_impulse import is_library, read_library
    from service.convert.importing.families import import_library

    if not is_library(file):
        raise ModelError(f"{file} is a folder, and no Edge Impulse library; name a model's file")
    library = read_library(file)
    if library.network is None:
        raise ModelError(f"{file} holds no network that can run here; 'kwscope model import' saves what it has")
    return import_library(file, library, provider)
