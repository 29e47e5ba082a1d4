"""Which layers can reuse the last window's work, what each must remember, and where that lies in memory.

A tensor slides if, a hop later, it holds the same bytes moved toward its start, and some fresh ones at its end. A layer
with a sliding output computes only those. Any other layer is computed whole, from inputs that are kept whole.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from service.models.int8.network import INPUT, Int8Layer, Int8Network

WORD = 4


@dataclass(frozen=True)
class Buffer:
    """The fields of `kws_int8_buffer`, and the steps of `kws_int8_layer`."""

    offset: int
    kept: int
    fresh: int
    steps: int

    @property
    def end(self) -> int:
        return self.offset + self.kept


@dataclass(frozen=True)
class Part:
    """What a step computes of a layer."""

    layer: Int8Layer
    """Cut down to its fresh output, and the end of its input that this reads."""
    sources: tuple[int, ...]
    """Where those inputs start in the arena."""
    buffer: Buffer


@dataclass(frozen=True)
class Plan:
    input: Buffer
    parts: list[Part]
    streams: bool

    @property
    def activation_bytes(self) -> int:
        return rounded_up(max(self.input.end, *(part.buffer.end for part in self.parts)), WORD)


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def plan_stream(network: Int8Network, hop_frames: int) -> Plan:
    sizes = {INPUT: network.frames * network.coefficients} | dict(enumerate(layer.size for layer in network.layers))
    fresh = {INPUT: min(hop_frames * network.coefficients, sizes[INPUT])}
    cut = []
    for index, layer in enumerate(network.layers):
        moves = {fresh[source] if fresh[source] < sizes[source] else 0 for source in layer.sources}
        move = moves.pop() if len(moves) == 1 else 0
        cut.append((move and _newest_part(layer, move)) or layer)
        fresh[index] = cut[-1].size

    last = len(cut) - 1
    kept, steps = fresh | {last: sizes[last]}, dict.fromkeys(sizes, 1)
    steps[last] = math.ceil(sizes[last] / fresh[last])
    for index, layer in reversed(list(enumerate(cut))):
        for source in layer.sources:
            kept[source] = max(kept[source], _read(layer))
            steps[source] = max(steps[source], steps[index] - 1 + math.ceil(_read(layer) / fresh[source]))

    offsets = _place(cut, kept, fresh)
    buffers = {index: Buffer(offsets[index], kept[index], fresh[index], steps[index]) for index in sizes}
    parts = [
        Part(layer, tuple(buffers[source].end - _read(layer) for source in layer.sources), buffers[index])
        for index, layer in enumerate(cut)
    ]
    return Plan(buffers[INPUT], parts, any(fresh[index] < sizes[index] for index in range(len(cut))))


def _read(layer: Int8Layer) -> int:
    return math.prod(layer.in_shape)


def _newest_part(layer: Int8Layer, move: int) -> Int8Layer | None:
    """The part that is fresh when the input has moved by `move` bytes, if the output slides."""
    if layer.kind in ("add", "sigmoid"):
        return dataclasses.replace(layer, in_shape=(1, 1, move), out_shape=(1, 1, move))
    if layer.kind == "gather":
        return _newest_gathered(layer, move)
    (height, width, channels), rows, stride = layer.in_shape, layer.out_shape[0], layer.stride[0]
    reach = (rows - 1) * stride + (layer.kernel[0] - 1) * layer.dilation[0] + 1
    new_rows, misfit = divmod(move, width * channels * stride)
    if layer.kind == "softmax" or layer.padding[0] or reach > height or misfit or new_rows >= rows:
        return None
    in_shape = (height - (rows - new_rows) * stride, width, channels)
    return dataclasses.replace(layer, in_shape=in_shape, out_shape=(new_rows, *layer.out_shape[1:]))


def _newest_gathered(layer: Int8Layer, move: int) -> Int8Layer | None:
    places = np.asarray(layer.indices)
    moved = np.where(places < 0, places, places + move)
    first = int(np.argmax(places >= 0))
    for count in (np.flatnonzero(places[first + 1 :] == moved[first]) + 1)[:1].tolist():
        newest = places[-count:]
        if np.array_equal(places[count:], moved[:-count]) and newest.max() >= 0:
            start = int(newest[newest >= 0].min())
            indices, in_shape = np.where(newest < 0, newest, newest - start), (1, 1, _read(layer) - start)
            return dataclasses.replace(layer, in_shape=in_shape, out_shape=(1, 1, count), indices=indices)
    return None


def _place(layers: list[Int8Layer], kept: dict[int, int], fresh: dict[int, int]) -> dict[int, int]:
    """Each buffer's offset. One that remembers nothing needs its room only until the last layer that reads it."""
    last_read = {source: index for index, layer in enumerate(layers) for source in layer.sources}
    always = (INPUT, len(layers))
    lives = {one: always if kept[one] > fresh[one] else (one, last_read.get(one, len(layers))) for one in kept}
    offsets: dict[int, int] = {}
    for buffer in sorted(kept, key=lambda one: (lives[one] != always, -kept[one])):
        offset = 0
        for other in sorted(offsets, key=offsets.__getitem__):
            if lives[other][0] > lives[buffer][1] or lives[other][1] < lives[buffer][0]:
                continue
            if offset + kept[buffer] <= offsets[other]:
                break
            offset = max(offset, offsets[other] + rounded_up(kept[other], WORD))
        offsets[buffer] = offset
    return offsets
