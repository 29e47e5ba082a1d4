"""Band energies of a long run of overlapping frames, by the folded form of the pruned DFT.

Here each frame is a column of every buffer, so samples and bins can be taken in any order at full speed. Turning the
audio into columns is the dear step. It is done once for each hop: a frame's later hops are the next columns.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from frontend_dsp.arrays import Float32
from frontend_dsp.spectra import Filterbank, used_bins

# Hops in a block, whose buffers stay in the CPU's cache.
_WIDTH = 96
# Fewer frames do not repay the making of the buffers.
_FEWEST_FRAMES = 1000
_MOST_HOPS_IN_A_FRAME = 8
_BANDS_IN_A_PRODUCT = 16
_FLOATS_IN_A_CACHE_LINE = 16


def is_long_run(bank: Filterbank, frames: Float32, step: int) -> bool:
    """Whether `long_run_energies` can take `frames` [clips, frames, size], and would gain by it."""
    _, n_frames, size = frames.shape
    if n_frames < _FEWEST_FRAMES or not bank.pruned or size != len(bank.window):
        return False
    overlap = frames.strides[1] == step * frames.strides[2]
    columns = bank.pruned.folded_across.shape[3]
    return overlap and step % columns == size % step == 0 and size // step <= _MOST_HOPS_IN_A_FRAME


def long_run_energies(bank: Filterbank, frames: Float32, step: int) -> Float32:
    """[clips, frames, bands]"""
    assert bank.pruned
    down, across = bank.pruned.down, bank.pruned.folded_across
    (n_clips, n_frames, size), (_, groups, slots, columns) = frames.shape, across.shape
    hops, half_hop = size // step, step // 2 * _WIDTH
    at_once = _WIDTH - hops + 1  # The columns after these lack their later hops, and are not used.

    clip_stride, hop_stride, stride = frames.strides
    by_hop = as_strided(
        frames,
        (n_clips, step // columns, columns, n_frames + hops - 1),
        (clip_stride, columns * stride, stride, hop_stride),
        writeable=False,
    )
    flat = _aligned_zeros(2, half_hop + _FLOATS_IN_A_CACHE_LINE)
    left, right = flat[:, :half_hop].reshape(2, -1, columns // 2, _WIDTH)
    windows, halves = _aligned_zeros(2, 2, hops, half_hop)
    windows.reshape(size, _WIDTH)[:] = np.reshape(_mirrored(bank.window.reshape(-1, columns)), (size, 1))
    folds = _aligned_zeros(2, size // columns, columns // 2 * _WIDTH)
    windowings = [
        (flat[side, shift : shift + half_hop], windows[side, hop], halves[side, hop])
        for hop in range(hops)
        for side, shift in enumerate((hop, hops - 1 - hop))
    ]
    sums, differences = folds.reshape(halves.shape)
    between = _aligned_zeros(2, len(down), folds.shape[2])
    # Slot by slot the bins rise, so a few neighbouring bands need only a short stretch of them.
    parts = _aligned_zeros(2, slots * groups, _WIDTH)
    pairs = between.reshape(2, groups, columns, _WIDTH)
    by_group = parts.reshape(2, slots, groups, _WIDTH).transpose(0, 2, 1, 3)
    spectrum, weights = parts[0], bank.weights.reshape(groups, slots, -1).T.reshape(-1, slots * groups)
    bands, weighings = _aligned_zeros(len(weights), _WIDTH), []
    for band in range(0, len(weights), _BANDS_IN_A_PRODUCT):
        some = slice(band, band + _BANDS_IN_A_PRODUCT)
        used = used_bins(weights[some])
        weighings.append((weights[some, used].copy(), spectrum[used], bands[some]))

    energies = np.empty((n_clips, n_frames, len(weights)), np.float32)
    for (lefts, rights), result in zip(map(_mirrored, by_hop), energies, strict=True):
        for first in (*range(0, n_frames - at_once, at_once), n_frames - at_once):
            left[:], right[:] = lefts[..., first : first + _WIDTH], rights[..., first : first + _WIDTH]
            for operands in windowings:
                np.multiply(*operands)
            np.add(halves[0], halves[1], sums)
            np.subtract(halves[0], halves[1], differences)
            np.matmul(down, folds, between)
            np.matmul(across, pairs, by_group)
            np.square(parts, parts)
            spectrum += parts[1]
            if not bank.is_power:
                np.sqrt(spectrum, spectrum)
            for operands in weighings:
                np.dot(*operands)
            result[first : first + at_once] = bands[:, :at_once].T
    return energies


def _mirrored(grid: Float32) -> tuple[Float32, Float32]:
    """The left half of [rows, columns, ...], and the samples that lie as far from its other end."""
    half = grid.shape[1] // 2
    return grid[:, :half], grid[::-1, : half - 1 : -1]


def _aligned_zeros(*shape: int) -> Float32:
    """They start on a cache line, which numpy's own need not."""
    spare = np.zeros(math.prod(shape) + _FLOATS_IN_A_CACHE_LINE, np.float32)
    first = -(spare.ctypes.data // spare.itemsize) % _FLOATS_IN_A_CACHE_LINE
    return spare[first : first + math.prod(shape)].reshape(shape)
