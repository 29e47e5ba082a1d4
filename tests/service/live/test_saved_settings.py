import json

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
