"""When the page captures, when it stops, and what it says when it cannot."""

import pytest
import soundfile
from playwright.sync_api import expect

from tests.rigs.browser import UNREACHABLE, open_browser, visit
from tests.rigs.server import messages, serve, wait_until
from tests.web.dashboard import BURST, RATE, button, connected, history, panel

SPY = """
window.tracks = [];
window.contexts = [];
const { createMediaStreamSource } = AudioContext.prototype;
AudioContext.prototype.createMediaStreamSource = function (stream) {
  contexts.push(this);
  tracks.push(...stream.getTracks());
  return createMediaStreamSource.call(this, stream);
};
"""


def refusal(name):
    return f"""if (navigator.mediaDevices)
      navigator.mediaDevices.getUserMedia = async () => {{ throw new DOMException("", "{name}"); }}"""


def is_capturing(page):
    return page.evaluate("tracks.some((track) => track.readyState === 'live')")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "burst.wav"
    soundfile.write(path, BURST, RATE, "PCM_16")
    with open_browser(microphone=path) as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(bang_model):
    with serve("--source", "none", "--model", bang_model) as running:
        yield running


@pytest.fixture
def server(shared_server):
    shared_server.http.put("/api/source", json={"source": "browser"}).raise_for_status()
    return shared_server


def wait_for_browser(server, other_than=None):
    def stream():
        status = server.status()
        return status["source"]["state"] == "running" and status["stream"] != other_than and status["stream"]

    return wait_until(stream)


def test_a_second_tab_takes_over_and_another_source_ends_capture(browser, server):
    with visit(browser, server.url, script=SPY) as first:
        first_stream = wait_for_browser(server)
        with visit(browser, server.url, script=SPY) as second:
            expect(panel(second, "Source")).to_contain_text("Another tab or device is the microphone")
            assert not is_capturing(second)
            button(second, "Browser").click()
            wait_for_browser(server, other_than=first_stream)
            wait_until(lambda: not is_capturing(first))
            assert is_capturing(second)

        button(first, "Use this browser's microphone").wait_for()
        assert first.evaluate("tracks.length") == 1
        button(first, "Use this browser's microphone").click()
        wait_for_browser(server)
        server.http.put("/api/source", json={"source": "demo"}).raise_for_status()
        wait_until(lambda: not is_capturing(first))
        assert server.status()["source"]["kind"] == "demo"


def test_device_choice_a_paused_context_and_an_ended_track(browser, server):
    with visit(browser, server.url, script=SPY) as page:
        rate = wait_until(lambda: page.evaluate("contexts[0]?.sampleRate"))
        expect(panel(page, "Level")).to_contain_text(f"{rate / 1000:g} kHz")
        devices, first_stream = page.get_by_role("combobox", name="Browser microphone"), wait_for_browser(server)
        name = devices.get_by_role("option").last.text_content()
        devices.select_option(label=name)
        wait_for_browser(server, other_than=first_stream)
        assert server.status()["source"]["name"] == name

        page.evaluate("contexts.at(-1).suspend()")
        button(page, "Start listening").click()
        wait_until(lambda: page.evaluate("contexts.at(-1).state") == "running")

        page.evaluate("tracks.at(-1).dispatchEvent(new Event('ended'))")
        expect(panel(page, "Last keyword")).to_contain_text("unplugged")
        assert not is_capturing(page)


def test_the_clock_runs_on_while_the_source_gives_no_channel(browser, server):
    unconnected = "MediaStreamAudioSourceNode.prototype.connect = (node) => node"
    with visit(browser, server.url, script=unconnected), server.socket("/ws/events") as events:
        assert next(messages(events, "waveform"))["max"][0] == 0


def test_a_slow_network_drops_audio_and_says_so(browser, server):
    backlog = "Object.defineProperty(WebSocket.prototype, 'bufferedAmount', { get: () => Math.random() * 4e5 })"
    with visit(browser, server.url, script=backlog) as page:
        expect(panel(page, "Level").locator("dd.bad")).to_be_visible()


@pytest.mark.parametrize(
    ("script", "explanation"),
    [
        ("Object.defineProperty(window, 'isSecureContext', { value: false })", "only to localhost and HTTPS"),
        (refusal("NotAllowedError"), "Allow it beside the address bar"),
        (refusal("NotFoundError"), "finds no microphone"),
    ],
    ids=["insecure", "denied", "absent"],
)
def test_a_refusal_is_explained(browser, server, script, explanation):
    with visit(browser, server.url, script=script) as page:
        expect(panel(page, "Last keyword")).to_contain_text(explanation)
        expect(button(page, "Play the synthetic demo")).to_be_visible()


def test_the_page_goes_offline_and_carries_on_with_a_restarted_server(browser, bang_model):
    with (
        serve("--source", "browser", "--model", bang_model) as old,
        visit(browser, old.url, script=SPY, tolerate=[UNREACHABLE]) as page,
    ):
        expect(history(page).first).to_have_text("bang")
        old.process.terminate()
        old.process.wait()
        expect(page.get_by_role("alert")).to_contain_text("Offline")

        with serve("--source", "none", "--port", old.port) as new:
            expect(connected(page).get_by_role("alert")).to_be_hidden()
            expect(page.get_by_role("combobox", name="Model")).to_have_value("commands.onnx")
            expect(history(page).filter(has_text="bang")).to_have_count(0)
            assert wait_for_browser(new).startswith("browser")
            assert page.evaluate("tracks.length") == 1
