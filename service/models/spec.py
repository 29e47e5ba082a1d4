"""The description that a model file carries in its metadata."""

import json
from abc import abstractmethod
from typing import Annotated, Any, Literal, Self, SupportsFloat, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from frontend_dsp import ConfigError, FrontEndConfig, KwscopeError, make_config
from frontend_dsp.arrays import Float32
from frontend_dsp.framing import Framing
from service.errors import ModelError
from service.models.labels import UNKNOWN, is_keyword, label_key

METADATA_KEY = "kwscope"
WAVEFORM_KEY = "kwscope_waveform"
FORMAT_VERSION = 1
MAX_CLIP_SECONDS = 30
MAX_FEATURES = 1_000_000
MAX_LABELS = 10_000
DECISION_SECONDS = 0.04
_STORED = "read from a file"

Threshold = Annotated[float, Field(gt=0, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Layout = Literal["time_major", "coefficient_major"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _skip_later_fields(cls, fields: Any, info: ValidationInfo) -> Any:
        """In code an unknown field is a slip. In a file it is a later release's, which this one can do without."""
        if info.context == _STORED and isinstance(fields, dict):
            return {name: value for name, value in fields.items() if name in cls.model_fields}
        return fields


class InputSpec(_Part):
    """The tensor is `feature / scale + zero_point`, then clamped, then rounded."""

    layout: Layout = "time_major"
    scale: float = Field(default=1.0, gt=0)
    zero_point: float = 0.0
    clamp: tuple[float, float] | None = None
    rounding: Literal["none", "nearest", "floor"] = "none"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.clamp and self.clamp[0] >= self.clamp[1]:
            raise ValueError("the clamp's low end must be below its high end")
        return self


class OutputSpec(_Part):
    """The real output is `(raw - zero_point) * scale`."""

    kind: Literal["logits", "probabilities"] = "logits"
    scale: float = Field(default=1.0, gt=0)
    zero_point: float = 0.0


class DetectorSettings(_Part):
    threshold: Threshold = 0.8
    thresholds: dict[str, Threshold] = {}
    """For the keywords that have their own."""
    smoothing_ms: int = Field(default=200, ge=0, le=5000)
    quick_ms: int = Field(default=0, ge=0, le=5000)
    """A second, shorter average, on which a sure word fires sooner; 0 for none."""
    quick_doubt: float = Field(default=0.08, gt=0, le=1)
    """That average must come this many times as close to 1 as the threshold is."""
    pooling: float = Field(default=0, ge=0, le=1)
    """The share of the other keywords' averages that counts toward the leading one."""
    word_gap_ms: int = Field(default=400, ge=0, le=60_000)
    """The least time between two different keywords."""
    repeat_gap_ms: int = Field(default=800, ge=0, le=60_000)
    """The least time between two events of one keyword."""

    def threshold_of(self, label: str) -> float:
        return self.thresholds.get(label, self.threshold)

    def with_threshold(self, threshold: float) -> Self:
        """A copy with one threshold for every keyword."""
        if not (isinstance(threshold, SupportsFloat) and 0 < threshold <= 1):
            raise KwscopeError(f"a threshold must be above 0 and at most 1, not {threshold!r}")
        return self.model_copy(update={"threshold": threshold, "thresholds": {}})

    def waiting_at_most(self, wait_ms: int | None) -> Self:
        """With both gaps cut to `wait_ms`, if there is one."""
        if wait_ms is None:
            return self
        gaps = {"word_gap_ms": min(self.word_gap_ms, wait_ms), "repeat_gap_ms": min(self.repeat_gap_ms, wait_ms)}
        return self.model_copy(update=gaps)


class Sensitivity(_Part):
    thresholds: dict[str, Threshold]
    caught: dict[str, Share]
    """By room."""
    false_alarms_per_hour: float = Field(ge=0)
    false_alarms_at_most: float = Field(ge=0)
    """The top of that rate's 95% interval."""


class RoomFigures(_Part):
    """What `calibrate --rooms` measured. It holds for these weights and these detector settings alone."""

    sensitivities: dict[str, Sensitivity]
    """Cautious, normal and eager."""
    caught_in_crowd: tuple[tuple[float, Share], ...]
    """By the dB that words stand above the crowd, rising."""
    least_margin_db: float | None
    """Below this, a crowd costs over a quarter of the words that are caught in quiet. None if it always does."""


def _front_end(value: Any) -> FrontEndConfig:
    if isinstance(value, FrontEndConfig):
        return value
    if not isinstance(value, dict) or any(name.strip().lower().endswith("_file") for name in value):
        raise ValueError("must be an object of settings that names no other file")
    return make_config(value)


class ListeningSpec(_Part):
    """What every kind of model says of itself: enough to listen with it."""

    clip_samples: int = Field(gt=0)
    """The audio that one score judges; for a model with state, the most that a keyword takes."""
    lead_samples: int = Field(default=0, ge=0)
    """Silence that goes before a recorded clip, where words are judged at the end of a longer window."""
    labels: tuple[str, ...] = Field(min_length=1, max_length=MAX_LABELS)
    phrases: tuple[str, ...] = ()
    """The last labels, if they were taught from a few recordings. Each scores only at the moment that it ends."""
    detector: DetectorSettings = DetectorSettings()
    speech_peak_db: float | None = None
    """The usual peak of a training clip in dBFS, where it is known."""
    rooms: RoomFigures | None = None
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_clip_and_labels(self) -> Self:
        if self.clip_samples > MAX_CLIP_SECONDS * self.sample_rate:
            raise ValueError(f"the clip is longer than the limit of {MAX_CLIP_SECONDS} s")
        if len(set(map(label_key, self.labels))) < len(self.labels):
            raise ValueError("a label occurs twice")
        if self.lead_samples >= self.clip_samples:
            raise ValueError("the lead is as long as the clip")
        if not set(self.phrases) <= set(self.labels):
            raise ValueError("a taught phrase is not among the labels")
        return self

    @property
    @abstractmethod
    def sample_rate(self) -> int: ...

    @property
    @abstractmethod
    def hop_samples(self) -> int:
        """Between one score and the next."""

    @property
    def word_samples(self) -> int:
        """How much of a recorded clip one score judges."""
        return self.clip_samples - self.lead_samples

    @property
    def keywords(self) -> list[str]:
        return [label for label in self.labels if is_keyword(label)]

    @property
    def classes(self) -> tuple[str, ...]:
        """What a clip can be judged as: the labels, and unknown after a lone one."""
        return (*self.labels, UNKNOWN) if len(self.labels) == 1 else self.labels

    def verdicts(self, scores: Float32) -> NDArray[np.int64]:
        """Each clip's place in `classes`, for scores [clips, labels]. A lone word must reach its threshold."""
        if len(self.labels) > 1:
            return scores.argmax(axis=1)
        return (scores[:, 0] < self.detector.threshold_of(self.labels[0])).astype(np.int64)

    @property
    def frontend_summary(self) -> str:
        return f"raw audio, {self.sample_rate} Hz"

    def with_changes(self, **changes: Any) -> Self:
        """Other detector settings or labels void the figures in `rooms`."""
        voided = {"rooms": None} if changes.keys() & {"detector", "labels"} else {}
        return checked(type(self), **{**dict(self), **voided, **changes})


class NetworkSpec(ListeningSpec):
    """What a model file stores. Each kind has the oldest format version whose readers can run it."""

    format_version: int = FORMAT_VERSION
    input: InputSpec = InputSpec()
    output: OutputSpec = OutputSpec()

    @classmethod
    def from_json(cls, text: str) -> Self:
        if not isinstance(spec := read_spec(text), cls):
            raise ModelError("it is another kind of model than this takes; open it with kwscope.load_model")
        return spec


class ModelSpec(NetworkSpec):
    """A model that judges a window of features."""

    frontend: Annotated[FrontEndConfig, PlainValidator(_front_end), PlainSerializer(FrontEndConfig.to_dict)]
    """The front end that the model was trained with."""
    frames: int = Field(gt=0)
    """How many of the clip's frames, from the first, the model takes."""
    ties: tuple[dict[str, Any], ...] = ()
    """Other front ends that `model identify` could not tell from this one, as the keys of a config file."""
    training: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.frames * self.frontend.n_features > MAX_FEATURES:
            raise ValueError(f"the input is larger than the limit of {MAX_FEATURES:,} values")
        available = Framing.of(self.frontend).count(self.clip_samples)
        if self.frames > available:
            raise ValueError(f"the model takes {self.frames} frames, but its clip gives {available}")
        return self

    @property
    def sample_rate(self) -> int:
        return self.frontend.sample_rate

    @property
    def frontend_summary(self) -> str:
        return self.frontend.summary()

    @property
    def hop_frames(self) -> int:
        """Frames between live decisions: as many as fit in 40 ms."""
        return max(1, round(DECISION_SECONDS * self.frontend.sample_rate) // self.frontend.frame_step)

    @property
    def hop_samples(self) -> int:
        return self.hop_frames * self.frontend.frame_step


class StatefulSpec(ModelSpec):
    """A network that takes a few frames a call and remembers the earlier ones. `frames` are those of one clip."""

    format_version: int = 2
    kind: Literal["stateful"] = "stateful"
    step_frames: int = Field(gt=0)

    @model_validator(mode="after")
    def _check_step(self) -> Self:
        if self.step_frames > self.frames:
            raise ValueError(f"a call takes {self.step_frames} frames, but the clip has {self.frames}")
        return self

    @property
    def hop_frames(self) -> int:
        return self.step_frames


class WaveformSpec(NetworkSpec):
    """A network that takes audio: a whole clip a call, or `step_samples` if it remembers the earlier ones."""

    format_version: int = 2
    kind: Literal["waveform"] = "waveform"
    rate: int = Field(ge=1000, le=192_000)
    step_samples: int | None = Field(default=None, gt=0, le=MAX_FEATURES)

    @property
    def sample_rate(self) -> int:
        return self.rate

    @property
    def hop_samples(self) -> int:
        return self.step_samples or round(DECISION_SECONDS * self.rate)


class OpenWakeWordSpec(NetworkSpec):
    """A word's graph that reads the embeddings of openWakeWord's two shared graphs."""

    format_version: int = 2
    kind: Literal["openwakeword"] = "openwakeword"

    @property
    def sample_rate(self) -> int:
        return 16_000

    @property
    def hop_samples(self) -> int:
        return 1280

    @property
    def frontend_summary(self) -> str:
        return "openWakeWord, 16 kHz, mel spectrogram, embedding"


_KINDS: dict[tuple[int, str], type[NetworkSpec]] = {
    (FORMAT_VERSION, ""): ModelSpec,
    (2, "stateful"): StatefulSpec,
    (2, "waveform"): WaveformSpec,
    (2, "openwakeword"): OpenWakeWordSpec,
}


def read_spec(text: str | bytes) -> NetworkSpec:
    """A stored description, of whichever kind it says that it is."""
    try:
        fields = json.loads(text)
        version = fields["format_version"]
        kind = fields.get("kind", "") if version != FORMAT_VERSION else ""
        spec = _KINDS.get((version, kind))
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ModelError("its kwscope description is damaged; import the original file again") from None
    if spec is None:
        raise ModelError(f"its format (version {version!s:.20}) is a newer kwscope's than this one; upgrade kwscope")
    return _validated(spec, fields, _STORED)


Part = TypeVar("Part", bound=_Part)


def checked(part: type[Part], /, **fields: Any) -> Part:
    """Build a description or a part of one, raising `ModelError` rather than pydantic's error."""
    return _validated(part, fields, None)


def _validated(part: type[Part], fields: dict[str, Any], context: str | None) -> Part:
    try:
        return part.model_validate(fields, context=context)
    except ValidationError as error:
        raise ModelError(f"its description is not valid: {describe_invalid(error.errors())}") from None
    except ConfigError as error:
        raise ModelError(f"its front end is not valid: {error}") from None


def describe_invalid(errors: Any) -> str:
    """pydantic's errors as one line."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")]))
        for error in errors
    )
