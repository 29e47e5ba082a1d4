"""docs/gap9-and-odda.md in small: three synthetic words, and the same commands in the same order."""

import json

import numpy as np
import pytest
import soundfile

from frontend_dsp import board_front_end
from frontend_dsp.number_formats import BYTE_OFFSET, after_byte_cast
from service.measure.parity.sides import load_board_config
from tests.rigs.command import kwscope
from tests.rigs.graphs import demo_clips, demo_dataset
from tests.rigs.pulp import stock_config, training_json
from tests.rigs.server import serve, wait_until

pytestmark = pytest.mark.slow

WORDS = ["left", "stop", "up"]
TRAINING = {"preset": "torchaudio_log", "frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40}


def run(command, status=0):
    return kwscope(*command.split(), status=status).stdout


def accuracy(options):
    return json.loads(run(f"evaluate words --json {options}"))["accuracy"]


@pytest.mark.timeout(900)
def test_from_an_upstream_model_to_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo_dataset(tmp_path / "words", takes=12, words=WORDS)
    (tmp_path / "training.json").write_text(json.dumps({**TRAINING, "fmin": 20, "fmax": 4000, "n_mfcc": 10}))
    training_json(tmp_path / "example.json", words=WORDS)
    stock_config(tmp_path / "stock.json", bands=10)
    odda = "--board-config stock.json --board-preset odda"

    run(f"train words --words {','.join(WORDS)} -c training.json --epochs 8 -o trained.onnx")
    assert "[n, 1, 49, 10]" in run("model export trained.onnx --pulp -o model_fp32.onnx")
    run("model import model_fp32.onnx --from-pulp example.json -o model.onnx")

    price = json.loads(run(f"evaluate words -m model.onnx {odda} --write-remedies remedies --json"))
    board, on_host = price["board"], price["board"]["host_accuracy"]
    assert on_host >= 0.9
    assert price["accuracy"] == board["cost"]["accuracy"] < on_host - 0.1
    assert any("not the first 10 of 40" in cause["message"] for cause in board["causes"])
    assert list(board["cost"]["number_formats"]) == ["float16", "bytes"]
    assert "window_periodic" in board["remedies"]["change_board"]["not_reproducible"][0]

    changed = accuracy("-m model.onnx --board-config remedies/MfccConfig.json --board-preset odda")
    assert changed == board["remedies"]["change_board"]["accuracy"] >= on_host - 0.01
    run(f"train words --words {','.join(WORDS)} -c remedies/board-features.json --epochs 8 -o retrained.onnx")
    assert accuracy(f"-m retrained.onnx {odda}") >= on_host - 0.01
    assert run(f"parity -m retrained.onnx {odda}").startswith("Match")

    said = np.pad(demo_clips()["stop"], 16000) / 2
    soundfile.write(tmp_path / "room.wav", said + np.random.default_rng(0).normal(0, 2e-4, len(said)), 16000)
    virtual = "--board virtual --virtual-config {0}/stock.json --virtual-preset odda --virtual-mic {0}/room.wav"
    run(f"samples record stop --count 1 -m retrained.onnx --data data {virtual.format('.')}")
    (stored,) = (soundfile.read(path, dtype="int16")[0] for path in (tmp_path / "data").glob("**/stop/*.wav"))
    assert stored.tobytes() in np.tile(soundfile.read(tmp_path / "room.wav", dtype="int16")[0], 2).tobytes()
    noises = demo_dataset(tmp_path / "all_words", takes=1) / "_background_noise_"
    noises.mkdir()
    soundfile.write(noises / "hiss.wav", np.random.default_rng(0).normal(0, 0.01, 32000), 16000)
    run("samples export exported --format pulp --merge all_words --data data")
    exported = [soundfile.read(path, dtype="int16")[0] for path in (tmp_path / "exported" / "stop").iterdir()]
    assert [np.array_equal(clip, stored) for clip in exported].count(True) == 1

    flags = [part.format(tmp_path) for part in virtual.split()]
    with serve("--model", tmp_path / "retrained.onnx", "--engine", "board", *flags) as server:
        assert server.status()["board"]["differences"] == []
        wait_until(
            lambda: ("board", "stop") in [(event["engine"], event["label"]) for event in server.detections()], 90
        )


def test_parity_from_a_jtag_log_of_several_inferences_in_either_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("parity --write-probe probe.wav")
    config = load_board_config(stock_config(tmp_path / "stock.json"), "odda")
    features = board_front_end(config).clip(soundfile.read(tmp_path / "probe.wav", dtype="int16")[0])[:, :10]
    values = (after_byte_cast(config, features) + BYTE_OFFSET).astype(int).ravel()
    later = "".join(f"mfcc[{index}] = {value}, " for index, value in enumerate(values))
    earlier = "".join(f"{value}," for value in values)
    rest = "".join(f"{value}, " for value in range(64)) + "\r\nThe uttered keyword was: unknown (1).\r\n"
    for line in (later, earlier):
        (tmp_path / "console.log").write_text("Cluster Opened\r\n" + f"{line}\r\n{rest}" * 3)
        result = json.loads(run("parity --audio probe.wav --features console.log --json", status=1))
        assert any("192 samples late" in cause["message"] for cause in result["causes"])
        assert result["remedies"]["change_board"]["rms_error"] < 1
