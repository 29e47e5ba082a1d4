import ast

import numpy as np
import pytest

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.arrays import to_int16
from frontend_dsp.config.presets import STATELESS_PRESETS
from frontend_dsp.export.python_module import python_module
from tests.rigs.signals import snr_db

SIZES = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 26, "n_dct": 26, "n_mfcc": 13}
CONFIGS = {preset: {"preset": preset, **SIZES} for preset in STATELESS_PRESETS} | {
    "log-mel": {**SIZES, "preset": "librosa", "n_dct": 0, "n_mfcc": 26, "frame_offset": -70, "log_mel_limit": 20},
    "truncated": {**SIZES, "preset": "kaldi", "n_fft": 256, "truncate_frames": True, "peak_normalize": "abs"},
    "faulty input": {**SIZES, "preset": "tensorflow", "swap_bytes": True, "input_limit": 0.3, "log": "none"},
    "bytes": {
        **SIZES,
        **{"preset": "tensorflow", "output_scale": 9, "output_offset": 3.5, "output_step": 1},
        **{"output_rounding": "floor", "output_min": -16, "output_max": 16, "output_overflow": "wrap"},
    },
}


@pytest.mark.parametrize("name", CONFIGS)
def test_the_file_computes_what_kwscope_does_with_numpy_and_python_36_syntax(name):
    config, module = make_config(CONFIGS[name]), {}
    tree = ast.parse(python_module(config), feature_version=(3, 6))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports == ["import numpy as np"]
    exec(compile(tree, "kws_features.py", "exec"), module)

    clips = to_int16(np.random.default_rng(0).normal(0.01, 0.1, (2, 4321)).astype(np.float32))
    clips[0, :1500] = 0
    expected, features = FrontEnd(config).batch(clips), module["features"](clips)
    assert (features.shape, features.dtype) == (expected.shape, np.float32)
    assert np.mean(features == expected) > 0.995 if name == "bytes" else snr_db(expected, features) > 80
    for length in (0, 5):
        assert module["features"](np.zeros(length)).shape == FrontEnd(config).clip(np.zeros(length)).shape
