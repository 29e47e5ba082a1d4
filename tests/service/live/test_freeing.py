"""Python collects cycles by counts of objects, so one that held audio or a model could stay for hours."""

import gc
import json
import threading
import weakref

import pytest
import uvicorn
from websockets.sync.client import connect as connect_socket

from mcu_bridge import Connection, VirtualBoard
from service.audio.files import encode_wav
from service.live.inbox import Inbox
from service.live.model_choices import ModelChoices
from service.live.saved_settings import SavedSettings
from service.live.source_switch import FileChoice
from service.live.stream import Stream
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.server import hosting
from service.server.app import create_app
from tests.rigs.board import pty
from tests.rigs.server import wait_until
from tests.rigs.stock import LOGS
from tests.rigs.workbench import connect, script_hears
from tests.web.dashboard import BURST, RATE


@pytest.fixture(autouse=True)
def made(monkeypatch):
    """With the collector off, a weak reference to each new object of the kinds that must be freed."""
    references = []
    for kind in (Stream, Inbox, Connection, VirtualBoard):

        def init(self, *arguments, original=kind.__init__, **options):
            references.append(weakref.ref(self))
            original(self, *arguments, **options)

        monkeypatch.setattr(kind, "__init__", init)
    gc.disable()
    yield references
    gc.enable()


def assert_freed(references):
    assert references
    wait_until(lambda: not any(reference() for reference in references), 10)


def test_a_scripts_stream(workbench, made):
    assert script_hears(workbench)
    assert_freed(made)


@pytest.mark.parametrize("loop", [False, True], ids=["ended", "replaced"])
def test_a_files_stream(workbench, made, loop):
    workbench.play_file(FileChoice(encode_wav(BURST[: RATE // 10], RATE), "short", loop))
    if loop:
        workbench.choose_source("none")
    assert_freed(made)


def test_a_replaced_model(workbench):
    first = workbench.model
    workbench.use_model(load_model(SHIPPED_MODEL))
    shipped = weakref.ref(workbench.model)
    script_hears(workbench)
    workbench.use_model(first)
    assert_freed([shipped])


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["board", "both"])
def test_a_stream_that_a_board_served_and_then_its_connection(workbench, made, engine):
    connect(workbench, "virtual", engine, as_source=False)
    wait_until(lambda: workbench.status().board.modes)
    of_the_board = len(made)
    assert "board" in [message["engine"] for message in script_hears(workbench)]
    assert_freed(made[of_the_board:])
    workbench.choose_source("board")
    wait_until(lambda: workbench.board.monitor.link()["bytes_received"] > 50_000)
    workbench.disconnect_board()
    assert_freed(made)


def test_the_connection_to_firmware_that_prints(workbench, made):
    with pty() as far_end:
        connect(workbench, far_end.port, as_source=True)
        far_end.write(LOGS["gap9"].text.encode())
        wait_until(workbench.history.messages)
        workbench.disconnect_board()
    assert_freed(made)


@pytest.fixture
def address(workbench):
    app = create_app(workbench, ModelChoices(workbench.model, None), SavedSettings(workbench.data_folder, print))
    server = uvicorn.Server(hosting.configure(app))
    with hosting.bind("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"ws://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("source", ["", "&source=browser"], ids=["script", "browser"])
@pytest.mark.parametrize("last_words", [json.dumps({"type": "end"}), "nonsense", None], ids=["end", "refused", "left"])
def test_a_websockets_stream(address, made, source, last_words):
    with connect_socket(f"{address}/ws/audio?rate={RATE}&format=f32le{source}", proxy=None) as socket:
        socket.send(BURST.tobytes())
        assert json.loads(socket.recv(30))["label"] == "bang"
        if last_words:
            socket.send(last_words)
    assert_freed(made)
