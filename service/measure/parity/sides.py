"""The other side of a comparison: a board, a dump, a board's config or a library, with the audio that it was given."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from frontend_dsp import ConfigError, FrontEndConfig, board_caveats, board_front_end, make_config
from frontend_dsp.arrays import Float32
from frontend_dsp.config.file import read_settings
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.settings import KEYS
from frontend_dsp.framing import Framing
from frontend_dsp.parity import Dump, Units
from frontend_dsp.parity.evidence import clips_at
from frontend_dsp.parity.search.settings import settings_of
from frontend_dsp.parity.search.starts import with_preset
from mcu_bridge import BoardError, Connection, Mode, Output
from service.measure.parity.libraries import library_features

_STAGES = {"spectrum": Output.SPECTRUM, "mel": Output.MEL, "log_mel": Output.LOG_MEL}
# A spectrum is a dozen times the size of all else together.
_BAUD_FOR_SPECTRA = 460_800


@dataclass(frozen=True)
class Side:
    name: str
    subject: str
    """What a sentence calls it."""
    audio: Float32
    """[clips, samples] at the host's rate."""
    features: np.ndarray
    """With a leading axis for the clips."""
    stages: dict[str, Float32] = field(default_factory=dict)
    arithmetic: dict[str, Any] = field(default_factory=dict)
    """`dtype` and `norm`, where it states them."""
    stated: FrontEndConfig | None = None
    """What it says that it computes. This is checked, never believed."""
    units: Units | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_emulated: bool = False
    """Whether the features were computed here from `stated`, which is then exact."""


def board_side(connection: Connection, config: FrontEndConfig, probes: Float32) -> Side:
    hello = connection.wait_for_hello()
    if Mode.CLIP not in hello.modes or Output.FEATURES not in hello.outputs:
        raise BoardError("this firmware sends no features for a clip; give its link a features callback, or use a dump")
    audio = probes[:, : hello.clip_samples * config.sample_rate // hello.sample_rate]
    stages = {name: kind for name, kind in _STAGES.items() if kind in hello.outputs}
    if connection.settings.baud < _BAUD_FOR_SPECTRA:
        stages.pop("spectrum", None)
    outputs = Output(Output.FEATURES + sum(stages.values()))
    sent = clips_at(audio, config.sample_rate, hello.sample_rate)[:, : hello.clip_samples]
    answers = [connection.run_clip(clip, outputs).tensors for clip in sent]
    if any(len({answer[kind].shape for answer in answers}) > 1 for kind in outputs):
        raise BoardError("the board's tensors change shape from one clip to the next; mend its firmware")

    said = {}
    for name in hello.front_end.keys() & KEYS.keys():
        with contextlib.suppress(ValueError):
            said[name] = KEYS[name].parse(hello.front_end[name])
    stated = None
    with contextlib.suppress(ConfigError):
        stated = config.replace(**{**said, "sample_rate": hello.sample_rate})
    return Side(
        hello.name or connection.settings.address,
        "The board",
        audio,
        np.stack([answer[Output.FEATURES] for answer in answers]),
        {name: np.stack([answer[kind] for answer in answers]) for name, kind in stages.items()},
        {name: said[name] for name in ("dtype", "norm") if name in said},
        stated,
        notes=("The board is virtual: a simulation, not a device.",) * hello.virtual,
    )


def dump_side(name: str, audio: Float32, dump: Dump, units: Units | None = None) -> Side:
    return Side(
        name, "The board", audio[None], dump.values[None], units=units, notes=dump.notes, warnings=dump.warnings
    )


def expected_size(config: FrontEndConfig, audio: Float32) -> int:
    return Framing.of(config).count(len(audio)) * config.n_features


def config_side(name: str, board: FrontEndConfig, config: FrontEndConfig, probes: Float32) -> Side:
    features = board_front_end(board).batch(clips_at(probes, config.sample_rate, board.sample_rate))
    notes = ("No board ran: its features are emulated from its config.", *(f"{text}." for text in board_caveats(board)))
    arithmetic = {"dtype": board.dtype, "norm": board.norm}
    return Side(name, "The board", probes, features, arithmetic=arithmetic, stated=board, notes=notes, is_emulated=True)


def load_board_config(path: Path, preset: str | None) -> FrontEndConfig:
    """A board's file, read under `preset` if one is given. A preset's own dtype is built into its firmware."""
    settings = read_settings(path)
    if preset:
        own = PRESETS[preset].settings if preset in PRESETS else {}
        fixed = {"preset": preset, **({"dtype": own["dtype"]} if "dtype" in own else {})}
        settings = {name: value for name, value in settings.items() if name.strip().lower() not in fixed} | fixed
    try:
        return make_config(settings, folder=path.parent)
    except ConfigError as error:
        raise ConfigError(*(f"{path}: {problem}" for problem in error.problems)) from None


def library_side(name: str, config: FrontEndConfig, probes: Float32) -> Side:
    features, stated = library_features(name, config, probes), None
    with contextlib.suppress(ConfigError):
        stated = FrontEndConfig(**{**with_preset(settings_of(config), name), "dtype": "float32"})
    return Side(name, "The library", probes, features, arithmetic={"dtype": "float32"}, stated=stated)
