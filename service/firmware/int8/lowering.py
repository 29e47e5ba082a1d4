"""A quantised table's layers in integers. What its file leaves in float is quantised here, on probes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from service.firmware.int8.table import QuantisedTable, real_range
from service.firmware.layers import Layer
from service.models.int8 import reference
from service.models.int8.arithmetic import PROBABILITY
from service.models.int8.network import HIGHEST, INPUT, LOWEST, Int8, Int8Layer, Kind, Shape
from service.models.runtime import Quantisation

# A bias must leave room in 32 bits for the sum that it joins.
_LARGEST_BIAS = 2**29
_SMALLEST_SCALE = 1e-12
_LOGIT_HEADROOM = 2
# In steps. Weights that were int8 have been through float32 since.
_OFF_GRID = 1e-3


def spanning(low: float, high: float) -> Quantisation:
    """The finest that holds this range, and zero."""
    low, high = min(float(low), 0), max(float(high), 0)
    scale = float(np.float32(max((high - low) / (HIGHEST - LOWEST), _SMALLEST_SCALE)))
    return Quantisation(scale, round(LOWEST - low / scale))


class Lowering:
    """`probes` gives int8 inputs, and is called only if some layer needs them."""

    def __init__(self, table: QuantisedTable, input_shape: Shape, probes: Callable[[], Int8]) -> None:
        self._table, self._input_shape, self._probes = table, input_shape, probes
        self._probed: dict[int, Int8] = {}
        self.layers: list[Int8Layer] = []
        for index, layer in enumerate(table.layers):
            self.layers.append(self._lowered(index, layer))

    def _lowered(self, index: int, layer: Layer) -> Int8Layer:
        inputs = tuple(map(self._quantisation, layer.sources))
        stated = self._table.quantisations.get(index)
        kind = self._kind(index, layer, stated not in (None, inputs[0]))
        output = self._output(index, layer, kind, inputs)
        # A quantiser drops a ReLU or a Clip that the stated range implies.
        low, high = real_range(stated) if stated and kind not in ("softmax", "sigmoid") else (-math.inf, math.inf)
        fields: dict[str, Any] = {
            name: getattr(layer, name)
            for name in ("in_shape", "out_shape", "kernel", "stride", "dilation", "padding", "groups", "indices")
        }
        if layer.kind in ("add", "relu", "sigmoid"):
            fields["in_shape"] = fields["out_shape"] = self._shape(layer.sources[0])
        if layer.kind == "gather":
            fields["in_shape"] = self._shape(layer.sources[0])
        elif layer.kind == "relu":
            channels = fields["groups"] = fields["in_shape"][2]
            fields["weights"], fields["bias"] = np.ones((channels, 1, 1, 1), np.int8), np.zeros(channels, np.int32)
            fields["weight_scales"] = np.ones(channels, np.float32)
        elif layer.weights is not None:
            fields["weights"], fields["weight_scales"], fields["bias"] = self._weights(index, layer, inputs[0])
        fields["low"], fields["high"] = _byte(max(low, layer.low), output), _byte(min(high, layer.high), output)
        return Int8Layer(kind, layer.sources, inputs, output, **fields)

    def _kind(self, index: int, layer: Layer, rescales: bool) -> Kind:
        is_global = layer.kernel == layer.in_shape[:2] and layer.padding == (0, 0) and layer.out_shape[:2] == (1, 1)
        if layer.kind == "average_pool" and (index in self._table.means or (is_global and rescales)):
            return "mean"
        return "depthwise" if layer.kind == "relu" else layer.kind

    def _output(self, index: int, layer: Layer, kind: Kind, inputs: tuple[Quantisation, ...]) -> Quantisation:
        if kind in ("softmax", "sigmoid"):
            return PROBABILITY
        if kind in ("gather", "max_pool", "average_pool"):
            return inputs[0]
        if stated := self._table.quantisations.get(index):
            return stated
        ranges = np.array([real_range(source) for source in inputs])
        if layer.weights is not None:
            values = reference.weighted_sums(self._taps(layer), _by_output(layer), layer.groups) + np.asarray(
                layer.bias
            )
            # The probes say none of the model's words, whose logits may be far larger.
            values = values * (_LOGIT_HEADROOM if index == len(self._table.layers) - 1 else 1)
        elif index in self._table.joins and inputs[0] == inputs[1]:
            return inputs[0]
        else:
            values = ranges if index in self._table.joins else ranges.sum(axis=0)
        return spanning(*np.clip([values.min(), values.max()], layer.low, layer.high))

    def _weights(self, index: int, layer: Layer, source: Quantisation) -> tuple[Int8, Float32, NDArray[np.int32]]:
        kernels, bias = _by_output(layer), np.asarray(layer.bias, np.float64)
        weights = kernels.reshape(len(kernels), -1)
        scales = self._table.weight_scales.get(index)
        if scales is None:
            steps = _stored_scales(weights)
            scales = np.maximum(steps, np.abs(bias) / source.scale / _LARGEST_BIAS + _SMALLEST_SCALE).astype(np.float32)
        whole = np.rint(weights / scales[:, None]).astype(np.int8).reshape(kernels.shape)
        return whole, scales, np.rint(bias / scales / source.scale).astype(np.int32)

    def _quantisation(self, buffer: int) -> Quantisation:
        return self._table.quantisations[INPUT] if buffer == INPUT else self.layers[buffer].output

    def _shape(self, buffer: int) -> Shape:
        """For a layer that treats every byte alike. A gather's output has no rows of its own."""
        if buffer == INPUT:
            return self._input_shape
        source = self.layers[buffer]
        return (source.size, 1, 1) if source.kind == "gather" else source.out_shape

    def _taps(self, layer: Layer) -> NDArray[Any]:
        """The real numbers that `layer` reads on the probes."""
        for buffer in range(INPUT + len(self._probed), layer.sources[0] + 1):
            if buffer == INPUT:
                self._probed[buffer] = self._probes()
            else:
                earlier = self.layers[buffer]
                self._probed[buffer] = reference.run_layer(earlier, [self._probed[one] for one in earlier.sources])
        how = self._quantisation(layer.sources[0])
        return reference.taps(layer, (self._probed[layer.sources[0]] - np.float32(how.zero_point)) * how.scale)


def _by_output(layer: Layer) -> NDArray[np.float64]:
    """[outputs, kernel y, kernel x, inputs of a group]"""
    weights = np.asarray(layer.weights, np.float64).transpose(2, 4, 0, 1, 3)
    return weights.reshape(-1, *weights.shape[2:])


def _stored_scales(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row, the scale with which it is whole bytes, if it has one. Otherwise the finest that holds it."""
    peaks = np.abs(weights).max(axis=1)
    scales, pending = peaks / HIGHEST, np.flatnonzero(peaks)
    for levels in (*range(HIGHEST, 0, -1), -LOWEST):
        steps = weights[pending] * (levels / peaks[pending, None])
        fits = (np.abs(steps - np.rint(steps)).max(axis=1) < _OFF_GRID) & (steps.max(axis=1) < HIGHEST + 0.5)
        scales[pending[fits]] = peaks[pending[fits]] / levels
        pending = pending[~fits]
    return scales


def _byte(real: float, how: Quantisation) -> int:
    steps = float(np.float32(np.clip(real / how.scale, -256, 256)))
    return int(np.clip(how.zero_point + math.copysign(math.floor(abs(steps) + 0.5), steps), LOWEST, HIGHEST))
