"""A front end that keeps a config's conventions and rounds as the board does."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float32, as_samples, to_int16
from frontend_dsp.board.arithmetic import Analysis, Arithmetic, window_rows
from frontend_dsp.board.caveats import FIXED_POINT_DTYPES, refusals
from frontend_dsp.board.fixed_point import FixedPointArithmetic
from frontend_dsp.board.lookup_tables import board_dct
from frontend_dsp.board.short_float import ShortFloatArithmetic
from frontend_dsp.cmsis.front_end import CmsisFrontEnd
from frontend_dsp.cmsis.limits import CMSIS_DTYPES
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.frontend import FrontEnd, Stages, clip_peaks
from frontend_dsp.spotter.front_end import SpotterFrontEnd
from frontend_dsp.spotter.limits import SPOTTER_DTYPE

# Values in the largest array of one pass; small enough to stay in the CPU's cache.
_BLOCK_VALUES = 1 << 16


def board_front_end(config: FrontEndConfig, *, tables: Mapping[str, ArrayLike] | None = None) -> FrontEnd:
    """`config` computed in its `dtype`, in the same units as `FrontEnd(config)`. See `board_caveats` too.

    `tables` holds any of the arrays that DSP_LUTGen.py wrote for this config, by the SDK's names: WindowLUT,
    FFTTwiddles, RFFTTwiddles, MelFBCoeff with MelFBSparsity, and DCTTwiddles. The rest are generated.
    """
    if problems := refusals(config):
        raise ConfigError(*problems)
    if config.dtype not in ("float32", SPOTTER_DTYPE, *CMSIS_DTYPES):
        return BoardFrontEnd(config, tables or {})
    if tables:
        raise ConfigError(f"{config.dtype} is computed with the host's own tables; supply none, or set another dtype")
    if config.dtype == SPOTTER_DTYPE:
        return SpotterFrontEnd(config)
    return FrontEnd(config) if config.dtype == "float32" else CmsisFrontEnd(config)


class BoardFrontEnd(FrontEnd):
    """The board's logarithm works on its own integers, so `energies` here returns log-mel values already."""

    def __init__(self, config: FrontEndConfig, supplied_tables: Mapping[str, ArrayLike]) -> None:
        super().__init__(config)
        self._is_fixed_point = config.dtype in FIXED_POINT_DTYPES
        kind = FixedPointArithmetic if self._is_fixed_point else ShortFloatArithmetic
        self._arithmetic: Arithmetic = kind(config, supplied_tables)

        self._windowed = slice(None)
        if self._is_fixed_point and config.window_position == "center":
            # A frame's shift depends on all of its n_fft samples, not only on those under the window.
            self._windowed = window_rows(config)
            start = self.framing.start - self._windowed.start
            self.framing = dataclasses.replace(self.framing, start=start, size=config.n_fft)
        # The shift also depends on the last sample of the frame before, which an overlapping frame holds anyway.
        looks_back = self._is_fixed_point and self.framing.step >= self.framing.size
        self.frames_are_reusable = not looks_back and config.peak_normalize == "none"

        n_weights = int(tables.SparseBank.of(tables.mel_filterbank(config)).counts.sum())
        self._frames_at_once = max(1, _BLOCK_VALUES // max(config.n_fft, n_weights))
        self._row_scales = _row_scales(config) if config.n_dct else None

    def compute(self, clips: Float32) -> Float32:
        if self.frame_count(clips.shape[1]) == 0 or len(clips) == 0:
            return super().compute(clips)
        return self.finish(self.energies(self._frames(clips)))

    def stages(self, audio: ArrayLike) -> Stages:
        clips = as_samples(audio)[None]
        if self.frame_count(clips.shape[1]) == 0:
            return super().stages(audio)
        frames = self._frames(clips)
        spectrum, mel, log_mel = (np.hstack(parts).T for parts in zip(*self._analyses(frames), strict=True))
        features = self.finish(self._with_c0(log_mel[None], frames))[0]
        return Stages(spectrum, mel, self._limit_range(log_mel), features)

    def energies(self, frames: Float32) -> Float32:
        log_mel = np.hstack([analysis.log_mel for analysis in self._analyses(frames)]).T
        return self._with_c0(log_mel.reshape(*frames.shape[:2], -1), frames)

    def energies_of(self, n_frames: int) -> Callable[[Float32], Float32]:
        return self.energies

    def coefficients(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        config = self.config
        log_mel = self._limit_range(energies[..., : config.n_mels])
        if self._row_scales is None:
            return np.ascontiguousarray(log_mel)
        rows = log_mel.reshape(-1, config.n_mels)
        features = np.empty((len(rows), config.n_mfcc), np.float32)
        at_once = max(1, 4 * _BLOCK_VALUES // (config.n_mels * config.n_mfcc))
        for first in range(0, len(rows), at_once):
            columns = np.ascontiguousarray(rows[first : first + at_once].T)
            features[first : first + at_once] = self._arithmetic.cepstrum(columns).T * self._row_scales
        if self._has_energy_column:
            features[:, 0] = energies[..., -1].ravel()
        return features.reshape(*energies.shape[:-1], config.n_mfcc)

    def _as_received(self, signal: Float32) -> Float32:
        """A fixed-point board has 16-bit samples to start from."""
        signal = super()._as_received(signal)
        return as_samples(to_int16(signal), ndim=signal.ndim) if self._is_fixed_point else signal

    def _frames(self, clips: Float32) -> Float32:
        signal = self._as_received(clips)
        if self.config.peak_normalize != "none":
            signal = signal / clip_peaks(signal, self.config.peak_normalize)[:, None]
        return self.framing.cut(self._preemphasized(signal), self.framing.start, self.frame_count(clips.shape[1]))

    def _analyses(self, frames: Float32) -> Iterator[Analysis]:
        n_clips, n_frames, _ = frames.shape
        for first in range(0, n_clips * n_frames, self._frames_at_once):
            clip, frame = np.divmod(np.arange(first, min(first + self._frames_at_once, n_clips * n_frames)), n_frames)
            block = frames[clip, frame]
            shaped = self._shape(self._without_dc(block[:, self._windowed]))[:, : self.config.n_fft]
            before = np.where(frame > 0, np.abs(frames[clip, frame - 1, -1]), 0)
            peaks = np.maximum.reduce([np.abs(block).max(axis=1), np.abs(shaped).max(axis=1), before])
            yield self._arithmetic.analyse(np.ascontiguousarray(shaped.T), peaks)

    def _with_c0(self, log_mel: Float32, frames: Float32) -> Float32:
        if not self._has_energy_column:
            return log_mel
        return np.concatenate([log_mel, self.log(super().energies(frames[..., self._windowed])[..., -1:])], axis=-1)


def _row_scales(config: FrontEndConfig) -> Float32:
    """[n_mfcc]: from the output of the board's DCT to the config's units."""
    plain = board_dct(config)[tables.kept_rows(config)]
    squares = np.sum(plain * plain, axis=1)
    return (np.sum(tables.cepstrum_table(config) * plain, axis=1) / np.where(squares, squares, 1)).astype(np.float32)
