"""From frames to band energies: the part of a front end that costs the most."""

import math

import numpy as np
import scipy

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.pruned_dft import PrunedDft, pruned_dft

# FFT input per pass; small enough that frames and spectrum stay in the CPU's cache.
_BLOCK_SAMPLES = 1 << 16
_WINDOWS_IN_A_RUN = 16
# Rows that are a power of two apart would compete for the same few cache lines.
_ROW_PADDING = 16


def used_bins(weights: Float32 | Float64) -> slice:
    used = np.flatnonzero(weights.any(axis=0))
    return slice(used[0], used[-1] + 1) if used.size else slice(0, 1)


class Filterbank:
    """A window, a DFT and the weights [bands, bins] of its bins."""

    def __init__(self, window: Float32, n_fft: int, weights: Float64, *, is_power: bool) -> None:
        self.window, self.n_fft, self.is_power = window, n_fft, is_power
        self.frames_at_once = max(1, _BLOCK_SAMPLES // n_fft)
        self.bins = used_bins(weights)
        self.weights = np.ascontiguousarray(weights[:, self.bins].T, np.float32)
        self.pruned = pruned_dft(len(window), n_fft, range(self.bins.start, self.bins.stop))
        if self.pruned:
            groups, _, parts = self.pruned.across.shape
            in_order, self.weights = self.weights, np.zeros((groups * parts // 2, len(weights)), np.float32)
            self.weights[self.pruned.places] = in_order
        else:
            self.rfft = scipy.fftpack.rfft  # scipy loads it on first use, which must not fall to live audio.


class _Fft:
    """fftpack's transform works in place, at half of scipy.fft's cost a call.

    It leaves out the two imaginary parts that are always 0. With a 0 on either side, each bin's magnitude is a pair's.
    """

    first_sample = 1

    def __init__(self, bank: Filterbank, rows: int) -> None:
        self.input = np.zeros((rows, 2 * (bank.n_fft // 2 + 1)), np.float32)
        self.bins = self.input.view(np.complex64)[:, bank.bins]
        self._rfft = bank.rfft
        self._signal = self.input[:, 1 : bank.n_fft + 1]

    def run(self) -> None:
        if (packed := self._rfft(self._signal, overwrite_x=True)) is not self._signal:
            self._signal[:] = packed


class _Products:
    first_sample = 0

    def __init__(self, dft: PrunedDft, rows: int) -> None:
        self._dft = dft
        (points, grid_rows), (groups, pair_size, parts) = dft.down.shape, dft.across.shape
        self._grids = np.zeros((rows, grid_rows, pair_size // 2), np.float32)
        between = np.empty((rows, groups * pair_size + _ROW_PADDING), np.float32)[:, :-_ROW_PADDING]
        self._by_frame = between.reshape(rows, points, -1)
        self._by_group = between.reshape(rows, groups, -1).transpose(1, 0, 2)
        output = np.empty((rows, groups, parts), np.float32)
        self._output = output.transpose(1, 0, 2)
        self.input, self.bins = self._grids.reshape(rows, -1), output.reshape(rows, -1).view(np.complex64)

    def run(self) -> None:
        np.matmul(self._dft.down, self._grids, self._by_frame)
        np.matmul(self._by_group, self._dft.across, self._output)


class Workspace:
    """Buffers, and views of them, for one shape of block. Making a view costs as much as computing on two frames."""

    def __init__(self, bank: Filterbank, n_clips: int, n_frames: int) -> None:
        self._bank = bank
        rows = n_clips * n_frames
        self._transform = _Products(bank.pruned, rows) if bank.pruned else _Fft(bank, rows)
        work, first = self._transform.input, self._transform.first_sample
        samples = slice(first, first + len(bank.window))
        self._frames = work.reshape(n_clips, n_frames, -1)[..., samples]
        # numpy multiplies long, unbroken runs twice as fast, so the window is repeated, with the zeros around it.
        windows = np.zeros_like(work[: math.gcd(rows, _WINDOWS_IN_A_RUN)])
        windows[:, samples] = bank.window
        self._windows, self._runs = windows.reshape(1, -1), work.reshape(-1, windows.size)
        self._spectrum = np.empty(self._transform.bins.shape, np.float32)
        self._rows = np.empty((rows, bank.weights.shape[1]), np.float32)
        self._energies = self._rows.reshape(n_clips, n_frames, -1)

    def energies(self, frames: Float32) -> Float32:
        """[clips, frames, bands], which the next call overwrites. Frames longer than the window are cut."""
        size = self._frames.shape[2]
        self._frames[:] = frames if frames.shape[2] == size else frames[..., :size]
        self._runs *= self._windows
        self._transform.run()
        spectrum = np.abs(self._transform.bins, self._spectrum)
        if self._bank.is_power:
            spectrum *= spectrum
        spectrum.dot(self._bank.weights, self._rows)
        return self._energies
