import os
import shutil
import sys

import pytest

from service.live.model_choices import ModelChoices, ModelFile
from service.locations import SHIPPED_CONFIG, SHIPPED_MODELS
from service.models.formats import LOADERS, open_model_file
from tests.web.dashboard import write_loudness_model


@pytest.fixture
def served(tmp_path):
    (tmp_path / "models").mkdir()
    return write_loudness_model(tmp_path / "models" / "served.onnx", ["_silence_", "bang"])


@pytest.fixture
def choices(served):
    return ModelChoices(open_model_file(served), served.parent, first_file=ModelFile(served, open_model_file))


def problems(choices):
    shipped = [path.name for path in SHIPPED_MODELS]
    return {entry.name: entry.problem for entry in choices.entries() if entry.name not in shipped}


def test_a_runtimes_own_error_marks_only_that_model(choices, served, monkeypatch):
    monkeypatch.setitem(LOADERS, ".odd", lambda path, provider: 1 / 0)
    served.with_name("beside.odd").touch()
    found = problems(choices)
    assert found["served.onnx"] is None
    assert "cannot be opened (ZeroDivisionError)" in found["beside.odd"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_no_text_is_listed_as_unusable(choices, served):
    shutil.copy(served, served.with_name(os.fsdecode(b"caf\xe9.onnx")))
    assert "rename it" in problems(choices)["caf?.onnx"]


def test_a_damaged_file_is_marked_and_what_is_no_model_is_left_out(choices, served):
    shutil.copy(SHIPPED_CONFIG, served.parent)
    served.with_name("melspectrogram.onnx").touch()
    served.with_name("cut.tflite").write_bytes(b"\x1c\0\0\0TFL3")
    found = problems(choices)
    assert (list(found), found["served.onnx"]) == (["cut.tflite", "served.onnx"], None)
    assert "cut.tflite" in found["cut.tflite"]


def test_the_served_model_outlasts_its_folder(choices, served):
    shutil.rmtree(served.parent)
    assert problems(choices) == {"served.onnx": None}
    assert choices.load("served.onnx").spec.keywords == ["bang"]
    assert choices.load(SHIPPED_MODELS[0].name).name == SHIPPED_MODELS[0].name


def test_choosing_the_served_model_reads_its_present_file(choices, served):
    write_loudness_model(served, ["_silence_", "boom"])
    assert choices.load("served.onnx").spec.keywords == ["boom"]
    assert choices.rewritten("served.onnx") is None
