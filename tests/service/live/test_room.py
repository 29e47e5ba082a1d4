import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import resample
from service.audio.mixing import active_level
from service.live.room import RoomMeter
from tests.rigs.graphs import demo_clips
from tests.rigs.talk import RATE, crowd, talker

LEVEL = 0.01


def word_over(background, margin_db, word="left", at=3):
    audio, clip = background.copy(), demo_clips()[word]
    audio[at * RATE : (at + 1) * RATE] += clip * LEVEL * 10 ** (margin_db / 20) / active_level(clip, RATE)
    return audio


def report(audio, rate=RATE, gain=1, block=1600):
    meter = RoomMeter(rate)
    for start in range(0, len(audio), block):
        meter.push(audio[start : start + block])
    return meter.report(gain)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize(("word", "margin_db"), [("no", 9), ("left", 15), ("stop", 30)])
def test_a_word_in_a_crowd_reads_as_it_was_mixed(rate, word, margin_db):
    found = report(resample(word_over(crowd(6 * RATE, LEVEL), margin_db, word), RATE, rate), rate)
    assert found["level_db"] == pytest.approx(-40, abs=2)
    assert found["margin_db"] == pytest.approx(margin_db, abs=2.5)
    assert found["margin_age"] == pytest.approx(1.6, abs=0.3)


def test_gain_raises_the_room_and_not_the_margin():
    audio = word_over(crowd(6 * RATE, LEVEL), 15)
    plain, raised = report(audio), report(audio, gain=10)
    assert (raised["level_db"], raised["margin_db"]) == (pytest.approx(plain["level_db"] + 20), plain["margin_db"])


def test_offset_and_rumble_are_not_the_room():
    audio = crowd(3 * RATE, LEVEL)
    rumble = (0.05 + 0.02 * np.sin(np.arange(len(audio)) * 2 * np.pi * 15 / RATE)).astype(np.float32)
    assert report(audio + rumble)["level_db"] == pytest.approx(report(audio)["level_db"], abs=0.5)


def test_a_crowd_a_click_and_running_speech_are_no_utterance():
    clicked = crowd(6 * RATE, LEVEL)
    clicked[3 * RATE : 3 * RATE + 100] = np.resize([0.9] * 8 + [-0.9] * 8, 100)
    assert [report(audio)["margin_db"] for audio in (crowd(20 * RATE, LEVEL), clicked, talker(0))] == [None] * 3


def test_a_bystander_does_not_replace_the_speaker_at_once():
    spoken = word_over(crowd(13 * RATE, LEVEL), 30)
    assert report(word_over(spoken, 12, at=5))["margin_db"] > 25
    assert report(word_over(spoken, 12, at=10))["margin_db"] < 15


def test_nothing_is_said_of_a_room_until_it_has_been_heard():
    assert report(np.zeros(RATE // 2, np.float32)) is None
    assert report(np.zeros(3 * RATE, np.float32)) == {"level_db": -100, "margin_db": None, "margin_age": None}


@settings(max_examples=10)
@given(st.integers(100, 50_000))
def test_block_size_changes_nothing(block):
    audio = word_over(crowd(6 * RATE, LEVEL), 15)
    assert report(audio, block=block) == report(audio)
