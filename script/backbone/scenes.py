"""Four-second scenes of speech in a room, with what the teacher made of the clean speech."""

from pathlib import Path

import corpus
import numpy as np
from corpus import FRAME, RATE
from scipy.ndimage import uniform_filter1d

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32, fit_length, to_int16
from service.audio.files import read_audio
from service.audio.mixing import active_level, from_db
from service.audio.utterances import clip_starts, find_words
from service.learn.teaching.everyday import BACKGROUNDS
from service.learn.teaching.rooms import Rooms, band_energies
from service.learn.training.augmentation import Augmenter, to_float
from service.learn.training.backgrounds import CROWD_SIZES, Backgrounds
from service.learn.training.corpus import Corpus, Pcm
from service.locations import DEMO_RECORDING

FRAMES = 199
COMPONENTS = 40
SPAN_FRAMES = 7
_LENGTH = (FRAMES + 1) * FRAME
_SHARES = {"talk": 0.42, "phrases": 0.2, "words": 0.13, "commands": 0.25}
_SHARE_WITH_ECHO = 0.33
_PAUSE_WEIGHT = 0.25
_DEMO_REPEATS = 25
_KEPT = 6000
_BACKGROUND_SCENES = 3000
# Voices cost more to make than a training step does, so each is heard in several rooms.
_USES = 5


class Scenes:
    def __init__(self, data: Path, work: Path, front_end: FrontEnd, seed: int) -> None:
        self._front_end, self._rng = front_end, np.random.default_rng(seed)
        self._audio, self._targets = {}, {}
        for kind in ("talk", "words"):
            shards = [np.load(path) for path in sorted(work.glob(f"{kind}-*.npz"))]
            self._audio[kind] = np.concatenate([shard["audio"] for shard in shards])
            self._targets[kind] = np.concatenate([shard["targets"][..., :COMPONENTS] for shard in shards])
        sample = self._targets["talk"][:400].astype(np.float32)
        self._spread = uniform_filter1d(sample, SPAN_FRAMES, axis=1).std(axis=(0, 1))
        power = to_float(self._audio["talk"][:400]).reshape(400, -1, FRAME).var(axis=2)
        self._pause = sample[power < power.max(axis=1, keepdims=True) * 1e-4].mean(axis=0)
        self._commands = [fit_length(_read(clip.path), RATE) for clip in corpus.commands(data)]
        # Its voice is synthetic, and would be forgotten.
        demo = _read(DEMO_RECORDING)
        starts = clip_starts(find_words(to_float(demo), RATE, RATE), len(demo), RATE)
        self._commands += [demo[start : start + RATE] for start in starts] * _DEMO_REPEATS

        self._augmenter = Augmenter(RATE, _LENGTH, self._rng)
        music = [np.concatenate([_read(path) for path in paths]) for paths in (corpus.music(data), corpus.sounds(data))]
        noises = [_read(path) for path in corpus.noises(data)]
        heard = Corpus((), [], [], noises, music, self._audio["talk"].ravel(), [])
        self._backgrounds = Backgrounds(heard, RATE, _LENGTH, self._augmenter, self._rng)
        under = {kind: self.background(kind, _BACKGROUND_SCENES) for kind in BACKGROUNDS}
        self._rooms = Rooms(front_end, under, self._augmenter, self._rng)
        self._voices = [np.stack(part) for part in zip(*(self._voice() for _ in range(_KEPT)), strict=True)]

    def batch(self, size: int) -> tuple[Float32, Float32, Float32]:
        """Features, the teacher's components averaged over a span, and how much each frame's count."""
        for row in self._rng.integers(_KEPT, size=size // _USES):
            for kept, fresh in zip(self._voices, self._voice(), strict=True):
                kept[row] = fresh
        rows = self._rng.integers(_KEPT, size=size)
        speech, targets, weights = (kept[rows] for kept in self._voices)
        return self._rooms.features(speech), targets, weights

    def background(self, kind: str, scenes: int) -> Float32:
        """Band energies at an RMS of 1, of several scenes end to end."""
        return np.concatenate([band_energies(self._front_end, self._background(kind)) for _ in range(scenes)])

    def _background(self, kind: str) -> Float32:
        if kind in ("noise", "music"):
            return getattr(self._backgrounds, kind)(1)
        count = self._rng.integers(*CROWD_SIZES) if kind == "crowd" else self._rng.integers(1, 3)
        return self._backgrounds.voices(int(count), 1)

    def _voice(self) -> tuple[Float32, Float32, Float32]:
        """Band energies at an active level of 1, with targets and weights."""
        rng, speed = self._rng, self._augmenter.voice_speed()
        kind = rng.choice(list(_SHARES), p=list(_SHARES.values()))
        frames = (FRAMES + 2) * speed // 100 + 2
        audio = np.zeros(frames * FRAME, np.float32)
        targets, weights = np.tile(self._pause, (frames, 1)), np.full(frames, _PAUSE_WEIGHT, np.float32)
        at = 0 if kind == "talk" else int(rng.integers(20))
        while at < frames - SPAN_FRAMES:
            piece, taught = self._piece(kind)
            count = min(len(piece) // FRAME, frames - at)
            audio[at * FRAME : (at + count) * FRAME] = piece[: count * FRAME]
            weights[at : at + count] = taught is not None
            if taught is not None:
                targets[at : at + count] = taught[:count]
            at += count + int(rng.integers(*{"talk": (0, 1), "phrases": (10, 40)}.get(kind, (0, 12))))
        audio = self._augmenter.at_speed(audio, speed)[:_LENGTH]
        if rng.random() < _SHARE_WITH_ECHO:
            audio = self._augmenter.reverberate(audio)
        sources = ((np.arange(FRAMES) + 1) * speed / 100 - 0.1).astype(np.intp)
        targets = uniform_filter1d(targets[sources], SPAN_FRAMES, axis=0) / self._spread
        energies = band_energies(self._front_end, audio / np.float32(active_level(audio, RATE) + 1e-5))
        return energies, targets, weights[sources]

    def _piece(self, kind: str) -> tuple[Float32, Float32 | None]:
        rng = self._rng
        if kind == "commands":
            audio, targets = to_float(self._commands[rng.integers(len(self._commands))]), None
        else:
            source = "words" if kind == "words" else "talk"
            row = rng.integers(len(self._audio[source]))
            audio, targets = to_float(self._audio[source][row]), self._targets[source][row]
        if kind == "phrases" and targets is not None:
            first, stop = _between_dips(audio, rng)
            audio, targets = audio[first * FRAME : stop * FRAME], targets[first:stop]
        return audio * (from_db(rng.normal(0, 2)) / np.float32(active_level(audio, RATE) + 1e-4)), targets


def _between_dips(talk: Float32, rng: np.random.Generator) -> tuple[int, int]:
    """The frames of a few syllables, which stand in for a phrase said alone."""
    power = talk.reshape(-1, FRAME).var(axis=1)
    first = int(rng.integers(len(power) - 90))
    stop = first + int(rng.integers(30, 75))
    return first + int(power[first : first + 12].argmin()), stop + int(power[stop : stop + 12].argmin()) + 1


def _read(path: Path) -> Pcm:
    return to_int16(read_audio(path, RATE))
