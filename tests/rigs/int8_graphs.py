"""Seeded int8 TensorFlow Lite files of random shape, and the real TensorFlow Lite Micro to run them."""

import math

import numpy as np

from frontend_dsp import make_config
from service.models.spec import ModelSpec
from service.models.tflite.model import LiteModel
from service.models.tflite.network import LiteNetwork
from tests.rigs.firmware_models import SMALL_FRONT_END
from tests.rigs.needs import library
from tests.rigs.tflite_graphs import LiteGraph, schema

# The spread of an output's bytes that scales are chosen for: wide, yet seldom saturated.
_SPREAD = 45


def lite_model(data, frames, coefficients, name="int8.tflite"):
    """The file under a description that fits its ends."""
    network, bands = LiteNetwork(data), max(coefficients, 20)
    config = make_config(SMALL_FRONT_END | {"n_mels": bands, "n_dct": bands, "n_mfcc": coefficients, "fmax": 8000})
    taken, given = network.input_quantisation, network.output_quantisation
    spec = ModelSpec(
        frontend=config,
        clip_samples=320 * (frames + 1),
        frames=frames,
        labels=[f"word{index}" for index in range(network.run(network.silence).size)],
        input={**vars(taken), "rounding": "nearest"} if taken else {},
        output={
            "kind": "probabilities" if network.ends_in_probabilities else "logits",
            **(vars(given) if given else {}),
        },
    )
    return LiteModel(name, data, spec, network)


def micro_outputs(data, windows):
    """What the tflite-micro package gives for each window."""
    runtime = library("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(data, arena_size=1 << 20)
    results = []
    for window in windows:
        interpreter.set_input(np.array(window.reshape(interpreter.get_input_details(0)["shape"]), order="C"), 0)
        interpreter.invoke()
        results.append(interpreter.get_output(0).ravel())
    return np.array(results)


class Int8Graph(LiteGraph):
    """Each method adds an operator after the tensor that it is given, and returns the new one."""

    def __init__(self, shape, seed=0):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.input = self.activation(shape, 0.4)

    def file(self, output):
        self.end([self.input], [output])
        return self.data()

    def shape(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def scale(self, tensor):
        return self.graph.tensors[tensor].quantization.scale[0]

    def activation(self, shape, scale):
        return self.tensor(shape, "int8", float(scale * self.rng.uniform(0.8, 1.25)), int(self.rng.integers(-40, 40)))

    def like(self, tensor, shape):
        how = self.graph.tensors[tensor].quantization
        return self.tensor(shape, "int8", how.scale[0], how.zeroPoint[0])

    def integers(self, values):
        return self.constant(values, "int32")

    def _weighted(self, name, source, shape, axis, out_shape, options, *, per_channel=True, gain=1):
        outputs = shape[axis]
        terms = math.prod(shape) / outputs
        # Outputs stay near 1, where ReLU6 and a softmax have something to do.
        scales = self.rng.uniform(0.5, 1.5, outputs if per_channel else 1) / (self.scale(source) * 1500 * terms**0.5)
        stored = [
            self.constant(self.rng.integers(-127, 128, shape), "int8"),
            self.integers(self.rng.integers(-2000, 2000, outputs)),
        ]
        for tensor, factor, along in zip(stored, (1, self.scale(source)), (axis, 0), strict=True):
            self.graph.tensors[tensor].quantization = schema.QuantizationParametersT(
                scale=(scales * factor).tolist(), zeroPoint=[0] * len(scales), quantizedDimension=along
            )
        return self.op(name, [source, *stored], self.activation(out_shape, 2 / _SPREAD / gain), options)

    def _slid(self, source, options, kernel, stride, dilation, same, function):
        options.padding = schema.Padding.SAME if same else schema.Padding.VALID
        options.strideH, options.strideW = stride
        options.fusedActivationFunction = getattr(schema.ActivationFunctionType, function)
        sizes = zip(self.shape(source)[1:3], kernel, stride, dilation, strict=True)
        return [1, *(math.ceil((size - (0 if same else (k - 1) * d)) / s) for size, k, s, d in sizes)]

    def conv(self, source, outputs, kernel=(1, 1), stride=(1, 1), dilation=(1, 1), same=False, function="NONE", gain=1):
        options = schema.Conv2DOptionsT(dilationHFactor=dilation[0], dilationWFactor=dilation[1])
        shape = [*self._slid(source, options, kernel, stride, dilation, same, function), outputs]
        return self._weighted(
            "CONV_2D", source, [outputs, *kernel, self.shape(source)[3]], 0, shape, options, gain=gain
        )

    def depthwise(self, source, kernel, stride=(1, 1), dilation=(1, 1), same=False, function="NONE", multiplier=1):
        options = schema.DepthwiseConv2DOptionsT(dilationHFactor=dilation[0], dilationWFactor=dilation[1])
        options.depthMultiplier, outputs = multiplier, multiplier * self.shape(source)[3]
        shape = [*self._slid(source, options, kernel, stride, dilation, same, function), outputs]
        return self._weighted("DEPTHWISE_CONV_2D", source, [1, *kernel, outputs], 3, shape, options)

    def pool(self, name, source, kernel, stride=(1, 1), same=False):
        options = schema.Pool2DOptionsT(filterHeight=kernel[0], filterWidth=kernel[1])
        shape = [*self._slid(source, options, kernel, stride, (1, 1), same, "NONE"), self.shape(source)[3]]
        return self.op(name, [source], self.like(source, shape), options)

    def linear(self, source, outputs, per_channel=False):
        shape, options = [outputs, math.prod(self.shape(source))], schema.FullyConnectedOptionsT()
        return self._weighted("FULLY_CONNECTED", source, shape, 0, [1, outputs], options, per_channel=per_channel)

    def add(self, first, second, function="NONE"):
        options = schema.AddOptionsT(getattr(schema.ActivationFunctionType, function))
        output = self.activation(self.shape(first), math.hypot(self.scale(first), self.scale(second)))
        return self.op("ADD", [first, second], output, options)

    def mean(self, source):
        output = self.activation([1, self.shape(source)[3]], self.scale(source) / 2)
        return self.op("MEAN", [source, self.integers([1, 2])], output, schema.ReducerOptionsT())

    def requantised(self, source, name="QUANTIZE"):
        return self.op(name, [source], self.activation(self.shape(source), self.scale(source)))

    def sigmoid(self, source):
        return self.op("LOGISTIC", [source], self.tensor(self.shape(source), "int8", 1 / 256, -128))

    def rows(self, source, start, count):
        """A slice along the height."""
        _, _, width, channels = self.shape(source)
        bounds = [[0, start, 0, 0], [1, start + count, width, channels], [1, 1, 1, 1]]
        output = self.like(source, [1, count, width, channels])
        return self.op("STRIDED_SLICE", [source, *map(self.integers, bounds)], output, schema.StridedSliceOptionsT())

    def pad(self, source, rows=(0, 0), columns=(0, 0)):
        pads = np.array([(0, 0), rows, columns, (0, 0)])
        output = self.like(source, (self.shape(source) + pads.sum(axis=1)).tolist())
        return self.op("PAD", [source, self.integers(pads)], output, schema.PadOptionsT())

    def transpose(self, source, order):
        output = self.like(source, [self.shape(source)[axis] for axis in order])
        return self.op("TRANSPOSE", [source, self.integers(order)], output, schema.TransposeOptionsT())

    def reshape(self, source, shape):
        return self.op("RESHAPE", [source, self.integers(shape)], self.like(source, shape))

    def joined(self, first, second):
        """Along the channels. Both must be quantised alike."""
        shape = [*self.shape(first)[:3], self.shape(first)[3] + self.shape(second)[3]]
        return self.op("CONCATENATION", [first, second], self.like(first, shape), schema.ConcatenationOptionsT(axis=3))


def random_network(seed):
    """A file, its frames and coefficients, and a hop. Most can stream for some of their layers."""
    rng = np.random.default_rng(seed)
    frames, coefficients, hop = int(rng.integers(24, 40)), int(rng.integers(3, 12)), int(rng.choice([1, 2, 2, 4]))
    graph = Int8Graph([1, frames, *rng.permutation([1, coefficients]).tolist()], seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def window(tensor):
        _, height, width, _ = graph.shape(tensor)
        kernel = (min(pick(1, 2, 3, 5), (height + 1) // 2), min(pick(1, 2, 3), (width + 1) // 2))
        return {"kernel": kernel, "stride": (pick(1, 1, 1, 2), pick(1, 1, 2)), "same": rng.random() < 0.15}

    def weighted(tensor):
        return window(tensor) | {"dilation": (pick(1, 1, 2), pick(1, 2)), "function": pick("NONE", "RELU", "RELU6")}

    def residual(tensor):
        _, height, _, channels = graph.shape(tensor)
        cut = min(2, height - 1)
        branch = graph.conv(tensor, channels, (cut + 1, 1))
        return graph.add(graph.rows(tensor, pick(0, cut), height - cut), branch, pick("NONE", "RELU"))

    steps = [
        lambda tensor: graph.conv(tensor, pick(3, 8, 13), **weighted(tensor)),
        lambda tensor: graph.conv(graph.pad(tensor, columns=(1, 2)), pick(4, 5), **weighted(tensor)),
        lambda tensor: graph.depthwise(tensor, multiplier=pick(1, 1, 2), **weighted(tensor)),
        lambda tensor: graph.pool(pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), tensor, **window(tensor)),
        lambda tensor: graph.joined(tensor, graph.pool("MAX_POOL_2D", tensor, (1, 3), same=True)),
        lambda tensor: graph.transpose(tensor, [0, 1, 3, 2]),
        lambda tensor: graph.requantised(tensor, pick("QUANTIZE", "RELU")),
        graph.sigmoid,
        residual,
    ]
    tensor = steps[0](graph.input)
    for index in rng.permutation(len(steps))[:6]:
        tensor = steps[index](tensor)
    tensor = graph.linear(pick(graph.mean, int, int)(tensor), pick(5, 12), per_channel=pick(False, True))
    return graph.file(pick(graph.softmax, graph.sigmoid, int, int)(tensor)), frames, coefficients, hop
