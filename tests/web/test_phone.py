import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.rigs.browser import open_browser, visit
from tests.rigs.phone import scan, serve_phone
from tests.rigs.server import serve
from tests.web.dashboard import BURST, PHONE, RATE, button, connected, history

_PIXELS = """async (image) => {
  await image.decode();
  const context = new OffscreenCanvas(200, 200).getContext("2d");
  context.drawImage(image, 0, 0, 200, 200);
  return Array.from(context.getImageData(0, 0, 200, 200).data.filter((_, index) => index % 4 === 0));
}"""


def test_scanning_the_pages_code_and_one_tap_make_the_phone_the_microphone(bang_model, tmp_path):
    soundfile.write(tmp_path / "bang.wav", BURST, RATE)
    with (
        serve_phone("--model", bang_model) as server,
        open_browser(microphone=tmp_path / "bang.wav") as browser,
        visit(browser, server.address) as desk,
    ):
        connected(desk)
        expect(desk.get_by_role("dialog")).to_have_count(0)
        button(desk, "Phone").click()
        scanned = scan(np.reshape(desk.get_by_role("img", name="QR code").evaluate(_PIXELS), (200, 200)))
        assert scanned == server.phone_url
        assert server.token not in desk.content() + desk.url

        with visit(browser, scanned, viewport=PHONE, ignore_https_errors=True) as phone:
            expect(connected(phone).get_by_role("link", name="install the certificate")).to_be_visible()
            assert phone.url == scanned.partition("?")[0]
            assert server.http.get("/api/status", params={"token": server.token}).json()["source"]["kind"] == "none"
            button(phone, "Use this microphone").click()
            expect(history(desk).first).to_have_text("bang")
            for page in (phone, desk):
                expect(page.locator("dialog")).to_have_count(0)


def test_without_the_flag_the_page_says_how_to_get_a_code():
    with serve("--source", "none") as server, open_browser() as browser, visit(browser, server.address) as page:
        button(connected(page), "Phone").click()
        expect(page.get_by_role("dialog")).to_contain_text("kwscope serve --phone")
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_have_count(0)
