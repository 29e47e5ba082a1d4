"""Text can be read from the back of a hall, in both themes."""

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import UNREACHABLE, visit
from tests.rigs.server import serve
from tests.web.dashboard import button, connected, faint_texts, history, panel, send_bursts

EVERY_BADGE = """async () => {
  const { h } = await import("/static/core/dom.js");
  const badges = () => ["", ".good", ".warn", ".bad", ".engine"].map((tone) => h(`span.badge${tone}`, {}, `a${tone}`));
  for (const ground of ["page", "card", "well", "line"]) {
    document.body.prepend(h("p", {}, badges()));
    document.body.firstChild.style.background = `var(--${ground})`;
  }
}"""


@pytest.fixture(scope="module")
def server(bang_model):
    with serve("--model", bang_model, "--board", "virtual", "--source", "demo") as running:
        send_bursts(running)
        yield running


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_and_badge(browser, server, theme):
    with visit(browser, server.url, color_scheme=theme, reduced_motion="reduce") as page:
        expect(connected(page).locator("html")).to_have_attribute("data-theme", theme)
        expect(history(page).first).to_be_visible()
        expect(panel(page, "Host and board")).to_contain_text("agree on")
        page.evaluate(EVERY_BADGE)
        for name in ("Live", "Replay", "Parity", "Collect", "Adapt"):
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.get_by_role("link", name=name, exact=True)).to_have_attribute("aria-current", "page")
            assert faint_texts(page) == []


def test_the_presenters_way_out_shows_on_the_offline_banner(browser, server):
    with visit(browser, server.url, tolerate=[UNREACHABLE], reduced_motion="reduce") as page:
        connected(page).keyboard.press("p")
        server.process.terminate()
        expect(page.locator("#offline")).to_be_visible()
        for _ in ("light", "dark"):
            assert faint_texts(page) == []
            page.keyboard.press("t")
        button(page, "Leave the presenter view").click()
        expect(panel(page, "Source")).to_be_visible()
