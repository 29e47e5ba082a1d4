"""`kwscope serve` with unchanged firmware on a real pty, or piped in."""

import time

import pytest

from frontend_dsp.arrays import to_int16
from tests.rigs.board import pty
from tests.rigs.server import messages, serve, wait_until
from tests.rigs.signals import split
from tests.rigs.stock import LOGS
from tests.web.dashboard import BURST, RATE

pytestmark = pytest.mark.slow

SAMPLES = to_int16(BURST / 10)
AUDIO = {"pcm": SAMPLES.tobytes(), "decimal": "".join(f"{sample}\r\n" for sample in SAMPLES).encode()}


def labels(server):
    return [event["label"] for event in server.detections()]


@pytest.mark.parametrize("name", ["gap9", "gap9 scores", "greenwaves", "micro_speech", "edge impulse"])
def test_printed_results_give_one_detection_a_word(name):
    log = LOGS[name]
    with pty() as far_end, serve("--board", far_end.port) as server, server.socket("/ws/events") as socket:
        far_end.write(log.text.replace("\n", "\r\n").encode() + b"the end\r\n")
        scores = next(messages(socket, "scores"))
        assert (scores["engine"], len(scores["scores"][0])) == ("board", 12)
        next(message for message in messages(socket, "console") if "the end" in message["lines"])
        assert labels(server) == log.words
        assert {event["engine"] for event in server.detections()} == {"board"}
        assert server.status()["board"]["stock"] == log.firmware


@pytest.mark.parametrize("arguments", [[], ["--source", "none", "--engine", "board"], ["--firmware", "GAP9"]])
def test_a_log_piped_in_at_once_is_read_whole_and_the_server_stays(tmp_path, arguments):
    (tmp_path / "log").write_text(LOGS["gap9"].text * 40)
    with (tmp_path / "log").open() as log, serve("--board", "-", *arguments, stdin=log) as server:
        wait_until(lambda: server.status()["board"]["state"] == "ended")
        assert labels(server) == LOGS["gap9"].words * 40
        assert server.http.get("/api/board").json()["console"]["lines"][-1].endswith("silence (0).")
        assert server.http.put("/api/source", json={"source": "demo"}).status_code == 200


def test_a_log_without_results_says_so():
    with serve("--board", "-") as server:
        wait_until(lambda: "held no result" in server.stderr())


@pytest.mark.parametrize("kind", AUDIO)
def test_bare_audio_is_recognised_and_heard_by_the_host(bang_model, kind):
    with pty() as far_end, serve("--model", bang_model, "--board", far_end.port) as server:
        pieces = list(split(AUDIO[kind], [len(AUDIO[kind]) // 100]))
        far_end.write(b"\x07")  # Joined in the middle of a sample.
        far_end.keep(lambda: [(far_end.write(piece), time.sleep(len(BURST) / RATE / 100)) for piece in pieces])
        wait_until(lambda: len(server.detections()) >= 2)
        assert {(event["engine"], event["label"]) for event in server.detections()} == {("host", "bang")}
        assert server.status()["board"]["stock"] == kind
        assert wait_until(lambda: server.http.get("/api/board").json()["link"]["measured_rate"]) > 0


def test_piped_audio_waits_rather_than_drops(bang_model, tmp_path):
    (tmp_path / "raw").write_bytes(AUDIO["pcm"] * 30)
    with (
        (tmp_path / "raw").open() as raw,
        serve("--model", bang_model, "--board", "-", "--firmware", "pcm", stdin=raw) as server,
    ):
        wait_until(lambda: not server.status()["streams"])
        assert labels(server) == ["bang"] * 30
