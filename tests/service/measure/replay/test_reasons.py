import json

import numpy as np
import pytest
import soundfile

from tests.rigs.command import kwscope
from tests.rigs.troubled_run import RATE, Scene, troubled_run


def replay(*arguments):
    return json.loads(kwscope("replay", *arguments, "--json").stdout)


def write_marks(path, marks):
    path.write_text("".join("{start}\t{stop}\t{label}\n".format(**mark) for mark in marks))
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return troubled_run(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def misses(run):
    [lane] = replay(run.path, "--marks", write_marks(run.path.with_name("said.txt"), run.marks))["models"]
    assert lane["tally"] == {"said": 7, "caught": 3, "missed": 4, "false_alarms": 0}
    return {miss["cause"]: miss for miss in lane["misses"]}


def test_each_miss_has_its_own_cause(run, misses):
    assert {cause: (miss["label"], miss["start"]) for cause, miss in misses.items()} == {
        cause: (mark["label"], mark["start"]) for cause, mark in run.troubled.items()
    }
    assert "300 ms at 14.10 s" in misses["lost_audio"]["reason"]
    assert "-69 dBFS" in misses["too_quiet"]["reason"]


def test_a_remedy_does_what_it_says(run, misses):
    [original] = replay(run.path)["models"]
    lower, louder = misses["too_quiet"]["remedies"]
    assert lower["trial"]["thresholds"]["yes"] == pytest.approx(misses["too_quiet"]["peak"], abs=0.011)
    [changed] = replay(run.path, "--gain", louder["trial"]["gain_db"])["models"]
    said = [one["label"] for one in (*original["detections"], *louder["also_fires"])]
    assert sorted(one["label"] for one in changed["detections"]) == sorted([*said, "yes"])
    assert not misses["lost_audio"]["remedies"]


@pytest.mark.parametrize(("marked", "is_caught"), [("nothing", True), ("that word", True), ("others", False)])
def test_a_remedy_catches_no_word_that_the_marks_leave_out(run, tmp_path, marked, is_caught):
    quiet = run.troubled["too_quiet"]
    marks = [quiet] if marked == "that word" else [mark for mark in run.marks if mark != quiet]
    flags = [] if marked == "nothing" else ["--marks", write_marks(tmp_path / "said.txt", marks)]
    [lane] = replay(run.path, *flags)["models"]
    [near] = [one for one in lane["near_misses"] if one["label"] == quiet["label"]]
    told = [("catches it" in one["text"], "false alarm" in one["text"]) for one in near["remedies"]]
    assert told == [(is_caught, not is_caught)] * 2


def test_without_marks_each_troubled_word_still_shows(run):
    [lane] = replay(run.path)["models"]
    for cause, mark in run.troubled.items():
        there = [one for one in lane["findings"] if one["start"] < mark["stop"] and one["stop"] > mark["start"]]
        assert cause in [one["cause"] for one in there], (cause, there)


def miss_in(scene, folder, rate=RATE):
    soundfile.write(folder / "take.wav", np.repeat(scene.samples(), rate // RATE), rate)
    [lane] = replay(folder / "take.wav", "--marks", write_marks(folder / "marks.txt", scene.marks), "--threshold", 1)[
        "models"
    ]
    return lane["misses"][0]


@pytest.mark.parametrize("margin", [0, 4, 8])
def test_the_margin_over_the_room_is_the_true_one(tmp_path, margin):
    scene = Scene(5)
    scene.drown(scene.say("down", 2), margin)
    reason = miss_in(scene, tmp_path)["reason"]
    stated = 0 if "did not stand out" in reason else int(reason.removeprefix("it was only ").split()[0])
    assert abs(stated - margin) <= 2


@pytest.mark.parametrize("rate", [RATE, 3 * RATE])
def test_clipping_is_seen_at_the_files_own_rate(tmp_path, rate):
    scene = Scene(4)
    scene.say("no", 2, gain_db=30)
    assert miss_in(scene, tmp_path, rate)["cause"] == "clipped"


def test_a_clean_word_is_blamed_on_nothing_but_its_score(tmp_path):
    scene = Scene(4)
    scene.say("no", 2)
    miss = miss_in(scene, tmp_path)
    assert miss["cause"] == "below_threshold" and ";" not in miss["reason"]


def test_a_level_is_not_blamed_where_more_gain_changes_nothing(tmp_path):
    scene = Scene(4)
    scene.say("no", 2, gain_db=-35)
    miss = miss_in(scene, tmp_path)
    assert miss["cause"] == "below_threshold" and "more gain does not catch it" in miss["reason"]


def test_a_word_that_was_taken_for_another(tmp_path):
    scene = Scene(4)
    scene.say("no", 2)
    soundfile.write(tmp_path / "take.wav", scene.samples(), RATE)
    marks = write_marks(tmp_path / "marks.txt", [{**scene.marks[0], "label": "GO"}, {**scene.marks[0], "label": "ja"}])
    result = replay(tmp_path / "take.wav", "--marks", marks)
    [lane] = result["models"]
    assert [(miss["label"], miss["cause"]) for miss in lane["misses"]] == [("go", "another_word")]
    assert [alarm["label"] for alarm in lane["false_alarms"]] == ["no"]
    assert result["warnings"] == ["marked, but no keywords, so counted as talk: ja"]


def test_a_knock_is_no_spoken_stretch(tmp_path):
    scene = Scene(4)
    scene.audio[RATE : RATE + RATE // 3] += scene.random.normal(0, 0.1, RATE // 3)
    soundfile.write(tmp_path / "take.wav", scene.samples(), RATE)
    assert replay(tmp_path / "take.wav")["models"][0]["findings"] == []
