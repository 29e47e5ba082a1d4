import io
import json
import time

import numpy as np
import pytest
import soundfile

from service.audio.files import read_audio
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO, DEMO_WORDS, messages, serve, wait_until
from tests.rigs.troubled_run import RATE, Scene, troubled_run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as server:
        yield server


@pytest.fixture(scope="module")
def run(server):
    return troubled_run(server.data)


def call(server, method, path, status=200, **options):
    answer = server.http.request(method, f"/api/{path}", **options)
    assert answer.status_code == status, answer.text
    return answer.json()


def opened(server, run):
    return call(server, "POST", "replays", 201, json={"run": run.path.name})


def send(server, audio):
    with server.socket(f"/ws/audio?rate={RATE}&format=f32le") as socket:
        socket.send(audio.tobytes())
        socket.send(json.dumps({"type": "end"}))
        return [json.loads(text) for text in socket]


def test_there_is_nothing_to_save_before_any_audio(server):
    assert "no audio has been heard" in call(server, "POST", "runs", 400)["detail"]
    assert not (server.data / "runs").exists()


def test_pages_hear_of_peaks_near_misses_and_saving(server):
    scene = Scene(6)
    scene.say("no", 1), scene.say("yes", 3.5, gain_db=-60)
    with server.socket("/ws/events") as events:
        [fired] = send(server, scene.samples())
        near = next(messages(events, "near_miss"))
        [lane] = call(server, "POST", "replays", 201, json={})["lanes"]
        assert not (server.data / "runs").exists()
        saved = call(server, "POST", "runs", 201)
        assert next(messages(events, "run_saved"))["name"] == saved["name"] == call(server, "GET", "runs")[0]["name"]
    detection, near_miss = lane["findings"]
    assert server.detections()[-1]["peak"] == detection["peak"] > fired["score"]
    assert [near[name] for name in ("label", "time", "peak")] == [near_miss[name] for name in ("label", "time", "peak")]


def test_lanes_are_added_changed_and_removed(server, run):
    lanes = f"replays/{opened(server, run)['id']}/lanes"
    lower = call(server, "POST", lanes, 201, json={"thresholds": {"yes": 0.6}})["lanes"][1]
    assert [(one["change"], one["label"]) for one in lower["differences"]] == [("gained", "yes")]
    other = call(server, "PUT", f"{lanes}/{lower['id']}", json={"model": "commands-v1.onnx"})["lanes"][1]
    [alone] = json.loads(kwscope("replay", run.path, "-m", "commands-v1", "--json").stdout)["models"]
    assert [{**one, "remedies": []} for one in other["findings"]] == [
        {**one, "remedies": []} for one in alone["findings"]
    ]
    for trial, message in [
        ({"thresholds": {"ja": 0.5}}, "not a keyword"),
        ({"model": "../x.onnx"}, "there is no model"),
    ]:
        assert message in call(server, "POST", lanes, 400, json=trial)["detail"]
    assert "add a lane" in call(server, "DELETE", f"{lanes}/1", 400)["detail"]
    assert len(call(server, "DELETE", f"{lanes}/{lower['id']}")["lanes"]) == 1


def test_marks_go_in_and_out_and_are_saved_only_when_asked(server, run):
    here = f"replays/{opened(server, run)['id']}"
    call(server, "PUT", f"{here}/marks", json=run.marks[:2])
    exported = server.http.get(f"/api/{here}/marks.txt").text
    assert exported.splitlines()[0] == "1.000000\t1.430000\tno"
    marked = call(server, "POST", f"{here}/marks/file", content=exported + "21\t21.3\tgo\r\n")
    assert marked["lanes"][0]["tally"] == {"said": 3, "caught": 2, "missed": 1, "false_alarms": 1}
    assert marked["has_unsaved_marks"] and not opened(server, run)["marks"]
    assert "line 1" in call(server, "POST", f"{here}/marks/file", 400, content="3\t1\tno")["detail"]
    call(server, "PUT", f"{here}/marks", 422, json=[{"label": "a\nb", "start": 0, "stop": 1}])
    for _ in range(3):
        call(server, "POST", "replays/file", 201, content=DEMO.read_bytes())
    call(server, "POST", f"{here}/save", 201)
    assert opened(server, run)["marks"] == marked["marks"]


def test_a_mark_becomes_a_sample_unless_audio_was_lost_in_it(server, run):
    samples = f"replays/{opened(server, run)['id']}/samples"
    sample = call(server, "POST", samples, 201, json={**run.marks[0], "speaker": "ada"})
    assert (sample["label"], sample["speaker"], sample["source"], sample["heard"]) == ("no", "ada", "browser", "no")
    [stored] = (server.data / "samples" / "no").iterdir()
    assert np.array_equal(read_audio(stored, RATE), read_audio(run.path, RATE)[round(0.715 * RATE) :][:RATE])
    assert "audio was lost" in call(server, "POST", samples, 400, json=run.troubled["lost_audio"])["detail"]


def test_any_audio_file_with_its_pictures_and_its_sound(server):
    replay = call(server, "POST", "replays/file?name=demo.flac", 201, content=DEMO.read_bytes())
    here, audio = f"replays/{replay['id']}", read_audio(DEMO, RATE)
    assert [one["label"] for one in replay["lanes"][0]["findings"] if one["kind"] == "detection"] == DEMO_WORDS
    for step in (0.001, 0.05, 1):
        picture = call(server, "GET", f"{here}/picture", params={"start": 0, "step": step, "columns": 1000})
        assert max(filter(None, picture["max"])) == pytest.approx(audio[: round(step * 1000 * RATE)].max(), abs=1e-4)
        assert len(picture["features"][0]) == 10 and (picture["features"][-1] is None) == (step > 0.001)
    assert (
        call(server, "GET", f"{here}/picture", params={"start": 999, "step": 0.01, "columns": 2})["max"] == [None] * 2
    )
    whole = server.http.get(f"/api/{here}/audio.wav").content
    assert np.array_equal(soundfile.read(io.BytesIO(whole), dtype="float32")[0], audio)
    for first, last in [(0, 1), (3, 50), (45, 100), (101, 101), (len(whole) - 3, "")]:
        part = server.http.get(f"/api/{here}/audio.wav", headers={"Range": f"bytes={first}-{last}"})
        assert (part.status_code, part.content) == (206, whole[first : last + 1 if last else None])
    assert "notes.txt" in call(server, "POST", "replays/file?name=notes.txt", 400, content=b"hello")["detail"]
    call(server, "POST", "replays", 404, json={"run": "../settings.json"})


def test_a_killed_recording_lacks_at_most_its_last_second():
    with serve("--source", "demo", "--record") as server, server.socket("/ws/events") as events:
        assert server.status()["recording"]["state"] == "running"
        wait_until(lambda: len(server.detections()) >= 2)
        time.sleep(0.3)
        fired = server.detections()
        server.process.kill()
        heard = max(message["times"][-1] for message in drained(events) if message["type"] == "scores")
        [path] = (server.data / "runs").glob("*.wav")
        result = json.loads(kwscope("replay", path, "--json").stdout)
        assert heard - soundfile.info(path).duration < 1 and not result["warnings"]
        found = [(one["label"], one["time"]) for one in result["models"][0]["detections"]]
        assert found[:1] == [(one["label"], one["time"]) for one in fired[:1]]
        server.process.wait()


def drained(socket):
    with pytest.raises(Exception, match="close frame"):
        while True:
            yield json.loads(socket.recv(timeout=30))


def test_a_page_can_stop_the_recording():
    with serve("--source", "demo", "--record", "--record-limit", "5") as server:
        wait_until(lambda: call(server, "GET", "runs")[0]["seconds"])
        server.http.delete("/api/runs/recording").raise_for_status()
        recording, [listed] = server.status()["recording"], call(server, "GET", "runs")
        assert (recording["state"], recording["limit_mb"], listed["is_recording"]) == ("stopped", 5, False)
        assert "Recording to" in server.stderr() and "stopped from a page" in server.stderr()


def test_a_limit_without_a_recording_is_refused():
    assert "add --record" in kwscope("serve", "--record-limit", 5, status=2).stderr
