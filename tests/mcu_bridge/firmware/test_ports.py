"""The shipped model on RV32 under QEMU, the native port's options, and the GAP9 port on a stand-in for PMSIS."""

import re
import signal
import struct
import subprocess

import numpy as np
import pytest
import soundfile

from frontend_dsp.arrays import fit_length, to_int16
from mcu_bridge import protocol as wire
from mcu_bridge.protocol import Mode, Output
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs import firmware, needs
from tests.rigs.firmware_models import small_model
from tests.rigs.signals import bursts, snr_db, split
from tests.rigs.wire_client import connected, joined_audio, only, scores_by_position

pytestmark = pytest.mark.slow

STAND_IN = needs.ROOT / "tests/mcu_bridge/firmware/pmsis_stand_in"


def test_rv32_under_qemu_gives_the_hosts_features_and_class(tmp_path):
    model = load_model(SHIPPED_MODEL)
    image = firmware.build_rv32(firmware.write_folder(tmp_path, model))
    with connected(firmware.run_qemu(image)) as client:
        assert client.hello.modes == Mode.FEED | Mode.CLIP | Mode.TENSOR
        for audio in (bursts(16000, seed=2), bursts(6000, seed=5)):
            board = client.clip(audio, Output.FEATURES | Output.SCORES)
            features = model.front_end.clip(fit_length(audio, model.spec.clip_samples))
            scores = model.scores(features[None])[0]
            assert snr_db(features, board[Output.FEATURES]) > 80
            assert board[Output.SCORES].argmax() == scores.argmax()
            np.testing.assert_allclose(board[Output.SCORES], scores, atol=1e-4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return firmware.write_folder(tmp_path_factory.mktemp("ports"), small_model())


@pytest.fixture(scope="module")
def native(folder):
    return firmware.build_native(folder, sanitize=True)


@pytest.mark.parametrize("loop", [False, True])
def test_a_raw_microphone_file_is_followed_by_silence_or_itself(native, tmp_path, loop):
    samples = to_int16(bursts(700))
    samples.tofile(tmp_path / "heard.raw")
    with connected(firmware.run_native(native, microphone=tmp_path / "heard.raw", loop=loop)) as client:
        client.start(Mode.RECORD, Output.AUDIO, length=1400)
        recording = joined_audio(client.until(lambda message: isinstance(message, wire.Done)))
    np.testing.assert_array_equal(recording, np.concatenate([samples, samples * loop]))


def test_boot_text_and_a_boot_hello_come_first_on_a_port_that_keeps_its_name(native, tmp_path):
    for _ in range(2):
        with firmware.run_native(native, link=tmp_path / "port"), (tmp_path / "port").open("rb", buffering=0) as port:
            decoder, events = wire.Decoder(), []
            while len(events) < 2:
                events += decoder.feed(port.read(4096))
        assert events[0] == wire.ConsoleLine("kwscope example firmware, native port")
        assert events[1].message.booted


def started(native, link):
    process = subprocess.Popen([native, "--link", link], stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE"])
def test_the_link_goes_with_the_firmware(native, tmp_path, name):
    number = getattr(signal, name)
    ignored = signal.signal(number, signal.SIG_DFL)  # A test run in the background, or under nohup, ignores some.
    try:
        process = started(native, tmp_path / "port")
    finally:
        signal.signal(number, ignored)
    with process:
        assert (tmp_path / "port").is_symlink()
        process.send_signal(number)
    assert process.returncode == -number
    assert not (tmp_path / "port").is_symlink()


def test_a_link_that_a_later_firmware_took_over_stays(native, tmp_path):
    link = tmp_path / "port"
    with started(native, link) as earlier, firmware.run_native(native, link=link) as port:
        earlier.terminate()
        earlier.wait()
        assert str(link.readlink()) == port


@pytest.mark.parametrize(
    ("name", "rate", "shape", "subtype", "problem"),
    [
        ("a.wav", 48000, 9, "PCM_16", "not 16-bit mono PCM"),
        ("a.wav", 16000, (9, 2), "PCM_16", "not 16-bit mono PCM"),
        ("a.wav", 16000, 9, "FLOAT", "not 16-bit mono PCM"),
        ("a.wav", 16000, 0, "PCM_16", "no samples"),
        ("a.flac", 16000, 9, "PCM_16", "compressed"),
    ],
)
def test_an_unsuitable_microphone_file_is_refused(native, tmp_path, name, rate, shape, subtype, problem):
    soundfile.write(tmp_path / name, np.zeros(shape), rate, subtype)
    result = subprocess.run([native, "--mic", tmp_path / name], capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert problem in result.stderr


def test_the_manuals_c_examples_compile(folder):
    pages = [(needs.ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("firmware.md", "standalone.md")]
    examples = re.findall(r"```c\n(.*?)```", "".join(pages), re.S)
    assert examples
    parts = ("link", "example", "spotter", "model", "ports/gap9")
    flags = ["-std=c99", "-Wall", "-Werror", *(f"-I{folder / part}" for part in parts)]
    for example in examples:
        firmware.run_tool(firmware.native_compiler(), *flags, "-fsyntax-only", "-xc", "-", input=example.encode())


@pytest.fixture(scope="module", params=["-DKWS_GAP9_SDK4 -DOLD_EVENT_CALLS -DOLD_PAD_CALLS", ""])
def gap9(folder, request):
    """Starts a microphone job on the GAP9 port, runs a script's steps, and returns the messages."""
    program = folder / "gap9"
    sources = [path for part in ("link", "example", "ports/gap9") for path in (folder / part).glob("*.c")]
    includes = [f"-I{path}" for path in (STAND_IN, *(folder / p for p in ("link", "example", "model", "ports/gap9")))]
    flags = [*firmware.SANITIZERS.split(), "-std=c99", "-Wall", "-Wextra", "-Werror", *request.param.split(), *includes]
    firmware.run_tool(firmware.native_compiler(), *flags, STAND_IN / "main.c", *sources, "-lm", "-o", program)

    def run(start, *steps):
        frame = wire.Encoder().encode(start)
        script = b"".join([struct.pack("<cI", b"u", len(frame)), frame, polls(1), *steps])
        return [event.message for event in wire.Decoder().feed(firmware.run_tool(program, input=script))]

    return run


def polls(count):
    return struct.pack("<cI", b"p", count)


def sfu(samples, polls_a_block):
    """16 kHz `samples` as every third of a 48 kHz stream with full scale at 2**30, in blocks of 1,000."""
    stream = np.full(3 * len(samples), 12345678, "<i4")
    stream[::3] = np.asarray(samples, np.int32) << 15
    blocks = split(stream, [1000])
    return b"".join(struct.pack("<cI", b"m", len(block)) + block.tobytes() + polls(polls_a_block) for block in blocks)


LISTEN = wire.Start(1, Mode.LISTEN, Output.AUDIO | Output.SCORES)


def test_gap9_keeps_every_third_sample_and_saturates(gap9):
    samples = np.random.default_rng(0).integers(-40000, 40000, 3200)
    np.testing.assert_array_equal(joined_audio(gap9(LISTEN, sfu(samples, 3))), samples.clip(-32768, 32767))


def test_gap9_leaves_windows_out_while_it_is_behind(gap9):
    model, audio = small_model(), bursts(9600)
    samples = to_int16(audio)
    messages = gap9(LISTEN, sfu(samples[:3200], 3), sfu(samples[3200:7040], 0), polls(24), sfu(samples[7040:], 3))
    np.testing.assert_array_equal(joined_audio(messages), samples)
    scores = scores_by_position(messages)
    assert sorted(set(range(640, 9601, 640)) - set(scores)) == [3840, 4480]
    expected = model.scores(model.window_stream().push(audio).features)
    np.testing.assert_allclose(list(scores.values()), [expected[end // 640 - 1] for end in scores], atol=1e-5)


def test_gap9_reports_an_overrun_as_a_gap_or_as_a_failed_recording(gap9):
    steps = [sfu(np.ones(500), 3), sfu(np.ones(9000), 0), polls(1), sfu(np.ones(640), 3)]
    messages = gap9(LISTEN, *steps)
    pieces = [(audio.position, audio.origin, len(audio.samples)) for audio in only(wire.Audio, messages)]
    assert pieces == [(0, 0, 320), (320, 0, 180), (9500, 9500, 320), (9820, 9500, 320)]
    assert list(scores_by_position(messages)) == [10140]
    recording = gap9(wire.Start(1, Mode.RECORD, Output.AUDIO, length=1000), *steps)
    assert recording[-1] == wire.Error(1, wire.ErrorCode.FAILED, "microphone")
