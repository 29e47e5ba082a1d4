from playwright.sync_api import expect

from service.audio.files import encode_wav
from tests.rigs.browser import visit
from tests.rigs.server import wait_until
from tests.rigs.tones import RATE, serve_tones, tone
from tests.web.dashboard import connected, history, panel

IS_PAINTED = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


def test_the_pages_show_waveforms_alone_for_a_model_that_takes_raw_audio(browser):
    with serve_tones("--source", "none") as server, visit(browser, server.url) as page:
        expect(panel(connected(page), "Model")).to_contain_text("Audio over 1")
        expect(panel(page, "Signal").get_by_text("Waveform", exact=True)).to_be_visible()
        with server.socket(f"/ws/audio?rate={RATE}&format=f32le") as socket:
            socket.send(tone("high").tobytes())
            expect(history(page)).to_have_text(["high"])

        server.http.post("/api/samples?label=low&speaker=a", content=encode_wav(tone("low"), RATE)).raise_for_status()
        page.get_by_role("link", name="Collect").click()
        panel(page, "Samples").get_by_role("listbox").locator(".label").click()
        picture = page.get_by_role("img", name="The sample's waveform")
        wait_until(lambda: picture.evaluate(IS_PAINTED))
