"""A board that hangs, goes or is given up on, and the way back to it."""

import json
import os
import signal

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from mcu_bridge.protocol import Scores, Tensor
from service.board.opening import BoardChoice, virtual_board
from service.models.model import load_model
from tests.rigs.board import pty
from tests.rigs.browser import UNREACHABLE, chromium, visit
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import RATE, button, connected, panel

# The browser's question stays open until `allow()`.
SLOW_PERMISSION = """
const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => {
  await new Promise((resolve) => (window.allow = resolve));
  const stream = await ask(wish);
  [window.track] = stream.getTracks();
  return stream;
};
"""
LISTED_PORTS = """
import json, os, pathlib
import serial.tools.list_ports
from serial.tools.list_ports_common import ListPortInfo

def comports():
    for device, vendor in json.loads(pathlib.Path(__file__).with_name("ports.json").read_text()):
        port = ListPortInfo(device, skip_link_detection=True)
        port.vid, port.pid = vendor, vendor and 1
        yield port

serial.tools.list_ports.comports = comports
"""


@pytest.fixture(scope="module")
def hiss(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "hiss.wav"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.05, 2 * RATE), RATE, "PCM_16")
    return path


@pytest.fixture(scope="module")
def browser(hiss):
    with chromium(microphone=hiss) as running:
        yield running


@pytest.mark.parametrize("source", ["board", "demo"])
def test_nothing_stays_green_when_the_board_hangs_or_goes(browser, bang_model, hiss, source, monkeypatch):
    board, fault = virtual_board(BoardChoice("virtual", virtual_microphone=hiss), load_model(bang_model)), []
    send = board.firmware._send

    def send_no_results(message):
        if not isinstance(message, Scores | Tensor):
            send(message)

    with pty() as far_end:
        exchange, board.exchange = board.exchange, lambda *sent: (exchange(*sent), b"")[bool(fault)]
        far_end.attach(board)
        flags = ["--model", bang_model, "--board", far_end.port, "--engine", "both", "--source", source]
        with serve(*flags) as server, visit(browser, server.url, tolerate=[UNREACHABLE]) as page:
            comparison = panel(page, "Host and board")

            def expect_verdicts(shown):
                for verdict in ("Features match", "agree on"):
                    expect(comparison.get_by_text(verdict)).to_be_visible(visible=shown, timeout=60_000 * shown + 9000)

            expect_verdicts(True)
            fault.append("hung")
            expect_verdicts(False)
            expect(comparison).to_contain_text("no scores from the board")
            expect(comparison.locator("li .value").last).to_have_text("\N{EN DASH}")
            assert server.http.get("/api/board").json()["link"]["parity"] is None
            fault.clear()
            expect_verdicts(True)
            if source == "demo":
                # Its link answers, and its model has stopped.
                monkeypatch.setattr(board.firmware, "_send", send_no_results)
                expect_verdicts(False)
                assert server.status()["board"]["state"] == "connected"
                monkeypatch.undo()
                expect_verdicts(True)
                server.process.send_signal(signal.SIGTERM)
                server.process.wait()
                expect_verdicts(False)


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ports")
    (folder / "sitecustomize.py").write_text(LISTED_PORTS)
    (folder / "ports.json").write_text("[]")
    return folder / "ports.json"


def listing(ports):
    return {"PYTHONPATH": os.pathsep.join([str(ports.parent), os.environ.get("PYTHONPATH", ".")])}


@pytest.fixture(scope="module")
def server(bang_model, ports):
    flags = ["--baud", 250_000, "--firmware", "gap9", "--engine", "board"]
    with pty() as far_end, serve("--model", bang_model, "--board", far_end.port, *flags, env=listing(ports)) as running:
        yield running


@pytest.mark.parametrize("waits", [True, False], ids=["asked", "at once"])
def test_f_twice_while_the_browser_asks_returns_to_the_board(browser, server, waits):
    with visit(browser, server.url, script=SLOW_PERMISSION) as page:
        with page.expect_response(lambda response: response.request.method == "DELETE", timeout=10_000):
            if waits:
                connected(page).keyboard.press("f")
                expect(panel(page, "Last keyword")).to_contain_text("Allow the microphone")
                page.keyboard.press("f")
            else:
                connected(page).evaluate("for (const key of 'ff') dispatchEvent(new KeyboardEvent('keydown', {key}))")
        expect(button(page, "Board").first).to_have_attribute("aria-pressed", "true")
        page.evaluate("allow()")
        wait_until(lambda: page.evaluate("window.track?.readyState === 'ended'"), 10)
        status = server.status()
        assert (status["source"]["kind"], status["board"]["engine"], status["fallback"]) == ("board", "board", False)


def test_disconnect_then_connect_keeps_the_flags(browser, server):
    def settings():
        board = wait_until(lambda: server.status()["board"])
        return board["baud"], board["stock"], board["wanted_engine"]

    with visit(browser, server.url) as page:
        port = server.status()["board"]["port"]
        button(page, "Disconnect").click()
        page.reload()
        button(page, "Connect").click()
        assert settings() == (250_000, "gap9", "board")

        button(page, "Disconnect").click()
        page.get_by_text("Baud rate and firmware").click()
        page.get_by_label("Baud rate").select_option("57600")
        button(page, "Connect").click()
        button(page, "Disconnect").click()
        page.reload()
        button(page, "Connect").click()
        assert settings() == (57600, "gap9", "board")
    assert server.http.put("/api/board", json={"port": port}).json()["board"]["baud"] == 250_000


def test_only_a_usb_port_is_preselected(browser, bang_model, ports):
    with (
        pty() as built_in,
        pty() as plugged,
        serve("--model", bang_model, "--source", "none", env=listing(ports)) as server,
    ):
        ports.write_text(json.dumps([[built_in.port, None]]))
        with visit(browser, server.url) as page:
            choice = page.get_by_label("Port", exact=True)
            expect(choice).to_contain_text(built_in.port)
            assert (choice.input_value(), button(page, "Connect").is_enabled()) == ("", False)
            ports.write_text(json.dumps([[built_in.port, None], [plugged.port, 0x0403]]))
            choice.focus()
            expect(choice).to_have_value(plugged.port)
            expect(button(page, "Connect")).to_be_enabled()
