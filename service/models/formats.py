"""The kinds of model file. A new one is a module with a loader, and its line here."""

from collections.abc import Callable
from pathlib import Path

from service.models.keyword_model import KeywordModel
from service.models.model import load_model

Loader = Callable[[Path, str | None], KeywordModel]
"""Takes the file and the provider that the user asked for."""

LOADERS: dict[str, Loader] = {".onnx": load_model}
"""By suffix, in lower case."""


def open_model_file(path: Path, provider: str | None = None) -> KeywordModel:
    """A file with any other suffix is read as ONNX."""
    return LOADERS.get(path.suffix.lower(), load_model)(path, provider)
