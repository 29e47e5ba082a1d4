"""What an int8 network takes of a board, worked out with no compiler."""

from dataclasses import dataclass

import numpy as np

from service.firmware.int8.packing import INPUTS_AT_ONCE, OUTPUTS_AT_ONCE, Packed
from service.firmware.int8.plan import WORD, Part, Plan, rounded_up

_CODE_BYTES = 3000
_LAYER_BYTES = 112
_SCORE_TABLE_BYTES = 1024

# Instructions for each piece of work on Cortex-M4F and Cortex-M0+, from benchmarks/int8_network.py.
_INSTRUCTIONS = {
    "layer": (120, 170),
    "pixel": (130, 200),
    "tap": (12, 20),
    "copied tap": (17, 26),
    "patch byte": (2.3, 7),
    "product": (1.25, 3.5),
    "four outputs": (16, 40),
    "depthwise product": (3.3, 7),
    "rescaled": (13, 50),
    "rescaled slowly": (40, 110),
    "pooled": (7, 9),
    "added": (32, 140),
    "copied": (7, 10),
    "moved word": (4, 5),
    "label": (20, 250),
}


@dataclass(frozen=True)
class Int8Costs:
    flash_bytes: int
    arena_bytes: int
    """The size of `kws_int8`."""
    streams: bool
    multiply_adds: int
    """Like the instructions, for one step with its scores."""
    m4_instructions: int
    m0_instructions: int


def int8_costs(plan: Plan, tables: list[Packed], arena_bytes: int) -> Int8Costs:
    work = [("label", plan.parts[-1].buffer.kept), ("moved word", plan.input.kept / WORD)]
    for part, table in zip(plan.parts, tables, strict=True):
        work += _work(part, table).items()
    m4, m0 = np.sum([np.multiply(_INSTRUCTIONS[name], count) for name, count in work], axis=0)
    flash = _CODE_BYTES + _SCORE_TABLE_BYTES + sum(_LAYER_BYTES + table.table_bytes for table in tables)
    layers = (part.layer for part in plan.parts)
    multiply_adds = sum(layer.size * layer.weights[0].size for layer in layers if layer.weights is not None)
    return Int8Costs(flash, arena_bytes, plan.streams, multiply_adds, round(m4), round(m0))


def _work(part: Part, table: Packed) -> dict[str, float]:
    layer = part.layer
    pixels, taps = layer.out_shape[0] * layer.out_shape[1], layer.kernel[0] * layer.kernel[1]
    work = {"layer": 1, "moved word": (part.buffer.kept - part.buffer.fresh) / WORD, "copied": 0}
    if table.channels is not None and table.kernel != "add":
        work["rescaled" if table.only_shrinks else "rescaled slowly"] = layer.size
    match table.kernel:
        case "convolution":
            patch = rounded_up(taps * layer.in_shape[2] // layer.groups, INPUTS_AT_ONCE)
            outputs = pixels * layer.groups * rounded_up(layer.out_shape[2] // layer.groups, OUTPUTS_AT_ONCE)
            work |= {"pixel": pixels * layer.groups, "patch byte": pixels * layer.groups * patch}
            is_in_place = layer.groups == 1 and (taps == 1 or layer.kernel[1] == layer.in_shape[1])
            work["copied tap"] = 0 if is_in_place else pixels * layer.groups * taps
            work |= {"product": outputs * patch, "four outputs": outputs / OUTPUTS_AT_ONCE}
        case "depthwise":
            outputs = pixels * rounded_up(layer.out_shape[2], OUTPUTS_AT_ONCE)
            work |= {"pixel": pixels, "tap": pixels * taps}
            work |= {"depthwise product": outputs * taps, "four outputs": outputs / OUTPUTS_AT_ONCE}
        case "mean" | "average_pool" | "max_pool":
            work |= {"pixel": pixels, "tap": pixels * taps, "pooled": layer.size * (taps + 2)}
        case "add":
            work["added"] = layer.size
        case "softmax":
            work["rescaled slowly"] = 2 * layer.size
        case _:
            work["copied"] = layer.size
    if (layer.low, layer.high) != (np.iinfo(np.int8).min, np.iinfo(np.int8).max):
        work["copied"] += layer.size
    return work
