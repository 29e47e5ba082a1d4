import numpy as np
import pytest

from frontend_dsp import ConfigError, FrontEnd
from frontend_dsp.micro.mltk import mltk_config
from tests.rigs.micro import micro, speech

PARAMETERS = {
    "classes": ["up", "_unknown_"],
    "fe.sample_rate_hz": 8000,
    "fe.window_size_ms": 32,
    "fe.window_step_ms": 16,
    "fe.filterbank_n_channels": 24,
    "fe.filterbank_lower_band_limit": 100.0,
    "fe.filterbank_upper_band_limit": 3999.0,
    "fe.noise_reduction_enable": True,
    "fe.noise_reduction_smoothing_bits": 5,
    "fe.noise_reduction_even_smoothing": float(np.float32(0.004)),
    "fe.noise_reduction_odd_smoothing": float(np.float32(0.006)),
    "fe.noise_reduction_min_signal_remaining": float(np.float32(0.4)),
    "fe.pcan_enable": False,
    "fe.pcan_gain_bits": 0,
    "fe.log_scale_enable": True,
    "fe.log_scale_shift": 6,
}


def test_an_older_model_has_no_notch_and_a_fixed_int8_scale():
    sizes = {"sample_rate": 8000, "frame_size": 256, "frame_step": 128, "n_mels": 24, "fmin": 100, "fmax": 3999}
    noise = {"noise_even_smoothing": 0.004, "noise_odd_smoothing": 0.006, "noise_min_signal": 0.4}
    assert mltk_config(PARAMETERS) == micro(
        **sizes, **noise, noise_smoothing_bits=5, pcan=False, table_precision="mixed", micro_output="int8"
    )


def test_the_notch_and_the_dynamic_range_are_read():
    notch = {"fe.dc_notch_filter_enable": True, "fe.dc_notch_filter_coefficient": 0.9}
    dynamic = {"fe.quantize_dynamic_scale_enable": True, "fe.quantize_dynamic_scale_range_db": 30.0}
    config = mltk_config(PARAMETERS | notch | dynamic)
    assert (config.dc_notch, config.micro_output, config.dynamic_range_db) == (0.9, "int8_dynamic", 30)


def test_a_float_input_is_raw_rescaled_or_standardised():
    def features(more):
        return FrontEnd(mltk_config(PARAMETERS | more, int8=False)).clip(speech(1))

    raw = features({})
    assert raw.max() > 300
    assert np.array_equal(features({"samplewise_norm.rescale": 0.25}), raw / 4)
    assert np.allclose(features({"samplewise_norm.mean_and_std": True}), (raw - raw.mean()) / raw.std(), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("fe.window_size_ms", None, "lack fe.window_size_ms"),
        ("fe.window_size_ms", "30", "must be a number"),
        ("fe.sample_rate_hz", float("nan"), "must be a number"),
        ("fe.filterbank_n_channels", 10**6, "MLTK parameters, n_mels is"),
        ("fe.window_step_ms", 0, "MLTK parameters, frame_step is"),
    ],
)
def test_damaged_parameters_are_named(name, value, message):
    with pytest.raises(ConfigError, match=message):
        mltk_config(PARAMETERS | {name: value})
