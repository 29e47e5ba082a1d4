import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import KwscopeError
from service.detection.detector import Detector
from service.models.spec import DetectorSettings

LABELS = ["_silence_", "_unknown_", "yes", "no"]


def detections(*spans, **settings):
    """Each span is (label, seconds, score); scores come every 40 ms."""
    rows = []
    for label, seconds, score in spans:
        row = np.array([1 - score, 0, 0, 0], np.float32)
        row[LABELS.index(label)] += score
        rows += [row] * round(seconds / 0.04)
    detector = Detector(LABELS, DetectorSettings(**settings), 16000)
    return detector.push(np.array(rows), range(640, 640 * len(rows) + 1, 640))[1]


def events(*spans, **settings):
    return [event.label for event in detections(*spans, **settings)]


QUIET = ("_silence_", 1, 1)


def test_a_word_fires_once_however_long_it_scores():
    assert events(QUIET, ("yes", 3, 1), QUIET) == ["yes"]


def test_a_wavering_score_is_still_one_word():
    assert events(QUIET, ("yes", 0.6, 1), ("yes", 0.4, 0.6), ("yes", 0.6, 1), QUIET) == ["yes"]


def test_a_word_said_again_fires_again():
    assert events(QUIET, ("yes", 0.5, 1), ("_silence_", 0.5, 1), ("yes", 0.5, 1)) == ["yes", "yes"]


def test_two_words_in_a_row_both_fire():
    assert events(QUIET, ("yes", 0.7, 1), ("no", 0.7, 1)) == ["yes", "no"]


def test_a_blip_is_smoothed_away():
    assert events(QUIET, ("yes", 0.08, 1), QUIET) == []
    assert events(QUIET, ("yes", 0.08, 1), QUIET, smoothing_ms=0) == ["yes"]


def test_silence_and_unknown_never_fire():
    assert events(QUIET, ("_unknown_", 2, 1), threshold=0.01) == []


def test_each_keyword_has_its_own_threshold():
    assert events(("yes", 1, 0.6), QUIET, ("no", 1, 0.6), threshold=0.9, thresholds={"no": 0.5}) == ["no"]


@pytest.mark.parametrize(
    ("row", "pooling", "expected"),
    [
        ([0, 0, 0.3, 0.7], 0, []),
        ([0, 0, 0.3, 0.7], 0.5, [("no", 0.85)]),
        ([0, 0.3, 0, 0.7], 0.5, []),
        ([0, 0, 0.5, 0.5], 0.5, []),
        ([0, 0, 0.9, 0.8], 1, [("yes", 1)]),
    ],
)
def test_pooling_forgives_some_doubt_between_keywords_and_no_other_doubt(row, pooling, expected):
    detector = Detector(LABELS, DetectorSettings(pooling=pooling), 16000)
    _, found = detector.push(np.array([row] * 20, np.float32), range(640, 640 * 21, 640))
    assert [(event.label, round(event.score, 3)) for event in found] == expected


QUICK = {"smoothing_ms": 480, "quick_ms": 160, "quick_doubt": 0.1}


@pytest.mark.parametrize(("score", "plain", "quick"), [(0.99, 1.4, 1.16), (0.97, 1.4, 1.4)])
def test_only_a_sure_word_fires_sooner_and_still_once(score, plain, quick):
    word = QUIET, ("yes", 1.2, score), QUIET
    assert [event.time for event in detections(*word, smoothing_ms=480)] == [plain]
    assert [event.time for event in detections(*word, **QUICK)] == [quick]


def test_a_dip_just_after_a_quick_event_does_not_release_the_word():
    assert events(QUIET, ("yes", 0.16, 0.995), ("yes", 0.04, 0.6), ("yes", 1, 0.97), QUIET, **QUICK) == ["yes"]


def test_a_sure_blip_is_still_smoothed_away():
    assert events(QUIET, ("yes", 0.12, 1), QUIET, **QUICK) == []


def test_the_threshold_moves_the_quick_rule_too():
    word = QUIET, ("yes", 0.2, 0.985), QUIET
    assert (events(*word, threshold=0.8, **QUICK), events(*word, threshold=0.9, **QUICK)) == (["yes"], [])


@given(st.integers(0, 1000), st.lists(st.integers(0, 200), max_size=6))
def test_the_quick_rule_does_not_depend_on_how_scores_are_handed_in(seed, cuts):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet([0.05] * 4, 40).astype(np.float32).repeat(5, axis=0)
    ends = 640 * np.arange(1, 201)
    whole, in_parts = (Detector(LABELS, DetectorSettings(**QUICK), 16000) for _ in range(2))
    parts = zip(np.split(rows, sorted(cuts)), np.split(ends, sorted(cuts)), strict=True)
    found = [event for some, at in parts for event in in_parts.push(some, at.tolist())[1]]
    assert found == whole.push(rows, ends.tolist())[1] != []


@given(
    st.integers(0, 1000),
    st.builds(
        DetectorSettings,
        threshold=st.sampled_from([0.3, 0.6, 0.9, 1]),
        thresholds=st.sampled_from([{}, {"no": 0.4}]),
        smoothing_ms=st.sampled_from([0, 200, 640, 2000]),
        quick_ms=st.sampled_from([0, 40, 200]),
        quick_doubt=st.sampled_from([0.08, 1]),
        pooling=st.sampled_from([0, 0.25, 1]),
        word_gap_ms=st.sampled_from([0, 400]),
        repeat_gap_ms=st.sampled_from([0, 800]),
    ),
)
def test_detecting_without_smoothed_scores_changes_no_detection_and_no_later_score(seed, settings):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet([0.1] * 4, 60).astype(np.float32).repeat(rng.integers(1, 20, 60), axis=0)
    ends = np.cumsum(rng.choice([640, 640, 640, 320, 3200], len(rows)))
    smoothed, expected = Detector(LABELS, settings, 16000).push(rows, ends.tolist())
    detector, found = Detector(LABELS, settings, 16000), []
    for part in np.split(np.arange(len(rows)), np.sort(rng.integers(0, len(rows), 30))):
        if rng.random() < 0.8:
            found += detector.detect(rows[part], ends[part].tolist())
        else:
            some, events = detector.push(rows[part], ends[part].tolist())
            np.testing.assert_array_equal(some, smoothed[part])
            found += events
    assert found == expected


@pytest.mark.parametrize("threshold", [0, 1.5, float("nan"), "0.5", {"yes": 0.5}])
def test_a_threshold_that_is_no_share_is_refused(threshold):
    with pytest.raises(KwscopeError, match="above 0 and at most 1"):
        DetectorSettings().with_threshold(threshold)
