"""The Replay page on a run with four troubled words: reasons, what-if lanes, marks and the timeline."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import soundfile
from playwright.sync_api import expect

from service.locations import SHIPPED_MODEL
from tests.rigs.browser import REFUSED, UNREACHABLE, visit
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO, DEMO_WORDS, serve, wait_until
from tests.rigs.troubled_run import troubled_run
from tests.web.dashboard import button, connected, drop, faint_texts, panel, scrolls_sideways, slider

OTHER_MODEL = SHIPPED_MODEL.with_name("commands-v1.onnx")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def run(data):
    # A workbench is woken through the thread's event loop, and Playwright's does not turn meanwhile.
    with ThreadPoolExecutor() as elsewhere:
        return elsewhere.submit(troubled_run, data).result()


@pytest.fixture(scope="module")
def labels(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "said.txt"
    path.write_text("".join(f"{mark['start']}\t{mark['stop']}\t{mark['label']}\n" for mark in run.marks))
    return path


@pytest.fixture(scope="module")
def server(data, run):
    with serve("--source", "none", "--data", data) as running:
        yield running


@pytest.fixture(scope="module")
def tab(browser, server, run):
    # A first visit asks for the last ten minutes, and this server has heard nothing.
    with visit(browser, f"{server.url}/#/replay", tolerate=[REFUSED]) as opened:
        yield open_run(opened, run.path.name)


@pytest.fixture
def page(tab, server, run):
    """At the run as it was saved. Opening it takes a process, so the replay is cleared and used again."""
    path = f"/api/replays/{module_value(tab, 'session', 'session.replay.id')}"
    replay = server.http.put(f"{path}/marks", json=[]).raise_for_status().json()
    for lane in replay["lanes"][1:]:
        server.http.delete(f"{path}/lanes/{lane['id']}").raise_for_status()
    tab.set_viewport_size({"width": 1440, "height": 900})
    tab.reload()
    expect(connected(tab).locator(".lane")).to_have_count(1)
    return tab if replay["name"] == run.path.name else open_run(tab, run.path.name)


def open_run(page, name):
    connected(page).get_by_label("Saved runs").select_option(name)
    expect(panel(page, "Recording").locator(".name")).to_have_text(name)
    return page


def rows(page, name):
    return page.get_by_role("listbox", name=name, exact=True).get_by_role("option")


def give_marks(page, labels):
    page.get_by_label("Label file").set_input_files(labels)
    expect(page.locator(".lane").first).to_contain_text("3 of 7 caught")


def module_value(page, module, name):
    return page.evaluate(f"import('/static/replay/{module}.js').then((module) => module.{name})")


def test_each_troubled_word_has_its_reason_a_lower_threshold_catches_one_and_a_mark_becomes_a_sample(
    page, server, data, labels
):
    give_marks(page, labels)
    why = panel(page, "Why")
    page.keyboard.press("x")
    for word, cause, reason in [
        ("yes", "too quiet", r"too quiet: -\d+ dBFS"),
        ("up", "in noise", r"\d dB above the room"),
        ("right", "audio was lost", r"lost"),
        ("stop", "too soon after the last", r'too soon after the last "stop"'),
    ]:
        page.keyboard.press("n")
        expect(why.locator("h3")).to_have_text(f"Miss “{word}”{cause}")
        expect(why.locator(".reason")).to_contain_text(re.compile(reason))
        expect(rows(page, "Findings").and_(page.locator("[aria-selected=true]"))).to_contain_text(f"{word}{cause}")

    for threshold in ("0.8", "0.7", "0.5"):
        slider(page, "What-if threshold").fill(threshold)
    expect(page.locator(".lane-name")).to_have_text([re.compile("as it ran"), re.compile(r"threshold 0\.5$")])
    expect(page.locator(".lane").last).to_contain_text("4 of 7 caught")
    expect(rows(page, "Differences")).to_have_text([re.compile(r"Bgainedyes")])
    rows(page, "Differences").click()
    expect(why.locator("h3")).to_have_text("Detection “yes”")

    page.get_by_label("Speaker").fill("ada")
    rows(page, "Marks").filter(has_text="up").click()
    page.keyboard.press("a")
    expect(page.locator(".notice").last).to_contain_text("Kept “up” for Adapt")
    [sample] = server.http.get("/api/samples").json()["samples"]
    assert (sample["label"], sample["speaker"]) == ("up", "ada")
    expect(page.locator(".notice").last).to_contain_text(sample["path"])
    assert soundfile.info(data / sample["path"]).duration == 1


def test_a_remedy_is_tried_as_a_lane_which_outlasts_a_reload_and_fits_every_screen(page):
    rows(page, "Findings").filter(has_text="yes").click()
    expect(panel(page, "Why").locator("h3")).to_contain_text("Near miss “yes”")
    remedy = page.get_by_role("list", name="Remedies").get_by_role("listitem").filter(has_text="threshold")
    button(remedy, "Try it").click()
    expect(remedy).to_contain_text("Lane B")
    expect(page.locator(".lane").last).to_contain_text("1 gained, 0 lost")

    button(page, "New lane").click()
    page.get_by_label("Keyword", exact=True).select_option("no")
    slider(page, "What-if threshold").fill("1")
    expect(rows(page, "Differences")).to_have_text([re.compile("B.*gainedyes"), re.compile("C.*lostno")])
    rows(page, "Differences").last.click()
    expect(panel(page, "Why").locator("h3")).to_have_text("Near miss “no”under the threshold")

    page.reload()
    expect(page.locator(".lane")).to_have_count(3)
    for _ in ("light", "dark"):
        assert faint_texts(page) == []
        page.keyboard.press("t")
    page.set_viewport_size({"width": 360, "height": 700})
    assert not scrolls_sideways(page)
    button(page, "Remove this lane").first.click()
    expect(rows(page, "Differences")).to_have_text([re.compile("B.*lostno")])


def test_a_gain_a_boards_arithmetic_and_a_second_model_each_give_the_lane_that_the_command_gives(page, run):
    def fired(lane):
        return [(one["label"], one["time"], one["peak"]) for one in lane["findings"] if one["kind"] == "detection"]

    def check_last_lane(name, *flags):
        expect(page.locator(".lane-name").last).to_contain_text(name, timeout=60_000)
        first, *_, last = module_value(page, "session", "session.replay.lanes")
        expected = json.loads(kwscope("replay", run.path, *flags, "--json").stdout)["models"][-1]
        assert fired(last) == fired(expected) != fired(first)
        button(page, "New lane").click()

    slider(page, "What-if gain").fill("20")
    check_last_lane("gain +20 dB", "--gain", 20)
    expect(rows(page, "Differences")).to_have_text([re.compile("B.*gainedyes")])
    panel(page, "What if").get_by_label("Arithmetic").select_option("fix16")
    check_last_lane("in fix16", "--arithmetic", "fix16")
    panel(page, "What if").get_by_label("Model").select_option(OTHER_MODEL.name)
    check_last_lane(OTHER_MODEL.name, "--model", OTHER_MODEL)

    for width in (1440, 1280, 1152, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert rows(page, "Differences").first.locator("bdi").evaluate("word => word.scrollWidth <= word.clientWidth")


def test_the_timeline_zooms_scrolls_and_plays_the_selection_only(page):
    box = page.locator(".audio-plot").bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*middle)
    with page.expect_response(re.compile(r"/picture\?.*step=0\.008")):
        page.mouse.wheel(0, -600)
    view = module_value(page, "view", "view")
    assert view["span"] < 8
    assert view["start"] + view["span"] / 2 == pytest.approx(12, abs=0.1)
    page.mouse.down()
    page.mouse.move(middle[0] - box["width"] / 4, middle[1], steps=3)
    page.mouse.up()
    assert module_value(page, "view", "view.start") == pytest.approx(view["start"] + view["span"] / 4, abs=0.05)

    rows(page, "Findings").first.click()
    stretch = module_value(page, "selection", "selection.stretch")
    assert module_value(page, "view", "view.start") < stretch["start"]
    page.keyboard.press("Space")
    wait_until(lambda: module_value(page, "playback", "playback.time") >= stretch["stop"])
    expect(button(page, "Play or stop")).to_have_attribute("aria-pressed", "false")
    assert module_value(page, "playback", "playback.time") < 20


def test_marks_stay_text_go_out_as_labels_and_are_not_lost_silently(page, run, tmp_path):
    for name, picker, refusal in [("a.wav", "Audio file", "Cannot open"), ("a.txt", "Label file", "Cannot take marks")]:
        (tmp_path / name).write_text("neither audio nor labels")
        page.get_by_label(picker, exact=True).set_input_files(tmp_path / name)
        expect(page.locator(".notice.error").last).to_contain_text(refusal)

    box = page.locator(".marks-plot").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 9 / 24, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 10 / 24, box["y"] + 5, steps=3)
    page.mouse.up()
    page.keyboard.press("m")
    button(page.get_by_role("dialog"), "up").click()
    expect(panel(page, "Why").locator("h3")).to_contain_text("Miss “up”")
    page.keyboard.press("m")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(rows(page, "Marks").locator(".name")).to_have_text([MARKUP])
    expect(panel(page, "Why")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export Audacity labels").click()
    start, stop, label = Path(download.value.path()).read_text().strip().split("\t")
    assert (float(start), float(stop), label) == (pytest.approx(9, abs=0.05), pytest.approx(10, abs=0.05), MARKUP)

    expect(page.locator(".lane")).to_contain_text("3 false alarms")
    button(page, "Mark every detection as said").click()
    expect(page.locator(".lane")).to_contain_text("3 of 3 caught")
    page.keyboard.press("Delete")
    expect(rows(page, "Marks").locator(".name")).to_have_text(["no", "stop", "go"])

    drop(page, DEMO)
    button(page.get_by_role("dialog", name="Unsaved marks"), "Close").click()
    expect(panel(page, "Recording")).to_contain_text("Unsaved marks")
    drop(page, DEMO)
    button(page, "Save, and go on").click()
    expect(panel(page, "Recording").locator(".name")).to_have_text(DEMO.name)
    button(page, "Fired 10").click()
    expect(rows(page, "Findings").locator("bdi")).to_have_text(DEMO_WORDS)
    saved = run.path.with_suffix(".txt")
    assert [line.split("\t")[2] for line in saved.read_text().splitlines()] == ["no", "stop", "go"]
    saved.unlink()


def test_a_restart_reopens_a_run_with_its_unsaved_marks_and_offers_those_of_what_is_gone(
    browser, run, labels, tmp_path
):
    copy = Path(shutil.copytree(run.path.parent, tmp_path / run.path.parent.name))
    flags = ["--source", "none", "--data", tmp_path]

    def stop(server):
        server.process.terminate()
        server.process.wait()
        expect(page.locator("#offline")).to_be_visible()

    with serve(*flags) as first, visit(browser, f"{first.url}/#/replay", tolerate=[REFUSED, UNREACHABLE]) as page:
        give_marks(open_run(page, run.path.name), labels)
        stop(first)
        with serve(*flags, "--port", first.port) as second:
            expect(page.locator(".notice").filter(has_text="Opened")).to_contain_text(run.path.name)
            [held] = second.http.get("/api/replays").json()
            wait_until(lambda: module_value(page, "session", "session.replay.id") == held["id"])
            assert second.http.get(f"/api/replays/{held['id']}").json()["marks"] == run.marks
            stop(second)
        shutil.rmtree(copy)
        with serve(*flags, "--port", first.port):
            expect(page.get_by_role("heading", name="That replay is gone")).to_be_visible()
            with page.expect_download() as download:
                button(page, "Download its 7 unsaved marks").click()
            assert len(Path(download.value.path()).read_text().splitlines()) == 7
