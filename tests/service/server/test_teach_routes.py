"""Teaching through the API, with real lessons."""

import json
import shutil

import pytest
import soundfile

from service.locations import FIRST_MODEL
from tests.rigs.sample_audio import RATE, files_below, hiss, spoken_yes, take_of, wav
from tests.rigs.server import serve, wait_until
from tests.rigs.teaching import after_lessons, said_in_turns, upload

pytestmark = pytest.mark.slow

NAME, PHRASE = "هيا & 'robot' 100%", "hello robot"
OTHER = "open sesame"


def refusal(answer):
    assert answer.status_code in (400, 404), answer.text
    return answer.json()["detail"]


def heard_in(server, audio):
    """The detections of a script's stream, which is also the recent audio while there is no source."""
    with server.socket(f"/ws/audio?rate={RATE}&format=f32le") as socket:
        socket.send(audio.tobytes())
        socket.send(json.dumps({"type": "end"}))
        return [json.loads(message) for message in socket]


def labels_heard(server, phrase, turn):
    return [one["label"] for one in heard_in(server, said_in_turns(phrase, [turn], pause=3))]


def teach(server, name):
    server.http.post("/api/teach", json={"name": name}).raise_for_status()
    overview = after_lessons(server)
    assert overview["job"]["state"] == "done", overview["job"]
    return overview


@pytest.fixture(scope="module")
def first_lesson(tmp_path_factory):
    """A data folder whose page has taught one phrase, from ten recordings and one of something else."""
    data = tmp_path_factory.mktemp("taught") / "data"
    with serve("--source", "none", "--data", data, "--model", FIRST_MODEL) as server:
        upload(server, NAME, PHRASE, range(10))
        upload(server, NAME, "strawberry jam", [0])
        before = server.http.get("/api/teach").json()
        assert (before["model"], before["base"], before["phrases"]) == ("commands-v1.onnx", "commands.onnx", [])
        teach(server, NAME)
    return data


@pytest.fixture
def data(first_lesson, tmp_path):
    return shutil.copytree(first_lesson, tmp_path / "data")


@pytest.fixture
def server(data):
    with serve("--source", "none", "--data", data) as running:
        yield running


def test_what_cannot_be_taught_is_refused_and_a_cancelled_lesson_leaves_nothing():
    with serve("--source", "none") as server:
        http = server.http
        for name, why in [("Yes", "not a new"), ("silence", "not a new"), ("_talk_", "long"), ("../x", "file name")]:
            assert why in refusal(http.get("/api/teach/phrase", params={"name": name}))
        assert "record 3 more" in refusal(http.post("/api/teach", json={"name": OTHER}))
        assert "teach one first" in refusal(http.patch("/api/teach", json={"commands": False}))
        assert "teach one first" in refusal(http.get("/api/teach/model"))
        assert "teach it first" in refusal(http.post("/api/teach/miss", json={"name": OTHER}))
        assert "no such detection" in refusal(http.post("/api/teach/false-alarm", json={}))
        assert [one["label"] for one in heard_in(server, spoken_yes())] == ["yes"]
        assert "no taught phrase" in refusal(http.post("/api/teach/false-alarm", json={}))
        assert not server.data.joinpath("samples").exists()

        for seed in range(3):
            http.post("/api/samples", params={"label": "hush"}, content=wav(hiss(2, seed))).raise_for_status()
        http.post("/api/teach", json={"name": "hush"}).raise_for_status()
        http.delete("/api/teach")
        assert after_lessons(server)["job"]["state"] == "cancelled"
        http.post("/api/teach", json={"name": "hush"}).raise_for_status()
        job = after_lessons(server)["job"]
        assert job["state"] == "failed" and "hush" in job["message"]
        assert server.status()["model"]["name"] == "commands.onnx" and not server.data.joinpath("models").exists()
        assert len(files_below(server.data / "samples")) == 3


def test_a_restart_runs_the_taught_model_and_a_miss_and_a_false_alarm_teach_it_again_in_place(server, data):
    http = server.http
    [phrase] = http.get("/api/teach").json()["phrases"]
    assert (phrase["name"], phrase["changed"]) == (NAME, False)
    assert [one["unlike"] for one in phrase["recordings"]] == [False] * 10 + [True]
    answer = http.get("/api/teach/model")
    assert answer.content == (data / "models" / "taught.onnx").read_bytes()
    assert answer.headers["content-disposition"].endswith("taught.onnx")
    assert labels_heard(server, PHRASE, 20) == [NAME]
    # The window is longer now, and a command must still lie in the middle of its first second.
    take = http.post("/api/takes/file", content=wav(take_of([2], 5))).json()
    assert take["clip_seconds"] > 1 and take["cuts"][0]["start"] == pytest.approx(1.7, abs=0.03)

    # Low enough for a phrase that is merely alike.
    http.patch("/api/settings", json={"thresholds": {NAME: 0.05, "yes": 0.5}}).raise_for_status()
    [alarm] = heard_in(server, said_in_turns("hello robin", [0], pause=3))
    fired = http.get(alarm["audio"]).content
    kept = http.post("/api/teach/false-alarm", json={}).raise_for_status().json()["sample"]
    assert kept["label"] == "_unknown_" and http.get(f"/api/samples/{kept['id']}/audio").content == fired
    assert "already" in refusal(http.post("/api/teach/false-alarm", json={"detection": alarm["id"]}))
    assert "under way" in refusal(http.patch("/api/teach", json={"commands": False}))

    heard_in(server, said_in_turns(PHRASE, [21], pause=3))
    missed = http.post("/api/teach/miss", json={"name": NAME}).raise_for_status().json()["sample"]
    assert missed["label"] == NAME and missed["seconds"] > 1.3
    assert "already" in refusal(http.post("/api/teach/miss", json={"name": NAME}))

    [phrase] = after_lessons(server)["phrases"]
    assert (len(phrase["recordings"]), phrase["changed"]) == (12, False)
    assert (labels_heard(server, PHRASE, 22), labels_heard(server, "hello robin", 0)) == ([NAME], [])
    status = server.status()
    assert status["thresholds"]["yes"] == 0.5 and status["thresholds"][NAME] > 0.05 and status["notices"] == []
    assert files_below(data / "models") == ["taught.onnx"]

    http.delete(f"/api/samples/{missed['id']}")
    assert http.get("/api/teach").json()["phrases"][0]["changed"]


def test_phrases_come_and_go_and_no_other_model_is_lost(server, data):
    http, models = server.http, data / "models"
    users_own = shutil.copy(models / "taught.onnx", models / "mine.onnx").read_bytes()
    http.put("/api/model", json={"name": "mine.onnx"}).raise_for_status()
    upload(server, OTHER, OTHER, range(10))
    overview = teach(server, OTHER)
    assert overview["model"] == "taught_2.onnx"
    assert [(one["name"], bool(one["figures"])) for one in overview["phrases"]] == [(NAME, False), (OTHER, True)]
    assert (labels_heard(server, PHRASE, 20), labels_heard(server, OTHER, 20)) == ([NAME], [OTHER])

    http.patch("/api/teach", json={"commands": False}).raise_for_status()
    assert not after_lessons(server)["commands"]
    http.delete("/api/teach/phrase", params={"name": NAME}).raise_for_status()
    [phrase] = after_lessons(server)["phrases"]
    assert phrase["figures"] == overview["phrases"][1]["figures"]
    assert server.status()["model"]["keywords"] == [OTHER]

    http.delete("/api/teach/phrase", params={"name": OTHER}).raise_for_status()
    wait_until(lambda: server.status()["model"]["name"] == "commands.onnx")
    assert {path.name: path.read_bytes() for path in models.iterdir()} == dict.fromkeys(
        ["mine.onnx", "taught.onnx"], users_own
    )
    assert len(files_below(data / "samples")) == 21


def test_a_model_that_is_chosen_during_a_lesson_goes_on_running(server):
    server.http.post("/api/teach", json={"name": NAME}).raise_for_status()
    server.http.put("/api/model", json={"name": "commands.onnx"}).raise_for_status()
    overview = after_lessons(server)
    assert overview["model"] == "commands.onnx" and "taught.onnx is saved" in overview["job"]["message"]


@pytest.mark.parametrize("baud", ["921600", "230400"], ids=["streamed", "clip by clip"])
def test_a_phrase_is_recorded_through_a_board(tmp_path, baud):
    soundfile.write(tmp_path / "room.wav", take_of([1, 1.3, 2.05], 3.5), RATE)
    with serve("--board", "virtual", "--baud", baud, "--virtual-mic", tmp_path / "room.wav") as server:
        wait_until(lambda: server.status()["board"]["state"] == "connected")

        def take_with_phrase():
            path = f"/api/takes/{server.http.post('/api/takes', json={'kind': 'phrase'}).json()['id']}"
            wait_until(lambda: server.http.get(path).json()["state"] != "recording", 60)
            if not server.http.get(path).json()["cuts"]:
                return None
            [sample] = server.http.post(f"{path}/keep", json={"label": PHRASE}).json()
            # The room plays on, so a take may begin in a pause within the phrase, and hear only its end.
            return sample["seconds"] == pytest.approx(1.45 + 0.7, abs=0.15) and sample

        assert wait_until(take_with_phrase, 120)["source"] == "board"
