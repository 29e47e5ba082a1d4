"""The commands, run as a user runs them."""

import html
import json
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from frontend_dsp import FrontEnd, load_config
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.network import Network
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, demo_clips, demo_dataset, label_file, rewrapped
from tests.rigs.server import DEMO, DEMO_WORDS


def words(result):
    return [json.loads(line)["label"] for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return demo_dataset(tmp_path_factory.mktemp("dataset"))


def test_detect_prints_a_line_for_each_word():
    lines = [json.loads(line) for line in kwscope("detect", DEMO, "--json").stdout.splitlines()]
    assert [line["label"] for line in lines] == DEMO_WORDS
    assert all(line.keys() == {"label", "score", "time"} for line in lines)
    assert 0.75 < lines[0]["time"] < 2


def test_features_are_float32_frames_by_coefficients(tmp_path):
    kwscope("features", DEMO, "--config", SHIPPED_CONFIG, "-o", tmp_path / "host")
    kwscope("features", DEMO, "--config", SHIPPED_CONFIG, "--as-board", "-o", tmp_path / "board")
    host, board = np.load(tmp_path / "host"), np.load(tmp_path / "board")
    assert host.dtype == board.dtype == np.float32
    np.testing.assert_array_equal(host, FrontEnd(load_config(SHIPPED_CONFIG)).clip(soundfile.read(DEMO)[0]))
    assert 0 < np.abs(host - board).mean() < 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"just some text\n" * 50, "not audio"),
        ("cut", "truncated"),
        ("nan", "NaN"),
        (None, "No such"),
    ],
)
@pytest.mark.parametrize("command", ["detect", "features", "serve"])
def test_bad_audio_gives_one_clear_message(tmp_path, command, content, message):
    path = tmp_path / "bad.wav"
    if isinstance(content, str):
        soundfile.write(path, np.full(16000, np.nan if content == "nan" else 0.1), 16000, subtype="FLOAT", format="W64")
        content = path.read_bytes()[: 9000 if content == "cut" else None]
    if content is not None:
        path.write_bytes(content)
    arguments = {
        "detect": [path, "--json"],
        "features": [path, "-o", tmp_path / "out.npy"],
        "serve": ["--source", f"file:{path}", "--port", 0],
    }
    result = kwscope(command, *arguments[command], status=2)
    assert message in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"not a model", "not an ONNX model"),
        (SHIPPED_MODEL.read_bytes()[:9000], "not an ONNX model"),
    ],
    ids=["empty", "text", "truncated"],
)
def test_a_broken_model_gives_a_clear_message(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    assert message in kwscope("detect", DEMO, "--model", tmp_path / "m.onnx", status=2).stderr
    assert message in kwscope("doctor", "--model", tmp_path / "m.onnx", status=1).stdout


def test_a_port_in_use_names_the_flag():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in kwscope("serve", "--source", "none", "--port", port, status=2).stderr
        assert "--port" in kwscope("doctor", "--port", port).stdout


def test_a_path_that_the_system_refuses_gives_a_clear_message(tmp_path):
    assert "error: cannot" in kwscope("features", DEMO, "-o", tmp_path / ("x" * 300), status=2).stderr


@pytest.mark.parametrize("command", ["serve --port 0 --data ~nobody-here", "mic check", "samples record --data ."])
def test_a_path_may_start_with_a_tilde_that_names_no_user(tmp_path, command):
    result = kwscope(*command.split(), "--source", "file:~no-such-user.wav", status=2, cwd=tmp_path)
    # Windows Python takes any name for a user's, without asking.
    named = Path.home().with_name("no-such-user.wav") if sys.platform == "win32" else "~no-such-user.wav"
    assert f"cannot read {named}" in result.stderr


def test_an_absent_provider_is_named():
    assert "has" in kwscope("detect", DEMO, "--provider", "abacus", status=2).stderr
    assert words(kwscope("detect", DEMO, "--provider", "CPU", "--json")) == DEMO_WORDS


def test_a_plain_model_needs_its_config_and_labels(tmp_path):
    plain = rewrapped(tmp_path / "plain.onnx")
    assert "--config and --labels" in kwscope("detect", DEMO, "--model", plain, status=2).stderr
    described = ["--config", SHIPPED_CONFIG, "--labels", label_file(tmp_path)]
    assert words(kwscope("detect", DEMO, "--model", plain, *described, "--json")) == DEMO_WORDS


def test_a_config_that_contradicts_the_model_is_refused_key_by_key(tmp_path):
    (tmp_path / "c.json").write_text(
        json.dumps(json.loads(SHIPPED_CONFIG.read_text()) | {"fmax": 7600, "dtype": "int"})
    )
    message = kwscope("detect", DEMO, "--config", tmp_path / "c.json", status=2).stderr
    assert "fmax: model 4000.0, config 7600.0" in message
    assert "dtype" not in message


def test_import_check_writes_only_a_model_that_works(tmp_path, dataset):
    arguments = ["model", "import", rewrapped(tmp_path / "plain.onnx"), "--config", SHIPPED_CONFIG, "--check", dataset]
    output = tmp_path / "out.onnx"
    failure = kwscope(*arguments, "--labels", label_file(tmp_path, sorted(LABELS)), "-o", output, status=1)
    assert "model identify" in failure.stderr
    assert not output.exists()
    kwscope(*arguments, "--labels", label_file(tmp_path), "-o", output)
    shown = json.loads(kwscope("model", "show", output, "--json").stdout)
    assert (shown["labels"], shown["frontend"]["preset"], shown["format_version"]) == (LABELS, "tensorflow", 1)
    assert "tensorflow, 16 kHz" in kwscope("model", "show", output).stdout


def test_an_output_never_replaces_an_input(tmp_path):
    plain = rewrapped(tmp_path / "plain.onnx")
    before = plain.read_bytes()
    kwscope("model", "import", plain, "-c", SHIPPED_CONFIG, "--labels", label_file(tmp_path), "-o", plain, status=2)
    assert plain.read_bytes() == before


def test_export_runs_from_waveform_to_scores(tmp_path):
    kwscope("model", "export", "--with-frontend", "-o", tmp_path / "wave.onnx")
    scores = Network((tmp_path / "wave.onnx").read_bytes()).run(np.stack(list(demo_clips().values())))
    assert [LABELS[index] for index in scores.argmax(axis=1)] == DEMO_WORDS


def test_evaluate_counts_other_words_as_unknown_and_lists_what_it_cannot_read(tmp_path):
    dataset = demo_dataset(tmp_path / "data", takes=2)
    markup = "&b;cat" if sys.platform == "win32" else "<b>cat"  # No name there may hold <.
    (dataset / "yes").rename(dataset / markup)
    (dataset / "no").rename(dataset / "NO")
    (dataset / "go" / "broken.wav").write_bytes(b"RIFF")
    run = kwscope("evaluate", dataset, "--json", "--report", tmp_path / "report.html")
    result = json.loads(run.stdout)
    assert (result["clips"], result["accuracy"]) == (20, 0.9)
    assert result["interval"][0] < 0.9 < result["interval"][1]
    assert result["confusion"][1][2] == 2
    assert [(clip["label"], clip["predicted"]) for clip in result["worst"]] == [("_unknown_", "yes")] * 2
    assert "broken.wav" in result["unreadable"][0]["path"]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(part in report for part in ("90.0%", "broken.wav", html.escape(markup), "data:audio/wav"))
    assert "<b>" not in report
    assert "Accuracy 90.00% on 20 clips" in kwscope("evaluate", dataset).stdout


def test_evaluate_as_board_tells_what_a_dtype_costs(tmp_path, dataset):
    saturating = tmp_path / "c.json"
    saturating.write_text(json.dumps(json.loads(SHIPPED_CONFIG.read_text()) | {"dtype": "fix16", "norm": 0}))
    result = json.loads(kwscope("evaluate", dataset, "--as-board", "--config", saturating, "--json").stdout)
    assert result["board"]["dtype"] == "fix16"
    assert result["accuracy"] < result["board"]["host_accuracy"] == 1


def test_doctor_passes_on_a_sound_installation():
    result = json.loads(kwscope("doctor", "--port", 0, "--json").stdout)
    findings = {finding["check"]: finding["status"] for finding in result["findings"]}
    assert findings["model"] == findings["self-test"] == findings["config"] == "ok"
