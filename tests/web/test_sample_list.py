"""Changing and exporting saved samples on the Collect page."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import REFUSED, visit
from tests.rigs.sample_audio import spoken_yes, wav, word
from tests.rigs.server import serve
from tests.web.collecting import emptied, labels, stored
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


def slow_double_click(page, control, until):
    """The second click comes once the page has answered the first, as a person's does."""
    control.hover()
    page.mouse.down()
    page.mouse.up()
    until()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_on_delete_or_undo_acts_once(page, server):
    for left in (3, 2):
        slow_double_click(page, button(page, "Delete"), lambda left=left: expect(labels(page)).to_have_count(left))
    slow_double_click(page, button(page, "Undo"), lambda: expect(labels(page)).to_have_count(3))
    page.keyboard.press("m")  # It takes its turn after any other change.
    expect(notices(page)).to_contain_text("Asked the model")
    assert [sample["label"] for sample in stored(server)] == ["up", "right", "left"]


def test_two_presses_before_the_answer_are_one_step_to_undo(page):
    button(page, "Delete").evaluate("button => { button.click(); button.click(); }")
    expect(labels(page)).to_have_count(3)
    page.keyboard.press("u")
    expect(labels(page)).to_have_count(4)
    expect(button(page, "Undo")).to_be_disabled()


@pytest.mark.parametrize("twice", [lambda it: it.dblclick(), lambda it: it.evaluate("b => { b.click(); b.click(); }")])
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
    expect(panel(page, "Dataset")).to_contain_text("Export takes what the list shows: speaker “ana”")
