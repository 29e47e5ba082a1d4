import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kwscope import load_model
from service.audio.files import read_audio
from service.detection.detector import Detector
from service.detection.engines import HostEngine
from service.detection.listener import Listener
from service.detection.rises import RiseTracker, why_not
from service.models.spec import DetectorSettings
from tests.rigs.server import DEMO

LABELS = ["_silence_", "yes", "no"]
SETTINGS = DetectorSettings(threshold=0.8, smoothing_ms=0)


def rises_of(yes, no=(), cuts=(), settings=SETTINGS):
    """For scores every 0.1 s."""
    scores = np.zeros((max(len(yes), len(no)) + 5, 3), np.float32)
    scores[: len(yes), 1], scores[: len(no), 2] = yes, no
    detector, tracker, rises, fired = Detector(LABELS, settings, 1000), RiseTracker(1.0), [], []
    for rows in np.split(np.arange(len(scores)), sorted(cuts)):
        ends = (100 * rows + 100).tolist()
        detections = detector.judge(scores[rows], ends)
        rises += tracker.push(LABELS, settings, scores[rows], [end / 1000 for end in ends], detections)
        fired += detections
    return sorted(rises + tracker.finish(), key=lambda rise: (rise.start, rise.label)), fired


def reasons(yes, no=()):
    rises, fired = rises_of(yes, no)
    return [(rise.label, why_not(rise, fired, SETTINGS)) for rise in rises if not rise.detection]


def test_a_detection_has_the_peak_that_its_score_reaches_later():
    [rise], [detection] = rises_of([0.5, 0.81, 0.97, 0.6])
    assert (rise.detection, round(detection.score, 2), round(rise.peak, 2)) == (detection, 0.81, 0.97)


def test_a_near_miss_begins_at_half_the_threshold():
    assert not reasons([0.39])
    [(label, reason)] = reasons([0.41, 0.71, 0.2, 0.5])
    assert (label, reason.cause, reason.text) == (
        "yes",
        "below_threshold",
        "it peaked at 0.71 under a threshold of 0.80",
    )


def test_a_peak_never_reads_as_equal_to_the_threshold_that_it_missed():
    assert "0.799 under a threshold of 0.800" in reasons([0.799])[0][1].text


def test_a_threshold_within_reach_never_reads_as_one():
    strict = SETTINGS.with_threshold(0.998)
    [rise], _ = rises_of([0.9], settings=strict)
    assert "0.900 under a threshold of 0.998" in why_not(rise, [], strict).text


def test_the_flicker_around_a_word_that_fired_is_no_near_miss():
    assert not reasons([0.5, 0.1, 0.9, 0.1, 0.5])


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.88])
def test_one_word_that_fired_is_never_its_own_near_miss(threshold):
    """Not at a low threshold, where its score lingers, nor where the audio ends in its middle."""
    model, audio = load_model(), read_audio(DEMO, 16000)
    settings = model.spec.detector.with_threshold(threshold)
    for end in [len(audio), *range(round(14.3 * 16000), round(14.7 * 16000), 800)]:
        listener, tracker, rises = Listener(model.spec, [HostEngine(model)], settings, 16000), RiseTracker(1.0), []
        listener.hear(audio[:end] if end == len(audio) else audio[13 * 16000 + 8000 : end])
        listener.finish()
        for one in listener.decide():
            times = [position / 16000 for position in one.scores.ends]
            rises += tracker.push(one.labels, settings, one.smoothed, times, one.detections)
        assert not [rise for rise in rises + tracker.finish() if rise.is_echo and not rise.detection]


def test_a_dip_while_the_long_average_still_rises_makes_no_second_word():
    quick = DetectorSettings(threshold=0.8, smoothing_ms=640, quick_ms=200)
    [rise], _ = rises_of([0.9, 0.3, 0.6, 0.95], settings=quick)
    assert rise.detection and round(rise.peak, 2) == 0.95


def test_a_word_that_lost_to_another():
    for no in ([0.5, 0.6], [0.5, 0.85]):
        [(label, reason)] = reasons([0.5, 0.9], no)
        assert (label, reason.cause) == ("no", "another_word") and '"yes"' in reason.text


def test_a_word_that_came_too_soon():
    after_another = reasons([0.9], [0, 0, 0.9])
    after_itself = reasons([0.9, 0, 0, 0, 0.9])
    with_no_fall = reasons([0.9] * 15)
    assert [found[0][1].cause for found in (after_another, after_itself, with_no_fall)] == ["too_soon"] * 3
    assert '"yes": 0.20 s, and the detector waits 0.4 s' in after_another[0][1].text
    assert not reasons([0.9] * 10)


def test_a_board_is_not_excused_by_a_word_that_it_heard_long_before():
    (first, second), fired = rises_of([0.9, *[0] * 50, 0.9])
    second.detection = None
    assert why_not(second, fired[:1], SETTINGS, on_board=True).cause == "board_missed"
    assert "board" not in why_not(first, [], SETTINGS).text


LEVELS = st.lists(st.sampled_from([0, 0, 0.3, 0.5, 0.85, 0.95]), max_size=60)


@given(LEVELS, LEVELS, st.lists(st.integers(0, 65), max_size=8))
def test_each_detection_has_one_rise_however_the_scores_are_split(yes, no, cuts):
    rises, fired = rises_of(yes, no, cuts)
    assert rises == rises_of(yes, no)[0]
    assert sorted((rise.detection for rise in rises if rise.detection), key=lambda one: one.time) == fired
    for rise in rises:
        assert rise.peak >= (rise.detection.score if rise.detection else 0.4)
        if not rise.detection and "had not fallen" in why_not(rise, fired, SETTINGS).text:
            assert any(one.label == rise.label and one.time < rise.passed for one in fired)
