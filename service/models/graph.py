"""Opening a plain ONNX file, and reading from its graph what it says about its input and output."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, version_converter

from service.errors import ModelError
from service.models.network import Network
from service.models.runtime import Quantisation

_OLDEST_RUNNABLE_OPSET = 7
_RESHAPES = {"Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten"}


def read_graph(path: Path, data: bytes) -> onnx.ModelProto:
    """The model in `data`, read from `path`, with its weights inside it, at an opset that onnxruntime runs."""
    try:
        proto = onnx.load_model_from_string(data)
    except Exception as error:  # protobuf's error class depends on its backend.
        raise ModelError(f"{path} is not an ONNX model, or is truncated; copy or export it again") from error
    if not proto.graph.node or not proto.graph.output:
        raise ModelError(f"{path} is not an ONNX model: it holds no graph; copy or export it again")
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"{path} keeps its weights in another file, which must lie beside it: {error}") from None
    return at_least_opset(proto, _OLDEST_RUNNABLE_OPSET)


def at_least_opset(proto: onnx.ModelProto, version: int) -> onnx.ModelProto:
    current = max((entry.version for entry in proto.opset_import if entry.domain in ("", "ai.onnx")), default=version)
    if current >= version:
        return proto
    try:
        return version_converter.convert_version(proto, version)
    except Exception as error:  # The converter raises whatever its C++ does.
        raise ModelError(f"its opset {current} cannot be converted ({error}); export it at opset 13 or later") from None


def graph_input(proto: onnx.ModelProto) -> onnx.ValueInfoProto:
    """Old exports list their weights as inputs too."""
    weights = {tensor.name for tensor in proto.graph.initializer}
    return next(value for value in proto.graph.input if value.name not in weights)


def constants(proto: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    found = {tensor.name: tensor for tensor in proto.graph.initializer}
    for node in proto.graph.node:
        if node.op_type == "Constant" and node.attribute and node.attribute[0].name == "value":
            found[node.output[0]] = node.attribute[0].t
    return found


def input_quantisation(proto: onnx.ModelProto, network: Network | None = None) -> Quantisation | None:
    """How the graph turns an integer input into real numbers, if it says."""
    name, known = network.input_name if network else graph_input(proto).name, constants(proto)
    zero_point = 0.0
    while node := next((node for node in proto.graph.node if name in node.input), None):
        if node.op_type == "DequantizeLinear" or node.op_type.startswith("QLinear") or node.op_type == "QGemm":
            return _quantisation(known, *node.input[1:3])
        # Without quantised operators, exporters spell it out as (Cast(x) - Z) * S.
        operand = next((_scalar(known, other) for other in node.input if other != name), None)
        if node.op_type == "Sub" and operand is not None and node.input[0] == name:
            zero_point += operand
        elif node.op_type == "Mul" and operand is not None and operand > 0:
            return Quantisation(operand, zero_point)
        elif node.op_type not in {*_RESHAPES, "Cast"}:
            break
        name = node.output[0]
    return None


def output_quantisation(proto: onnx.ModelProto, output: str | None = None) -> Quantisation | None:
    node = _last_operator(proto, output, _RESHAPES)
    if node and node.op_type == "QuantizeLinear":
        return _quantisation(constants(proto), *node.input[1:3])
    if node and node.op_type == "QLinearConv":
        return _quantisation(constants(proto), *node.input[6:8])
    if node and (node.op_type.startswith("QLinear") or node.op_type == "QGemm"):
        return _quantisation(constants(proto), *node.input[-2:])
    return None


def is_quantised(proto: onnx.ModelProto) -> bool:
    """Whether it computes in integers; weights that are only stored so do not count."""
    return any("Quantize" in node.op_type or node.op_type.startswith("QLinear") for node in proto.graph.node)


def ends_in_probabilities(proto: onnx.ModelProto, output: str) -> bool:
    """Also where the output is only some of them, and so does not add up to 1."""
    picks = {"Gather", "ReduceMax", "Slice", "Split"}
    node = _last_operator(proto, output, {*_RESHAPES, *picks, "Cast", "QuantizeLinear", "DequantizeLinear"})
    return node is not None and node.op_type.removeprefix("QLinear") in ("Sigmoid", "HardSigmoid", "Softmax")


def keep_output(proto: onnx.ModelProto, name: str) -> None:
    """Make `name` the first output, which is the one that kwscope reads."""
    outputs = {value.name: value for value in proto.graph.output}
    if name not in outputs:
        raise ModelError(f'it has no output "{name}"; its outputs are {", ".join(outputs)}')
    proto.graph.output.sort(key=lambda value: value.name != name)


def _last_operator(proto: onnx.ModelProto, output: str | None, passed_over: set[str]) -> onnx.NodeProto | None:
    producers = {name: node for node in proto.graph.node for name in node.output}
    node = producers.get(output or proto.graph.output[0].name)
    while node and node.op_type in passed_over:
        node = producers.get(node.input[0])
    return node


def _quantisation(known: dict[str, onnx.TensorProto], scale: str, zero_point: str = "") -> Quantisation | None:
    step, zero = _scalar(known, scale), _scalar(known, zero_point) if zero_point else 0.0
    return Quantisation(step, zero) if step and step > 0 and zero is not None else None


def _scalar(known: dict[str, onnx.TensorProto], name: str) -> float | None:
    if name not in known or np.prod(known[name].dims) != 1:
        return None
    return float(numpy_helper.to_array(known[name]).item())
