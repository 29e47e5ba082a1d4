import numpy as np
import pytest
from hypothesis import given

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.config.presets import STATELESS_PRESETS
from service.convert.exporting.front_end_graph import add_front_end
from service.errors import ModelError
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.network import Network
from tests.rigs.later_steps import PLAIN, later_steps
from tests.rigs.signals import bursts, snr_db


@pytest.mark.parametrize("preset", STATELESS_PRESETS)
@pytest.mark.parametrize("output", [{"n_dct": 20, "n_mfcc": 12}, {"n_dct": 0}])
def test_the_graph_computes_every_preset(preset, output):
    sizes = {"frame_size": 400, "frame_step": 170, "n_fft": 512, "n_mels": 20, "win_func": "hamming"}
    front_end = FrontEnd(make_config({"preset": preset, **sizes, **output}))
    clips = np.stack([bursts(5000, 1), bursts(5000, 2) / 30, np.zeros(5000, np.float32)])
    for expected, actual in zip(front_end.batch(clips), graph_features(front_end, clips), strict=True):
        assert snr_db(expected, actual) >= 80 if expected.any() else not actual.any()


def graph_features(front_end, clips):
    graph, length = GraphBuilder(), clips.shape[1]
    features = add_front_end(graph, "waveform", front_end, length)
    proto = graph.model("features", float_tensor("waveform", "n", length), float_tensor(features, "n", "t", "f"))
    return Network(proto.SerializeToString()).run(clips)


@given(later_steps())
def test_the_graph_computes_deltas_and_normalisation(settings):
    front_end = FrontEnd(make_config(PLAIN | settings))
    clips = np.stack([bursts(2000, 1), bursts(2000, 2) / 30])
    np.testing.assert_allclose(graph_features(front_end, clips), front_end.batch(clips), atol=5e-3)


@pytest.mark.parametrize("overflow", ["saturate", "wrap", "top_to_min"])
@pytest.mark.parametrize("rounding", ["nearest", "floor"])
def test_the_graph_computes_the_output_keys(rounding, overflow):
    byte = {"output_scale": 3, "output_offset": 0.3, "output_step": 1, "output_min": -4, "output_max": 4}
    front_end = FrontEnd(make_config(PLAIN | byte | {"output_rounding": rounding, "output_overflow": overflow}))
    clips = bursts(8000)[None]
    assert np.mean(graph_features(front_end, clips) == front_end.batch(clips)) > 0.995


@pytest.mark.parametrize("settings", [{"preset": "micro_speech"}, PLAIN | {"swap_bytes": True}])
def test_what_it_does_not_compute_is_refused(settings):
    with pytest.raises(ModelError, match=r"sets (microfrontend|swap_bytes), which a waveform model does not compute"):
        graph_features(FrontEnd(make_config(settings)), bursts(2000)[None])
