"""One ONNX node, with what is known of its inputs when the firmware is written."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.firmware.layers import FirmwareError
from service.firmware.table_builder import View
from service.models.attributes import node_attributes
from service.models.graph_builder import float_tensor
from service.models.network import Network

Value = View | NDArray[Any]
_IR_WITH_PLAIN_CONSTANTS = 4


@dataclass(frozen=True)
class Node:
    proto: onnx.NodeProto
    inputs: list[Value | None]
    model: onnx.ModelProto

    def attribute(self, name: str, default: Any = None) -> Any:
        return node_attributes(self.proto).get(name, default)

    def activation(self, index: int = 0) -> View:
        value = self.inputs[index]
        if not isinstance(value, View):
            raise self.refusal(f"its input {index + 1} is a constant")
        return value

    def constant(self, index: int, default: Any = None) -> Any:
        value = self.inputs[index] if index < len(self.inputs) else None
        if isinstance(value, View):
            raise self.refusal(f"its input {index + 1} is not a constant")
        return default if value is None else value

    def evaluate(self, first: Float32 | None = None) -> NDArray[Any]:
        """The node's first output, from its constants and with `first` in place of its first input."""
        names = list(self.proto.input)
        constants = {name: self.constant(i) for i, name in enumerate(names) if name and (i or first is None)}
        # A network has one input, even where nothing reads it.
        source, fed = ("unused input", np.zeros(1, np.float32)) if first is None else (names[0], first)
        graph = helper.make_graph(
            [self.proto],
            "node",
            [float_tensor(source, *fed.shape)],
            [helper.make_empty_tensor_value_info(self.proto.output[0])],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        ir_version = max(self.model.ir_version, _IR_WITH_PLAIN_CONSTANTS)
        alone = helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=ir_version)
        try:
            return Network(alone.SerializeToString()).run(np.asarray(fed))
        except ModelError as error:
            raise self.refusal(str(error)) from None

    def refusal(self, reason: str) -> FirmwareError:
        name = f" '{self.proto.name}'" if self.proto.name else ""
        return FirmwareError(
            f"the example firmware cannot run the model's {self.proto.op_type} node{name}: {reason}. "
            "Export the model without it, or run your own network behind the link's infer callback"
        )
