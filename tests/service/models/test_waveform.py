import json
import pickle

import numpy as np
import onnx
import pytest
import soundfile

from service.models.formats import open_model_file
from service.models.graph_builder import GraphBuilder, float_tensor
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, demo_dataset, label_file
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import split


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("waveform") / "wave.onnx"
    kwscope("model", "export", "--with-frontend", "-o", path)
    return path


def detected(audio, *arguments):
    events = map(json.loads, kwscope("detect", audio, *arguments, "--json").stdout.splitlines())
    return [(event["label"], event["time"]) for event in events]


@pytest.mark.slow
def test_the_export_detects_as_the_model_that_it_came_from(export, tmp_path):
    assert detected(DEMO, "-m", export) == detected(DEMO)
    assert json.loads(kwscope("validate", demo_dataset(tmp_path, 1), "--against", export, "--json").stdout)["passed"]
    assert json.loads(kwscope("model", "profile", export, "--runs", 2, "--json").stdout)["input_shape"] == [1, 16000]


@pytest.mark.slow
def test_a_plain_graph_on_audio_needs_only_its_labels(export, tmp_path):
    proto = onnx.load(export)
    del proto.metadata_props[:]
    onnx.save(proto, plain := tmp_path / "plain.onnx")
    check = ("--check", demo_dataset(tmp_path / "clips", 1))
    said = kwscope("model", "import", plain, "--labels", label_file(tmp_path), *check, "-o", tmp_path / "m.onnx")
    assert "looks like raw audio" in kwscope("model", "identify", plain, check[1], "-o", "x.onnx", status=2).stderr
    assert "taken as audio at 16000 Hz" in said.stderr
    assert list(open_model_file(tmp_path / "m.onnx").spec.labels) == LABELS
    assert {label for label, _ in detected(DEMO, "-m", tmp_path / "m.onnx")} <= set(DEMO_WORDS)


def test_a_wake_word_on_audio_with_state(tmp_path):
    """It fires once 8 kHz audio, in int16 units, has been loud for a while."""
    graph = GraphBuilder()
    level = graph.op("ReduceMean", graph.op("Abs", "audio"), axes=[1])
    graph.op("Add", graph.op("Mul", "state", graph.constant(0.9)), level, output="stateN")
    graph.op("Sigmoid", graph.op("Sub", "stateN", graph.constant(50_000)), output="p")
    proto = graph.model("m", float_tensor("audio", 1, 256), float_tensor("p", 1, 1))
    proto.graph.input.append(float_tensor("state", 1, 1))
    proto.graph.output.append(float_tensor("stateN", 1, 1))
    onnx.save(proto, tmp_path / "plain.onnx")
    flags = ("--sample-rate", 8000, "--input-scale", 1 / 32768, "--labels", label_file(tmp_path, ["loud"]))
    kwscope("model", "import", tmp_path / "plain.onnx", *flags, "-o", tmp_path / "m.onnx")

    audio = np.repeat(np.float32([0.25, 0, 0, 0.25, 0]), [1024, 8000, 8384, 8000, 8000])
    scorer, scores = pickle.loads(pickle.dumps(open_model_file(tmp_path / "m.onnx"))).open_stream(), []
    for block in split(audio, [100, 0, 700]):
        scorer.push(block)
        scores += [
            (end, value) for part in scorer.take_scores() for end, (value,) in zip(part.ends, part.values, strict=True)
        ]
    # 8192 x (1 - 0.9 ** n) / 0.1 passes 50,000 with the ninth call.
    assert next(end for end, value in scores if value > 0.5) == 17408 + 9 * 256

    for word, samples in (("loud", audio), ("quiet", audio[:9000]), ("soft", audio / 2)):
        (tmp_path / "clips" / word).mkdir(parents=True)
        soundfile.write(tmp_path / "clips" / word / "a.wav", samples, 8000)
    soundfile.write(tmp_path / "clips" / "soft" / "b.wav", audio, 8000)
    result = json.loads(kwscope("evaluate", tmp_path / "clips", "-m", tmp_path / "m.onnx", "--json").stdout)
    assert (result["labels"], result["confusion"]) == (["loud", "_unknown_"], [[1, 0], [1, 2]])
