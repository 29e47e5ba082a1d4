"""What has gone wrong on Windows alone. These hold on every system, and script/test-windows runs them under Wine."""

import contextlib
import itertools
import json
import socket
import struct
import sys

import pytest

from frontend_dsp.arrays import to_int16
from service.audio.files import read_audio
from tests.rigs.command import kwscope_process
from tests.rigs.ctrl_c import press_ctrl_c
from tests.rigs.server import DEMO, DEMO_WORDS, messages, serve

pytestmark = pytest.mark.slow

RESET_ON_CLOSE = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)


def test_a_websocket_client_is_told_the_demos_words_and_ctrl_c_stops_the_server():
    with serve("--source", "demo") as server, server.socket("/ws/events") as events:
        heard = [event["label"] for event in itertools.islice(messages(events, "detection"), 3)]
        press_ctrl_c(server.process)
        assert server.process.wait(30) == 0
    assert " ".join(heard) in " ".join(DEMO_WORDS * 2)


def test_clients_that_drop_while_connecting_leave_the_server_listening():
    with serve("--source", "demo") as server:
        for _ in range(100):
            with socket.create_connection(("127.0.0.1", server.port)) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        assert server.status()["model"]


def test_audio_sent_faster_than_it_is_heard_arrives_whole():
    pcm = to_int16(read_audio(DEMO, 16000)).tobytes()
    with serve("--source", "none") as server, server.socket("/ws/audio?rate=16000") as audio:
        for start in range(0, len(pcm), 3000):
            audio.send(pcm[start : start + 3000])
        audio.send('{"type": "end"}')
        assert [json.loads(message)["label"] for message in audio] == DEMO_WORDS


def test_more_clients_than_one_select_takes_are_served():
    with serve("--source", "none") as server, contextlib.ExitStack() as clients:
        for _ in range(600):
            clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.status()["model"]


@pytest.mark.parametrize("command", [["detect", DEMO], ["doctor"], ["serve", "--no-open", "--port", 0]])
def test_a_missing_visual_cpp_runtime_is_named(tmp_path, command):
    # Python's words under Wine with msvcp140.dll switched off, but for the last, which Windows translates.
    (tmp_path / "onnxruntime.py").write_text(
        "raise ImportError('DLL load failed while importing onnxruntime_pybind11_state: Modul nicht gefunden.')"
    )
    said = kwscope_process(*command, env={"PYTHONPATH": str(tmp_path)}, status=2).stderr
    assert "Visual C++ Redistributable" in said
    assert "onnxruntime_pybind11_state" in said
