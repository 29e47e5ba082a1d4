import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.live.saved_settings import SavedSettings, Settings
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.server import serve
from tests.web.dashboard import write_loudness_model


@pytest.mark.slow
def test_changes_come_back_after_a_restart_and_flags_win(tmp_path):
    with serve("--data", tmp_path, "--source", "none") as server:
        server.http.patch("/api/settings", json={"gain_db": -6, "thresholds": {"yes": 0.55}}).raise_for_status()
        server.http.put("/api/board", json={"port": "virtual", "engine": "board"}).raise_for_status()
    with serve("--data", tmp_path) as server:
        status = server.status()
        assert (status["gain_db"], status["thresholds"]["yes"]) == (-6, 0.55)
        assert (status["source"]["kind"], status["board"]["wanted_engine"]) == ("board", "board")
    saved = (tmp_path / "settings.json").read_bytes()
    with serve("--data", tmp_path, "--gain", 0, "--threshold", 0.9, "--source", "demo") as server:
        status = server.status()
        assert (status["gain_db"], status["thresholds"]["yes"], status["source"]["kind"]) == (0, 0.9, "demo")
    assert (tmp_path / "settings.json").read_bytes() == saved


@pytest.mark.slow
def test_what_has_vanished_does_not_stop_the_start(tmp_path):
    gone = {"source": "mic:no such microphone", "model": "gone.onnx", "board": {"port": str(tmp_path / "port")}}
    (tmp_path / "settings.json").write_text(json.dumps({**gone, "gain_db": 3}), encoding="utf-8-sig")
    with serve("--data", tmp_path) as server:
        assert (server.status()["gain_db"], server.status()["board"]) == (3, None)
        assert all(f"without the saved {what}" in server.stderr() for what in gone)


@pytest.mark.parametrize("text", ["", '{"gain_db": 3', "[]", '{"gain_db": 400}', '{"format_version": 2}', "\0"])
def test_a_damaged_file_is_told_of_and_kept(tmp_path, text):
    (tmp_path / "settings.json").write_text(text)
    told = []
    saved = SavedSettings(tmp_path, told.append)
    assert (saved.current, len(told)) == (Settings(), 1)
    saved.remember(gain_db=2)
    assert SavedSettings(tmp_path, told.append).current.gain_db == 2
    assert (tmp_path / "settings.unreadable.json").read_text() == text


def test_a_threshold_belongs_to_its_model_whatever_its_name(tmp_path):
    shipped = load_model(SHIPPED_MODEL)
    namesake = load_model(write_loudness_model(tmp_path / SHIPPED_MODEL.name, ["_silence_", "yes"]))
    SavedSettings(tmp_path, print).remember_thresholds(shipped, {"yes": 0.55})
    saved = SavedSettings(tmp_path, print)
    assert (saved.thresholds_of(shipped), saved.thresholds_of(namesake)) == ({"yes": 0.55}, {})
    saved.remember_thresholds(shipped, {"yes": shipped.spec.detector.threshold_of("yes")})
    assert saved.current.thresholds == {}


def test_a_second_server_on_the_folder_erases_nothing(tmp_path):
    shipped = load_model(SHIPPED_MODEL)
    other = load_model(write_loudness_model(tmp_path / "other.onnx", ["_silence_", "bang"]))
    first, second = SavedSettings(tmp_path, pytest.fail), SavedSettings(tmp_path, pytest.fail)
    first.remember_thresholds(shipped, {"yes": 0.55})
    second.remember(gain_db=3)
    second.remember_thresholds(shipped, {"no": 0.65})
    first.remember_thresholds(other, {"bang": 0.75})
    later = SavedSettings(tmp_path, pytest.fail)
    assert (later.thresholds_of(shipped), later.thresholds_of(other)) == ({"yes": 0.55, "no": 0.65}, {"bang": 0.75})
    assert later.current.gain_db == 3


def test_servers_that_save_at_the_same_moment_erase_nothing(tmp_path):
    model = load_model(SHIPPED_MODEL)

    def save(keyword):
        SavedSettings(tmp_path, pytest.fail).remember_thresholds(model, {keyword: 0.11})

    with ThreadPoolExecutor(10) as servers:
        list(servers.map(save, model.spec.keywords))
    assert SavedSettings(tmp_path, pytest.fail).thresholds_of(model) == dict.fromkeys(model.spec.keywords, 0.11)


def test_changes_that_could_not_be_written_hold_and_are_written_later(tmp_path):
    (folder := tmp_path / "data").touch()
    told = []
    saved = SavedSettings(folder, told.append)
    saved.remember(gain_db=4)
    assert (saved.current.gain_db, len(told)) == (4, 1)
    folder.unlink()
    saved.remember(model="mine.onnx")
    assert SavedSettings(folder, pytest.fail).current == Settings(gain_db=4, model="mine.onnx")


@pytest.mark.parametrize(("first", "kept"), [("demo", None), ("browser", None), ("mic:USB", "mic:USB")])
@pytest.mark.parametrize("then", ["none", "file"])
def test_what_was_turned_off_does_not_come_back_by_itself(tmp_path, first, then, kept):
    saved = SavedSettings(tmp_path, pytest.fail)
    saved.remember_source(first)
    saved.remember_source(then)
    assert SavedSettings(tmp_path, pytest.fail).current.source == kept


@pytest.mark.slow
def test_each_flag_that_wins_is_named(tmp_path):
    board = {"port": "/dev/gone", "baud": 9600}
    thresholds = {load_model(SHIPPED_MODEL).digest: {"yes": 0.5}}
    chosen = {"source": "demo", "model": "mine.onnx", "board": board, "engine": "host", "thresholds": thresholds}
    (tmp_path / "settings.json").write_text(json.dumps(chosen))
    flags = ["--model", SHIPPED_MODEL, "--board", "virtual", "--engine", "both", "--threshold", 0.9, "--gain", 3]
    with serve("--data", tmp_path, *flags) as server:
        named = {notice["topic"]: notice["message"].split()[0] for notice in server.status()["notices"]}
    expected = {"model": "--model", "thresholds": "--threshold", "engine": "--engine"}
    assert named == {**expected, "source": "--board", "board": "--board"}
