import numpy as np
import pytest

from service.audio.files import read_audio
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.board import RATE, FaultRun


@pytest.mark.slow
def test_ten_minutes_with_one_byte_in_ten_thousand_damaged():
    model, audio = load_model(SHIPPED_MODEL), np.resize(read_audio(DEMO_RECORDING, RATE), 600 * RATE)
    clean, faulty = FaultRun(model, audio, 0), FaultRun(model, audio, 1e-4)
    assert clean.reported_gaps == []
    assert len(clean.detections) > 100
    assert faulty.faults > 1800
    assert faulty.damaged_accepted == 0
    assert len(faulty.true_gaps) > 1500
    assert faulty.reported_gaps == faulty.true_gaps
    assert faulty.share_kept_of(clean) >= 0.85
