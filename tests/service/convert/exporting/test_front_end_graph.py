import numpy as np
import pytest

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.config.presets import STATELESS_PRESETS
from service.convert.exporting.front_end_graph import add_front_end
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.network import Network
from tests.rigs.signals import bursts, snr_db


@pytest.mark.parametrize("preset", STATELESS_PRESETS)
@pytest.mark.parametrize("output", [{"n_dct": 20, "n_mfcc": 12}, {"n_dct": 0}])
def test_the_graph_computes_every_preset(preset, output):
    sizes = {"frame_size": 400, "frame_step": 170, "n_fft": 512, "n_mels": 20, "win_func": "hamming"}
    front_end = FrontEnd(make_config({"preset": preset, **sizes, **output}))
    graph = GraphBuilder()
    features = add_front_end(graph, "waveform", front_end, 5000)
    proto = graph.model("features", float_tensor("waveform", "n", 5000), float_tensor(features, "n", "t", "f"))
    clips = np.stack([bursts(5000, 1), bursts(5000, 2) / 30, np.zeros(5000, np.float32)])
    for expected, actual in zip(front_end.batch(clips), Network(proto.SerializeToString()).run(clips), strict=True):
        assert snr_db(expected, actual) >= 80 if expected.any() else not actual.any()
