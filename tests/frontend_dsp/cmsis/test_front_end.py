"""The emulation of CMSIS-DSP's fixed-point MFCC against the cmsisdsp package."""

import numpy as np
import pytest

from frontend_dsp import ConfigError, FeatureStream, FrontEnd, board_caveats, board_front_end, make_config
from tests.rigs.cmsis_kernels import cmsis_mfcc
from tests.rigs.micro import extremes, speech
from tests.rigs.signals import snr_db, split


def cmsis(bits, **keys):
    sizes = {"frame_size": 512, "frame_step": 320, "n_mfcc": 10, "fmax": 7000}
    return make_config({"preset": "cmsis_dsp", "dtype": f"cmsis_q{bits}", **sizes, **keys})


@pytest.mark.parametrize("bits", [15, 31])
@pytest.mark.parametrize("frame_size", [32, 64, 128, 256, 400, 1024, 2048, 4096])
def test_loud_quiet_and_extreme_audio_equal_the_kernel_in_every_value(bits, frame_size):
    config = cmsis(
        bits, frame_size=frame_size, frame_step=800, **({"n_mels": 3, "n_mfcc": 3} if frame_size < 256 else {})
    )
    pcm = np.concatenate([speech(1), speech(1) // 300, *extremes().values()])
    expected = cmsis_mfcc(config, pcm, bits) / 2 ** (bits - 8)
    assert np.array_equal(board_front_end(config).clip(pcm), expected.astype(np.float32))


@pytest.mark.parametrize("bits", [15, 31])
def test_its_stages_are_in_the_configs_units(bits):
    audio = np.random.default_rng(0).normal(0, 0.2, 4000).astype(np.float32)
    config = cmsis(bits, lifter=22)
    ours, floats = board_front_end(config).stages(audio), FrontEnd(config).stages(audio)
    for name in ("spectrum", "mel", "log_mel", "features"):
        assert snr_db(getattr(floats, name), getattr(ours, name)) > 25


def test_a_stream_equals_the_clip():
    front_end, pcm = board_front_end(cmsis(15, preemphasis=0.97)), speech(1)
    stream = FeatureStream(front_end)
    assert np.array_equal(np.concatenate([stream.push(block) for block in split(pcm, [700, 33])]), front_end.clip(pcm))


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"spectrum": "power"}, 'no spectrum "power"'), ({"n_fft": 600}, "no n_fft 600"), ({"dct_scale": "none"}, "DCT")],
)
def test_what_the_kernel_lacks_is_refused(keys, message):
    with pytest.raises(ConfigError, match=message):
        board_front_end(cmsis(31, **keys))


def test_steps_outside_the_kernel_are_named():
    assert "arm_mfcc_q15 has no preemphasis" in board_caveats(cmsis(15, preemphasis=0.97))[-1]
