import json
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.rigs.browser import REFUSED, visit
from tests.rigs.command import kwscope
from tests.rigs.sample_audio import RATE, files_below, hiss, spoken_yes, take_of, wav, word
from tests.rigs.server import serve, wait_until
from tests.web.collecting import labels, relabel, stored, type_over
from tests.web.dashboard import button, connected, panel, scrolls_sideways


@pytest.fixture
def board(tmp_path):
    """A board whose microphone hears "yes" over and over."""
    (tmp_path / "room.wav").write_bytes(wav(np.concatenate([spoken_yes(), hiss(0.8, level=0.0005)])))
    with serve("--board", "virtual", "--virtual-mic", tmp_path / "room.wav") as server:
        yield server


def test_record_through_the_board_review_export_and_evaluate(browser, board, tmp_path):
    with visit(browser, f"{board.url}/#/collect") as page:
        expect(panel(connected(page), "Dataset")).to_contain_text(str(board.data))
        page.get_by_label("Words, with commas").fill("Yes, no")
        page.get_by_label("Speaker", exact=True).fill("Grüß Gott")
        type_over(page.get_by_label("Times each"), "2")
        assert not board.data.exists()
        button(page, "Start recording").click()
        expect(page.locator("#recording")).to_be_visible()
        expect(panel(page, "Recording")).to_contain_text("Saved 4 samples")
        expect(page.locator("#recording")).to_be_hidden()
        expect(labels(page)).to_have_text(["no", "yes", "no", "yes"])
        assert {sample["source"] for sample in stored(board)} == {"board"}

        # The speaker said "yes" when asked for "no": one such clip is mended, and the other deleted.
        expect(panel(page, "Sample")).to_contain_text("Model hears “yes”")
        relabel(page, "YES")
        expect(labels(page)).to_have_text(["yes", "yes", "no", "yes"])
        for key in "jjd":
            page.keyboard.press(key)
        expect(labels(page)).to_have_text(["yes"] * 3)
        with page.expect_download() as download:
            button(page, "Export").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "export")
    result = json.loads(kwscope("evaluate", tmp_path / "export", "--json").stdout)
    assert (result["clips"], result["accuracy"]) == (3, 1)


def test_one_key_keeps_what_fired_and_noise_waits_to_be_kept(browser, board):
    with visit(browser, board.url) as page:
        expect(panel(connected(page), "History")).to_contain_text("yes")
        page.keyboard.press("k")
        button(page, "Another word").click()
        button(page, "Keep").click()
        [sample] = wait_until(lambda: stored(board))
        assert (sample["label"], sample["heard"], sample["source"]) == ("_unknown_", "yes", "board")

        page.get_by_role("link", name="Collect").click()
        button(page, "Noise").click()
        page.get_by_label("Speaker", exact=True).fill("ana")
        type_over(page.get_by_label("Seconds", exact=True), "3")
        button(page, "Start recording").click()
        expect(panel(page, "Recording")).to_contain_text("Not saved yet")
        page.reload()
        assert len(stored(board)) == 1
        button(page, "Keep as background noise").click()
        expect(labels(page).first).to_have_text("Background noise")


def test_cuts_of_a_long_take_are_adjusted_before_they_are_kept(browser, tmp_path):
    audio = take_of([1, 3, 5, 7], 9)
    (tmp_path / "take.wav").write_bytes(wav(audio))
    with serve("--source", "none") as server, visit(browser, f"{server.url}/#/collect") as page:
        button(connected(page), "Long take").click()
        page.get_by_label("Words, with commas").fill("up, 打开")
        panel(page, "Record").locator("[type=file]").set_input_files(tmp_path / "take.wav")
        cuts = page.get_by_role("list", name="Cuts").get_by_role("listitem")
        expect(cuts).to_have_count(4)
        found = server.http.get("/api/takes").json()[0]["cuts"][1]["start"]
        cuts.first.get_by_label("Leave the cut out").click()
        button(page, "Go on with “up” from here").click()
        cuts.first.locator(".value").press("Shift+ArrowRight")
        cuts.last.get_by_label("Label").fill("")
        page.set_viewport_size({"width": 360, "height": 740})
        assert not scrolls_sideways(page) and not server.data.exists()
        button(page, "Keep 3 clips").click()
        expect(labels(page)).to_have_count(3)
        guessed, second, first = stored(server)
        assert (first["label"], second["label"], guessed["labelled_by"]) == ("up", "打开", "model")
        assert (server.data / first["path"]).read_bytes() == wav(audio[round((found + 0.2) * RATE) :][:RATE])


def test_review_from_the_keyboard(browser):
    with serve("--source", "none") as server:
        (server.data / "samples" / "<img src=x>").mkdir(parents=True)
        (server.data / "samples" / "<img src=x>" / "bo_nohash_0.wav").write_bytes(wav(word(9)))
        for seed in range(2):
            server.http.post("/api/samples?label=up&speaker=ana", content=wav(word(seed)))
        with visit(browser, f"{server.url}/#/collect", tolerate=[REFUSED]) as page:
            expect(labels(page)).to_have_text(["up", "up", "<img src=x>"])
            for key in "xjx":
                page.keyboard.press(key)
            relabel(page, "../x")
            expect(page.get_by_role("dialog")).to_contain_text("cannot be a file name")
            page.get_by_label("New label").fill("down")
            page.keyboard.press("Enter")
            expect(labels(page)).to_have_text(["down", "down", "<img src=x>"])
            expect(page.get_by_role("dialog")).to_have_count(0)
            page.keyboard.press("u")
            expect(labels(page)).to_have_text(["up", "up", "<img src=x>"])

            for key in ["e", *["ArrowRight"] * 20, "Enter"]:
                page.keyboard.press(key)
            expect(panel(page, "Samples")).to_contain_text("0.8 s")
            page.keyboard.press("u")
            expect(panel(page, "Samples")).not_to_contain_text("0.8 s")

            page.get_by_label("Filter by speaker").select_option("ana")
            button(page, "Delete all 2").click()
            expect(labels(page)).to_have_count(0)
            assert files_below(server.data / "samples") == ["<img src=x>/bo_nohash_0.wav"]
            page.keyboard.press("u")
            expect(labels(page)).to_have_count(2)
