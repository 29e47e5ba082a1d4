"""`kwscope serve` with boards that speak the link."""

import dataclasses
import io
import itertools
import json

import numpy as np
import pytest
import soundfile

from mcu_bridge import VirtualBoard, VirtualFirmware, VirtualNetwork
from service.models.model import load_model
from tests.rigs.board import pty, toy_board
from tests.rigs.command import kwscope
from tests.rigs.server import messages, serve, wait_until
from tests.web.dashboard import BURST, RATE


def heard(server, engine):
    return [event for event in server.detections() if event["engine"] == engine]


def paired_scores(server, count):
    """[windows, engines, classes], for windows that both engines scored at the same time."""
    by_time = {}
    with server.socket("/ws/events") as socket:
        for message in messages(socket, "scores"):
            for time, scores in zip(message["times"], message["scores"], strict=True):
                by_time.setdefault(time, {})[message["engine"]] = scores
            pairs = [(both["host"], both["board"]) for both in by_time.values() if len(both) == 2]
            if len(pairs) >= count:
                return np.array(pairs)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["board", "file"])
def test_every_engine_on_either_source(bang_model, bang_wav, source):
    arguments = ["--source", f"file:{bang_wav}", "--loop"] if source == "file" else ["--virtual-mic", bang_wav]
    with serve("--model", bang_model, "--board", "virtual", "--engine", "both", *arguments) as server:
        board = server.status()["board"]
        assert (board["virtual"], board["engine"], board["differences"]) == (True, "both", [])
        pairs = paired_scores(server, 70)
        assert np.mean(np.abs(pairs[:, 0] - pairs[:, 1]).max(axis=1) < 0.01) > 0.9
        wait_until(lambda: heard(server, "host") and heard(server, "board"))
        for engine in ("board", "host"):
            assert server.http.patch("/api/board", json={"engine": engine}).json()["board"]["engine"] == engine
            with server.socket("/ws/events") as socket:
                (detection,) = itertools.islice(messages(socket, "detection"), 1, 2)
                scores = next(messages(socket, "scores"))
            assert (detection["engine"], detection["label"], scores["engine"]) == (engine, "bang", engine)
            assert np.shape(scores["features"])[1:] == (2, 13)
            assert server.http.get(detection["audio"]).status_code == 200
        assert server.http.get("/api/board").json()["link"]["crc_errors"] == 0


@pytest.mark.slow
def test_a_scripts_last_word_comes_back_from_the_board(bang_model):
    with (
        serve("--model", bang_model, "--source", "none", "--board", "virtual", "--engine", "board") as server,
        server.socket(f"/ws/audio?rate={RATE}&format=f32le") as socket,
    ):
        socket.send(np.tile(BURST, 4)[: -RATE * 3 // 4].tobytes())
        socket.send(json.dumps({"type": "end"}))
        assert [(event["engine"], event["label"]) for event in map(json.loads, socket)] == [("board", "bang")] * 4


@pytest.mark.slow
def test_a_slow_link_says_so_and_still_detects_and_records(bang_model, bang_wav):
    with serve("--model", bang_model, "--board", "virtual", "--baud", 115200, "--virtual-mic", bang_wav) as server:
        assert wait_until(lambda: heard(server, "board"))[0]["audio"] is None
        assert "320,000 baud" in server.status()["board"]["notice"]
        assert "320,000 baud" in server.stderr()
        clip = server.http.post("/api/board/record?seconds=0.25")
        assert soundfile.info(io.BytesIO(clip.content)).frames == RATE // 4
        assert "at most 10 s" in server.http.post("/api/board/record?seconds=11").json()["detail"]
        count = len(server.detections())
        wait_until(lambda: len(server.detections()) > count)


@pytest.mark.slow
def test_a_board_with_its_own_labels_order_and_rate(bang_model):
    config = load_model(bang_model).spec.frontend.replace(sample_rate=8000, frame_size=320, frame_step=160, n_fft=512)
    network = VirtualNetwork(
        labels=("Marvin", "bang", "silence"),
        to_input=np.asarray,
        infer=lambda features: np.array([0.9, 0.075, 0.025], np.float32),
        input_size=1,
    )
    firmware = VirtualFirmware(config, network, clip_samples=8000)
    firmware.hello = dataclasses.replace(firmware.hello, virtual=False, name="<b>EVK")
    firmware.boot()
    with pty() as far_end:
        far_end.attach(VirtualBoard(firmware))
        with serve("--model", bang_model, "--board", far_end.port, "--source", "demo", "--engine", "board") as server:
            assert wait_until(server.detections)[0]["label"] == "Marvin"
            with server.socket("/ws/events") as socket:
                scores = next(messages(socket, "scores"))
            assert (scores["scores"][-1], scores["others"]) == ([0.025, 0, 0.075], {"Marvin": 0.9})
            board = server.status()["board"]
            keys = [difference["key"] for difference in board["differences"]]
            assert {"sample_rate", "frame_size", "n_fft", "labels"} < set(keys)
            assert (board["virtual"], board["name"], board["keywords"]) == (False, "<b>EVK", ["Marvin", "bang"])
            assert "n_fft: the host has 1024, the board 512" in server.stderr()


@pytest.mark.slow
def test_the_page_opens_only_what_is_listed(bang_model, tmp_path):
    with pty() as named, pty() as unlisted, serve("--model", bang_model, "--board", named.port) as server:
        wait_until(lambda: "is silent" in server.status()["board"]["message"])
        assert {named.port, "virtual"} <= {offer["port"] for offer in server.http.get("/api/board/ports").json()}
        for port in (unlisted.port, str(tmp_path), "loop://", f"spy://loop://?file={tmp_path}/x", "-", "auto", ""):
            assert server.http.put("/api/board", json={"port": port}).status_code == 400
        assert server.http.put("/api/board", json={"port": "virtual", "baud": 0}).status_code == 422
        assert (unlisted.read(), list(tmp_path.iterdir())) == (b"", [])

        assert server.http.put("/api/board", json={"port": "virtual"}).json()["source"]["kind"] == "board"
        named.attach(toy_board())
        for _ in range(2):
            server.http.put("/api/board", json={"port": named.port}).raise_for_status()
            wait_until(lambda: server.status()["source"]["state"] == "running")
        status = server.http.delete("/api/board").json()
        assert (status["board"], status["source"]["kind"]) == (None, "none")
        assert server.http.get("/api/board").status_code == 409
        assert server.http.put("/api/source", json={"source": "board"}).status_code == 400


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--board", "no-such-port"], "does not exist"),
        (["--source", "board"], "add --board"),
        (["--engine", "both"], "add --board"),
        (["--board", "virtual", "--baud", "fast"], "is not a baud rate"),
        (["--board", "virtual", "--firmware", "zephyr"], "choose gap9"),
        (["--board", "virtual", "--virtual-dtype", "fix7"], "fix16"),
        (["--board", "no-such-port", "--virtual-faults", "0.1"], "add --board virtual"),
    ],
)
def test_bad_options(arguments, words, tmp_path):
    assert words in kwscope("serve", "--no-open", "--port", 0, "--data", tmp_path, *arguments, status=2).stderr
