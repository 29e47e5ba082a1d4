import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import resample
from service.audio.files import read_audio
from service.detection.detector import Detection
from service.detection.engines import Decided, Engine, HostEngine
from service.detection.listener import Listener, detect
from service.detection.timeline import Gap, Timeline
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.graphs import demo_clips
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts, split

MODEL = load_model(SHIPPED_MODEL)
CLIPS = demo_clips()


@functools.cache
def opening(rate):
    return read_audio(DEMO, rate)[: 5 * rate]


def shipped(stepped):
    model = load_model(SHIPPED_MODEL)
    model.stepped = model.stepped if stepped else None
    return model


def listener(model=MODEL):
    return Listener(model.spec, [HostEngine(model)], model.spec.detector, 16000)


def heard(one):
    return [event for decision in one.decide() for event in decision.detections]


@settings(max_examples=25)
@given(st.sampled_from([16000, 44100, 48000]), st.lists(st.integers(0, 30000), max_size=8))
def test_any_split_into_blocks_gives_the_same_detections(rate, sizes):
    whole = list(detect(MODEL, [opening(rate)], rate))
    in_blocks = list(detect(MODEL, split(opening(rate), [*sizes, 333]), rate))
    assert [event.label for event in whole] == DEMO_WORDS[:3]
    assert [(event.label, event.time) for event in in_blocks] == [(event.label, event.time) for event in whole]
    assert [event.score for event in in_blocks] == pytest.approx([event.score for event in whole], abs=1e-4)


def test_a_word_that_fills_a_short_file_is_heard_within_its_length():
    loud = np.flatnonzero(np.abs(CLIPS["stop"]) > 0.005)
    word = CLIPS["stop"][loud[0] : loud[-1]]
    [event] = detect(MODEL, [word], 16000)
    assert event.label == "stop"
    assert 0 < event.time <= len(word) / 16000


@pytest.mark.parametrize(("first", "second"), list(itertools.pairwise(DEMO_WORDS)))
def test_two_words_700_ms_apart_are_both_caught(first, second):
    audio = np.pad(CLIPS[first], (0, 11200)) + np.pad(CLIPS[second], (11200, 0))
    assert [event.label for event in detect(MODEL, [audio], 16000)] == [first, second]


def test_decisions_come_every_40_ms_on_the_features_of_the_last_second():
    one = listener()
    one.hear(opening(16000))
    [decision] = one.decide()
    assert list(decision.scores.ends) == list(range(640, 80001, 640))
    np.testing.assert_allclose(
        decision.scores.values[-1], MODEL.score_clips(opening(16000)[None, -16000:])[0], atol=1e-4
    )


@pytest.mark.parametrize("stepped", [True, False])
def test_streams_that_share_a_model_share_no_state(stepped):
    model = shipped(stepped)
    listeners = {word: listener(model) for word in ("left", "right")}
    words = {word: [] for word in listeners}
    for start in range(0, 32000, 1000):
        for word, one in listeners.items():
            one.hear(np.pad(CLIPS[word], (0, 16000))[start : start + 1000])
        for word, one in listeners.items():
            words[word] += [event.label for event in heard(one)]
    assert words == {"left": ["left"], "right": ["right"]}


def test_a_short_gap_is_filled_and_the_word_survives():
    one, audio = listener(), np.pad(CLIPS["left"], (0, 16000))
    one.hear(audio[:7000], 0)
    _, gap = one.hear(audio[7320:], 7320)
    assert gap == Gap(7000 / 16000, 0.02, filled=True)
    assert [event.label for event in heard(one)] == ["left"]


@pytest.mark.parametrize("stepped", [True, False])
def test_a_long_gap_resets_the_window_and_the_clock_goes_on(stepped):
    one = listener(shipped(stepped))
    one.hear(CLIPS["left"][:7000], 0)
    _, gap = one.hear(np.pad(CLIPS["right"], (0, 16000)), 160_000)
    assert not gap.filled
    before, after = one.decide()
    assert (before.scores.ends[-1], after.scores.ends[0], after.scores.restart) == (6400, 160_640, True)
    window = MODEL.front_end.clip(np.pad(CLIPS["right"][:640], (16000 - 640, 0)))
    np.testing.assert_allclose(after.scores.features[0], window[-2:], atol=1e-3)
    np.testing.assert_allclose(after.scores.values[0], MODEL.scores(window[None])[0], rtol=1e-3)
    assert [(event.label, 10 < event.time < 11.5) for event in after.detections] == [("right", True)]


@given(st.sampled_from([16000, 44100]), st.lists(st.tuples(st.integers(0, 6000), st.integers(1, 3000)), max_size=8))
def test_the_sample_clock_counts_lost_audio(rate, blocks):
    timeline, position, lost, reported = Timeline(rate, 16000), 0, 0, 0.0
    for skipped, size in blocks:
        _, gap = timeline.push(bursts(size), position + skipped)
        assert (gap.filled if gap else None) == (skipped <= rate / 10 if skipped else None)
        position, lost, reported = position + skipped + size, lost + skipped, reported + (gap.duration if gap else 0)
    timeline.flush()
    assert reported == pytest.approx(lost / rate)
    assert timeline.position == pytest.approx(len(resample(np.zeros(position, np.float32), rate, 16000)), abs=1)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
@pytest.mark.parametrize("block_ms", [10, 20, 40])
def test_a_window_is_judged_with_the_block_that_ends_it(rate, block_ms):
    one, ends = Listener(MODEL.spec, [HostEngine(MODEL)], MODEL.spec.detector, rate), []
    for count, block in enumerate(split(opening(rate)[:rate], [rate * block_ms // 1000]), 1):
        one.hear(block)
        ends += [end for decision in one.decide() for end in decision.scores.ends]
        assert ends == list(range(640, count * block_ms * 16 + 1, 640))


def test_real_speech_at_48_khz_gives_the_detections_that_soxr_gives(validation_clips):
    clips = [read_audio(path, 16000) for path in sorted(validation_clips.glob("*/*.wav"))[::8]]
    audio = resample(np.concatenate([np.pad(clip, (0, 8000)) for clip in clips]), 16000, 48000)
    expected = list(detect(MODEL, [np.pad(resample(audio, 48000, 16000), (32, 0))], 16000))
    actual = list(detect(MODEL, split(audio, [65536]), 48000))
    assert len(expected) > 50
    assert [(event.label, event.time) for event in actual] == [(event.label, event.time) for event in expected]
    assert [event.score for event in actual] == pytest.approx([event.score for event in expected], abs=1e-3)


class Announcer(Engine):
    """Gives only detections."""

    name, labels = "announcer", ("marvin",)

    def feed(self, stretch):
        pass

    def take_results(self):
        return [Decided([Detection("marvin", 0.1, 7.0)])]


def test_an_engine_that_decides_for_itself_needs_no_source_and_no_detector():
    one = Listener(MODEL.spec, [HostEngine(MODEL), Announcer()], MODEL.spec.detector)
    one.finish()
    [decision] = one.decide()
    assert (decision.engine, decision.detections) == ("announcer", [Detection("marvin", 0.1, 7.0)])
    assert (decision.smoothed.shape, one.is_busy(), one.owes_results()) == ((0, 1), False, False)


def test_a_source_may_change_its_rate():
    one = Listener(MODEL.spec, [HostEngine(MODEL)], MODEL.spec.detector)
    for rate, start in ((48000, 0), (16000, 20)):
        one.start_source(rate, start * rate)
        one.hear(opening(rate))
        events = heard(one)
        assert [(event.label, start < event.time < start + 5) for event in events] == [
            (word, True) for word in DEMO_WORDS[:3]
        ]
