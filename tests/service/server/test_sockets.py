import itertools
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side

from frontend_dsp.arrays import to_int16
from service.audio.files import read_audio
from tests.rigs.board import pty
from tests.rigs.command import kwscope
from tests.rigs.ctrl_c import press_ctrl_c
from tests.rigs.graphs import demo_clips
from tests.rigs.raw_client import handshake, raw_connection, raw_websocket
from tests.rigs.server import DEMO, DEMO_WORDS, messages, serve, wait_until
from tests.rigs.signals import split

PCM = to_int16(read_audio(DEMO, 16000)).tobytes()


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


def stream(server, query, pieces):
    with server.socket(f"/ws/audio?{query}") as audio:
        for piece in pieces:
            audio.send(piece)
        audio.send('{"type": "end"}')
        return [json.loads(message) for message in audio]


def test_a_client_hears_what_detect_does_and_the_dashboard_sees_it(server):
    with server.socket("/ws/events") as events:
        own = stream(server, "rate=16000&format=s16le", split(PCM, [1, 4097, 0, 100_001]))
        assert list(itertools.islice(messages(events, "detection"), 10)) == own
    offline = [json.loads(line) for line in kwscope("detect", DEMO, "--json").stdout.splitlines()]
    assert [(event["label"], event["time"]) for event in own] == [(event["label"], event["time"]) for event in offline]
    assert {(event["type"], event["engine"]) for event in own} == {("detection", "host")}


@pytest.mark.parametrize("seed", range(3))
def test_audio_stays_in_order_however_it_is_framed_and_read(server, seed):
    """Short whole messages take a shortcut, and must overtake none that is long, in fragments or cut by a read."""
    rng, frames = np.random.default_rng(seed), []
    for piece in split(PCM, rng.choice([0, 1, 333, 1280, 1280, 1280, 1280, 20_001], 50).tolist()):
        if rng.random() < 0.1:
            frames += [Frame(Opcode.BINARY, piece[:99], False), Frame(Opcode.PING, b""), Frame(Opcode.CONT, piece[99:])]
        else:
            frames.append(Frame(Opcode.BINARY, piece))
    parser = Protocol(Side.CLIENT)
    with raw_websocket(server, "/ws/audio?rate=16000") as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for frame in [*frames, Frame(Opcode.TEXT, b'{"type": "end"}')]:
            for part in split(frame.serialize(mask=True), [700 if rng.random() < 0.1 else 10**6]):
                client.sendall(part)
                time.sleep(rng.choice([0, 0.002]))
        while not parser.close_rcvd:
            parser.receive_data(client.recv(4096) or pytest.fail("no close frame"))
    heard = [json.loads(frame.data) for frame in parser.events_received() if frame.opcode is Opcode.TEXT]
    whole = stream(server, "rate=16000", [PCM])
    assert [(one["label"], one["time"]) for one in heard] == [(one["label"], one["time"]) for one in whole]
    assert [one["score"] for one in heard] == pytest.approx([one["score"] for one in whole], abs=1.5e-4)


def test_float_stereo_at_another_rate(server):
    stereo = read_audio(DEMO, 44100).repeat(2).astype("<f4").tobytes()
    assert [event["label"] for event in stream(server, "rate=44100&format=f32le&channels=2", [stereo])] == DEMO_WORDS


def test_clients_at_once_each_get_only_their_own_words(server):
    def speak(clip):
        data = to_int16(np.tile(np.pad(clip, (0, 16000)), 5)).tobytes()
        return [event["label"] for event in stream(server, "rate=16000", split(data, [1280]))]

    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(speak, demo_clips().values())) == [[word] * 5 for word in DEMO_WORDS]
    wait_until(lambda: server.status()["streams"] == [])


@pytest.mark.parametrize(
    ("path", "message", "complaint"),
    [
        ("/ws/audio?rate=16000", "hello", "binary"),
        ("/ws/audio?rate=16000&format=f32le", np.float32([0, np.nan]).tobytes(), "NaN"),
        ("/ws/audio?rate=16000&format=f32le", np.float32([3e38]).tobytes(), "scale it"),
        ("/ws/audio", None, "rate must be"),
        ("/ws/audio?rate=fast", None, "rate must be"),
        ("/ws/audio?rate=0", None, "outside"),
        ("/ws/audio?rate=16000&format=mp3", None, "s16le or f32le"),
        ("/ws/audio?rate=16000&channels=0", None, "channels"),
        ("/ws/events", "{", "takes no messages"),
    ],
)
def test_a_malformed_message_ends_only_its_connection(server, path, message, complaint):
    with server.socket("/ws/audio?rate=16000") as bystander, server.socket(path) as culprit:
        if message:
            culprit.send(message)
        assert complaint in next(messages(culprit, "error"))["message"]
        with pytest.raises(ConnectionClosedError, match="1007"):
            next(messages(culprit, "nothing"))
        bystander.send(PCM[:100_000])
        assert json.loads(bystander.recv(30))["label"] == "yes"


@pytest.mark.slow
def test_a_tab_that_reads_nothing_delays_nobody_and_does_not_hold_up_ctrl_c(tmp_path):
    # With a small buffer in the kernel, a hundred statuses fill all that lies between the server and the tab.
    (tmp_path / "sitecustomize.py").write_text(
        "import socket\ncreate = socket.create_server\n"
        "def create_server(*arguments, **options):\n"
        "    listener = create(*arguments, **options)\n"
        "    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)\n"
        "    return listener\n"
        "socket.create_server = create_server\n"
    )
    with (
        serve("--source", "demo", env={"PYTHONPATH": str(tmp_path)}) as server,
        raw_websocket(server, "/ws/events", receive_buffer=1024),
    ):
        for _ in range(100):
            server.http.patch("/api/settings", json={"gain_db": 0}).raise_for_status()
        assert [event["label"] for event in stream(server, "rate=16000", [PCM])] == DEMO_WORDS
        press_ctrl_c(server.process)
        assert server.process.wait(10) == 0


@pytest.mark.slow
def test_ctrl_c_ends_requests_in_flight_quietly():
    with (
        pty() as silent_board,
        serve("--board", silent_board.port, "--firmware", "gap9") as server,
        socket.create_connection(("127.0.0.1", server.port)) as upload,
        ThreadPoolExecutor() as pool,
    ):
        upload.sendall(b"POST /api/source/file HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\nRIFF")
        pool.submit(server.http.put, "/api/board", json={"port": silent_board.port, "baud": "auto"})
        wait_until(silent_board.read)
        press_ctrl_c(server.process)
        assert server.process.wait(30) == 0
        assert "ERROR" not in server.stderr()


@pytest.mark.slow
def test_a_client_whose_pong_is_late_is_not_cut_off(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import functools, uvicorn\n"
        "uvicorn.Config = functools.partial(uvicorn.Config, ws_ping_interval=0.05, ws_ping_timeout=0.05)\n"
    )
    with (
        serve("--source", "none", env={"PYTHONPATH": str(tmp_path)}) as server,
        raw_connection(server, handshake("/ws/audio?rate=16000")) as client,
    ):
        ping, received = b"\x89\x04", b""
        while received.count(ping) < 5:
            received += (piece := client.recv(4096))
            assert piece, received
