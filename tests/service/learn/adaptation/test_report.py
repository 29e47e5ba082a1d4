"""An adaptation's report says only what is so, and is kept with its model."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from service.audio.dataset import list_clips
from service.learn.adaptation.audio_split import Audio, AudioSplit, gather
from service.learn.adaptation.judging import Judge
from service.learn.adaptation.kept_reports import keep_report, kept_reports
from service.locations import FIRST_MODEL, SHIPPED_MODEL
from service.measure.evaluation.intervals import share_interval
from service.models.labels import SILENCE, role_of
from service.models.last_layer import Layer, SplitModel
from service.models.model import load_model
from tests.rigs import needs
from tests.rigs.command import kwscope
from tests.rigs.sample_audio import RATE, hiss, spoken_yes, vowel

SHIPPED = load_model(SHIPPED_MODEL)
YES = SHIPPED.spec.labels.index("yes")
REPORT = {"model": "commands.onnx", "added": [], "accuracy": [], "false_alarms": [], "thresholds": [], "caveats": []}


@pytest.fixture(scope="module")
def split():
    return SplitModel(SHIPPED)


def judge_of(split, clips):
    audio = Audio([spoken_yes()] * clips, [YES] * clips)
    return Judge(split, AudioSplit(SHIPPED.spec.labels, audio, audio, True, []), 0, seed=0)


def test_a_share_lies_inside_its_own_interval():
    for trials in range(1, 300):
        assert (share_interval(0, trials)[0], share_interval(trials, trials)[1]) == (0, 1)


def test_only_a_fall_is_called_worse(split):
    # With this many clips, all right, Wilson's formula rounds to just under 1.
    judge = judge_of(split, 4)
    same = judge.compare(split.layer, SHIPPED.spec.detector)
    assert [(row["before"], row["after"]) for row in same["accuracy"]] == [(1, 1)]
    assert "got worse" not in " ".join(same["caveats"])
    deaf = Layer(split.layer.weights, split.layer.bias - 100 * (np.arange(12) == YES).astype(np.float32))
    assert "known words in quiet got worse" in " ".join(judge.compare(deaf, SHIPPED.spec.detector)["caveats"])


@pytest.mark.parametrize(("lost", "is_worse"), [(1, False), (6, True)])
def test_a_fall_that_chance_explains_is_not_called_worse(split, lost, is_worse):
    # With silence made sure to win, each clip of "yes" is lost and each of hiss is kept.
    silence = [role_of(label) for label in SHIPPED.spec.labels].index(SILENCE)
    said = [YES] * lost + [silence] * (20 - lost)
    audio = Audio([spoken_yes() if one == YES else hiss(1) for one in said], said)
    judge = Judge(split, AudioSplit(SHIPPED.spec.labels, audio, audio, True, []), 0, seed=0)
    biased = Layer(split.layer.weights, split.layer.bias + 100 * (np.arange(12) == silence).astype(np.float32))
    report = judge.compare(biased, SHIPPED.spec.detector)
    assert [(row["before"], row["after"]) for row in report["accuracy"]] == [(1, (20 - lost) / 20)]
    assert ("got worse" in " ".join(report["caveats"])) == is_worse


def test_each_keyword_is_reported_with_the_threshold_at_which_it_fires(split):
    judge, own = judge_of(split, 2), SHIPPED.spec.detector
    before = own.threshold_of("go")
    rows = judge.compare(split.layer, own.model_copy(update={"thresholds": {**own.thresholds, "go": 0.99}}))[
        "thresholds"
    ]
    assert rows[-1] == {"words": "go", "before": before, "after": 0.99}
    assert [word for row in rows for word in row["words"].split(", ")].count("go") == 1


def phrase(syllables, lead, seconds, level=0.002, pause=0.05):
    """Syllables of 0.4 s."""
    audio = hiss(4, level=level)
    for index in range(syllables):
        audio[round((lead + (0.4 + pause) * index) * RATE) :][: len(vowel())] += vowel(pitch=120 + 20 * index)
    return audio[: round(seconds * RATE)]


def window_caveats(folder, audio):
    (folder / "hey there").mkdir()
    for take in range(15):
        soundfile.write(folder / f"hey there/speaker{take}_nohash_0.wav", audio, RATE)
    return gather(SHIPPED, list_clips(folder), new_words=["hey there"]).caveats


@pytest.mark.parametrize(
    ("audio", "said"),
    [
        (phrase(5, 0.2, 3), "is longer than the model's window of 1 s in 15 of 15 clips (about 2.2 s)"),
        (phrase(3, 0, 1.3), "is longer than the model's window of 1 s in 15 of 15 clips (about 1.3 s)"),
        (phrase(1, 1.2, 3), "ends after the first 1 s"),
        (phrase(4, 0, 2)[RATE // 5 :][:RATE], "fills the clip or is cut off in 15 of 15 clips"),
        (phrase(2, 0.05, 1, pause=0.12), "fills the clip"),
    ],
    ids=["with silence around", "trimmed", "late", "cut by the recorder", "cut in a pause"],
)
def test_a_phrase_that_the_window_does_not_hold_is_warned_of(tmp_path, audio, said):
    [caveat] = window_caveats(tmp_path, audio)
    assert caveat.startswith(f'"hey there" {said}')


@pytest.mark.parametrize(
    "audio",
    [
        phrase(2, 0.05, 1, pause=0),
        phrase(2, 0.05, 3),
        phrase(1, 0.3, 3, level=0.03),
        phrase(1, 0.3, 4) + phrase(1, 3, 4) / 3,
    ],
    ids=["a clip", "a long tail", "a noisy room", "a later sound"],
)
def test_a_phrase_that_fits_is_not_warned_of(tmp_path, audio):
    assert window_caveats(tmp_path, audio) == []


@pytest.fixture
def adapted(tmp_path):
    (tmp_path / "models").mkdir()
    path = tmp_path / "models" / "mine.onnx"
    shutil.copy(FIRST_MODEL, path)
    keep_report(path, SHIPPED, REPORT)
    return path


def test_a_kept_report_says_which_of_its_models_runs(tmp_path, adapted):
    assert [(one["name"], one["runs"]) for one in kept_reports(tmp_path, SHIPPED)] == [("mine.onnx", "original")]
    assert kept_reports(tmp_path, load_model(adapted))[0]["runs"] == "adapted"


def test_a_report_is_not_shown_for_another_model_of_its_name(tmp_path, adapted):
    shutil.copy(SHIPPED_MODEL, adapted)
    assert kept_reports(tmp_path, SHIPPED) == []
    adapted.unlink()
    assert kept_reports(tmp_path, SHIPPED) == []


@pytest.mark.parametrize("change", [{"format_version": 2}, {"report": {}}])
def test_an_unreadable_report_is_named_and_left_alone(tmp_path, adapted, change, caplog):
    path = tmp_path / "adaptations" / "mine.onnx.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert kept_reports(tmp_path, SHIPPED) == []
    assert "mine.onnx.json is damaged or of another version" in caplog.text and path.exists()


@needs.posix_only("symbolic links")
def test_samples_on_a_disk_that_is_away_are_not_called_uncollected(tmp_path):
    (tmp_path / "samples").symlink_to(tmp_path / "disk")
    assert "not there; connect it" in kwscope("adapt", "--data", tmp_path, status=2, cwd=tmp_path).stderr
