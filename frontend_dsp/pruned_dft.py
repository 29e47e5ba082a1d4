"""Some bins of a real DFT, as two matrix products. For a narrow range of bins, BLAS does that faster than an FFT.

A frame is read as a grid, sample n = a x columns + b. The first product is a DFT of n_fft / columns points down each
column. Bin k needs only point k mod that size, or its conjugate, so the bins fall into groups that share one cosine row
and one sine row; the second product takes each group's two rows to its bins.

Folding halves the second product. With phases counted from the frame's middle, a bin's real part needs only the sums of
the samples that mirror each other, and its imaginary part only their differences; either fills half the columns.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32

_COLUMNS = (16, 32, 64)
# Multiply-adds for each n log2 n of the FFT. At this many, AVX2 ties with scipy's FFT and AVX-512 is a third faster.
_MOST_WORK = 6


@dataclass(frozen=True)
class PrunedDft:
    down: Float32
    """[2 x groups, grid rows]"""
    across: Float32
    """[groups, 2 x columns, 2 x slots], to real and imaginary parts in turn."""
    places: NDArray[np.intp]
    """Where each wanted bin comes out, counted over all groups' slots."""
    folded_across: Float32
    """[2, groups, slots, columns], for the sums and the differences. The frame must fill its grid."""


@lru_cache(maxsize=16)
def pruned_dft(frame_size: int, n_fft: int, bins: range) -> PrunedDft | None:
    """None where an FFT would be as fast."""
    work = {
        columns: n_fft // columns * frame_size + 4 * columns * len(bins)
        for columns in _COLUMNS
        if n_fft % (2 * columns) == 0
    }
    if not work or min(work.values()) > _MOST_WORK * n_fft * math.log2(n_fft):
        return None
    columns = min(work, key=work.__getitem__)
    points, groups = n_fft // columns, n_fft // columns // 2
    rows = np.arange(-(-frame_size // columns))
    angles = 2 * np.pi * np.outer(np.arange(groups), rows) / points
    down = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    down[0, 1] = (-1.0) ** rows  # Point 0 has no sine, and the middle point takes its row.

    members: list[list[int]] = [[] for _ in range(groups)]
    for k in bins:
        members[min(k % points, -k % points) % groups].append(k)
    slots = max(map(len, members))
    across, places = np.zeros((groups, 2 * columns, slots), np.complex128), np.empty(len(bins), np.intp)
    for group, its_bins in enumerate(members):
        for slot, k in enumerate(its_bins):
            shares = {0: (1, 0), groups: (0, 1)}.get(k % points, (1, -1j if k % points == group else 1j))
            across[group, :, slot] = np.outer(shares, np.exp(-2j * np.pi * k * np.arange(columns) / n_fft)).ravel()
            places[k - bins.start] = group * slots + slot
    to_middle = np.zeros(groups * slots, np.complex128)
    to_middle[places] = np.exp(1j * np.pi * np.array(bins) * (frame_size - 1) / n_fft)
    halves = across.reshape(groups, 2, columns, slots)[:, :, : columns // 2].reshape(groups, columns, slots)
    folded = halves.transpose(0, 2, 1) * to_middle.reshape(groups, slots, 1)
    return PrunedDft(
        down.reshape(points, -1).astype(np.float32),
        across.astype(np.complex64).view(np.float32),
        places,
        np.ascontiguousarray([folded.real, folded.imag], np.float32),
    )
