"""What a long take shows is what it stores, whatever is edited, reloaded or opened beside it."""

import numpy as np
import pytest
from playwright.sync_api import expect

from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.samples.quality import ask_model
from tests.rigs.browser import REFUSED, UNREACHABLE, visit
from tests.rigs.sample_audio import RATE, hiss, spoken_yes, take_of, wav, word
from tests.rigs.server import serve, wait_until
from tests.web.collecting import cut_file, cuts, double_click, emptied, labels, speaker_field, stored
from tests.web.dashboard import button, connected, faint_texts, panel


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    room = tmp_path_factory.mktemp("room") / "room.wav"
    room.write_bytes(wav(hiss(3)))
    with serve("--source", f"file:{room}", "--loop") as server:
        yield server


@pytest.fixture
def server(running):
    return emptied(running)


@pytest.fixture
def page(browser, server):
    with visit(browser, f"{server.url}/#/collect", tolerate=[REFUSED]) as opened:
        yield connected(opened)


@pytest.fixture
def five_words(tmp_path):
    (tmp_path / "take.wav").write_bytes(wav(take_of([1, 3, 5, 7, 9], 11)))
    return tmp_path / "take.wav"


def expect_labels(page, wanted):
    expect(cuts(page)).to_have_count(len(wanted))
    for index, label in enumerate(wanted):
        expect(cuts(page).nth(index).get_by_label("Label")).to_have_value(label)


def keep(page, server, count):
    """The stored samples, in the order of the take."""
    button(page, f"Keep {count} clip{'s' * (count != 1)}").click()
    expect(panel(page, "Recording")).to_contain_text(f"Saved {count} sample")
    return sorted(stored(server), key=lambda sample: sample["id"])[-count:]


def test_a_moved_cut_is_stored_under_the_label_that_it_shows(page, server, tmp_path):
    # A word that lies at the very start of its cut, once that is moved, and is then heard as something else.
    audio = np.concatenate([hiss(1), spoken_yes() + hiss(1), hiss(3)])
    (tmp_path / "yes.wav").write_bytes(wav(audio))
    cut_file(page, tmp_path / "yes.wav")
    label = cuts(page).get_by_label("Label")
    expect(label).to_have_attribute("placeholder", "yes (model-labelled)")
    start = server.http.get("/api/takes").json()[0]["cuts"][0]["start"] + 0.48
    other = ask_model(load_model(SHIPPED_MODEL), audio[round(start * RATE) :], RATE).label
    assert other != "yes"
    cuts(page).locator(".value").focus()
    for key in ["Shift+ArrowRight"] * 2 + ["ArrowRight"] * 4:
        page.keyboard.press(key)
    expect(label).to_have_attribute("placeholder", "yes (model-labelled)")
    expect(cuts(page)).to_contain_text(f"Model hears “{other}”")
    [sample] = keep(page, server, 1)
    assert (sample["label"], sample["labelled_by"], sample["heard"]) == ("yes", "model", other)


def test_a_cut_that_is_added_or_moved_far_shows_what_the_model_hears_there(page, server, tmp_path):
    (tmp_path / "yes.wav").write_bytes(wav(np.concatenate([hiss(1), spoken_yes() + hiss(1), hiss(4)])))
    cut_file(page, tmp_path / "yes.wav")
    cuts(page).locator(".value").focus()
    for _ in range(8):
        page.keyboard.press("Shift+ArrowRight")
    button(page, "Add a cut").click()
    for index in range(2):
        label = cuts(page).nth(index).get_by_label("Label")
        expect(label).to_have_attribute("placeholder", "_silence_ (model-labelled)")
    assert [sample["label"] for sample in keep(page, server, 2)] == ["_silence_"] * 2


def test_a_fluffed_word_is_left_out_alone_even_by_a_double_click(page, server, five_words):
    cut_file(page, five_words, "yes, no, up")
    double_click(cuts(page).nth(1).get_by_label("Leave the cut out"))
    expect_labels(page, ["yes", "up", "yes", "no"])
    assert [sample["label"] for sample in keep(page, server, 4)] == ["yes", "up", "yes", "no"]


def test_after_a_cough_or_a_missed_word_the_labels_move_only_when_asked(page, five_words):
    cut_file(page, five_words, "yes, no, up")
    cuts(page).last.get_by_label("Label").fill("stop")
    cuts(page).nth(1).get_by_label("Leave the cut out").click()
    button(page, "Go on with “no” from here").click()
    expect_labels(page, ["yes", "no", "up", "stop"])

    cuts(page).first.locator(".value").click()
    button(page, "Add a cut").click()
    expect_labels(page, ["yes", "no", "no", "up", "stop"])
    button(page, "Go on with “up” from here").click()
    expect_labels(page, ["yes", "no", "up", "yes", "stop"])


def test_keys_act_on_the_chosen_cut_and_on_saved_samples_only_from_their_list(page, server, five_words):
    for seed, label in enumerate(["left", "right"]):
        server.http.post(f"/api/samples?label={label}", content=wav(word(seed)))
    page.reload()
    cut_file(page, five_words, "yes, no, up")
    cuts(page).nth(1).locator(".value").click()
    page.keyboard.press("Delete")
    expect_labels(page, ["yes", "up", "yes", "no"])
    for key in ["u", "j", "d", "j", "Backspace", "c", "x"]:
        page.keyboard.press(key)
    expect_labels(page, ["yes", "no", "yes"])
    assert len(stored(server)) == 2

    labels(page).last.click()
    page.keyboard.press("Delete")
    expect(labels(page)).to_have_text(["right"])
    expect(cuts(page)).to_have_count(3)


def test_enter_ends_a_label_so_that_the_next_key_is_not_typed_into_it(page, five_words):
    cut_file(page, five_words, "yes, no, up")
    expect(cuts(page)).to_have_count(5)
    page.keyboard.type("lgo\njlstop\njd")
    assert [field.input_value() for field in cuts(page).get_by_label("Label").all()] == ["go", "stop", "yes", "no"]


def test_edits_outlive_a_reload(page, server, five_words):
    cut_file(page, five_words, "yes, no, up", "Ana")
    cuts(page).nth(1).get_by_label("Leave the cut out").click()
    cuts(page).last.get_by_label("Label").fill("打开")
    cuts(page).first.locator(".value").press("Shift+ArrowRight")
    times = cuts(page).locator(".value").all_inner_texts()
    page.reload()
    expect_labels(page, ["yes", "up", "yes", "打开"])
    expect(cuts(page).locator(".value")).to_have_text(times)
    kept = keep(page, server, 4)
    assert [(one["label"], one["speaker"]) for one in kept] == [(one, "Ana") for one in ["yes", "up", "yes", "打开"]]


def test_a_second_browser_opens_the_take_only_when_asked_and_keeps_its_speaker(browser, page, server, five_words):
    cut_file(page, five_words, "yes, no", "Ana")
    cuts(page).first.get_by_label("Leave the cut out").click()
    with visit(browser, f"{server.url}/#/collect") as second:
        expect(panel(second, "Recording")).to_contain_text("A long take by Ana")
        expect(cuts(second)).to_have_count(0)
        expect(cuts(page)).to_have_count(4)
        wait_until(lambda: len(server.http.get("/api/takes").json()[0]["review"]["cuts"]) == 4)

        button(second, "Open it here").click()
        expect_labels(second, ["no", "yes", "no", "yes"])
        expect(panel(page, "Recording")).to_contain_text("The take was opened elsewhere")
        assert {sample["speaker"] for sample in keep(second, server, 4)} == {"Ana"}
        expect(speaker_field(second)).to_have_value("")
    expect(button(page, "Open it here")).to_have_count(0)
    expect(labels(page)).to_have_count(4)


def test_a_bad_speaker_is_named_at_once_and_can_be_changed(page, server, five_words):
    cut_file(page, five_words, "yes", "ana/bo")
    problem = panel(page, "Recording").get_by_role("alert")
    expect(problem).to_contain_text("The speaker 'ana/bo' cannot be a file name")
    assert faint_texts(page) == []
    button(page, "Keep 5 clips").click()
    speaker_field(page).fill("ana")
    expect(problem).to_be_hidden()
    expect(panel(page, "Recording").get_by_role("heading")).to_have_text("Take of 0:11 by ana")
    assert {sample["speaker"] for sample in keep(page, server, 5)} == {"ana"}


def test_what_is_amiss_with_a_file_is_said_beside_its_cuts(page, five_words):
    five_words.write_bytes(five_words.read_bytes()[: 44 + 2 * 6 * RATE])
    cut_file(page, five_words)
    expect(cuts(page)).to_have_count(3)
    expect(panel(page, "Recording").locator(".callout:visible")).to_contain_text("take.wav")


def test_a_take_that_has_gone_is_not_offered_for_keeping(page, server, five_words):
    cut_file(page, five_words)
    expect(cuts(page)).to_have_count(5)
    [take] = server.http.get("/api/takes").json()
    server.http.post(f"/api/takes/{take['id']}/keep", json={"label": "_talk_"}).raise_for_status()
    expect(panel(page, "Recording")).to_contain_text("The take was saved from elsewhere")
    expect(labels(page)).to_have_text(["Talk"])


def test_a_take_that_a_restart_lost_is_said_to_be_gone(browser, five_words):
    with serve("--source", "none") as first, visit(browser, f"{first.url}/#/collect", tolerate=[UNREACHABLE]) as page:
        cut_file(page, five_words)
        expect(cuts(page)).to_have_count(5)
        first.process.kill()
        first.process.wait()
        with serve("--source", "none", "--port", first.port):
            expect(panel(page, "Recording")).to_contain_text("The take is no longer held")


def test_an_answer_that_breaks_off_is_no_answer_and_later_edits_are_saved(page, server, five_words):
    page.route("**/review", lambda route: route.fulfill(content_type="application/json", body='{"prob'))
    cut_file(page, five_words)
    problem = panel(page, "Recording").get_by_role("alert")
    expect(problem).to_contain_text("does not answer")
    page.unroute("**/review")
    speaker_field(page).fill("bo")
    expect(problem).to_have_count(0)
    wait_until(lambda: server.http.get("/api/takes").json()[0]["review"]["speaker"] == "bo")


@pytest.mark.parametrize("reloads", [False, True])
def test_the_noise_that_adapt_records_is_saved_and_never_called_unsaved(browser, server, reloads):
    with visit(browser, f"{server.url}/#/adapt") as page:
        double_click(button(connected(page), "Record noise"))
        expect(page.locator(".room button")).to_contain_text("Stop (")
        if reloads:
            page.reload()
            expect(page.locator(".room button")).to_contain_text("Stop (")
        page.get_by_role("link", name="Collect", exact=True).click()
        [take] = server.http.get("/api/takes").json()
        wait_until(lambda: server.http.get(f"/api/takes/{take['id']}").json()["seconds"] > 1.5)
        server.http.post(f"/api/takes/{take['id']}/stop")
        expect(labels(page)).to_have_text(["Background noise"])
        expect(panel(page, "Recording")).to_contain_text("Ready to record")
        expect(button(page, "Open it here")).to_have_count(0)


def test_a_file_that_cannot_be_cut_is_not_called_a_recording(page, tmp_path):
    (tmp_path / "notes.wav").write_text("These are no sounds.")
    cut_file(page, tmp_path / "notes.wav")
    expect(panel(page, "Recording")).to_contain_text("Nothing was saved of “notes.wav”.")
    expect(page.locator("#notices")).to_contain_text("not audio")
