import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.detection.detector import Detection, Detector
from service.measure.calibration.marks import as_audacity_labels, parse_marks
from service.measure.catches import Spoken, catches
from service.measure.replay import pictures
from service.measure.replay.differences import differences
from service.measure.replay.heard import Conditions, Gathering
from service.measure.replay.pieces import Pieces
from service.measure.replay.run_format import ModelFacts, wav_header
from service.measure.replay.sound import plain_sound
from service.models.spec import DetectorSettings

LABELS = ("_silence_", "yes", "no")
FACTS = ModelFacts(name="m", digest="", labels=LABELS, clip_seconds=1)
SCORES = st.lists(st.tuples(*[st.sampled_from([0, 0, 0, 0.3, 0.5, 0.85, 0.95])] * 3), min_size=1, max_size=120)


def heard_in_parts(scores, cuts, settings):
    """A score every 40 ms."""
    gathering = Gathering()
    for rows in np.split(np.arange(len(scores)), sorted(cuts)):
        gathering.add(LABELS, 1000, Conditions(FACTS, settings, 0), (40 * rows + 40).tolist(), scores[rows], False)
    return gathering.heard([])


@given(SCORES, st.lists(st.integers(0, 120), max_size=5), st.sampled_from([0.4, 0.8]), st.sampled_from([0, 200]))
def test_judging_kept_scores_again_gives_what_the_detector_gives(rows, cuts, threshold, quick):
    scores, settings = np.float32(rows), DetectorSettings(threshold=threshold, smoothing_ms=640, quick_ms=quick)
    live = Detector(LABELS, settings, 1000).judge(scores, range(40, 40 * len(scores) + 1, 40))
    again = heard_in_parts(scores, cuts, DetectorSettings()).judged_again(lambda _: settings)
    assert again.detections == live

    assert {rise.detection for rise in again.rises()} - {None} == set(live)


@given(SCORES, st.lists(st.integers(0, 120), max_size=3), st.sampled_from([0.007, 0.0611, 0.7003]))
def test_no_zoom_hides_a_peak_or_invents_one(rows, cuts, step):
    scores = np.float32(rows)
    heard = heard_in_parts(scores, cuts, DetectorSettings())
    curve = pictures.scores(heard, 0.0001, step, 1024)[pictures.ANY_KEYWORD]
    for row, top in enumerate(scores[:, 1:].max(axis=1)):
        assert curve[int((0.04 * (row + 1) - 0.0001) / step)] >= top
    assert np.nanmax(curve) == scores[:, 1:].max() and np.isnan(curve[-1])


def fired(*times, label="yes"):
    return [Detection(label, 1, time) for time in times]


def test_a_word_that_fires_a_little_sooner_is_no_difference():
    assert differences(fired(1, 5), fired(0.8, 3)) == (fired(3), fired(5))
    assert differences(fired(2), fired(1.1, 2.05)) == (fired(1.1), [])
    assert differences(fired(1), fired(1, label="no")) == (fired(1, label="no"), fired(1))


def test_of_two_sayings_the_one_before_a_detection_is_caught():
    words = [Spoken("yes", 1, 1.4, 1.4), Spoken("yes", 1.6, 2, 2)]
    assert catches(words, fired(1.65)) == {0: 0}
    assert catches(words, fired(2.2)) == {0: 1}


@pytest.mark.parametrize("label", ["yes", "hey, kiosk", "7", "a;b", 'say "go"', "نعم", "<b>", "=1+1", "#1", "1.5 s"])
def test_marks_come_back_as_they_went_out(label):
    marks = [Spoken(label, 0.25, 1.5, 1.5), Spoken("no", 3600.125, 3601, 3601)]
    assert parse_marks(as_audacity_labels(marks).encode(), "marks", 16000) == marks


@pytest.mark.parametrize(("start", "stop"), [(-5, -2), (-2, 2), (1, 3), (3, 9), (7, 9), (-1, 6)])
def test_a_sound_is_silent_outside_itself(start, stop):
    samples = np.arange(1, 5, dtype="<i2")
    sound = plain_sound(wav_header(16000, 2) + samples.tobytes())
    assert sound.raw(start, stop) == np.pad(samples, 10)[start + 10 : stop + 10].tobytes()


@pytest.mark.parametrize("seed", range(10))
def test_pieces_read_as_the_file_that_they_add_up_to(seed):
    random = np.random.default_rng(seed)
    parts = [random.bytes(random.choice([0, 0, 1, 300, 20_000])) for _ in range(20)]
    whole, pieces = b"".join(parts), pickle.loads(pickle.dumps(Pieces(parts)))  # As a child process gets them.
    with pieces.open("rb") as file:
        assert list(file) == list(io.BytesIO(whole))
        assert file.seek(0, io.SEEK_END) == len(whole)
        for start, size in random.integers(0, len(whole) + 10, (30, 2)).tolist():
            file.seek(start)
            assert file.read(size) == whole[start : start + size]
