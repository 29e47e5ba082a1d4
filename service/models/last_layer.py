"""A model taken apart at its last linear layer, and put together again with another."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import onnx
import scipy
from onnx import helper

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.models.graph import is_quantised
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.models.network import Network
from service.models.runtime import BatchedNetwork
from service.models.spec import ModelSpec, OutputSpec

MAX_WIDTH = 4096
_WINDOWS_AT_ONCE = 64
_LINEAR = {"Gemm", "MatMul", "Conv"}
_SQUASHING = {"Softmax", "LogSoftmax", "Sigmoid"}
_RECTIFIERS = {"Relu", "Clip", "LeakyRelu", "PRelu", "Elu", "Gelu", "HardSwish", "Tanh"}
_MOST_STAGES = 8
_WIDENED = "widened/"
_NEEDS = "adapt needs a float model that ends in a linear layer, with at most a softmax or sigmoid after it"


@dataclass(frozen=True)
class Layer:
    weights: Float32
    """[classes, width]"""
    bias: Float32
    activation: Literal["softmax", "sigmoid"] = "softmax"

    @property
    def stacked(self) -> Float32:
        """As a board holds it: [width + 1, classes], with the biases last."""
        return np.vstack([self.weights.T, self.bias])

    def logits(self, embeddings: Float32) -> Float32:
        return embeddings @ self.weights.T + self.bias

    def scores(self, embeddings: Float32) -> Float32:
        logits = self.logits(embeddings)
        return scipy.special.softmax(logits, axis=1) if self.activation == "softmax" else scipy.special.expit(logits)


class SplitModel:
    """`layer` is found by probing, so transposes, scales, batch norms and stored formats around it all fold in."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._proto = model.graph()
        nodes = _upstream(self._proto.graph, model.network.output_name)
        if model.network.input_dtype.kind != "f" or is_quantised(self._proto):
            raise ModelError(f"{model.name} is quantised; adapt the float model that it was made from, then quantise")
        self._embedding, logits, self._squash = _find_ends(nodes, model)
        trunk = Network(self._part(None, self._embedding).SerializeToString())
        self._trunk = BatchedNetwork(trunk, model.example_shape)
        if self._trunk.n_outputs > MAX_WIDTH:
            raise ModelError(
                f"the last layer of {model.name} reads {self._trunk.n_outputs:,} numbers, over {MAX_WIDTH:,}"
            )
        batch = [self._trunk.fixed_batch or 1] * (len(model.network.input_shape) - len(model.example_shape))
        self._blank = np.zeros((*batch, *model.example_shape), model.network.input_dtype)
        sample = trunk.run(self._blank)
        self._is_matrix = sample.shape[1:] == (self._trunk.n_outputs,)
        self._is_float32 = sample.dtype == np.float32
        self.layer = self._probe(sample, logits)
        self._confirm()

    def embed(self, clips: Float32) -> Float32:
        """What the last layer reads [n, width], for audio [n, word samples]."""
        parts = [np.zeros((0, self._trunk.n_outputs), np.float32)]
        for first in range(0, len(clips), _WINDOWS_AT_ONCE):
            windows = self.model.fitted(clips[first : first + _WINDOWS_AT_ONCE])
            parts.append(self.embed_features(self.model.front_end.batch(windows)))
        return np.concatenate(parts)

    def embed_features(self, features: Float32) -> Float32:
        return self.embed_tensor(self.model.tensor(features))

    def embed_tensor(self, tensor: np.ndarray) -> Float32:
        return self._trunk.run(tensor).astype(np.float32, copy=False)

    def with_layer(self, layer: Layer, spec: ModelSpec, name: str) -> Model:
        """The same input and kind of output. Its `data` is plain ONNX."""
        graph = GraphBuilder(f"adapted_{len(self._proto.graph.node)}/")
        tensor = self._embedding
        tensor = tensor if self._is_float32 else graph.op("Cast", tensor, to=onnx.TensorProto.FLOAT)
        tensor = tensor if self._is_matrix else graph.reshape(tensor, -1, layer.weights.shape[1])
        return self._finish(graph, tensor, layer, spec, name)

    def widened(self) -> "SplitModel":
        """The same scores, from a last layer that also reads the peak of each channel of earlier layers.

        The embedding keeps little of what tells one unknown word from another; earlier layers still have it.
        """
        proto = self._part(None, self._embedding)
        stages = [node.output[0] for node in proto.graph.node if node.op_type in _RECTIFIERS]
        if not stages or not self._is_float32 or self._embedding.startswith(_WIDENED):
            return self
        graph = GraphBuilder(_WIDENED)
        own = self._embedding if self._is_matrix else graph.reshape(self._embedding, -1, self._trunk.n_outputs)
        parts, width = [own], self._trunk.n_outputs
        for stage in stages[:: math.ceil(len(stages) / _MOST_STAGES)]:
            shape = Network(self._part(None, stage).SerializeToString()).run(self._blank).shape
            if len(shape) > 1 and shape[0] == (self._trunk.fixed_batch or 1) and width + shape[1] <= MAX_WIDTH:
                parts.append(graph.op("Flatten", graph.op("GlobalMaxPool", stage)) if len(shape) > 2 else stage)
                width += shape[1]
        weights = np.pad(self.layer.weights, [(0, 0), (0, width - self._trunk.n_outputs)])
        layer = dataclasses.replace(self.layer, weights=weights)
        return SplitModel(
            self._finish(graph, graph.op("Concat", *parts, axis=1), layer, self.model.spec, self.model.name)
        )

    def _finish(self, graph: GraphBuilder, tensor: str, layer: Layer, spec: ModelSpec, name: str) -> Model:
        proto = self._part(None, self._embedding)
        if layer.bias.any():
            tensor = graph.op("Gemm", tensor, graph.constant(layer.weights), graph.constant(layer.bias), transB=1)
        else:
            tensor = graph.op("MatMul", tensor, graph.constant(layer.weights.T))
        if self._squash:
            graph.op(self._squash, tensor)
        graph.nodes[-1].output[0] = output = self.model.network.output_name
        proto.graph.node.extend(graph.nodes)
        proto.graph.initializer.extend(graph.constants)
        proto.graph.output[0].CopyFrom(float_tensor(output, self._trunk.fixed_batch or "n", len(layer.bias)))
        return Model(
            name, proto.SerializeToString(), spec.with_changes(output=OutputSpec(kind=spec.output.kind), rooms=None)
        )

    def _part(self, source: onnx.ValueInfoProto | None, result: str) -> onnx.ModelProto:
        whole = self._proto.graph
        source = source or next(value for value in whole.input if value.name == self.model.network.input_name)
        nodes = _upstream(whole, result, source.name)
        read = {name for node in nodes for name in node.input}
        constants = [tensor for tensor in whole.initializer if tensor.name in read]
        graph = helper.make_graph(nodes, whole.name, [source], [helper.make_empty_tensor_value_info(result)], constants)
        versions = {"opset_imports": self._proto.opset_import, "ir_version": max(4, self._proto.ir_version)}
        return helper.make_model(graph, functions=self._proto.functions, producer_name="kwscope", **versions)

    def _probe(self, sample: Float32, logits: str) -> Layer:
        width, classes = self._trunk.n_outputs, len(self.model.spec.labels)
        source = helper.make_tensor_value_info(self._embedding, helper.np_dtype_to_tensor_dtype(sample.dtype), None)
        # Large steps keep the bias from swamping a weight's last digits.
        step = 1024 if self._is_float32 else 1
        probes = np.eye(width + 1, width, dtype=sample.dtype) * step
        try:
            tail = Network(self._part(source, logits).SerializeToString())
            rows = [tail.run(np.resize(probe, sample.shape)).reshape(-1, classes)[0] for probe in probes]
        except (ModelError, ValueError):
            raise ModelError(f"the end of {self.model.name} is no layer of its own; {_NEEDS}") from None
        answers = np.array(rows, np.float64) * (1 if self._squash else self.model.spec.output.scale)
        weights = np.ascontiguousarray((answers[:-1] - answers[-1]).T / step, np.float32)
        is_sigmoid = self._squash == "Sigmoid" or classes == 1
        return Layer(weights, answers[-1].astype(np.float32), "sigmoid" if is_sigmoid else "softmax")

    def _confirm(self) -> None:
        rng = np.random.default_rng(0)
        levels = np.geomspace(1e-3, 0.3, 8, dtype=np.float32)[:, None]
        clips = rng.standard_normal((len(levels), self.model.spec.clip_samples), np.float32) * levels
        if not np.allclose(self.layer.scores(self.embed(clips)), self.model.score_clips(clips), atol=0.02):
            raise ModelError(f"what follows the last weights of {self.model.name} is not linear; {_NEEDS}")


def _upstream(graph: onnx.GraphProto, result: str, source: str | None = None) -> list[onnx.NodeProto]:
    """The nodes that `result` depends on, back to `source`, in the graph's order."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name and name != source}
    needed: set[int] = set()
    pending = [result]
    while pending:
        index = makers.get(pending.pop())
        if index is not None and index not in needed:
            needed.add(index)
            pending += graph.node[index].input
    return [graph.node[index] for index in sorted(needed)]


def _find_ends(nodes: list[onnx.NodeProto], model: Model) -> tuple[str, str, str | None]:
    """The tensors before and after the last linear layer, and the operator that squashes the latter."""
    varying = {model.network.input_name}
    for node in nodes:
        if node.op_type != "Shape" and varying.intersection(node.input):
            varying.update(node.output)
    makers = {name: node for node in nodes for name in node.output}
    tensor = logits = model.network.output_name
    squash = None
    while tensor in makers:
        node = makers[tensor]
        sources = [name for name in node.input if name in varying]
        if len(sources) != 1 or node.op_type in _RECTIFIERS:
            raise ModelError(f"{model.name} ends in {node.op_type}; {_NEEDS}")
        tensor = sources[0]
        if node.op_type in _LINEAR:
            return tensor, logits, squash
        if node.op_type in _SQUASHING:
            logits, squash = tensor, squash or node.op_type
    raise ModelError(f"{model.name} has no linear layer; {_NEEDS}")


def split_if_possible(model: KeywordModel) -> SplitModel | None:
    try:
        return SplitModel(model) if isinstance(model, Model) else None
    except ModelError:
        return None
