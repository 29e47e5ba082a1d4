"""What the user has changed on the page, kept in the data folder for the next start."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from frontend_dsp import KwscopeError
from frontend_dsp.resampling import MAX_RATE, MIN_RATE
from frontend_dsp.text_files import read_text
from mcu_bridge import StockFirmware
from mcu_bridge.port import MAX_BAUD, MIN_BAUD
from mcu_bridge.stock.reader import DEFAULT_RATE
from service.live.board.plan import EngineChoice
from service.models.keyword_model import KeywordModel
from service.models.spec import Threshold, describe_invalid
from service.output_files import write_file

SETTINGS_FILE = "settings.json"
_LOCK_FILE = ".settings.lock"
_LOCK_SECONDS = 5
_MAX_BYTES = 10_000_000


class BoardSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    port: str = Field(description="One of GET /api/board/ports.")
    baud: Annotated[int, Field(ge=MIN_BAUD, le=MAX_BAUD)] | Literal["auto"] | None = None
    engine: EngineChoice | None = None
    microphone: bool = Field(default=True, description="Make the board the source.")
    firmware: StockFirmware | None = Field(default=None, description="Unchanged firmware; recognised if left out.")
    rate: int = Field(default=DEFAULT_RATE, ge=MIN_RATE, le=MAX_RATE, description="Of unchanged firmware's audio.")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    source: str | None = None
    gain_db: float = Field(default=0, ge=-40, le=40)
    model: str | None = None
    """The name of one of the model choices."""
    board: BoardSettings | None = None
    engine: EngineChoice | None = None
    thresholds: dict[str, dict[str, Threshold]] = {}
    """By the SHA-256 of a model's file, those that are not the model's own."""
    digests: dict[str, str] = {}
    """By a model's name, the SHA-256 for which thresholds were last set."""


class SavedSettings:
    """Trouble with the file is told, and never raised: a demo must start and go on without it.

    Another server may use the same folder, so only this one's changes are written, onto what the file holds by then.
    """

    def __init__(self, data_folder: Path, tell: Callable[[str], None]) -> None:
        self._path = data_folder / SETTINGS_FILE
        self._tell = tell
        self._lock = threading.RLock()
        self._has_failed = False
        self._unsaved = _Changes()
        self.current = Settings()
        try:
            self.current = self._read()
        except (OSError, KwscopeError, ValidationError) as error:
            reason = describe_invalid(error.errors()) if isinstance(error, ValidationError) else str(error)
            tell(f"{self._path} is damaged or of another version, so defaults are used ({reason[:200]})")

    def remember(self, **changes: Any) -> None:
        with self._lock:
            self._unsaved.fields |= changes
            self._save()

    def remember_source(self, source: str) -> None:
        """A file and Off are not saved. Nor may the demo or a browser's microphone, which they ended, come back."""
        if source not in ("file", "none"):
            self.remember(source=source)
        elif self.current.source in ("demo", "browser"):
            self.remember(source=None)

    def thresholds_of(self, model: KeywordModel) -> dict[str, float]:
        saved = self.current.thresholds.get(model.digest, {})
        return {label: saved[label] for label in model.spec.keywords if label in saved}

    def has_thresholds_of_namesake(self, model: KeywordModel) -> bool:
        """Whether those last set under its name belong to other contents."""
        digest = self.current.digests.get(model.name)
        return digest != model.digest and digest in self.current.thresholds

    def remember_thresholds(self, model: KeywordModel, changed: Mapping[str, float]) -> None:
        digest, own = model.digest, model.spec.detector.threshold_of
        with self._lock:
            self._unsaved.digests[model.name] = digest
            for label, value in changed.items():
                self._unsaved.thresholds[digest, label] = None if value == own(label) else value
            self._save()

    def _read(self) -> Settings:
        if not self._path.exists():
            return Settings()
        return Settings.model_validate_json(read_text(self._path, limit=_MAX_BYTES, what="settings"))

    def _save(self) -> None:
        from filelock import FileLock  # Slow to load, and a start saves nothing.

        self.current = self._unsaved.applied_to(self.current)
        try:
            with FileLock(self._path.with_name(_LOCK_FILE), timeout=_LOCK_SECONDS):
                try:
                    self.current = self._unsaved.applied_to(self._read())
                except (KwscopeError, ValidationError):
                    self._path.replace(self._path.with_suffix(".unreadable.json"))
                write_file(self._path, self.current.model_dump_json(indent=2).encode() + b"\n")
            self._unsaved = _Changes()
        except (OSError, KwscopeError) as error:
            if not self._has_failed:
                self._tell(f"settings will not outlast this run: {error}")
            self._has_failed = True


@dataclass
class _Changes:
    fields: dict[str, Any] = field(default_factory=dict)
    thresholds: dict[tuple[str, str], float | None] = field(default_factory=dict)
    """By digest and label; None is the model's own."""
    digests: dict[str, str] = field(default_factory=dict)

    def applied_to(self, settings: Settings) -> Settings:
        thresholds = {digest: dict(values) for digest, values in settings.thresholds.items()}
        for (digest, label), value in self.thresholds.items():
            if value is None:
                thresholds.get(digest, {}).pop(label, None)
            else:
                thresholds.setdefault(digest, {})[label] = value
        kept = {digest: values for digest, values in thresholds.items() if values}
        return settings.model_copy(
            update=self.fields | {"thresholds": kept, "digests": settings.digests | self.digests}
        )
