"""Boards on the page: the C firmware, the virtual board, and unchanged firmware."""

import json
import re

import pytest
import soundfile
from playwright.sync_api import expect

from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.board import pty
from tests.rigs.browser import visit
from tests.rigs.firmware import build_native, run_native, write_folder
from tests.rigs.server import DEMO, DEMO_WORDS, serve, wait_until
from tests.web.dashboard import BURST, RATE, button, history, panel, scrolls_sideways, slider


@pytest.fixture
def bang_wav(tmp_path):
    soundfile.write(tmp_path / "bang.wav", BURST, RATE, "PCM_16")
    return tmp_path / "bang.wav"


def figure(page, name):
    return panel(page, "Board").locator("dl > div", has_text=name).locator("dd")


def test_the_c_firmware_streams_its_microphone_to_the_page_and_survives_a_replug(browser, tmp_path):
    program, port = build_native(write_folder(tmp_path, load_model(SHIPPED_MODEL))), tmp_path / "port"
    soundfile.write(tmp_path / "demo.wav", soundfile.read(DEMO, dtype="int16")[0], RATE)
    firmware = {"microphone": tmp_path / "demo.wav", "loop": True, "link": port}
    first_run = run_native(program, **firmware)
    with first_run, serve("--board", port, "--engine", "both") as server, visit(browser, server.url) as page:

        def words(engine):
            return {event["label"] for event in server.detections() if event["engine"] == engine}

        wait_until(lambda: words("host") == words("board") == set(DEMO_WORDS), 120)
        wait_until(lambda: set(history(page).all_text_contents()) == set(DEMO_WORDS))
        expect(figure(page, "Time per inference")).to_contain_text("ms")
        expect(figure(page, "CRC errors")).to_have_text("0")
        expect(panel(page, "Board").get_by_role("table")).to_have_count(0)

        first_run.__exit__(None, None, None)
        expect(panel(page, "Last keyword")).to_contain_text("Board unplugged")
        expect(panel(page, "Host and board")).not_to_contain_text(re.compile("agree on|Features match"))
        count = len(server.detections())
        with run_native(program, **firmware):
            expect(figure(page, "Reconnections")).to_have_text("1")
            wait_until(lambda: len(server.detections()) > count)
            expect(figure(page, "Lost audio")).not_to_have_text("0 ms")


def test_the_int8_firmware_is_shown_as_it_decides_whatever_the_pages_thresholds(browser, tmp_path):
    program = build_native(write_folder(tmp_path, load_model(SHIPPED_INT8_MODEL)))
    soundfile.write(tmp_path / "demo.wav", soundfile.read(DEMO, dtype="int16")[0], RATE)
    with (
        run_native(program, microphone=tmp_path / "demo.wav", loop=True) as port,
        serve("--board", port, "--engine", "both") as server,
        visit(browser, server.url) as page,
    ):
        scores = panel(page, "Scores")
        expect(figure(page, "Detector")).to_have_text("its own")
        expect(scores).to_contain_text("These controls set only the host's")
        slider(page, "Threshold of all keywords").fill("1")
        wait_until(lambda: set(server.status()["thresholds"].values()) == {1})

        button(page, "Board").last.click()
        expect(scores).to_contain_text("Flash it again to change them")
        expect(scores.get_by_role("slider")).to_have_count(0)
        page.keyboard.press("[")
        expect(page.get_by_text("The board decides for itself")).to_have_count(2)
        count = len(server.detections())
        wait_until(lambda: len(server.detections()) >= count + 3)
        assert set(server.status()["thresholds"].values()) == {1}
        latest = sorted(server.detections(), key=lambda event: event["time"])[-3:]
        assert " ".join(event["label"] for event in latest) in " ".join(DEMO_WORDS * 2)
        assert {event["engine"] for event in latest} == {"board"}
        expect(history(page).filter(has_text=latest[-1]["label"]).first).to_be_visible()

        button(page, "Host").click()
        expect(slider(page, "Threshold of yes")).to_be_visible()
        expect(scores).not_to_contain_text("decides for itself")


def test_the_virtual_board_is_connected_from_the_page_and_always_says_what_it_is(browser, bang_model, bang_wav):
    arguments = ["--model", bang_model, "--source", "none", "--virtual-mic", bang_wav, "--virtual-faults", 1e-4]
    with serve(*arguments) as server, visit(browser, server.url) as page:
        page.get_by_label("Port", exact=True).select_option("virtual")
        button(page, "Connect").click()
        expect(history(page).first).to_have_text("bang")
        expect(panel(page, "Console")).to_contain_text("a simulation, not a device")
        expect(figure(page, "CRC errors")).not_to_have_text("0")
        expect(figure(page, "Link use")).to_have_text(re.compile(r"[1-9]\d%"))

        button(page, "Demo").click()
        page.keyboard.press("p")
        expect(panel(page, "Board")).to_be_hidden()
        expect(panel(page, "Last keyword").locator(".badge", has_text="Virtual board")).to_be_visible()
        page.keyboard.press("Escape")
        button(page, "Disconnect").click()
        expect(page.locator(".badge:visible", has_text="Virtual board")).to_have_count(0)
        expect(panel(page, "Console")).to_be_hidden()


@pytest.mark.parametrize("is_deaf", [False, True])
def test_disagreements_are_marked(browser, bang_model, bang_wav, tmp_path, is_deaf):
    config = load_model(bang_model).spec.frontend.replace(input_scale=1e-6 if is_deaf else 1)
    (tmp_path / "board.json").write_text(json.dumps(config.to_dict()))
    arguments = ["--board", "virtual", "--engine", "both", "--virtual-config", tmp_path / "board.json"]
    with (
        serve("--model", bang_model, "--virtual-mic", bang_wav, *arguments) as server,
        visit(browser, server.url) as page,
    ):
        comparison = panel(page, "Host and board")
        if is_deaf:
            expect(panel(page, "Board").get_by_role("table")).to_contain_text("input_scale")
            expect(comparison.get_by_role("list", name="Disagreements")).to_contain_text("host onlybang")
            page.wait_for_function("() => document.querySelectorAll('.pairs .disputed').length === 2")
        else:
            wait_until(lambda: history(page).count() >= 6)
            expect(comparison).to_contain_text("agree on 100% of windows")
            expect(comparison.locator(".disputes li")).to_have_count(0)
        page.set_viewport_size({"width": 360, "height": 700})
        assert not scrolls_sideways(page)


def test_a_slow_link_explains_itself_and_records_a_clip(browser, bang_model):
    with (
        serve("--model", bang_model, "--board", "virtual", "--baud", 230400) as server,
        visit(browser, server.url) as page,
    ):
        expect(panel(page, "Board")).to_contain_text("needs 320,000 baud")
        button(page, "Record a clip").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Save").click()
        assert soundfile.info(download.value.path()).frames == 2 * RATE


def test_unchanged_firmwares_own_labels_and_text_stay_text(browser, bang_model):
    with (
        pty() as far_end,
        serve("--model", bang_model, "--board", far_end.port) as server,
        visit(browser, server.url) as page,
    ):
        expect(panel(page, "Board")).to_contain_text("is silent")
        far_end.write(b"<img src=x onerror=alert(1)>\nPredictions:\n  <i>hey</i>: 0.97\n  noise: 0.03\n")
        expect(history(page)).to_have_text(["<i>hey</i>"])
        expect(panel(page, "Host and board").locator("li")).to_contain_text(["<i>hey</i>97%"])
        expect(page.get_by_role("list", name="Words to say")).to_have_text("<i>hey</i>")
        page.reload()
        expect(panel(page, "Console").locator("p").first).to_have_text("<img src=x onerror=alert(1)>")
