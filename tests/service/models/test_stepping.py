from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import FrontEnd, make_config
from service.audio.files import read_audio
from service.errors import ModelError
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import Model, load_model
from service.models.spec import ModelSpec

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


def assert_equal_to_windows(model, audio, taken):
    windows = model.window_stream().push(audio)
    assert [end for one in taken for end in one.ends] == list(windows.ends)
    if taken:
        values, features = (np.concatenate([getattr(one, part) for one in taken]) for part in ("values", "features"))
        np.testing.assert_allclose(values, model.scores(windows.features), atol=2e-5)
        np.testing.assert_allclose(features, windows.features[:, model.added_frames], rtol=1e-4, atol=1e-3)


def assert_steps_equal_windows(model):
    assert model.stepped
    scorer = model.open_stream()
    for audio in (SPEECH, SPEECH[9000:12000]):
        for part in np.split(audio, 640 * np.array([1, 2, 10, 13, 21, 22, 23])):
            scorer.push(part)
        assert_equal_to_windows(model, audio, scorer.take_scores())
        scorer.reset()


def assert_a_crowd_equals_windows(model, seed):
    """Streams join, leave with scores untaken, reset, and push uneven blocks, or none, between two takes."""
    rng, streams = np.random.default_rng(seed), {}
    for _ in range(30):
        for _ in range(rng.poisson(0.7) if len(streams) < 12 else 0):
            streams[model.open_stream()] = ([SPEECH[:0]], [])
        for scorer, (heard, _) in list(streams.items()):
            for _ in range(rng.choice([0, 1, 1, 1, 2])):
                size = rng.choice([640, 640, 640, 1280, rng.integers(700), rng.integers(7000)])
                heard.append(SPEECH[rng.integers(50_000) :][:size])
                scorer.push(heard[-1])
            if (fate := rng.random()) < 0.02:
                del streams[scorer]
            elif fate < 0.04:
                scorer.reset()
                streams[scorer] = ([SPEECH[:0]], [])
        for scorer, (_, taken) in streams.items():
            taken += scorer.take_scores() if rng.random() < 0.9 else []
    assert streams
    for scorer, (heard, taken) in streams.items():
        assert_equal_to_windows(model, np.concatenate(heard), taken + scorer.take_scores())


def test_the_shipped_model_is_stepped_with_the_scores_of_whole_windows():
    assert_steps_equal_windows(SHIPPED)


@pytest.mark.parametrize("seed", range(8))
def test_a_streams_scores_do_not_depend_on_the_others(seed):
    assert_a_crowd_equals_windows(SHIPPED, seed)


@pytest.mark.parametrize(
    "changes",
    [
        {"preemphasis": 0.97, "preemphasis_scope": "frame", "remove_dc": True, "c0": "frame_energy"},
        {"preemphasis": 0.97, "frame_offset": 1, "padding": "drop_last"},
        {"frame_size": 256, "window_size": 256, "n_fft": 512},
        {"log": "none", "n_dct": 0, "n_mels": 10, "mfcc_bank_cnt": 10, "input_scale": 0.1},
        None,
    ],
    ids=["shaped frames", "pre-emphasis", "frames with gaps", "no log", "with state"],
)
def test_other_front_ends_are_stepped_alone_and_in_a_crowd(changes):
    keys = {**SHIPPED.spec.frontend.to_dict(), **changes} if changes else {"preset": "micro_speech", "n_mels": 10}
    model = chain([(3, 2, False, True), (3, 1, True, True)], config=make_config(keys))
    assert_steps_equal_windows(model)
    assert_a_crowd_equals_windows(model, 0)


def test_the_hops_of_all_streams_go_through_front_end_and_network_together():
    scorers = [SHIPPED.open_stream() for _ in range(7)]
    for scorer in scorers:
        scorer.push(SPEECH[:640])
    with (
        mock.patch.object(SHIPPED.front_end, "energies", wraps=SHIPPED.front_end.energies) as energies,
        mock.patch.object(SHIPPED.stepped, "leap", wraps=SHIPPED.stepped.leap) as leap,
    ):
        assert [len(scorer.take_scores()) for scorer in scorers] == [1] * 7
    assert [len(call.args[0]) for call in energies.call_args_list + leap.call_args_list] == [7, 7]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("faulty", [0, 3, 6])
def test_nan_in_a_batch_fails_only_the_stream_that_brought_it(faulty):
    scorers, audio = [SHIPPED.open_stream() for _ in range(7)], SPEECH[9000:][:1280]
    scorers[faulty]._stepper.memory.fill(np.nan)
    for scorer in scorers:
        scorer.push(audio)
    with pytest.raises(ModelError, match="NaN scores"):
        scorers.pop(faulty).take_scores()
    for scorer in scorers:
        assert_equal_to_windows(SHIPPED, audio, scorer.take_scores())


def test_a_large_transform_is_not_quick():
    wide = make_config({**SHIPPED.spec.frontend.to_dict(), "n_fft": 8192})
    model = chain([(3, 1, False, True)], config=wide)
    assert model.stepped and SHIPPED.is_quick and not model.is_quick


LAYER = st.tuples(st.integers(2, 4), st.just(1), st.booleans(), st.booleans()) | st.just((1, 1, False, True))


@settings(max_examples=40, deadline=None)
@given(st.lists(LAYER, min_size=1, max_size=4), st.integers(1, 2), st.integers(1, 2), st.integers(0, 3))
def test_any_unpadded_chain_is_stepped_with_the_scores_of_whole_windows(layers, stride, rows_added, place):
    layers.insert(place, (3, stride, True, False))
    hop_frames = stride * rows_added
    model = chain(layers, config=make_config({**SHIPPED.spec.frontend.to_dict(), "frame_step": 640 // hop_frames}))
    assert model.spec.hop_frames == hop_frames
    assert_steps_equal_windows(model)
    assert_a_crowd_equals_windows(model, place)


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
