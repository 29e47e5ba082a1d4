"""`make listen-m4` and `listen-m0`: the spotter under QEMU, its costs, and the WAV files that it takes."""

import io
import json
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from service.detection.listener import detect
from service.firmware.budget import spotter_costs
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from service.models.spec import DetectorSettings
from tests.rigs import firmware
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import small_model
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.wire_client import connected

pytestmark = pytest.mark.slow

MOST_INSTRUCTIONS = {"m4": 15e6, "m0": 60e6}
SAMPLES = soundfile.read(DEMO, dtype="int16")[0]
YES = SAMPLES[:20000]
"""It ends before the word has fired."""


def wav_bytes(samples=YES, rate=16000, subtype="PCM_16", container="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()


def saved(path, data):
    path.write_bytes(data)
    return path


def host_detections(model, samples):
    return [event.to_json() for event in detect(model, [samples.astype(np.float32) / 32768], 16000)]


def assert_near(estimate, figures):
    for name, share in (("instructions_per_second", 0.1), ("ram_bytes", 0.05), ("flash_bytes", 0.05)):
        assert estimate[name] == pytest.approx(figures[name], rel=share), name


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my boards") / "int8"
    return folder, json.loads(kwscope("firmware", folder, "--int8", "--json").stdout)["budget"]


@pytest.mark.parametrize("core", MOST_INSTRUCTIONS)
def test_the_shipped_model_hears_the_demo_within_its_budget(shipped, tmp_path, core):
    folder, budget = shipped
    heard = firmware.listen(folder, saved(tmp_path / "demo.wav", wav_bytes(SAMPLES)), core)
    expected = host_detections(load_model(SHIPPED_INT8_MODEL), SAMPLES)
    assert [event["label"] for event in heard.detections] == list(DEMO_WORDS)
    # onnxruntime rounds otherwise than TensorFlow Lite, which can move a word that hovers at its threshold.
    assert np.median([abs(a["time"] - b["time"]) for a, b in zip(heard.detections, expected, strict=True)]) == 0

    assert list(heard.figures) == ["instructions_per_second", "ram_bytes", "flash_bytes"]
    assert heard.figures["instructions_per_second"] <= MOST_INSTRUCTIONS[core]
    assert heard.figures["ram_bytes"] <= 32_000
    assert heard.figures["flash_bytes"] <= 200_000
    assert_near(budget[core], heard.figures)


def test_float_firmware_listens_too_and_its_estimate_holds(tmp_path):
    model = load_model(SHIPPED_MODEL)
    heard = firmware.listen(firmware.write_folder(tmp_path, model), saved(tmp_path / "yes.wav", wav_bytes()))
    (expected,) = host_detections(model, YES)
    assert heard.detections == [expected | {"score": pytest.approx(expected["score"], abs=2e-4)}]
    assert expected["time"] == len(YES) / 16000
    assert_near(vars(spotter_costs(model)["m4"]), heard.figures)


def test_the_counts_are_what_a_planted_load_adds(tmp_path):
    """The load takes 70 million instructions a hop, so that the count of the whole file passes 2**32."""
    label = 'نعم "\\\t%n 🔦'
    model = small_model(labels=("_silence_", label, "unknown"), detector=DetectorSettings(threshold=0.01))
    folder, wav = firmware.write_folder(tmp_path, model), saved(tmp_path / "long.wav", wav_bytes(np.tile(YES, 2)))
    before = firmware.listen(folder, wav)
    assert before.detections[0]["label"] == label

    load = """volatile char deep[9000]; deep[0] = 1; (void)deep; uint32_t turns = 500000;
        __asm__ volatile("1: .rept 138\\n nop\\n .endr\\n subs %0, #1\\n bne 1b" : "+r"(turns) : : "cc");"""
    source, start = folder / "spotter/kws_spotter.c", "static void finish_hop(void)\n{"
    source.write_text(source.read_text().replace(start, start + load))
    after = firmware.listen(folder, wav)
    added = {name: after.figures[name] - before.figures[name] for name in after.figures}
    assert added["instructions_per_second"] == pytest.approx(25 * 140 * 500000, rel=1e-5)
    assert added["ram_bytes"] == pytest.approx(9000, abs=32)
    assert added["flash_bytes"] == pytest.approx(2 * 140, abs=64)


def chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


PLAIN = wav_bytes()
FORMAT, DATA = PLAIN[12:36], PLAIN[36:]
AS_SAVED = {
    "extensible.wav": wav_bytes(container="WAVEX"),
    "rf64.wav": wav_bytes(container="RF64"),
    "tagged.wav": PLAIN[:12] + chunk(b"JUNK", b"odd") + FORMAT + DATA + chunk(b"LIST", SAMPLES[40000:60000].tobytes()),
    "piped.wav": PLAIN[:40] + b"\xff" * 4 + PLAIN[44:],
    "never closed.wav": PLAIN[:40] + bytes(4) + PLAIN[44:],
    'take 1, it\'s "$good" (ça) #2;.WAV': PLAIN,
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_wav_is_taken_as_people_save_it(shipped, tmp_path, name):
    heard = firmware.listen(shipped[0], saved(tmp_path / name, AS_SAVED[name]))
    assert [(event["label"], event["time"]) for event in heard.detections] == [("yes", 1.25)]


UNSUITED = {
    "another sample rate; convert it with: ffmpeg -i IN -ac 1 -ar 16000": wav_bytes(rate=44100),
    "several channels": wav_bytes(np.column_stack([YES, YES])),
    "another format": wav_bytes(subtype="PCM_24", container="WAVEX"),
    "compressed": wav_bytes(container="FLAC"),
    "not a WAV file": wav_bytes(container="AIFF"),
    "cut short": PLAIN[:30],
    "holds no samples": PLAIN[:44],
    "is empty": b"",
    "cannot be opened": None,
}


@pytest.mark.parametrize("problem", UNSUITED)
def test_an_unsuitable_file_is_refused_by_name(shipped, tmp_path, problem):
    firmware.need_arm_tools()
    if UNSUITED[problem] is not None:
        saved(tmp_path / "a.wav", UNSUITED[problem])
    command = ["make", "-s", "listen-m4", f"WAV={tmp_path / 'a.wav'}"]
    result = subprocess.run(command, cwd=shipped[0], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"error: {tmp_path / 'a.wav'}: " in result.stderr
    assert problem in result.stderr


def test_a_damaged_wav_is_refused_or_its_audio_lies_within_it(shipped, tmp_path):
    parts = [f"-I{shipped[0] / 'model'}", f"-I{shipped[0] / 'ports/wav'}", shipped[0] / "ports/wav/wav_header.c"]
    harness, program = Path(__file__).with_name("find_wav_audio.c"), tmp_path / "find"
    firmware.run_tool(firmware.native_compiler(), *firmware.SANITIZERS.split(), *parts, harness, "-o", program)
    rng, files = np.random.default_rng(0), []
    for index in range(5000):
        file = np.frombuffer(list(AS_SAVED.values())[index % len(AS_SAVED)][: rng.integers(1, 300)], np.uint8).copy()
        file[rng.integers(0, len(file), 3)] = rng.choice([0, 1, 127, 254, 255], 3)
        files.append(file.tobytes())
    printed = firmware.run_tool(program, input=b"".join(struct.pack("<I", len(file)) + file for file in files))
    starts, samples = np.array(printed.split(), int).reshape(-1, 2).T
    assert (starts + 2 * samples <= list(map(len, files))).all()
    assert 0.2 < np.mean(samples > 0) < 0.8


@pytest.mark.parametrize(("core", "dtype"), [("m4", "float32"), ("m0", "kws_fixed")])
def test_behind_the_link_a_cortex_m_gives_the_hosts_class(shipped, core, dtype):
    model = load_model(SHIPPED_INT8_MODEL)
    features = model.front_end.clip(YES[4000:].astype(np.float32) / 32768)[None]
    with connected(firmware.run_cortex_m(shipped[0], core)) as client:
        assert client.hello.front_end["dtype"] == dtype
        (scores,) = client.tensor(model.tensor(features)).values()
    assert model.spec.labels[scores.argmax()] == "yes"
    np.testing.assert_allclose(scores, model.scores(features)[0], atol=0.02)
