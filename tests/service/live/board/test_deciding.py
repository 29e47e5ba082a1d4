"""A board with a detector of its own is shown as it decides."""

import json
import math

import numpy as np
import pytest

from mcu_bridge import Feeding, Listening, Output, Spotted, VirtualBoard, VirtualFirmware, VirtualNetwork, Window
from service.board.opening import BoardChoice, virtual_board
from service.detection.listener import detect
from service.models.model import load_model
from tests.rigs.board import CONFIG, Simulation, pty
from tests.rigs.server import messages, serve, wait_until
from tests.web.dashboard import BURST, RATE

DECIDED = Output.SCORES | Output.DETECTIONS


def stubborn_board(fired):
    """Its scores always say "bang", and its detector says `fired` once a second."""
    network = VirtualNetwork(
        labels=("Marvin", "bang", "silence"),
        to_input=np.asarray,
        infer=lambda features: np.array([0, 1, 0], np.float32),
        start_detector=lambda: lambda scores, end: fired if end % RATE == 0 else [],
        input_size=1,
    )
    return VirtualBoard(VirtualFirmware(CONFIG, network, clip_samples=RATE, hop_frames=2))


@pytest.mark.parametrize("start", [0, 2**32 - RATE])
def test_each_detection_precedes_its_window_and_is_the_one_that_detect_gives(bang_model, start):
    model, audio = load_model(bang_model), np.round(np.tile(BURST, 2) * 32768).astype(np.int16)
    simulation = Simulation(virtual_board(BoardChoice("virtual", virtual_decides=True), model))
    simulation.session.stream = Feeding(simulation.hello, DECIDED, most_backlog=5)
    simulation.session.stream.push(audio, start)
    simulation.run(3)

    expected = list(detect(model, [audio / np.float32(32768)], RATE))
    assert len(expected) == 2
    results = simulation.of_type(Spotted | Window)
    for spotted, event in zip(simulation.of_type(Spotted), expected, strict=True):
        assert (model.spec.labels[spotted.label], spotted.position) == (event.label, start + round(event.time * RATE))
        assert spotted.score == pytest.approx(event.score, abs=1e-4)
        assert results[results.index(spotted) + 1].position == spotted.position


@pytest.mark.parametrize(("outputs", "scores"), [(Output.SCORES, []), (Output.DETECTIONS, [0, 1])])
def test_detections_come_only_when_asked_for_and_their_scores_are_within_range(outputs, scores):
    simulation = Simulation(stubborn_board([(0, math.nan), (0, 7.0)]))
    simulation.session.stream = Listening(simulation.hello, outputs)
    simulation.run(1.5)
    assert [spotted.score for spotted in simulation.of_type(Spotted)] == scores
    assert bool(simulation.of_type(Window)) == (outputs == Output.SCORES)


@pytest.mark.slow
def test_the_hosts_detector_neither_adds_a_word_nor_holds_one_back(bang_model):
    with pty() as far_end:
        far_end.attach(stubborn_board([(0, 0.25), (3, 1.0)]))
        with serve("--model", bang_model, "--board", far_end.port, "--engine", "board") as server:
            wait_until(lambda: len(server.detections()) >= 2)
            heard = {(event["engine"], event["label"], event["score"]) for event in server.detections()}
            assert heard == {("board", "Marvin", 0.25)}
            with server.socket("/ws/events") as socket:
                assert next(messages(socket, "scores"))["scores"][-1] == [0, 0, 1]
            assert server.status()["board"]["decides"]
            assert "detects label 3, but has 3 labels" in server.http.get("/api/board").json()["link"]["warnings"][0]
            assert not server.http.patch("/api/board", json={"engine": "host"}).json()["board"]["decides"]


@pytest.mark.slow
def test_a_scripts_last_word_is_timed_within_its_audio(bang_model):
    arguments = ["--source", "none", "--board", "virtual", "--virtual-decides", "--engine", "board"]
    audio = BURST[: RATE * 5 // 4]
    with serve("--model", bang_model, *arguments) as server, server.socket(f"/ws/audio?rate={RATE}&format=f32le") as ws:
        ws.send(audio.tobytes())
        ws.send(json.dumps({"type": "end"}))
        (event,) = map(json.loads, ws)
    (expected,) = detect(load_model(bang_model), [audio], RATE)
    assert (event["engine"], event["label"], event["time"]) == ("board", "bang", pytest.approx(expected.time, abs=1e-3))
