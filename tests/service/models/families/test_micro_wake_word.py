import json
from pathlib import Path

import numpy as np
import pytest

import kwscope
from frontend_dsp import make_config
from frontend_dsp.arrays import to_int16
from service.errors import ModelError
from service.models.formats import open_model_file
from service.samples.quality import ask_model, disagreement
from tests.rigs import command
from tests.rigs.needs import library
from tests.rigs.talk import spoken
from tests.rigs.tflite_graphs import MANIFEST, RATE, pitch_weights, remembering_model, tune

WEIGHTS, BIAS = pitch_weights(make_config({"preset": "micro_wake_word"}))
VERSION_1 = MANIFEST | {"version": 1, "micro": {"probability_cutoff": 0.66, "sliding_window_average_size": 10}}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "high.tflite").write_bytes(remembering_model(WEIGHTS[2:], BIAS[2:], 3, in_variables=True, memory=0.7))
    return tmp_path


def opened(folder, manifest, name="high.json", encoding="utf-8"):
    text = manifest if isinstance(manifest, str) else json.dumps(manifest, indent=1)
    (folder / "high.json").write_text(text, encoding=encoding, newline="\r\n")
    return open_model_file(folder / name)


@pytest.mark.parametrize(
    ("manifest", "step", "smoothing_ms", "threshold"), [(MANIFEST, 160, 150, 0.9), (VERSION_1, 320, 600, 0.66)]
)
def test_both_versions_bring_their_step_averaging_and_cutoff(folder, manifest, step, smoothing_ms, threshold):
    spec = opened(folder, manifest).spec
    assert (spec.frontend.frame_step, spec.detector.smoothing_ms) == (step, smoothing_ms)
    assert (spec.detector.threshold, spec.labels) == (threshold, ("High",))


@pytest.mark.parametrize(
    ("change", "name", "encoding"),
    [
        ({}, "high.json", "utf-8-sig"),
        ({}, "high.tflite", "utf-16"),
        ({"model": "https://example.org/v2/high.tflite"}, "high.json", "utf-8"),
    ],
)
def test_it_needs_no_flags(folder, change, name, encoding):
    model = opened(folder, MANIFEST | change, name, encoding)
    assert [event.label for event in kwscope.detect(tune("low", "high"), rate=RATE, model=model)] == ["High"]


def test_import_makes_one_file_of_the_two(folder):
    spec = opened(folder, MANIFEST).spec
    command.kwscope("model", "import", "high.json", "-o", "one.tflite", cwd=folder)
    assert open_model_file(folder / "one.tflite").spec == spec
    command.kwscope("model", "import", "high.tflite", "--labels", "whistle", "-o", "two.tflite", cwd=folder)
    assert open_model_file(folder / "two.tflite").spec == spec.with_changes(labels=("whistle",))


def test_a_fault_in_the_manifest_is_named_when_the_network_is_opened(folder):
    with pytest.raises(ModelError, match=r"high\.json lies beside it.*wake_word"):
        opened(folder, MANIFEST | {"wake_word": ""}, "high.tflite")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (json.dumps(MANIFEST)[:50], "not a microWakeWord manifest.*JSON"),
        ({"preset": "tensorflow"}, "give it as --config"),
        (MANIFEST | {"version": 3, "micro": None}, "upgrade kwscope"),
        (MANIFEST | {"micro": VERSION_1["micro"]}, "lacks micro.feature_step_size"),
        (MANIFEST | {"micro": MANIFEST["micro"] | {"probability_cutoff": 97}}, "micro.probability_cutoff"),
        (MANIFEST | {"model": "gone.tflite"}, "cannot read the model.*gone.tflite"),
        (MANIFEST | {"model": "high.json"}, "not TensorFlow Lite"),
        (MANIFEST | {"padding": "x" * 100_000}, "limit"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_manifest_that_cannot_hold_is_refused(folder, manifest, message):
    with pytest.raises(ModelError, match=message):
        opened(folder, manifest)


@pytest.mark.slow
def test_a_published_word_is_scored_as_by_pymicro_wakeword():
    peer = library("pymicro_wakeword")
    model = open_model_file(Path(peer.__file__).with_name("models") / "alexa.json")
    audio = to_int16(spoken("good morning", "alexa"))
    word = peer.MicroWakeWord.from_builtin(peer.Model.ALEXA)
    frames = peer.MicroWakeWordFeatures().process_streaming(audio.tobytes())
    averages = np.array([word.process_streaming_prob(frame) for frame in frames])
    first_above = int(np.argmax(averages > word.probability_cutoff))
    (event,) = kwscope.detect(audio, rate=RATE, model=model)
    assert (event.label, event.time) == ("Alexa", pytest.approx((480 + 160 * first_above) / RATE))
    assert event.score == pytest.approx(averages[first_above], abs=0.02)


def test_a_lone_word_is_not_heard_in_every_sample(folder):
    model = opened(folder, MANIFEST)
    other, late = (ask_model(model, tune(*words), RATE) for words in (["low"], ["low", "high"]))
    assert (other.label, late.label) == ("_unknown_", "High")
    assert disagreement(model, late, "cat")
