"""Where a search may start: every preset's conventions, at the config's sizes and at the usual ones."""

import itertools
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.presets import PRESETS, STATELESS_PRESETS
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.settings import BOARD_ONLY_KEYS, FrontEndConfig
from frontend_dsp.parity.search.normalizing import is_centred
from frontend_dsp.parity.search.settings import Settings, changed, settings_of

_SIZES = (
    *("sample_rate", "frame_size", "frame_step", "window_size", "n_fft", "truncate_frames"),
    *("n_mels", "fmin", "fmax", "n_dct", "n_mfcc", "deltas", "delta_method", "delta_width"),
)
_USUAL_FRAMES_MS = ((25, 10), (30, 10), (30, 20), (32, 16), (40, 20), (64, 10), (64, 20))
_ANY_SIZES = {"frame_size": 400, "frame_step": 160, "n_mels": 40, "win_func": "hanning", "use_tf_mel": True}


def with_preset(settings: Settings, preset: str) -> Settings:
    """The sizes of `settings` under another library's conventions."""
    conventions = _own(preset, FrontEndConfig.sample_rate)
    return {**settings_of(conventions), **{name: settings[name] for name in (*_SIZES, *BOARD_ONLY_KEYS)}}


def are_bands(features: Float64) -> bool:
    """Whether neighbours in `features` [clips, frames, values] move together, as a cepstrum's seldom do."""
    values = np.nan_to_num(features, posinf=0, neginf=0)
    values = values - values.mean(axis=1, keepdims=True)
    values /= np.sqrt(np.sum(values**2, axis=(0, 1))) + 1e-30
    return values.shape[2] > 3 and float(np.median(np.sum(values[..., 1:] * values[..., :-1], axis=(0, 1)))) > 0.6


def likely_presets(features: Float64) -> list[str]:
    """Those that could have made `features`, judged by their own statistics."""
    centred, bands = is_centred(features), are_bands(features)
    return [
        name
        for name, preset in STATELESS_PRESETS.items()
        if (centred or "cmvn" not in preset.settings) and (bands or preset.settings.get("n_dct") != 0)
    ]


def giving(start: Settings, *, bands: bool) -> Settings:
    """`start` with or without its DCT, and as many values a frame."""
    if bands == (not start["n_dct"]):
        return start
    bands_only = {"n_dct": 0, "n_mels": start["n_mfcc"], "first_coefficient": 0}
    return {**start, **(bands_only if bands else {"n_dct": start["n_mels"]})}


def at_usual_sizes(start: Settings) -> Iterator[Settings]:
    rate = start["sample_rate"]
    own = _own(start["preset"], rate)
    framings = [(start["frame_size"], start["frame_step"], start["n_fft"]), (own.frame_size, own.frame_step, own.n_fft)]
    for frame_ms, step_ms in _USUAL_FRAMES_MS:
        size = rate * frame_ms // 1000
        framings.append((size, rate * step_ms // 1000, own.n_fft if own.truncate_frames else next_power_of_two(size)))
    framings.append((start["frame_size"], start["frame_step"], own.n_fft))
    bands = [(start["n_mels"], start["fmin"], start["fmax"]), (own.n_mels, own.fmin, own.fmax)]
    bands += [(40, 20.0, min(4000.0, rate / 2)), (start["n_mels"], own.fmin, rate / 2)]
    for (size, step, n_fft), (n_mels, fmin, fmax) in itertools.product(dict.fromkeys(framings), dict.fromkeys(bands)):
        framing = {"frame_size": size, "frame_step": step, "n_fft": n_fft}
        framing["truncate_frames"] = n_fft < size or own.truncate_frames
        count = max(n_mels, start["n_mfcc"]) if start["n_dct"] else start["n_mfcc"]
        yield changed(start, {**framing, "window_size": size, "n_mels": count, "fmin": fmin, "fmax": fmax})


@lru_cache(maxsize=128)
def _own(preset: str, rate: int) -> FrontEndConfig:
    return make_config({"preset": preset, "sample_rate": rate, **_needed(preset)})


def _needed(name: str) -> Settings:
    """Values for the keys that the preset has no default for."""
    preset = PRESETS[name]
    if preset.reads_as_sdk:
        return _ANY_SIZES
    has_sizes = preset.frame_and_step_ms or preset.steps_per_frame or "frame_size" in preset.settings
    return {} if has_sizes else {key: _ANY_SIZES[key] for key in ("frame_size", "frame_step")}
