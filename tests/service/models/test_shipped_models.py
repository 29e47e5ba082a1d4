import json
import shutil

from kwscope import load_model as open_by_name
from kwscope import open_board
from service.board import differences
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


def test_the_first_weights_are_had_by_name_and_fire_as_they_did(tmp_path):
    assert open_by_name("commands-v1").digest == "4105b39c957d42203bb463bc6acd6f3b1c6aaf270a5192fcb815ea6643a6ed61"
    lines = kwscope("detect", DEMO, "--model", "commands-v1", "--json", cwd=tmp_path).stdout.splitlines()
    assert [(event["label"], event["time"]) for event in map(json.loads, lines)] == FIRST_EVENTS


def test_a_file_of_that_name_wins_and_a_missing_file_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED_MODEL, "commands-v1")
    assert open_by_name("commands-v1").digest == load_model(SHIPPED_MODEL).digest
    for name in (SHIPPED_MODEL.name, FIRST_MODEL.name):
        assert "cannot read the model" in kwscope("detect", DEMO, "--model", name, status=2, cwd=tmp_path).stderr


def test_the_first_weights_are_guarded_under_their_name_too(tmp_path):
    refused = kwscope("model", "quantize", "commands-v1", tmp_path, "-o", FIRST_MODEL, status=2)
    assert "is an input too" in refused.stderr


def test_a_board_with_the_first_weights_is_told_their_name():
    with open_board("virtual", "commands-v1") as board:
        [found] = differences(board.hello, load_model(SHIPPED_MODEL))
        assert "use --model commands-v1" in str(found)
        assert differences(board.hello, load_model(FIRST_MODEL)) == []


def test_the_shipped_model_fits_where_the_first_one_did():
    shipped, first = load_model(SHIPPED_MODEL).spec, load_model(FIRST_MODEL).spec
    assert shipped.frontend.to_dict() == first.frontend.to_dict()
    assert (shipped.labels, shipped.clip_samples, shipped.frames) == (first.labels, first.clip_samples, first.frames)
    assert json.loads(kwscope("model", "show", SHIPPED_MODEL, "--json").stdout)["parameters"] <= 150_000
