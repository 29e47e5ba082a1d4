"""The plan of `kws_real_fft.h`, and its fixed-point arithmetic."""

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.cmsis.integers import Int64

TWIDDLE_BITS = 15


class FftPlan:
    """Decimation in time, in place: a pass of radix 2 if one is needed, those of radix 4, then the odd primes."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.gain = 1 if size % 2 else 2
        """The samples in each complex point, which is also the factor on every bin."""
        self.points = size // self.gain
        factors = _prime_factors(self.points)
        twos = factors.count(2)
        self.odd_radices = factors[twos:]
        self.radices = [2] * (twos % 2) + [4] * (twos // 2) + self.odd_radices
        self.places = np.zeros(1, np.int64)
        """Where each point of the input is put."""
        for radix in self.radices:
            self.places = (self.places[:, None] + len(self.places) * np.arange(radix)).ravel()

        # Twiddle k, up to half a turn, is entry k + i entry (k + sine_offset). A quarter turn on, cos is -sin.
        self.sine_offset = size // 2 + 1 if size % 4 else size // 4
        angles = 2 * np.pi * np.arange(size // 2 + 1) / size
        self.twiddles: Float64 = np.concatenate([np.cos(angles[: self.sine_offset]), -np.sin(angles)]).round(15)
        one = 1 << TWIDDLE_BITS
        self.fixed_twiddles: Int64 = np.minimum(np.rint(self.twiddles * one), one - 1).astype(np.int64)

    def fixed_bins(self, frames: Int64) -> Int64:
        """Real and imaginary parts [2, n, size // 2 + 1] for `frames` [n, samples]."""
        n_frames = len(frames)
        padded = np.pad(frames, ((0, 0), (0, self.size - frames.shape[1])))
        values = np.zeros((2, n_frames, self.points), np.int64)
        values[: self.gain, :, self.places] = padded.reshape(n_frames, -1, self.gain).transpose(2, 0, 1)
        span = 1
        for radix in self.radices:
            combine = self._odd_pass if radix % 2 else self._even_pass
            parts = values.reshape(2, -1, radix, span).transpose(2, 0, 1, 3)
            values = np.stack(combine(parts, self.size // (radix * span)), axis=2).reshape(values.shape)
            span *= radix
        return self._untangled(values) if self.gain == 2 else values[..., : self.size // 2 + 1]

    def _even_pass(self, parts: Int64, stride: int) -> list[Int64]:
        if len(parts) == 2:
            return [parts[0] + parts[1], parts[0] - parts[1]]
        turns = stride * np.arange(parts.shape[-1])
        a, b, c, d = (np.where(j * turns, self._rotated(part, j * turns), part) for j, part in enumerate(parts))
        quarter_turned = np.stack([b[1] - d[1], d[0] - b[0]])
        return [a + c + b + d, a - c + quarter_turned, a + c - b - d, a - c - quarter_turned]

    def _odd_pass(self, parts: Int64, stride: int) -> list[Int64]:
        radix, span = len(parts), parts.shape[-1]
        return [
            sum((self._rotated(parts[j], j * turns % self.size) for j in range(1, radix)), parts[0])
            for turns in stride * np.arange(radix * span).reshape(radix, span)
        ]

    def _untangled(self, values: Int64) -> Int64:
        lower = np.arange(self.points // 2 + 1)
        a, b = values[..., lower], values[..., -lower % self.points]
        even = np.stack([a[0] + b[0], a[1] - b[1]])
        odd = self._rotated(np.stack([a[1] + b[1], b[0] - a[0]]), lower)
        bins = np.empty((*values.shape[:2], self.points + 1), np.int64)
        bins[..., self.points - lower] = np.stack([even[0] - odd[0], odd[1] - even[1]])
        bins[..., lower] = even + odd
        return bins

    def _rotated(self, values: Int64, turns: Int64) -> Int64:
        index = np.minimum(turns, self.size - turns)
        re = self.fixed_twiddles[index]
        im = self.fixed_twiddles[index + self.sine_offset] * np.where(index == turns, 1, -1)
        return np.stack([values[0] * re - values[1] * im, values[0] * im + values[1] * re]) >> TWIDDLE_BITS


def _prime_factors(number: int) -> list[int]:
    factors, factor = [], 2
    while number > 1:
        if number % factor:
            factor += 1
        else:
            factors.append(factor)
            number //= factor
    return factors
