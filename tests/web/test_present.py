"""What the live page shows is what the server is doing now."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from service.audio.files import AUDIO_SUFFIXES, encode_wav, read_audio
from service.models.model import load_model
from service.models.saving import save_model
from tests.rigs import needs
from tests.rigs.browser import REFUSED, visit
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import (
    BURST,
    RATE,
    button,
    connected,
    drop,
    history,
    panel,
    send_bursts,
    slider,
    write_loudness_model,
)

# Holds back what the server says, as a slow network would, while `window.held` is a list.
SLOW_EVENTS = """
const { set } = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage");
Object.defineProperty(WebSocket.prototype, "onmessage", {
  set(take) { set.call(this, (event) => (window.held ? held.push(() => take(event)) : take(event))); },
});
"""
RELEASE = "() => { const late = held; window.held = null; late.forEach((take) => take()); }"


@pytest.fixture(scope="module")
def shared_server(bang_model):
    model = load_model(bang_model)
    eager = model.spec.model_copy(update={"detector": model.spec.detector.with_threshold(0.6)})
    save_model(bang_model.with_name("mine.onnx"), model.data, eager)
    shutil.copy(bang_model, bang_model.with_name("zebra.onnx"))
    with serve("--source", "none", "--model", bang_model) as running:
        yield running


@pytest.fixture
def server(shared_server):
    shared_server.http.put("/api/source", json={"source": "none"}).raise_for_status()
    shared_server.http.put("/api/model", json={"name": "bang.onnx"}).raise_for_status()
    shared_server.http.delete("/api/detections").raise_for_status()
    return shared_server


@pytest.fixture
def page(browser, server):
    with visit(browser, server.url, script=SLOW_EVENTS, tolerate=[REFUSED]) as opened:
        yield connected(opened)


def play(server, name, audio):
    server.http.post(f"/api/source/file?name={name}", content=encode_wav(audio, RATE)).raise_for_status()


def test_keys_stay_the_pages_after_a_pick_in_a_list(server, page):
    models = page.get_by_role("combobox", name="Model")
    models.focus()
    models.select_option("commands.onnx")
    wait_until(lambda: server.status()["model"]["name"] == "commands.onnx")
    for key in "mzd":
        page.keyboard.press(key)
    expect(button(page, "Demo")).to_have_attribute("aria-pressed", "true", timeout=10_000)
    assert server.status()["model"]["name"] == "commands.onnx"

    page.keyboard.press("ArrowDown")
    wait_until(lambda: server.status()["model"]["name"] == "mine.onnx")
    models.dispatch_event("pointerdown")
    models.select_option("bang.onnx")
    expect(models).not_to_be_focused()


@pytest.mark.parametrize("key", ["0", "]"])
def test_thresholds_meant_for_one_model_never_reach_the_next(server, page, key):
    page.evaluate("window.held = []")
    server.http.put("/api/model", json={"name": "mine.onnx"}).raise_for_status()
    with page.expect_response("**/api/settings"):
        page.keyboard.press(key)
    assert server.status()["thresholds"] == {"hush": 0.6, "bang": 0.6}
    assert json.loads((server.data / "settings.json").read_text())["thresholds"] == {}
    page.evaluate(RELEASE)
    expect(slider(page, "Threshold of all keywords")).to_have_value("0.6")
    expect(page.locator(".notice")).to_have_count(int(key == "]"))
    assert key == "0" or "meant for another model" in page.locator(".notice").text_content()


def test_the_running_model_is_named_before_the_list_has_come(page):
    page.route("**/api/models", lambda route: None)
    page.reload()
    expect(page.get_by_role("combobox", name="Model")).to_have_value("bang.onnx", timeout=10_000)


def test_a_tflite_model_with_state_is_offered_and_described(server, page, bang_model):
    models = Path(needs.library("pymicro_wakeword").__file__).with_name("models")
    copies = [shutil.copy(path, bang_model.parent) for path in models.glob("alexa.*")]
    choice = page.get_by_role("combobox", name="Model")
    choice.focus()
    choice.select_option("alexa.tflite")
    expect(panel(page, "Model")).to_contain_text("3 \N{MULTIPLICATION SIGN} 40 a call, with state")
    expect(panel(page, "Signal")).to_contain_text("microfrontend bands")
    for copy in copies:
        Path(copy).unlink()


def test_reset_waits_for_a_model_that_is_still_loading(server, page):
    server.http.patch("/api/settings", json={"thresholds": {"bang": 0.3}}).raise_for_status()
    loading = []
    page.route("**/api/model", lambda route: loading.append(route))
    with page.expect_response("**/api/settings"):
        page.get_by_role("combobox", name="Model").select_option("mine.onnx")
        page.keyboard.press("0")
        wait_until(lambda: page.title() and loading)[0].continue_()
    assert server.status()["thresholds"] == {"hush": 0.6, "bang": 0.6}
    assert server.http.put("/api/model", json={"name": "bang.onnx"}).json()["thresholds"]["bang"] == 0.3
    server.http.patch("/api/settings", json={"reset_thresholds": True}).raise_for_status()


def test_a_word_stands_only_under_the_source_and_model_that_heard_it(server, page):
    word = page.locator(".word")
    play(server, "loud.wav", BURST)
    expect(panel(page, "Source")).to_contain_text("“loud.wav” has ended")
    expect(word).to_have_text("bang")
    play(server, "still.wav", 0 * BURST[: RATE // 2])
    expect(panel(page, "Source")).to_contain_text("“still.wav” has ended")
    assert word.text_content() == "No keyword heard"
    page.reload()
    expect(history(page)).to_have_text(["bang"])
    assert (word.text_content(), page.locator(".words .heard").count()) == ("No keyword heard", 0)

    send_bursts(server)
    expect(word).to_have_text("bang")
    server.http.put("/api/model", json={"name": "mine.onnx"}).raise_for_status()
    expect(word).not_to_have_text("bang")


def test_a_source_that_stalls_does_not_look_alive(server, page):
    with server.socket(f"/ws/audio?rate={RATE}&format=f32le&source=browser") as socket:
        socket.send(BURST[: RATE * 3 // 2].tobytes())
        expect(panel(page, "Last keyword")).to_contain_text("No audio arrives", timeout=15_000)
        expect(panel(page, "Level").locator("header .value")).to_be_empty()
        expect(panel(page, "Scores").locator(".score")).to_have_text(["0%"] * 3)
        socket.send(BURST.tobytes())
        expect(panel(page, "Last keyword")).not_to_contain_text("No audio arrives")


def test_there_is_no_fallback_without_a_board(server, page):
    server.http.put("/api/source", json={"source": "demo"}).raise_for_status()
    page.keyboard.press("f")
    expect(page.locator(".notice")).to_contain_text("No board is connected", timeout=10_000)
    assert server.http.put("/api/fallback").status_code == 409
    assert (server.status()["fallback"], server.status()["source"]["kind"]) == (False, "demo")
    expect(page.locator(".fallback")).to_be_hidden()


@pytest.mark.parametrize("path", ["live", "parity"])
def test_a_dropped_folder_is_called_one(page, tmp_path, path):
    (folder := tmp_path / "monday").mkdir()
    page.evaluate(f"location.hash = '#/{path}'")
    drop(page, folder)
    expect(page.locator(".notice, .progress:visible")).to_contain_text("“monday” is a folder", timeout=10_000)


def test_a_drop_that_cannot_be_used_says_so_and_keeps_the_page(server, page, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.wav").write_bytes(encode_wav(BURST, RATE))
    drop(page, tmp_path / "a.wav", tmp_path / "b.wav")
    expect(page.locator(".notice")).to_contain_text("drop one at a time", timeout=10_000)
    page.get_by_role("link", name="Adapt").click()
    drop(page, tmp_path / "a.wav")
    expect(page.locator(".notice").last).to_contain_text("takes no dropped files")
    assert server.status()["source"]["kind"] == "none"


def test_bare_pcm_plays_once_its_rate_and_type_are_stated(server, page, tmp_path):
    np.column_stack([BURST, BURST]).astype("<f4").tofile(tmp_path / "take.RAW")
    drop(page, shutil.copy(tmp_path / "take.RAW", tmp_path / "take.dat"))
    expect(page.locator(".notice")).to_contain_text("if it is bare PCM, end its name in .pcm", timeout=10_000)
    drop(page, tmp_path / "take.RAW")
    dialog = page.get_by_role("dialog", name="Bare PCM")
    dialog.get_by_label("Sample rate").fill(str(RATE), timeout=10_000)
    dialog.get_by_label("Sample type").select_option("32-bit float")
    dialog.get_by_label("Channels").fill("2")
    page.keyboard.press("Enter")
    expect(panel(page, "Source")).to_contain_text("“take.RAW” has ended")
    [heard] = server.detections()
    audio = read_audio(server.http.get(heard["audio"]).content, RATE)
    assert audio[-1000:] == pytest.approx(BURST[: round(heard["time"] * RATE)][-1000:], abs=1e-4)


def test_what_is_amiss_with_a_file_stays_once_it_has_ended(server, page):
    audio = bytearray(encode_wav(BURST[: RATE // 4], RATE))
    audio[40:44] = bytes(4)
    server.http.post("/api/source/file?name=open.wav", content=bytes(audio)).raise_for_status()
    expect(panel(page, "Source")).to_contain_text("“open.wav” has ended")
    assert "header" in panel(page, "Source").text_content()


def test_the_pickers_offer_every_format_that_is_read(page):
    offered = panel(page, "Source").locator("[type=file]").get_attribute("accept").split(",")
    assert set(offered) >= AUDIO_SUFFIXES


def test_the_demo_says_when_it_has_none_of_the_models_words(server, page):
    warning = panel(page, "Last keyword").get_by_text("None of this model's words")
    button(page, "Demo").click()
    expect(warning).to_be_visible(timeout=10_000)
    server.http.put("/api/model", json={"name": "commands.onnx"}).raise_for_status()
    expect(warning).to_be_hidden()


def test_a_model_that_is_replaced_on_disk_is_told_of_and_loaded_again(server, page, bang_model):
    original = bang_model.read_bytes()
    write_loudness_model(bang_model, ["_silence_", "boom"])
    try:
        notes = panel(page, "Notes")
        expect(notes).to_contain_text("bang.onnx was replaced on disk", timeout=15_000)
        assert "bang.onnx was replaced on disk" in server.stderr()
        button(page, "Load it again").click()
        expect(page.get_by_role("list", name="Words to say")).to_have_text("boom")
        expect(notes).to_be_hidden()
        bang_model.unlink()
        expect(notes).to_contain_text("no longer on disk")
    finally:
        bang_model.write_bytes(original)
