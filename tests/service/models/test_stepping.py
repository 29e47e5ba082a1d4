import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import FrontEnd, make_config
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import Model, load_model
from service.models.spec import ModelSpec
from service.models.stepping import Stepper

SHIPPED = load_model(SHIPPED_MODEL)
SPEECH = read_audio(DEMO_RECORDING, 16000)[:64000]
CHANNELS = 6


def chain(layers, *, pads=0, pool="GlobalAveragePool", config=SHIPPED.spec.frontend):
    """Each layer is (kernel, stride, is depthwise, has a ReLU); the first spans all coefficients."""
    rng, graph, tensor = np.random.default_rng(0), GraphBuilder(), "features"
    for index, (kernel, stride, depthwise, relu) in enumerate(layers):
        groups = CHANNELS if depthwise and index else 1
        shape = (CHANNELS, CHANNELS // groups, kernel, 1) if index else (CHANNELS, 1, kernel, 10)
        weights = graph.constant(rng.normal(0, 0.3 if index else 0.02, shape)), graph.constant(rng.normal(0, 1, 6))
        tensor = graph.op("Conv", tensor, *weights, strides=(stride, 1), group=groups, pads=(pads, 0, pads, 0))
        tensor = graph.op("Relu", tensor) if relu else tensor
    tensor = graph.op("Flatten", graph.op(pool, tensor))
    graph.op("Gemm", tensor, graph.constant(rng.normal(0, 1, (CHANNELS, 3))), output="logits")
    frames = FrontEnd(config).frame_count(16000)
    data = graph.model("chain", float_tensor("features", "n", 1, frames, 10), float_tensor("logits", "n", 3))
    spec = ModelSpec(frontend=config, clip_samples=16000, frames=frames, labels=("a", "b", "c"))
    return Model("chain", data.SerializeToString(), spec)


def assert_steps_equal_windows(model):
    windows = model.window_stream().push(SPEECH).features
    stepper = Stepper(model.stepped)
    in_parts = [stepper.scores(part) for part in np.split(windows, [1, 9, 12, 20])]
    np.testing.assert_allclose(np.concatenate(in_parts), model.scores(windows), atol=2e-5)
    stepper.reset()
    np.testing.assert_allclose(stepper.scores(windows[10:13]), model.scores(windows[10:13]), atol=2e-5)


def test_the_shipped_model_is_stepped_with_the_scores_of_whole_windows():
    assert_steps_equal_windows(SHIPPED)


LAYER = st.tuples(st.integers(2, 4), st.just(1), st.booleans(), st.booleans()) | st.just((1, 1, False, True))


@settings(max_examples=40, deadline=None)
@given(st.lists(LAYER, min_size=1, max_size=4), st.integers(1, 2), st.integers(1, 2), st.integers(0, 3))
def test_any_unpadded_chain_is_stepped_with_the_scores_of_whole_windows(layers, stride, rows_added, place):
    layers.insert(place, (3, stride, True, False))
    hop_frames = stride * rows_added
    model = chain(layers, config=make_config({**SHIPPED.spec.frontend.to_dict(), "frame_step": 640 // hop_frames}))
    assert model.spec.hop_frames == hop_frames
    assert_steps_equal_windows(model)


@pytest.mark.parametrize(
    "obstacle",
    [
        {"pads": 1},
        {"pool": "GlobalMaxPool"},
        {"config": make_config({**SHIPPED.spec.frontend.to_dict(), "peak_normalize": "abs"})},
    ],
    ids=["padding along time", "another pool", "features that depend on the whole window"],
)
def test_a_model_of_another_form_is_not_stepped(obstacle):
    assert chain([(3, 1, False, True)], **obstacle).stepped is None
