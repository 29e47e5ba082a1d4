import pytest

from frontend_dsp import ConfigError, make_config

SIZES = {"frame_size": 400, "frame_step": 160, "n_mels": 20}
SHOUTED = {"SAMPLERATE": 16000, "FRAME_SIZE": 400, "FRAME_STEP": 160, "MFCC_BANK_CNT": 32}


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"SMALL": SHOUTED, "LARGE": SHOUTED}, '"SMALL" and "LARGE"'),
        ({"small": SIZES, "large": SIZES}, '"small" and "large"'),
        ({"model": {"audio": {"front": SIZES}}}, '"model"'),
        ({"features": {"hop_length": 160, "win_length": 400}, "preset": "tensorflow"}, '"features"'),
        ({"variants": [SIZES, SIZES]}, '"variants"'),
        ({"mfcc": SHOUTED}, '"mfcc"'),
    ],
)
def test_nested_settings_are_the_one_problem(settings, names):
    with pytest.raises(ConfigError) as refusal:
        make_config(settings)
    [problem] = refusal.value.problems
    assert f"nested under {names}" in problem


def test_a_whole_config_with_another_tools_section_opens_with_a_warning():
    config = make_config({"preset": "tensorflow", **SIZES, "board": SHOUTED})
    assert config.n_mels == 20
    assert ['nested under "board"' in warning for warning in config.warnings] == [True]


def test_a_section_without_settings_hides_no_missing_key():
    with pytest.raises(ConfigError, match="frame_size is missing"):
        make_config({"optimizer": {"momentum": 0.9}})
