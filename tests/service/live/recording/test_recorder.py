import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import KwscopeError
from service.errors import NotFound, SourceError
from service.live.recording.joined_audio import JoinedAudio
from service.live.recording.recorder import Recorder
from service.live.recording.takes import Cut
from service.live.workbench import Workbench
from service.samples.sample import NOISE
from service.sources.source import Block
from tests.rigs.sample_audio import RATE, hiss, spoken_yes, take_of, vowel
from tests.rigs.server import wait_until
from tests.rigs.signals import split
from tests.rigs.talk import saying, talker


class Studio:
    """A real workbench, whose source is fed by the test."""

    def __init__(self, workbench, store):
        self.workbench, self.recorder, self._position = workbench, Recorder(workbench, store), 0
        self.stream = workbench.open_browser_stream("Headset", lambda message: None)
        self.heard = 0
        workbench.audio.subscribe(lambda _, block: setattr(self, "heard", block.position + len(block.samples)))

    def play(self, audio, lose=(0, 0)):
        for piece in split(audio, [320]):
            if not lose[0] * RATE <= self._position < lose[1] * RATE:
                wait_until(lambda piece=piece: self.stream.inbox.put(Block(piece, RATE, self._position)))
            self._position += len(piece)

    def record(self, kind, audio, lose=(0, 0)):
        take = self.recorder.record(kind)
        self.play(audio, lose)
        self.stream.inbox.end()
        assert take.done.wait(60)
        return take


@pytest.fixture
def studio(model, store):
    with contextlib.closing(Workbench(model, store.root)) as workbench:
        yield Studio(workbench, store)


def starts(take):
    return [cut["start"] for cut in take.to_json()["cuts"]]


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=5))
@settings(max_examples=25, deadline=None)
def test_joined_audio_holds_exactly_its_blocks(sizes):
    joined, audio = JoinedAudio(RATE), take_of([0.1], 0.6)
    for piece in split(audio, sizes):
        joined.add(Block(piece, RATE, joined.length))
    assert np.array_equal(joined.audio(), audio) and joined.gaps == []


def test_a_prompt_passes_over_a_breath_and_writes_only_when_kept(studio, store):
    audio = take_of([2], 4)
    audio[RATE // 2 :][: RATE // 4] += hiss(0.25, level=0.03)
    studio.workbench.tune(gain_db=6)
    take = studio.record("word", audio)
    assert starts(take) == pytest.approx([1.7], abs=0.03) and not store.root.exists()
    [sample] = studio.recorder.keep(take.id, "ana", [Cut(starts(take)[0], "hello")])
    assert (sample.source, sample.device, sample.gain_db, sample.seconds) == ("browser", "Headset", 6, 1)
    assert store.audio(sample) == pytest.approx(audio[round(starts(take)[0] * RATE) :][:RATE] * 10**0.3, abs=1e-4)
    with pytest.raises(NotFound):
        studio.recorder.keep(take.id, "ana", [Cut(0, "hello")])


@pytest.mark.parametrize(
    ("words", "lose", "why"),
    [([], (0, 0), "no word"), ([1], (1.1, 1.14), "audio was lost"), ([1], (1.5, 1.7), "audio was lost")],
)
def test_a_word_is_asked_for_again(studio, words, lose, why):
    take = studio.record("word", take_of(words, 3), lose)
    assert starts(take) == [] and why in take.retry


def test_a_cut_with_lost_audio_is_refused_and_the_take_survives(studio):
    take = studio.record("long", take_of([1, 3], 5), lose=(3.1, 3.16))
    cuts = [Cut(start, "go") for start in starts(take)]
    with pytest.raises(KwscopeError, match=r"audio was lost inside the cut at 2\."):
        studio.recorder.keep(take.id, "ana", cuts)
    with pytest.raises(KwscopeError, match="file name"):
        studio.recorder.keep(take.id, "../x", cuts[:1])
    assert len(studio.recorder.keep(take.id, "ana", cuts[:1])) == 1


def test_noise_is_stored_in_its_unbroken_stretches(studio):
    take = studio.record("long", hiss(5), lose=(2, 2.5))
    assert [one.seconds for one in studio.recorder.keep(take.id, "ana", NOISE)] == pytest.approx([2, 2.5], abs=0.001)


def test_recent_audio_is_cut_on_what_fired(studio):
    with pytest.raises(SourceError, match="no audio"):
        studio.recorder.recent()
    studio.play(np.concatenate([hiss(8), spoken_yes(), hiss(1.5)]))
    studio.stream.inbox.end()
    wait_until(lambda: studio.workbench.status().stream is None)
    take = studio.recorder.recent().to_json()
    assert take["seconds"] == pytest.approx(5, abs=0.1)
    assert [cut["heard"] for cut in take["cuts"]] == ["yes"]
    with pytest.raises(SourceError, match="no source"):
        studio.recorder.record("word")


# Two syllables, a pause, and one more: 1.45 s.
PHRASE = [1, 1.3, 2.05]


def test_a_phrase_is_kept_whole_with_its_pause(studio, store):
    audio = take_of(PHRASE, 4)
    take = studio.record("phrase", audio)
    [cut] = take.to_json()["cuts"]
    assert (cut["start"], cut["stop"]) == pytest.approx((1, 2.45), abs=0.06)
    [sample] = studio.recorder.keep(take.id, "ana", "مرحبا يا روبوت")
    assert (sample.label, sample.flags) == ("مرحبا يا روبوت", [])
    assert sample.seconds == pytest.approx(1.45 + 0.7, abs=0.12)
    assert np.array_equal(store.audio(sample), audio[round((cut["start"] - 0.3) * RATE) :][: len(store.audio(sample))])


def test_a_phrase_may_begin_before_its_prompt_but_the_one_before_it_is_not_taken_again(studio):
    audio = take_of([0.3, 1.6, 2.3], 4)
    studio.play(audio[: 2 * RATE])
    wait_until(lambda: studio.heard >= 2 * RATE)
    [cut] = studio.record("phrase", audio[2 * RATE :]).to_json()["cuts"]
    assert (cut["start"], cut["stop"]) == pytest.approx((1.6, 2.7), abs=0.06)


@pytest.mark.parametrize(
    ("sounds", "lose", "why"),
    [
        ([], (0, 0), "nothing was heard"),
        (PHRASE, (1.8, 1.84), "audio was lost"),
        ([0.5, 1.1, 1.7, 2.3], (0, 0), "went on for 2"),
        ([3.6], (0, 0), "cut off"),
    ],
)
def test_a_phrase_is_asked_for_again(studio, sounds, lose, why):
    take = studio.record("phrase", take_of(sounds, 4), lose)
    assert starts(take) == []
    with pytest.raises(KwscopeError, match=why):
        studio.recorder.keep(take.id, "ana", "hey robot")


def test_the_last_phrase_is_found_seconds_later_behind_a_key_and_a_murmur(studio):
    audio = take_of([3, *(4 + start for start in PHRASE)], 12, level=0.0005)
    audio[10 * RATE :][: len(vowel())] += vowel(level=0.005)
    audio[11 * RATE :][: RATE // 8] += hiss(0.125, level=0.05)
    studio.play(audio)
    wait_until(lambda: studio.heard == len(audio))
    _, take = studio.recorder.last_phrase()
    said = take.seconds_on_stream(take.phrase.start), take.seconds_on_stream(take.phrase.stop)
    assert said == pytest.approx((5, 6.45), abs=0.06)
    assert studio.recorder.takes() == []


def test_a_phrase_is_told_from_the_talk_around_it(studio):
    audio = np.resize(talker(0), 7 * RATE) * np.float32(0.03)
    said = saying("hello robot", 0)
    audio[4 * RATE :][: len(said)] += said
    studio.play(audio[: 2 * RATE])
    wait_until(lambda: studio.heard >= 2 * RATE)
    [cut] = studio.record("phrase", audio[2 * RATE :]).to_json()["cuts"]
    assert (cut["start"], cut["stop"]) == pytest.approx((4, 4.8), abs=0.25)
