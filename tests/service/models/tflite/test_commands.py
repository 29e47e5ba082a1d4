"""Every command that takes a model, on an int8 TensorFlow Lite file with the microfrontend."""

import json
import pickle

import numpy as np
import pytest
import soundfile

from frontend_dsp import make_config
from service.models.formats import open_model_file
from tests.rigs.command import kwscope
from tests.rigs.server import messages, serve
from tests.rigs.tflite_graphs import LABELS, RATE, c_array, pitch_model, tone, tune

pytestmark = pytest.mark.slow

CONFIG = make_config({"preset": "micro_speech"})
DESCRIBE = ("--config", "micro_speech", "--labels", ",".join(LABELS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tflite")
    (folder / "plain.tflite").write_bytes(plain := pitch_model(CONFIG, 26 / 255, -128))
    (folder / "float.tflite").write_bytes(pitch_model(CONFIG))
    (folder / "model.cc").write_text(c_array(plain), newline="\r\n", encoding="utf-8-sig")
    soundfile.write(folder / "tune.wav", tune("low", "high"), RATE)
    for label in LABELS:
        (folder / "clips" / label).mkdir(parents=True)
        for seconds in (0.45, 0.5, 0.55, 0.6):
            soundfile.write(folder / "clips" / label / f"{seconds}.wav", tone(label, seconds), RATE)
    kwscope("model", "import", "plain.tflite", *DESCRIBE, "--check", "clips", "-o", "m.tflite", cwd=folder)
    return folder


def answer(folder, *arguments):
    return json.loads(kwscope(*arguments, "--json", cwd=folder).stdout)


def detected(folder, *arguments):
    return [*map(json.loads, kwscope("detect", "tune.wav", *arguments, "--json", cwd=folder).stdout.splitlines())]


def test_the_file_its_c_array_and_its_import_detect_the_same(folder):
    heard = detected(folder, "-m", "m.tflite")
    assert [event["label"] for event in heard] == ["low", "high"]
    assert detected(folder, "-m", "plain.tflite", *DESCRIBE) == detected(folder, "-m", "model.cc", *DESCRIBE) == heard
    assert [event["label"] for event in detected(folder, "-m", "float.tflite", *DESCRIBE)] == ["low", "high"]


def test_its_input_is_the_one_that_micro_speechs_firmware_makes(folder):
    values = np.arange(49 * 40).reshape(1, 49, 40)
    tensor = open_model_file(folder / "m.tflite").tensor((values / 25.6).astype(np.float32))
    np.testing.assert_array_equal(tensor[..., 0], np.minimum((values * 256 + 333) // 666 - 128, 127))


def test_it_is_shown_profiled_and_evaluated(folder):
    shown = answer(folder, "model", "show", "m.tflite")
    assert (shown["parameters"], shown["input"]["dtype"], shown["output"]["kind"]) == (5883, "int8", "probabilities")
    for name in ("m.tflite", "model.cc"):
        profile = answer(folder, "model", "profile", name, "--runs", 2)
        assert [layer["operator"] for layer in profile["layers"]] == ["FULLY_CONNECTED", "SOFTMAX"]
        assert (profile["macs"], profile["parameter_bytes"], profile["peak_activation_bytes"]) == (5880, 5892, 1963)
    assert answer(folder, "evaluate", "clips", "-m", "m.tflite")["accuracy"] == 1


def test_calibrate_writes_its_thresholds_into_a_tflite_file(folder):
    calibrate = ("calibrate", "clips", "-m", "m.tflite", "--talk", "clips/silence", "--budget", 1e5)
    assert "write it as out.tflite" in kwscope(*calibrate, "-o", "out.onnx", status=2, cwd=folder).stderr
    chosen = answer(folder, *calibrate, "-o", "out.tflite")["chosen"]
    detector = open_model_file(folder / "out.tflite").spec.detector
    assert [word["threshold"] for word in chosen["keywords"]] == [*map(detector.threshold_of, LABELS[1:])] != [0.8] * 2


def test_identify_writes_a_tflite_file_that_works(folder):
    assert answer(folder, "model", "identify", "plain.tflite", "clips", "-o", "found.tflite")["labels"] == LABELS
    assert answer(folder, "evaluate", "clips", "-m", "found.tflite")["accuracy"] == 1


def test_parity_and_validate_take_it(folder):
    assert answer(folder, "parity", "-m", "m.tflite", "--board", "virtual")["match"]
    for target in (("--board", "virtual"), ("--against", "plain.tflite"), ("--against", "float.tflite")):
        assert answer(folder, "validate", "clips", "-m", "m.tflite", *target)["agreement"] == 1


def test_it_fires_live_on_the_host_and_on_the_virtual_board(folder):
    board = ("--board", "virtual", "--virtual-mic", folder / "tune.wav", "--engine", "both")
    with serve("--model", folder / "m.tflite", *board) as server, server.socket("/ws/events") as events:
        unheard = {("host", "high"), ("board", "high")}
        for event in messages(events, "detection"):
            if not (unheard := unheard - {(event["engine"], event["label"])}):
                break
        assert server.status()["board"]["differences"] == []


def test_it_travels_to_a_child_process(folder):
    model = open_model_file(folder / "m.tflite")
    assert pickle.loads(pickle.dumps(model)).score_clips(tone("high")[None]).argmax() == 2


def test_it_becomes_firmware_and_an_export_whether_imported_or_plain(folder):
    assert "int8/kws_int8.c" in answer(folder, "firmware", "board", "-m", "m.tflite")["written"]
    kwscope("model", "export", "plain.tflite", *DESCRIBE, "--format", "tflite", "-o", "micro.tflite", cwd=folder)
    assert [event["label"] for event in detected(folder, "-m", "micro.tflite")] == ["low", "high"]


def test_in_float_it_is_told_both_ways_to_firmware(folder):
    refused = kwscope("firmware", "out", "-m", "float.tflite", *DESCRIBE, status=2, cwd=folder)
    assert "export it as ONNX, or convert it again with int8 operators" in refused.stderr


def test_a_job_that_edits_the_graph_says_that_it_needs_onnx(folder):
    assert "needs an ONNX graph" in kwscope("adapt", "clips", "-m", "m.tflite", status=2, cwd=folder).stderr
