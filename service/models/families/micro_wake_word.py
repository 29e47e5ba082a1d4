"""microWakeWord's manifest: a JSON file beside the network, with its word, averaging and cutoff."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, Field, StringConstraints, ValidationError

from frontend_dsp import KwscopeError, make_config
from frontend_dsp.framing import Framing
from frontend_dsp.text_files import read_text
from service.errors import ModelError
from service.models.families.stated import stated_input, stated_output
from service.models.spec import StatefulSpec, checked, describe_invalid
from service.models.stateful import frames_in_a_call
from service.models.tflite.network import LiteNetwork

MAX_MANIFEST_BYTES = 100_000
_NEWEST_VERSION = 2
_VERSION_1_STEP_MS = 20
_CLIP_SECONDS = 2

_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]


class _Kind(BaseModel):
    type: Literal["micro"]
    version: int = Field(ge=1)


class _Settings(BaseModel):
    probability_cutoff: float = Field(gt=0, le=1)
    window: int = Field(
        ge=1, le=100, validation_alias=AliasChoices("sliding_window_size", "sliding_window_average_size")
    )
    feature_step_size: int | None = Field(default=None, ge=1, le=30)


class Manifest(_Kind):
    wake_word: _Text
    model: _Text
    micro: _Settings

    def network_path(self, folder: Path) -> Path:
        """ESPHome also takes an address there, and keeps the download beside the manifest."""
        return folder / (self.model.rpartition("/")[2] if "://" in self.model else self.model)


def parse_manifest(text: str) -> Manifest:
    try:
        if (version := _Kind.model_validate_json(text).version) > _NEWEST_VERSION:
            raise ModelError(f"it is a manifest of version {version}, and this kwscope reads 1 and 2; upgrade kwscope")
        manifest = Manifest.model_validate_json(text)
    except ValidationError as error:
        raise ModelError(
            f"it is not a microWakeWord manifest ({describe_invalid(error.errors()[:3])}); download it again, or if it "
            "is a front end's settings, give it as --config"
        ) from None
    if version > 1 and manifest.micro.feature_step_size is None:
        raise ModelError("it lacks micro.feature_step_size, which version 2 must have; add the training's, usually 10")
    return manifest


def read_manifest(path: Path) -> Manifest:
    return parse_manifest(read_text(path, limit=MAX_MANIFEST_BYTES, what="manifest"))


def manifest_beside(network: Path) -> Manifest | None:
    """The one of the same name, if it is this file's. Any other JSON there is passed over."""
    path = network.with_suffix(".json")
    try:
        text = read_text(path, limit=MAX_MANIFEST_BYTES, what="manifest")
        _Kind.model_validate_json(text)
    except (KwscopeError, ValidationError):
        return None
    try:
        manifest = parse_manifest(text)
    except ModelError as error:
        raise ModelError(f"{path.name} lies beside it, but {error}") from None
    return manifest if manifest.network_path(network.parent).name.lower() == network.name.lower() else None


def manifest_spec(manifest: Manifest, network: LiteNetwork) -> StatefulSpec:
    if not network.has_state:
        raise ModelError(f"{manifest.model} keeps no state; microWakeWord's manifest needs the streaming export")
    step_ms = manifest.micro.feature_step_size or _VERSION_1_STEP_MS
    config = make_config({"preset": "micro_wake_word"})
    config = config.replace(frame_step=step_ms * config.sample_rate // 1000)
    step_frames, clip_samples = frames_in_a_call(network.input_shape, config), _CLIP_SECONDS * config.sample_rate
    return checked(
        StatefulSpec,
        frontend=config,
        clip_samples=clip_samples,
        frames=Framing.of(config).count(clip_samples),
        step_frames=step_frames,
        labels=(manifest.wake_word,),
        input=stated_input(network, config),
        output=stated_output(network),
        detector={
            "threshold": manifest.micro.probability_cutoff,
            "smoothing_ms": manifest.micro.window * step_frames * step_ms,
        },
    )
