"""An int8 model of any format, as an `Int8Network`."""

import functools
from typing import Literal

import numpy as np

from frontend_dsp.arrays import Float32
from service.firmware.conversion import MAX_WEIGHTS, one_example
from service.firmware.int8.from_onnx import read_onnx
from service.firmware.int8.from_tflite import read_tflite
from service.firmware.int8.lowering import Lowering, spanning
from service.firmware.int8.probes import probe_features
from service.firmware.int8.table import QuantisedTable
from service.firmware.layers import FirmwareError
from service.firmware.table_builder import View
from service.models.conversions import to_input
from service.models.graph import constants
from service.models.int8.input_range import within_best_range
from service.models.int8.network import HIGHEST, INPUT, LOWEST, Int8, Int8Network
from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.models.runtime import Quantisation
from service.models.spec import InputSpec
from service.models.tflite.flatbuffer import count_weights, names_of, unpacked
from service.models.tflite.model import LiteModel
from service.models.windowed import WindowedModel

HOW_TO_QUANTISE = "quantise it with: kwscope model quantize MODEL DATASET -o int8.onnx"
_INTEGER_OPERATORS = ("QuantizeLinear", "DequantizeLinear", "QLinear", "QGemm", "DynamicQuantize")
_MOST_SOFTMAX_CLASSES = 4095


def is_int8(model: KeywordModel) -> bool:
    """Whether it judges a window with quantised activations. Weights that are only stored as bytes do not count."""
    if isinstance(model, LiteModel):
        graph, types = unpacked(model.data).subgraphs[0], names_of("TensorType")
        made = (index for op in graph.operators or [] if op.outputs is not None for index in op.outputs)
        return any(types.get(graph.tensors[index].type) in ("INT8", "UINT8", "INT16") for index in made)
    if not isinstance(model, Model):
        return False
    proto = model.graph()
    stored = set(constants(proto))
    for node in proto.graph.node:
        if stored.issuperset(filter(None, node.input)):
            stored.update(node.output)
        elif node.op_type.startswith(_INTEGER_OPERATORS):
            return True
    return False


def require_int8(model: KeywordModel) -> Model | LiteModel:
    if not isinstance(model, Model | LiteModel):
        raise FirmwareError(
            f"{model.name} takes raw audio or keeps state, but the int8 kernels judge a window of features; "
            "use such an export of the model, or run it with your own interpreter behind the link"
        )
    if not is_int8(model):
        fix = HOW_TO_QUANTISE if isinstance(model, Model) else "convert it again with int8 operators"
        raise FirmwareError(f"{model.name} is not an int8 model; {fix}")
    return model


def int8_network(model: KeywordModel) -> Int8Network:
    model = require_int8(model)
    if (weights := _count_weights(model)) > MAX_WEIGHTS:
        raise FirmwareError(f"{model.name} has {weights:,} weights, over the limit of {MAX_WEIGHTS:,} for firmware")
    spec = model.spec
    table = QuantisedTable(one_example(model), spec)
    result = read_onnx(model, table) if isinstance(model, Model) else read_tflite(model, table)
    ending = _finish(table, result, model)

    features = functools.cache(lambda: probe_features(model)[:, : spec.frames])
    if INPUT not in table.quantisations:
        table.quantisations[INPUT] = _probed_input(model, features())
    how = _input(model, table.quantisations[INPUT])

    def probes() -> Int8:
        return to_input(features(), how, np.dtype(np.int8))

    layers = Lowering(table, (spec.frames, 1, spec.frontend.n_features), probes).layers
    if any(layer.kind == "softmax" and layer.size > _MOST_SOFTMAX_CLASSES for layer in layers):
        raise FirmwareError(f"an int8 softmax takes at most {_MOST_SOFTMAX_CLASSES:,} classes; leave it in float")
    return Int8Network(
        spec.frames, spec.frontend.n_features, how, tuple(layers), _output(model, layers[-1].output), ending
    )


def _count_weights(model: Model | LiteModel) -> int:
    if isinstance(model, LiteModel):
        return count_weights(model.data)
    return sum(int(np.prod(tensor.dims)) for tensor in model.graph().graph.initializer)


def _finish(table: QuantisedTable, result: View, model: WindowedModel) -> Literal["softmax", "sigmoid", "none"]:
    """Make the table's last layer give a byte for each label, and say what must follow in float."""
    how, result = model.spec.output, table.in_order(result)
    if result.buffer != len(table.layers) - 1 or not table.layers:
        table.elementwise("relu", result)
    last, number = table.layers[-1], len(table.layers) - 1
    if how.kind == "logits":
        return "sigmoid" if len(model.spec.labels) == 1 else "softmax"
    is_plain = not last.has_limits and (how.scale, how.zero_point) == (1, 0) and number not in table.quantisations
    if last.kind in ("softmax", "sigmoid") and is_plain and number > 0 and last.sources == (number - 1,):
        table.layers.pop()
        return "softmax" if last.kind == "softmax" else "sigmoid"
    return "none"


def _output(model: WindowedModel, last: Quantisation) -> Quantisation:
    """The graph's own way from the last layer's bytes to its output, and the description's from there, as one."""
    how, dtype = (
        model.spec.output,
        model.batched.run(np.zeros((1, *model.example_shape), model.network.input_dtype)).dtype,
    )
    if dtype.kind != "f":
        last = Quantisation(1.0, LOWEST if dtype == np.uint8 else 0)
    return Quantisation(last.scale * how.scale, last.zero_point + how.zero_point / last.scale)


def _probed_input(model: WindowedModel, features: Float32) -> Quantisation:
    how = model.spec.input
    if how.clamp and how.rounding != "none" and how.clamp[0] <= 0 <= how.clamp[1] <= how.clamp[0] + HIGHEST - LOWEST:
        return Quantisation(1.0, LOWEST - int(how.clamp[0]))
    tensor = model.tensor(within_best_range(model, features))
    return spanning(tensor.min(), tensor.max())


def _input(model: WindowedModel, stated: Quantisation) -> InputSpec:
    """The description's way from features to the graph's input, and the graph's own from there to int8, as one."""
    how, dtype = model.spec.input, model.network.input_dtype
    # An integer input is cut, not rounded, where the description names no rounding.
    rounds_down = how.rounding == "floor" or (how.rounding == "none" and dtype == np.uint8)
    if dtype in (np.int8, np.uint8):
        stated = Quantisation(1.0, LOWEST if dtype == np.uint8 else 0)
    elif dtype != np.float32:
        raise FirmwareError(f"the input of {model.name} is {dtype}; export it with a float32, int8 or uint8 input")
    lowered = 0.5 if rounds_down and stated.scale != 1 else 0
    limits = np.array(how.clamp or (-np.inf, np.inf)) / stated.scale + stated.zero_point
    low, high = np.clip(np.rint(limits), LOWEST, HIGHEST).tolist()
    return InputSpec(
        scale=how.scale * stated.scale,
        zero_point=(how.zero_point - lowered) / stated.scale + stated.zero_point,
        clamp=(min(low, HIGHEST - 1), max(high, min(low + 1, HIGHEST))),
        rounding="floor" if rounds_down and not lowered else "nearest",
    )
