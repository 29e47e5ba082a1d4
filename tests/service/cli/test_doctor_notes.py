import json

import pytest

from service.locations import SHIPPED_MODEL
from service.measure.calibration.summary import calibrated_spec
from service.models.model import load_model
from service.models.saving import described
from tests.rigs.adapting import write_samples
from tests.rigs.command import kwscope

CAUTION = "the front end was inferred from 40 clips, not stated by whoever trained the model"


def said_of(path):
    findings = json.loads(kwscope("doctor", "--model", path, "--port", 0, "--json").stdout)["findings"]
    return [(finding["status"], finding["message"]) for finding in findings if finding["check"] == "model"][1:]


def test_a_record_of_calibration_is_shown_and_only_a_caution_warned_of(tmp_path):
    model = load_model(SHIPPED_MODEL)
    result = {"budget": 1, "hours": 2, "chosen": {"false_alarms": 1, "missed": 3, "said": 50}}
    spec = calibrated_spec(model.spec.with_changes(notes=[CAUTION]), model.spec.detector, result)
    (tmp_path / "m.onnx").write_bytes(described(model.data, spec))
    assert said_of(tmp_path / "m.onnx") == [("warning", CAUTION), ("ok", spec.notes[1])]


@pytest.mark.slow
def test_adapting_and_quantising_leave_nothing_to_warn_of(tmp_path):
    samples = write_samples(tmp_path / "samples")
    kwscope("adapt", samples, "-o", tmp_path / "adapted.onnx")
    kwscope("model", "quantize", tmp_path / "adapted.onnx", samples, "-o", tmp_path / "small.onnx")
    assert [status for status, _ in said_of(tmp_path / "small.onnx")] == ["ok", "ok"]
