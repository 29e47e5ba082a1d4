"""Each layer's costs in a TensorFlow Lite file."""

import math
from typing import Any

from service.models.tflite.flatbuffer import (
    all_weights,
    buffer_bytes,
    learned_weights,
    names_of,
    operator_names,
    unpacked,
)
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


def tflite_layer_costs(data: bytes, shapes: dict[int, tuple[int, ...]]) -> list[LayerCost]:
    """`shapes` are its tensors'. As in TensorFlow Lite Micro, a reshape copies. State is counted while it is read."""
    model = unpacked(data)
    graph, names, types = model.subgraphs[0], operator_names(model), names_of("TensorType")
    sizes = {index: math.prod(shape) * _bits(types[graph.tensors[index].type]) // 8 for index, shape in shapes.items()}
    operators = graph.operators or []
    last_use = {tensor: index for index, operator in enumerate(operators) for tensor in _listed(operator.inputs)}
    last_use |= dict.fromkeys(_listed(graph.outputs), len(operators))

    own = learned_weights(model, graph, operators)
    in_bodies = {buffer: count for buffer, count in all_weights(model).items() if buffer not in own}
    costs, live, counted = [], set(_listed(graph.inputs)), set[int]()
    for index, operator in enumerate(operators):
        kind, inputs, outputs = names[operator.opcodeIndex], _listed(operator.inputs), _listed(operator.outputs)
        if kind in _BOOKKEEPING or not outputs or outputs[0] not in shapes:
            continue
        live = {tensor for tensor in live if last_use.get(tensor, -1) >= index} | set(outputs)
        learned = learned_weights(model, graph, [operator]) | (in_bodies if kind in ("WHILE", "IF") else {})
        weights = {buffer: count for buffer, count in learned.items() if buffer not in counted}
        counted |= weights.keys()
        costs.append(
            LayerCost(
                (graph.tensors[outputs[0]].name or b"").decode(errors="replace") or f"{kind}_{index}",
                kind,
                shapes[outputs[0]],
                parameters=sum(weights.values()),
                parameter_bytes=sum(buffer_bytes(model, buffer) for buffer in weights),
                macs=_macs(kind, [shapes.get(tensor, ()) for tensor in inputs], math.prod(shapes[outputs[0]])),
                activation_bytes=sum(sizes.get(tensor, 0) for tensor in outputs),
                live_bytes=sum(sizes.get(tensor, 0) for tensor in live),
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
