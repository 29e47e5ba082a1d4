"""A chain of convolutions, an average and a linear layer, in torch; and its export to ONNX."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from frontend_dsp.arrays import Float32
from service.learn.training.architectures import Convolution, output_steps, time_stride
from service.models.graph_builder import GraphBuilder, float_tensor

_DROPOUT = 0.1


class Layer(nn.Module):
    def __init__(self, shape: Convolution, *, batch_norm: bool) -> None:
        super().__init__()
        self.shape = shape
        fan_in = shape.inputs // shape.groups * shape.kernel[0] * shape.kernel[1]
        # A matrix, since the Muon optimiser takes nothing else.
        self.weight = nn.Parameter(torch.randn(shape.outputs, fan_in) / (3 * fan_in) ** 0.5)
        # A layer with no ReLU feeds straight into another, whose batch norm serves both. That would cancel a bias,
        # which Adam would then walk at random.
        self.norm = nn.BatchNorm2d(shape.outputs) if batch_norm and shape.relu else None
        self.bias = None if batch_norm else nn.Parameter(torch.zeros(shape.outputs))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        """`image` is [n, channels, coefficients, frames]: torch's CPU kernels are fastest with time last."""
        shape = self.shape
        if (shape.kernel[1], shape.padding, shape.groups) == (image.shape[2], (0, 0), 1):
            # As a matrix product its gradient takes half the time.
            is_pointwise = shape.kernel[0] == shape.stride[0] == 1
            taps = image.unsqueeze(4) if is_pointwise else image.unfold(3, shape.kernel[0], shape.stride[0])
            rows = taps.permute(0, 3, 1, 4, 2).flatten(2)
            image = nn.functional.linear(rows, self.weight, self.bias).unsqueeze(1).permute(0, 3, 1, 2)
        else:
            kernels = self.weight.view(shape.outputs, -1, *shape.kernel).transpose(2, 3)
            image = nn.functional.conv2d(
                image, kernels, self.bias, shape.stride[::-1], shape.padding[::-1], 1, shape.groups
            )
        image = image.contiguous(memory_format=torch.channels_last)
        image = self.norm(image) if self.norm else image
        return torch.relu_(image) if shape.relu else image

    def folded(self) -> tuple[Float32, Float32]:
        """Weight [outputs, inputs, frames, coefficients] and bias, with the batch norm inside them."""
        weight = _array(self.weight).reshape(self.shape.outputs, -1, *self.shape.kernel)
        if self.norm is None:
            return weight, np.zeros(len(weight), np.float32) if self.bias is None else _array(self.bias)
        gain = _array(self.norm.weight) / np.sqrt(_array(self.norm.running_var) + np.float32(self.norm.eps))
        return weight * gain[:, None, None, None], _array(self.norm.bias) - _array(self.norm.running_mean) * gain


class DsCnn(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(
        self, shapes: Sequence[Convolution], sample_features: Float32, n_classes: int, *, batch_norm: bool = True
    ) -> None:
        super().__init__()
        _, self.frames, self.coefficients = sample_features.shape
        mean, spread = sample_features.mean(axis=(0, 1)), sample_features.std(axis=(0, 1)) + np.float32(1e-3)
        # The first layer must absorb this at export: a mean only if it pads nothing, and a value for each
        # coefficient only if it spans them all.
        if shapes[0].padding != (0, 0) or shapes[0].kernel[1] != self.coefficients:
            mean, spread = np.zeros(1, np.float32), spread.mean(keepdims=True)
        self.register_buffer("mean", torch.from_numpy(mean))
        self.register_buffer("spread", torch.from_numpy(spread))
        self.layers = [Layer(shape, batch_norm=batch_norm) for shape in shapes]
        self._steps, self._stride = output_steps(shapes, self.frames), time_stride(shapes)
        self.body = nn.Sequential(*self.layers)
        self.dropout = nn.Dropout1d(_DROPOUT)
        self.classifier = nn.Linear(shapes[-1].outputs, n_classes)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Logits for features [n, frames, coefficients]."""
        return self.slide(features, self._stride)[:, 0]

    def slide(self, features: torch.Tensor, hop_frames: int) -> torch.Tensor:
        """Logits [n, windows, classes] of each window of longer features, if the layers share their work."""
        image = ((features - self.mean) / self.spread).transpose(1, 2).unsqueeze(1)
        steps = self.classifier(self.dropout(self.body(image).mean(dim=2)).transpose(1, 2))
        return steps.unfold(1, self._steps, max(1, hop_frames // self._stride)).mean(dim=-1)

    def load_folded(self, weights: Sequence[tuple[Float32, Float32]]) -> None:
        """The reverse of the export, for a network without batch norms."""
        for index, (layer, (weight, bias)) in enumerate(zip(self.layers, weights, strict=True)):
            if index == 0:
                weight, bias = weight * _array(self.spread), bias + (weight * _array(self.mean)).sum(axis=(1, 2, 3))
            _array(layer.weight)[:] = weight.reshape(len(weight), -1)
            _array(layer.bias)[:] = bias

    def load_class(self, index: int, weights: Float32, bias: float) -> None:
        _array(self.classifier.weight)[index], _array(self.classifier.bias)[index] = weights, bias

    def to_onnx(self, logit_offsets: Float32 | float = 0.0) -> bytes:
        """Input [n, 1, frames, coefficients]; normalisation and batch norms are folded into the convolutions."""
        graph = GraphBuilder()
        tensor = "features"
        for index, layer in enumerate(self.layers):
            (weight, bias), shape = layer.folded(), layer.shape
            if index == 0:
                weight = weight / _array(self.spread)
                bias = bias - (weight * _array(self.mean)).sum(axis=(1, 2, 3))
            inputs = tensor, graph.constant(weight), graph.constant(bias)
            tensor = graph.op(
                "Conv",
                *inputs,
                kernel_shape=shape.kernel,
                strides=shape.stride,
                pads=shape.padding * 2,
                group=shape.groups,
            )
            tensor = graph.op("Relu", tensor) if shape.relu else tensor
        tensor = graph.op("Flatten", graph.op("GlobalAveragePool", tensor))
        weight, bias = _array(self.classifier.weight), _array(self.classifier.bias) + logit_offsets
        graph.op("Gemm", tensor, graph.constant(weight), graph.constant(bias), transB=1, output="logits")
        source = float_tensor("features", "n", 1, self.frames, self.coefficients)
        return graph.model("ds_cnn", source, float_tensor("logits", "n", len(bias))).SerializeToString()


def _array(tensor: torch.Tensor | None) -> Float32:
    """A view: writing to it changes the tensor."""
    assert tensor is not None
    return tensor.detach().numpy()
