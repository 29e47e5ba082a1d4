"""An int8 network as the generated headers that `int8/kws_int8.c` includes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.export.c_source import c_array, c_float, c_table
from service.firmware.headers import braces, defines, header
from service.firmware.int8.costs import Int8Costs, int8_costs
from service.firmware.int8.packing import INPUTS_AT_ONCE, Packed, packed
from service.firmware.int8.plan import Buffer, Part, Plan, plan_stream
from service.models.int8.network import HIGHEST, LOWEST, Int8Network
from service.models.int8.reference import probabilities


@dataclass(frozen=True)
class Int8Code:
    headers: dict[str, str]
    """By path in the firmware's folder."""
    costs: Int8Costs


def int8_code(network: Int8Network, hop_frames: int) -> Int8Code:
    plan = plan_stream(network, hop_frames)
    tables = [packed(part.layer) for part in plan.parts]
    # Kernels may read a little past the last tensor.
    arena_bytes = plan.activation_bytes + max(INPUTS_AT_ONCE, *(table.scratch_bytes for table in tables))
    headers = {
        "model/kws_int8_model.h": _model_header(network, hop_frames, plan, arena_bytes),
        "model/kws_int8_layers.h": _layers_header(network, plan, tables),
    }
    return Int8Code(headers, int8_costs(plan, tables, arena_bytes))


def _model_header(network: Int8Network, hop_frames: int, plan: Plan, arena_bytes: int) -> str:
    low, high = network.input.clamp or (LOWEST, HIGHEST)
    macros = {
        "FRAMES": network.frames,
        "COEFFICIENTS": network.coefficients,
        "HOP_FRAMES": hop_frames,
        "OUTPUTS": network.layers[-1].size,
        "ARENA_BYTES": arena_bytes,
        "STREAMS": int(plan.streams),
        "INPUT_SCALE": c_float(network.input.scale),
        "INPUT_ZERO_POINT": f"({c_float(network.input.zero_point)})",
        "INPUT_LOW": f"({round(low)})",
        "INPUT_HIGH": f"({round(high)})",
        "INPUT_ROUNDS_DOWN": int(network.input.rounding == "floor"),
        "OUTPUT_SCALE": c_float(network.output.scale),
        "OUTPUT_ZERO_POINT": f"({c_float(network.output.zero_point)})",
    }
    return header("INT8_MODEL", "The sizes of the int8 network, and how its ends are quantised.", _defines(macros))


def _layers_header(network: Int8Network, plan: Plan, tables: list[Packed]) -> str:
    macros = {
        "SCRATCH_OFFSET": plan.activation_bytes,
        "WINDOW_STEPS": max(part.buffer.steps for part in plan.parts),
        "ENDS_IN_SOFTMAX": int(network.ending == "softmax"),
    }
    arrays, entries = [], []
    for index, (part, table) in enumerate(zip(plan.parts, tables, strict=True)):
        names = {field: f"kws_int8_{field}_{index}" for field in ("weights", "channels", "shifts")}
        if table.weights is not None:
            arrays.append(c_array(names["weights"], "uint32_t", table.weights))
        if table.channels is not None and table.shifts is not None:
            arrays.append(c_table(f"kws_int8_channel {names['channels']}", map(braces, table.channels.tolist())))
            arrays.append(c_array(names["shifts"], "int8_t", table.shifts))
        pointers = {field: name if getattr(table, field) is not None else 0 for field, name in names.items()}
        fields = _fields(part, table, pointers)
        entries.append("{" + " ".join(f".{name} = {value}," for name, value in fields.items()) + "}")
    return header(
        "INT8_LAYERS",
        "The int8 network's layers and weights. Offsets and sizes count bytes.",
        '#include "kws_int8_layer.h"',
        _defines(macros),
        *arrays,
        f"static const kws_int8_buffer kws_int8_input = {_buffer(plan.input)};",
        c_table("kws_int8_layer kws_int8_layers", entries),
        c_array("kws_int8_score_table", "float", _score_table(network)),
    )


def _fields(part: Part, table: Packed, pointers: dict[str, Any]) -> dict[str, Any]:
    layer = part.layer
    return {
        "run": f"kws_int8_{table.kernel}",
        "input": part.sources[0],
        "other": part.sources[-1],
        "output": part.buffer.end - part.buffer.fresh,
        "buffer": _buffer(part.buffer),
        "steps": part.buffer.steps,
        "in": braces(layer.in_shape),
        "out": braces(layer.out_shape),
        **{name: braces(getattr(layer, name)) for name in ("kernel", "stride", "dilation", "padding")},
        "groups": layer.groups,
        **pointers,
        "input_zero": int(layer.inputs[0].zero_point),
        "output_zero": int(layer.output.zero_point),
        "low": layer.low,
        "high": layer.high,
        "only_shrinks": int(table.only_shrinks),
    }


def _score_table(network: Int8Network) -> Any:
    """For a softmax, by how far a byte lies below the largest. Otherwise by byte, from the lowest."""
    if network.ending == "softmax":
        table = np.exp(-network.output.scale * np.arange(256))
    else:
        table = probabilities(network, np.arange(LOWEST, HIGHEST + 1)[None])
    # Compilers warn of a literal that is too small for a float.
    return np.where(table < np.finfo(np.float32).tiny, 0, table)


def _buffer(buffer: Buffer) -> str:
    return braces((buffer.offset, buffer.kept, buffer.fresh))


def _defines(macros: dict[str, Any]) -> str:
    return defines({f"INT8_{name}": value for name, value in macros.items()})
