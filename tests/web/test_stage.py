"""The presenter view with ODDA's console, and the key for when the board fails."""

import soundfile
from playwright.sync_api import expect

from tests.rigs.board import pty
from tests.rigs.browser import open_browser, visit
from tests.rigs.pulp import adaptation_log
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import BURST, RATE, connected, panel


def test_the_presenter_view_follows_an_adaptation_then_falls_back_and_returns(tmp_path, bang_model):
    soundfile.write(tmp_path / "bang.wav", BURST, RATE, "PCM_16")
    log = adaptation_log()
    with (
        pty() as far_end,
        serve("--model", bang_model, "--board", far_end.port, "--firmware", "gap9") as server,
        open_browser(microphone=tmp_path / "bang.wav") as browser,
        visit(browser, server.url) as page,
    ):

        def print_lines(*lines):
            far_end.write("".join(f"{line}\r\n" for line in lines).encode())

        connected(page).keyboard.press("p")
        adaptation, keyword = panel(page, "Adaptation on the board"), panel(page, "Last keyword")
        expect(adaptation).to_be_hidden()
        print_lines("The uttered keyword was: left (6).", *log[:3])
        expect(adaptation).to_contain_text("Say “yes”")
        print_lines(*log[3:8])
        expect(adaptation.locator("strong")).to_have_text(["3.50", "2", "\u2013"])
        expect(adaptation.locator("[aria-current]")).to_have_text("Train")
        print_lines(*log[8:])
        expect(adaptation).to_contain_text("90% right")
        expect(adaptation.locator("strong")).to_have_text(["3.50", "3", "0.75"])
        expect(adaptation).to_be_in_viewport(ratio=1)

        page.keyboard.press("f")
        expect(keyword.locator(".fallback")).to_contain_text("the host's model, not the board")
        status = wait_until(lambda: (now := server.status())["source"]["state"] == "running" and now)
        assert (status["fallback"], status["board"]["engine"]) == (True, "host")
        assert status["source"]["kind"] in ("mic", "browser")
        if status["source"]["kind"] == "browser":
            expect(keyword.locator(".word")).to_have_text("bang")
        page.keyboard.press("f")
        expect(keyword.locator(".fallback")).to_be_hidden()
        print_lines("The uttered keyword was: right (7).")
        expect(keyword.locator(".word")).to_have_text("right")
