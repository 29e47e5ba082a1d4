"""Where frames lie in a signal."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from frontend_dsp.arrays import Float32
from frontend_dsp.config.settings import FrontEndConfig


@dataclass(frozen=True)
class Framing:
    """Frame t windows the samples from `start + t * step` on, `size` of them; `start` may be negative."""

    start: int
    size: int
    step: int
    reach: int
    """Samples of the padded signal that one frame needs, windowed or not."""
    margin: int
    """Samples of padding before and after the signal."""
    padding: str

    @classmethod
    def of(cls, config: FrontEndConfig) -> "Framing":
        reach = config.n_fft if config.window_position == "center" else config.frame_size
        margin = config.n_fft // 2 if config.padding.startswith("center") else 0
        start = (reach - config.frame_size) // 2 - margin + config.frame_offset
        if config.padding == "overrun":
            reach = config.frame_size
        elif config.padding == "drop_last":
            reach += config.frame_step
        return cls(start, config.frame_size, config.frame_step, reach, margin, config.padding)

    @property
    def overhang(self) -> int:
        """No frame passes either end of a clip by more samples than this, a partial last one apart."""
        return max(self.margin, -self.start, self.start + self.size + 2 * self.margin - self.reach)

    def count(self, n_samples: int) -> int:
        """Frames in a clip of `n_samples`."""
        if n_samples == 0:
            return 0
        spare = n_samples + 2 * self.margin - self.reach
        if self.padding == "end":
            return 1 + max(0, -(-spare // self.step))
        return max(0, 1 + spare // self.step)

    def samples_for(self, n_frames: int) -> int:
        """The shortest clip that has `n_frames` frames with no partial one."""
        return max(1, (n_frames - 1) * self.step + self.reach - 2 * self.margin)

    def cut(self, signal: Float32, first: int, count: int) -> Float32:
        """`count` frames [..., count, size], the first at sample `first`, padded where they pass an end."""
        stop = first + (count - 1) * self.step + self.size
        before, after = max(0, -first), max(0, stop - signal.shape[-1])
        if before or after:
            widths = [(0, 0)] * (signal.ndim - 1) + [(before, after)]
            signal = np.pad(signal, widths, mode="reflect" if self.padding == "center_reflect" else "constant")
        return strided_rows(signal[..., first + before :], count, self.size, self.step)


def strided_rows(signal: Float32, count: int, size: int, step: int) -> Float32:
    """A read-only view [..., count, size] of overlapping stretches of the last axis, which must hold them."""
    stride = signal.strides[-1]
    shape, strides = (*signal.shape[:-1], count, size), (*signal.strides[:-1], step * stride, stride)
    if not signal.flags.c_contiguous:
        return as_strided(signal, shape, strides, writeable=False)
    # A fifth of as_strided's cost, which a live stream pays on each block.
    rows: Float32 = np.ndarray(shape, signal.dtype, signal, 0, strides)
    rows.setflags(write=False)
    return rows
