import json

import jsonschema
import numpy as np
import pytest

from frontend_dsp import ConfigError, FrontEnd, load_config, make_config
from frontend_dsp.config import tables
from frontend_dsp.config.presets import STATELESS_PRESETS
from frontend_dsp.config.schema import config_schema
from frontend_dsp.config.sdk_dialects import GENERATOR_KEYS
from frontend_dsp.export.c_header import c_header
from frontend_dsp.export.python_module import python_module
from frontend_dsp.export.sdk_config import CONFIG_FILE, FILTERBANK_FILE, export_for_sdk
from tests.rigs.signals import bursts, snr_db

SIZES = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_dct": 40, "fmin": 20, "fmax": 4000}


def export(folder, settings):
    config = make_config({**SIZES, "win_func": "hanning", "dtype": "float32", **settings})
    result = export_for_sdk(config)
    for name, data in result.files.items():
        (folder / name).write_bytes(data)
    return config, result, load_config(folder / CONFIG_FILE)


@pytest.mark.parametrize("dtype", ["float32", "fix16"])
@pytest.mark.parametrize("preset", STATELESS_PRESETS)
def test_both_generators_build_the_presets_filterbank(tmp_path, preset, dtype):
    config, result, _ = export(tmp_path, {"preset": preset, "dtype": dtype})
    written = json.loads(result.files[CONFIG_FILE])
    jsonschema.validate(written, config_schema())
    as_the_sdk_reads = make_config({name: written[name] for name in written.keys() & GENERATOR_KEYS}, folder=tmp_path)
    assert as_the_sdk_reads.warnings == ()
    assert as_the_sdk_reads.dtype == dtype
    np.testing.assert_allclose(tables.mel_filterbank(as_the_sdk_reads), tables.mel_filterbank(config), atol=1e-9)
    assert (FILTERBANK_FILE in result.files) == preset.startswith(("torchaudio", "sonopy", "speechpy", "edge_impulse"))


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({}, "multiply the output by 0.111803399"),
        ({"n_mfcc": 10}, "keep the first 10"),
        ({"n_dct": 0, "log": "none"}, "LogType to 0"),
        ({"spectrum": "magnitude"}, "MagSquared to 0"),
        ({"log": "log10", "dct_scale": "ortho"}, "0.434294482"),
        ({"preemphasis": 0.97}, "PreempFactor to 0.97"),
        ({"window_position": "center", "padding": "center_reflect"}, "512 reflected samples"),
        ({"spectrum_scale": "n_fft", "input_scale": 64}, "in -1..1 by 2"),
        ({"lifter": 22, "dct_scale": "none"}, "1 + 11 sin"),
        ({"peak_normalize": "max"}, "largest sample"),
        ({"dtype": "fix16", "norm": 5, "log_offset": 1e-6}, "Norm 5; the output is then Q3"),
        ({"dct_type": 3, "dct_norm": "ortho", "mel_matrix": np.eye(40, 513), "fmax": 9000}, FILTERBANK_FILE),
    ],
)
def test_what_c_can_do_is_listed_and_the_file_gives_the_same_features(tmp_path, settings, step):
    config, result, exported = export(tmp_path, settings)
    assert result.not_reproducible == []
    assert step in "\n".join(result.set_in_c)
    assert snr_db(FrontEnd(config).clip(bursts(4000)), FrontEnd(exported).clip(bursts(4000))) > 100
    assert exported.norm == config.norm


@pytest.mark.parametrize(
    "settings",
    [
        {"window_periodic": True},
        {"win_func": "povey"},
        {"n_fft": 640},
        {"n_fft": 512, "truncate_frames": True},
        {"remove_dc": True},
        {"top_db": 80},
        {"c0": "frame_energy"},
        {"log_floor": 1e-12},
        {"log": "none"},
        {"dct_scale": "ortho", "dct_type": 3},
        {"dct_matrix": np.eye(40)},
        {"input_scale": 32768, "dtype": "float16"},
        {"preemphasis_scope": "frame", "preemphasis": 0.9},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_what_the_sdk_cannot_do_is_named_and_left_out(tmp_path, settings):
    config, result, exported = export(tmp_path, settings)
    assert [sentence.split()[0] for sentence in result.not_reproducible] == [next(iter(settings))]
    assert list(config.differences(exported)) == [next(iter(settings))]


def test_cmsis_arithmetic_is_named_and_left_out(tmp_path):
    _, result, exported = export(tmp_path, {"dtype": "cmsis_q15"})
    assert [sentence.split()[0] for sentence in result.not_reproducible] == ["dtype"]
    assert exported.dtype == "float32"


@pytest.mark.parametrize("exporter", [export_for_sdk, c_header, python_module])
def test_no_export_takes_the_microfrontend(exporter):
    with pytest.raises(ConfigError, match="the microfrontend cannot be exported"):
        exporter(make_config({"preset": "micro_speech"}))
