"""The microfrontend over whole clips, each from a fresh state. `FrontEnd(config)` gives this class."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import INT16_FULL_SCALE, Float32, as_samples
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import FrontEnd, Stages
from frontend_dsp.micro.bands import Bands, DcNotch, pcm_samples
from frontend_dsp.micro.levels import CLIP_OUTPUTS, FEATURE_STEP, Levels, features_of

# Frames in one pass over a batch, which bounds the memory that its 64-bit steps take.
_FRAMES_AT_ONCE = 4096


class MicroFrontEnd(FrontEnd):
    """`emphasize` gives samples in int16 units, `energies` each band's amplitude, and `finish` all that has state."""

    frames_are_reusable = False

    def __init__(self, config: FrontEndConfig) -> None:
        super().__init__(config)
        self.bands = Bands(config)
        self.levels = Levels(config)

    @property
    def depends_on_clip(self) -> bool:
        return self.config.micro_output in CLIP_OUTPUTS

    def compute(self, clips: Float32) -> Float32:
        count = self.frame_count(clips.shape[1])
        features = np.zeros((len(clips), count, self.config.n_mels), np.float32)
        if count:
            at_once = max(1, _FRAMES_AT_ONCE // count)
            for first in range(0, len(clips), at_once):
                frames = self.framing.cut(self.emphasize(clips[first : first + at_once]), 0, count)
                features[first : first + at_once] = self.finish(self.energies(frames))
        return features

    def stages(self, audio: ArrayLike) -> Stages:
        """`mel` is the filterbank's root, before noise reduction; `log_mel` is the 16-bit output over 25.6."""
        config, clips = self.config, as_samples(audio)[None]
        count = self.frame_count(clips.shape[1])
        if count == 0:
            return super().stages(audio)
        frames = self.framing.cut(self.emphasize(clips), 0, count)[0].astype(np.int16)
        powers, shifts = self.bands.powers(frames)
        spectrum = (powers * (config.n_fft / INT16_FULL_SCALE / 2.0**shifts) ** 2).astype(np.float32)
        amplitudes = self.bands.of_powers(powers, shifts)
        outputs = self.levels.outputs(amplitudes, np.zeros(config.n_mels, np.int64))
        log_mel = (outputs * FEATURE_STEP).astype(np.float32)
        return Stages(spectrum, amplitudes.astype(np.float32), log_mel, features_of(config, outputs))

    def emphasize(self, signal: Float32, previous: float = 0.0) -> Float32:
        return filtered_samples(self.config, signal)

    def energies(self, frames: Float32) -> Float32:
        amplitudes = self.bands.amplitudes(frames.astype(np.int16).reshape(-1, frames.shape[2]))
        return amplitudes.astype(np.float32).reshape(*frames.shape[:2], -1)

    def energies_of(self, n_frames: int) -> Callable[[Float32], Float32]:
        return self.energies

    def finish(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        amplitudes = energies.swapaxes(0, 1).astype(np.int64, order="C")
        outputs = self.levels.outputs(amplitudes, np.zeros(amplitudes.shape[1:], np.int64))
        return np.ascontiguousarray(features_of(self.config, outputs.swapaxes(0, 1)))


def filtered_samples(config: FrontEndConfig, clips: Float32) -> Float32:
    """What is framed of one clip or several, in int16 units."""
    samples = pcm_samples(config, clips)
    if config.dc_notch is not None:
        for clip in np.atleast_2d(samples):
            clip[:] = DcNotch(config.dc_notch).push(clip)
    return samples.astype(np.float32)
