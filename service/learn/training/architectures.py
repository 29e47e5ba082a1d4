"""The depthwise-separable networks that `train` offers, as lists of convolutions."""

from dataclasses import dataclass

from service.errors import ModelError

Pair = tuple[int, int]
"""Along time, then along coefficients."""

# Channels, depthwise-separable blocks, and the strides of the first two layers, as in "Hello Edge" (Zhang, 2017).
_HELLO_EDGE = {"s": (64, 4, (2, 2), (1, 1)), "m": (172, 4, (2, 1), (2, 2)), "l": (276, 5, (2, 1), (2, 2))}
_TEMPORAL_CHANNELS = {"temporal": 96, "temporal-wide": 192}
_TEMPORAL_STEM_KERNEL = 3
# Kernel and stride of each block.
_TEMPORAL_BLOCKS = ((5, 1), (5, 2), (5, 1), (5, 1), (3, 1), (3, 1))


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
    if architecture in _TEMPORAL_CHANNELS:
        return _temporal(_TEMPORAL_CHANNELS[architecture], frames, coefficients)
    channels, blocks, first_stride, second_stride = _HELLO_EDGE[architecture]
    layers = [Convolution(1, channels, (10, 4), first_stride, (5, 1))]
    if coefficients < 2:
        raise ModelError("this network needs at least 2 coefficients; raise n_mfcc")
    for block in range(blocks):
        stride = (1, 1) if block else second_stride
        layers += [Convolution(channels, channels, (3, 3), stride, (1, 1), channels), Convolution(channels, channels)]
    return layers


def _temporal(channels: int, frames: int, coefficients: int) -> list[Convolution]:
    """The first layer spans all coefficients, and nothing is padded: a window's activations are the next one's too."""
    kernel = min(_TEMPORAL_STEM_KERNEL, frames)
    layers, steps = [Convolution(1, channels, (kernel, coefficients))], frames - kernel + 1
    for kernel, stride in _TEMPORAL_BLOCKS:
        kernel = min(kernel, steps)
        layers += [Convolution(channels, channels, (kernel, 1), (stride, 1), groups=channels, relu=False)]
        layers += [Convolution(channels, channels)]
        steps = (steps - kernel) // stride + 1
    return layers
