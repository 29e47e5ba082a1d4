import pytest

from service.audio.files import encode_wav, read_audio
from service.detection.listener import detect
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, demo_clips, label_file, rewrapped
from tests.rigs.server import messages, serve, wait_until

pytestmark = pytest.mark.slow

LEFT = encode_wav(demo_clips()["left"], 16000)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    labels = label_file(folder, [label.replace("left", "links") for label in LABELS])
    plain = rewrapped(folder / "plain.onnx")
    kwscope("model", "import", plain, "--config", SHIPPED_CONFIG, "--labels", labels, "-o", folder / "german.onnx")
    with serve("--source", "none", "--model", folder) as server:
        yield server


@pytest.fixture
def server(running):
    running.http.put("/api/model", json={"name": SHIPPED_MODEL.name}).raise_for_status()
    thresholds = running.status()["model"]["default_thresholds"]
    running.http.patch("/api/settings", json={"gain_db": 0, "thresholds": thresholds}).raise_for_status()
    running.http.delete("/api/detections").raise_for_status()
    return running


def play(server, wav=LEFT):
    server.http.post("/api/source/file?name=a.wav", content=wav).raise_for_status()
    wait_until(lambda: server.status()["source"]["state"] == "ended" and not server.status()["streams"])
    return server.detections()


def test_the_history_keeps_the_audio_that_fired(server):
    [event] = play(server)
    audio = read_audio(server.http.get(event["audio"]).content, 16000)
    assert [again.label for again in detect(load_model(SHIPPED_MODEL), [audio], 16000)] == [event["label"]] == ["left"]
    assert server.http.get("/api/detections/99999/audio").status_code == 404


def test_a_threshold_applies_without_a_restart(server):
    status = server.http.patch("/api/settings", json={"threshold": 0.5, "thresholds": {"left": 1}}).json()
    assert (status["thresholds"]["left"], status["thresholds"]["yes"]) == (1, 0.5)
    assert play(server) == []


def test_gain_applies_without_a_restart(server):
    server.http.patch("/api/settings", json={"gain_db": -6.0206}).raise_for_status()
    [event] = play(server)
    peak = read_audio(server.http.get(event["audio"]).content, 16000).max()
    assert peak == pytest.approx(demo_clips()["left"].max() / 2, rel=0.01)


def test_models_of_the_folder_are_switched_by_name(server):
    problems = {entry["name"]: entry["problem"] for entry in server.http.get("/api/models").json()}
    assert problems["german.onnx"] is None
    assert "plain ONNX" in problems["plain.onnx"]
    with server.socket("/ws/audio?rate=16000") as audio:
        for name, word in ((SHIPPED_MODEL.name, "left"), ("german.onnx", "links")):
            server.http.put("/api/model", json={"name": name}).raise_for_status()
            audio.send(LEFT[44:] + bytes(32000))
            event = next(messages(audio, "detection"))
            assert event["label"] == word
        assert 2 < event["time"] < 4


@pytest.mark.parametrize(
    ("method", "path", "body", "message"),
    [
        ("PUT", "/api/model", {"name": "plain.onnx"}, "plain ONNX"),
        ("PUT", "/api/model", {"name": str(SHIPPED_MODEL)}, "no model"),
        ("PUT", "/api/source", {"source": f"file:{SHIPPED_CONFIG}"}, "not a source"),
        ("PUT", "/api/source", {"source": "tape"}, "demo, file, board"),
        ("PUT", "/api/source", {"source": "mic:no such device"}, "icrophone"),
        ("POST", "/api/source/file", {"not": "audio"}, "not audio"),
        ("PATCH", "/api/settings", {"threshold": 2}, "threshold"),
        ("PATCH", "/api/settings", {"gain": 2}, "gain"),
        ("PATCH", "/api/settings", {"gain_db": 9, "thresholds": {"_silence_": 0.5}}, "not a keyword"),
    ],
)
def test_a_bad_change_is_explained_and_changes_nothing(server, method, path, body, message):
    before = server.status()
    response = server.http.request(method, path, json=body)
    assert response.is_client_error
    assert message in response.json()["detail"]
    assert server.status() == before


def test_a_browser_becomes_the_source_until_another_is_chosen(server):
    with server.socket("/ws/audio?rate=48000&format=f32le&source=browser&name=Phone") as audio:
        assert wait_until(lambda: server.status()["source"]["name"] == "Phone")
        server.http.put("/api/source", json={"source": "none"}).raise_for_status()
        assert list(audio) == []
