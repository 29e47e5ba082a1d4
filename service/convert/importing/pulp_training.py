"""The JSON that configures ETH's kws-on-pulp training, as a front end, an input scaling and labels."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from frontend_dsp import ConfigError, FrontEndConfig, make_config
from frontend_dsp.config.file import read_settings
from frontend_dsp.number_formats import BYTE_OFFSET
from service.convert.importing.describing import ImportOptions
from service.convert.importing.label_file import checked_labels
from service.errors import ModelError
from service.models.labels import SILENCE, UNKNOWN
from service.models.spec import describe_invalid

PULP_LIBROSA = {
    "preset": "librosa",
    "padding": "none",
    "window_position": "left",
    "mel_scale": "htk",
    "mel_norm": "none",
    "log": "natural",
    "log_offset": 1e-6,
    "log_floor": 0,
    "top_db": None,
    "dct_scale": "tensorflow",
}
"""That training calls librosa so as to imitate TensorFlow, which leaves little of librosa's defaults."""

_BRANCHES: dict[str, dict[str, Any]] = {
    "pytorch": {"preset": "torchaudio_log", "n_fft": 1024},
    "tensorflow": {"preset": "tensorflow", "n_fft": 1024},
    "librosa": {**PULP_LIBROSA, "frame_size": 640, "frame_step": 320, "n_fft": 640},
}
_SECTIONS = ("environment_parameters", "experimental_parameters", "training_parameters", "preprocessing_parameters")
_USUAL_BANDS = 40


def _library_name(value: Any) -> str:
    name = str(value).strip().lower()
    return "pytorch" if name in ("torch", "torchaudio") else name


class _Preprocessing(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    library: Annotated[Literal["pytorch", "tensorflow", "librosa"], BeforeValidator(_library_name)]
    sample_rate: int = Field(gt=0, le=192_000)
    clip_duration_ms: float = Field(gt=0, le=30_000)
    window_size_ms: float = Field(gt=0, le=30_000)
    window_stride_ms: float = Field(gt=0, le=30_000)
    feature_bin_count: int
    n_mels: int = _USUAL_BANDS

    def samples(self, milliseconds: float) -> int:
        return int(self.sample_rate * milliseconds / 1000)


@dataclass(frozen=True)
class PulpTraining:
    path: Path
    config: FrontEndConfig
    clip_ms: float
    words: list[str] | None
    """None where the training picks them from its dataset."""
    notes: tuple[str, ...]

    def labels(self, n_outputs: int) -> tuple[str, ...]:
        """Some tasks put silence and unknown before the words; the number of outputs tells which."""
        if self.words is None:
            raise ModelError(f"{self.path} lists no words for its task; give --labels too")
        if n_outputs - len(self.words) not in (0, 2):
            raise ModelError(
                f"it has {n_outputs} outputs, but the task in {self.path} has {len(self.words)} words; "
                "give the JSON that this model was trained with, or --labels"
            )
        return checked_labels([SILENCE, UNKNOWN, *self.words][-n_outputs:], n_outputs, self.path)

    def completing(self, given: ImportOptions) -> ImportOptions:
        """The training adds 128 and clamps to a byte; a stated scale divides the result."""
        given = dataclasses.replace(given, clip_ms=given.clip_ms or self.clip_ms)
        if given.input_zero_point is not None:
            return given
        scale = given.input_scale or 1
        return dataclasses.replace(given, input_zero_point=BYTE_OFFSET / scale, clamp=given.clamp or (0, 255 / scale))


def read_pulp_training(path: Path) -> PulpTraining:
    sections = _lower_keys(read_settings(path))
    if not isinstance(sections.get("preprocessing_parameters"), dict):
        raise ModelError(
            f'{path} has no "preprocessing_parameters"; --from-pulp takes the training\'s JSON, such as '
            "quantization/example.json, and an MfccConfig.json goes to --config"
        )
    # Revisions move the task and its words between sections.
    stated: dict[str, Any] = {}
    for name in _SECTIONS:
        stated |= _lower_keys(sections[name]) if isinstance(sections.get(name), dict) else {}
    try:
        how = _Preprocessing(**stated)
        config = make_config(_front_end_settings(how, _text(stated, "keywords_dataset")))
    except ValidationError as error:
        raise ModelError(f"{path}: mend its preprocessing_parameters: {describe_invalid(error.errors())}") from None
    except ConfigError as error:
        raise ModelError(f"{path} describes no usable front end: {error}") from None
    notes = list(config.warnings)
    if how.library != "pytorch" and how.n_mels != _USUAL_BANDS:
        notes.append(
            f"some revisions of the {how.library} branch use {_USUAL_BANDS} bands whatever n_mels says; "
            f"{how.n_mels} are taken here, so confirm that with --check"
        )
    return PulpTraining(path, config, how.clip_duration_ms, _words(stated, path), tuple(notes))


def _front_end_settings(how: _Preprocessing, dataset: str) -> dict[str, Any]:
    settings = {
        "sample_rate": how.sample_rate,
        "frame_size": how.samples(how.window_size_ms),
        "frame_step": how.samples(how.window_stride_ms),
        "n_mels": how.n_mels,
        "fmin": 20,
        "fmax": 4000,
        "n_mfcc": how.feature_bin_count,
        **_BRANCHES[how.library],
    }
    if how.library == "pytorch" and dataset == "mswc":
        settings["n_fft"] = 2048
    # Every branch passes the clip's length where its library wants the rate.
    if (clip_samples := how.samples(how.clip_duration_ms)) != how.sample_rate:
        settings["assumed_sample_rate"] = clip_samples
    return settings


def _words(stated: dict[str, Any], path: Path) -> list[str] | None:
    task = _text(stated, "task")
    # The second spelling is example.json's own, for its 35 words.
    for key in (f"wanted_words_{task}", f"wanted_words{task}", "wanted_words"):
        if (words := stated.get(key)) is not None:
            if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
                raise ModelError(f'{path}: {key[:80]} must be a list of words, such as ["yes", "no"]')
            return words
    return None


def _text(stated: dict[str, Any], key: str) -> str:
    return str(stated.get(key, "")).strip().lower()


def _lower_keys(section: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in section.items()}
