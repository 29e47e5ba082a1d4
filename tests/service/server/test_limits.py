import contextlib
import itertools
import json
import mmap
import select
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError

from frontend_dsp.arrays import to_int16
from service.audio.files import encode_wav, read_audio
from service.server import limits
from tests.rigs.raw_client import (
    CONTINUED,
    PING,
    PONG,
    TEXT,
    UNFINISHED,
    cut,
    frame_head,
    handshake,
    raw_connection,
    raw_websocket,
    read_until,
    request_head,
)
from tests.rigs.server import DEMO, messages, serve, wait_until

pytestmark = pytest.mark.slow

YES = read_audio(DEMO, 16000)[:32000]
AUDIO = "/ws/audio?rate=16000"
SMALL = {"MAX_AUDIO_STREAMS": 3, "MAX_DASHBOARDS": 2, "MAX_CONNECTIONS": 12, "MAX_HELD_BYTES": 1_000_000}


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    changes = {**SMALL, "STALL_SECONDS": 4, "MESSAGES_PER_SECOND": 50, "PINGS_PER_SECOND": 10**9}
    (folder / "sitecustomize.py").write_text(f"from service.server import limits\nvars(limits).update({changes})\n")
    with serve("--source", "none", env={"PYTHONPATH": str(folder)}) as running:
        running.http.headers["Connection"] = "close"  # Kept alive, it would take one of the places.
        yield running


def hears_yes(server):
    with server.socket(AUDIO) as audio:
        audio.send(to_int16(YES).tobytes())
        audio.send('{"type": "end"}')
        return json.loads(audio.recv(60))["label"] == "yes"


def test_a_hundred_streams_and_ten_dashboards_are_well_inside(server):
    with contextlib.ExitStack() as stack:
        for path in [AUDIO] * 200 + ["/ws/events"] * 20:
            stack.enter_context(raw_websocket(server, path))
        wait_until(lambda: len(server.status()["streams"]) == 200)
        assert hears_yes(server)


@pytest.mark.parametrize(("path", "most", "kind"), [(AUDIO, 3, "audio streams"), ("/ws/events", 2, "dashboards")])
def test_one_socket_too_many_is_told_why(small_server, path, most, kind):
    wait_until(lambda: not small_server.status()["streams"])
    with contextlib.ExitStack() as stack:
        for _ in range(most):
            stack.enter_context(small_server.socket(path))
        surplus = stack.enter_context(small_server.socket(path))
        assert f"limit of {most} {kind}" in next(messages(surplus, "error"))["message"]
        with pytest.raises(ConnectionClosedError, match="1013"):
            surplus.recv(30)


def test_unfinished_heads_take_places_and_are_dropped(small_server):
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(raw_connection(small_server, b"GET /api")) for _ in range(13)]
        assert b" 429 " in read_until(idle[-1], b"limit of 12 connections")
        with contextlib.suppress(ConnectionResetError):
            assert idle[0].recv(1) == b""
        wait_until(lambda: small_server.http.get("/api/status").is_success)


def test_a_head_that_trickles_after_an_answer_is_dropped_but_a_quiet_websocket_stays(small_server):
    with small_server.socket(AUDIO, additional_headers={"X-Forwarded-For": "192.0.2.1"}) as audio:
        with raw_connection(small_server, request_head("/api/detections", 0, "GET")) as client:
            assert b" 200 " in read_until(client, b"\r\n\r\n")
            client.sendall(b"GET /")
            with pytest.raises(ConnectionError):
                wait_until(lambda: client.sendall(b"a"))
        audio.send(to_int16(YES).tobytes())
        assert json.loads(audio.recv(30))["label"] == "yes"


def test_one_connection_too_many_is_told_why_and_idle_ones_make_room(small_server):
    with contextlib.ExitStack() as stack:

        def admitted():
            """None while a client of an earlier test still has the place."""
            client = stack.enter_context(raw_connection(small_server, head))
            return client if b" 100 " in read_until(client, b"\r\n\r\n") else None

        head = request_head("/api/settings", 10, "PATCH").replace(b"Host", b"Expect: 100-continue\r\nHost")
        idle = [wait_until(admitted) for _ in range(12)]
        for opening in (request_head("/api/status", 0, "GET"), handshake(AUDIO)):
            with raw_connection(small_server, opening) as surplus, surplus.makefile("rb") as answer:
                assert b" 429 " in answer.readline()
                assert b"limit of 12 connections" in answer.read()
        assert b" 408 " in idle[0].makefile("rb").read()
        wait_until(lambda: small_server.http.get("/api/status").is_success)


def test_answers_that_are_not_read_are_given_up(small_server):
    noise = encode_wav(np.random.default_rng(0).uniform(-0.1, 0.1, 250_000).astype(np.float32), 1000)
    sample = small_server.http.post("/api/samples?label=_background_noise_", content=noise).json()["id"]
    head = request_head(f"/api/samples/{sample}/audio", 0, "GET")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(raw_connection(small_server, head, receive_buffer=65536)) for _ in range(12)]
        for client in clients:
            assert b" 200 " in read_until(client, b"\r\n\r\n")
        wait_until(lambda: small_server.http.get("/api/status").is_success)
        assert min(len(client.makefile("rb").read(7_900_000)) for client in clients) < 7_900_000
    assert len(small_server.http.get(f"/api/samples/{sample}/audio").content) == 8_000_044
    assert "ERROR" not in small_server.stderr()


def test_a_message_over_the_limit_is_refused_by_its_head(server):
    with raw_websocket(server, AUDIO) as client:
        client.sendall(frame_head(limits.MAX_MESSAGE_BYTES + 1) + bytes(1_000_000))
        assert (1009).to_bytes(2) in read_until(client, b"exceeds limit")


@pytest.mark.parametrize("length", [2_000_000, 990_000], ids=["arriving", "whole"])
def test_large_messages_share_a_budget_that_small_ones_are_spared(small_server, length):
    with raw_websocket(small_server, AUDIO) as first, raw_websocket(small_server, AUDIO) as second:
        for client in (first, second):
            client.sendall(frame_head(length) + bytes(990_000))
        refused = select.select([first, second], [], [], 30)[0][0]
        assert (1013).to_bytes(2) in read_until(refused, b"send smaller pieces")
        assert hears_yes(small_server)
    wait_until(lambda: not small_server.status()["streams"])
    for sizes in ([990_000], [990_000], [490_000] * 5):
        with small_server.socket(AUDIO) as audio:
            for size in sizes:
                audio.send(bytes(size))
            audio.send('{"type": "end"}')
            assert list(audio) == []
        wait_until(lambda: not small_server.status()["streams"])


def test_the_largest_message_passes_whole_or_in_fragments(server):
    largest = bytes(limits.MAX_MESSAGE_BYTES)
    with server.socket("/ws/audio?rate=48000&channels=64") as audio:
        audio.send(largest)
        audio.send(largest[start : start + 4096] for start in range(0, len(largest), 4096))
        audio.send('{"type": "end"}')
        assert list(audio) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_half_messages_are_freed_when_their_clients_leave(server):
    def resident_bytes():
        return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE

    before = resident_bytes()
    for _ in range(20):
        with raw_websocket(server, AUDIO) as client:
            client.sendall(frame_head(16_000_000) + bytes(15_000_000))
        wait_until(lambda: not server.status()["streams"])
        assert resident_bytes() - before < 100_000_000


@pytest.mark.parametrize(
    ("method", "path", "length", "complaint"),
    [
        ("POST", "/api/samples?label=yes", limits.MAX_UPLOAD_BYTES + 1, b"limit of 64 MB"),
        ("PATCH", "/api/settings", limits.MAX_JSON_BYTES + 1, b"limit of 4 MB"),
    ],
)
def test_a_body_over_the_limit_is_refused_before_it_is_sent(server, method, path, length, complaint):
    with raw_connection(server, request_head(path, length, method)) as client:
        assert b" 413 " in read_until(client, complaint)


def test_json_of_no_stated_length_is_refused_too(server):
    assert server.http.patch("/api/settings", content=itertools.repeat(b" " * 100_000, 41)).status_code == 413


@pytest.mark.parametrize(("sent", "answer"), [(1_100_000, b" 429 "), (950_000, b" 408 ")])
def test_an_upload_past_the_shared_budget_or_stalled_gives_its_part_back(small_server, sent, answer):
    with raw_connection(small_server, request_head("/api/samples?label=yes", 2_000_000) + bytes(sent)) as client:
        assert answer in read_until(client, b" again")
    assert small_server.http.post("/api/samples?label=yes", content=encode_wav(YES.repeat(3), 48000)).status_code == 201


def test_clients_that_leave_midway_leave_nothing_behind(server):
    for _ in range(20):
        cut(raw_connection(server, handshake(AUDIO)))
        cut(raw_connection(server, handshake("/ws/events")))
        client = raw_websocket(server, AUDIO)
        client.sendall(frame_head(100_000) + bytes(100_000) + frame_head(1000) + bytes(10))
        cut(client)
    with raw_websocket(server, AUDIO) as client:
        client.sendall(frame_head(1, TEXT) + b"\xff")
        read_until(client, (1007).to_bytes(2))
    wait_until(lambda: not server.status()["streams"])
    assert "Traceback" not in server.stderr()


def test_requests_that_wait_for_a_take_hold_up_no_other_route(server):
    with server.socket(AUDIO), contextlib.ExitStack() as stack:
        wait_until(lambda: server.status()["stream"])
        take = server.http.post("/api/takes", json={"kind": "long"}).json()["id"]
        head = request_head(f"/api/takes/{take}?wait=10", 0, "GET")
        waiting = [stack.enter_context(raw_connection(server, head)) for _ in range(50)]
        assert server.http.get("/api/takes").json()[-1]["state"] == "recording"
        assert not select.select(waiting, [], [], 0)[0]


def test_messages_are_held_to_their_pace_and_none_is_dropped(small_server):
    with small_server.socket(AUDIO) as audio:
        started = time.monotonic()
        for piece in np.split(to_int16(YES), 100):
            audio.send(piece.tobytes())
        audio.send('{"type": "end"}')
        assert [json.loads(message)["label"] for message in audio] == ["yes"]
        assert time.monotonic() - started > 1.9


@pytest.mark.parametrize(
    "frames",
    [frame_head(125, PING) + bytes(125), frame_head(0, PING), frame_head(0, PONG), frame_head(0, CONTINUED)],
    ids=["long pings", "empty pings", "pongs", "fragments"],
)
def test_a_client_that_floods_with_no_message_is_told_why_and_cut_off(server, frames):
    with raw_websocket(server, AUDIO) as flooder:
        flooder.sendall(frame_head(0, UNFINISHED) + frames * 10_000)
        assert hears_yes(server)
        assert (1008).to_bytes(2) + b"over 1000 pings" in read_until(flooder, b"send fewer")
        assert flooder.recv(1) == b""


def test_audio_in_small_fragments_is_heard(server):
    pcm = to_int16(np.tile(YES, 5)).tobytes()
    with server.socket(AUDIO) as audio:
        audio.send(pcm[at : at + 40] for at in range(0, len(pcm), 40))
        audio.send('{"type": "end"}')
        assert [json.loads(message)["label"] for message in audio] == ["yes"] * 5


def test_others_are_answered_while_a_body_of_tiny_chunks_is_parsed(server):
    """Counted in answers, not in seconds. Reads of 256 KiB would leave room for two or three."""
    head = b"POST /api/samples?label=yes HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    with raw_connection(server, head) as flooder:
        (thread := threading.Thread(target=flooder.sendall, args=(b"1\r\nx\r\n" * 300_000 + b"0\r\n\r\n",))).start()
        answered = 0
        while not select.select([flooder], [], [], 0)[0]:
            answered += bool(server.status())
        thread.join()
    assert answered > 8


def test_an_early_refusal_reaches_a_client_that_asks_to_close(server):
    head = request_head("/api/settings", 20_000_000, "PATCH").replace(b"Host:", b"Connection: close\r\nHost:")
    with raw_connection(server, head + bytes(20_000_000)) as client:
        assert b" 413 " in read_until(client, b"limit of 4 MB")


def test_a_client_that_reads_no_pong_is_cut_off(small_server):
    burst = (frame_head(125, PING) + bytes(125)) * 10_000
    with raw_websocket(small_server, AUDIO, receive_buffer=1024) as flooder, pytest.raises(ConnectionError):
        wait_until(lambda: flooder.sendall(burst), 10)
    assert hears_yes(small_server)


def test_a_ping_may_go_with_each_message(server):
    with raw_websocket(server, AUDIO) as client:
        client.sendall((frame_head(2) + bytes(2) + frame_head(0, PING)) * 3000 + frame_head(4, PING) + b"last")
        assert read_until(client, b"last").count(b"\x8a") == 3001


@pytest.mark.parametrize("message", [frame_head(1) + b"\0", frame_head(0)])
def test_a_client_that_floods_and_reads_nothing_is_made_to_wait(server, message):
    done, waited = threading.Event(), threading.Event()

    def flood():
        burst = rest = message * 10_000
        while not done.is_set():
            if select.select([], [flooder], [], 0.5)[1]:
                rest = rest[flooder.send(rest) :] or burst
            else:
                waited.set()

    with raw_websocket(server, AUDIO, receive_buffer=1024) as flooder:
        (thread := threading.Thread(target=flood)).start()
        try:
            assert waited.wait(60)
            assert hears_yes(server)
        finally:
            done.set()
            thread.join()
            cut(flooder)
