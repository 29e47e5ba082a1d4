"""The emulation of the firmware's fixed point. tests/mcu_bridge/firmware/test_features.py holds it to the C."""

import numpy as np
import pytest

from frontend_dsp import ConfigError, FeatureStream, FrontEnd, WindowStream, board_front_end, make_config
from frontend_dsp.export.sdk_config import export_for_sdk
from tests.rigs.micro import speech
from tests.rigs.signals import snr_db, split

SIZES = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 26, "n_mfcc": 13}


def fixed(preset, **keys):
    return make_config({"preset": preset, "dtype": "kws_fixed", **SIZES, **keys})


@pytest.mark.parametrize(("preset", "least_db"), [("tensorflow", 85), ("tensorflow_op", 70), ("kaldi", 60)])
@pytest.mark.parametrize("peak", [32767, 1000, 30, 3])
def test_speech_is_computed_finely_at_any_level(preset, least_db, peak):
    audio, config = speech(2), fixed(preset)
    pcm = np.rint(audio * (peak / np.abs(audio).max())).astype(np.int16)
    assert snr_db(FrontEnd(config).clip(pcm), board_front_end(config).clip(pcm)) > least_db


@pytest.mark.parametrize("preset", ["kaldi", "tensorflow_op", "speechpy"])
def test_its_stages_are_in_the_configs_units(preset):
    audio, config = speech(1), fixed(preset)
    host, ours = FrontEnd(config).stages(audio), board_front_end(config).stages(audio)
    for stage in ("spectrum", "mel", "log_mel", "features"):
        assert snr_db(getattr(host, stage), getattr(ours, stage)) > 60, stage


def test_streams_give_a_clips_frames_with_pre_emphasis():
    audio, front_end = speech(1), board_front_end(fixed("tensorflow", preemphasis=0.97, win_func="ones"))
    stream = FeatureStream(front_end)
    pieces = [stream.push(piece) for piece in split(audio, [1, 777, 0, 160])]
    np.testing.assert_array_equal(np.vstack([*pieces, stream.finish()]), front_end.clip(audio))
    windows = WindowStream(front_end, clip_samples=4000, hop_frames=2).push(audio)
    np.testing.assert_array_equal(windows.features[-1], front_end.clip(audio[: windows.ends[-1]][-4000:]))


def test_what_looks_at_the_clip_is_refused():
    with pytest.raises(ConfigError, match="has no padding, top_db; set dtype to float32"):
        board_front_end(fixed("torchaudio"))


def test_the_gap_sdk_is_not_given_it():
    assert any("kwscope's own firmware" in text for text in export_for_sdk(fixed("tensorflow")).not_reproducible)
