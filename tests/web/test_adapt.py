"""The Adapt page and its routes."""

import re
import shutil

import soundfile
from playwright.sync_api import expect

from tests.rigs.adapting import RATE, buzz, write_samples
from tests.rigs.browser import visit
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import button, faint_texts, panel, scrolls_sideways

OUTCOME = "3. Compare, and switch"


def test_record_noise_adapt_compare_switch_and_find_it_all_after_a_restart(browser, tmp_path):
    soundfile.write(tmp_path / "room.wav", buzz(10), RATE)
    write_samples(tmp_path / "data" / "samples", noise=False, warbles=20)
    (tmp_path / "data" / "samples" / "hum").mkdir()
    soundfile.write(tmp_path / "data" / "samples" / "hum" / "me_nohash_0.wav", buzz(1), RATE)
    arguments = ["--source", f"file:{tmp_path / 'room.wav'}", "--loop", "--data", tmp_path / "data"]
    with serve(*arguments) as server, visit(browser, server.url + "/#/adapt") as page:
        expect(page.locator(".adapt-step")).to_contain_text("50 clips of 10 of the model's 10 keywords")
        expect(page.locator(".adapt-step")).to_contain_text("Too few to add: 1 word with under 5")
        button(page, "Record noise").click()
        expect(page.locator(".room button")).to_contain_text("Stop (")
        wait_until(lambda: server.http.get("/api/takes").json()[-1]["seconds"] > 3)
        page.locator(".room button").click()
        expect(page.locator(".room")).to_contain_text("1 recording of noise")

        page.get_by_label("Add “warble” (20 clips)").check()
        button(page, "Adapt").click()
        expect(page.get_by_role("row", name="“warble” in quiet")).to_contain_text("+100.0", timeout=200_000)
        expect(page.get_by_role("row", name="Known words in noise")).to_be_visible()
        expect(page.get_by_role("row", name="“warble” in noise")).to_be_visible()
        threshold = page.get_by_role("row", name="“warble”").last.get_by_role("cell")
        expect(threshold).to_have_text(["\u2013", re.compile(r"^0\.\d{1,3}$"), "new"])
        expect(panel(page, OUTCOME)).not_to_contain_text("got worse")
        assert server.status()["model"]["name"] == "commands.onnx"
        assert "kws_layer_weights" in server.http.get("/api/adapt/layer").text

        for title, last_label in [("Adapted", "warble"), ("Original", "go")]:
            switch = page.get_by_role("group", name="Running model").get_by_role("button", name=title)
            switch.click()
            expect(switch).to_have_attribute("aria-pressed", "true")
            assert server.status()["model"]["labels"][-1] == last_label
        page.reload()
        expect(page.get_by_role("row", name="Known words in noise")).to_be_visible()
        page.set_viewport_size({"width": 390, "height": 800})
        wait_until(lambda: not scrolls_sideways(page))
        expect(panel(page, OUTCOME)).not_to_contain_text("An adapted model is running")
        server.http.put("/api/model", json={"name": "commands_adapted_1.onnx"}).raise_for_status()
        figures = page.get_by_role("cell").all_inner_texts()
    assert [path.name for path in (tmp_path / "data" / "models").iterdir()] == ["commands_adapted_1.onnx"]

    with serve(*arguments) as server, visit(browser, server.url + "/#/adapt") as page:
        outcome = panel(page, OUTCOME)
        expect(outcome).to_contain_text("An adapted model is running: commands_adapted_1.onnx, made from commands.onnx")
        expect(page.get_by_role("cell")).to_have_text(figures)
        assert faint_texts(page) == []
        expect(outcome.get_by_role("button", name="Adapted")).to_have_attribute("aria-pressed", "true")
        layer = outcome.get_by_role("link", name="Layer as C").get_attribute("href")
        assert "warble" in server.http.get(layer).text

        # As for a model that the command adapted.
        shutil.rmtree(tmp_path / "data" / "adaptations")
        page.reload()
        button(page, "Run commands.onnx").click()
        expect(outcome).not_to_contain_text("An adapted model is running")
        assert server.status()["model"]["name"] == "commands.onnx"


def test_without_samples_there_is_nothing_to_adapt_on(browser):
    with serve("--source", "none") as server, visit(browser, server.url + "/#/adapt") as page:
        expect(button(page, "Adapt")).to_be_disabled()
        assert "no samples have been collected" in server.http.post("/api/adapt", json={}).json()["detail"]
        assert server.http.post("/api/adapt", json={"snr_db": 99}).status_code == 422
        assert server.http.get("/api/adapt/model").status_code == 404
