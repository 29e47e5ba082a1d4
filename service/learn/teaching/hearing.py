"""One recording as it might be heard another time: faster, slower, further off, in other rooms."""

from collections.abc import Mapping, Sequence

import numpy as np

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import Float32
from service.audio.mixing import from_db, looped
from service.learn.teaching.rooms import Rooms, band_energies
from service.learn.training.augmentation import Augmenter

SCENE_FRAMES = 112
STRETCH_SECONDS = 3
"""Of the audio that a scene is cut from, with the speech in its middle."""
_ROOMS_FOR_A_VOICE = 3
_SHARE_WITH_ECHO = 0.35
_TEMPO_SPREAD = 0.14
_QUIET_LEVEL_DB, _QUIET_FLOOR_DB = -26, -60
_SHARE_TALKING_ON = 0.2
_PAUSE_SECONDS = (0, 0.25)
_SHARE_IN_OWN_NOISE = 0.2
_OWN_NOISE_RANGE_DB = 15


class Hearing:
    def __init__(
        self, front_end: FrontEnd, backgrounds: Mapping[str, Float32], noise: Float32 | None, snr_db: float, seed: int
    ) -> None:
        """`noise` is the user's own, at an RMS of 1."""
        self._front_end, self._snr_db = front_end, snr_db
        self._noise = None if noise is None else band_energies(front_end, noise)
        self._rng, rate = np.random.default_rng(seed), front_end.config.sample_rate
        self.frame_step = front_end.config.frame_step
        self._length = (SCENE_FRAMES + 1) * self.frame_step
        self._augmenter = Augmenter(rate, self._length, self._rng)
        self._rooms = Rooms(front_end, backgrounds, self._augmenter, self._rng)

    def in_quiet(self, audio: Float32) -> Float32:
        """The features of all of `audio`, which is at an active level of 1."""
        floor = self._rng.standard_normal(len(audio), np.float32) * from_db(_QUIET_FLOOR_DB)
        return self._front_end.clip(audio * from_db(_QUIET_LEVEL_DB) + floor)

    def quiet_scenes(self, stretches: Sequence[Float32]) -> Float32:
        return np.stack([self.in_quiet(self._middle(stretch)) for stretch in stretches])

    def scenes(
        self, stretches: Sequence[Float32], voices: int, seconds: float | None = None, *, drawl: float = 1
    ) -> Float32:
        """Features [stretches x copies, SCENE_FRAMES, coefficients], with each stretch's copies together.

        Given how many `seconds` the speech lasts, some copies talk on after it, as in "computer, lights on".
        Copies are up to `drawl` times as long again.
        """
        said = [self._said_again(stretch) for stretch in stretches for _ in range(voices)]
        speech = np.stack([self._retimed(energies, drawl) for energies in said for _ in range(_ROOMS_FOR_A_VOICE)])
        if seconds is not None:
            going_on = np.flatnonzero(self._rng.random(len(speech)) < _SHARE_TALKING_ON)
            after = seconds / 2 + self._rng.uniform(*_PAUSE_SECONDS, (len(going_on), 1, 1))
            times = (np.arange(SCENE_FRAMES) - SCENE_FRAMES / 2) * self.frame_step / self._front_end.config.sample_rate
            speech[going_on] += self._rooms.talk(len(going_on), SCENE_FRAMES) * (times[:, None] > after)
        if self._noise is not None:
            for scene in np.flatnonzero(self._rng.random(len(speech)) < _SHARE_IN_OWN_NOISE):
                frames = looped(np.arange(len(self._noise)), int(self._rng.integers(len(self._noise))), SCENE_FRAMES)
                below_db = self._snr_db + self._rng.uniform(0, _OWN_NOISE_RANGE_DB)
                speech[scene] += self._noise[frames] * from_db(-below_db) ** 2
        return self._rooms.features(speech)

    def _middle(self, audio: Float32, shift: int = 0) -> Float32:
        return audio[(len(audio) - self._length) // 2 + shift :][: self._length]

    def _said_again(self, stretch: Float32) -> Float32:
        audio = self._augmenter.at_speed(stretch, self._augmenter.voice_speed())
        audio = self._middle(audio, int(self._rng.integers(-self.frame_step, self.frame_step)))
        audio = self._augmenter.reverberate(audio) if self._rng.random() < _SHARE_WITH_ECHO else audio
        return band_energies(self._front_end, audio)

    def _retimed(self, energies: Float32, drawl: float) -> Float32:
        middle = (SCENE_FRAMES - 1) / 2
        tempo = self._rng.lognormal(0, _TEMPO_SPREAD) / (self._rng.uniform(1, drawl) if drawl > 1 else 1)
        sources = middle + (np.arange(SCENE_FRAMES) - middle) * tempo
        return energies.take(sources.round().astype(np.intp), axis=0, mode="clip")
