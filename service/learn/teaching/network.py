"""A taught model's network: the backbone's convolutions, and a linear head on their latest rows.

The head is three small layers rather than one wide one, so that it streams, quantises and exports as any other
chain of convolutions does, and costs a board about 1,000 weights a phrase.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.labels import UNKNOWN
from service.models.model import Model
from service.models.network import Network
from service.models.temporal_layers import TemporalLayer, temporal_layers

# Few enough for the activations to stay in the cache.
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Head:
    """Its first channels are always the commands' logits, whether or not a label reads them."""

    labels: tuple[str, ...]
    channels: Float32
    """[backbone channels, channels]"""
    offsets: Float32
    taps: Float32
    """[rows, channels]: how each channel's latest rows add up."""
    mix: Float32
    """[channels, labels]"""
    bias: Float32

    def with_phrase(self, label: str, weights: Float32, bias: float, rows: Float32) -> "Head":
        """For a logit with `weights` [rows, backbone channels]. Its channels get the others' range on sample `rows`."""
        (used,) = np.nonzero(weights.any(axis=1))
        values = rows @ weights[used].T
        centres = (values.max(axis=0) + values.min(axis=0)) / 2
        gains = np.ptp(rows @ self.channels + self.offsets) / np.ptp(values, axis=0).clip(1e-6)
        taps = np.eye(len(weights), dtype=np.float32)[:, used]
        height = max(len(taps), len(self.taps))
        return Head(
            (*self.labels, label),
            np.hstack([self.channels, weights[used].T * gains]),
            np.append(self.offsets, -centres * gains),
            np.hstack([np.pad(part, ((height - len(part), 0), (0, 0))) for part in (self.taps, taps)]),
            block_diag(self.mix, 1 / gains[:, None]),
            np.append(self.bias, np.float32(bias) + centres.sum()),
        )

    def without(self, label: str, n_commands: int) -> "Head":
        others = [index for index, name in enumerate(self.labels) if name != label]
        kept = self.mix[:, others].any(axis=1) | (np.arange(len(self.mix)) < n_commands)
        taps = self.taps[:, kept]
        return Head(
            tuple(self.labels[index] for index in others),
            self.channels[:, kept],
            self.offsets[kept],
            taps[taps.any(axis=1).argmax() :],
            self.mix[kept][:, others],
            self.bias[others],
        )

    def with_commands(self, commands: Sequence[str], n_phrases: int) -> "Head":
        """With no `commands`, a constant stands for them: their logits were trained to add up to one."""
        first, labels = len(self.labels) - n_phrases, commands or [UNKNOWN]
        reading = np.eye(len(self.mix), len(labels), dtype=np.float32) * bool(commands)
        return replace(
            self,
            labels=(*labels, *self.labels[first:]),
            mix=np.hstack([reading, self.mix[:, first:]]),
            bias=np.append(np.zeros(len(labels), np.float32), self.bias[first:]),
        )


class Backbone:
    def __init__(self, layers: Sequence[TemporalLayer], coefficients: int) -> None:
        self._layers, self._coefficients = layers, coefficients
        self.width = len(layers[-1].bias)
        self.hop = self.frames(2) - self.frames(1)
        """Frames from one row to the next."""
        graph = GraphBuilder()
        graph.op("Transpose", self._convolutions(graph, layers), perm=(0, 2, 3, 1), output="rows")
        ends = float_tensor("features", 1, 1, "frames", coefficients), float_tensor("rows", 1, "rows", 1, self.width)
        self._network = Network(graph.model("backbone", *ends).SerializeToString())

    def frames(self, rows: int) -> int:
        """Those that `rows` rows are computed from."""
        for layer in reversed(self._layers):
            rows = layer.reach(rows)
        return rows

    def rows(self, features: Float32) -> Float32:
        """[rows, channels] for features [frames, coefficients] of any length."""
        rows = np.empty((max(0, (len(features) - self.frames(1)) // self.hop + 1), self.width), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[first : first + _ROWS_AT_ONCE]
            part[:] = self._network.run(features[None, None, first * self.hop :][:, :, : self.frames(len(part))])[
                0, :, 0
            ]
        return rows

    def rows_of_all(self, scenes: Iterable[Float32]) -> Float32:
        """The rows of several scenes' features, end to end."""
        return self.rows(np.concatenate(list(scenes)))

    def rows_of_each(self, features: Float32) -> Float32:
        """[n, rows, channels] for [n, frames, coefficients], where the frames are a whole number of hops."""
        count, frames, _ = features.shape
        rows = self.rows(np.pad(features.reshape(count * frames, -1), ((0, self.frames(1) - 1), (0, 0))))
        return rows.reshape(count, frames // self.hop, -1)[:, : (frames - self.frames(1)) // self.hop + 1]

    def to_onnx(self, head: Head) -> bytes:
        graph = GraphBuilder()
        pooling = TemporalLayer(head.taps, np.zeros_like(head.offsets), 1)
        tensor = self._convolutions(
            graph, [*self._layers, TemporalLayer(head.channels[None], head.offsets, 1), pooling]
        )
        tensor = graph.op("Flatten", graph.op("GlobalAveragePool", tensor))
        graph.op("Gemm", tensor, graph.constant(head.mix.T), graph.constant(head.bias), transB=1, output="logits")
        source = float_tensor("features", "n", 1, self.frames(len(head.taps)), self._coefficients)
        return graph.model("taught", source, float_tensor("logits", "n", len(head.labels))).SerializeToString()

    def _convolutions(self, graph: GraphBuilder, layers: Sequence[TemporalLayer]) -> str:
        tensor = "features"
        for layer in layers:
            outputs, width = len(layer.bias), self._coefficients if tensor == "features" else 1
            kernels = layer.weight.reshape(layer.kernel, -1, width, outputs).transpose(3, 1, 0, 2)
            tensor = graph.op(
                "Conv",
                *(tensor, graph.constant(kernels), graph.constant(layer.bias)),
                kernel_shape=(layer.kernel, width),
                strides=(layer.stride, 1),
                pads=(0, 0, 0, 0),
                group=outputs if layer.weight.ndim == 2 else 1,
            )
            tensor = graph.op("Relu", tensor) if layer.relu else tensor
        return tensor


def taken_apart(model: Model) -> tuple[Backbone, Head]:
    """`model` is the shipped backbone, or was taught. It keeps its own backbone, whichever release made it."""
    spec, coefficients = model.spec, model.spec.frontend.n_features
    layers = temporal_layers(model.graph().graph, spec.frames, coefficients, spec.hop_frames) or []
    if layers and not spec.phrases:
        *body, last = layers
        same = np.eye(len(last.bias), dtype=np.float32)
        mean = np.full((last.kernel, len(same)), 1 / last.kernel, np.float32)
        head = Head(spec.labels, last.weight.sum(axis=0), last.bias, mean, same, np.zeros_like(last.bias))
        return Backbone(body, coefficients), head
    if [(layer.weight.ndim, layer.relu) for layer in layers[-3:]] != [(3, False), (2, False), (3, False)]:
        raise ModelError(f"{model.name} has been changed since it was taught; teach the float model that it came from")
    *body, channels, pooling, last = layers
    head = Head(spec.labels, channels.weight[0], channels.bias, pooling.weight, last.weight[0], last.bias)
    return Backbone(body, coefficients), head
