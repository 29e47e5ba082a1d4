"""The attributes of an ONNX node."""

from typing import Any

import onnx


def node_attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
