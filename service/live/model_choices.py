"""The models between which the dashboard may switch, as their files are now."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from frontend_dsp import KwscopeError
from service.errors import ModelError
from service.locations import SHIPPED_MODELS
from service.models.formats import LOADERS, open_model_file
from service.models.keyword_model import KeywordModel
from service.models.open_wake_word import SHARED_GRAPHS
from service.wording import as_text

logger = logging.getLogger(__name__)
Stamp = tuple[tuple[int, int, int], ...]
"""Differs once a model's file has been written again."""


@dataclass(frozen=True)
class ModelChoice:
    name: str
    problem: str | None
    """Why it cannot be used, if it cannot."""


@dataclass(frozen=True)
class ModelFile:
    path: Path
    loader: Callable[[Path], KeywordModel]

    def open(self) -> KeywordModel:
        """Anything may lie in a folder, and a runtime's own errors must stop nothing but this model."""
        try:
            return self.loader(self.path)
        except KwscopeError:
            raise
        except Exception as error:
            logger.info("%s cannot be opened", self.path, exc_info=True)
            raise ModelError(f"{self.path} cannot be opened ({type(error).__name__}); export it again") from error

    def problem(self) -> str | None:
        try:
            self.open()
        except KwscopeError as error:
            return as_text(str(error))
        return None

    def stamp(self) -> Stamp:
        """A manifest and its network lie side by side, and either may change."""
        stamps = []
        for path in (self.path, *(self.path.parent / (self.path.stem + suffix) for suffix in (".json", ".tflite"))):
            with contextlib.suppress(OSError):
                status = path.stat()
                stamps.append((status.st_mtime_ns, status.st_size, status.st_ino))
        return tuple(stamps)


class ModelChoices:
    """The model that the server started with, the shipped ones, and those that are in `folder` or `adapted` now."""

    def __init__(
        self,
        first: KeywordModel,
        folder: Path | None,
        provider: str | None = None,
        adapted: Path | None = None,
        first_file: ModelFile | None = None,
    ) -> None:
        self._first = first
        self._folders = [place for place in (folder, adapted) if place]
        self._provider = provider
        self._problems: dict[Path, tuple[Stamp, str | None]] = {}
        self._opened = {first.name: (first_file, first_file.stamp())} if first_file else {}

    def entries(self) -> list[ModelChoice]:
        others = [ModelChoice(name, self._problem(file)) for name, file in self._files().items()]
        return sorted([ModelChoice(self._first.name, None), *others], key=lambda entry: entry.name.casefold())

    def load(self, name: str) -> KeywordModel:
        """By its listed name only, never by path."""
        if name == self._first.name:
            file = self.rewritten(name)
            if file and file.path.exists():
                self._first = self._open(file)
            return self._first
        files = self._files()
        if name not in files:
            raise ModelError(f'there is no model "{name[:80]}"; choose from {", ".join([self._first.name, *files])}')
        return self._open(files[name])

    def is_offered(self, name: str) -> bool:
        return name == self._first.name or name in self._files()

    def path_of(self, name: str) -> Path | None:
        """The file that `load` reads for that name, if it reads one."""
        file = self._opened.get(name, (None, ()))[0] if name == self._first.name else self._files().get(name)
        return file.path if file else None

    def rewritten(self, name: str) -> ModelFile | None:
        """The file from which a model was loaded, if it has been written or removed since."""
        file, stamp = self._opened.get(name, (None, ()))
        return file if file and file.stamp() != stamp else None

    def _open(self, file: ModelFile) -> KeywordModel:
        stamp, model = file.stamp(), file.open()
        self._opened = {**self._opened, model.name: (file, stamp)}
        return model

    def _files(self) -> dict[str, ModelFile]:
        paths = list(SHIPPED_MODELS)
        for folder in self._folders:
            with contextlib.suppress(ModelError):  # It has gone, or is not made yet.
                paths += model_files(folder)
        return {as_text(path.name): _file(path, self._provider) for path in paths if path.name != self._first.name}

    def _problem(self, file: ModelFile) -> str | None:
        stamp = file.stamp()
        if file.path not in self._problems or self._problems[file.path][0] != stamp:
            self._problems[file.path] = stamp, file.problem()
        return self._problems[file.path][1]


def model_files(folder: Path) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if path.suffix.lower() in LOADERS and path.is_file()]
    except OSError as error:
        raise ModelError(f"cannot read the folder of models {folder}: {error.strerror}; check the path") from error
    return sorted(path for path in files if not path.stem.startswith(SHARED_GRAPHS))


def first_usable(folder: Path) -> Path:
    for path in model_files(folder):
        if _file(path, None).problem() is None:
            return path
    raise ModelError(f"{folder} holds no usable model; describe plain files with 'kwscope model import'")


def _file(path: Path, provider: str | None) -> ModelFile:
    def load(path: Path) -> KeywordModel:
        if as_text(path.name) != path.name:
            raise ModelError(f"the name of {as_text(path.name)} is not UTF-8; rename it")
        return open_model_file(path, provider)

    return ModelFile(path, load)
