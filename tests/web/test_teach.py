"""A phrase is taught on the Live page, through the browser's microphone."""

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.rigs.browser import open_browser, visit
from tests.rigs.command import kwscope
from tests.rigs.firmware import listen
from tests.rigs.sample_audio import RATE
from tests.rigs.server import serve, wait_until
from tests.rigs.talk import talker
from tests.rigs.teaching import LESSON_SECONDS, said_in_turns
from tests.web.collecting import stored
from tests.web.dashboard import PHONE, history, panel, scrolls_sideways, type_phrase

PHRASE = "hello robot"
TEACH = "Your own phrase"
LESSON_MS = LESSON_SECONDS * 1000


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """The folder of a visit in which the phrase was taught, and fired. The page's download is `model.onnx`."""
    folder = tmp_path_factory.mktemp("teaching")
    soundfile.write(folder / "microphone.wav", said_in_turns(PHRASE, range(16), pause=1), RATE, "PCM_16")
    with (
        serve("--source", "browser", "--data", folder / "data") as server,
        open_browser(microphone=folder / "microphone.wav") as browser,
        visit(browser, server.url, viewport=PHONE) as page,
    ):
        wait_until(lambda: server.status()["source"]["state"] == "running")
        type_phrase(page, PHRASE)
        prompt = panel(page, "Recording")
        expect(prompt.get_by_role("button", name=PHRASE)).to_be_visible()
        page.keyboard.press("Escape")
        expect(panel(page, TEACH)).to_contain_text("Press Teach to go on")
        page.keyboard.press("Enter")
        expect(prompt).to_contain_text("10 of 10", timeout=LESSON_MS)
        expect(prompt).to_contain_text("Learning")
        expect(panel(page, "Last keyword").locator(".word")).to_have_text(PHRASE, timeout=LESSON_MS)
        expect(history(page).first).to_have_text(PHRASE)
        assert len(stored(server, label=PHRASE)) == 10
        assert not scrolls_sideways(page)
        link = page.get_by_role("link", name="Download the model").get_attribute("href")
        (folder / "model.onnx").write_bytes(server.http.get(link).raise_for_status().content)
    return folder


def test_a_phrase_that_is_said_ten_times_fires(taught):
    assert (taught / "model.onnx").read_bytes() == (taught / "data" / "models" / "taught.onnx").read_bytes()


def test_the_same_model_fires_on_the_cortex_m4_within_the_budget(taught):
    small, firmware, wav = taught / "int8.onnx", taught / "firmware", taught / "heard.wav"
    kwscope("model", "quantize", taught / "model.onnx", taught / "data" / "samples", "-o", small)
    kwscope("firmware", firmware, "--model", small)
    talk = talker(0)[: 6 * RATE] / 2
    soundfile.write(wav, np.concatenate([talk, said_in_turns(PHRASE, range(20, 23), pause=2)]), RATE, "PCM_16")
    detections, figures = listen(firmware, wav, core="m4")
    print(detections, figures)
    assert [one["time"] > len(talk) / RATE for one in detections if one["label"] == PHRASE] == [True] * 3
    assert figures["instructions_per_second"] <= 15_000_000
    assert figures["ram_bytes"] <= 32_000
    assert figures["flash_bytes"] <= 200_000
