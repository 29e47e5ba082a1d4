"""Rewriting a convolution, with no change to its bytes, into shapes that DORY's GAP9 code computes correctly.

That code pads with the byte 0 and uses the rows' stride for the columns too. Buffers are [height, width, channels], so
one may be read with another height and width at no cost.
"""

from dataclasses import replace

import numpy as np

from service.convert.exporting.dory.layers import Convolution, NotForDoryError

_WORD = 4
"""The depthwise kernels work on this many bytes at once, and there is another kernel for fewer weights."""
_MOST_DEPTHWISE_WEIGHTS = 256 * _WORD - 1


def fitted(layer: Convolution) -> list[Convolution]:
    layer = _without_idle_stride(layer)
    is_uneven = layer.stride[0] != layer.stride[1]
    if is_uneven:
        layer = _in_whole_strides(layer)
    borders = []
    # The kernel for 1 x 1 convolutions ignores padding.
    if layer.is_padded and (layer.zero or is_uneven or layer.kernel == (1, 1)):
        borders = _border_layers(layer)
        layer = replace(layer, in_shape=layer.padded_shape, before=(0, 0), after=(0, 0))
    if is_uneven:
        layer = _with_rows_side_by_side(layer)
    return [*borders, _safe_depthwise(layer) if layer.is_depthwise else layer]


def _without_idle_stride(layer: Convolution) -> Convolution:
    """Along a side with one output, any stride will do that does not reach a second."""
    for stride in layer.stride:
        even = replace(layer, stride=(stride, stride))
        if even.out_shape == layer.out_shape and all(
            own == stride or size == 1 for own, size in zip(layer.stride, layer.out_shape, strict=False)
        ):
            return even
    return layer


def _border_layers(layer: Convolution) -> list[Convolution]:
    """Two layers that copy the input inside a border of `layer.zero`.

    The first splits each value into its parts above and below that, for both of which the padding's 0 is right.
    """
    height, width, channels = layer.in_shape
    identity = np.eye(channels, dtype=np.int64)
    parts = np.concatenate([identity, -identity])
    split = Convolution(layer.in_shape, parts[:, None, None], np.ones(len(parts)), np.zeros(len(parts)), layer.zero)
    # Rows of zeros keep the kernel from being 1 x 1, and make it stop short of rows that are to be left out.
    idle_rows = max(1, -layer.after[0])
    join = Convolution(
        (height, width, len(parts)),
        np.pad(parts.T[:, None, None], [(0, 0), (0, idle_rows), (0, 0), (0, 0)]),
        np.ones(channels),
        np.full(channels, float(layer.zero)),
        before=layer.before,
        after=(layer.after[0] + idle_rows, layer.after[1]),
    )
    return [split, join]


def _in_whole_strides(layer: Convolution) -> Convolution:
    """With the kernel's rows and the padded input's both made up to a multiple of the stride."""
    rows, columns = layer.stride
    if columns != 1:
        raise NotForDoryError(f"a convolution with a stride of {rows} x {columns}")
    weights = np.pad(layer.weights, [(0, 0), (0, -layer.kernel[0] % rows), (0, 0), (0, 0)])
    # This is negative where the last rows are never read, and the border's layers then leave them out.
    lacking = (layer.out_shape[0] - 1) * rows + weights.shape[1] - layer.padded_shape[0]
    return replace(layer, weights=weights, after=(layer.after[0] + lacking, layer.after[1]))


def _with_rows_side_by_side(layer: Convolution) -> Convolution:
    """With a stride's worth of rows read as one long row, a step of one row is that stride."""
    (height, width, channels), rows, columns = layer.in_shape, layer.stride[0], layer.kernel[1]
    weights = np.pad(layer.weights, [(0, 0), (0, 0), (0, width - columns), (0, 0)])
    weights = weights.reshape(len(weights), -1, rows * width, weights.shape[3])[:, :, : (rows - 1) * width + columns]
    return replace(layer, in_shape=(height // rows, rows * width, channels), weights=weights, stride=(1, 1))


def _safe_depthwise(layer: Convolution) -> Convolution:
    # With a kernel of one column, each core writes two bytes past its scratch space, over the next core's.
    overruns = layer.kernel[1] == 1 and layer.kernel[0] >= _WORD
    if overruns and layer.padded_shape[1] == 1:
        height, _, channels = layer.in_shape
        layer = replace(
            layer,
            in_shape=(1, height, channels),
            weights=layer.weights.swapaxes(1, 2),
            before=layer.before[::-1],
            after=layer.after[::-1],
        )
        overruns = False
    if overruns or layer.before[1] or layer.after[1]:
        layer = _centred(layer)
    if layer.weights[0].size > _MOST_DEPTHWISE_WEIGHTS:
        raise NotForDoryError(f"a depthwise kernel or an average over more than {_MOST_DEPTHWISE_WEIGHTS:,} values")
    return layer


def _centred(layer: Convolution) -> Convolution:
    """Widened with zeros until the left padding is half of it, as the kernels assume when they pad on the right."""
    (rows, columns), (top, left), (bottom, right) = layer.kernel, layer.before, layer.after
    half = max(left, columns - 1 - left, 1 if 3 * rows >= _WORD else 2)
    front, back = half - left, half - (columns - 1 - left)
    weights = np.pad(layer.weights, [(0, 0), (0, 0), (front, back), (0, 0)])
    layer = replace(layer, weights=weights, before=(top, half), after=(bottom, right + back))
    # They take at least one column to touch neither edge.
    if -(-half // layer.stride[1]) * layer.stride[1] + half >= layer.in_shape[1]:
        raise NotForDoryError("a padded depthwise convolution whose kernel is about as wide as its input")
    return layer
