"""An int8 TensorFlow Lite file, as a quantised table. The runtime has vetted and run it already."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.firmware.conversion import MAX_ACTIVATION
from service.firmware.int8.table import QuantisedTable
from service.firmware.layers import FLOAT_MAX, FirmwareError, Kind, Layer
from service.firmware.table_builder import PADDING, View, without_border
from service.models.int8.arithmetic import PROBABILITY
from service.models.int8.network import INPUT, LOWEST
from service.models.runtime import Quantisation
from service.models.tflite.flatbuffer import names_of, operator_names, unpacked
from service.models.tflite.model import LiteModel

_LIMITS = {"NONE": (-FLOAT_MAX, FLOAT_MAX), "RELU": (0, FLOAT_MAX), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


@dataclass(frozen=True)
class _Operator:
    name: str
    record: Any
    file: Any
    shapes: dict[int, tuple[int, ...]]
    views: dict[int, View]

    @property
    def options(self) -> Any:
        if self.record.builtinOptions is None:
            raise self.refusal("it has no options")
        return self.record.builtinOptions

    @property
    def out_shape(self) -> tuple[int, ...]:
        return self.shapes[self.record.outputs[0]]

    @property
    def output(self) -> Quantisation:
        return self.quantisation(self.record.outputs[0])

    def tensor(self, index: int) -> Any:
        return self.file.subgraphs[0].tensors[index]

    def type_of(self, index: int) -> str:
        return names_of("TensorType").get(self.tensor(index).type, "unknown").lower()

    def quantisation(self, index: int) -> Quantisation:
        """A uint8 tensor is held as int8, 128 lower."""
        how, kind = self.tensor(index).quantization, self.type_of(index)
        if kind not in ("int8", "uint8"):
            raise self.refusal(f"it computes in {kind}, not int8")
        if not how or how.scale is None or len(how.scale) != 1 or not 0 < how.scale[0] < np.inf:
            raise self.refusal("an activation needs one scale, above zero")
        zero_point = 0 if how.zeroPoint is None else int(how.zeroPoint[0])
        if not np.iinfo(kind).min <= zero_point <= np.iinfo(kind).max:
            raise self.refusal(f"a zero point of {zero_point} lies outside {kind}")
        return Quantisation(float(how.scale[0]), zero_point + (LOWEST if kind == "uint8" else 0))

    def has_input(self, place: int) -> bool:
        return place < len(self.record.inputs) and self.record.inputs[place] >= 0

    def is_activation(self, place: int) -> bool:
        return self.record.inputs[place] in self.views

    def activation(self, place: int = 0) -> View:
        if not self.is_activation(place):
            raise self.refusal(f"its input {place + 1} is a constant")
        return self.views[self.record.inputs[place]]

    def constant(self, place: int, *types: str) -> NDArray[Any]:
        index = self.record.inputs[place]
        tensor, kind = self.tensor(index), self.type_of(index)
        data = self.file.buffers[tensor.buffer].data
        if kind not in types:
            raise self.refusal(f"its input {place + 1} is {kind}, not {' or '.join(types)}")
        if data is None or tensor.sparsity or len(data) != np.prod(self.shapes[index]) * np.dtype(kind).itemsize:
            raise self.refusal(f"its input {place + 1} is not a plain constant")
        return np.frombuffer(data.tobytes(), kind).reshape(self.shapes[index])

    def integers(self, place: int) -> Any:
        return self.constant(place, "int32", "int64").tolist()

    def real_constant(self, place: int) -> NDArray[np.float64]:
        how = self.quantisation(self.record.inputs[place])
        return (self.constant(place, "int8") - np.float64(how.zero_point)) * how.scale

    def refusal(self, reason: str) -> FirmwareError:
        return FirmwareError(
            f"the int8 kernels cannot run the model's {self.name} operator: {reason}. "
            "Convert the model without it, or run your own TensorFlow Lite Micro application behind the link"
        )


def read_tflite(model: LiteModel, table: QuantisedTable) -> View:
    """The graph's output."""
    file = unpacked(model.data)
    graph, names = file.subgraphs[0], operator_names(file)
    if len(graph.outputs) != 1:
        raise FirmwareError(f"{model.name} has {len(graph.outputs)} outputs; convert it again with the scores alone")
    shapes = model.network.tensor_shapes(np.zeros(table.input.shape, model.network.input_dtype))
    views = {int(graph.inputs[0]): table.input}
    for record in graph.operators:
        operator = _Operator(names[record.opcodeIndex], record, file, shapes, views)
        # Sizes that are worked out from a shape have come from the runtime.
        if operator.name == "SHAPE" or not any(index in views for index in record.inputs):
            continue
        if operator.name not in _OPERATORS:
            raise operator.refusal(f"they know only {', '.join(sorted(_OPERATORS))}")
        if np.prod(operator.out_shape) >= MAX_ACTIVATION:
            raise operator.refusal(f"its output has over {MAX_ACTIVATION:,} numbers")
        if graph.inputs[0] in record.inputs and model.network.input_dtype != np.float32:
            table.quantisations[INPUT] = operator.quantisation(graph.inputs[0])
        result = _OPERATORS[operator.name](table, operator)
        result = result.with_places(result.places.reshape(operator.out_shape))
        views[int(record.outputs[0])] = dataclasses.replace(result, is_private=False)
    if graph.outputs[0] not in views:
        raise FirmwareError("the model's output does not depend on its input; convert it again")
    return views[graph.outputs[0]]


def _ended(table: QuantisedTable, operator: _Operator, result: View, *, is_fused: bool = True) -> View:
    """For `result`'s new layer, the operator's own quantisation and activation function."""
    if operator.type_of(operator.record.outputs[0]) == "uint8":
        raise operator.refusal("it computes in uint8, not int8")
    table.quantisations[result.buffer] = operator.output
    if is_fused:
        function = names_of("ActivationFunctionType").get(operator.options.fusedActivationFunction, "unknown")
        if function not in _LIMITS:
            raise operator.refusal(f"its activation function is {function}")
        layer = table.layers[result.buffer]
        layer.low, layer.high = _LIMITS[function]
    return result


def _weigh(table: QuantisedTable, operator: _Operator, result: View) -> View:
    """The new layer holds the stored bytes as its weights. Give it the real ones."""
    layer, how = table.layers[result.buffer], operator.tensor(operator.record.inputs[1]).quantization
    if not how or how.scale is None or len(how.scale) not in (1, layer.out_shape[2]) or not np.all(how.scale > 0):
        raise operator.refusal("its weights need one scale above zero, or one for each output")
    if how.zeroPoint is not None and np.any(how.zeroPoint):
        raise operator.refusal("the zero point of its weights is not 0")
    table.weight_scales[result.buffer] = np.array(how.scale, np.float32)
    scales = np.broadcast_to(how.scale.astype(np.float64), layer.out_shape[2])
    layer.weights = np.asarray(layer.weights) * scales.reshape(layer.groups, 1, -1)
    bias = operator.constant(2, "int32").ravel() if operator.has_input(2) else 0
    layer.bias = bias * scales * operator.quantisation(operator.record.inputs[0]).scale
    return _ended(table, operator, result)


def _slide(kind: Kind, table: QuantisedTable, operator: _Operator) -> View:
    view, options = operator.activation(), operator.options
    if len(view.shape) != 4 or view.shape[0] != 1:
        raise operator.refusal(f"its input is {list(view.shape)}, not one image")
    image, (_, height, width, outputs) = view.places[0], operator.out_shape
    weights = None if kind.endswith("pool") else operator.constant(1, "int8")
    if weights is None:
        kernel, dilation = (options.filterHeight, options.filterWidth), (1, 1)
    else:
        kernel, dilation = weights.shape[1:3], (options.dilationHFactor, options.dilationWFactor)
    stride = (options.strideH, options.strideW)
    overhang = (np.array([height, width]) - 1) * stride + (np.array(kernel) - 1) * dilation + 1 - image.shape[:2]
    before = np.maximum(overhang, 0) // 2
    if weights is not None:
        image, border = without_border(image)
        before = before + border
    source = table.in_order(view.with_places(image)).buffer
    padding = (int(before[0]), int(before[1]))
    layer = Layer(kind, (source,), image.shape, (height, width, outputs), kernel, stride, dilation, padding)
    if weights is None:
        return _ended(table, operator, table.append(layer))
    weights = weights.swapaxes(0, 3) if kind == "depthwise" else weights
    layer.groups = image.shape[2] // weights.shape[3]
    layer.kind = "depthwise" if layer.groups == image.shape[2] == outputs else "convolution"
    layer.weights = weights.reshape(layer.groups, -1, *weights.shape[1:]).transpose(2, 3, 0, 4, 1)
    return _weigh(table, operator, table.append(layer))


def _fully_connected(table: QuantisedTable, operator: _Operator) -> View:
    view, weights = operator.activation(), operator.constant(1, "int8")
    if operator.options.weightsFormat:
        raise operator.refusal("its weights are shuffled")
    return _weigh(table, operator, table.linear(view.with_places(view.places.reshape(-1, weights.shape[1])), weights.T))


def _reduce(kind: Kind, table: QuantisedTable, operator: _Operator) -> View:
    view = operator.activation()
    result = table.reduce(kind, view, sorted({axis % len(view.shape) for axis in np.ravel(operator.integers(1))}))
    table.means.add(result.buffer)
    return _ended(table, operator, result, is_fused=False)


def _arithmetic(table: QuantisedTable, operator: _Operator) -> View:
    """With a constant it becomes a depthwise layer, whose bytes may differ from TensorFlow Lite's by a step or two."""
    if operator.is_activation(0) and operator.is_activation(1):
        if operator.name != "ADD":
            raise operator.refusal("neither input is a constant")
        return _ended(table, operator, table.add(operator.activation(0), operator.activation(1)))
    place = 0 if operator.is_activation(0) else 1
    view, value, layers = operator.activation(place), operator.real_constant(1 - place), len(table.layers)
    sign = -1 if place else 1
    terms: dict[str, tuple[Any, Any]] = {"ADD": (1, value), "SUB": (sign, -sign * value), "MUL": (value, 0)}
    result = table.affine(view, *terms[operator.name])
    return _ended(table, operator, result if len(table.layers) > layers else table.elementwise("relu", result))


def _limit(table: QuantisedTable, operator: _Operator) -> View:
    return _ended(table, operator, table.limit(operator.activation(), *_LIMITS[operator.name]), is_fused=False)


def _probabilities(kind: Kind, table: QuantisedTable, operator: _Operator) -> View:
    view = operator.activation()
    if kind == "softmax" and (view.shape[-1] != view.places.size or operator.options.beta != 1):
        raise operator.refusal("it runs along one axis of a larger tensor, or its beta is not 1")
    result = table.elementwise(kind, view)
    if operator.type_of(operator.record.outputs[0]) == "float32":
        return result
    if operator.output != PROBABILITY:
        raise operator.refusal("its output does not count in 256ths")
    return _ended(table, operator, result, is_fused=False)


def _concatenation(table: QuantisedTable, operator: _Operator) -> View:
    parts = [operator.activation(place) for place in range(len(operator.record.inputs))]
    return _ended(table, operator, table.concatenate(parts, operator.options.axis)) if parts[1:] else parts[0]


def _quantize(table: QuantisedTable, operator: _Operator) -> View:
    return table.quantise(operator.activation(), operator.output)


def _unchanged(_: QuantisedTable, operator: _Operator) -> View:
    return operator.activation()


def _transpose(_: QuantisedTable, operator: _Operator) -> View:
    view = operator.activation()
    return view.with_places(view.places.transpose(operator.integers(1)))


def _pad(_: QuantisedTable, operator: _Operator) -> View:
    view = operator.activation()
    return view.with_places(np.pad(view.places, operator.integers(1), constant_values=PADDING))


def _slice(_: QuantisedTable, operator: _Operator) -> View:
    view, spans = operator.activation(), zip(operator.integers(1), operator.integers(2), strict=True)
    cuts = tuple(slice(start, start + size if size >= 0 else None) for start, size in spans)
    return view.with_places(view.places[cuts])


def _strided_slice(_: QuantisedTable, operator: _Operator) -> View:
    view, options = operator.activation(), operator.options
    if options.ellipsisMask or options.newAxisMask or options.offset:
        raise operator.refusal("it has an ellipsis, a new axis or an offset")
    cuts = []
    for axis, (start, end, step) in enumerate(zip(*map(operator.integers, (1, 2, 3)), strict=True)):
        start, end = None if options.beginMask >> axis & 1 else start, None if options.endMask >> axis & 1 else end
        cuts.append(start or 0 if options.shrinkAxisMask >> axis & 1 else slice(start, end, step))
    return view.with_places(np.asarray(view.places[tuple(cuts)]))


_OPERATORS: dict[str, Callable[[QuantisedTable, _Operator], View]] = {
    "CONV_2D": partial(_slide, "convolution"),
    "DEPTHWISE_CONV_2D": partial(_slide, "depthwise"),
    "AVERAGE_POOL_2D": partial(_slide, "average_pool"),
    "MAX_POOL_2D": partial(_slide, "max_pool"),
    "FULLY_CONNECTED": _fully_connected,
    "MEAN": partial(_reduce, "average_pool"),
    "REDUCE_MAX": partial(_reduce, "max_pool"),
    "SOFTMAX": partial(_probabilities, "softmax"),
    "LOGISTIC": partial(_probabilities, "sigmoid"),
    "CONCATENATION": _concatenation,
    "QUANTIZE": _quantize,
    "TRANSPOSE": _transpose,
    "PAD": _pad,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    **dict.fromkeys(("ADD", "SUB", "MUL"), _arithmetic),
    **dict.fromkeys(("RELU", "RELU6", "RELU_N1_TO_1"), _limit),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "DEQUANTIZE"), _unchanged),
}
