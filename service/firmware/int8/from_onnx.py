"""An ONNX graph with QuantizeLinear and DequantizeLinear nodes, as a quantised table."""

import numpy as np

from service.firmware.conversion import Operators, walk
from service.firmware.int8.table import QuantisedTable
from service.firmware.onnx_nodes import Node
from service.firmware.operators import OPERATORS
from service.firmware.table_builder import View
from service.models.int8.network import INPUT, LOWEST
from service.models.model import Model
from service.models.runtime import Quantisation


def read_onnx(model: Model, table: QuantisedTable) -> View:
    """The graph's output."""
    return walk(model.graph(), table, model.network.input_name, _OPERATORS)


def _quantisation(node: Node) -> Quantisation:
    """A uint8 tensor is held as int8, 128 lower."""
    scale, zero_point = node.constant(1), node.constant(2, np.zeros((), np.uint8))
    if zero_point.dtype not in (np.int8, np.uint8):
        raise node.refusal(f"its activations are {zero_point.dtype}, not 8-bit integers")
    if scale.size != 1 or not 0 < scale.item() < np.inf:
        raise node.refusal("an activation needs one scale, above zero")
    return Quantisation(scale.item(), zero_point.item() + (LOWEST if zero_point.dtype == np.uint8 else 0))


def _quantize(table: QuantisedTable, node: Node) -> View:
    return table.quantise(node.activation(), _quantisation(node))


def _dequantize(table: QuantisedTable, node: Node) -> View:
    view = node.activation()
    if view.buffer == INPUT:
        table.quantisations.setdefault(INPUT, _quantisation(node))
    if table.quantisations.get(view.buffer, _quantisation(node)) != _quantisation(node):
        raise node.refusal("its scale or zero point is not the one with which its input was quantised")
    return view


_OPERATORS: Operators = {**OPERATORS, "QuantizeLinear": _quantize, "DequantizeLinear": _dequantize}
