"""What is known of a sample, and how some are chosen."""

import enum
from dataclasses import dataclass, field
from typing import Any, Literal

from frontend_dsp.arrays import Float32
from service.audio.dataset import NOISE_FOLDER

NOISE = NOISE_FOLDER
TALK = "_talk_"
LONG_LABELS = (NOISE, TALK)
"""Recordings of any length, rather than clips of a class."""

FOUND = "folder"
"""The source of a file that a scan found, of which nothing else is known."""

MAX_SAMPLE_SECONDS = 600
SPLITS = ("training", "validation", "testing")
Labeller = Literal["person", "model", "unknown"]


class Flag(enum.IntFlag):
    """The values are stored in the catalogue."""

    clipped = 1
    too_quiet = 2
    cut_off = 4
    lost_audio = 8
    model_disagrees = 16
    duplicate = 32

    @property
    def names(self) -> list[str]:
        return [str(flag.name) for flag in self]


NO_FLAGS = Flag(0)
FlagFilter = Literal["good", "flagged", "clipped", "too_quiet", "cut_off", "lost_audio", "model_disagrees", "duplicate"]


@dataclass(frozen=True)
class Origin:
    source: str = ""
    """board, mic, browser, demo, file, upload, import, or folder for a file that was found."""
    device: str = ""
    firmware: str = ""
    gain_db: float = 0.0
    """The gain that kwscope applied to the stored audio."""


@dataclass(frozen=True)
class Opinion:
    """A model's likeliest class."""

    label: str
    score: float


@dataclass(frozen=True)
class NewSample:
    audio: Float32
    rate: int
    label: str | None
    """None asks the model, and makes the sample model-labelled."""
    speaker: str
    origin: Origin = field(default_factory=Origin)
    labelled_by: Labeller = "person"
    flags: Flag = NO_FLAGS
    """Faults that the audio alone may not show."""
    recorded: float | None = None
    split: str | None = None
    """Where its dataset had put it; by default the speaker's hash decides."""
    number: int | None = None
    """Used in the file's name if it is free."""
    board_features: Float32 | None = None
    opinion: Opinion | None = None
    """What a model heard earlier. It is then not asked again, and `flags` says whether it disagreed."""
    is_confirmed: bool = False
    """A person stands by the label, whatever the model hears."""


@dataclass(frozen=True)
class Sample:
    id: int
    path: str
    """Below the data folder."""
    label: str
    speaker: str
    split: str
    """Empty for noise and talk."""
    seconds: float
    rate: int
    peak_db: float
    flags: list[str]
    labelled_by: Labeller
    heard: str | None
    """The model's likeliest class, if a model has been asked."""
    heard_score: float | None
    source: str
    device: str
    firmware: str
    gain_db: float
    recorded: float
    """Unix time."""
    has_board_features: bool
    deleted: bool
    digest: str
    """Of the 16-bit samples."""
    missing: bool = False
    """Its file is not there, or cannot be read."""

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_label_guessed(self) -> bool:
        """By an import. Of a file that was found, the label is simply its folder."""
        return self.labelled_by == "unknown" and self.source != FOUND

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Selection:
    """Every condition that is given must hold."""

    ids: tuple[int, ...] | None = None
    label: str | None = None
    speaker: str | None = None
    device: str | None = None
    split: str | None = None
    flag: FlagFilter | None = None
    labelled_by: Labeller | None = None
    deleted: bool = False
    """Choose from the trash instead."""
    missing: bool = False
    """Choose from the samples whose files are missing instead, in the trash or not."""
