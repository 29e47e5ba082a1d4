"""The one float32 implementation behind every preset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from numpy.typing import ArrayLike

from frontend_dsp.across_frames import across_frames
from frontend_dsp.arrays import Float32, as_samples
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.framing import Framing
from frontend_dsp.long_runs import is_long_run, long_run_energies
from frontend_dsp.number_formats import formatted_output, received_samples
from frontend_dsp.spectra import Filterbank, Workspace
from frontend_dsp.stateful import ChosenByConfig

LOG_FACTORS = {"natural": 1.0, "db": 10 / np.log(10), "log10": 1 / np.log(10), "log2": 1 / np.log(2)}
SMALLEST_LOG_ARGUMENT = float(np.finfo(np.float32).tiny)
# Below this a clip counts as silent and is not normalised, which would overflow.
SMALLEST_PEAK = 1e-12


@dataclass(frozen=True)
class Stages:
    """One clip on its way through a front end. Each is [frames, values], in the config's units."""

    spectrum: Float32
    """n_fft // 2 + 1 powers or magnitudes."""
    mel: Float32
    log_mel: Float32
    """What the DCT takes, so after `top_db`."""
    features: Float32


class FrontEnd(ChosenByConfig):
    """Audio in, features out. It keeps nothing between calls, so threads may share one.

    The work has two halves, so that a stream computes each frame once: `energies` depends on one frame
    alone, and `finish` may depend on the whole clip.
    """

    frames_are_reusable = True
    """Whether overlapping windows may share the result of `energies`."""

    def __init__(self, config: FrontEndConfig) -> None:
        self.config = config
        self.framing = Framing.of(config)
        self._fft_input_size = min(config.frame_size, config.n_fft)
        self._window = (tables.window_table(config)[: self._fft_input_size] * config.input_scale).astype(np.float32)
        self._log_offset = np.array(config.log_offset, np.float32)
        self._log_floor = np.array(max(config.log_floor, SMALLEST_LOG_ARGUMENT), np.float32)
        self._has_energy_column = config.n_dct > 0 and config.c0 != "dct"
        self.n_energies = config.n_mels + self._has_energy_column
        self._shapes_frames = bool(config.preemphasis) and config.preemphasis_scope == "frame"
        self._frames_stay_as_cut = not (config.remove_dc or self._shapes_frames or self._has_energy_column)

        bank = tables.mel_filterbank(config)
        if self._has_energy_column:
            bank = np.vstack([bank, np.full(bank.shape[1], float(config.c0 == "spectrum_energy"))])
        if config.spectrum_scale == "n_fft":
            bank = bank / config.n_fft
        self._bank = Filterbank(self._window, config.n_fft, bank, is_power=config.spectrum == "power")
        self._dct = np.ascontiguousarray(tables.cepstrum_table(config).T, np.float32) if config.n_dct else None

    @property
    def depends_on_clip(self) -> bool:
        """Whether a frame's features may depend on any other part of its clip, however far away."""
        config = self.config
        by_level = config.peak_normalize != "none" or config.top_db is not None or config.unit_range
        return by_level or config.wraps or (config.cmvn != "none" and config.cmvn_scope in ("clip", "all"))

    def frame_count(self, n_samples: int) -> int:
        return self.framing.count(n_samples)

    def clip(self, audio: ArrayLike) -> Float32:
        """Features [frames, coefficients] of mono `audio` at the config's rate."""
        return self.compute(as_samples(audio)[None])[0]

    def batch(self, clips: ArrayLike) -> Float32:
        """Features [clips, frames, coefficients] of equally long clips [clips, samples]."""
        return self.compute(as_samples(clips, ndim=2))

    def compute(self, clips: Float32) -> Float32:
        """`batch` for audio that has been checked already."""
        count = self.frame_count(clips.shape[1])
        if count == 0 or len(clips) == 0:
            return np.zeros((len(clips), count, self.config.n_features), np.float32)
        frames = self.framing.cut(self.emphasize(clips), self.framing.start, count)
        return self.finish(self.energies(frames), clips)

    def stages(self, audio: ArrayLike) -> Stages:
        """`clip`, with the values between its steps."""
        config = self.config
        clips = as_samples(audio)[None]
        count = self.frame_count(clips.shape[1])
        if count == 0:
            widths = (config.n_fft // 2 + 1, config.n_mels, config.n_mels, config.n_features)
            return Stages(*(np.zeros((0, width), np.float32) for width in widths))
        frames = self.framing.cut(self.emphasize(clips), self.framing.start, count)
        windowed = self._shape(self._without_dc(frames[0]))[:, : self._fft_input_size] * self._window
        spectrum = np.abs(scipy.fft.rfft(windowed, config.n_fft)) ** self.energy_exponents[0]
        if config.spectrum_scale == "n_fft":
            spectrum /= config.n_fft
        energies = self.energies(frames)
        gain = np.float32(1) if config.peak_normalize == "none" else self._peak_gains(clips)[0, 0, 0]
        mel = energies[0, :, : config.n_mels] * gain
        return Stages(spectrum * gain, mel, self._limit_range(self.log(mel)), self.finish(energies, clips)[0])

    def emphasize(self, signal: Float32, previous: float = 0.0) -> Float32:
        """Pre-emphasis along the last axis where it spans frames; `previous` is the sample before the first."""
        if previous:
            previous = float(self._as_received(np.array([previous], np.float32))[0])
        return self._preemphasized(self._as_received(signal), previous)

    def _as_received(self, signal: Float32) -> Float32:
        return received_samples(self.config, signal)

    def _preemphasized(self, signal: Float32, previous: float = 0.0) -> Float32:
        if not self.config.preemphasis or self.config.preemphasis_scope == "frame":
            return signal
        factor = np.float32(self.config.preemphasis)
        emphasized = signal.copy()
        emphasized[..., 1:] -= factor * signal[..., :-1]
        emphasized[..., :1] -= factor * (signal[..., -1:] if self.config.wraps else np.float32(previous))
        return emphasized

    def energies(self, frames: Float32) -> Float32:
        """Mel energies [clips, frames, n_energies]; a last column holds c0's energy where there is one."""
        if self._frames_stay_as_cut and is_long_run(self._bank, frames, self.framing.step):
            return long_run_energies(self._bank, frames, self.framing.step)
        n_clips, n_frames, _ = frames.shape
        energies = np.empty((n_clips, n_frames, self.n_energies), np.float32)
        rows = self._bank.frames_at_once
        frames_at_once, clips_at_once = min(rows, n_frames), max(1, rows // n_frames)
        workspaces: dict[tuple[int, ...], Workspace] = {}
        for clip in range(0, n_clips, clips_at_once):
            for frame in range(0, n_frames, frames_at_once):
                part = np.s_[clip : clip + clips_at_once, frame : frame + frames_at_once]
                block = frames[part]
                if block.shape not in workspaces:
                    workspaces[block.shape] = Workspace(self._bank, *block.shape[:2])
                energies[part] = self._block_energies(block, workspaces[block.shape])
        return energies

    def _block_energies(self, frames: Float32, workspace: Workspace) -> Float32:
        config = self.config
        frames = self._without_dc(frames)
        energies = workspace.energies(self._shape(frames))
        if self._has_energy_column and config.c0 == "frame_energy":
            energies[..., -1] = np.einsum("ctn,ctn->ct", frames, frames) * np.float32(config.input_scale**2)
        return energies

    def energies_of(self, n_frames: int) -> Callable[[Float32], Float32]:
        """`energies` for one thread's blocks of [1, n_frames, size], with buffers that each call overwrites."""
        return partial(self._block_energies, workspace=Workspace(self._bank, 1, n_frames))

    def _without_dc(self, frames: Float32) -> Float32:
        return frames - frames.mean(axis=-1, keepdims=True) if self.config.remove_dc else frames

    def _shape(self, frames: Float32) -> Float32:
        """Pre-emphasis, where it is applied to each frame on its own."""
        if not self._shapes_frames:
            return frames
        delayed = np.concatenate([frames[..., :1], frames[..., :-1]], axis=-1)
        return frames - np.float32(self.config.preemphasis) * delayed

    def finish(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        """Features from the energies of whole clips. Peak normalisation needs the `clips` themselves."""
        return self.features_of(self.coefficients(energies, clips))

    def features_of(self, coefficients: Float32) -> Float32:
        """The end of `finish`: deltas, normalisation and the `output_` keys."""
        return formatted_output(self.config, across_frames(self.config, coefficients))

    def coefficients(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        """The start of `finish`: [clips, frames, n_mfcc]."""
        config = self.config
        if config.peak_normalize != "none":
            assert clips is not None
            energies = energies * self._peak_gains(clips)
        logs = self.log(energies)
        log_mel = self._limit_range(logs[..., : config.n_mels])
        if self._dct is None:
            return log_mel
        features = log_mel @ self._dct
        if self._has_energy_column:
            features[..., 0] = logs[..., -1]
        return features

    def log(self, energies: Float32) -> Float32:
        config = self.config
        if config.log == "none":
            return energies
        logs = energies + self._log_offset
        np.maximum(logs, self._log_floor, out=logs)
        np.log(logs, out=logs)
        if config.log != "natural":
            logs *= np.float32(LOG_FACTORS[config.log])
        return logs

    @property
    def energy_exponents(self) -> Float32:
        """[n_energies]: the power of the audio's gain by which each energy grows."""
        exponents = np.full(self.n_energies, 2 if self.config.spectrum == "power" else 1, np.float32)
        if self._has_energy_column and self.config.c0 == "frame_energy":
            exponents[-1] = 2
        return exponents

    def _limit_range(self, log_mel: Float32) -> Float32:
        if (limit := self.config.log_mel_limit) is not None:
            log_mel = np.clip(log_mel, np.float32(-limit), np.float32(limit))
        if self.config.top_db is None:
            return log_mel
        return np.maximum(log_mel, log_mel.max(axis=(-2, -1), keepdims=True) - np.float32(self.config.top_db))

    def _peak_gains(self, clips: Float32) -> Float32:
        return clip_peaks(self._as_received(clips), self.config.peak_normalize)[:, None, None] ** -self.energy_exponents


def clip_peaks(clips: Float32, how: str) -> Float32:
    """[clips]: what `peak_normalize` divides each by."""
    peaks = np.abs(clips.max(axis=-1))
    if how == "abs":
        peaks = np.maximum(peaks, np.abs(clips.min(axis=-1)))
    return np.where(peaks > SMALLEST_PEAK, peaks, np.float32(1))
