"""Training examples that look like the windows of a live stream, not only like centred clips."""

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.learn.training.augmentation import Augmenter, from_db, rms, to_float
from service.learn.training.corpus import FIRST_KEYWORD_CLASS, SILENCE_CLASS, UNKNOWN_CLASS, Corpus, Utterance

# Shares of each kind of example; those that the corpus cannot supply are left out.
_SHARES = {
    "keyword": 0.57,
    "extra_keyword": 0.02,
    "silence": 0.03,
    "other_word": 0.09,
    "extra_word": 0.05,
    "talk": 0.06,
    "hard_talk": 0.06,
    "word_in_talk": 0.06,
    "fragment": 0.03,
    "invented_word": 0.03,
}
_LONGEST_MASK = 4
_SHARE_WITH_NEIGHBOUR = 0.15
_FRAGMENT_SHARE = (0.05, 0.35)


class ExampleMaker:
    def __init__(self, corpus: Corpus, front_end: FrontEnd, clip_samples: int, seed: int) -> None:
        self._corpus = corpus
        self._front_end = front_end
        self._length = clip_samples
        self._rate = front_end.config.sample_rate
        self.rng = np.random.default_rng(seed)
        self._augmenter = Augmenter(self._rate, clip_samples, corpus.noises, self.rng)
        self.hard_talk_starts: NDArray[np.int64] = np.zeros(0, np.int64)
        """Where in the talk the network was last found to hear keywords."""

    def _shares(self) -> dict[str, float]:
        """How often each kind of example is drawn."""
        corpus = self._corpus
        available = {
            "extra_keyword": any(corpus.extras[FIRST_KEYWORD_CLASS:]),
            "other_word": corpus.utterances[UNKNOWN_CLASS],
            "extra_word": corpus.extras[UNKNOWN_CLASS],
            "talk": len(corpus.talk),
            "word_in_talk": len(corpus.talk),
            "hard_talk": len(self.hard_talk_starts),
        }
        shares = {kind: share for kind, share in _SHARES.items() if available.get(kind, True)}
        return {kind: share / sum(shares.values()) for kind, share in shares.items()}

    def unknown_per_keyword(self) -> float:
        """How many unknown examples are drawn for each one of a given keyword."""
        shares = self._shares()
        keywords = shares["keyword"] + shares.get("extra_keyword", 0)
        return (1 - keywords - shares["silence"]) / keywords * (len(self._corpus.labels) - FIRST_KEYWORD_CLASS)

    def batch(self, size: int) -> tuple[Float32, NDArray[np.int64]]:
        """Features [size, frames, coefficients] and their classes."""
        shares = self._shares()
        clips, classes = np.empty((size, self._length), np.float32), np.empty(size, np.int64)
        for row, kind in enumerate(self.rng.choice(list(shares), size, p=list(shares.values()))):
            clips[row], classes[row] = self._example(kind)

        front_end, framing = self._front_end, self._front_end.framing
        frames = framing.cut(front_end.emphasize(clips), framing.start, framing.count(self._length))
        energies = front_end.energies(frames)
        energies[..., : front_end.config.n_mels] *= self._augmenter.microphone_colours(size, front_end.config.n_mels)
        return front_end.finish(energies, clips), classes

    def masked(self, features: Float32) -> Float32:
        """A copy in which a few frames of some examples repeat the one before, as after lost audio."""
        count, frames, _ = features.shape
        starts = self.rng.integers(frames, size=(count, 1))
        lengths = self.rng.integers(-_LONGEST_MASK, _LONGEST_MASK + 1, size=(count, 1))
        steps = np.arange(frames)
        sources = np.where((steps > starts) & (steps <= starts + lengths), starts, steps)
        return np.take_along_axis(features, sources[..., None], axis=1)

    def _example(self, kind: str) -> tuple[Float32, int]:
        if kind == "silence":
            return self._silence(), SILENCE_CLASS
        if kind == "keyword":
            label = self._any_keyword()
            return self._in_a_room(self._whole_word(self._utterance(label))), label
        if kind == "extra_keyword":
            supplied = [
                label for label, clips in enumerate(self._corpus.extras) if clips and label >= FIRST_KEYWORD_CLASS
            ]
            label = supplied[self.rng.integers(len(supplied))]
            return self._in_a_room(self._whole_word(self._utterance(label, extra=True))), label
        if kind in ("other_word", "extra_word"):
            speech = self._whole_word(self._utterance(UNKNOWN_CLASS, extra=kind == "extra_word"))
        elif kind == "fragment":
            speech = self._fragment()
        elif kind == "word_in_talk":
            speech = self._word_in_talk()
        elif kind == "invented_word":
            speech = self._invented_word()
        else:
            speech = self._talk(hard=kind == "hard_talk")
        return self._in_a_room(speech), UNKNOWN_CLASS

    def _any_keyword(self) -> int:
        # Drawing the class first balances words that have few clips.
        return int(self.rng.integers(FIRST_KEYWORD_CLASS, len(self._corpus.labels)))

    def _utterance(self, label: int, *, extra: bool = False) -> Utterance:
        choices = (self._corpus.extras if extra else self._corpus.utterances)[label]
        return choices[self.rng.integers(len(choices))]

    def _spoken(self, utterance: Utterance) -> tuple[Float32, int, int]:
        samples, speed = self._augmenter.change_speed(to_float(utterance.samples))
        return samples, int(utterance.start / speed), int(utterance.stop / speed)

    def _placed(self, samples: Float32, shift: int) -> Float32:
        window = np.zeros(self._length, np.float32)
        part = samples[max(0, -shift) : max(0, self._length - shift)]
        window[max(0, shift) : max(0, shift) + len(part)] = part
        return window

    def _whole_word(self, utterance: Utterance) -> Float32:
        samples, start, stop = self._spoken(utterance)
        slack = self._rate // 50
        low, high = sorted((-start - slack, self._length - stop + slack))
        if self.rng.random() > _SHARE_WITH_NEIGHBOUR:
            return self._placed(samples, int(self.rng.integers(low, high + 1)))
        # The next or last word of a quick sequence reaches into the window; the one nearer the middle counts.
        centre = self._length // 2 + int(self.rng.uniform(-0.25, 0.25) * self._rate)
        window = self._placed(samples, centre - (start + stop) // 2)
        neighbour, start, stop = self._spoken(self._utterance(self._any_keyword()))
        centre += int(self.rng.choice([-1, 1]) * self.rng.uniform(0.65, 0.9) * self._rate)
        level = np.float32(rms(samples) / rms(neighbour)) * from_db(self.rng.uniform(-8, 6))
        return window + self._placed(neighbour, centre - (start + stop) // 2) * level

    def _word_in_talk(self) -> Float32:
        """A keyword with talk hard up against it. That is no command, whoever says it and however it sounds."""
        samples, start, stop = self._spoken(self._utterance(self._any_keyword()))
        energy = np.cumsum(np.square(samples[start:stop]))
        first, last = np.searchsorted(energy, energy[-1:] * [0.01, 0.97]) if len(energy) else (0, 0)
        word = samples[start + first : start + last + 1][: self._length // 2]
        context = self._length // 6
        at = int(self.rng.integers(context, self._length - context - len(word) + 1))
        talk = max(
            (self._talk(hard=False) for _ in range(2)),
            key=lambda cut: min(rms(part) for part in np.array_split(cut, 6)),
        )
        window = talk * (np.float32(rms(word) / rms(talk)) * from_db(self.rng.uniform(-5, 2)))
        window[at : at + len(word)] = word
        sides = self.rng.random()
        if sides < 0.25:
            window[:at] = 0
        elif sides < 0.5:
            window[at + len(word) :] = 0
        return window

    def _fragment(self) -> Float32:
        """A keyword that has only just entered the window, or has nearly left it."""
        samples, start, stop = self._spoken(self._utterance(self._any_keyword()))
        inside = int(min(stop - start, self._rate // 2) * self.rng.uniform(*_FRAGMENT_SHARE))
        return self._placed(samples, inside - stop if self.rng.random() < 0.5 else self._length - start - inside)

    def _invented_word(self) -> Float32:
        """A word that no folder holds: one played backwards, or a syllable or two cut from talk."""
        if len(self._corpus.talk) and self.rng.random() < 0.6:
            size = min(self._length, int(self.rng.uniform(0.25, 0.7) * self._rate))
            fade = np.minimum(1, np.minimum(np.arange(size), np.arange(size)[::-1]) / (0.05 * self._rate))
            cut = self._talk(hard=False)[:size] * fade.astype(np.float32)
            return self._placed(cut, int(self.rng.integers(self._length - size + 1)))
        return self._whole_word(self._utterance(self._any_keyword()))[::-1]

    def _talk(self, *, hard: bool) -> Float32:
        last = len(self._corpus.talk) - self._length
        if hard:
            jitter = self.rng.integers(-self._rate // 8, self._rate // 8)
            start = min(max(0, self.rng.choice(self.hard_talk_starts) + jitter), last)
        else:
            start = self.rng.integers(last + 1)
        samples, _ = self._augmenter.change_speed(to_float(self._corpus.talk[start : start + self._length]))
        # Slowed talk is cut at either end; hastened talk starts or stops inside the window.
        return self._placed(samples, 0 if self.rng.random() < 0.5 else self._length - len(samples))

    def _silence(self) -> Float32:
        draw = self.rng.random()
        if draw < 0.04:
            return np.zeros(self._length, np.float32)
        if draw < 0.4 and self._corpus.utterances[SILENCE_CLASS]:
            return to_float(self._utterance(SILENCE_CLASS).samples) * from_db(self.rng.uniform(-15, 10))
        noise = self._augmenter.noise(float(from_db(self.rng.uniform(-80, -12))))
        # A stream starts after digital silence, and a file ends in it.
        return self._placed(noise, int(self.rng.integers(-self._length, self._length))) if draw > 0.8 else noise

    def _in_a_room(self, speech: Float32) -> Float32:
        rng, augmenter = self.rng, self._augmenter
        if rng.random() < 0.2:
            speech = augmenter.reverberate(speech)
        speech = speech * from_db(rng.uniform(-26, 8) if rng.random() < 0.5 else rng.uniform(-6, 6))
        if rng.random() < 0.75:
            speech += augmenter.noise(rms(speech) / float(from_db(rng.uniform(0, 40))))
        return np.clip(speech, -1, 1)
