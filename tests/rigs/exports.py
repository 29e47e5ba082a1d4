"""Int8 models to export, and TensorFlow Lite Micro's own interpreter."""

import numpy as np

from service.audio.dataset import list_clips, read_clips
from service.convert.quantizing import quantize
from service.firmware.int8.probes import probe_features
from service.learn.training.architectures import Convolution, convolutions, output_steps
from service.locations import SHIPPED_MODEL
from service.models.labels import class_of
from service.models.model import load_model
from tests.rigs import needs
from tests.rigs.firmware_models import small_model
from tests.rigs.graphs import demo_clips


def chain_body(layers, labels=3):
    """For `small_model`: `layers` as `kwscope train` writes them, with weights that keep every channel lively."""

    def body(graph, tensor, frames, coefficients):
        rng = np.random.default_rng(0)
        for index, layer in enumerate(layers):
            weights = rng.normal(size=(layer.outputs, layer.inputs // layer.groups, *layer.kernel))
            if layer.groups == 1 and weights[0].size > 1:
                weights -= weights.mean(axis=(1, 2, 3), keepdims=True)
            weights *= (1.5 if layer.relu else 1) * (1 if index else 0.1) / np.sqrt(weights[0].size)
            shape = {"kernel_shape": layer.kernel, "strides": layer.stride, "pads": layer.padding * 2}
            inputs = tensor, graph.constant(weights), graph.random(layer.outputs)
            tensor = graph.op("Conv", *inputs, **shape, group=layer.groups)
            tensor = graph.op("Relu", tensor) if layer.relu else tensor
        tensor, channels = graph.op("Flatten", graph.op("GlobalAveragePool", tensor)), layers[-1].outputs
        return graph.op(
            "Gemm", tensor, graph.random(labels, channels, scale=channels**-0.5), graph.random(labels), transB=1
        )

    return body


def quantised(model):
    return quantize(model, probe_features(model), "int8.onnx")


def architecture(name):
    """The int8 model of one of `kwscope train`'s architectures; "taught" has the head of a model with phrases."""
    if name == "taught":
        layers, samples = convolutions("temporal-deep", 84, 10), 27_200
        rows = output_steps(layers, 84)
        layers += [Convolution(128, 21, relu=False), Convolution(21, 21, (rows, 1), groups=21, relu=False)]
    else:
        layers, samples = convolutions(name, 49, 10), 16_000
    front_end = load_model(SHIPPED_MODEL).spec.frontend.to_dict()
    return quantised(small_model(chain_body(layers), front_end=front_end, clip_samples=samples))


def run_micro(data, tensors):
    """The raw outputs [n, labels] of the `tflite-micro` package."""
    needs.library("tflite_micro")
    from tflite_micro.python.tflite_micro import runtime

    interpreter, outputs = runtime.Interpreter.from_bytes(data, arena_size=2_000_000), []
    for tensor in tensors:
        interpreter.set_input(tensor.reshape(interpreter.get_input_details(0)["shape"]), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).ravel())
    return np.array(outputs)


def validation_set(model, folder):
    """Features, and the class of each."""
    read = list(read_clips(list_clips(folder), model.sample_rate, model.spec.clip_samples, []))
    truth = np.array([class_of(clip.word, model.spec.classes) for clip, _ in read])
    return model.front_end.batch(np.stack([samples for _, samples in read])), truth


def noisy_words(model):
    """Features of the demo's words at many levels, places and amounts of noise, and the class of each."""
    rng, clips, truth = np.random.default_rng(1), [], []
    for word, clip in list(demo_clips().items()) * 20:
        noise = rng.normal(0, 10 ** rng.uniform(-4, -2.5), len(clip))
        clips.append(np.roll(clip, rng.integers(-1500, 1500)) * rng.uniform(0.2, 1.5) + noise)
        truth.append(model.spec.labels.index(word))
    return model.front_end.batch(np.array(clips, np.float32)), np.array(truth)


def accuracy(scores, truth):
    return np.mean(scores.argmax(axis=1) == truth)
