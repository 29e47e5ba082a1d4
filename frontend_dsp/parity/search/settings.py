"""A config as a plain dict, which a search can change thousands of times without checking every key."""

from collections.abc import Iterable, Mapping
from typing import Any

from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.settings import BOARD_ONLY_KEYS, KEYS, FrontEndConfig
from frontend_dsp.framing import Framing

Settings = dict[str, Any]

LEVEL_KEYS = ("input_scale", "spectrum_scale", "log", "dct_scale", "dct_gain", "c0_gain", "lifter", "output_scale")
"""These only scale or shift each coefficient, as long as no floor or limit is reached."""
FLOORS = ("log_offset", "log_floor")
NO_FLOOR = 1e-30
"""A config needs some floor, and no sound reaches this one."""
NORMALIZATION_KEYS = ("cmvn", "cmvn_scope", "cmvn_window", "cmvn_epsilon", "feature_mean", "feature_std")
LIMIT_KEYS = ("output_min", "output_max", "output_overflow")
# Keys that make one decision together. Any other key is a topic of its own.
_TOPICS = {
    "win_func": ("win_func", "window_periodic"),
    "preemphasis": ("preemphasis", "preemphasis_scope"),
    "input_limit": ("input_limit", "input_overflow"),
    "n_fft": ("n_fft", "truncate_frames"),
    "output_overflow": LIMIT_KEYS,
    "cmvn": NORMALIZATION_KEYS,
    "padding": ("padding", "window_position"),
}
_TOPIC_OF = {key: topic for topic, keys in _TOPICS.items() for key in keys}
_COUNTED = [name for name in KEYS if name not in (*BOARD_ONLY_KEYS, *MICRO_KEYS, "n_mfcc")]


def settings_of(config: FrontEndConfig) -> Settings:
    return {name: getattr(config, name) for name in (*KEYS, "preset")}


def unchecked(settings: Settings) -> FrontEndConfig:
    config = object.__new__(FrontEndConfig)
    config.__dict__.update(settings)
    return config


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A copy in which sizes that followed a changed one follow it still."""
    result = {**settings, **changes}
    if "frame_size" in changes:
        if settings["window_size"] == settings["frame_size"] and "window_size" not in changes:
            result["window_size"] = result["frame_size"]
        if result["frame_size"] > result["n_fft"] and not result["truncate_frames"]:
            result["n_fft"] = next_power_of_two(result["frame_size"])
    was_wrapping = settings["output_overflow"] == "wrap" and settings["output_min"] and settings["output_max"]
    if was_wrapping and changes.get("output_max") and "output_min" not in changes:
        result["output_min"] *= result["output_max"] / settings["output_max"]
    if result["n_dct"]:
        result["n_dct"] = result["n_mels"]
    return result


def changed_keys(settings: Settings, anchor: Settings) -> list[str]:
    """The keys that differ, other than those that merely follow another."""
    names = [name for name in _COUNTED if settings[name] != anchor[name]]
    follows = {
        "window_size": settings["window_size"] == settings["frame_size"]
        and anchor["window_size"] == anchor["frame_size"],
        "n_dct": bool(settings["n_dct"] and anchor["n_dct"]),
    }
    return [name for name in names if not follows.get(name)]


def changed_topics(settings: Settings, anchor: Settings) -> list[str]:
    return list(dict.fromkeys(_TOPIC_OF.get(name, name) for name in changed_keys(settings, anchor)))


def reverted(settings: Settings, anchor: Settings, topics: Iterable[str], *, whole_topics: bool = True) -> Settings:
    names = [name for topic in topics for name in _TOPICS.get(topic, (topic,))] if whole_topics else topics
    changes = {name: anchor[name] for name in names}
    if "window_size" in changes and anchor["window_size"] == anchor["frame_size"]:
        changes["window_size"] = changes.get("frame_size", settings["frame_size"])
    return changed(settings, changes)


def unlimited(settings: Settings) -> Settings:
    return {**settings, "output_min": None, "output_max": None, "output_overflow": "saturate"}


def first_sample(settings: Settings) -> int:
    return Framing.of(unchecked(settings)).start


def starting_at(settings: Settings, start: int) -> Settings:
    """With the `frame_offset` that makes the first frame start at sample `start`."""
    return {**settings, "frame_offset": settings["frame_offset"] + start - first_sample(settings)}


def overall_gain_key(settings: Settings) -> str:
    """The key that scales every feature, c0 included."""
    return "dct_gain" if settings["n_dct"] and settings["c0"] == "dct" else "output_scale"
