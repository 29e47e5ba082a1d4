"""Builds a layer table from operations on tensors, adding as few layers as it can."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.firmware.layers import INPUT, Kind, Layer, Shape

PADDING = -1


@dataclass(frozen=True)
class View:
    """A tensor of the graph, as places in a buffer. Reshaping or transposing one costs the board nothing."""

    buffer: int
    places: NDArray[np.int64]
    """In the tensor's shape: each element's index in the buffer, or PADDING for a zero."""
    is_private: bool = False
    """Nothing else reads the buffer, so its layer may be changed."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    def with_places(self, places: NDArray[np.int64]) -> "View":
        return dataclasses.replace(self, places=places)


def flat(size: int) -> Shape:
    return (1, 1, size)


def without_border(image: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """An image's places less the zeros around them, which are cheaper as a layer's padding; and how many came first."""
    rows, columns, _ = np.nonzero(image != PADDING)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1], np.array([rows.min(), columns.min()])


class TableBuilder:
    def __init__(self, input_shape: tuple[int, ...]) -> None:
        self.layers: list[Layer] = []
        self.input = View(INPUT, np.arange(np.prod(input_shape)).reshape(input_shape))

    def append(self, layer: Layer) -> View:
        """The layer's output, [height, width, channels]."""
        self.layers.append(layer)
        return View(len(self.layers) - 1, np.arange(layer.size).reshape(layer.out_shape), is_private=True)

    def in_order(self, view: View) -> View:
        """The same tensor, filling a buffer in row-major order."""
        size = view.places.size
        if size == self._buffer_size(view) and np.array_equal(view.places.ravel(), np.arange(size)):
            return view
        copy = self.append(Layer("gather", (view.buffer,), flat(size), flat(size), indices=view.places.ravel()))
        return copy.with_places(copy.places.reshape(view.shape))

    def elementwise(self, kind: Kind, view: View) -> View:
        view = self._whole(view)
        shape = flat(view.places.size)
        return self.append(Layer(kind, (view.buffer,), shape, shape)).with_places(view.places)

    def add(self, first: View, second: View) -> View:
        places, other_places = np.broadcast_arrays(first.places, second.places)
        first, second = first.with_places(places), second.with_places(other_places)
        if not self._is_whole(first):
            first, second = second, first
        first = self._whole(first)
        aligned = np.empty(first.places.size, np.int64)
        aligned[first.places] = second.places
        second = self.in_order(second.with_places(aligned))
        shape = flat(aligned.size)
        return self.append(Layer("add", (first.buffer, second.buffer), shape, shape)).with_places(first.places)

    def concatenate(self, parts: list[View], axis: int) -> View:
        """Each part is padded with zeros to the whole, and they are added."""
        blanks = [np.full(part.shape, PADDING) for part in parts]
        padded = (
            self.in_order(part.with_places(np.concatenate([*blanks[:index], part.places, *blanks[index + 1 :]], axis)))
            for index, part in enumerate(parts)
        )
        return functools.reduce(self.add, padded)

    def limit(self, view: View, low: float, high: float) -> View:
        if not self._open_layer(view):
            view = self.elementwise("relu", view)
        layer = self.layers[view.buffer]
        layer.low, layer.high = low, high
        return view

    def affine(self, view: View, scale: ArrayLike, shift: ArrayLike) -> View:
        """`view * scale + shift`, folded into the weights that made `view` where it can be."""
        places, scales, shifts = np.broadcast_arrays(view.places, scale, shift)
        if np.all(scales == 1) and np.all(shifts == 0):
            return view.with_places(places)
        view = self._whole(view.with_places(places))
        terms = np.empty((places.size, 2))
        terms[view.places] = np.stack([scales, shifts], axis=-1)

        layer = self._open_layer(view)
        if layer and layer.weights is not None and _repeats(terms, layer.out_shape[2]):
            scales, shifts = terms[: layer.out_shape[2]].T
            layer.weights = layer.weights * scales.reshape(layer.groups, 1, -1)
            layer.bias = layer.bias * scales + shifts
            return view
        period = next(n for n in range(1, len(terms) + 1) if len(terms) % n == 0 and _repeats(terms, n))
        shape = (len(terms) // period, 1, period)
        weights, bias = terms[:period, 0].reshape(1, 1, period, 1, 1), terms[:period, 1]
        scaled = Layer("depthwise", (view.buffer,), shape, shape, groups=period, weights=weights, bias=bias)
        return self.append(scaled).with_places(view.places)

    def linear(self, view: View, weights: NDArray[Any]) -> View:
        """`view @ weights`."""
        inputs, outputs = weights.shape
        rows = view.places.size // inputs
        layer = Layer(
            "linear" if rows == 1 else "convolution",
            (self.in_order(view).buffer,),
            (rows, 1, inputs),
            (rows, 1, outputs),
            weights=weights.reshape(1, 1, 1, inputs, outputs),
            bias=np.zeros(outputs),
        )
        result = self.append(layer)
        return result.with_places(result.places.reshape(*view.shape[:-1], outputs))

    def reduce(self, kind: Kind, view: View, axes: list[int]) -> View:
        """A pool over whole `axes`, which keep a size of 1."""
        kept = [axis for axis in range(len(view.shape)) if axis not in axes]
        shape = [1 if axis in axes else size for axis, size in enumerate(view.shape)]
        channels = int(np.prod(shape))
        # The order within a pool does not matter, so take the one that needs no copy.
        columns = np.sort(view.places.transpose(*axes, *kept).reshape(-1, channels), axis=0)
        source = self.in_order(view.with_places(columns)).buffer
        pool = Layer(kind, (source,), (len(columns), 1, channels), flat(channels), kernel=(len(columns), 1))
        result = self.append(pool)
        return result.with_places(result.places.reshape(shape))

    def _buffer_size(self, view: View) -> int:
        return self.input.places.size if view.buffer == INPUT else self.layers[view.buffer].size

    def _is_whole(self, view: View) -> bool:
        return np.array_equal(np.sort(view.places, axis=None), np.arange(self._buffer_size(view)))

    def _whole(self, view: View) -> View:
        """The same tensor, using each place of a buffer once, in any order."""
        return view if self._is_whole(view) else self.in_order(view)

    def _open_layer(self, view: View) -> Layer | None:
        """The layer that made `view`, if one more step can be folded into it."""
        if view.buffer == INPUT or not view.is_private or not self._is_whole(view):
            return None
        layer = self.layers[view.buffer]
        return None if layer.has_limits else layer


def _repeats(terms: NDArray[Any], period: int) -> bool:
    return bool(np.all(terms.reshape(-1, period, 2) == terms[:period]))
