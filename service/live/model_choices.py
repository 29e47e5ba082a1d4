"""The models between which the dashboard may switch."""

from dataclasses import dataclass
from pathlib import Path

from frontend_dsp import KwscopeError
from service.errors import ModelError
from service.locations import SHIPPED_MODELS
from service.models.formats import LOADERS, open_model_file
from service.models.keyword_model import KeywordModel


@dataclass(frozen=True)
class ModelChoice:
    name: str
    problem: str | None
    """Why it cannot be used, if it cannot."""


def model_files(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.suffix.lower() in LOADERS and path.is_file())
    except OSError as error:
        raise ModelError(f"cannot read the folder of models {folder}: {error.strerror}; check the path") from error


class ModelChoices:
    """The model that the server started with, the shipped ones, and those that are in `folder` or `adapted` now."""

    def __init__(
        self, first: KeywordModel, folder: Path | None, provider: str | None = None, adapted: Path | None = None
    ) -> None:
        self._first = first
        self._adapted = adapted
        self._folder = folder
        self._provider = provider
        self._problems: dict[tuple[Path, int], str | None] = {}

    def entries(self) -> list[ModelChoice]:
        others = [ModelChoice(name, self._problem(path)) for name, path in self._paths().items()]
        return sorted([ModelChoice(self._first.name, None), *others], key=lambda entry: entry.name.casefold())

    def load(self, name: str) -> KeywordModel:
        """By its listed name only, never by path."""
        if name == self._first.name:
            return self._first
        paths = self._paths()
        if name not in paths:
            raise ModelError(f'there is no model "{name[:80]}"; choose from {", ".join([self._first.name, *paths])}')
        return open_model_file(paths[name], self._provider)

    def _paths(self) -> dict[str, Path]:
        adapted = model_files(self._adapted) if self._adapted and self._adapted.is_dir() else []
        paths = [*SHIPPED_MODELS, *(model_files(self._folder) if self._folder else []), *adapted]
        return {path.name: path for path in paths if path.name != self._first.name}

    def _problem(self, path: Path) -> str | None:
        version = path, path.stat().st_mtime_ns
        if version not in self._problems:
            self._problems[version] = _problem_with(path, self._provider)
        return self._problems[version]


def first_usable(folder: Path) -> Path:
    for path in model_files(folder):
        if _problem_with(path, None) is None:
            return path
    raise ModelError(f"{folder} holds no usable model; describe plain ONNX files with 'kwscope model import'")


def _problem_with(path: Path, provider: str | None) -> str | None:
    try:
        open_model_file(path, provider)
    except KwscopeError as error:
        return str(error)
    return None
