"""A config is written under the oldest version that holds it, so an older kwscope reads it or asks for a newer one."""

import pytest

from frontend_dsp import PRESETS, make_config
from frontend_dsp.config.settings import KEYS

SIZES = {"frame_size": 400, "frame_step": 160, "n_mels": 20}
FIRST_PRESETS = list(PRESETS)[: list(PRESETS).index("odda") + 1]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_reads_back_under_its_version(preset):
    config = make_config({"preset": preset, **SIZES})
    written = config.to_dict()
    assert make_config(written) == config
    assert written["config_version"] == (1 if preset in FIRST_PRESETS else 2)
    if preset in FIRST_PRESETS:
        assert len(written) == 56  # The keys of version 1.


@pytest.mark.parametrize(
    "settings",
    [
        {"deltas": 1},
        {"cmvn": "mean"},
        {"feature_std": [2.0] * 20},
        {"unit_range": True},
        *({name: choice} for name, key in KEYS.items() for choice in key.choices_since),
    ],
    ids=str,
)
def test_a_newer_key_or_value_asks_for_version_2(settings):
    config = make_config({"preset": "tensorflow", **SIZES, **settings})
    assert config.to_dict()["config_version"] == 2
    assert make_config(config.to_dict()) == config


def test_a_step_of_the_preset_that_was_turned_off_stays_off():
    config = make_config({"preset": "edge_impulse_mfe_v2", "cmvn": "none", "unit_range": False})
    assert make_config(config.to_dict()).later_steps == []


def test_an_unknown_key_that_resembles_a_newer_one_is_still_only_a_warning():
    config = make_config({"preset": "tensorflow", **SIZES, "delta": True})
    assert config.warnings == ('unknown key "delta" is ignored; did you mean "deltas"?',)
