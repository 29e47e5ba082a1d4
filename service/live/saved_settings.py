"""What the user has changed on the page, kept in the data folder for the next start."""

import contextlib
import threading
from collections.abc import Callable, Mapping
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


class SavedSettings:
    """Trouble with the file is told, and never raised: a demo must start and go on without it."""

    def __init__(self, data_folder: Path, tell: Callable[[str], None]) -> None:
        self._path = data_folder / SETTINGS_FILE
        self._tell = tell
        self._lock = threading.RLock()
        self._is_unreadable = self._has_failed = False
        self.current = Settings()
        try:
            if self._path.exists():
                self.current = Settings.model_validate_json(read_text(self._path, limit=_MAX_BYTES, what="settings"))
        except (OSError, KwscopeError, ValidationError) as error:
            self._is_unreadable = True
            reason = describe_invalid(error.errors()) if isinstance(error, ValidationError) else str(error)
            tell(f"warning: {self._path} is damaged or of another version, so defaults are used ({reason[:200]})")

    def remember(self, **changes: Any) -> None:
        with self._lock:
            self.current = self.current.model_copy(update=changes)
            if self._is_unreadable:
                self._is_unreadable = False
                with contextlib.suppress(OSError):
                    self._path.replace(self._path.with_suffix(".unreadable.json"))
            try:
                write_file(self._path, self.current.model_dump_json(indent=2).encode() + b"\n")
            except (OSError, KwscopeError) as error:
                if not self._has_failed:
                    self._tell(f"warning: settings will not outlast this run: {error}")
                self._has_failed = True

    def thresholds_of(self, model: KeywordModel) -> dict[str, float]:
        saved = self.current.thresholds.get(model.digest, {})
        return {label: saved[label] for label in model.spec.keywords if label in saved}

    def remember_thresholds(self, model: KeywordModel, changed: Mapping[str, float]) -> None:
        with self._lock:
            merged = {**self.thresholds_of(model), **changed}
            own = {label: value for label, value in merged.items() if value != model.spec.detector.threshold_of(label)}
            by_model = {**self.current.thresholds, model.digest: own}
            self.remember(thresholds={identity: values for identity, values in by_model.items() if values})
