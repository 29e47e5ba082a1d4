"""Against what the GAP SDK's kernels and the real libraries computed."""

import json

import numpy as np
import pytest
import soundfile

from frontend_dsp import PRESETS, FrontEnd, board_front_end, load_config, make_config
from frontend_dsp.parity import diagnose
from tests.rigs.needs import reference
from tests.rigs.signals import snr_db

PLAIN = [f"{dtype}_{bands}" for dtype in ("float32", "float16", "fix16", "fix32_scal") for bands in (10, 40)]
FAULTY = {
    **dict.fromkeys(("float16_40_center", "float16_10_center", "float32_40_center"), "framing"),
    **dict.fromkeys(("float32_40_magnitude", "fix16_40_magnitude"), "spectrum"),
    "fix16_40_norm3": "arithmetic",
}


def gap9(variant, name):
    folder = reference("vectors/gap9")
    config = folder / json.loads((folder / "manifest.json").read_text())["variants"][variant]["config"]
    return (
        config,
        soundfile.read(folder / f"inputs/{name}.wav", dtype="int16")[0],
        np.load(folder / variant / f"{name}.npz"),
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["yes", "on", "yes_m30db"])
@pytest.mark.parametrize("variant", [*PLAIN, *FAULTY])
def test_the_sdks_kernels_are_diagnosed_in_raw_and_real_units(variant, name):
    config, audio, arrays = gap9(variant, name)
    raw = arrays["mfcc_raw"].astype(float)
    for features in (raw, raw * arrays["mfcc_scale"] * arrays["to_tf_units"]):
        causes = diagnose(load_config(config), audio, features).causes
        assert [cause.stage for cause in causes] == ([FAULTY[variant]] if variant in FAULTY else [])


@pytest.mark.slow
@pytest.mark.parametrize("preset", [name for name, one in PRESETS.items() if one.since == 1 and not one.reads_as_sdk])
def test_each_library_is_explained_against_tensorflow(preset):
    folder = reference("vectors/libraries")
    config, arrays = load_config(folder / "features/tensorflow_a.json"), np.load(folder / f"features/{preset}_a.npz")
    for name in ("yes", "stop", "quiet", "noise"):
        audio = soundfile.read(folder / f"inputs/{name}.wav", dtype="int16")[0]
        diagnosis = diagnose(config, audio, arrays[name])
        assert diagnosis.match == (preset == "tensorflow")
        assert snr_db(arrays[name], FrontEnd(diagnosis.config).clip(audio)) >= 80


@pytest.mark.parametrize("name", ["yes", "on", "yes_m30db", "silence"])
@pytest.mark.parametrize("variant", ["float16_40_center", "float16_10_center"])
def test_the_odda_preset_is_the_firmwares_chain(variant, name):
    config, audio, arrays = gap9(variant, name)
    odda = board_front_end(make_config({**json.loads(config.read_text()), "preset": "odda"}))
    features = odda.clip(np.pad(audio, (0, 16000 - len(audio))))
    assert np.abs(features - arrays["mfcc_raw"].astype(float) * 0.1118).max() <= 0.01
