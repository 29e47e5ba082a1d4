"""The phrase's own voice and microphone saying something else, made from its recordings.

All other counterexamples are other people's. Without these, ten recordings by one person would teach that voice.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from frontend_dsp.arrays import Float32
from service.learn.teaching.lesson import LONGEST_PHRASE_SECONDS
from service.learn.teaching.recordings import RATE

# An end of the phrase that must not fire it: this share of it, or all but these seconds if that is more.
_PART_SHARE, _MISSING_SECONDS = 0.5, 0.4
_FADE_SECONDS = 0.03
_SYLLABLE_SECONDS = (0.12, 0.28)
_JUMBLES = 2


def near_misses(stretches: Sequence[Float32], seconds: float, rng: np.random.Generator) -> Iterator[Float32]:
    """Each of `stretches` has the phrase, which lasts `seconds`, in its middle."""
    seconds = min(seconds, LONGEST_PHRASE_SECONDS)
    since_start = ((np.arange(len(stretches[0])) - len(stretches[0]) / 2) / RATE + seconds / 2).astype(np.float32)
    beginning = _gate(since_start, -np.inf, max(_PART_SHARE * seconds, seconds - _MISSING_SECONDS))
    for said in stretches:
        yield said[::-1]
        for part in (beginning, beginning[::-1]):
            yield said * part
            yield np.add(said * part, _jumbled(said, since_start, seconds, rng) * (1 - part))
        for _ in range(_JUMBLES):
            yield _jumbled(said, since_start, seconds, rng)


def _jumbled(said: Float32, since_start: Float32, seconds: float, rng: np.random.Generator) -> Float32:
    """As long as the phrase, with each syllable taken from elsewhere in it, forwards or backwards."""
    jumbled, start = np.zeros_like(said), 0.0
    while start < seconds - _FADE_SECONDS:
        stop = min(seconds, start + rng.uniform(*_SYLLABLE_SECONDS))
        source = (start + rng.uniform(0.25, 0.75) * seconds) % max(_FADE_SECONDS, seconds - (stop - start))
        moved = np.roll(said[:: rng.choice([-1, 1])], round((start - source) * RATE))
        jumbled += moved * _gate(since_start, start, stop)
        start = stop
    return jumbled


def _gate(times: Float32, start: float, stop: float) -> Float32:
    return (np.minimum(times - start, stop - times) / _FADE_SECONDS + 0.5).clip(0, 1)
