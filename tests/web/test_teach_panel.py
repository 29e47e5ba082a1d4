"""The Live page's list of phrases, its two keys, and what it says when it cannot teach."""

import pytest
import soundfile
from playwright.sync_api import expect

from service.locations import FIRST_MODEL
from tests.rigs.browser import REFUSED, visit
from tests.rigs.sample_audio import RATE, hiss, take_of, wav
from tests.rigs.server import serve, wait_until
from tests.rigs.teaching import LESSON_SECONDS, after_lessons, said_in_turns, upload
from tests.web.collecting import stored
from tests.web.dashboard import PHONE, button, faint_texts, history, panel, scrolls_sideways, type_phrase

NAME, PHRASE = "مرحبا &lt;b; 100%", "hello robot"
TEACH = "Your own phrase"
LESSON_MS = LESSON_SECONDS * 1000


def play(server, audio):
    server.http.post("/api/source/file", content=wav(audio)).raise_for_status()
    wait_until(lambda: server.status()["source"]["state"] == "ended")


def test_a_phrase_is_mended_with_two_keys_and_removed(browser):
    with serve("--source", "none") as server, visit(browser, server.url) as page:
        upload(server, NAME, PHRASE, range(9))
        [odd] = upload(server, NAME, "strawberry jam", [0])
        type_phrase(page, NAME)
        button(page, "Go on").click()
        teach = panel(page, TEACH)
        unlike = teach.locator(".recordings li", has_text="Unlike the others")
        expect(unlike).to_have_count(1, timeout=LESSON_MS)
        expect(teach.locator(".phrases .name")).to_have_text(NAME)
        expect(page.get_by_label("Name of a new phrase")).to_have_value("")
        for width in (1440, 320):
            page.set_viewport_size({"width": width, "height": 900})
            page.keyboard.press("t")
            wait_until(lambda: not scrolls_sideways(page))
            assert faint_texts(page) == []

        play(server, said_in_turns(PHRASE, [20], pause=2))
        expect(history(page).first).to_have_text(NAME)
        # Letters that are typed are no keys.
        page.get_by_label("Name of a new phrase").press_sequentially("wa")
        page.keyboard.press("Tab")
        assert len(stored(server)) == 10
        page.keyboard.press("a")
        expect(teach).to_contain_text("11 recordings")
        page.keyboard.press("w")
        expect(teach).to_contain_text("Added a false alarm")
        assert [one["label"] for one in stored(server)[:2]] == ["_unknown_", NAME]
        button(page, "Take back").click()
        with page.expect_request(f"**/api/samples/{odd}/audio"):
            unlike.get_by_role("button", name="Play").click()
        unlike.get_by_role("button", name="Drop").click()
        expect(page.locator(".notice")).to_contain_text(["Moved it to the trash"])
        assert {one["label"] for one in stored(server, deleted=True)} == {NAME, "_unknown_"}
        assert after_lessons(server)["job"]["state"] == "done"
        expect(teach).not_to_contain_text("changed")
        expect(teach).to_contain_text("10 recordings")

        page.get_by_label("Hear the ten commands too").uncheck()
        words = page.get_by_role("list", name="Words to say").get_by_role("listitem")
        expect(words).to_have_text([NAME], timeout=LESSON_MS)
        button(page, f"Remove “{NAME}”").click()
        button(page, "Remove").click()
        expect(words).to_have_count(10)
        expect(teach).to_contain_text("Type a name")
        assert len(stored(server, label=NAME)) == 10


def test_the_prompts_notice_clipping_take_a_recording_back_and_ask_again_after_silence(browser, tmp_path):
    soundfile.write(tmp_path / "loud.wav", (take_of([1], 2) * 20).clip(-1, 1), RATE)
    with (
        serve("--source", f"file:{tmp_path / 'loud.wav'}", "--loop") as server,
        visit(browser, server.url, tolerate=[REFUSED], viewport=PHONE) as page,
    ):
        type_phrase(page, "ah")
        prompt = panel(page, "Recording")
        expect(prompt).to_contain_text("The last one clipped")
        # It goes on in the presenter view.
        page.keyboard.press("p")
        expect(panel(page, "Source")).to_be_hidden()
        page.keyboard.press("Backspace")
        wait_until(lambda: len(stored(server, deleted=True)) == 1)
        server.http.post("/api/source/file", content=wav(hiss(120))).raise_for_status()
        expect(prompt).to_contain_text("Nothing was heard. Once more.")
        button(page, "Stop").click()
        expect(panel(page, "Last keyword")).to_be_visible()
        page.reload()
        expect(page.get_by_label("Name of a new phrase")).to_have_value("ah")


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        (
            ["--source", "none", "--model", FIRST_MODEL],
            "commands-v1.onnx cannot be taught. A phrase is added to commands.onnx",
        ),
        (["--source", "demo", "--board", "virtual", "--engine", "board"], "Only the board's own model decides"),
    ],
)
def test_it_says_what_will_happen_and_refuses_a_name_before_anyone_speaks(browser, arguments, warning):
    with serve(*arguments) as server, visit(browser, server.url, tolerate=[REFUSED], viewport=PHONE) as page:
        expect(panel(page, TEACH)).to_contain_text(warning)
        type_phrase(page, "Stop")
        expect(panel(page, TEACH)).to_contain_text("is not a new keyword")
        assert server.http.get("/api/takes").json() == []
