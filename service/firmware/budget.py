"""What the spotter takes of a Cortex-M for a model, worked out without a compiler."""

import math
from dataclasses import dataclass
from typing import Literal

from service.firmware.conversion import layer_table
from service.firmware.features import feature_costs
from service.firmware.int8.headers import int8_code
from service.firmware.int8.reading import int8_network, is_int8
from service.firmware.layers import Layer
from service.firmware.listening import averaged_rows
from service.models.keyword_model import KeywordModel
from service.models.model import Model, require_graph
from service.models.spec import ModelSpec
from service.models.windowed import WindowedModel, require_front_end

Core = Literal["m4", "m0"]
CORE_NAMES: dict[Core, str] = {"m4": "Cortex-M4F", "m0": "Cortex-M0+"}


@dataclass(frozen=True)
class Costs:
    """The names are those that `make listen-m4` prints."""

    instructions_per_second: int
    ram_bytes: int
    flash_bytes: int


@dataclass(frozen=True)
class _Prices:
    """Fitted to QEMU's counts of `-O2` builds. Sizes are bytes, and the rest instructions."""

    code: int
    """The detector, the port, and what they need of the C library."""
    float_code: int
    float_product: float
    """With no FPU it depends on the numbers, by a tenth either way."""
    float_row: float
    """Starting on the outputs that one input feeds."""
    float_tap: float
    float_output: float
    averaged_score: float
    label: float


_PRICES: dict[Core, _Prices] = {
    "m4": _Prices(6000, 1800, 9, 10, 45, 22, 13, 150),
    "m0": _Prices(12000, 0, 175, 20, 80, 80, 75, 900),
}
# The port's block of audio, the queue of detections, and the stack down to the front end or the network.
_FIXED_RAM = 800
_FLOAT_LAYER_BYTES = 96


def spotter_costs(model: KeywordModel) -> dict[Core, Costs]:
    """With the front end, the network, the detector and the stack, and without the link."""
    if is_int8(model):
        windowed = require_front_end(model, "making firmware")
        networks = _int8_costs(windowed)
    else:
        windowed = require_graph(model, "making firmware")
        networks = _float_costs(windowed)
    return {core: _with_the_rest(network, windowed.spec, core, is_int8(model)) for core, network in networks.items()}


def _with_the_rest(network: Costs, spec: ModelSpec, core: Core, int8: bool) -> Costs:
    prices, labels = _PRICES[core], len(spec.labels)
    front_end = feature_costs(spec, core == "m0", whole_clip=not int8)
    scores = averaged_rows(spec) * labels
    detector = _each_second(spec, scores * prices.averaged_score + labels * prices.label)
    label_bytes = sum(16 + 2 * len(label.encode(errors="replace")) for label in spec.labels)
    return Costs(
        network.instructions_per_second + front_end.instructions_a_second + detector,
        network.ram_bytes
        + front_end.ram
        + front_end.stack
        + 4 * (scores + averaged_rows(spec) + 4 * labels)
        + _FIXED_RAM,
        network.flash_bytes + front_end.flash + prices.code + label_bytes,
    )


def _each_second(spec: ModelSpec, each_hop: float) -> int:
    return round(each_hop * spec.sample_rate / spec.hop_samples)


def _int8_costs(model: WindowedModel) -> dict[Core, Costs]:
    costs = int8_code(int8_network(model), model.spec.hop_frames).costs
    steps: dict[Core, int] = {"m4": costs.m4_instructions, "m0": costs.m0_instructions}
    return {
        core: Costs(_each_second(model.spec, step), costs.arena_bytes, costs.flash_bytes)
        for core, step in steps.items()
    }


def _float_costs(model: Model) -> dict[Core, Costs]:
    table = layer_table(model)
    arrays = [
        array for layer in table.layers for array in (layer.weights, layer.bias, layer.indices) if array is not None
    ]
    constants = 4 * sum(array.size for array in arrays) + _FLOAT_LAYER_BYTES * len(table.layers)
    return {
        core: Costs(
            _each_second(model.spec, sum(_float_instructions(layer, prices) for layer in table.layers)),
            4 * table.plan_arena()[1],
            constants + prices.float_code,
        )
        for core, prices in _PRICES.items()
    }


def _float_instructions(layer: Layer, prices: _Prices) -> float:
    """By the loops of `kws_network.c`."""
    taps = math.prod(layer.out_shape[:2]) * math.prod(layer.kernel)
    rows = taps * layer.in_shape[2] if layer.kind in ("convolution", "linear") else 0
    products = rows * layer.out_shape[2] // layer.groups if rows else taps * layer.out_shape[2]
    return (
        products * prices.float_product
        + rows * prices.float_row
        + taps * prices.float_tap
        + layer.size * prices.float_output
    )
