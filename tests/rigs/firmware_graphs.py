"""Bodies for `small_model` that between them use every operator that the firmware takes."""

import numpy as np


def conv(graph, tensor, *shape, **attributes):
    return graph.op("Conv", tensor, graph.random(*shape), graph.random(shape[0]), **attributes)


def batch_norm(graph, tensor, channels):
    variance = graph.constant(np.linspace(0.5, 2, channels))
    return graph.op("BatchNormalization", tensor, *(graph.random(channels) for _ in range(3)), variance)


def classify(graph, tensor, width):
    return graph.op("Gemm", graph.op("Flatten", tensor), graph.random(3, width), graph.random(3), transB=1, beta=2.0)


def residual(graph, tensor, *_):
    stem = graph.op("Relu", batch_norm(graph, conv(graph, tensor, 8, 1, 3, 2, strides=[1, 2], pads=[1, 0, 1, 1]), 8))
    branch = conv(graph, conv(graph, stem, 8, 1, 3, 1, group=8, pads=[2, 0, 0, 0]), 8, 2, 1, 1, group=4)
    joined = graph.op("Relu", graph.op("Add", batch_norm(graph, branch, 8), stem))
    return classify(graph, graph.op("GlobalAveragePool", joined), 8)


def shared_before_relu(graph, tensor, *_):
    """Nothing may be folded into a layer whose output is read twice."""
    shared = graph.op("Identity", conv(graph, tensor, 4, 1, 2, 2))
    joined = graph.op("Add", graph.op("Relu", shared), batch_norm(graph, shared, 4))
    limited = graph.op("Clip", joined, graph.constant(-0.5), graph.constant(0.7))
    return classify(graph, graph.op("GlobalMaxPool", batch_norm(graph, graph.op("Relu", limited), 4)), 4)


def channels_last(graph, tensor, frames, coefficients):
    image = graph.op("Reshape", tensor, graph.integers(-1, frames, coefficients, 1))
    image = graph.op("Div", graph.op("Sub", image, graph.random(coefficients, 1)), graph.constant(2))
    image = conv(graph, graph.op("Transpose", image, perm=[0, 3, 1, 2]), 4, 1, 4, 3, auto_pad="SAME_UPPER")
    image = graph.op("Transpose", conv(graph, image, 8, 1, 2, 2, group=4, auto_pad="SAME_LOWER"), perm=[0, 2, 3, 1])
    pooled = graph.op("ReduceMean", graph.op("Sub", graph.random(8), image), axes=[1, 2], keepdims=0)
    return graph.op("Add", graph.op("MatMul", pooled, graph.random(8, 3)), graph.random(3))


def temporal(graph, tensor, frames, coefficients):
    """Coefficients as channels, with a dilated kernel and a cropped shortcut."""
    series = graph.op("Transpose", graph.op("Squeeze", tensor, graph.integers(1)), perm=[0, 2, 1])
    cropped = graph.op("Slice", series, graph.integers(4), graph.integers(frames), graph.integers(2))
    joined = graph.op("Add", cropped, conv(graph, series, coefficients, coefficients, 3, dilations=[2]))
    pooled = graph.op("MaxPool", joined, kernel_shape=[2], strides=[2], ceil_mode=1)
    return classify(graph, graph.op("Sigmoid", pooled), coefficients * 3)


def as_torch_exports(graph, tensor, *_):
    image = conv(graph, graph.op("Pad", tensor, graph.integers(0, 0, 2, 1, 0, 0, 1, 0)), 4, 1, 3, 3, strides=[2, 1])
    pool = {"kernel_shape": [3, 2], "pads": [1, 1, 1, 0]}
    image = graph.op("AveragePool", graph.op("AveragePool", image, **pool), count_include_pad=1, **pool)
    batch = graph.op("Gather", graph.op("Shape", image), graph.integers(0))
    flat = graph.op("Reshape", image, graph.op("Concat", batch, graph.integers(-1), axis=0))
    return graph.op("LogSoftmax", classify(graph, graph.op("Dropout", flat), 4 * 5 * 5))


def per_frame_linear(graph, tensor, frames, coefficients):
    hidden = graph.op("Mul", graph.op("MatMul", tensor, graph.random(coefficients, 5)), graph.random(frames, 1))
    return graph.op("Softmax", classify(graph, graph.op("ReduceMax", hidden, axes=[-1]), frames))
