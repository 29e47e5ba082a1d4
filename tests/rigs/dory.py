"""An export as DORY's NEMO frontend reads it and its 8-bit GAP9 kernels compute it. What they get wrong fails here."""

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

_PASSED_OVER = ("Cast", "Flatten", "Reshape")
_LAYER = ["Conv", "Mul", "Add", "Mul", "Div", "Clip"]


def convolve(image, weights, stride, before, after, filler=0):
    """`image` is [height, width, channels], and `weights` [outputs, y, x, inputs of a group]."""
    padded = np.pad(image, [*zip(before, after, strict=True), (0, 0)], constant_values=filler)
    windows = sliding_window_view(padded, weights.shape[1:3], axis=(0, 1))[:: stride[0], :: stride[1]]
    if weights.shape[3] == image.shape[2]:
        return np.einsum("hwcyx,oyxc->hwo", windows, weights)
    return np.einsum("hwcyx,cyx->hwc", windows, weights[..., 0])


def layer_outputs(proto, first_bytes):
    """Each layer's buffer, flat."""
    graph = onnx.shape_inference.infer_shapes(proto).graph
    stored = {tensor.name: numpy_helper.to_array(tensor).astype(np.int64) for tensor in graph.initializer}
    sizes = {
        one.name: [dim.dim_value for dim in one.type.tensor_type.shape.dim] for one in [*graph.input, *graph.value_info]
    }
    numbers = [int(node.output[0]) for node in graph.node[:-1]]
    assert numbers == sorted(numbers)
    *nodes, last = [node for node in graph.node if node.op_type not in _PASSED_OVER]
    assert [node.op_type for node in (*nodes, last)] == _LAYER * (len(nodes) // len(_LAYER)) + ["Gemm"]

    buffers = [np.asarray(first_bytes, np.int64)]
    for start in range(0, len(nodes), len(_LAYER)):
        convolution, *scaling, clip = nodes[start : start + len(_LAYER)]
        assert _attributes(clip) == {"min": 0, "max": 255}
        _, channels, height, width = sizes[convolution.input[0]]
        image = buffers[-1].reshape(height, width, channels)
        sums = _sums(image, stored[convolution.input[1]].transpose(0, 2, 3, 1), **_attributes(convolution))
        kappa, term, factor, divisor = (stored[node.input[1]].ravel() for node in scaling)
        products = (sums * (kappa * factor).astype(np.int32) + (term * factor).astype(np.int32)).astype(np.int32)
        buffers.append(np.clip(products >> round(np.log2(divisor[0])), 0, 255).astype(np.int64))

    matrix, bias = (stored[name] for name in last.input[1:])
    assert "weight" in last.input[1]
    assert "bias" in last.input[2]
    assert np.abs(matrix).max() <= 127
    buffers.append(buffers[-1].transpose(2, 0, 1).ravel() @ matrix + bias)
    return [buffer.ravel() for buffer in buffers[1:]]


def _attributes(node):
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _sums(image, weights, dilations, group, kernel_shape, pads, strides):
    (rows, columns), (_, left, _, right) = kernel_shape, pads
    assert dilations == [1, 1]
    assert group in (1, image.shape[2] if len(weights) == image.shape[2] else 1)
    if group == 1:
        assert rows * columns > 1 or not any(pads), "the pointwise kernel does not pad"
    else:
        assert columns > 1 or rows < 4, "the cores overwrite each other's scratch space"
        assert not (left or right) or (columns == 2 * left + 1 and rows * columns >= 4), "the right edge is misplaced"
    return convolve(image, weights.astype(np.int8).astype(np.int64), strides[:1] * 2, pads[:2], pads[2:])
