"""How a matrix of frames x coefficients fits a graph's input."""

import math

from service.models.runtime import Shape
from service.models.spec import Layout


def example_shape(shape: Shape, frames: int, coefficients: int, layout: Layout) -> tuple[int, ...] | None:
    """The shape of one example, without the batch axis if there is one; None if the matrix does not fit."""
    matrix = [frames, coefficients] if layout == "time_major" else [coefficients, frames]
    without_batch = [shape[1:]] if len(shape) > 1 else []
    for axes in [*without_batch, shape]:
        for wanted in (matrix, [math.prod(matrix)]):
            sizes = [size for size in wanted if size != 1]
            open_axes = [index for index, size in enumerate(axes) if size != 1]
            if len(open_axes) == len(sizes) and all(
                axes[index] in (size, None) for index, size in zip(open_axes, sizes, strict=True)
            ):
                filled = dict(zip(open_axes, sizes, strict=True))
                return tuple(filled.get(index, 1) for index in range(len(axes)))
    return None
