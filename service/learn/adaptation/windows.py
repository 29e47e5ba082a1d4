"""Windows of audio made from a few clips: the words as a live stream shows them, and speech that holds no word."""

from collections.abc import Sequence

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.mixing import from_db, noise_cut, rms, word_span

_SPEED_RANGE = 0.12
_FADE_SECONDS = 0.015


class WindowMaker:
    def __init__(self, rate: int, length: int, rng: np.random.Generator) -> None:
        self._rate, self._length, self._rng = rate, length, rng

    def word(self, clip: Float32) -> Float32:
        """Faster or slower, anywhere in the window."""
        samples = self._stretched(clip)
        start, stop = word_span(samples, self._rate)
        slack = self._rate // 25
        low, high = sorted((slack - start, self._length - stop - slack))
        return self._placed(samples, int(self._rng.integers(low, high + 1)))

    def fragment(self, clip: Float32) -> Float32:
        """A word that has only just entered the window, or has nearly left it."""
        start, stop = word_span(clip, self._rate)
        inside = int((stop - start) * self._rng.uniform(0.05, 0.4))
        return self._placed(clip, inside - stop if self._rng.random() < 0.5 else self._length - start - inside)

    def invented_word(self, clips: Sequence[Float32]) -> Float32:
        size = min(self._length, int(self._rng.uniform(0.25, 0.7) * self._rate))
        return self._placed(self._syllables(clips, size), int(self._rng.integers(self._length - size + 1)))

    def invented_talk(self, clips: Sequence[Float32]) -> Float32:
        """Sometimes with a pause before or after it."""
        shift = self._rng.integers(-self._length // 2, self._length // 2) if self._rng.random() < 0.4 else 0
        return self._placed(self._syllables(clips, self._length), int(shift))

    def cut(self, recordings: Sequence[Float32]) -> Float32:
        return noise_cut(recordings, self._length, self._rng)

    def in_noise(self, speech: Float32, noises: Sequence[Float32], snr_db: float) -> Float32:
        noise = self.cut(noises)
        return speech + noise * np.float32(rms(speech) / rms(noise)) * from_db(-snr_db)

    def through_microphone(self, speech: Float32) -> Float32:
        """At another level, over a microphone's hiss."""
        hiss = (self._rng.random(self._length, np.float32) - np.float32(0.5)) * from_db(self._rng.uniform(-75, -45))
        return np.clip(speech * from_db(self._rng.uniform(-10, 5)) + hiss, -1, 1)

    def _syllables(self, clips: Sequence[Float32], size: int) -> Float32:
        """Short pieces of the words, half of them backwards, run together."""
        rng, fade = self._rng, round(_FADE_SECONDS * self._rate)
        speech, at = np.zeros(size, np.float32), 0
        while at < size:
            clip = clips[int(rng.integers(len(clips)))]
            start, stop = word_span(clip, self._rate)
            length = int(rng.uniform(0.08, 0.22) * self._rate)
            first = rng.integers(max(0, start - length // 2), max(start, stop - length // 2) + 1)
            piece = self._stretched(clip[first : first + length])[:: rng.choice([1, -1])][: size - at]
            ramp = np.minimum(1, np.arange(len(piece), dtype=np.float32) / fade)
            speech[at : at + len(piece)] += piece * ramp * ramp[::-1] * np.float32(0.06 / rms(clip[start:stop]))
            at += max(fade, len(piece) - fade)
        return speech

    def _stretched(self, samples: Float32) -> Float32:
        speed = 1 + self._rng.uniform(-_SPEED_RANGE, _SPEED_RANGE)
        return np.interp(np.arange(0, len(samples), speed), np.arange(len(samples)), samples).astype(np.float32)

    def _placed(self, samples: Float32, shift: int) -> Float32:
        window = np.zeros(self._length, np.float32)
        part = samples[max(0, -shift) : max(0, self._length - shift)]
        window[max(0, shift) : max(0, shift) + len(part)] = part
        return window
