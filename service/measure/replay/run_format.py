"""A saved run: a plain WAV file, and beside it a JSON record a line of what was made of that audio.

Both only grow, so whatever was written before a crash can be read. Positions count samples of the WAV file's rate
from the run's start, which lies `origin` samples before the file's.
"""

import struct
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from service.models.keyword_model import KeywordModel
from service.models.spec import MAX_LABELS, DetectorSettings
from service.wording import as_text

FORMAT_VERSION = 1
SIDE_SUFFIX = ".run.jsonl"
SAMPLE_BYTES = 2

Position = Annotated[int, Field(ge=-(2**48), le=2**48)]
Labels = Annotated[tuple[str, ...], Field(max_length=2 * MAX_LABELS)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")

    def line(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode() + b"\n"


class Header(_Record):
    type: Literal["kwscope-run"] = "kwscope-run"
    format_version: int = FORMAT_VERSION
    rate: int = Field(ge=1000, le=192_000)
    origin: Position = 0


class ModelFacts(_Record):
    """Enough to explain a model's scores where its file is not at hand."""

    name: str
    digest: str
    labels: Labels
    clip_seconds: float = Field(gt=0, le=60)
    speech_peak_db: float | None = None
    least_margin_db: float | None = None

    @classmethod
    def of(cls, model: KeywordModel) -> "ModelFacts":
        spec = model.spec
        return cls(
            name=as_text(model.name),
            digest=model.digest,
            labels=spec.labels,
            clip_seconds=spec.clip_samples / spec.sample_rate,
            speech_peak_db=spec.speech_peak_db,
            least_margin_db=spec.rooms.least_margin_db if spec.rooms else None,
        )


class Tuned(_Record):
    """What held from `position` on."""

    type: Literal["tuning"] = "tuning"
    id: int
    position: Position
    afresh: bool
    """Detection started anew here."""
    source: str
    gain_db: float = Field(ge=-100, le=100)
    """The audio is stored without it."""
    model: ModelFacts
    detector: DetectorSettings


class Scored(_Record):
    type: Literal["scores"] = "scores"
    tuning: int
    engine: str
    ends: list[Position]
    values: bytes
    """Smoothed scores [ends, labels] as little-endian float32."""
    labels: Labels | None = None
    """Where they are not the model's."""
    restart: bool | None = None


class Fired(_Record):
    type: Literal["detection"] = "detection"
    engine: str
    label: str
    score: float
    position: Position


class Lost(_Record):
    type: Literal["gap"] = "gap"
    position: Position
    length: int = Field(ge=0, le=2**48)
    """In the file, which shortens a very long gap."""
    seconds: float
    filled: bool


class Clipped(_Record):
    """As the source gave it; resampling hides that."""

    type: Literal["clipped"] = "clipped"
    position: Position
    length: int = Field(ge=0, le=2**48)
    seconds: float


class Ended(_Record):
    """A source's audio ended here, and its last word was judged."""

    type: Literal["end"] = "end"
    position: Position


class Written(_Record):
    """The audio since the last such record, by which an edited file is noticed."""

    type: Literal["audio"] = "audio"
    position: Position
    length: int = Field(ge=0, le=2**31)
    crc32: int


Record = Annotated[Tuned | Scored | Fired | Lost | Clipped | Ended | Written, Field(discriminator="type")]


def side_path(audio: Path) -> Path:
    return audio.with_name(audio.stem + SIDE_SUFFIX)


def marks_path(audio: Path) -> Path:
    """Where `calibrate` looks for a recording's marks too."""
    return audio.with_name(audio.stem + ".txt")


def wav_header(rate: int, samples: int) -> bytes:
    """Of 16-bit mono. It is written again each time that the file grows."""
    size = min(samples * SAMPLE_BYTES, 2**32 - 38)
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, rate, rate * SAMPLE_BYTES, SAMPLE_BYTES, 8 * SAMPLE_BYTES)
    return struct.pack("<4sI4s", b"RIFF", 36 + size, b"WAVE") + form + struct.pack("<4sI", b"data", size)
