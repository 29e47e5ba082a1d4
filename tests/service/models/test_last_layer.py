import numpy as np
import pytest

from service.errors import ModelError
from service.learn.adaptation.linear_fit import Group, fit
from service.models.last_layer import Layer, SplitModel
from service.models.spec import OutputSpec
from tests.rigs.firmware_models import small_model
from tests.rigs.signals import bursts

CLIPS = np.stack([bursts(3200, seed) for seed in range(70)])


def ending_in(tail, kind="logits"):
    def body(graph, tensor, frames, coefficients):
        tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(4, 1, 3, 3, scale=0.05)))
        tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(5, 4, 3, 1)))
        return tail(graph, graph.op("GlobalAveragePool", tensor))

    return small_model(body, output=OutputSpec(kind=kind))


def matmul(graph, pooled):
    return graph.op("Add", graph.random(3), graph.op("MatMul", graph.op("Flatten", pooled), graph.random(5, 3)))


def stored_as_int8(graph, pooled):
    weights = graph.op("DequantizeLinear", graph.constant(np.arange(15).reshape(5, 3), np.int8), graph.constant(0.02))
    return graph.op("MatMul", graph.op("Flatten", pooled), weights)


TAILS = {
    "gemm": (lambda g, x: g.op("Gemm", g.op("Flatten", x), g.random(3, 5), g.random(3), transB=1, alpha=2.0), "logits"),
    "matmul and softmax": (lambda g, x: g.op("Softmax", matmul(g, x)), "probabilities"),
    "log-softmax": (lambda g, x: g.op("LogSoftmax", matmul(g, x)), "logits"),
    "sigmoid": (lambda g, x: g.op("Sigmoid", matmul(g, x)), "probabilities"),
    "convolution": (lambda g, x: g.op("Flatten", g.op("Conv", x, g.random(3, 5, 1, 1), g.random(3))), "logits"),
    "reordered": (lambda g, x: g.op("Gather", matmul(g, x), g.integers(2, 0, 1), axis=1), "logits"),
    "int8 weights": (stored_as_int8, "logits"),
}


@pytest.mark.parametrize("tail", TAILS)
def test_any_linear_ending_is_taken_apart_widened_and_replaced(tail):
    model = ending_in(*TAILS[tail])
    for split in (SplitModel(model), SplitModel(model).widened()):
        old, embeddings = split.layer, split.embed(CLIPS)
        assert old.scores(embeddings) == pytest.approx(model.score_clips(CLIPS), abs=1e-3)
        new = Layer(np.vstack([old.weights, -old.weights[:1]]), np.append(old.bias, np.float32(1)), old.activation)
        rebuilt = split.with_layer(new, model.spec.with_changes(labels=(*model.spec.labels, "new")), "new.onnx")
        assert rebuilt.score_clips(CLIPS) == pytest.approx(new.scores(embeddings), abs=1e-5)
    assert embeddings.shape[1] > 5
    assert SplitModel(rebuilt).widened().layer.weights == pytest.approx(new.weights, abs=1e-6)


@pytest.mark.parametrize(("operator", "message"), [("Relu", "ends in Relu"), ("Sin", "is not linear")])
def test_another_ending_is_refused(operator, message):
    with pytest.raises(ModelError, match=message):
        SplitModel(ending_in(lambda graph, pooled: graph.op(operator, matmul(graph, pooled))))


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_fitting_finds_the_layer_behind_the_targets_and_leaves_fixed_classes(activation):
    rng = np.random.default_rng(0)
    inputs = rng.normal(3, 1, (500, 4)).astype(np.float32)
    true = Layer(rng.normal(0, 0.3, (3, 4)).astype(np.float32), np.float32([0, 1, -1]), activation)
    start = Layer(true.weights * np.float32([[1], [0], [0]]), np.zeros(3, np.float32), activation)
    found = fit(start, [Group(inputs, true.scores(inputs), 1)], [1, 2], stiffness=1e-6)
    assert found.stacked == pytest.approx(true.stacked, abs=0.05)
    assert np.array_equal(found.weights[0], true.weights[0])
