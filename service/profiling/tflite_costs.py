"""Each layer's costs in a TensorFlow Lite file, whose tables state every shape."""

import math
from typing import Any

from service.models.tflite.flatbuffer import buffer_bytes, learned_tensors, names_of, operator_names, unpacked
from service.profiling.costs import LayerCost

_ITEM_BITS = {"BOOL": 8, "RESOURCE": 0, "STRING": 0, "VARIANT": 0}
_WEIGHTED = {"CONV_2D", "FULLY_CONNECTED", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "BATCH_MATMUL"}
_UNCOUNTED = {
    "WHILE",
    "IF",
    "SVDF",
    "LSTM",
    "RNN",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "UNIDIRECTIONAL_SEQUENCE_RNN",
    "CONV_3D",
}
_BOOKKEEPING = {"CALL_ONCE", "VAR_HANDLE", "ASSIGN_VARIABLE"}


def tflite_layer_costs(data: bytes) -> list[LayerCost]:
    """As in TensorFlow Lite Micro, a reshape copies. State is counted while it is read."""
    model = unpacked(data)
    graph, names, types = model.subgraphs[0], operator_names(model), names_of("TensorType")
    shapes = [tuple(_listed(tensor.shape)) for tensor in graph.tensors]
    stored = [buffer_bytes(model, tensor.buffer) for tensor in graph.tensors]
    sizes = [
        math.prod(shape) * _bits(types[tensor.type]) // 8 for shape, tensor in zip(shapes, graph.tensors, strict=True)
    ]
    operators = graph.operators or []
    last_use = {tensor: index for index, operator in enumerate(operators) for tensor in _listed(operator.inputs)}
    last_use |= dict.fromkeys(_listed(graph.outputs), len(operators))

    costs, live, counted = [], set(_listed(graph.inputs)), set[int]()
    for index, operator in enumerate(operators):
        kind, inputs, outputs = names[operator.opcodeIndex], _listed(operator.inputs), _listed(operator.outputs)
        if kind in _BOOKKEEPING or not outputs:
            continue
        live = {tensor for tensor in live if last_use.get(tensor, -1) >= index} | set(outputs)
        weights = learned_tensors(model, operator, kind) - counted
        counted |= weights
        costs.append(
            LayerCost(
                (graph.tensors[outputs[0]].name or b"").decode(errors="replace") or f"{kind}_{index}",
                kind,
                shapes[outputs[0]],
                parameters=sum(math.prod(shapes[tensor]) for tensor in weights),
                parameter_bytes=sum(stored[tensor] for tensor in weights),
                macs=_macs(kind, [shapes[tensor] for tensor in inputs], math.prod(shapes[outputs[0]])),
                activation_bytes=sum(sizes[tensor] for tensor in outputs),
                live_bytes=sum(sizes[tensor] for tensor in live),
            )
        )
    return costs


def _listed(numbers: Any) -> list[int]:
    """An optional input that is left out is -1."""
    return [] if numbers is None else [number for number in numbers.tolist() if number >= 0]


def _bits(type_name: str) -> int:
    return _ITEM_BITS.get(type_name, int("".join(filter(str.isdigit, type_name))[:3] or 8))


def _macs(kind: str, inputs: list[tuple[int, ...]], n_outputs: int) -> int | None:
    if kind not in _WEIGHTED:
        return None if kind in _UNCOUNTED else 0
    if kind == "TRANSPOSE_CONV":
        return math.prod(inputs[2]) * math.prod(inputs[1][:-1])
    if kind == "BATCH_MATMUL":
        return n_outputs * inputs[0][-1]
    return n_outputs * math.prod(inputs[1][:-1] if kind == "DEPTHWISE_CONV_2D" else inputs[1][1:])
