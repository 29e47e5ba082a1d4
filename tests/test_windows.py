"""What has gone wrong on Windows alone. These hold on every system, and script/test-windows runs them under Wine."""

import itertools
import socket
import struct
import sys

import pytest

from tests.rigs.ctrl_c import press_ctrl_c
from tests.rigs.server import DEMO_WORDS, messages, serve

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
