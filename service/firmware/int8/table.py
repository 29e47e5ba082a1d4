"""A layer table in real numbers, with what its file says of how they are quantised."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.firmware.table_builder import TableBuilder, View
from service.models.int8.network import HIGHEST, LOWEST
from service.models.runtime import Quantisation
from service.models.spec import ModelSpec


def real_range(how: Quantisation) -> tuple[float, float]:
    return (LOWEST - how.zero_point) * how.scale, (HIGHEST - how.zero_point) * how.scale


class QuantisedTable(TableBuilder):
    """The notes are by buffer. The input's buffer is time-major, so that it can slide."""

    def __init__(self, input_shape: tuple[int, ...], spec: ModelSpec) -> None:
        super().__init__(input_shape)
        if spec.input.layout == "coefficient_major":
            self.input = self.input.with_places(self.input.places.reshape(spec.frames, -1).T.reshape(input_shape))
        self.quantisations: dict[int, Quantisation] = {}
        self.weight_scales: dict[int, Float32] = {}
        self.means: set[int] = set()
        """Average pools that round as TensorFlow Lite's MEAN does."""
        self.joins: set[int] = set()
        """Adds of which one term is always zero: those of a concatenation."""

    def quantise(self, view: View, how: Quantisation) -> View:
        """The tensor once it is rounded to `how`. Nothing more is folded into the layer that made it."""
        if view.buffer in self.quantisations:
            is_new_layer = self.quantisations[view.buffer] != how
        else:
            is_new_layer = not self._is_whole(view)
        if is_new_layer:
            view = self.elementwise("relu", view)
        self.quantisations[view.buffer] = how
        return dataclasses.replace(view, is_private=False)

    def concatenate(self, parts: list[View], axis: int) -> View:
        first = len(self.layers)
        result = super().concatenate(parts, axis)
        self.joins.update(range(first, len(self.layers)))
        return result

    def linear(self, view: View, weights: NDArray[Any]) -> View:
        """Reordering the weights saves a copy, and its table of places."""
        if view.places.size == len(weights) and self._is_whole(view):
            weights = weights[np.argsort(view.places, axis=None)]
            view = view.with_places(np.arange(len(weights)).reshape(view.shape))
        return super().linear(view, weights)
