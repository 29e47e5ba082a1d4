"""A network run one hop at a time, reusing the convolution outputs that consecutive windows share.

A hop is so little arithmetic that calls are most of its cost, and onnxruntime's cost twice what numpy's do. So a
stream binds a fixed list of numpy calls to its own buffers, and many hops, of one stream or of several, share their
calls. Each row ends in a 1, through which biases come in.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from frontend_dsp.arrays import Float32
from frontend_dsp.framing import strided_rows
from service.models.temporal_layers import TemporalLayer

_MOST_SINGLE_STEPS = 6
_CACHE_LINE_BYTES = 64

Call = tuple[Callable[..., object], Float32, Float32, Float32]
"""A numpy function, its two operands and its `out`."""


@dataclass(frozen=True)
class _Stage:
    layer: TemporalLayer
    weight: Float32
    """With room for the 1: [kernel x (inputs + 1), outputs], or [kernel, channels + 1] if depthwise."""
    bias: Float32
    """With the 1."""
    added: int
    """Rows that it computes for each hop."""
    fed: int
    """Rows that it is given for each hop."""
    shape: tuple[int, int]
    """Of its input rows, the older ones included."""

    @classmethod
    def of(cls, layer: TemporalLayer, added: int, unread: int) -> "_Stage":
        if layer.weight.ndim == 2:
            weight = np.pad(layer.weight, [(0, 0), (0, 1)])
        else:
            weight = np.pad(layer.weight, [(0, 0), (0, 1), (0, 0)])
            weight[-1, -1] = layer.bias
        bias = np.append(layer.bias, 1).astype(np.float32)
        shape = layer.reach(added) + unread, weight.shape[1]
        weight = _aligned(weight.reshape(-1, weight.shape[-1]))
        return cls(layer, weight, bias, added, added * layer.stride, shape)

    def calls(self, rows: Float32, out: Float32) -> list[Call]:
        """From the layer's latest input `rows` to its added ones."""
        calls = self._depthwise(rows, out) if self.layer.weight.ndim == 2 else self._dense(rows, out)
        return [*calls, (np.maximum, out, np.zeros_like(out), out)] if self.layer.relu else calls

    def run(self, rows: Float32, hops: int) -> Float32:
        """What `calls` computes, for rows [streams, rows, inputs + 1] and any number of hops."""
        layer, (streams, _, width), count = self.layer, rows.shape, hops * self.added
        taps = strided_rows(rows.reshape(streams, -1), count, layer.kernel * width, layer.stride * width)
        if layer.weight.ndim == 2:
            out = np.einsum("stkc,kc->stc", taps.reshape(streams, count, layer.kernel, width), self.weight)
            out += self.bias
        else:
            out = np.empty((streams, count, len(self.bias)), np.float32)
            out[..., -1] = 1
            flat = np.ascontiguousarray(taps).reshape(streams * count, -1)
            np.matmul(flat, self.weight, out.reshape(len(flat), -1)[:, :-1])
        return np.maximum(out, 0, out=out) if layer.relu else out

    def _dense(self, rows: Float32, out: Float32) -> list[Call]:
        taps = strided_rows(rows.reshape(-1), self.added, len(self.weight), self.layer.stride * rows.shape[1])
        # `dot` costs less, but writes only to an unbroken array.
        return [(np.ndarray.dot if self.added == 1 else np.matmul, taps, self.weight, out[:, :-1])]

    def _depthwise(self, rows: Float32, out: Float32) -> list[Call]:
        kernel, stride = self.layer.kernel, self.layer.stride
        products = np.zeros((self.added * kernel + 1, rows.shape[1]), np.float32)
        products[-1] = self.bias
        sums = np.c_[np.eye(self.added).repeat(kernel, axis=1), np.ones(self.added)].astype(np.float32)
        calls: list[Call] = [
            (np.multiply, rows[row * stride :][:kernel], self.weight, products[row * kernel :][:kernel])
            for row in range(self.added)
        ]
        return [*calls, (np.ndarray.dot, sums, products, out)]


def _aligned(values: Float32) -> Float32:
    """A copy that begins on a cache line, which BLAS reads a quarter faster."""
    room = np.empty(values.size + _CACHE_LINE_BYTES, np.float32)
    copy = room[-room.ctypes.data % _CACHE_LINE_BYTES // room.itemsize :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


class SteppedNetwork:
    """Holds no stream state, so streams may share one. A stream's memory is one array, with a part for each stage."""

    def __init__(self, layers: list[TemporalLayer], silence: Float32) -> None:
        """`silence` is the window [frames, coefficients] that precedes every stream."""
        # Strides may leave a window's last frames unread.
        unread = len(silence) - reduce(lambda rows, layer: layer.reach(rows), reversed(layers), 1)
        self.stages: list[_Stage] = []
        self.hop = 1
        for layer in reversed(layers):
            self.stages.insert(0, _Stage.of(layer, self.hop, unread if layer is layers[0] else 0))
            self.hop *= layer.stride
        self.multiplications = sum(stage.weight.size * stage.added for stage in self.stages)
        """For each hop."""
        sizes = [math.prod(stage.shape) if stage.shape[0] > stage.fed else 0 for stage in self.stages]
        self.parts = [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]
        """Empty for a stage that needs no older rows."""
        self.at_rest = np.ones(sum(sizes), np.float32)
        """The memory of a stream that has heard only silence."""
        self.leap(self.at_rest[None], np.pad(silence, ((-len(silence) % self.hop, 0), (0, 0)))[None])

    def leap(self, memories: Float32, frames: Float32) -> Float32:
        """Logits [streams, hops, classes] for frames [streams, n, coefficients]. `memories` move on as by steps."""
        streams, count, coefficients = frames.shape
        rows = np.ones((streams, count, coefficients + 1), np.float32)
        rows[..., :-1] = frames
        for stage, part in zip(self.stages, self.parts, strict=True):
            if part.stop > part.start:
                older = memories[:, part].reshape(streams, *stage.shape)[:, stage.fed :]
                rows = np.concatenate([older, rows], axis=1)
                older[:] = rows[:, -older.shape[1] :]
            rows = stage.run(rows, count // self.hop)
        return rows[..., :-1]


class Stepper:
    """One stream's memory of each layer."""

    def __init__(self, network: SteppedNetwork) -> None:
        self.network = network
        self.memory = network.at_rest.copy()
        stages, parts = network.stages, network.parts
        buffers = [
            self.memory[part].reshape(stage.shape) if part.stop > part.start else np.ones(stage.shape, np.float32)
            for stage, part in zip(stages, parts, strict=True)
        ]
        buffers.append(np.ones((1, len(stages[-1].bias)), np.float32))
        self._frames, self._logits = buffers[0][-network.hop :, :-1], buffers[-1][:, :-1]
        self._calls: list[Call] = []
        for stage, rows, later in zip(stages, buffers, buffers[1:], strict=False):
            self._calls += stage.calls(rows, later[-stage.added :])
        # Neighbours that move on equally far do so in one copy. What spills over lands where new rows will.
        self._moves: list[tuple[Float32, Float32]] = []
        distances = [(stage.fed * stage.shape[1], part) for stage, part in zip(stages, parts, strict=True)]
        for distance, group in itertools.groupby(distances, key=lambda pair: pair[0]):
            neighbours = [part for _, part in group]
            run = self.memory[neighbours[0].start : neighbours[-1].stop]
            self._moves.append((run[:-distance], run[distance:]))

    def reset(self) -> None:
        self.memory[:] = self.network.at_rest

    def step(self, frames: Float32) -> Float32:
        """Probabilities [1, classes] for one hop's frames."""
        for older, newer in self._moves:
            older[...] = newer
        self._frames[...] = frames
        for function, first, second, out in self._calls:
            function(first, second, out=out)
        return np.exp(self._logits - np.logaddexp.reduce(self._logits, None))


def step_together(steppers: Sequence[Stepper], frames: Float32) -> Float32:
    """Probabilities [streams, hops, classes] for the frames [streams, n, coefficients] that each stream adds."""
    network = steppers[0].network
    if len(steppers) * frames.shape[1] <= _MOST_SINGLE_STEPS * network.hop:
        by_hop = frames.reshape(len(steppers), -1, network.hop, frames.shape[2])
        return np.array([[one.step(hop)[0] for hop in hops] for one, hops in zip(steppers, by_hop, strict=True)])
    memories = np.array([stepper.memory for stepper in steppers])
    logits = network.leap(memories, frames)
    for stepper, memory in zip(steppers, memories, strict=True):
        stepper.memory[...] = memory
    return np.exp(logits - np.logaddexp.reduce(logits, axis=2, keepdims=True))
