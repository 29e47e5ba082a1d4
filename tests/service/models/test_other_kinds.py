"""Kinds of model that kwscope does not ship, each added as one module and a line in the table of formats."""

import json
import pickle

import numpy as np
import pytest
import soundfile

from frontend_dsp.arrays import to_int16
from service.audio.files import encode_wav
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.formats import LOADERS, open_model_file
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import load_model
from service.models.saving import save_model
from tests.rigs import numpy_runtime, tone_model
from tests.rigs.command import kwscope
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO, messages
from tests.rigs.signals import split
from tests.rigs.tones import PITCHES, RATE, serve_tones, tone

# The second tone is too short to build up a score.
TUNE = np.concatenate([tone("low"), tone("high", 0.1), tone("high"), tone("low")])


@pytest.fixture(autouse=True)
def formats(monkeypatch):
    for kind in (tone_model, numpy_runtime):
        monkeypatch.setitem(LOADERS, kind.SUFFIX, kind.load)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    (folder / "hum.tones").write_text(json.dumps(PITCHES))
    soundfile.write(folder / "tune.wav", TUNE, RATE)
    for word in PITCHES:
        (folder / "clips" / word).mkdir(parents=True)
        for seconds in (0.5, 0.7, 0.9):
            soundfile.write(folder / "clips" / word / f"{seconds}.wav", tone(word, seconds, 0.1), RATE)

    spec = load_model(SHIPPED_MODEL).spec.with_changes(detector={"threshold": 0.3})
    weights = np.random.default_rng(0).normal(0, 0.02, (490, len(spec.labels))).astype(np.float32)
    np.savez(folder / "linear.npz", weights=weights, spec=spec.model_dump_json())
    graph = GraphBuilder()
    graph.op("MatMul", "features", graph.constant(weights), output="logits")
    twin = graph.model("linear", float_tensor("features", "n", 490), float_tensor("logits", "n", len(spec.labels)))
    save_model(folder / "twin.onnx", twin.SerializeToString(), spec)
    demo_dataset(folder / "words", takes=1)
    return folder


def answer(folder, *arguments):
    return json.loads(kwscope(*arguments, "--json", cwd=folder).stdout)


def detected(folder, audio, model):
    lines = kwscope("detect", audio, "--model", model, "--json", cwd=folder).stdout.splitlines()
    return [(event["label"], event["time"]) for event in map(json.loads, lines)]


def test_a_stateful_model_detects(folder):
    heard = detected(folder, "tune.wav", "hum.tones")
    assert [label for label, _ in heard] == ["low", "high", "low"]
    assert [time for _, time in heard] == pytest.approx([0.3, 2.7, 4.2], abs=0.05)


def test_a_stateful_model_is_evaluated_calibrated_and_shown(folder, tmp_path):
    result = answer(folder, "evaluate", "clips", "--model", "hum.tones", "--report", tmp_path / "report.html")
    assert (result["accuracy"], result["clips"]) == (1, 6)
    assert "raw audio, 8000 Hz" in (tmp_path / "report.html").read_text(encoding="utf-8")
    current = answer(folder, "calibrate", "clips", "--model", "hum.tones")["current"]
    assert (current["said"], current["missed"]) == (6, 0)
    assert answer(folder, "model", "show", "hum.tones")["keywords"] == list(PITCHES)
    assert "raw audio, 8000 Hz" in kwscope("model", "show", "hum.tones", cwd=folder).stdout


def test_each_clip_is_scored_from_fresh_state(folder):
    model = open_model_file(folder / "hum.tones")
    held = np.sin(2 * np.pi * PITCHES["low"] * np.arange(tone_model.RATE) / tone_model.RATE)
    scores = model.score_clips(np.float32([held, 0 * held]))
    np.testing.assert_allclose(scores, [[0, 1, 0], [1, 0, 0]], atol=1e-3)


@pytest.mark.slow
def test_a_stateful_model_is_served_with_state_for_each_stream(folder):
    with serve_tones("--source", "none") as server:
        model = server.status()["model"]
        assert (model["name"], model["provider"], model["frames"], model["frontend"]) == (
            "hum.tones",
            "numpy",
            None,
            {},
        )

        path, other_tune = f"/ws/audio?rate={RATE}", np.resize(tone("high"), len(TUNE))
        with server.socket("/ws/events") as events, server.socket(path) as first, server.socket(path) as second:
            for pieces in zip(*(split(to_int16(tune).tobytes(), [1000]) for tune in (TUNE, other_tune)), strict=True):
                first.send(pieces[0])
                second.send(pieces[1])
            heard = []
            for client in (first, second):
                client.send('{"type": "end"}')
                heard.append([(event["label"], event["time"]) for event in map(json.loads, client)])
            assert len(next(messages(events, "scores"))["scores"][0]) == 3
        assert heard[0] == detected(folder, "tune.wav", "hum.tones")
        assert [label for label, _ in heard[1]] == ["high"] * 4

        sample = server.http.post("/api/samples?label=low&speaker=a", content=encode_wav(tone("low"), RATE)).json()
        picture = server.http.get(f"/api/samples/{sample['id']}/picture").json()
        assert (picture["features"], max(picture["envelope"])) == ([], pytest.approx(0.3, abs=0.05))
        for refusal, need in [
            (server.http.post("/api/adapt", json={}), "adaptation needs an ONNX graph"),
            (server.http.post("/api/parity/dump", content=b"1 2 3"), "parity needs a front end"),
        ]:
            assert refusal.status_code == 400
            assert need in refusal.text
            assert "hum.tones has none" in refusal.text

        for name in (SHIPPED_MODEL.name, "hum.tones"):
            assert server.http.put("/api/model", json={"name": name}).json()["model"]["name"] == name


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["host", "both"])
def test_a_stateful_model_hears_a_boards_microphone(folder, engine):
    board = ("--board", "virtual", "--virtual-mic", folder / "tune.wav", "--engine", engine)
    with serve_tones(*board, first=SHIPPED_MODEL.name) as server, server.socket("/ws/events") as events:
        status = server.http.put("/api/model", json={"name": "hum.tones"}).json()
        assert {"sample_rate", "labels"} <= {difference["key"] for difference in status["board"]["differences"]}
        assert next(event for event in messages(events, "detection") if event["label"] in PITCHES)["engine"] == "host"


@pytest.mark.slow
def test_a_second_runtime_gives_what_the_same_network_does_in_onnx(folder):
    assert detected(folder, DEMO, "linear.npz") == detected(folder, DEMO, "twin.onnx") != []
    ours, twins = (
        answer(folder, "evaluate", "words", "--as-board", "-m", name) for name in ("linear.npz", "twin.onnx")
    )
    assert ours["confusion"] == twins["confusion"]
    assert answer(folder, "validate", "words", "--model", "twin.onnx", "--against", "linear.npz")["agreement"] == 1


def test_a_second_runtime_runs_on_the_virtual_board(folder):
    assert answer(folder, "validate", "--random", 3, "--model", "linear.npz", "--board", "virtual")["passed"]


@pytest.mark.parametrize("name", ["linear.npz", "twin.onnx"])
def test_a_windowed_model_travels_to_a_child_process(folder, name):
    model = open_model_file(folder / name)
    clips = TUNE[None, :RATE]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).score_clips(clips), model.score_clips(clips))


def refusal(folder, command, model):
    before = set(folder.iterdir())
    words = [{"MODEL": model, "CONFIG": SHIPPED_CONFIG}.get(word, word) for word in command.split()]
    message = " ".join(kwscope(*words, status=2, cwd=folder).stderr.split())
    assert f"{model} has none" in message
    assert set(folder.iterdir()) == before
    return message


@pytest.mark.parametrize("model", ["hum.tones", "linear.npz"])
@pytest.mark.parametrize(
    ("command", "job"),
    [
        ("firmware out --model MODEL", "making firmware"),
        ("model profile MODEL", "profiling"),
        ("model quantize MODEL clips -o out.onnx", "quantising"),
        ("model export MODEL --with-frontend -o out.onnx", "exporting"),
        ("adapt clips --model MODEL -o out.onnx", "adaptation"),
        ("calibrate clips --model MODEL --talk tune.wav --budget 1 -o out.onnx", "writing thresholds with -o"),
    ],
)
def test_a_job_on_the_graph_refuses_a_model_without_one(folder, command, job, model):
    assert f"{job} needs an ONNX graph" in refusal(folder, command, model)


@pytest.mark.parametrize(
    ("command", "job"),
    [
        ("parity --model MODEL --board-config CONFIG", "parity"),
        ("validate clips --model MODEL --against twin.onnx", "validation"),
        ("validate words --against MODEL", "validation"),
        ("evaluate clips --model MODEL --as-board", "scoring a board's features"),
        ("detect tune.wav --model MODEL --config CONFIG", "--config"),
        ("serve --no-open --port 0 --data ../served --model MODEL --board virtual", "the virtual board"),
    ],
)
def test_a_job_on_features_refuses_a_model_without_a_front_end(folder, command, job):
    assert f"{job} needs a front end" in refusal(folder, command, "hum.tones")
