"""The differences between two configs that show in the features, as one cause for each stage."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from frontend_dsp.config import tables
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.evidence import clips_at, rms, snr_db
from frontend_dsp.parity.search.settings import changed_keys, reverted, settings_of
from frontend_dsp.parity.wording import POSITION_KEYS, board_remedy, observation

STAGES = (
    "input",
    "preemphasis",
    "framing",
    "window",
    "spectrum",
    "mel",
    "log",
    "dct",
    "lifter",
    "arithmetic",
    "layout",
)
GAIN_BEFORE_LOG = ("input", "window", "spectrum", "mel")
_GAIN_AFTER_LOG = ("log", "dct", "arithmetic")


@dataclass(frozen=True)
class Cause:
    stage: str
    """One of `STAGES`, or `unknown`."""
    message: str
    alternatives: tuple[str, ...] = ()
    """Other stages at which a fault would give the same numbers."""
    settings: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    """Config keys, as (the host's value, the other side's)."""
    on_board: str = ""
    on_host: str = ""
    snr_db: float | None = None
    """What this cause alone would leave of the agreement."""

    def to_json(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "message": self.message,
            "alternatives": list(self.alternatives),
            "settings": {
                name: {"host": _plain(ours), "other": _plain(theirs)} for name, (ours, theirs) in self.settings.items()
            },
            "on_board": self.on_board,
            "on_host": self.on_host,
            "snr_db": None if self.snr_db is None else round(self.snr_db, 1),
        }


def _plain(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    return "a table" if isinstance(value[0], tuple) else list(value)


def merged(causes: list[Cause]) -> list[Cause]:
    """One for each stage."""
    by_stage: dict[str, Cause] = {}
    for cause in causes:
        if earlier := by_stage.get(cause.stage):
            settings = {**earlier.settings, **cause.settings}
            cause = replace(
                earlier,
                message=f"{earlier.message} {cause.message}",
                settings=settings,
                on_board=f"{earlier.on_board} {cause.on_board}",
                on_host=_on_host(settings) if earlier.on_host and cause.on_host else "",
            )
        by_stage[cause.stage] = cause
    return list(by_stage.values())


def _on_host(settings: Mapping[str, tuple[Any, Any]]) -> str:
    stated = ", ".join(f'"{key}": {json.dumps(_plain(value))}' for key, (_, value) in settings.items())
    return f"Set {stated} in the config, and train on those features."


def causes_between(
    ours: FrontEndConfig,
    theirs: FrontEndConfig,
    clips: Float32,
    rate: int,
    *,
    subject: str,
    smallest: float,
    expected: FrontEndConfig | None = None,
    ignored: Collection[str] = (),
) -> list[Cause]:
    """A difference counts if undoing it moves the features of `clips` by an RMS above `smallest`.

    A value that `expected` has too is no fault, though it is not ours.
    """
    theirs = _in_our_dct_scale(ours, theirs)
    host, other = settings_of(ours), settings_of(theirs)
    keys = [key for key in changed_keys(other, host) if other[key] != getattr(expected or ours, key)]
    keys = [key for key in keys if key not in ignored]
    reproduced = _features(theirs, clips, rate)

    def effect(undone: list[str]) -> float:
        try:
            without = _features(FrontEndConfig(**reverted(other, host, undone, whole_topics=False)), clips, rate)
        except ConfigError:
            return np.inf
        count = min(without.shape[1], reproduced.shape[1])
        return rms(without[:, :count] - reproduced[:, :count]) if count else np.inf

    causes = []
    for stage in STAGES:
        in_stage = [key for key in keys if KEYS[key].stage == stage]
        if in_stage and (size := effect(in_stage)) > smallest:
            shown = [key for key in in_stage if effect([key]) > smallest] or in_stage
            alone = snr_db(rms(reproduced), size) if size < np.inf else None
            causes.append(
                cause_of(shown, ours, theirs, subject, alone, also=[key for key in in_stage if key != "bin_spacing"])
            )
    return causes


def _in_our_dct_scale(ours: FrontEndConfig, theirs: FrontEndConfig) -> FrontEndConfig:
    """Another DCT scale with another gain, as ODDA has, is one net factor."""
    differs_in_both = ours.dct_scale != theirs.dct_scale and ours.dct_gain != theirs.dct_gain
    if not (differs_in_both and theirs.n_dct > 1 and theirs.dct_type == 2 and theirs.dct_matrix is None):
        return theirs
    rescaled = theirs.replace(dct_scale=ours.dct_scale)
    first, rest = tables.scaled_dct(theirs)[:2, 0] / tables.scaled_dct(rescaled)[:2, 0]
    gains = {"dct_gain": theirs.dct_gain * rest, "c0_gain": theirs.c0_gain * first / rest}
    return rescaled.replace(**{name: float(f"{gain:.7g}") for name, gain in gains.items()})


def cause_of(
    keys: list[str],
    ours: FrontEndConfig,
    theirs: FrontEndConfig,
    subject: str,
    alone: float | None = None,
    also: list[str] | None = None,
) -> Cause:
    """`keys` are of one stage. `also` lists the keys to set on the host, if there are more."""
    stage = KEYS[keys[0]].stage
    first, *more = dict.fromkeys(observation(key, ours, theirs) for key in keys)
    settings = {key: (getattr(ours, key), getattr(theirs, key)) for key in also or keys}
    remedies = "; ".join(dict.fromkeys(board_remedy(key, ours, theirs) for key in keys))
    stages = dict.fromkeys(other for key in keys for other in _same_numbers(key, ours, theirs))
    return Cause(
        stage,
        f"{subject}'s {first}{''.join(f'; its {sentence}' for sentence in more)}.",
        tuple(other for other in stages if other != stage),
        settings,
        f"{remedies[0].upper()}{remedies[1:]}.",
        _on_host(settings),
        alone,
    )


def _same_numbers(key: str, ours: FrontEndConfig, theirs: FrontEndConfig) -> tuple[str, ...]:
    """A factor passes unchanged through every linear stage, so the features cannot show where it came in."""
    has_energy = theirs.n_dct > 0 and theirs.c0 != "dct"
    after_log = tuple(stage for stage in _GAIN_AFTER_LOG if theirs.n_dct or stage != "dct")
    if key in ("input_scale", "spectrum_scale"):
        return GAIN_BEFORE_LOG[: {"frame_energy": 1, "spectrum_energy": 3}[theirs.c0] if has_energy else 4]
    if key == "output_scale" or (key == "log" and "none" not in (ours.log, theirs.log)):
        return ("log", "arithmetic") if has_energy else after_log
    if key == "dct_gain" or (key == "dct_scale" and {ours.dct_scale, theirs.dct_scale} == {"tensorflow", "none"}):
        return () if has_energy else after_log
    if key == "log_floor" and theirs.log_floor > max(ours.log_floor, theirs.log_offset):
        return ("arithmetic",)  # Log-mel that saturates at the bottom.
    if key in ("feature_mean", "feature_std"):
        return ("dct", "lifter") if theirs.n_dct else ("mel",)
    if key in POSITION_KEYS:
        return ("input",) if key == "frame_offset" else ()
    if key in ("frame_size", "window_size"):
        return ("framing", "window")
    return {"assumed_sample_rate": ("mel",), "log_mel_limit": ("log",), "input_limit": ("arithmetic",)}.get(
        key, {"first_coefficient": ("layout",), "output_offset": () if theirs.n_dct else ("log",)}.get(key, ())
    )


def _features(config: FrontEndConfig, clips: Float32, rate: int) -> Float32:
    return FrontEnd(config).compute(clips_at(clips, rate, config.sample_rate))
