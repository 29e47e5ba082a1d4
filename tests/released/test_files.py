"""The files that 0.1.0 wrote still open and mean the same, and its firmware still answers. See write_files.py."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import soundfile

from frontend_dsp import FrontEnd, load_config
from mcu_bridge import Output
from service.board import BoardChoice, differences, open_board
from service.firmware import model_id, write_firmware
from service.models.formats import open_model_file
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.firmware import build_native, run_native
from tests.rigs.server import serve, wait_until

FILES = Path(__file__).parent / "files"
MODEL = FILES / "data/models/tones.onnx"
TONES = FILES / "tones.flac"
ANSWERS = json.loads((FILES / "answers.json").read_bytes())
AUDIO = soundfile.read(TONES, dtype="float32")[0]
CLIPS = np.stack([AUDIO[start : start + 4000] for start in (0, 13_000, 31_000)])
"""One of each of the model's classes, in their order."""


def assert_same(found, released):
    """Fields may have been added since."""
    assert len(found) == len(released)
    for now, then in zip(found, released, strict=True):
        scores = {key: pytest.approx(then[key], abs=2e-3) for key in then if key.endswith("score")}
        assert {key: now[key] for key in then} == then | scores


def listed(data, *options):
    return json.loads(kwscope("samples", "list", "--data", data, "--json", *options).stdout)["samples"]


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(FILES / "data", tmp_path / "data")


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return build_native(unpacked_firmware(tmp_path_factory.mktemp("firmware")))


def unpacked_firmware(folder):
    with zipfile.ZipFile(FILES / "firmware.zip") as archive:
        archive.extractall(folder)
    return folder


def test_the_model_detects_what_it_did():
    printed = kwscope("detect", TONES, "--model", MODEL, "--json").stdout
    assert_same([json.loads(line) for line in printed.splitlines()], ANSWERS["detections"])


def test_the_config_gives_the_features_that_it_did():
    config = load_config(FILES / "config.json")
    assert config == load_model(MODEL).spec.frontend
    np.testing.assert_allclose(FrontEnd(config).clip(AUDIO), np.load(FILES / "features.npy"), atol=1e-3)


def test_the_config_that_was_exported_for_the_sdk_resolves_as_it_did():
    assert_same([load_config(FILES / "MfccConfig.json").to_dict()], [ANSWERS["sdk_config"]])


def test_the_waveform_export_runs_and_a_new_one_can_take_its_place(tmp_path):
    old, new = FILES / "waveform.onnx", tmp_path / "new.onnx"
    assert "raw audio" in kwscope("model", "show", old).stdout
    np.testing.assert_allclose(open_model_file(old).score_clips(CLIPS), load_model(MODEL).score_clips(CLIPS), atol=1e-3)
    kwscope("model", "export", MODEL, "--with-frontend", "-o", new)
    about = []
    for path in (new, old):
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        (scores,) = session.run(["scores"], {"waveform": CLIPS})
        assert scores.argmax(axis=1).tolist() == [0, 1, 2]
        np.testing.assert_allclose(scores, load_model(MODEL).score_clips(CLIPS), atol=1e-3)
        about.append(json.loads(session.get_modelmeta().custom_metadata_map["kwscope_waveform"]))
    assert_same(about[:1], about[1:])


def test_the_catalogue_keeps_all_that_it_knew(data):
    assert_same(listed(data), ANSWERS["samples"])
    assert_same(listed(data, "--deleted"), ANSWERS["trash"])


def test_the_data_folder_can_be_changed_and_exported(data, tmp_path):
    kwscope("samples", "restore", ANSWERS["trash"][0]["id"], "--data", data)
    kwscope("samples", "export", tmp_path / "out", "--format", "npz", "--data", data, "--model", MODEL)
    with np.load(tmp_path / "out/features.npz") as exported:
        assert sorted(exported["speakers"]) == ["Ana", "bo", "bo", "cy"]
        row = list(exported["speakers"]).index("Ana")
        np.testing.assert_allclose(exported[f"board_features_{row}"], exported["features"][row], atol=1e-3)


def test_an_export_is_imported_with_its_metadata(tmp_path):
    kwscope("samples", "import", FILES / "export.zip", "--data", tmp_path, "--model", MODEL)
    assert_same(listed(tmp_path), ANSWERS["imported"])


@pytest.mark.slow
def test_the_server_starts_with_the_saved_settings(data):
    with serve("--data", data) as server:
        status = server.status()
        assert (status["model"]["name"], status["source"]["kind"], status["gain_db"]) == ("tones.onnx", "board", -3)
        assert status["thresholds"] == {"hum": 0.65, "whistle": 0.8}
        assert (status["board"]["virtual"], status["board"]["baud"]) == (True, 460800)
        wait_until(lambda: server.status()["board"]["engine"] == "both")
        assert_same(server.http.get("/api/samples").json()["samples"], ANSWERS["samples"])


def test_in_a_firmware_folder_only_the_edited_file_counts_as_the_users(tmp_path):
    (unpacked_firmware(tmp_path) / "link/kws_link.h").write_text("/* Mine. */\n")
    outcome = write_firmware(tmp_path, load_model(MODEL), force=True)
    assert outcome.backups == ["link/kws_link.h.orig"]


@pytest.mark.slow
def test_the_firmware_knows_its_model_and_computes_what_the_host_does(firmware):
    model = load_model(MODEL)
    with run_native(firmware) as port, open_board(BoardChoice(port), model) as board:
        assert (board.hello.model_id, differences(board.hello, model)) == (model_id(model), [])
        for clip in CLIPS:
            results = board.run_clip(clip, Output.FEATURES | Output.SCORES)
            np.testing.assert_allclose(results.tensors[Output.FEATURES], model.front_end.clip(clip), atol=1e-2)
            np.testing.assert_allclose(results.probabilities, model.score_clips(clip[None])[0], atol=1e-3)


@pytest.mark.slow
def test_the_firmware_is_a_source_and_an_engine(firmware, tmp_path):
    soundfile.write(microphone := tmp_path / "tones.wav", AUDIO, 16000)
    with run_native(firmware, microphone=microphone, loop=True) as port:
        assert json.loads(kwscope("board", "test", port, "--model", MODEL, "--json").stdout)["passed"]
        with serve("--board", port, "--model", MODEL, "--engine", "both") as server:
            wanted = {(engine, label) for engine in ("host", "board") for label in ("hum", "whistle")}
            wait_until(lambda: {(event["engine"], event["label"]) for event in server.detections()} == wanted)
