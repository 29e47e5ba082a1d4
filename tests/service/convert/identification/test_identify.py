import json

import numpy as np
import onnx
import pytest

from frontend_dsp import FrontEnd, make_config
from service.audio.dataset import list_clips, read_clips
from service.convert.identification.identify import Request, identify, shortfall
from service.convert.identification.label_order import best_reading, name_outputs, read_with
from service.convert.importing.plain_graph import PlainGraph
from service.measure.evaluation.clips import evaluate
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, demo_dataset, linear, rewrapped

ORDER = [5, 11, 0, 3, 9, 2, 7, 1, 10, 4, 8, 6]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return demo_dataset(tmp_path_factory.mktemp("dataset"), takes=4)


@pytest.mark.slow
def test_finds_offset_layout_and_label_order(tmp_path, dataset):
    plain = rewrapped(tmp_path / "m.onnx", ["n", 490], transposed=True, zero_point=128, order=ORDER)
    result = json.loads(kwscope("model", "identify", plain, dataset, "-o", tmp_path / "out.onnx", "--json").stdout)
    spec = load_model(tmp_path / "out.onnx").spec
    assert list(spec.labels) == [LABELS[index] for index in ORDER]
    assert (spec.input.layout, spec.input.zero_point) == ("coefficient_major", 128)
    tied = [entry["preset"] for entry in result["ranking"] if entry["tied"]]
    assert "tensorflow" in tied
    assert [spec.frontend.preset, *(tie["preset"] for tie in spec.ties)] == tied


@pytest.mark.slow
def test_estimates_a_scale_that_the_graph_does_not_state(tmp_path, dataset):
    plain = rewrapped(tmp_path / "m.onnx", dtype="int8", scale=0.6, zero_point=72, scale_in_graph=False)
    model = identify(PlainGraph(plain), list_clips(dataset), Request(16000, 1000, 240, 0.6)).model
    assert evaluate(model, list_clips(dataset))[0].accuracy >= 0.9
    assert any("estimates" in note for note in model.spec.notes)


LIBROSA_MEL = {"preset": "librosa", "frame_size": 512, "n_fft": 512, "frame_step": 256, "n_mels": 32, "n_dct": 0}
OWN_LOG = {"top_db": None, "log_floor": 0, "log_offset": 1e-6}
HTK_STYLE = {"preset": "python_speech_features", "n_mfcc": 13}
MADE_HERE = {
    "python_speech_features": HTK_STYLE,
    "librosa": LIBROSA_MEL,
    "natural log": LIBROSA_MEL | OWN_LOG | {"log": "natural"},
    "log10": LIBROSA_MEL | OWN_LOG | {"log": "log10"},
    "normalised, with deltas": HTK_STYLE | {"cmvn": "mean_variance", "deltas": 1},
    "microfrontend": {"preset": "micro_speech"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MADE_HERE)
def test_finds_the_conventions_of_a_model_made_here(tmp_path, dataset, name):
    """The model scores a clip by its distance from each word's mean features, and has a class for "none of them"."""
    config, clips = make_config(MADE_HERE[name]), list_clips(dataset)
    features = FrontEnd(config).batch(np.stack([audio for _, audio in read_clips(clips, 16000, 16000, [])]))
    # Normalised features all have one mean.
    pooling, pool = ("ReduceMean", np.mean) if config.cmvn == "none" else ("ReduceMax", np.max)
    by_word = pool(features, axis=1).reshape(10, 4, -1)
    means = by_word.mean(axis=1)
    covariance = np.cov((by_word - means[:, None]).reshape(40, -1).T)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance + 0.01 * np.diag(covariance.diagonal())))
    graph = GraphBuilder()
    offsets = graph.op("Sub", graph.op(pooling, "x", axes=[1]), graph.constant(means))
    offsets = graph.op("MatMul", offsets, graph.constant(whitening))
    distances = graph.op("ReduceMean", graph.op("Mul", offsets, offsets), axes=[2])
    logits = graph.op("Mul", graph.op("Flatten", distances), graph.constant(-4.0))
    graph.op("Pad", logits, graph.constant([0, 0, 0, 1], np.int64), graph.constant(-12.0), output="y")
    onnx.save(graph.model("m", float_tensor("x", "n", *features.shape[1:]), float_tensor("y", "n", 11)), tmp_path / "m")

    model = identify(PlainGraph(tmp_path / "m"), clips, Request(16000, 1000, 240, 0.6)).model
    for key in ("preset", "n_dct", "log", "cmvn", "deltas"):
        assert getattr(model.spec.frontend, key) == getattr(config, key)
    assert list(model.spec.labels[:10]) == sorted(LABELS[2:])


@pytest.mark.slow
def test_writes_nothing_for_a_model_that_knows_nothing(tmp_path, dataset):
    plain = linear(tmp_path / "m.onnx", ["n", 49, 10], 12)
    said = kwscope("model", "identify", plain, dataset, "-o", tmp_path / "out", status=1).stderr
    assert "No candidate works" in said
    assert "--min-accuracy is 0.6" in " ".join(said.split())
    assert not (tmp_path / "out").exists()


def test_other_words_share_the_unknown_output():
    vocabulary, outputs = ["bed", "cat", "dog", "no", "yes"], np.array([1, 1, 1, 3, 0])
    words = np.repeat(np.arange(5), [9, 4, 1, 10, 10])
    reading = best_reading(np.eye(4, dtype=np.float32)[outputs[words]], words, 5)
    labels, notes = name_outputs(reading, vocabulary, np.bincount(words), np.eye(4)[2], np.eye(4)[1])
    assert (labels, notes, reading.accuracy) == (("yes", "_unknown_", "_silence_", "no"), [], 1)


def test_a_single_other_word_does_not_become_a_keyword():
    words = np.repeat(np.arange(3), 10)
    reading = best_reading(np.eye(4, dtype=np.float32)[words], words, 3)
    labels, notes = name_outputs(reading, ["cat", "no", "yes"], np.bincount(words), np.eye(4)[3], np.eye(4)[0])
    assert labels == ("_unknown_", "no", "yes", "_silence_")
    assert "--labels" in notes[0]


def test_a_model_of_few_words_among_many_others_is_judged_by_its_classes():
    words, mapping = np.repeat(np.arange(12), 10), np.array([0, 1, *[2] * 10])
    perfect, mute = (
        read_with(np.eye(3, dtype=np.float32)[heard], words, mapping, 2) for heard in (mapping[words], [2] * 120)
    )
    assert (shortfall(perfect, 0.6), mute.accuracy) == ("", pytest.approx(10 / 12))
    assert "catches 33% of each class" in shortfall(mute, 0.6)
