import json
import shutil
from pathlib import Path

import pytest

from service.locations import FIRST_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO

# What the first release printed for the demo.
FIRST_EVENTS = [
    ("yes", 1.48),
    ("no", 2.92),
    ("up", 4.32),
    ("down", 5.92),
    ("left", 7.36),
    ("right", 11.84),
    ("on", 13.4),
    ("off", 14.88),
    ("stop", 16.44),
    ("go", 18.04),
]


@pytest.mark.parametrize("name", ["commands-v1", "commands-v1.onnx"])
def test_the_first_weights_are_had_by_name_and_fire_as_they_did(name, tmp_path):
    assert load_model(Path(name)).digest == "4105b39c957d42203bb463bc6acd6f3b1c6aaf270a5192fcb815ea6643a6ed61"
    lines = kwscope("detect", DEMO, "--model", name, "--json", cwd=tmp_path).stdout.splitlines()
    assert [(event["label"], event["time"]) for event in map(json.loads, lines)] == FIRST_EVENTS


def test_a_file_of_that_name_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED_MODEL, FIRST_MODEL.name)
    assert load_model(Path(FIRST_MODEL.name)).digest == load_model(SHIPPED_MODEL).digest


def test_the_shipped_model_fits_where_the_first_one_did():
    shipped, first = load_model(SHIPPED_MODEL).spec, load_model(FIRST_MODEL).spec
    assert shipped.frontend.to_dict() == first.frontend.to_dict()
    assert (shipped.labels, shipped.clip_samples, shipped.frames) == (first.labels, first.clip_samples, first.frames)
    assert json.loads(kwscope("model", "show", SHIPPED_MODEL, "--json").stdout)["parameters"] <= 150_000
