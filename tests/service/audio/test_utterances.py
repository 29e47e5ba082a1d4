import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.audio.files import read_audio
from service.audio.utterances import clip_starts, find_words, is_voiced
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.sample_audio import RATE, hiss, take_of, vowel
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts


def cut(audio):
    return clip_starts(find_words(audio, RATE, RATE), len(audio), RATE)


@pytest.mark.parametrize("noise", [0, 0.001, 0.015])
def test_each_word_is_centred_in_its_clip(noise):
    starts = np.array([1, 2.3, 4.5, 5.8])
    assert np.array(cut(take_of(starts, 8, level=noise))) / RATE == pytest.approx(starts + 0.2 - 0.5, abs=0.03)


def test_a_clip_moves_clear_of_its_neighbour_and_stays_inside_the_take():
    first, second, third = np.array(cut(take_of([0.05, 2, 2.68], 5))) / RATE
    assert first == 0
    assert second <= 2 and 2.4 <= second + 1 <= 2.68
    assert 2.4 <= third <= 2.68


def test_the_syllables_of_a_word_stay_together():
    assert len(cut(take_of([1, 1.5], 4))) == 1


@pytest.mark.parametrize("level", [0, 0.0001, 0.1])
def test_steady_noise_holds_no_word(level):
    assert cut(hiss(60, level=level)) == []


def test_the_model_recognises_the_words_cut_from_speech_in_noise():
    model = load_model(SHIPPED_MODEL)
    speech = read_audio(DEMO, RATE)
    noisy = speech + hiss(len(speech) / RATE, level=speech.std() / 10 ** (25 / 20))
    scores = model.score_clips(np.stack([speech[start : start + RATE] for start in cut(noisy)]))
    assert [label for label in np.take(model.spec.labels, scores.argmax(axis=1)) if label in DEMO_WORDS] == DEMO_WORDS


@given(st.integers(0, 40_000), st.integers(0, 100))
@settings(max_examples=40, deadline=None)
def test_words_are_in_order_and_clips_inside_any_audio(length, seed):
    audio = bursts(length, seed)
    words = find_words(audio, RATE, RATE)
    assert all(0 <= word.start < word.stop <= length for word in words)
    assert words == sorted(words, key=lambda word: word.start)
    assert all(0 <= start <= max(0, length - RATE) for start in clip_starts(words, length, RATE))


def test_a_breath_is_not_a_voice():
    assert is_voiced(vowel(pitch=90) + hiss(0.4, level=0.02), RATE) and is_voiced(vowel(pitch=300), RATE)
    assert not is_voiced(hiss(0.4, level=0.1), RATE)
