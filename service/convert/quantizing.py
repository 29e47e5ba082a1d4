"""An int8 copy of a float model, through onnxruntime's quantiser, and how closely it follows the original."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from frontend_dsp.arrays import Float32
from service.convert.equalising import equalise
from service.errors import ModelError
from service.models.examples import example_windows
from service.models.graph import at_least_opset, constants, is_quantised
from service.models.int8.input_range import moved_probability, within_best_range
from service.models.model import Model
from service.models.telemetry import telemetry_off
from service.output_files import scratch_folder

with telemetry_off():
    from onnxruntime import quantization

_PER_CHANNEL_OPSET = 13
_WEIGHTED = {"Conv", "Gemm", "MatMul"}
_TOLERATED_SHIFT = 0.015
_CLIPS_AT_ONCE = 20
# A class this far below the leader has a share of 6 in a million.
_TELLING_LOGITS = 12
_TIMED_WINDOWS = 200
# A softmax in 8 bits could not tell a threshold of 0.997 from one of 0.999.
_LEFT_IN_FLOAT = {"Softmax", "LogSoftmax", "Sigmoid"}


class _Feeder(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, inputs: Sequence[NDArray[Any]]) -> None:
        self._feeds = ({name: tensor} for tensor in inputs)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._feeds, None)


def _graph_inputs(model: Model, features: Float32) -> list[NDArray[Any]]:
    size = model.batched.fixed_batch or _CLIPS_AT_ONCE
    batch = (size,) * (len(model.network.input_shape) - len(model.example_shape))
    tensors = (model.tensor(features[first : first + size]) for first in range(0, len(features), size))
    return [np.resize(tensor, batch + model.example_shape) for tensor in tensors]


def check_is_float(model: Model) -> None:
    if model.network.input_dtype != np.float32 or is_quantised(model.graph()):
        raise ModelError(f"{model.name} is not a float32 model; quantise the one that it was made from")


def quantize(model: Model, features: Float32, name: str) -> Model:
    """Int8 weights with a scale for each channel, and int8 activations whose ranges come from `features`.

    One scale serves the whole input, where the first coefficient dwarfs the rest. If that costs too many answers,
    the first layer stays in float, and the description says so.
    """
    clips = len(features)
    features = np.concatenate([example_windows(model), features[:, : model.spec.frames]])
    proto = at_least_opset(model.graph(), _PER_CHANNEL_OPSET)
    for index, node in enumerate(proto.graph.node):
        node.name = f"{node.op_type}_{index}"
    _fold_gemm_factors(proto)
    inputs = _graph_inputs(model, within_best_range(model, features))
    equalise(proto, inputs)
    nodes, wanted = list(proto.graph.node), model.scores(features)
    weighted = [index for index, node in enumerate(nodes) if node.op_type in _WEIGHTED]
    always = [node.name for node in nodes if node.op_type in _LEFT_IN_FLOAT]
    trials = {"": always}
    if len(weighted) > 1:
        trials[", with its first layer in float"] = always + [node.name for node in nodes[: weighted[0] + 1]]
    results, ranges = [], _logit_range(model, proto, features)
    for remark, in_float in trials.items():
        note = f"quantised to int8 from {model.name} on {clips} clips{remark}"
        data = _run_quantiser(model, proto, inputs, in_float, ranges)
        small = Model(name, data, model.spec.with_changes(rooms=None, notes=(*model.spec.notes, note)))
        results.append((moved_probability(small.scores(features), wanted), small))
        if results[-1][0] <= _TOLERATED_SHIFT:
            break
    return min(results, key=lambda result: result[0])[1]


def _fold_gemm_factors(proto: onnx.ModelProto) -> None:
    """The quantiser takes a Gemm's beta into its bias but leaves it on the node, where it then counts again."""
    known = constants(proto)
    for node in proto.graph.node:
        for attribute in node.attribute if node.op_type == "Gemm" else ():
            place = {"alpha": 1, "beta": 2}.get(attribute.name, len(node.input))
            if place < len(node.input) and node.input[place] in known and attribute.f != 1:
                old = known[node.input[place]]
                values = numpy_helper.to_array(old) * np.float32(attribute.f)
                node.input[place], attribute.f = f"{node.name}/{attribute.name}", 1
                proto.graph.initializer.append(numpy_helper.from_array(values, node.input[place]))
                # onnxruntime would warn of a constant that nothing reads.
                if old in proto.graph.initializer and not any(old.name in other.input for other in proto.graph.node):
                    proto.graph.initializer.remove(old)


def _logit_range(model: Model, proto: onnx.ModelProto, features: Float32) -> dict[str, Any]:
    """As the quantiser's overrides. A logit far below the leader has no share, so it needs none of the 256 steps."""
    output = proto.graph.output[0].name
    is_direct = any(node.op_type in _WEIGHTED and output in node.output for node in proto.graph.node)
    if not (is_direct and model.takes_features_and_gives_logits):
        return {}
    parts = np.array_split(features, math.ceil(len(features) / _CLIPS_AT_ONCE))
    logits = np.concatenate([model.outputs(model.tensor(part)) for part in parts])
    floor = logits.max(axis=1).min() - _TELLING_LOGITS
    return {output: [{"rmin": np.float32(floor)}]} if floor > logits.min() else {}


def _run_quantiser(
    model: Model, proto: onnx.ModelProto, inputs: Sequence[NDArray[Any]], in_float: list[str], ranges: dict[str, Any]
) -> bytes:
    with scratch_folder() as folder, _without_advice():
        source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(proto, source)
        try:
            quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
            feeder = _Feeder(model.network.input_name, inputs)
            options = {"nodes_to_exclude": in_float, "extra_options": {"TensorQuantOverrides": ranges}}
            quantization.quantize_static(source, result, feeder, per_channel=True, **options)
        except Exception as error:  # The quantiser's errors share no base class.
            raise ModelError(f"onnxruntime cannot quantise {model.name} ({error}); export it again") from None
        return _compact(onnx.load(result))


def _compact(proto: onnx.ModelProto) -> bytes:
    """The quantiser's long names can outweigh a small model's weights."""
    graph = proto.graph
    if not any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        names = {"": "", **{value.name: value.name for value in (*graph.input, *graph.output)}}
        for tensor in graph.initializer:
            tensor.name = names.setdefault(tensor.name, f"q/{len(names)}")
        for node in graph.node:
            node.name = ""
            for tensors in (node.input, node.output):
                tensors[:] = [names.setdefault(tensor, f"q/{len(names)}") for tensor in tensors]
        del graph.value_info[:]
    return proto.SerializeToString()


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser logs tips for its callers, on the root logger."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def microseconds_a_window(model: Model, features: Float32) -> float:
    """The median, one window at a time on one thread."""
    tensor, times = model.tensor(features[:1]), []
    for _ in range(_TIMED_WINDOWS):
        began = time.perf_counter()
        model.outputs(tensor)
        times.append(time.perf_counter() - began)
    return 1e6 * float(np.median(times))
