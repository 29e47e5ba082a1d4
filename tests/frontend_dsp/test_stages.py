import numpy as np
import pytest

from frontend_dsp import PRESETS, FrontEnd, make_config
from frontend_dsp.config import tables
from tests.rigs.signals import bursts, snr_db


@pytest.mark.parametrize("preset", PRESETS)
def test_each_stage_follows_from_the_one_before(preset):
    config = make_config({"preset": preset, "frame_size": 400, "frame_step": 160, "n_mels": 20, "n_dct": 20})
    front_end = FrontEnd(config)
    stages = front_end.stages(bursts(4000))
    np.testing.assert_array_equal(stages.features, front_end.clip(bursts(4000)))
    assert snr_db(stages.mel, stages.spectrum @ tables.mel_filterbank(config).T) > 100
    assert snr_db(stages.features[:, 1:], stages.log_mel @ tables.cepstrum_table(config)[1:].T) > 90
    assert front_end.stages(np.zeros(0)).spectrum.shape == (0, config.n_fft // 2 + 1)
