"""Training examples: short stretches of a live stream, with the right answers for each window in them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.audio.mixing import active_level, from_db, rms
from service.learn.training.augmentation import Augmenter, to_float
from service.learn.training.backgrounds import CROWD_SIZES, Backgrounds, Talkers
from service.learn.training.corpus import FIRST_KEYWORD_CLASS, SILENCE_CLASS, UNKNOWN_CLASS, Corpus, Utterance

# Shares of each kind of example; those that the corpus cannot supply are left out.
_SHARES = {
    "keyword": 0.555,
    "extra_keyword": 0.04,
    "silence": 0.015,
    "other_word": 0.075,
    "extra_word": 0.03,
    "talk": 0.035,
    "hard_talk": 0.16,
    "crowd": 0.015,
    "music": 0.015,
    "word_in_talk": 0.035,
    "fragment": 0.02,
    "invented_word": 0.005,
}
# What lies under speech: how often, and how many dB below its active level.
_UNDER_SPEECH = {"crowd": (0.24, 7, 22), "neighbours": (0.15, 12, 28), "music": (0.12, 6, 24)}
_SHARE_WITH_ECHO = 0.28
# Talk this far below a word is a pause, beside which the word may be a command after all.
_PAUSE_DB = 20
_SHARE_WITH_NEXT_WORD = 0.1
_FRAGMENT_SHARE = (0.05, 0.35)

Answers = NDArray[np.bool_]
"""[..., windows, classes]: the classes that are right. Where a word is only partly heard, several are."""


@dataclass(frozen=True)
class Windows:
    """Those that one example holds."""

    clip_samples: int
    hop_samples: int
    count: int

    @property
    def length(self) -> int:
        return self.clip_samples + (self.count - 1) * self.hop_samples


class ExampleMaker:
    def __init__(self, corpus: Corpus, front_end: FrontEnd, windows: Windows, seed: int) -> None:
        self._corpus = corpus
        self._front_end = front_end
        self.windows = windows
        self._clip, self._length = windows.clip_samples, windows.length
        self._starts = np.arange(windows.count) * windows.hop_samples
        self._rate = front_end.config.sample_rate
        self.rng = np.random.default_rng(seed)
        self.augmenter = Augmenter(self._rate, self._length, self.rng)
        self.backgrounds = Backgrounds(corpus, self._rate, self._length, self.augmenter, self.rng)
        self.hard_talk: list[Talkers] = []
        """The starts of windows in which the network was lately found to hear keywords."""

    def _shares(self) -> dict[str, float]:
        """How often each kind of example is drawn."""
        corpus = self._corpus
        available = {
            "extra_keyword": any(corpus.extras[FIRST_KEYWORD_CLASS:]),
            "other_word": corpus.utterances[UNKNOWN_CLASS],
            "extra_word": corpus.extras[UNKNOWN_CLASS],
            **dict.fromkeys(("talk", "crowd", "word_in_talk"), len(corpus.talk)),
            "hard_talk": self.hard_talk,
        }
        shares = {kind: share for kind, share in _SHARES.items() if available.get(kind, True)}
        return {kind: share / sum(shares.values()) for kind, share in shares.items()}

    def unknown_per_keyword(self) -> float:
        """How many unknown examples are drawn for each one of a given keyword."""
        shares = self._shares()
        keywords = shares["keyword"] + shares.get("extra_keyword", 0)
        return (1 - keywords - shares["silence"]) / keywords * (len(self._corpus.labels) - FIRST_KEYWORD_CLASS)

    def batch(self, size: int) -> tuple[Float32, Answers]:
        """Features [size, frames, coefficients], and their answers."""
        shares = self._shares()
        audio = np.empty((size, self._length), np.float32)
        answers = np.empty((size, self.windows.count, len(self._corpus.labels)), np.bool_)
        for row, kind in enumerate(self.rng.choice(list(shares), size, p=list(shares.values()))):
            audio[row], answers[row] = self._example(kind)

        front_end, framing = self._front_end, self._front_end.framing
        energies = front_end.energies(
            framing.cut(front_end.emphasize(audio), framing.start, framing.count(self._length))
        )
        energies[..., : front_end.config.n_mels] *= self.augmenter.microphone_colours(size, front_end.config.n_mels)
        return front_end.finish(energies, audio), answers

    def _example(self, kind: str) -> tuple[Float32, Answers]:
        rng, backgrounds = self.rng, self.backgrounds
        if kind == "silence":
            return self._silence(), self._all(SILENCE_CLASS)
        if kind == "music":
            return backgrounds.music(float(from_db(rng.uniform(-55, -15)))), self._all(UNKNOWN_CLASS)
        if kind in ("talk", "crowd", "hard_talk"):
            if kind == "hard_talk":
                talkers = self.hard_talk[rng.integers(len(self.hard_talk))]
                talkers = talkers.later(-int(rng.integers(-self._rate // 50, self._starts[-1] + self._rate // 50)))
                talkers = talkers._replace(speed=talkers.speed + 2 * int(rng.integers(-1, 2)))
            else:
                count = int(rng.integers(*CROWD_SIZES)) if kind == "crowd" else 1
                talkers = backgrounds.draw_talkers(count)
            # More voices would hide what made it hard.
            plain = kind == "crowd" or (kind == "hard_talk" and rng.random() < 0.7)
            return self._in_a_room(backgrounds.talk(talkers), plain=plain), self._all(UNKNOWN_CLASS)
        if kind == "word_in_talk":
            speech, answers = self._word_in_talk()
        elif kind == "fragment":
            speech, answers = self._fragment()
        elif kind == "invented_word":
            speech, answers = self._whole_word(self._invented_word(), UNKNOWN_CLASS)
        else:
            extra = kind.startswith("extra")
            label = self._any_keyword(extra=extra) if kind.endswith("keyword") else UNKNOWN_CLASS
            speech, answers = self._whole_word(self._spoken(label, extra=extra), label)
        return self._in_a_room(speech), answers

    def _all(self, *labels: int) -> Answers:
        answers = np.zeros((self.windows.count, len(self._corpus.labels)), np.bool_)
        answers[:, labels] = True
        return answers

    def _answers(self, label: int, start: int, stop: int) -> Answers:
        """For a word from `start` to `stop`: itself where it is whole, and no keyword where it is a fragment."""
        inside = np.minimum(stop, self._starts + self._clip) - np.maximum(start, self._starts)
        answers = self._all(SILENCE_CLASS, UNKNOWN_CLASS)
        answers[inside >= min(stop - start, self._clip) - self._rate // 40] = False
        answers[inside > min(stop - start, self._rate // 2) * _FRAGMENT_SHARE[1], label] = True
        answers[~answers.any(axis=1), label] = True
        return answers

    def _any_keyword(self, *, extra: bool = False) -> int:
        # Drawing the class first balances words that have few clips.
        clips = self._corpus.extras if extra else self._corpus.utterances
        supplied = [label for label in range(FIRST_KEYWORD_CLASS, len(clips)) if clips[label]]
        return supplied[self.rng.integers(len(supplied))]

    def _any_start(self) -> int:
        return int(self._starts[self.rng.integers(len(self._starts))])

    def _utterance(self, label: int, *, extra: bool = False) -> Utterance:
        choices = (self._corpus.extras if extra else self._corpus.utterances)[label]
        return choices[self.rng.integers(len(choices))]

    def _spoken(self, label: int, *, extra: bool = False) -> tuple[Float32, int, int]:
        """A clip at some speed, and where its word starts and stops."""
        utterance, speed = self._utterance(label, extra=extra), self.augmenter.voice_speed()
        samples = self.augmenter.at_speed(to_float(utterance.samples), speed)
        return samples, utterance.start * 100 // speed, utterance.stop * 100 // speed

    def _placed(self, samples: Float32, shift: int) -> Float32:
        stretch = np.zeros(self._length, np.float32)
        part = samples[max(0, -shift) : max(0, self._length - shift)]
        stretch[max(0, shift) : max(0, shift) + len(part)] = part
        return stretch

    def _whole_word(self, word: tuple[Float32, int, int], label: int) -> tuple[Float32, Answers]:
        samples, start, stop = word
        if self.rng.random() > _SHARE_WITH_NEXT_WORD:
            low, high = sorted((-start - self._rate // 50, self._clip - stop + self._rate // 50))
            shift = self._any_start() + int(self.rng.integers(low, high + 1))
            return self._placed(samples, shift), self._answers(label, start + shift, stop + shift)
        # The next or last word of a quick sequence reaches into the window; the one nearer the middle counts.
        centre = self._length // 2 + int(self.rng.uniform(-0.25, 0.25) * self._rate)
        stretch = self._placed(samples, centre - (start + stop) // 2)
        other = self._any_keyword()
        answers = self._all(UNKNOWN_CLASS, label, other)
        answers[np.abs(self._starts + self._clip // 2 - centre) <= self._rate // 4] = self._all(label)[0]
        next_word, start, stop = self._spoken(other)
        centre += int(self.rng.choice([-1, 1]) * self.rng.uniform(0.65, 0.9) * self._rate)
        level = np.float32(rms(samples) / rms(next_word)) * from_db(self.rng.uniform(-8, 6))
        return stretch + self._placed(next_word, centre - (start + stop) // 2) * level, answers

    def _word_in_talk(self) -> tuple[Float32, Answers]:
        """A keyword with talk as loud as itself hard up against it. That is no command, however it sounds."""
        label = self._any_keyword()
        samples, start, stop = self._spoken(label)
        energy = np.cumsum(np.square(samples[start:stop]))
        first, last = np.searchsorted(energy, energy[-1:] * [0.01, 0.97]) if len(energy) else (0, 0)
        word = samples[start + first : start + last + 1][: self._clip // 2]
        context = self._clip // 6
        at = self._any_start() + int(self.rng.integers(context, self._clip - context - len(word) + 1))
        talk = max(
            (self.backgrounds.talk(self.backgrounds.draw_talkers(1)) for _ in range(2)),
            key=lambda cut: min(rms(cut[at - context : at]), rms(cut[at + len(word) :][:context])),
        )
        stretch = talk * (np.float32(rms(word) / rms(talk)) * from_db(self.rng.uniform(-3, 3)))
        stretch[at : at + len(word)] = word
        sides = self.rng.random()
        if sides < 0.2:
            stretch[:at] = 0
        elif sides < 0.5:
            stretch[at + len(word) :] = 0
        answers = self._all(UNKNOWN_CLASS)
        answers[(at - self._starts < context) | (self._starts + self._clip - at - len(word) < context), label] = True
        beside = max(rms(stretch[at - context : at]), rms(stretch[at + len(word) :][:context]))
        answers[:, label] |= beside < rms(word) * from_db(-_PAUSE_DB)
        return stretch, answers

    def _fragment(self) -> tuple[Float32, Answers]:
        """A keyword that has only just entered the window, or has nearly left it."""
        label = self._any_keyword()
        samples, start, stop = self._spoken(label)
        inside = int(min(stop - start, self._rate // 2) * self.rng.uniform(*_FRAGMENT_SHARE))
        shift = self._any_start() + (inside - stop if self.rng.random() < 0.5 else self._clip - start - inside)
        return self._placed(samples, shift), self._answers(label, start + shift, stop + shift)

    def _invented_word(self) -> tuple[Float32, int, int]:
        """A word that no folder holds: one played backwards, or a syllable or two cut from talk."""
        if len(self._corpus.talk) and self.rng.random() < 0.6:
            size = min(self._clip, int(self.rng.uniform(0.25, 0.7) * self._rate))
            fade = np.minimum(1, np.minimum(np.arange(size), np.arange(size)[::-1]) / (0.05 * self._rate))
            return self.backgrounds.talk(self.backgrounds.draw_talkers(1))[:size] * fade.astype(np.float32), 0, size
        samples, start, stop = self._spoken(self._any_keyword())
        return samples[::-1], len(samples) - stop, len(samples) - start

    def _silence(self) -> Float32:
        draw = self.rng.random()
        if draw < 0.04:
            return np.zeros(self._length, np.float32)
        if draw < 0.4 and self._corpus.utterances[SILENCE_CLASS]:
            recorded = to_float(self._utterance(SILENCE_CLASS).samples)
            return np.pad(recorded, (0, self._length - len(recorded)), "symmetric") * from_db(self.rng.uniform(-15, 10))
        noise = self.backgrounds.noise(float(from_db(self.rng.uniform(-80, -12))))
        # A stream starts after digital silence, and a file ends in it.
        return self._placed(noise, int(self.rng.integers(-self._length, self._length))) if draw > 0.8 else noise

    def _in_a_room(self, speech: Float32, *, plain: bool = False) -> Float32:
        """A `plain` room adds nothing but faint noise."""
        rng, backgrounds = self.rng, self.backgrounds
        if not plain and rng.random() < _SHARE_WITH_ECHO:
            speech = self.augmenter.reverberate(speech)
        speech = speech * from_db(rng.uniform(-26, 8) if rng.random() < 0.5 else rng.uniform(-6, 6))
        level, draw, noisiest_db = active_level(speech, self._rate), 1 if plain else rng.random(), 25 if plain else 5
        for kind, (share, nearest_db, furthest_db) in _UNDER_SPEECH.items():
            if 0 <= draw < share and (kind == "music" or len(self._corpus.talk)):
                under, noisiest_db = level / float(from_db(rng.uniform(nearest_db, furthest_db))), 20
                count = int(rng.integers(*CROWD_SIZES) if kind == "crowd" else rng.integers(1, 3))
                speech += backgrounds.music(under) if kind == "music" else backgrounds.voices(count, under)
            draw -= share
        if rng.random() < 0.75:
            speech += backgrounds.noise(level / float(from_db(rng.uniform(noisiest_db, 45))))
        return np.clip(speech, -1, 1, out=speech)
