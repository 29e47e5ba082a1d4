"""From samples to each band's amplitude: the DC notch, the window, the FFT, the filterbank and its root."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, Float64, to_int16
from frontend_dsp.cmsis import fft as cmsis_fft
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.micro import tables
from frontend_dsp.micro.fft import real_fft
from frontend_dsp.micro.tables import Int64
from frontend_dsp.number_formats import received_samples

Int16 = NDArray[np.int16]

# Few enough to stay in the CPU's cache, and for BLAS to keep to one thread.
_SAMPLES_AT_ONCE = 1 << 13
_SHIFT_FOR_PEAK = (15 - np.frexp(np.arange(1 << 15))[1]).astype(np.int16)


def pcm_samples(config: FrontEndConfig, signal: Float32) -> Int16:
    """The 16-bit samples that the microfrontend is handed."""
    signal = received_samples(config, signal)
    return to_int16(signal if config.input_scale == 1 else signal * np.float32(config.input_scale))


class DcNotch:
    """MLTK's filter, for one stream. It rounds what it feeds back, so it runs sample by sample."""

    def __init__(self, coefficient: float) -> None:
        self._feedback = _feedback_table(int(np.float32(coefficient) * 32768))
        self._last_sample = self._fed_back = 0

    def push(self, samples: Int16) -> Int16:
        if not len(samples):
            return samples
        steps = np.diff(samples, prepend=np.int16(self._last_sample))
        feedback, latest = self._feedback, self._fed_back
        fed_back = [latest, *[latest := feedback[latest + step] for step in steps.tolist()]]
        self._last_sample, self._fed_back = int(samples[-1]), latest
        return steps + np.fromiter(fed_back, np.int16, len(steps))


@lru_cache(maxsize=4)
def _feedback_table(coefficient: int) -> list[int]:
    """By output. As a list counts negative indices from its end, a sum past 16 bits wraps by itself."""
    outputs = np.arange(1 << 16).astype(np.int16).astype(np.int64)
    return ((coefficient * outputs + (1 << 14)) >> 15).tolist()


class Bands:
    """The part of the microfrontend that depends on one frame alone."""

    def __init__(self, config: FrontEndConfig) -> None:
        self._n_fft = config.n_fft
        self._takes_cmsis_fft = config.micro_fft == "cmsis"
        self._window = tables.window(config.frame_size, config.table_precision)
        self._bank = tables.filterbank(
            config.n_fft, config.filterbank_rate, config.n_mels, config.fmin, config.fmax, config.table_precision
        )
        self._at_once = max(1, _SAMPLES_AT_ONCE // config.n_fft)

    def amplitudes(self, frames: Int16) -> Int64:
        """[n, bands] of frames [n, size]."""
        if len(frames) <= self._at_once:
            return self.of_powers(*self._block_powers(frames))
        amplitudes = np.empty((len(frames), self._bank.shape[1]), np.int64)
        for first in range(0, len(frames), self._at_once):
            block = slice(first, first + self._at_once)
            amplitudes[block] = self.of_powers(*self._block_powers(frames[block]))
        return amplitudes

    def powers(self, frames: Int16) -> tuple[Float64, Int16]:
        """Each bin's power [n, bins], and the shift [n, 1] that brought each frame up to full scale for the FFT."""
        blocks = (frames[first : first + self._at_once] for first in range(0, len(frames), self._at_once))
        powers, shifts = zip(*map(self._block_powers, blocks), strict=True)
        return np.concatenate(powers), np.concatenate(shifts)

    def _block_powers(self, frames: Int16) -> tuple[Float64, Int16]:
        windowed = np.zeros((len(frames), self._n_fft), np.int16)
        windowed[:, : len(self._window)] = frames * self._window >> tables.WINDOW_BITS
        # As in C, -32768 has no magnitude in 16 bits, and is passed over.
        shifts = _SHIFT_FOR_PEAK.take(np.maximum.reduce(np.abs(windowed), 1, keepdims=True), mode="clip")
        windowed <<= shifts
        if self._takes_cmsis_fft:
            return np.square(cmsis_fft.real_fft(windowed.astype(np.int64), 15), dtype=np.float64).sum(axis=0), shifts
        parts = np.square(real_fft(windowed).view(np.float64))
        return parts[:, ::2] + parts[:, 1::2], shifts

    def of_powers(self, powers: Float64, shifts: Int16) -> Int64:
        energies = np.dot(powers, self._bank)
        roots = np.rint(np.sqrt(energies))
        # The root of a 32-bit number is kept in 16 bits.
        np.minimum(roots, 0xFFFF, out=roots, where=energies < 2.0**32)
        return roots.astype(np.int64) >> shifts
