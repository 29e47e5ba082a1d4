"""Sample-rate conversion that holds nothing back, for audio that is judged as it comes.

Each output is a Kaiser-windowed sinc over the input before its own time. So the audio comes out late by half the
filter, and no output has to wait for a later block.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.framing import strided_rows
from frontend_dsp.resampling import check_rate

# In samples of the lower of the two rates: 2 ms at 16 kHz.
_HALF_FILTER = 32
# As a share of the lower Nyquist frequency. soxr's filter is 6 dB down there too, so the highest bands match its own.
_CUTOFF = 0.955
_KAISER_BETA = 6.5
_OUTPUTS_IN_A_ROW = 16
_MOST_WEIGHTS = 1 << 18
_POLYNOMIAL_TERMS = 8
# Samples copied for one product; they stay in the CPU's cache.
_COPIED_AT_ONCE = 1 << 16
_SAMPLE_BYTES = 4


class _Lowpass:
    """For `up` outputs from every `down` inputs. Output j lies at input j x down / up."""

    def __init__(self, up: int, down: int) -> None:
        self.up, self.down = up, down
        self.delay = max(_HALF_FILTER, -(-_HALF_FILTER * up // down))
        """In outputs."""
        self.reach = -(-2 * self.delay * down // up)
        """In inputs."""

    def weights(self, ages: Float64) -> Float64:
        """Of inputs that lie `ages` input samples before an output."""
        half, band = self.delay * self.down / self.up, _CUTOFF * min(1, self.up / self.down)
        inside = np.maximum(0, 1 - (ages / half - 1) ** 2)
        # Less its pedestal, the window has no step at its ends, which no polynomial could follow.
        window = (np.i0(_KAISER_BETA * np.sqrt(inside)) - 1) / (np.i0(_KAISER_BETA) - 1)
        return band * np.sinc(band * (ages - half)) * window


class _Polyphase:
    """A row of outputs is a stretch of input times a matrix. The matrices repeat after `period` outputs."""

    def __init__(self, lowpass: _Lowpass) -> None:
        self.lowpass = lowpass
        up, down = lowpass.up, lowpass.down
        self.period = math.lcm(up, _OUTPUTS_IN_A_ROW)
        self._rows, self._inputs = self.period // _OUTPUTS_IN_A_ROW, self.period * down // up
        # Stretches start at even steps, which fall behind the outputs; so the last one needs the most samples.
        self._step = _OUTPUTS_IN_A_ROW * down // up
        self._width = lowpass.reach + self._inputs - (self._rows - 1) * self._step
        self.n_weights = self.period * self._width
        self.padding = np.zeros(self._inputs, np.float32)

    @cached_property
    def _matrices(self) -> Float32:
        """[rows of a period, width, outputs in a row]"""
        lowpass = self.lowpass
        times = np.arange(self.period).reshape(self._rows, 1, -1) * lowpass.down / lowpass.up
        taps = np.arange(self._rows)[:, None] * self._step + np.arange(self._width) - lowpass.reach
        return lowpass.weights(times - taps[..., None]).astype(np.float32)

    def anchor(self, output: int) -> int:
        return output // self.period * self._inputs

    def outputs(self, signal: Float32, first: int, count: int) -> Float32:
        first %= self.period
        stop = first + count
        periods, step, inputs = -(-stop // self.period), self._step * _SAMPLE_BYTES, self._inputs * _SAMPLE_BYTES
        stretches: Float32 = np.ndarray(
            (self._rows, periods, self._width), np.float32, signal, 0, (step, inputs, _SAMPLE_BYTES)
        )
        if self._rows == 1 and periods * self._width <= _COPIED_AT_ONCE:  # A live block, at half the overhead.
            return stretches[0].dot(self._matrices[0]).ravel()[first:stop]
        result = np.empty((periods, self._rows, _OUTPUTS_IN_A_ROW), np.float32)
        by_row = result.transpose(1, 0, 2)
        if self._inputs >= self._width:
            np.matmul(stretches, self._matrices, by_row)
        else:  # BLAS cannot read stretches that overlap.
            at_once = max(1, _COPIED_AT_ONCE // (self._rows * self._width))
            for at in range(0, periods, at_once):
                np.matmul(stretches[:, at : at + at_once].copy(), self._matrices, by_row[:, at : at + at_once])
        return result.ravel()[first:stop]


class _Farrow:
    """For rates whose period is too long to store: each weight is a polynomial in the output's time between inputs."""

    padding = np.zeros(0, np.float32)

    def __init__(self, lowpass: _Lowpass) -> None:
        self.lowpass = lowpass
        nodes = np.cos(np.linspace(0, np.pi, _POLYNOMIAL_TERMS)) / 2
        weights = lowpass.weights(nodes[:, None] + 0.5 + np.arange(lowpass.reach, -1, -1))
        self._terms = np.linalg.solve(np.vander(nodes), weights).astype(np.float32)

    def anchor(self, output: int) -> int:
        return output * self.lowpass.down // self.lowpass.up

    def outputs(self, signal: Float32, first: int, count: int) -> Float32:
        up, down, width = self.lowpass.up, self.lowpass.down, self._terms.shape[1]
        starts, between = np.divmod(np.arange(count, dtype=np.int64) * down + first * down % up, up)
        stretches, at_once = strided_rows(signal, len(signal) - width + 1, width, 1), max(1, _COPIED_AT_ONCE // width)
        terms = np.hstack([self._terms @ stretches[starts[at : at + at_once]].T for at in range(0, count, at_once)])
        return np.polyval(terms, (between / up - 0.5).astype(np.float32)).astype(np.float32, copy=False)


@lru_cache(maxsize=16)
def _converter(from_rate: int, to_rate: int) -> _Polyphase | _Farrow:
    """Its `outputs` takes the input from `reach` samples before the `anchor` of the first, and then its `padding`."""
    common = math.gcd(from_rate, to_rate)
    lowpass = _Lowpass(to_rate // common, from_rate // common)
    polyphase = _Polyphase(lowpass)
    return polyphase if polyphase.n_weights <= _MOST_WEIGHTS else _Farrow(lowpass)


class CausalResampler:
    """Converts one mono stream. After n samples it has given floor(n x to_rate / from_rate), late by `delay`."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        check_rate(from_rate)
        self._converter = None if from_rate == to_rate else _converter(from_rate, to_rate)
        self.delay = self._converter.lowpass.delay if self._converter else 0
        """In output samples."""
        self._taken: int
        self._given: int
        self._kept: Float32
        self._start()

    def push(self, samples: Float32) -> Float32:
        if (converter := self._converter) is None:
            return samples
        lowpass, first = converter.lowpass, self._given
        self._taken += len(samples)
        self._given = self._taken * lowpass.up // lowpass.down
        signal = np.concatenate([self._kept, samples, converter.padding], dtype=np.float32)
        end = len(signal) - len(converter.padding)
        self._kept = signal[end - (self._taken - converter.anchor(self._given)) - lowpass.reach : end]
        return converter.outputs(signal, first, self._given - first) if self._given > first else signal[:0]

    def finish(self) -> Float32:
        """Start afresh. No sample is owed: the last `delay` of the sound would lie past the stream's end."""
        self._start()
        return self._kept[:0]

    def _start(self) -> None:
        self._taken = self._given = 0
        self._kept = np.zeros(self._converter.lowpass.reach if self._converter else 0, np.float32)
