"""A config computed as arm_mfcc_q15 or arm_mfcc_q31 computes it. `board_front_end(config)` gives this class."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float32, as_samples
from frontend_dsp.cmsis.fft import real_fft
from frontend_dsp.cmsis.integers import (
    LN2,
    LOG_BITS,
    Int64,
    bit_length,
    logarithm,
    saturated,
    scaled,
    square_root,
    to_fixed,
    wrapped,
)
from frontend_dsp.cmsis.limits import CMSIS_DTYPES, LOG_OFFSET, OUTPUT_BITS
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import FrontEnd, Stages

_SAMPLES_AT_ONCE = 1 << 15
# A band's sum is cut to this format, which its logarithm then reads as Q31.
_MEL_BITS = 19


class CmsisFrontEnd(FrontEnd):
    """The kernel takes a frame all the way, so `energies` here returns its coefficients, in the config's units."""

    def __init__(self, config: FrontEndConfig) -> None:
        super().__init__(config)
        self._bits = bits = CMSIS_DTYPES[config.dtype]
        self._output_bits = OUTPUT_BITS[config.dtype]
        spare = config.n_fft - self._fft_input_size
        before = spare // 2 if config.window_position == "center" else 0
        self._padding = (before, spare - before)
        self._fixed_window = to_fixed(np.pad(tables.window_table(config)[: config.n_fft], self._padding), bits)
        self._sparse_bank = tables.SparseBank.of(tables.mel_filterbank(config))
        self._weights, self._bins = to_fixed(self._sparse_bank.weights, bits), self._sparse_bank.bins
        if config.n_dct:
            self._fixed_dct = to_fixed(tables.scaled_dct(config)[tables.kept_rows(config)].T, bits)
            self._row_gains = tables.row_gains(config)

    def stages(self, audio: ArrayLike) -> Stages:
        config, clips = self.config, as_samples(audio)[None]
        count = self.frame_count(clips.shape[1])
        if count == 0:
            return super().stages(audio)
        magnitudes, peaks = self._spectra(self.framing.cut(self.emphasize(clips), self.framing.start, count)[0])
        spectrum = magnitudes * (peaks * (config.n_fft / 2.0 ** (2 * self._bits - 1)))
        log_mel = (self._log_mel(magnitudes, peaks) / 2**self._output_bits).astype(np.float32)
        return Stages(spectrum.astype(np.float32), np.exp(log_mel), log_mel, self.compute(clips)[0])

    def energies(self, frames: Float32) -> Float32:
        n_clips, n_frames, _ = frames.shape
        rows = np.empty((n_clips * n_frames, self.config.n_mfcc), np.float32)
        at_once = max(1, _SAMPLES_AT_ONCE // self.config.n_fft)
        for first in range(0, len(rows), at_once):
            block = frames[np.divmod(np.arange(first, min(first + at_once, len(rows))), n_frames)]
            rows[first : first + at_once] = self._cepstrum(self._log_mel(*self._spectra(block)))
        return rows.reshape(n_clips, n_frames, -1)

    def energies_of(self, n_frames: int) -> Callable[[Float32], Float32]:
        return self.energies

    def coefficients(self, energies: Float32, clips: Float32 | None = None) -> Float32:
        return energies

    def _spectra(self, frames: Float32) -> tuple[Int64, Int64]:
        """The magnitudes [n, bins] of frames that were each brought to full scale, and their peaks [n, 1] before."""
        bits, top = self._bits, (1 << self._bits) - 1
        shaped = self._shape(self._without_dc(frames))[:, : self._fft_input_size]
        samples = np.pad(to_fixed(shaped * np.float64(self.config.input_scale), bits), ((0, 0), self._padding))
        peaks = np.minimum(np.abs(samples).max(axis=1, keepdims=True), top)
        peaks[peaks == 0] = top
        gains = (top << bits) // peaks
        shifts = bit_length(gains >> bits)
        samples = np.where(peaks == top, samples, scaled(samples, gains >> shifts, shifts, bits))
        squares = real_fft(scaled(samples, self._fixed_window, 0, bits), bits) ** 2
        if bits == 15:
            return square_root(squares.sum(axis=0) >> 1) >> 16, peaks
        return square_root((squares >> 33).sum(axis=0)), peaks

    def _log_mel(self, magnitudes: Int64, peaks: Int64) -> Int64:
        bits, bank = self._bits, self._sparse_bank
        dropped = 0 if bits == 15 else 14
        sum_bits = 2 * bits - 1 - dropped
        running = np.pad(np.cumsum(magnitudes[:, self._bins] * self._weights >> dropped, axis=1), ((0, 0), (1, 0)))
        sums = running[:, bank.offsets + bank.counts] - running[:, bank.offsets] + round(LOG_OFFSET * 2**sum_bits)
        mel = sums >> (sum_bits - _MEL_BITS)
        mel = np.where(peaks == (1 << bits) - 1, mel, scaled(mel, peaks << (31 - bits), 0, 31))
        lost_bits = self.config.n_fft.bit_length() - 1 + 31 - _MEL_BITS
        return (logarithm(np.maximum(mel, 0)) + lost_bits * LN2) >> (LOG_BITS - self._output_bits)

    def _cepstrum(self, log_mel: Int64) -> np.ndarray:
        if not self.config.n_dct:
            return log_mel / 2**self._output_bits
        sums = log_mel @ self._fixed_dct >> self._bits
        outputs = saturated(sums, 15) if self._bits == 15 else wrapped(sums, 31)
        return outputs / 2**self._output_bits * self._row_gains
