"""Has a release write one of each file that users keep, and notes what it reads from them. The audio is synthetic.

cd RELEASE && PYTHONPATH=. python THIS_FILE
"""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
import soundfile

from frontend_dsp import FrontEnd, make_config
from service.models.graph_builder import GraphBuilder, float_tensor
from tests.rigs.server import serve

FILES = Path(__file__).parent / "files"
RATE, CLIP = 16000, 4000
PITCHES = {"_silence_": 0, "hum": 140, "whistle": 1900}
# Short frames keep the waveform export, which holds a DFT matrix, small.
FRONT_END = {"preset": "tensorflow", "frame_size": 128, "frame_step": 128, "n_mels": 8, "n_dct": 8, "n_mfcc": 6}
rng = np.random.default_rng(0)


def kwscope(*arguments):
    command = [sys.executable, "-m", "service", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True)


def sound(pitch, n_samples=CLIP, level=0.2):
    phase = 2 * np.pi * pitch * rng.uniform(0.97, 1.03) * np.arange(n_samples) / RATE
    return level * sum(np.sin(k * phase) / k for k in (1, 2, 3)) + rng.normal(0, 3e-4, n_samples)


def write_plain_model(path):
    """A seeded convolution, and a last layer fitted to tell the pitches apart."""
    clips = np.array([sound(pitch, level=rng.uniform(0.05, 0.3)) for pitch in PITCHES.values() for _ in range(30)])
    features = FrontEnd(make_config(FRONT_END)).batch(clips)
    kernels = rng.normal(0, 0.05, (8, 3, 6))
    windows = np.lib.stride_tricks.sliding_window_view(features, 3, axis=1)
    pooled = np.maximum(np.einsum("ntck,fkc->ntf", windows, kernels), 0).mean(axis=1)
    inputs = np.column_stack([pooled, np.ones(len(pooled))])
    fitted = np.linalg.solve(inputs.T @ inputs + 0.1 * np.eye(9), inputs.T @ (8 * np.eye(3).repeat(30, axis=0)))
    graph = GraphBuilder()
    tensor = graph.op("Relu", graph.op("Conv", "features", graph.constant(kernels[:, None]), kernel_shape=[3, 6]))
    tensor = graph.op("Flatten", graph.op("GlobalAveragePool", tensor))
    graph.op("Gemm", tensor, graph.constant(fitted[:-1]), graph.constant(fitted[-1]), output="logits")
    source = float_tensor("features", "n", 1, *features.shape[1:])
    onnx.save(graph.model("tones", source, float_tensor("logits", "n", 3)), path)


def write_model(scratch, model):
    (scratch / "config.json").write_text(json.dumps(FRONT_END), encoding="utf-8")
    (scratch / "labels.txt").write_text("\n".join(PITCHES), encoding="utf-8")
    (FILES / "config.json").write_text(kwscope("config", "show", scratch / "config.json", "--json").stdout, "utf-8")
    kwscope("config", "export", FILES / "config.json", "-o", scratch / "sdk")
    shutil.copy(scratch / "sdk/MfccConfig.json", FILES)
    write_plain_model(scratch / "plain.onnx")
    described = ("--config", FILES / "config.json", "--labels", scratch / "labels.txt", "--clip-ms", 250)
    kwscope("model", "import", scratch / "plain.onnx", *described, "-o", model)
    kwscope("model", "export", model, "--with-frontend", "-o", FILES / "waveform.onnx")


def write_data_folder(scratch, model, data):
    common = ("--data", data, "--model", model)
    board = ("--board", "virtual", "--virtual-mic", FILES / "tones.flac", "--board-features")
    kwscope("samples", "record", "hum", "--count", 1, "--speaker", "Ana", *board, *common)
    for name, audio, options in [
        ("guessed", sound(1900), ["--suggest", "--speaker", "bo", "--device", "=Zoë's desk, left"]),
        ("loud", np.clip(sound(140, level=2), -1, 1), ["--label", "hum", "--speaker", "bo"]),
        ("unwanted", sound(1900), ["--label", "whistle", "--speaker", "cy"]),
    ]:
        soundfile.write(scratch / f"{name}.wav", audio, RATE)
        kwscope("samples", "import", scratch / f"{name}.wav", *options, *common)
    kwscope("samples", "remove", "--speaker", "cy", "--data", data)
    kwscope("samples", "export", FILES / "export.zip", *common)
    with serve("--source", "none", "--data", data) as server:
        server.http.put("/api/model", json={"name": model.name}).raise_for_status()
        server.http.patch("/api/settings", json={"gain_db": -3, "thresholds": {"hum": 0.65}}).raise_for_status()
        server.http.put("/api/board", json={"port": "virtual", "baud": 460800, "engine": "both"}).raise_for_status()


def write_firmware(scratch, model):
    kwscope("firmware", folder := scratch / "firmware", "--model", model)
    with zipfile.ZipFile(FILES / "firmware.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(path, path.relative_to(folder))


def answers(scratch, model, data):
    def printed(*arguments):
        return kwscope(*arguments, "--json").stdout

    kwscope("samples", "import", FILES / "export.zip", "--data", scratch / "again", "--model", model)
    kwscope("features", FILES / "tones.flac", "--config", FILES / "config.json", "-o", FILES / "features.npy")
    return {
        "detections": [json.loads(line) for line in printed("detect", FILES / "tones.flac", "-m", model).splitlines()],
        "sdk_config": json.loads(printed("config", "show", FILES / "MfccConfig.json")),
        "samples": json.loads(printed("samples", "list", "--data", data))["samples"],
        "trash": json.loads(printed("samples", "list", "--deleted", "--data", data))["samples"],
        "imported": json.loads(printed("samples", "list", "--data", scratch / "again"))["samples"],
    }


def main():
    data = FILES / "data"
    model = data / "models/tones.onnx"
    shutil.rmtree(FILES, ignore_errors=True)
    model.parent.mkdir(parents=True)
    parts = [sound(0, 12000), sound(140, 6000), sound(0, 12000), sound(1900, 6000), sound(0, 4000)]
    soundfile.write(FILES / "tones.flac", np.concatenate(parts), RATE)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_model(scratch, model)
        write_data_folder(scratch, model, data)
        write_firmware(scratch, model)
        (FILES / "answers.json").write_text(json.dumps(answers(scratch, model, data), indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
