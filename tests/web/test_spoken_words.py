"""Speech goes in at each kind of source, in real time, and the shipped model's words come out on the page."""

import csv
import difflib
import random

import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect

from service.detection.listener import detect
from service.locations import FIRST_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.browser import open_browser, visit
from tests.rigs.needs import reference
from tests.rigs.server import DEMO, DEMO_WORDS, messages, serve, wait_until
from tests.rigs.sound_server import sound_server
from tests.rigs.talk import in_a_crowd
from tests.web.dashboard import RATE, button, history, panel

# A loaded machine may lose audio, so a recording gets more than one pass.
PASSES = 3
SMALL = {"width": 400, "height": 300}


class Recording:
    def __init__(self, path, audio, words, allowed_errors):
        self.path, self.words, self.seconds = path, words, len(audio) / RATE
        self._allowed_errors = allowed_errors
        self._printed = None
        soundfile.write(path, np.column_stack([soxr.resample(audio, RATE, 48000)] * 2), 48000, "PCM_16")

    def is_on(self, page):
        """Whether some stretch of the history has the words, in order."""
        heard, count = history(page).all_text_contents()[::-1], len(self.words)
        if heard != self._printed:
            print(*heard)
            self._printed = heard
        matchers = (difflib.SequenceMatcher(a=self.words, b=heard[at : at + count]) for at in range(len(heard)))
        right = (sum(block.size for block in matcher.get_matching_blocks()) for matcher in matchers)
        return max(right, default=0) >= count - self._allowed_errors


def validation_clips():
    """A dozen that the model hears clearly in a file: the way from microphone to page is on trial, not the model."""
    packed, model = reference("data/packed"), load_model(SHIPPED_MODEL)
    with (packed / "index.csv").open(newline="") as index:
        rows = list(csv.DictReader(index))
    random.Random(0).shuffle(rows)
    noise = np.random.default_rng(0).normal(0, 0.001, RATE * 5 // 4).astype(np.float32)

    def clear_clips(word):
        strict = model.spec.detector.with_threshold(min(0.99, model.spec.detector.threshold_of(word) + 0.04))
        for row in (row for row in rows if row["pack"] == f"validation_{word}.flac"):
            clip, _ = soundfile.read(packed / row["pack"], int(row["samples"]), int(row["start"]), dtype="float32")
            clip = noise + np.pad(clip, (RATE // 4, RATE - len(clip)))
            if [heard.label for heard in detect(model, [noise, clip, noise], RATE, strict)] == [word]:
                yield clip

    words, supply = [*DEMO_WORDS, "yes", "no"], {word: clear_clips(word) for word in DEMO_WORDS}
    return np.concatenate([*(next(supply[word]) for word in words), noise]), words


@pytest.fixture(params=["synthetic", "real"])
def recording(request, tmp_path):
    if request.param == "synthetic":
        return Recording(tmp_path / "speech.wav", soundfile.read(DEMO)[0], DEMO_WORDS, allowed_errors=0)
    return Recording(tmp_path / "speech.wav", *validation_clips(), allowed_errors=1)


def test_without_sound_hardware_the_page_offers_the_demo_and_it_fires(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    with (
        serve(env={"PYTHONPATH": str(tmp_path)}) as server,
        open_browser() as browser,
        visit(browser, server.url) as page,
    ):
        keyword = panel(page, "Last keyword")
        expect(keyword).to_contain_text("No audio input")
        expect(keyword).to_contain_text("libportaudio2")
        expect(button(page, "Use this browser's microphone")).to_be_visible()

        button(page, "Play the synthetic demo").click()
        expect(keyword.get_by_text("Synthetic speech")).to_be_visible()
        expect(history(page).nth(len(DEMO_WORDS) - 1)).to_be_attached()
        assert history(page).all_text_contents()[::-1][: len(DEMO_WORDS)] == DEMO_WORDS
        expect(keyword.locator(".word")).to_have_text(DEMO_WORDS[-1])
        expect(panel(page, "History").get_by_role("button").last).to_contain_text("synthetic")


def test_the_computers_and_the_browsers_microphone(recording):
    """Side by side, each with its own server, since both take the recording's real time."""
    with (
        sound_server() as sound,
        serve(env=sound.env) as mic_server,
        serve("--source", "browser") as browser_server,
        open_browser(microphone=recording.path) as browser,
        visit(browser, mic_server.url, viewport=SMALL) as mic_page,
        visit(browser, browser_server.url, viewport=SMALL) as browser_page,
    ):
        expect(panel(mic_page, "Level")).to_contain_text("kHz")
        for _ in range(PASSES):
            sound.play(recording.path)
            if recording.is_on(mic_page):
                break
        assert recording.is_on(mic_page)

        wait_until(lambda: recording.is_on(browser_page), PASSES * recording.seconds)
        expect(panel(browser_page, "Source").get_by_role("definition")).to_have_text(["off"] * 3)

        mic_page.get_by_role("combobox", name="Microphone").select_option("pulse")
        wait_until(lambda: {"name": "pulse", "state": "running"}.items() <= mic_server.status()["source"].items())
        # PortAudio spins for good if a microphone goes before it has sent any audio.
        with mic_server.socket("/ws/events") as events:
            stream = mic_server.status()["stream"]
            next(meter for meter in messages(events, "meter") if meter["stream"] == stream)
        sound.unplug()
        expect(panel(mic_page, "Last keyword")).to_contain_text("Plug it in again")


def test_words_under_talk_reach_the_page_through_the_browsers_microphone(tmp_path):
    audio = in_a_crowd(soundfile.read(DEMO, dtype="float32")[0], margin_db=18)
    assert len(list(detect(load_model(FIRST_MODEL), [audio], RATE))) <= 3, "the talk is too faint to prove anything"
    recording = Recording(tmp_path / "crowd.wav", audio, DEMO_WORDS, allowed_errors=1)
    with (
        serve("--source", "browser") as server,
        open_browser(microphone=recording.path) as browser,
        visit(browser, server.url, viewport=SMALL) as page,
    ):
        wait_until(lambda: recording.is_on(page), PASSES * recording.seconds)
