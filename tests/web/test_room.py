"""The page in a room where people talk."""

import io
import re

import pytest
import soundfile
from playwright.sync_api import expect

from service.audio.mixing import active_level
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.models.saving import save_model
from service.models.spec import RoomFigures, Sensitivity
from tests.rigs.browser import visit
from tests.rigs.graphs import demo_clips
from tests.rigs.server import serve, wait_until
from tests.rigs.talk import RATE, crowd
from tests.web.dashboard import button, panel, slider


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The shipped weights with made-up figures, and with none."""
    folder, model = tmp_path_factory.mktemp("models"), load_model(SHIPPED_MODEL)
    spec = model.spec.with_changes(detector=model.spec.detector.with_threshold(0.8))
    sensitivities = {
        name: Sensitivity(
            thresholds=dict.fromkeys(spec.keywords, threshold),
            caught={"quiet": 0.9, "crowd": caught},
            false_alarms_per_hour=alarms,
            false_alarms_at_most=2 * alarms,
        )
        for name, threshold, caught, alarms in [
            ("cautious", 0.9, 0.4, 0.5),
            ("normal", 0.8, 0.6, 3),
            ("eager", 0.6, 0.7, 9),
        ]
    }
    rooms = RoomFigures(sensitivities=sensitivities, caught_in_crowd=((0, 0.1), (30, 0.9)), least_margin_db=16)
    save_model(folder / "measured.onnx", model.data, spec.with_changes(rooms=rooms))
    save_model(folder / "unmeasured.onnx", model.data, spec)
    return folder


@pytest.fixture(scope="module")
def server(models):
    with serve("--source", "none", "--model", models) as running:
        yield running


def play_word_over_a_crowd(server, margin_db):
    audio, clip = crowd(6 * RATE, 0.01), demo_clips()["left"]
    audio[2 * RATE : 3 * RATE] += clip * 0.01 * 10 ** (margin_db / 20) / active_level(clip, RATE)
    soundfile.write(wav := io.BytesIO(), audio, RATE, format="WAV")
    server.http.post("/api/source/file?name=room.wav", content=wav.getvalue()).raise_for_status()


def test_the_page_says_when_a_word_stood_too_little_above_the_room(browser, server):
    server.http.put("/api/model", json={"name": "measured.onnx"}).raise_for_status()
    with visit(browser, server.url) as page:
        room = panel(page, "Room")
        level, margin, needed = (room.get_by_role("definition").nth(index) for index in range(3))
        expect(needed).to_have_text("+16 dB")

        play_word_over_a_crowd(server, 10)
        expect(room).to_contain_text("too little for this model")
        expect(room).to_contain_text("Halve your distance")
        expect(level).to_have_text(re.compile(r"\u2212(39|4[012]) dBFS"))
        expect(margin).to_have_text(re.compile(r"\+(8|9|1[012]) dB"))

        play_word_over_a_crowd(server, 25)
        expect(margin).to_have_text(re.compile(r"\+2[3-7] dB"))
        expect(room).not_to_contain_text("too little")

        server.http.put("/api/model", json={"name": "unmeasured.onnx"}).raise_for_status()
        expect(page.get_by_role("group", name="Sensitivity")).to_be_hidden()
        play_word_over_a_crowd(server, 10)
        expect(room).to_contain_text("may be too little: 'kwscope calibrate --rooms'")


def test_a_sensitivity_sets_its_thresholds_and_shows_its_figures(browser, server):
    server.http.put("/api/model", json={"name": "measured.onnx"}).raise_for_status()
    with visit(browser, server.url) as page:
        scores = panel(page, "Scores")
        expect(button(page, "Normal")).to_have_attribute("aria-pressed", "true")
        expect(scores).to_contain_text("60% in a crowd, with 3 false alarms an hour")

        button(page, "Eager").click()
        wait_until(lambda: set(server.status()["thresholds"].values()) == {0.6})
        expect(scores).to_contain_text("70% in a crowd, with 9 false alarms an hour (at most 18)")

        slider(page, "Threshold of all keywords").fill("0.75")
        expect(scores).to_contain_text("were not measured")
        expect(scores.locator("[aria-pressed=true]")).to_have_count(0)
