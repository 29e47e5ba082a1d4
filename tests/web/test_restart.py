"""A page that stays open while its server is stopped and started."""

import json

import pytest
import soundfile
from playwright.sync_api import expect

from tests.rigs.browser import UNREACHABLE, open_browser, visit
from tests.rigs.server import serve, wait_until
from tests.rigs.sound_server import sound_server
from tests.web.dashboard import BURST, RATE, button, connected, panel, slider, write_loudness_model


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "burst.wav"
    soundfile.write(path, BURST, RATE, "PCM_16")
    with open_browser(microphone=path) as running:
        yield running


def runs(server, kind):
    return wait_until(lambda: {"kind": kind, "state": "running"}.items() <= server.status()["source"].items(), 20)


def stop(server, page):
    server.process.terminate()
    server.process.wait()
    expect(page.locator("#offline")).to_be_visible()


def test_an_open_tab_goes_on_as_the_microphone(browser, bang_model, tmp_path):
    flags = ["--model", bang_model, "--data", tmp_path]
    with (
        sound_server() as sound,
        serve(*flags, env=sound.env) as first,
        visit(browser, first.url, tolerate=[UNREACHABLE]) as page,
    ):
        flags += ["--port", first.port]
        runs(first, "mic")
        button(connected(page), "Demo").click()
        runs(first, "demo")
        button(page, "Browser").click()
        runs(first, "browser")
        expect(page.locator(".word")).to_have_text("bang")
        stop(first, page)
        with serve(*flags, env=sound.env) as second:
            assert second.status()["source"]["kind"] == "browser"
            runs(second, "browser")
            stop(second, page)

        # With nothing saved, the computer's own microphone opens, and gives way.
        (tmp_path / "settings.json").unlink()
        with serve(*flags, env=sound.env) as third:
            runs(third, "browser")
            expect(connected(page).locator(".word")).to_have_text("bang")
            stop(third, page)
        with serve(*flags, "--source", "demo") as fourth:
            expect(page.locator(".notice")).to_contain_text("this tab's microphone is off")
            runs(fourth, "demo")


def test_keys_claim_nothing_while_the_server_is_down_and_flags_that_win_say_so(browser, tmp_path):
    model = write_loudness_model(tmp_path / "own.onnx", ["_silence_", "bang"])
    flags = ["--model", model, "--data", tmp_path / "data"]
    with serve(*flags, "--source", "none") as old, visit(browser, old.url, tolerate=[UNREACHABLE]) as page:
        expect(panel(connected(page), "Notes")).to_be_hidden()
        for key in "-]d":
            page.keyboard.press(key)
        expect(page.locator(".notice")).to_contain_text(["Gain \N{MINUS SIGN}2 dB"])
        runs(old, "demo")
        wait_until(lambda: json.loads((tmp_path / "data" / "settings.json").read_text())["source"] == "demo")
        stop(old, page)
        expect(page.locator(".notice")).to_have_count(0)
        for key in "+]":
            page.keyboard.press(key)
        expect(page.locator(".notice.error").first).to_contain_text("does not answer")
        assert page.locator(".notice.info").count() == 0
        expect(slider(page, "Gain")).to_have_value("-2")
        assert page.locator(".notice.error").count() == 1

        write_loudness_model(model, ["_silence_", "hush", "bang"])
        with serve(*flags, "--port", old.port, "--source", "none", "--gain", 6) as new:
            notes = panel(connected(page), "Notes")
            assert page.locator(".notice.error").count() == 0
            for news in ("--source overrides the source demo", "gain of -2 dB", "own.onnx was replaced on disk"):
                expect(notes).to_contain_text(news)
                assert news in new.stderr()
            for key in "+]":
                page.keyboard.press(key)
            expect(notes.locator(".callout")).to_have_count(1)
            button(page, "Dismiss the note").click()
            expect(notes).to_be_hidden()
