"""On every page: near misses and peaks as they happen, the key that saves, and the sign of a recording."""

import re

import pytest
import soundfile
from playwright.sync_api import expect

from service.audio.files import encode_wav
from tests.rigs.browser import visit
from tests.rigs.server import serve, wait_until
from tests.rigs.troubled_run import RATE, Scene
from tests.web.dashboard import button, connected, panel


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none", "--record") as running:
        yield running


def say(server, word, gain_db=0):
    scene = Scene(3)
    scene.say(word, 1, gain_db)
    server.http.post("/api/source/file", content=encode_wav(scene.samples(), RATE)).raise_for_status()


def has_ended(server):
    return wait_until(lambda: server.status()["source"]["state"] == "ended")


def test_a_detection_shows_its_peak_and_a_near_miss_leads_to_its_reason(browser, server):
    with visit(browser, server.url) as page:
        keyword = panel(connected(page), "Last keyword")
        say(server, "go")
        has_ended(server)
        [detection] = server.detections()
        assert detection["peak"] > detection["score"] + 0.02
        peak = f"{detection['peak']:.0%}"
        expect(keyword.locator(".detail strong")).to_have_text(peak)
        expect(panel(page, "History").locator(".peak")).to_have_text(peak)

        page.keyboard.press("p")
        # A line under the pointer stays, however busy the machine is.
        keyword.locator(".near-miss").hover()
        server.http.patch("/api/settings", json={"thresholds": {"no": 0.99}}).raise_for_status()
        say(server, "no")
        expect(keyword.locator(".near-miss")).to_contain_text(re.compile(r"Almost “no”: it peaked at \d\d%, under 99%"))
        page.get_by_role("link", name="See why").click()
        expect(panel(page, "Why").locator("h3")).to_have_text("Near miss “no”under the threshold")
        expect(panel(page, "Recording")).to_contain_text(re.compile(r"The last minutes.*Until \d\d"))


def test_one_key_saves_on_any_page_and_every_page_says_so(browser, server):
    say(server, "yes")
    has_ended(server)
    with visit(browser, f"{server.url}/#/collect") as page, visit(browser, f"{server.url}/#/replay") as other:
        expect(other.get_by_role("listbox", name="Findings").get_by_role("option").last).to_contain_text("yes")
        connected(page).keyboard.press("s")
        for tab in (page, other):
            expect(tab.locator(".notice")).to_contain_text("Saved")
        [run] = [run for run in server.http.get("/api/runs").json() if not run["is_recording"]]
        expect(other.get_by_label("Saved runs")).to_contain_text(run["name"])
        assert soundfile.info(server.data / "runs" / run["name"]).duration >= 3


def test_a_recording_shows_on_every_page_until_it_is_stopped(browser, server):
    with visit(browser, server.url) as page:
        badge = connected(page).locator(".run-recording:visible")
        for name in ("Parity", "Collect", "Adapt", "Live"):
            page.get_by_role("link", name=name, exact=True).click()
            expect(badge).to_have_text("Recording to disk")
        page.keyboard.press("p")
        expect(page.locator(".top-bar")).to_be_hidden()
        button(badge, "Stop recording to disk").click()
        expect(badge).to_contain_text("stopped from a page")
        assert server.status()["recording"]["state"] == "stopped"
