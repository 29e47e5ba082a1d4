"""What becomes of samples on their way into a front end, and of features on their way out."""

import numpy as np

from frontend_dsp.arrays import Float32, as_samples, to_int16
from frontend_dsp.config.settings import FrontEndConfig

BYTE_OFFSET = 128
_CAST_AS_OUTPUT = {
    "output_step": 1,
    "output_rounding": "floor",
    "output_min": -BYTE_OFFSET,
    "output_max": BYTE_OFFSET,
    "output_overflow": "wrap",
}


def received_samples(config: FrontEndConfig, signal: Float32) -> Float32:
    """`signal` after `swap_bytes` and `input_limit`."""
    if config.swap_bytes:
        signal = as_samples(to_int16(signal).byteswap(), ndim=signal.ndim)
    if config.input_limit is not None:
        signal = _confined(signal, -config.input_limit, config.input_limit, config.input_overflow)
    return signal


def formatted_output(config: FrontEndConfig, features: Float32) -> Float32:
    """`features` after the `output_` keys."""
    if config.output_scale != 1 or config.output_offset:
        features = features * np.float32(config.output_scale) + np.float32(config.output_offset)
    if config.output_step:
        steps = features / np.float32(config.output_step)
        features = (np.floor if config.output_rounding == "floor" else np.rint)(steps) * np.float32(config.output_step)
    if config.output_min is not None or config.output_max is not None:
        low = -np.inf if config.output_min is None else config.output_min
        high = np.inf if config.output_max is None else config.output_max
        features = _confined(features, low, high, config.output_overflow)
    return features


def after_byte_cast(config: FrontEndConfig, features: Float32) -> Float32:
    """What the board's network is given, still in the features' units: add `BYTE_OFFSET` for the bytes themselves."""
    if config.byte_cast == "none":
        return features
    return _confined(np.floor(features), -BYTE_OFFSET, BYTE_OFFSET, "wrap")


def including_byte_cast(config: FrontEndConfig) -> FrontEndConfig:
    """A config whose features are those of `after_byte_cast`, to train on."""
    return config if config.byte_cast == "none" else config.replace(**_CAST_AS_OUTPUT)


def before_byte_cast(config: FrontEndConfig, byte_cast: object) -> FrontEndConfig:
    """The reverse: what a board with that `byte_cast` must compute for its network to get `config`'s features."""
    if byte_cast != "floor_wrap" or any(getattr(config, key) != value for key, value in _CAST_AS_OUTPUT.items()):
        return config
    return config.replace(**{key: getattr(FrontEndConfig, key) for key in _CAST_AS_OUTPUT})


def _confined(values: Float32, low: float, high: float, overflow: str) -> Float32:
    if overflow == "saturate":
        return np.clip(values, np.float32(low), np.float32(high))
    if overflow == "top_to_min":
        return np.where(values >= np.float32(high), np.float32(low), np.maximum(values, np.float32(low)))
    span = np.float32(high - low)
    return (values - span * np.floor((values - np.float32(low)) / span)).astype(np.float32, copy=False)
