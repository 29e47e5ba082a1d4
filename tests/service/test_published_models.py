"""Real models on real speech. These need the reference material, and skip without it."""

import itertools
import json

import numpy as np
import pytest

from frontend_dsp.arrays import to_int16
from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.convert.identification.identify import Request, identify
from service.convert.importing.plain_graph import PlainGraph
from service.measure.evaluation.clips import evaluate
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, label_file
from tests.rigs.needs import library, reference
from tests.rigs.server import messages, serve

pytestmark = pytest.mark.slow

MLPERF_LABELS = [*sorted(LABELS[2:]), *LABELS[:2]]
PUBLISHED = {
    "arm_ds_cnn_s": ("tensorflow_op", LABELS, 0.9274),
    "greenwaves_ds_cnn_s_uint8": ("tensorflow", LABELS, 0.9065),
    "mlperf_ds_cnn_float": ("mlperf_tiny", MLPERF_LABELS, 0.9129),
    "arm_ds_cnn_l": ("tensorflow_op", LABELS, 0.9315),
}


def test_the_shipped_model_on_the_validation_clips(validation_clips):
    result = json.loads(kwscope("evaluate", validation_clips, "--split", "validation", "--json").stdout)
    assert result["clips"] == 1240
    assert result["accuracy"] >= 0.94


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_imported_model_reaches_its_accuracy_and_fires_live(tmp_path, validation_clips, name):
    preset, labels, accuracy = PUBLISHED[name]
    config, model = reference(f"vectors/libraries/features/{preset}_a.json"), tmp_path / "m.onnx"
    arguments = ["--config", config, "--labels", label_file(tmp_path, labels), "--check", validation_clips, "--json"]
    result = json.loads(kwscope("model", "import", reference(f"models/{name}.onnx"), *arguments, "-o", model).stdout)
    assert result["accuracy"] == pytest.approx(accuracy, abs=0.003)

    clips = [read_audio(reference(f"vectors/libraries/inputs/{word}.wav"), 16000) for word in ("yes", "stop")]
    audio = np.concatenate([np.pad(clip, 8000) for clip in clips])
    with serve("--model", model, "--source", "none") as server, server.socket("/ws/audio?rate=16000") as socket:
        socket.send(to_int16(audio).tobytes())
        assert [event["label"] for event in itertools.islice(messages(socket, "detection"), 2)] == ["yes", "stop"]


@pytest.mark.parametrize("name", list(PUBLISHED)[:3])
def test_identify_finds_a_front_end_that_works_on_other_clips(validation_clips, name):
    preset, labels, accuracy = PUBLISHED[name]
    clips = list_clips(validation_clips)
    found = identify(PlainGraph(reference(f"models/{name}.onnx")), clips[::5][:240], Request(16000, 1000, 240, 0.6))
    assert preset in [entry.trial.candidate.preset for entry in found.ranking if entry.is_tied]
    assert list(found.model.spec.labels) == labels
    assert evaluate(found.model, clips)[0].accuracy >= accuracy - 0.015


# The accuracy is that of each model's own front end and TensorFlow Lite Micro.
PUBLISHED_TFLITE = {
    "micro_speech_int8": ("micro_speech", ["silence", "unknown", "yes", "no"], 0.7855),
    "mlperf_ds_cnn_int8": ("mlperf_tiny_a.json", MLPERF_LABELS, 0.9153),
    "arm_ds_cnn_s_int8": ("tensorflow_op_a.json", LABELS, 0.9048),
    "mlperf_streaming_int8": ("mlperf_streaming", ["marvin", "silence", "unknown"], 0.9992),
    "mltk_on_off_v3": (None, None, 0.8710),
}


@pytest.mark.parametrize("name", PUBLISHED_TFLITE)
def test_a_tflite_model_reaches_the_accuracy_of_its_own_pipeline(validation_clips, name):
    library("ai_edge_litert")
    config, labels, accuracy = PUBLISHED_TFLITE[name]
    if config and config.endswith(".json"):
        config = reference(f"vectors/libraries/features/{config}")
    flags = ["--config", config, "--labels", ",".join(labels)] if config else []
    result = kwscope("evaluate", validation_clips, "--model", reference(f"models/{name}.tflite"), *flags, "--json")
    assert json.loads(result.stdout)["accuracy"] == pytest.approx(accuracy, abs=0.002)
