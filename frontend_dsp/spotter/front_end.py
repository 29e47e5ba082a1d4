"""A config computed as kwscope's firmware does on a core with no FPU. `board_front_end(config)` gives this class."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float32, as_samples, to_int16
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import FrontEnd, Stages
from frontend_dsp.spotter.fixed_point import FixedPoint, Wide
from frontend_dsp.spotter.recipe import Recipe

_SAMPLES_AT_ONCE = 1 << 15


class SpotterFrontEnd(FrontEnd):
    """The firmware takes a frame all the way, so `energies` here returns its features."""

    def __init__(self, config: FrontEndConfig) -> None:
        super().__init__(config)
        self._fixed = FixedPoint(Recipe(config))
        # Pre-emphasis is done in integers, so each frame brings the sample before it.
        self._lookback = int(self._fixed.recipe.signal_emphasis > 0)
        start, size = self.framing.start - self._lookback, self.framing.size + self._lookback
        self.framing = dataclasses.replace(self.framing, start=start, size=size)

    def stages(self, audio: ArrayLike) -> Stages:
        fixed, recipe, samples = self._fixed, self._fixed.recipe, as_samples(audio)
        count = self.frame_count(len(samples))
        if count == 0:
            return super().stages(audio)
        frames = self.framing.cut(samples[None], self.framing.start, count)
        spectrum, energies = self._analyse(frames[0])
        log_mel = fixed.levels(energies)[:, : self.config.n_mels] * 2.0**fixed.level_exponent * recipe.level_gain
        return Stages(
            (np.ldexp(*spectrum) * recipe.spectrum_gain).astype(np.float32),
            np.ldexp(*energies)[:, : self.config.n_mels].astype(np.float32),
            log_mel.astype(np.float32),
            self.energies(frames)[0],
        )

    def emphasize(self, signal: Float32, previous: float = 0.0) -> Float32:
        return signal

    def energies(self, frames: Float32) -> Float32:
        fixed, (n_clips, n_frames, _) = self._fixed, frames.shape
        features = np.empty((n_clips * n_frames, self.config.n_mfcc), np.float32)
        at_once = max(1, _SAMPLES_AT_ONCE // self.config.n_fft)
        for first in range(0, len(features), at_once):
            rows = np.arange(first, min(first + at_once, len(features)))
            features[rows] = fixed.features(fixed.levels(self._analyse(frames[np.divmod(rows, n_frames)])[1]))
        return features.reshape(n_clips, n_frames, -1) * np.float32(fixed.recipe.output.unit)

    def energies_of(self, n_frames: int) -> Callable[[Float32], Float32]:
        return self.energies

    def coefficients(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        return np.ascontiguousarray(energies)

    def features_of(self, coefficients: Float32) -> Float32:
        return coefficients

    def _analyse(self, frames: Float32) -> tuple[Wide, Wide]:
        return self._fixed.analyse(np.pad(to_int16(frames).astype(np.int64), ((0, 0), (1 - self._lookback, 0))))
