"""An int8 network, whatever file it came from. A real number is `(q - zero_point) * scale`."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.models.conversions import to_input
from service.models.runtime import Quantisation
from service.models.spec import InputSpec

INPUT = -1
"""The buffer that holds the network's input. Any other buffer has the number of the layer that writes it."""
LOWEST, HIGHEST = -128, 127

Int8 = NDArray[np.int8]
Shape = tuple[int, int, int]
"""Height, width, channels. Time runs down the height."""
Pair = tuple[int, int]
Kind = Literal[
    "convolution", "depthwise", "linear", "mean", "average_pool", "max_pool", "add", "gather", "softmax", "sigmoid"
]


@dataclass(frozen=True, eq=False)
class Int8Layer:
    """One TensorFlow Lite operator. It reads each source's bytes as `in_shape`, so a reshape is no layer.

    A mean spans the whole height and width, and may change the quantisation. The pools and gather keep it.
    """

    kind: Kind
    sources: tuple[int, ...]
    inputs: tuple[Quantisation, ...]
    """Of each source."""
    output: Quantisation
    in_shape: Shape
    out_shape: Shape
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)
    """Before the first row and column. What follows the last is implied by `out_shape`."""
    groups: int = 1
    weights: Int8 | None = None
    """[outputs, kernel y, kernel x, inputs of a group], for every kind that has weights. Their zero point is 0."""
    weight_scales: Float32 | None = None
    """One for each output channel, or one for all."""
    bias: NDArray[np.int32] | None = None
    """In units of the input's scale times the weights'."""
    indices: NDArray[np.int64] | None = None
    """Of a gather: each output's place in the source, or -1 for a real zero."""
    low: int = LOWEST
    high: int = HIGHEST
    """Limits on the output's bytes. A ReLU has `low` at the zero point."""

    @property
    def size(self) -> int:
        return math.prod(self.out_shape)


@dataclass(frozen=True, eq=False)
class Int8Network:
    frames: int
    coefficients: int
    """The input buffer is [frames, coefficients], whatever layout the file's input has."""
    input: InputSpec
    """From features to the input's bytes."""
    layers: tuple[Int8Layer, ...]
    """The last one's output has a byte for each label."""
    output: Quantisation
    """From those bytes to real numbers."""
    ending: Literal["softmax", "sigmoid", "none"]
    """What turns these into probabilities, in float: 8 bits could not tell a threshold of 0.997 from one of 0.999."""

    def quantised(self, features: Float32) -> Int8:
        """The input [n, frames, coefficients] for features; surplus frames are dropped."""
        return to_input(features[:, : self.frames], self.input, np.dtype(np.int8))
