import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kwscope
from frontend_dsp.micro.mltk import mltk_config
from service.errors import ModelError
from service.models.families.mltk import read_parameters
from service.models.formats import open_model_file
from tests.rigs.tflite_graphs import MLTK_PARAMETERS, RATE, mltk_parameters, pitch_model, tune

STORED = mltk_parameters(MLTK_PARAMETERS)


def opened(folder, stored):
    (folder / "m.tflite").write_bytes(pitch_model(mltk_config(MLTK_PARAMETERS), 1.0, SL_PARAMSv1=stored))
    return open_model_file(folder / "m.tflite")


def test_it_needs_no_flags(tmp_path):
    model = opened(tmp_path, STORED)
    detector, config = model.spec.detector, model.spec.frontend
    assert (config.n_mels, config.frame_step, config.dc_notch, config.pcan) == (24, 256, 0.95, False)
    assert (detector.smoothing_ms, detector.repeat_gap_ms) == (120, 700)
    assert detector.thresholds == {"low": 204 / 255, "high": 230 / 255}
    # This toy has never heard the digital silence that surrounds a stream.
    events = kwscope.detect(tune("high", "low"), rate=RATE, model=model)
    assert [event.label for event in events if 1 < event.time < 6] == ["high", "low"]


def test_every_kind_of_value_is_read():
    assert read_parameters(STORED) == MLTK_PARAMETERS | {"fe.dc_notch_filter_coefficient": np.float32(0.95)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (STORED[:200], "MLTK settings are damaged"),
        (mltk_parameters(MLTK_PARAMETERS, version=2), "upgrade kwscope"),
        (mltk_parameters(MLTK_PARAMETERS | {"classes": ["a", "b"]}), "3 outputs, but 2 labels"),
        (mltk_parameters(MLTK_PARAMETERS | {"classes": 3}), "classes"),
        (mltk_parameters(MLTK_PARAMETERS | {"fe.filterbank_n_channels": 30}), "x 30 coefficients"),
        (mltk_parameters({"classes": ["a"] * 10_001}), "limit of 10,000"),
        (mltk_parameters({"classes": ["cat", "dog", "bird"]}), "plain TensorFlow Lite file"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_settings_that_cannot_hold_are_refused(tmp_path, stored, message):
    with pytest.raises(ModelError, match=message):
        opened(tmp_path, stored)


@given(st.dictionaries(st.integers(0, len(STORED) - 1), st.integers(0, 255), max_size=6))
def test_damage_gives_settings_or_a_message(changes):
    try:
        assert isinstance(read_parameters(bytes(changes.get(index, byte) for index, byte in enumerate(STORED))), dict)
    except ModelError as error:
        assert "MLTK settings" in str(error)
