import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import kwscope
from frontend_dsp.arrays import as_samples, to_int16
from service.models.formats import open_model_file
from service.models.graph_builder import GraphBuilder, float_tensor
from tests.rigs import command
from tests.rigs.needs import library
from tests.rigs.signals import split
from tests.rigs.talk import RATE, spoken

library("ai_edge_litert")
peer = library("pyopen_wakeword")
pytestmark = pytest.mark.slow
MODELS = Path(peer.__file__).with_name("models")


@pytest.fixture(scope="module")
def audio():
    speech = spoken("good morning", "hey jarvis")[RATE : RATE + 60 * 1280]
    return as_samples(to_int16(speech + np.random.default_rng(0).normal(0, 1e-3, len(speech))))


def test_an_imported_word_fires_when_pyopen_wakeword_does_and_needs_no_other_file(tmp_path, audio):
    shutil.copy(MODELS / "hey_jarvis.tflite", tmp_path / "hey_jarvis_v0.1.tflite")
    importing = ("model", "import", "hey_jarvis_v0.1.tflite", "-o", "one.tflite")
    assert "--shared-graphs" in command.kwscope(*importing, status=2, cwd=tmp_path).stderr
    command.kwscope(*importing, "--shared-graphs", MODELS, cwd=tmp_path)
    (event,) = kwscope.detect(audio, rate=RATE, model=tmp_path / "one.tflite")
    scorer = open_model_file(tmp_path / "one.tflite").open_stream()
    scorer.push(audio)
    ours = scorer.take_scores()[0].values[:, 0]

    front_end, word = peer.OpenWakeWordFeatures.from_builtin(), peer.OpenWakeWord.from_builtin(peer.Model.HEY_JARVIS)
    embeddings = (
        part for block in split(to_int16(audio), [1280]) for part in front_end.process_streaming(block.tobytes())
    )
    # It begins by scoring 8 s of silence, and gives each score a step later.
    theirs = [score for part in embeddings for score in word.process_streaming(part)][1 - len(ours) :]
    np.testing.assert_allclose(ours[:-1], theirs, atol=0.02)
    assert (event.label, event.time) == ("hey_jarvis", pytest.approx(0.07 + 0.08 * np.argmax(np.array(theirs) > 0.5)))


def test_a_word_beside_the_shared_graphs_needs_no_import_and_blocks_change_nothing(audio):
    model = open_model_file(MODELS / "hey_jarvis.tflite")
    scorers, taken = [model.open_stream(), model.open_stream()], []
    for block in split(audio, [1, 4000, 333]):
        scorers[0].push(block)
        taken += scorers[0].take_scores()
    scorers[1].push(audio)
    (whole,) = scorers[1].take_scores()
    assert whole.values.max() > 0.5
    np.testing.assert_array_equal(np.concatenate([part.values for part in taken]), whole.values)


def test_an_onnx_word_with_several_outputs_needs_their_labels(tmp_path):
    graph = GraphBuilder()
    graph.op(
        "Softmax", graph.op("MatMul", graph.op("Flatten", "x"), graph.constant(np.zeros((34 * 96, 2)))), output="y"
    )
    onnx.save(graph.model("m", float_tensor("x", 1, 34, 96), float_tensor("y", 1, 2)), tmp_path / "timer.onnx")
    importing = ("model", "import", "timer.onnx", "--shared-graphs", MODELS, "-o", "one.onnx")
    assert "it has 2 outputs; name them" in command.kwscope(*importing, status=2, cwd=tmp_path).stderr
    command.kwscope(*importing, "--labels", "unknown,timer", cwd=tmp_path)
    np.testing.assert_allclose(open_model_file(tmp_path / "one.onnx").score_clips(np.zeros((1, RATE), np.float32)), 0.5)
