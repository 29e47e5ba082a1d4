"""The models that the page has taught, in the data folder, each with a record of its lessons."""

import contextlib
import hashlib
import itertools
import logging
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_text
from service.errors import StorageError
from service.live.model_choices import ModelChoices
from service.locations import ADAPTED_MODELS
from service.models.keyword_model import KeywordModel
from service.output_files import remedy, write_file

logger = logging.getLogger(__name__)

# Not beside the models, where a .json would be offered as one.
_FOLDER = "lessons"
_MAX_BYTES = 10_000_000


class Figures(BaseModel):
    recordings: int
    false_alarms_per_hour: float
    talk_hours: float
    caught: dict[str, float]


class Learnt(BaseModel):
    """A phrase's last lesson. Samples are named by their digests, which outlast a move and a new catalogue."""

    figures: Figures
    caveats: list[str]
    given: list[str]
    unlike: list[str]
    unused: list[str]


class _Record(BaseModel):
    format_version: Literal[1] = 1
    sha256: str
    phrases: dict[str, Learnt]


class TaughtFiles:
    """A lesson replaces the file that it builds on, if an earlier lesson wrote that. It never touches any other."""

    def __init__(self, data_folder: Path, choices: ModelChoices) -> None:
        self._data = data_folder
        self._choices = choices

    def lessons_of(self, model: KeywordModel) -> dict[str, Learnt]:
        record = self._record_of(model)
        return record.phrases if record else {}

    def name_for_next(self, base: KeywordModel) -> str:
        if self._is_ours(base):
            return base.name
        names = (f"taught_{number}.onnx" if number > 1 else "taught.onnx" for number in itertools.count(1))
        return next(name for name in names if not (self._choices.is_offered(name) or self._path(name).exists()))

    def save(self, name: str, model_file: bytes, lessons: dict[str, Learnt]) -> None:
        record = _Record(sha256=hashlib.sha256(model_file).hexdigest(), phrases=lessons)
        write_file(self._path(name), model_file)
        write_file(self._record_path(name), record.model_dump_json(indent=2).encode() + b"\n")

    def discard(self, model: KeywordModel) -> None:
        if self._is_ours(model):
            for path in (self._path(model.name), self._record_path(model.name)):
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    raise StorageError(f"cannot remove {path}: {error.strerror}; {remedy(error)}") from error

    def _is_ours(self, model: KeywordModel) -> bool:
        path, offered = self._path(model.name), self._choices.path_of(model.name)
        with contextlib.suppress(OSError):
            if self._record_of(model) and offered and offered.samefile(path):
                return hashlib.sha256(path.read_bytes()).hexdigest() == model.digest
        return False

    def _record_of(self, model: KeywordModel) -> _Record | None:
        path = self._record_path(model.name)
        try:
            if not path.exists():
                return None
            record = _Record.model_validate_json(read_text(path, limit=_MAX_BYTES, what="record of lessons"))
        except (OSError, KwscopeError, ValidationError):
            logger.warning("%s is damaged or of another version, so its figures are not shown; remove it", path)
            return None
        return record if record.sha256 == model.digest else None

    def _path(self, name: str) -> Path:
        return self._data / ADAPTED_MODELS / name

    def _record_path(self, name: str) -> Path:
        return self._data / _FOLDER / f"{name}.json"
