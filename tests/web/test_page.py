"""The page's controls, against a real server whose model fires on any loud sound."""

import io

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from service.audio.files import encode_wav
from tests.rigs.browser import REFUSED, UNREACHABLE, visit
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import (
    BURST,
    RATE,
    button,
    connected,
    history,
    panel,
    scrolls_sideways,
    send_bursts,
    slider,
    write_loudness_model,
)

MARKUP = "<img src=x onerror=alert(1)>"
ODD_LABELS = ["_silence_", "打开", "تشغيل", "__proto__", "W" * 150, *(f"word {n}" for n in range(39)), MARKUP * 3]
COUNT_FRAMES = """
window.frameCount = 0;
const request = requestAnimationFrame;
window.requestAnimationFrame = (paint) => { frameCount++; return request(paint); };
"""
COUNT_COLOURS = """(canvas, [from, to]) => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(60, from * height, width - 60, (to - from) * height);
  return new Set(new Uint32Array(data.buffer)).size;
}"""
HAS_RED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height / 3);
  return data.some((red, at) => at % 4 === 0 && red > 3 * data[at + 1] && data[at + 3] === 255);
}"""


@pytest.fixture(scope="module")
def shared_server(bang_model):
    write_loudness_model(bang_model.with_name("odd & <b>.onnx"), ODD_LABELS, log_mel=True)
    bang_model.with_name("broken.onnx").write_text("not a model")
    with serve("--source", "none", "--model", bang_model) as running:
        yield running


@pytest.fixture
def server(shared_server):
    http = shared_server.http
    http.put("/api/source", json={"source": "none"}).raise_for_status()
    wait_until(lambda: not shared_server.status()["streams"])
    status = http.put("/api/model", json={"name": "bang.onnx"}).raise_for_status().json()
    http.patch("/api/settings", json={"thresholds": status["model"]["default_thresholds"]}).raise_for_status()
    http.patch("/api/settings", json={"gain_db": 0}).raise_for_status()
    http.delete("/api/detections").raise_for_status()
    return shared_server


@pytest.fixture
def page(browser, server):
    with visit(browser, server.url) as opened:
        yield connected(opened)


def choose_file(page, name, data):
    with page.expect_file_chooser() as chooser:
        button(page, "File").click()
    chooser.value.set_files({"name": name, "mimeType": "audio/wav", "buffer": data})


def test_the_history_survives_a_reload_and_plays_the_audio_that_fired(server, page):
    send_bursts(server, 2)
    expect(page.locator("#announcer")).to_have_text("Heard bang")
    page.reload()
    entries = panel(page, "History").get_by_role("button", name="Play bang client-")
    expect(entries).to_have_count(2)
    older, newer = (server.url + detection["audio"] for detection in server.detections())

    with page.expect_response(newer):
        entries.first.click()
    expect(entries.first).to_have_class("playing")
    with page.expect_response(older):
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    expect(page.locator(".playing")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert soundfile.read(io.BytesIO(server.http.get(newer).content))[0].std() > 0.03

    button(page, "Clear the history").click()
    expect(entries).to_have_count(0)


def test_the_history_is_bounded(server, page):
    send_bursts(server, 205)
    expect(history(page)).to_have_count(200)
    server.http.patch("/api/settings", json={"gain_db": 1})
    expect(slider(page, "Gain")).to_have_value("1")
    assert history(page).count() == 200


def test_settings_reach_the_server_and_follow_it(server, page):
    slider(page, "Gain").fill("-6")
    wait_until(lambda: server.status()["gain_db"] == -6)
    slider(page, "Threshold of all keywords").fill("0.5")
    expect(slider(page, "Threshold of hush")).to_have_value("0.5")
    track = panel(page, "Scores").locator(".track").last.bounding_box()
    page.mouse.move(track["x"] + 0.5 * track["width"], track["y"])
    page.mouse.down()
    page.mouse.move(track["x"] + 0.95 * track["width"], track["y"], steps=3)
    page.mouse.up()
    wait_until(lambda: server.status()["thresholds"] == {"hush": 0.5, "bang": 0.95})

    button(page, "Reset thresholds").click()
    expect(slider(page, "Threshold of bang")).to_have_value("0.8")
    assert server.status()["thresholds"] == {"hush": 0.8, "bang": 0.8}
    expect(panel(page, "Level")).to_contain_text("Training speech peaks at \N{MINUS SIGN}14 dBFS")


def test_a_file_is_played_drawn_and_measured_and_then_nothing_is_drawn(browser, server):
    with visit(browser, server.url, script=COUNT_FRAMES, tolerate=[REFUSED]) as page:
        choose_file(connected(page), "notes.wav", b"not audio")
        expect(page.get_by_role("alert")).to_contain_text("Cannot play “notes.wav”")
        canvas = panel(page, "Signal").get_by_role("img")
        bands = [(0.1, 0.35), (0.5, 0.8), (0.89, 0.92)]
        empty = [canvas.evaluate(COUNT_COLOURS, band) for band in bands]

        choose_file(page, f"{MARKUP}.wav", encode_wav(np.clip(5 * BURST, -1, 1), RATE))
        expect(page.get_by_role("list", name="Warnings")).to_contain_text("clipping")
        expect(panel(page, "Source")).to_contain_text(f"“{MARKUP}.wav” has ended")
        expect(history(page)).to_have_text(["bang"])
        assert all(canvas.evaluate(COUNT_COLOURS, band) > few + 5 for band, few in zip(bands, empty, strict=True))

        def is_still():
            before = page.evaluate("frameCount")
            page.wait_for_timeout(300)
            return page.evaluate("frameCount") == before > 0

        wait_until(is_still)


def test_a_dead_microphone_and_lost_audio_are_shown(server, page):
    with server.socket(f"/ws/audio?rate={RATE}&source=browser&name=<b>mute") as socket:
        socket.send(bytes(2 * 3 * RATE))
        expect(panel(page, "Last keyword")).to_contain_text("<b>muteDead microphone")
        expect(page.get_by_role("list", name="Warnings")).to_contain_text("Unmute it")

        canvas = panel(page, "Signal").get_by_role("img")
        assert not canvas.evaluate(HAS_RED)
        gap = {"type": "gap", "stream": server.status()["stream"], "time": 1, "duration": 0.3, "filled": False}
        page.evaluate("async (gap) => (await import('/static/core/state.js')).receive(gap)", gap)
        wait_until(lambda: canvas.evaluate(HAS_RED))


def test_a_dropped_file_is_played(server, page):
    transfer = page.evaluate_handle(
        """(bytes) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], "dropped.wav"));
          return transfer;
        }""",
        list(encode_wav(BURST[:1600], RATE)),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    wait_until(lambda: server.status()["file"] == "dropped.wav")


def test_models_are_switched_and_any_labels_stay_text_and_fit_a_phone(browser, server):
    with visit(browser, server.url, tolerate=[REFUSED], viewport={"width": 340, "height": 700}) as page:
        models = connected(page).get_by_role("combobox", name="Model")
        assert not scrolls_sideways(page)
        models.select_option("broken.onnx")
        expect(page.get_by_role("alert")).to_contain_text("broken.onnx")
        expect(models).to_have_value("bang.onnx")

        models.select_option("odd & <b>.onnx")
        expect(panel(page, "Scores").locator(".name")).to_have_text(ODD_LABELS)
        expect(page.get_by_role("list", name="Words to say").get_by_role("listitem")).to_have_text(ODD_LABELS[1:])
        expect(panel(page, "Signal")).to_contain_text("log-mel")
        panel(page, "Signal").scroll_into_view_if_needed()
        send_bursts(server)
        expect(page.locator(".word")).to_have_text(ODD_LABELS[-1])
        expect(history(page)).to_have_text(ODD_LABELS[-1:])
        panel(page, "Scores").scroll_into_view_if_needed()
        expect(panel(page, "Scores").locator(".name").last).to_be_in_viewport()
        assert page.locator("main img, main b").count() == 0
        for width in (340, 800, 1200):
            page.set_viewport_size({"width": width, "height": 700})
            assert not scrolls_sideways(page), width


def test_keys(server, page):
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Presenter view")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)

    for key in "[[+d":
        page.keyboard.press(key)
    expect(button(page, "Demo")).to_have_attribute("aria-pressed", "true")
    wait_until(lambda: (server.status()["gain_db"], server.status()["thresholds"]["bang"]) == (2, 0.7))

    page.keyboard.press("p")
    expect(panel(page, "Source")).to_be_hidden()
    expect(page.get_by_text("Synthetic speech", exact=True)).to_be_visible()
    wait_until(lambda: page.evaluate("document.fullscreenElement !== null"))
    page.keyboard.press("Escape")
    expect(panel(page, "Source")).to_be_visible()

    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_another_page_gets_a_link_and_the_live_page_catches_up(server, page):
    def add_page(route):
        extra = 'startRouter([...PAGES, { path: "extra", title: "Extra", create: () => new Image(9, 9) }])'
        route.fulfill(content_type="text/javascript", body=route.fetch().text().replace("startRouter(PAGES)", extra))

    page.route("**/main.js", add_page)
    page.evaluate("location.hash = '#/extra'")
    page.reload()
    expect(connected(page).get_by_role("link", name="Extra")).to_have_attribute("aria-current", "page")
    send_bursts(server)
    page.get_by_role("link", name="Live").click()
    expect(page.locator(".word")).to_have_text("bang")
    expect(button(page, "Off")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("main > img")).to_be_hidden()


def test_every_control_has_a_name(page):
    expect(slider(page, "Threshold of bang")).to_be_visible()
    lines = [line.strip(" -:") for line in page.locator("body").aria_snapshot().splitlines()]
    controls = [line for line in lines if line.startswith(("button", "slider", "combobox", "meter", "img"))]
    assert len(controls) > 10
    assert [control for control in controls if not control.partition(" ")[2].startswith('"')] == []


def test_a_boards_scores_and_detections_are_kept_apart_from_the_hosts(page):
    scores = page.evaluate(
        """async () => {
          const { receive, state } = await import("/static/core/state.js");
          const { stream } = state.status;
          receive({ type: "scores", stream, engine: "host", times: [1], scores: [[0.75, 0.25, 0]] });
          receive({ type: "scores", stream, engine: "board", times: [1], scores: [[0, 0, 1]] });
          const heard = { label: "bang", score: 1, time: 1, clock: 0, id: 1e6, audio: null };
          receive({ type: "detection", stream: "mic-1", engine: "board", ...heard });
          return Object.fromEntries(state.scores);
        }"""
    )
    assert scores == {"host": [0.75, 0.25, 0], "board": [0, 0, 1]}
    expect(panel(page, "Scores").locator(".score").first).to_have_text("75%")
    expect(panel(page, "History").get_by_role("button", name="No audio for bang board")).to_be_disabled()


def test_the_api_docs_load_nothing_from_elsewhere(browser, server):
    with visit(browser, f"{server.url}/docs") as page:
        expect(page.get_by_text("/api/status").first).to_be_visible()


def test_the_token_leaves_the_address_bar_and_a_lost_one_is_explained(browser):
    with (
        serve("--source", "none", "--token", "open-sesame") as server,
        visit(browser, server.address, tolerate=[REFUSED, UNREACHABLE]) as page,
    ):
        assert "sesame" in server.address
        assert "sesame" not in connected(page).url
        page.reload()
        connected(page).context.clear_cookies()
        expect(page.get_by_role("alert")).to_contain_text("new token")
