import sys

import numpy as np
import pytest

from frontend_dsp import make_config
from service.errors import ModelError
from service.models.formats import open_model_file
from service.models.tflite import flatbuffer
from service.models.tflite.network import LiteNetwork
from tests.rigs.command import kwscope
from tests.rigs.tflite_graphs import LiteGraph, endless_loop, one_operator, pitch_model, schema

CONFIG = make_config({"preset": "micro_speech"})
GOOD = pitch_model(CONFIG, 0.1, -128, theirs=b"kept")


def out_of_bounds():
    """Its tables are sound, and its convolution has a stride of 0 and weights with too few axes."""
    graph = LiteGraph()
    source = graph.tensor([1, 4, 4, 1])
    inputs = [source, graph.constant(np.ones(3)), graph.constant([0])]
    graph.end([source], [graph.op("CONV_2D", inputs, graph.tensor([1, 4, 4, 1]), schema.Conv2DOptionsT())])
    return graph.data()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (one_operator("ethos-u"), 'Vela into the operator "ethos-u"'),
        (one_operator("SignalWindow"), 'custom operator "SignalWindow"'),
        (one_operator("FlexRFFT"), 'custom operator "FlexRFFT"'),
        (one_operator("NEG", (30_000, 30_000)), "over the limit of 256 MB"),
        (endless_loop(), "over the limit of 2 s"),
        (GOOD[: len(GOOD) // 2], "damaged or cut short"),
        (GOOD[:8] + bytes(100), "damaged or cut short"),
        (out_of_bounds(), "damaged or cut short"),
        (b"<!DOCTYPE html>", "does not start as a TensorFlow Lite file does"),
        (GOOD, "plain TensorFlow Lite file.*--config and --labels"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, data, message):
    (tmp_path / "m.tflite").write_bytes(data)
    with pytest.raises(ModelError, match=message):
        open_model_file(tmp_path / "m.tflite")


def test_without_the_runtime_it_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "m.tflite").write_bytes(GOOD)
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    assert "pip install ai-edge-litert" in kwscope("model", "show", tmp_path / "m.tflite", status=2).stderr


def test_a_quantised_graph_runs_on_the_reference_kernels():
    assert LiteNetwork(GOOD).provider == "TensorFlow Lite, reference kernels"


@pytest.mark.parametrize("length", [0, 1, 7, 1000])
def test_new_metadata_leaves_the_file_whole_and_its_weights_aligned(length):
    once = flatbuffer.with_metadata(GOOD, {"ours": b"old", "more": b"x"})
    twice = flatbuffer.with_metadata(once, {"ours": b"n" + bytes(length)})
    assert flatbuffer.metadata(twice) == {"theirs": b"kept", "more": b"x", "ours": b"n" + bytes(length)}
    assert twice.index(GOOD) % 16 == 0
    assert flatbuffer.count_weights(twice) == 3 * 49 * 40 + 3
