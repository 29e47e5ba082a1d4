"""Opening a model."""

import logging
from pathlib import Path

from service.api.configs import AnyConfig, open_config
from service.api.paths import AnyPath, as_optional_path, as_path
from service.locations import SHIPPED_MODEL, model_path
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel
from service.models.model import PlainModelError
from service.models.network import resolve_provider

logger = logging.getLogger(__name__)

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
        path: A model that describes itself, as `kwscope train` and `kwscope model import` write them; or
            "commands-v1", for the first release's weights.
        config: For a plain ONNX file, the front end of its training.
        labels: For a plain ONNX file, a file with a label a line.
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
    # The importer loads onnx, which a model that describes itself need not wait for.
    try:
        model = open_model_file(file, provider)
    except PlainModelError:
        if config is None or labels is None:
            raise
        from service.convert.importing.describing import ImportOptions, PlainGraph, import_model

        model = import_model(PlainGraph(file, provider), open_config(config), labels, ImportOptions())
        for note in model.spec.notes:
            logger.warning("%s", note)
        return model
    if config is None and labels is None:
        return model
    from service.convert.importing.agreement import confirm

    return confirm(model, None if config is None else open_config(config), labels)
