import json
import os
import shutil
import threading

import numpy as np
import pytest
import soundfile

from frontend_dsp import resample
from service.audio.files import read_audio
from service.locations import FIRST_MODEL
from service.measure.replay import recording
from tests.rigs.command import kwscope
from tests.rigs.needs import posix_only
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.web.dashboard import BURST, RATE, write_loudness_model


def lanes(*arguments):
    return json.loads(kwscope("replay", *arguments, "--json").stdout)["models"]


def detected(*arguments):
    return [json.loads(line) for line in kwscope("detect", *arguments, "--json").stdout.splitlines()]


def without_peaks(lane):
    return [{name: one[name] for name in ("label", "score", "time")} for one in lane["detections"]]


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """At 44.1 kHz, and cut off right at the end of a word."""
    path = tmp_path_factory.mktemp("audio") / "take.flac"
    audio = read_audio(DEMO, RATE)[: round((detected(DEMO)[2]["time"] - 0.1) * RATE)]
    soundfile.write(path, resample(audio, RATE, 44100), 44100)
    return path


@pytest.mark.parametrize("threshold", [(), ("--threshold", 0.3)])
def test_each_models_detections_are_detects(take, threshold):
    both = lanes(take, "--model", "commands-v1", "--model", "commands-int8", *threshold)
    assert [lane["name"] for lane in both] == ["commands-v1.onnx", "commands-int8.onnx"]
    for lane in both:
        assert without_peaks(lane) == detected(take, "--model", lane["name"].removesuffix(".onnx"), *threshold)
        assert len(lane["detections"]) >= 3 and all(one["peak"] >= one["score"] for one in lane["detections"])


def test_under_a_threshold_out_of_reach_each_word_is_a_near_miss_with_the_same_peak():
    [usual], [strict] = lanes(DEMO), lanes(DEMO, "--threshold", 1)
    assert not strict["detections"]
    assert [(one["label"], one["peak"]) for one in strict["near_misses"] if one["peak"] > 0.88] == [
        (one["label"], one["peak"]) for one in usual["detections"]
    ]
    assert [one["label"] for one in usual["detections"]] == DEMO_WORDS
    assert all(one["threshold"] == 1 and "under a threshold of 1.0" in one["reason"] for one in strict["near_misses"])


def test_differences_are_listed_against_the_first(take):
    first, second = lanes(take, "--as-run", "--threshold", 1)
    assert [(one["change"], one["label"]) for one in second["differences"]] == [
        ("lost", word) for word in DEMO_WORDS[:3]
    ]
    assert "Against the first: 3 differences" in kwscope("replay", take, "--as-run", "--threshold", 1).stdout
    assert first["differences"] == []


@pytest.mark.slow
def test_a_boards_arithmetic_is_a_second_lane(take):
    host, board = lanes(take, "--arithmetic", "fix16")
    assert board["title"] == "commands.onnx, in fix16"
    assert [one["peak"] for one in host["detections"]] != [one["peak"] for one in board["detections"]]
    assert "choose from float16" in kwscope("replay", take, "--arithmetic", "fix3", status=2).stderr


def test_two_models_of_one_name_are_told_apart(take, tmp_path):
    shutil.copy(FIRST_MODEL, tmp_path / "commands-int8.onnx")
    first, second = lanes(take, "-m", "commands-int8", "-m", tmp_path / "commands-int8.onnx")
    assert second["name"] == "commands-int8.onnx (2)" and first["detections"] != second["detections"]


def test_the_report_is_one_file_in_which_labels_stay_text(tmp_path):
    model = write_loudness_model(tmp_path / "m.onnx", ["_silence_", "<script>x</script>"])
    soundfile.write(tmp_path / "a&b.wav", BURST, RATE)
    kwscope("replay", tmp_path / "a&b.wav", "-m", model, "--report", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and "a&amp;b.wav" in page and 'src="data:audio/wav' in page
    assert "<script" not in page and "http" not in page


@pytest.mark.parametrize("samples", [1, 300, RATE])
def test_silence_of_any_length(tmp_path, samples):
    soundfile.write(tmp_path / "hush.wav", np.zeros(samples), RATE)
    assert lanes(tmp_path / "hush.wav", "--report", tmp_path / "out.html")[0]["findings"] == []


@posix_only("a named pipe")
def test_audio_from_a_pipe(take, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(take.read_bytes(),)).start()
    assert without_peaks(lanes(pipe)[0]) == detected(take)


def test_refusals(take, tmp_path, monkeypatch):
    def refusal(*arguments):
        return kwscope("replay", *arguments, status=2).stderr

    (late := tmp_path / "late.txt").write_text("1500\t2000\tyes\n")
    assert "give the path of an audio file" in refusal(tmp_path / "none.wav")
    assert "give times in seconds" in refusal(take, "--marks", late)
    assert "is an input too" in refusal(take, "--marks", late, "--report", late)
    monkeypatch.setattr(recording, "MAX_HOURS", 1 / 3600)
    assert "over the limit" in refusal(take)
