"""The front end that Silicon Labs' MLTK describes in a model's parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from frontend_dsp.config.keys import quote
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError

_BANDS = {
    "sample_rate": "fe.sample_rate_hz",
    "n_mels": "fe.filterbank_n_channels",
    "fmin": "fe.filterbank_lower_band_limit",
    "fmax": "fe.filterbank_upper_band_limit",
}
# By the switch that makes them count.
_SWITCHED = {
    "fe.noise_reduction_enable": {
        "noise_smoothing_bits": "fe.noise_reduction_smoothing_bits",
        "noise_even_smoothing": "fe.noise_reduction_even_smoothing",
        "noise_odd_smoothing": "fe.noise_reduction_odd_smoothing",
        "noise_min_signal": "fe.noise_reduction_min_signal_remaining",
    },
    "fe.pcan_enable": {
        "pcan_strength": "fe.pcan_strength",
        "pcan_offset": "fe.pcan_offset",
        "pcan_gain_bits": "fe.pcan_gain_bits",
    },
    "fe.log_scale_enable": {"log_shift": "fe.log_scale_shift"},
    "fe.dc_notch_filter_enable": {"dc_notch": "fe.dc_notch_filter_coefficient"},
}
_LARGEST_VALUE = 1e9
# Older models lack these, and MLTK's firmware takes them as off.
_OPTIONAL = (
    *("fe.dc_notch_filter_enable", "fe.quantize_dynamic_scale_enable"),
    *("samplewise_norm.rescale", "samplewise_norm.mean_and_std"),
)


def mltk_config(parameters: Mapping[str, object], *, int8: bool = True) -> FrontEndConfig:
    """The front end of a model's `parameters`. Its features are the input tensor's own values, `int8` or not.

    Activity detection only spares a board some inferences, and `volume_gain` belongs to its microphone.
    """
    rate = _number(parameters, "fe.sample_rate_hz")
    settings: dict[str, Any] = {
        "preset": "micro_speech",
        "table_precision": "mixed",
        "frame_size": _number(parameters, "fe.window_size_ms") * rate // 1000,
        "frame_step": _number(parameters, "fe.window_step_ms") * rate // 1000,
        "noise_reduction": bool(_number(parameters, "fe.noise_reduction_enable")),
        "pcan": bool(_number(parameters, "fe.pcan_enable")),
        "log": "natural" if _number(parameters, "fe.log_scale_enable") else "none",
    }
    for names in (_BANDS, *(names for switch, names in _SWITCHED.items() if _number(parameters, switch))):
        settings |= {ours: _number(parameters, theirs) for ours, theirs in names.items()}
    settings |= _int8_output(parameters) if int8 else _wide_output(parameters)
    try:
        return make_config(settings)
    except ConfigError as error:
        raise ConfigError(*(f"in the model's MLTK parameters, {problem}" for problem in error.problems)) from None


def _int8_output(parameters: Mapping[str, object]) -> dict[str, Any]:
    if not _number(parameters, "fe.quantize_dynamic_scale_enable"):
        return {"micro_output": "int8"}
    return {
        "micro_output": "int8_dynamic",
        "dynamic_range_db": _number(parameters, "fe.quantize_dynamic_scale_range_db"),
        "log_shift": _number(parameters, "fe.log_scale_shift"),
    }


def _wide_output(parameters: Mapping[str, object]) -> dict[str, Any]:
    if factor := _number(parameters, "samplewise_norm.rescale"):
        return {"micro_output": "raw", "output_scale": factor}
    return {"micro_output": "standardized" if _number(parameters, "samplewise_norm.mean_and_std") else "raw"}


def _number(parameters: Mapping[str, object], name: str) -> float:
    value = parameters.get(name, 0 if name in _OPTIONAL else None)
    if value is None:
        raise ConfigError(f"the model's MLTK parameters lack {name}; export it again, or give a config")
    if (
        not isinstance(value, int | float | np.integer | np.floating | np.bool_)
        or not -_LARGEST_VALUE <= value <= _LARGEST_VALUE
    ):
        raise ConfigError(f"the model's MLTK parameter {name} is {quote(value)}, but must be a number; is it damaged?")
    # The shortest decimal of a float32, so that 0.4 does not read 0.4000000059604645.
    return float(str(np.float32(value)))
