import json

import onnx
import pytest

from frontend_dsp import KwscopeError, load_config
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.model import load_model
from service.models.summary import count_parameters
from tests.rigs.graphs import LABELS


def test_the_shipped_model_matches_the_shipped_config():
    model = load_model(SHIPPED_MODEL)
    assert model.spec.frontend == load_config(SHIPPED_CONFIG)
    assert (list(model.spec.labels), model.spec.frames, model.spec.hop_samples) == (LABELS, 49, 640)
    assert count_parameters(model) <= 150_000


def test_onnxruntime_has_one_thread_that_does_not_spin():
    options = load_model(SHIPPED_MODEL).network._session.get_session_options()
    assert options.intra_op_num_threads == 1
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_onnxruntime_is_asked_for_int8_products_that_do_not_saturate():
    options = load_model(SHIPPED_MODEL).network._session.get_session_options()
    assert options.get_session_config_entry("session.x64quantprecision") == "1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "upgrade kwscope"),
        ({"labels": ["yes", "no"]}, "12 outputs, but 2 labels"),
        ({"frames": 48}, r"\[n, 1, 49, 10\].*48 frames"),
        ({"frames": 50}, "clip gives 49"),
        ({"clip_samples": 10**9}, "limit"),
        ({"frontend": {"preset": "tensorflow"}}, "frame_size is missing"),
        ({"frontend": {"mel_filterbanks_file": "bank.npy"}}, "names no other file"),
        ({"detector": {"threshold": 7}}, "detector.threshold"),
    ],
)
def test_a_description_that_cannot_hold_is_refused(tmp_path, change, message):
    proto = onnx.load(SHIPPED_MODEL)
    proto.metadata_props[0].value = json.dumps(json.loads(proto.metadata_props[0].value) | change)
    onnx.save(proto, tmp_path / "m.onnx")
    with pytest.raises(KwscopeError, match=message):
        load_model(tmp_path / "m.onnx")
