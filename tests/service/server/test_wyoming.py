import contextlib
import json
import socket
import subprocess
import sys

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.info import Describe
from wyoming.ping import Ping
from wyoming.wake import Detect

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import to_int16
from service.audio.files import read_audio
from service.server import limits
from service.server.home_assistant.audio import Chunk, ChunkedAudio
from service.server.home_assistant.port import WyomingPort
from tests.rigs.command import environment, kwscope
from tests.rigs.home_assistant import (
    MONO,
    Wire,
    chunks,
    describe,
    exchange,
    serve_wyoming,
    utterance,
    wake_home_assistant,
)
from tests.rigs.server import DEMO, DEMO_WORDS, messages, wait_until
from tests.web.dashboard import BURST, write_loudness_model

slow = pytest.mark.slow
SPEECH = read_audio(DEMO, 16000)
PCM = to_int16(SPEECH).tobytes()
YES = PCM[:64000]
START = AudioStart(*MONO)


@pytest.fixture(scope="module")
def server():
    with serve_wyoming() as running:
        yield running


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    changes = {"MAX_AUDIO_STREAMS": 2, "MAX_CONNECTIONS": 6, "STALL_SECONDS": 3}
    (folder / "sitecustomize.py").write_text(f"from service.server import limits\nvars(limits).update({changes})\n")
    with serve_wyoming(env={"PYTHONPATH": str(folder)}) as running:
        running.http.headers["Connection"] = "close"
        yield running


@pytest.fixture(scope="module")
def detected():
    return [json.loads(line) for line in kwscope("detect", DEMO, "--json").stdout.splitlines()]


def names(answers):
    return [answer.data["name"] if answer.type == "detection" else answer.type for answer in answers]


def pcm_of(frames, width):
    """As a WAV file holds it."""
    whole = np.round(frames.astype(np.float64) * 2 ** (8 * width - 1)).astype("<i8") + 128 * (width == 1)
    return whole.reshape(-1, 1).view(np.uint8)[:, :width].tobytes()


@slow
@pytest.mark.parametrize("size", [2048, 333, len(PCM)])
def test_the_packages_client_gets_what_detect_gives(server, detected, size):
    answers = exchange(server, Detect(), *utterance(PCM, size=size))
    assert names(answers) == DEMO_WORDS == [found["label"] for found in detected]
    assert [answer.data["timestamp"] for answer in answers] == [round(found["time"] * 1000) for found in detected]


@slow
@pytest.mark.parametrize("layout", [(48000, 4, 2), (44100, 3, 1), (22050, 2, 6), (16000, 1, 1)])
def test_any_format_is_heard_as_its_file_is(server, layout, tmp_path):
    rate, width, channels = layout
    pcm = pcm_of(np.repeat(soxr.resample(SPEECH[:96000], 16000, rate), channels), width)
    (tmp_path / "take.raw").write_bytes(pcm)
    kind = ["u8", "s16le", "s24le", "s32le"][width - 1]
    flags = ["--pcm-rate", rate, "--pcm-type", kind, "--pcm-channels", channels]
    words = [line.split()[-1] for line in kwscope("detect", tmp_path / "take.raw", *flags).stdout.splitlines()]
    assert words[0] == "yes"
    assert names(exchange(server, *utterance(pcm, layout, size=10001))) == words


@given(st.integers(1, 4), st.integers(1, 3), st.lists(st.integers(1, 40), min_size=1))
def test_chunks_may_end_anywhere(width, channels, sizes):
    frames = np.random.default_rng(0).uniform(-0.9, 0.9, (50, channels))
    data, chunk = pcm_of(frames, width), Chunk(rate=16000, width=width, channels=channels)
    audio, heard = ChunkedAudio(chunk), []
    while data:
        audio.begin(chunk)
        size = sizes[len(data) % len(sizes)]
        block, data = audio.block(data[:size]), data[size:]
        assert block.position == len(heard)
        heard.extend(block.samples)
    np.testing.assert_allclose(heard, frames.mean(axis=1), atol=max(2.0 ** (-8 * width), 1e-6))


@slow
def test_the_format_may_change_and_the_clock_goes_on(server, detected):
    fast = pcm_of(soxr.resample(SPEECH[:32000], 16000, 48000), 2)
    answers = exchange(server, START, *chunks(bytes(32000)), *chunks(fast, (48000, 2, 1)), AudioStop())
    assert names(answers) == ["yes"]
    assert answers[0].data["timestamp"] == pytest.approx(1000 + 1000 * detected[0]["time"], abs=60)


@slow
def test_info_is_what_home_assistant_sets_up_from(server):
    info = describe(server)
    [program] = info.wake
    assert (program.name, program.installed, info.asr, info.tts) == ("kwscope", True, [], [])
    assert sorted(model.name for model in program.models) == sorted(DEMO_WORDS)
    assert all(model.installed and model.phrase == model.description == model.name for model in program.models)


@slow
@pytest.mark.parametrize(("asked", "index"), [(None, 0), ("left", 4), ("Left", 4)])
def test_home_assistant_is_woken_in_the_chunk_that_fired(server, detected, asked, index):
    detection = wake_home_assistant(server, PCM, asked, first_timestamp=123_000)
    assert detection.name == (asked or "yes")
    assert detection.timestamp == 123_000 + round(1000 * detected[index]["time"]) - 10
    wait_until(lambda: not server.status()["streams"])


@slow
def test_names_choose_words_for_each_utterance_of_a_connection(server):
    first = [Detect(["go", "no"]), *utterance(PCM)]
    second = [Detect(["go"], context={"turn": 2}), *utterance(YES)]
    answers = exchange(server, *first, *second, Detect([]), *chunks(YES), AudioStop(), AudioStop())
    assert names(answers) == ["no", "go", "not-detected", "yes", "not-detected"]
    assert answers[2].data == {"context": {"turn": 2}}


@slow
def test_a_word_that_the_model_lacks_is_named_to_both_sides(server):
    for _ in range(2):
        answers = exchange(server, Detect(["ok_nabu", "yes"]), *utterance(YES))
        assert names(answers) == ["error", "yes"]
        assert "has no word 'ok_nabu'; ask for one of" in answers[0].data["text"]
    assert server.stderr().count("ok_nabu") == 1


@slow
def test_a_satellite_starts_afresh_with_no_stop_and_no_late_word(server, detected):
    almost = PCM[: 2 * round((detected[0]["time"] - 0.04) * 16000)]
    assert names(exchange(server, *utterance(almost))) == ["yes"]
    again = [Detect(), START, *chunks(almost), Describe(), Detect(), START, *chunks(bytes(32000)), AudioStop()]
    assert names(exchange(server, *again)) == ["info", "not-detected"]


@slow
def test_a_client_that_only_stops_sending_gets_its_last_word(server):
    with Wire(server) as wire:
        wire.send(START, *chunks(YES))
        wire.socket.shutdown(socket.SHUT_WR)
        assert names(iter(wire.read, None)) == ["yes"]


@slow
def test_the_dashboard_shows_the_stream(server):
    wait_until(lambda: not server.status()["streams"])
    with server.socket("/ws/events") as events, Wire(server) as wire:
        next(messages(events, "status"))
        wire.send(START, *chunks(YES))
        stream = next(messages(events, "waveform"))["stream"]
        detection = next(messages(events, "detection"))
        assert (detection["label"], detection["stream"], detection["stream_kind"]) == ("yes", stream, "client")


@slow
def test_an_open_stream_follows_the_model_and_its_thresholds(tmp_path):
    write_loudness_model(tmp_path / "bang.onnx", ["_silence_", "hush", "big_bang"])
    with serve_wyoming("--model", tmp_path, host="0.0.0.0") as server, Wire(server) as wire:
        wait_until(lambda: "warning: Wyoming has no token" in server.stderr())
        assert [model.phrase for model in describe(server).wake[0].models] == ["hush", "big bang"]
        wire.send(START, *chunks(to_int16(BURST).tobytes()))
        assert names([wire.read()]) == ["big_bang"]
        server.http.put("/api/model", json={"name": "commands.onnx"}).raise_for_status()
        wire.send(*chunks(YES), AudioStop())
        assert names([wire.read()]) == ["yes"]
        assert len(describe(server).wake[0].models) == 10
        server.http.patch("/api/settings", json={"threshold": 1}).raise_for_status()
        assert "yes" not in names(exchange(server, *utterance(YES)))


@slow
@pytest.mark.parametrize("engine", ["both", "board"])
def test_a_word_wakes_once_whichever_engines_hear_it(engine):
    with serve_wyoming("--board", "virtual", "--engine", engine) as server, Wire(server) as wire:
        wire.send(START)
        wait_until(lambda: server.status()["stream"])
        wire.send(*chunks(YES), AudioStop(), Ping())
        assert names([wire.read(), wire.read()]) == ["yes", "pong"]
        assert len(server.detections()) == (2 if engine == "both" else 1)


def line(kind="audio-chunk", **fields):
    return json.dumps({"type": kind, **fields}).encode() + b"\n"


FORMAT = {"rate": 16000, "width": 2, "channels": 1}
BAD_INPUT = {
    "a web page": (b"POST / HTTP/1.1\r\n\r\n", "no Wyoming event"),
    "an empty line": (b"\n", "no Wyoming event"),
    "a list": (b"[]\n", "no Wyoming event"),
    "no type": (b"{}\n", "type: Field required"),
    "no text": (b'{"type": "\xff"}\n', "no Wyoming event"),
    "half a letter": (line("ping", data={"text": "\ud800"}), "no Wyoming event"),
    "deep": (b'{"type": "ping", "data": ' + b"[" * 50000 + b"\n", "no Wyoming event"),
    "broken data": (line(data_length=2) + b"{,", "no Wyoming event"),
    "negative length": (line(payload_length=-1), "payload_length"),
    "endless header": (b" " * (limits.SMALL_BYTES + 10), f"limit of {limits.SMALL_BYTES}"),
    "long data": (line(data_length=10**12), f"limit of {limits.SMALL_BYTES}"),
    "long payload": (line(data=FORMAT, payload_length=limits.MAX_MESSAGE_BYTES + 1), "limit of 16777216"),
    "no rate": (line("audio-start"), "rate: Field required"),
    "rate": (line(data={**FORMAT, "rate": 0}), "rate: Input should be greater than or equal to 1000"),
    "width": (line(data={**FORMAT, "width": 8}), "width"),
    "channels": (line(data={**FORMAT, "channels": 65}), "channels"),
    "timestamp": (line(data={**FORMAT, "timestamp": float("nan")}), "timestamp"),
    "names": (line("detect", data={"names": "yes"}), "names"),
}


@slow
@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_is_told_why_and_closed(server, case):
    sent, reason = BAD_INPUT[case]
    with Wire(server) as wire:
        wire.send(START)
        wire.socket.sendall(sent)
        assert reason in wire.read().data["text"]
        wire.socket.shutdown(socket.SHUT_WR)
        assert wire.read() is None
    wait_until(lambda: not server.status()["streams"])


@slow
def test_the_largest_payload_is_taken_and_an_unknown_events_is_skipped(server):
    with Wire(server) as wire:
        wire.socket.sendall(line("news", payload_length=100_000) + bytes(100_000))
        wire.send(AudioChunk(48000, 4, 64, bytes(limits.MAX_MESSAGE_BYTES)), AudioStop())
        assert wire.read().type == "not-detected"


@slow
def test_streams_are_counted_with_the_websockets(small_server):
    wait_until(lambda: not small_server.status()["streams"])
    with small_server.socket("/ws/audio?rate=16000"), Wire(small_server) as second:
        second.send(START)
        wait_until(lambda: len(small_server.status()["streams"]) == 2)
        with Wire(small_server) as third, small_server.socket("/ws/audio?rate=16000") as fourth:
            third.send(Describe(), START)
            assert third.read().type == "info"
            assert "limit of 2 audio streams" in third.read().data["text"]
            assert "limit of 2 audio streams" in next(messages(fourth, "error"))["message"]
        second.send(START, AudioStop())
        assert second.read().type == "not-detected"
        assert names(exchange(small_server, *utterance(YES))) == ["yes"]


@slow
def test_one_connection_too_many_is_told_why(small_server):
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(small_server)) for _ in range(7)]
        assert "limit of 6 connections" in wires[-1].read().data["text"]
    wait_until(lambda: small_server.http.get("/api/status").is_success)


@slow
def test_a_stall_is_cut_off_but_a_muted_satellite_is_not(small_server):
    wait_until(lambda: not small_server.status()["streams"])
    with Wire(small_server) as muted, Wire(small_server) as idle, Wire(small_server) as cut:
        muted.send(START, Ping())
        assert muted.read().type == "pong"
        cut.socket.sendall(line(data=FORMAT, payload_length=100) + bytes(10))
        assert [wire.read().data["code"] for wire in (idle, cut)] == ["stalled", "stalled"]
        muted.send(*chunks(YES))
        assert names([muted.read()]) == ["yes"]


@slow
def test_a_client_that_reads_nothing_is_held_back_and_dropped(small_server):
    with Wire(small_server) as wire, pytest.raises(ConnectionError):
        for _ in range(2000):
            wire.send(Ping("x" * 100_000))
    assert describe(small_server).wake


@slow
def test_loopback_draws_no_warning_and_ctrl_c_does_not_wait_for_a_client():
    with contextlib.ExitStack() as outlasting, serve_wyoming() as server:
        wire = outlasting.enter_context(Wire(server))
        wire.send(START, *chunks(YES))
        assert names([wire.read()]) == ["yes"]
        assert "warning" not in server.stderr()


@pytest.mark.parametrize(
    "uri", ["", "10400", "tcp://127.0.0.1", "tcp://:1", "tcp://[::1:5", "tcp://a:99999", "stdio://"]
)
def test_a_wrong_address_is_refused(uri):
    with pytest.raises(KwscopeError, match="give tcp://HOST:PORT"):
        WyomingPort(uri)


def test_a_taken_port_names_the_flag():
    with socket.create_server(("127.0.0.1", 0)) as holder, pytest.raises(KwscopeError, match=r"in use.*--wyoming"):
        WyomingPort(f"tcp://127.0.0.1:{holder.getsockname()[1]}")


@slow
def test_a_plain_server_loads_nothing_for_wyoming_or_a_phone():
    code = "import sys, service.cli.main, service.server.app, service.server.hosting; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True).split()
    assert "fastapi" in loaded
    assert not {"wyoming", "segno", "cryptography", "psutil"} & set(loaded)
