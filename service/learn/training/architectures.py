"""The depthwise-separable networks that `train` offers, as lists of convolutions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from service.errors import ModelError

Pair = tuple[int, int]
"""Along time, then along coefficients."""

# Channels, depthwise-separable blocks, and the strides of the first two layers, as in "Hello Edge" (Zhang, 2017).
_HELLO_EDGE = {"s": (64, 4, (2, 2), (1, 1)), "m": (172, 4, (2, 1), (2, 2)), "l": (276, 5, (2, 1), (2, 2))}
# Channels; then the kernel and stride of the first layer and of each block.
_TEMPORAL = {
    "temporal": (96, ((3, 1), (5, 1), (5, 2), (5, 1), (5, 1), (3, 1), (3, 1))),
    "temporal-wide": (192, ((3, 1), (5, 1), (5, 2), (5, 1), (5, 1), (3, 1), (3, 1))),
    "temporal-deep": (128, ((5, 2), (3, 1), (3, 1), (5, 1), (5, 1), (3, 1), (3, 1), (3, 1))),
}


@dataclass(frozen=True)
class Convolution:
    inputs: int
    outputs: int
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)
    groups: int = 1
    relu: bool = True


def convolutions(architecture: str, frames: int, coefficients: int) -> list[Convolution]:
    if architecture in _TEMPORAL:
        return _temporal(*_TEMPORAL[architecture], frames, coefficients)
    channels, blocks, first_stride, second_stride = _HELLO_EDGE[architecture]
    layers = [Convolution(1, channels, (10, 4), first_stride, (5, 1))]
    if coefficients < 2:
        raise ModelError("this network needs at least 2 coefficients; raise n_mfcc")
    for block in range(blocks):
        stride = (1, 1) if block else second_stride
        layers += [Convolution(channels, channels, (3, 3), stride, (1, 1), channels), Convolution(channels, channels)]
    return layers


def _temporal(channels: int, kernels: Sequence[Pair], frames: int, coefficients: int) -> list[Convolution]:
    """The first layer spans all coefficients, and nothing is padded: a window's activations are the next one's too."""
    layers: list[Convolution] = []
    for kernel, stride in kernels:
        kernel = min(kernel, frames)
        if layers:
            layers += [Convolution(channels, channels, (kernel, 1), (stride, 1), groups=channels, relu=False)]
            layers += [Convolution(channels, channels)]
        else:
            layers += [Convolution(1, channels, (kernel, coefficients), (stride, 1))]
        frames = (frames - kernel) // stride + 1
    return layers


def shares_work(layers: Sequence[Convolution], hop_frames: int) -> bool:
    """Whether windows `hop_frames` apart can be scored in one pass over their frames."""
    return all(layer.padding == (0, 0) for layer in layers) and hop_frames % time_stride(layers) == 0


def time_stride(layers: Sequence[Convolution]) -> int:
    return math.prod(layer.stride[0] for layer in layers)


def output_steps(layers: Sequence[Convolution], frames: int) -> int:
    for layer in layers:
        frames = (frames + 2 * layer.padding[0] - layer.kernel[0]) // layer.stride[0] + 1
    return frames
