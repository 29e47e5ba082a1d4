import numpy as np
import pytest

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.config import tables
from frontend_dsp.config.presets import STATELESS_PRESETS
from tests.rigs.signals import bursts, snr_db


@pytest.mark.parametrize("preset", STATELESS_PRESETS)
def test_each_stage_follows_from_the_one_before(preset):
    config = make_config(
        {"preset": preset, "frame_size": 400, "frame_step": 160, "n_mels": 20, "n_dct": 20, "unit_range": False}
    )
    front_end = FrontEnd(config)
    stages = front_end.stages(bursts(4000))
    np.testing.assert_array_equal(stages.features, front_end.clip(bursts(4000)))
    assert snr_db(stages.mel, stages.spectrum @ tables.mel_filterbank(config).T) > 100
    features = front_end.features_of(np.float32(stages.log_mel @ tables.cepstrum_table(config).T))
    assert snr_db(stages.features[:, 1:], features[:, 1:]) > 90
    assert front_end.stages(np.zeros(0)).spectrum.shape == (0, config.n_fft // 2 + 1)
