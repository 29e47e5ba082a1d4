"""Changing and exporting saved samples on the Collect page."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import REFUSED, visit
from tests.rigs.sample_audio import spoken_yes, wav, word
from tests.rigs.server import serve
from tests.web.collecting import double_click, emptied, labels, relabel, stored
from tests.web.dashboard import button, connected, panel, slider


@pytest.fixture(scope="module")
def running():
    with serve("--source", "none") as server:
        yield server


@pytest.fixture
def server(running):
    emptied(running)
    clips = [("left", "ana", word(0)), ("right", "bo", word(1)), ("up", "ana", word(2)), ("yes", "bo", spoken_yes())]
    for label, speaker, audio in clips:
        running.http.post(f"/api/samples?label={label}&speaker={speaker}", content=wav(audio)).raise_for_status()
    return running


@pytest.fixture
def page(browser, server):
    with visit(browser, f"{server.url}/#/collect", tolerate=[REFUSED]) as opened:
        expect(labels(connected(opened))).to_have_text(["yes", "up", "right", "left"])
        yield opened


def notices(page):
    return page.locator("#notices")


def test_a_double_click_on_delete_or_undo_acts_once(page, server):
    for left in (3, 2):
        double_click(button(page, "Delete"), lambda left=left: expect(labels(page)).to_have_count(left))
    double_click(button(page, "Undo"), lambda: expect(labels(page)).to_have_count(3))
    page.keyboard.press("m")  # It takes its turn after any other change.
    expect(notices(page)).to_contain_text("Asked the model")
    assert [sample["label"] for sample in stored(server)] == ["up", "right", "left"]


def test_two_presses_before_the_answer_are_one_step_to_undo(page):
    button(page, "Delete").evaluate("button => { button.click(); button.click(); }")
    expect(labels(page)).to_have_count(3)
    page.keyboard.press("u")
    expect(labels(page)).to_have_count(4)
    expect(button(page, "Undo")).to_be_disabled()


@pytest.mark.parametrize("twice", [double_click, lambda it: it.evaluate("b => { b.click(); b.click(); }")])
def test_trimming_twice_makes_one_sample(page, server, twice):
    slider(page, "Trim from").press("PageUp")
    twice(button(page, "Trim"))
    expect(panel(page, "Samples")).to_contain_text("0.9 s")
    page.keyboard.press("m")
    expect(notices(page)).to_contain_text("Asked the model")
    assert (len(stored(server)), len(stored(server, deleted=True))) == (4, 1)
    expect(notices(page).get_by_role("alert")).to_have_count(0)


def test_export_takes_what_the_list_shows(page):
    page.get_by_label("Filter by speaker").select_option("ana")
    expect(labels(page)).to_have_text(["up", "left"])
    with page.expect_download() as download:
        button(page, "Export").click()
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert sorted(name.split("/")[0] for name in names if name.endswith(".wav")) == ["left", "up"]
    expect(panel(page, "Dataset")).to_contain_text("Export takes only the list: speaker “ana”")


def test_a_label_that_the_model_disputes_is_not_called_good(page):
    first = panel(page, "Samples").get_by_role("listbox").get_by_role("option").first
    expect(first).to_contain_text("Good")
    relabel(page, "no")
    expect(first).to_contain_text("Model hears “yes”")
    expect(first).not_to_contain_text("Good")


def test_an_undo_that_cannot_be_done_says_so_and_leaves_the_only_copy(page, server):
    relabel(page, "stop")
    expect(labels(page).first).to_have_text("stop")
    labels(page).last.click()
    expect(panel(page, "Sample")).to_contain_text("samples/left")
    slider(page, "Trim from").press("PageUp")
    button(page, "Trim").click()
    expect(panel(page, "Samples")).to_contain_text("0.9 s")
    server.http.post("/api/samples/actions", json={"action": "erase", "where": {}}).raise_for_status()
    button(page, "Undo").click()
    expect(notices(page).get_by_role("alert")).to_be_visible()
    expect(notices(page)).not_to_contain_text("Undone")
    page.keyboard.press("u")
    expect(notices(page)).to_contain_text("Undone: the last relabelling")
    assert sorted(sample["label"] for sample in stored(server)) == ["left", "right", "up", "yes"]


def test_missing_files_are_told_of_listed_and_forgotten_only_when_asked(page, server):
    (server.data / stored(server, label="up")[0]["path"]).unlink()
    button(page, "Rescan").click()
    expect(page.get_by_role("list", name="Warnings")).to_contain_text("missing")
    page.set_viewport_size({"width": 1366, "height": 650})
    expect(panel(page, "Samples").get_by_text("1 file missing")).to_be_in_viewport(timeout=10_000)
    expect(labels(page)).to_have_count(3)
    page.get_by_label("Filter by quality").select_option("missing=true")
    expect(labels(page)).to_have_text(["up"])
    expect(panel(page, "Sample")).to_contain_text("File missing")
    expect(button(page, "Export")).to_be_disabled()
    expect(button(page, "Play")).to_be_hidden()
    button(page, "Forget").click()
    assert len(stored(server, missing=True)) == 1
    button(page, "Forget for good").click()
    expect(page.get_by_text("1 file missing")).to_be_hidden()
    expect(labels(page)).to_have_count(0)


def import_zip(page, path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    panel(page, "Dataset").locator("[type=file]").set_input_files(path)


def test_a_zip_of_any_size_is_imported(page, tmp_path):
    import_zip(page, tmp_path / "big.zip", {"down/cy_nohash_0.wav": wav(word(7)), "notes.bin": bytes(70_000_000)})
    expect(labels(page)).to_contain_text(["down"])


def test_files_without_a_label_are_asked_about(page, tmp_path):
    import_zip(page, tmp_path / "bare.zip", {"take.wav": wav(word(7))})
    expect(page.get_by_role("dialog")).to_contain_text("it has no label")
    button(page, "Import again").click()
    expect(panel(page, "Samples").get_by_role("listbox")).to_contain_text("Model-labelled")


def test_importing_again_for_missing_labels_stores_no_other_file_twice(page, server, tmp_path):
    import_zip(page, tmp_path / "mixed.zip", {"take.wav": wav(word(7)), "down/cy_nohash_0.wav": wav(word(8))})
    page.get_by_label("Take the missing labels from").select_option("label")
    page.get_by_role("dialog").get_by_label("Label", exact=True).fill("hum")
    button(page, "Import again").click()
    expect(notices(page)).to_contain_text("Imported 1 sample; 1 there already.")
    assert sorted(sample["label"] for sample in stored(server)) == ["down", "hum", "left", "right", "up", "yes"]


def test_a_label_that_an_import_guessed_is_not_called_good(page, tmp_path):
    import_zip(page, tmp_path / "dotted.zip", {"hum.1.wav": wav(word(7)), "buzz.1.wav": wav(word(8))})
    expect(page.get_by_role("dialog")).to_contain_text("guessed")
    button(page, "OK").click()
    page.get_by_label("Filter by quality").select_option("labelled_by=unknown")
    expect(panel(page, "Samples").get_by_role("listbox").get_by_text("Label unconfirmed")).to_have_count(2)


def test_a_clip_that_no_model_has_heard_says_so_until_one_is_asked(page, server):
    (server.data / "samples/up/cy_nohash_0.wav").write_bytes(wav(spoken_yes() / 2))
    server.http.post("/api/samples/scan").raise_for_status()
    page.reload()
    unheard = panel(page, "Samples").get_by_role("listbox").get_by_role("option").filter(has_text="Model not asked")
    expect(labels(connected(page))).to_have_count(5)
    expect(unheard).to_have_count(1)
    unheard.click()
    page.keyboard.press("m")
    expect(panel(page, "Sample")).to_contain_text("Model hears “yes”")
    expect(unheard).to_have_count(0)
