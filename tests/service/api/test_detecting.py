import json
import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import kwscope
from frontend_dsp import resample
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from tests.rigs import command
from tests.rigs.graphs import label_file, rewrapped
from tests.rigs.server import DEMO, DEMO_WORDS

MODEL = kwscope.load_model()
PCM, RATE = soundfile.read(DEMO, dtype="int16")
SHORT = PCM[: 4 * RATE]
FLOATS = SHORT / 32768


def events(detections):
    return [(detection.label, detection.time) for detection in detections]


def test_a_file_gives_what_the_command_prints():
    found = kwscope.detect(str(DEMO))
    assert [detection.label for detection in found] == DEMO_WORDS
    printed = command.kwscope("detect", DEMO, "--json").stdout.splitlines()
    assert [detection.to_json() for detection in found] == list(map(json.loads, printed))
    assert kwscope.detect(PCM, model=str(SHIPPED_MODEL), rate=RATE) == found


@pytest.mark.parametrize(
    "audio",
    [
        FLOATS,
        FLOATS.astype(np.float32),
        FLOATS.tolist(),
        SHORT.astype(">i2"),
        SHORT[:, None],
        np.stack([SHORT, SHORT], axis=1),
        np.stack([0 * FLOATS, 2 * FLOATS]).T,
    ],
    ids=["float64", "float32", "list", "big-endian", "column", "stereo int16", "right channel only"],
)
def test_every_usual_array_is_heard_alike(audio):
    expected = kwscope.detect(SHORT, MODEL, rate=RATE)
    assert expected and kwscope.detect(audio, MODEL, rate=np.float64(RATE)) == expected


@settings(max_examples=8)
@given(st.lists(st.integers(0, 12 * RATE), max_size=40), st.sampled_from([16000, 44100, 48000]))
def test_blocks_change_nothing_even_from_a_reused_buffer(cuts, rate):
    audio = resample(FLOATS.astype(np.float32), RATE, rate)
    spotter, found = kwscope.Spotter(MODEL, rate=rate), []
    for block in np.split(audio.copy(), sorted(cuts)):
        found += spotter.push(block)
        block[:] = 0
    found += spotter.finish()
    assert [detection.label for detection in found][:2] == DEMO_WORDS[:2]
    assert events(found) == events(kwscope.detect(audio, MODEL, rate=rate))


def test_finish_judges_the_last_word_and_starts_afresh():
    first = kwscope.detect(SHORT, MODEL, rate=RATE)[0]
    cut = SHORT[: round((first.time - 0.05) * RATE)]
    spotter = kwscope.Spotter(MODEL)
    for _ in range(2):
        assert spotter.push(cut) == []
        assert events(spotter.finish()) == [(first.label, len(cut) / RATE)]
    spotter.push(cut)
    spotter.reset()
    assert spotter.finish() == []


def test_a_refused_block_leaves_the_stream_as_it_was():
    spotter = kwscope.Spotter(MODEL)
    found = spotter.push(SHORT[:RATE])
    with pytest.raises(kwscope.AudioError):
        spotter.push(np.append(np.zeros(100_000), np.nan))
    found += spotter.push([]) + spotter.push(SHORT[RATE:]) + spotter.finish()
    assert events(found) == events(kwscope.detect(SHORT, MODEL, rate=RATE))


def test_a_threshold_replaces_the_models():
    usual = kwscope.detect(SHORT, MODEL, rate=RATE)[0]
    eager = kwscope.detect(SHORT, MODEL, rate=RATE, threshold=usual.score / 4)[0]
    assert eager.label == usual.label and eager.time < usual.time


@pytest.mark.parametrize(
    ("audio", "options", "words"),
    [
        (SHORT, {"rate": None}, "give it, as in rate=16000"),
        (SHORT, {"rate": 16}, "16 Hz is outside"),
        (SHORT, {"rate": 44100.5}, "whole number"),
        (SHORT, {"rate": "16000"}, "whole number"),
        (SHORT, {"rate": float("nan")}, "whole number"),
        (SHORT, {"threshold": 80}, "at most 1"),
        (SHORT, {"model": 16000}, "the model must be a path"),
        (SHORT, {"model": "absent.onnx"}, "absent.onnx"),
        (DEMO, {}, "states its own sample rate"),
        ("absent.wav", {"rate": None}, "cannot read absent.wav"),
        (np.stack([SHORT, SHORT]), {}, r"\[2, 64000\].*audio\.T"),
        (SHORT.reshape(10, 10, -1), {}, r"must be \[samples\] or"),
        (np.zeros((5, 0)), {}, r"must be \[samples\] or"),
        (SHORT.astype(np.int32), {}, "int32 has no known full scale"),
        (SHORT.astype(np.float32), {}, "divide 16-bit values by 32768"),
        (FLOATS + 0j, {}, "complex128"),
        ([0.0, np.inf], {}, "NaN or infinite"),
        (SHORT.tobytes(), {}, "numpy.frombuffer"),
        ((FLOATS, RATE), {}, "makes none"),
        (None, {}, "not NoneType"),
        ([], {}, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_fix(audio, options, words):
    with pytest.raises(kwscope.KwscopeError, match=words):
        kwscope.detect(audio, **{"model": MODEL, "rate": RATE, **options})


def test_a_home_folder_is_expanded(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    shutil.copy(SHIPPED_MODEL, tmp_path / "mine.onnx")
    assert kwscope.load_model("~/mine.onnx").name == "mine.onnx"


def test_a_plain_file_needs_its_config_and_labels(tmp_path):
    plain = str(rewrapped(tmp_path / "plain.onnx"))
    with pytest.raises(kwscope.ModelError, match="plain ONNX"):
        kwscope.load_model(plain)
    model = kwscope.load_model(plain, config=str(SHIPPED_CONFIG), labels=str(label_file(tmp_path)))
    assert model.score_clips(FLOATS[None]) == pytest.approx(MODEL.score_clips(FLOATS[None]), abs=1e-4)
