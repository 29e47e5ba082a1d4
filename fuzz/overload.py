"""Go past each limit at its real size, on a server and on commands whose address space is capped.

    python -m fuzz.overload

It prints each refusal and how long it took, then what floods cost a bystander. The exit status is not 0 if an input
is not refused in the expected words, or if the server does not survive. It needs Linux and the `tflite` extra.
"""

import contextlib
import io
import json
import multiprocessing
import re
import resource
import select
import statistics
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from frontend_dsp.arrays import to_int16
from service.audio.files import encode_wav, read_audio
from service.locations import SHIPPED_MODEL
from service.server import limits
from tests.rigs.command import kwscope_process
from tests.rigs.home_assistant import Wire, serve_wyoming
from tests.rigs.memory import understated_zip
from tests.rigs.raw_client import (
    PING,
    frame_head,
    handshake,
    raw_connection,
    raw_websocket,
    read_until,
    request_head,
)
from tests.rigs.server import DEMO, Server, wait_until

CAP = (2 * 2**30,) * 2
AUDIO = "/ws/audio?rate=16000"
WIDE_AUDIO = "/ws/audio?rate=48000&channels=8"
"""What a client sent before it left is still heard, and at 16 kHz that would be hours."""
SAMPLE = "/api/samples?label=yes"
FLOODS = {
    "no flood": b"",
    "1-byte messages": frame_head(1) + b"\0",
    "pings": frame_head(0, PING),
    "1 MB messages": frame_head(1_000_000) + bytes(1_000_000),
}
Trial = tuple[str, Callable[[], str]]
"""The words that the refusal must hold, and what brings it."""


def crowd(server: Server, count: int, opening: bytes, rest: bytes, wanted: bytes) -> str:
    """Clients that each send `opening` and `rest` and stay. Gives what the last one is told."""
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            client = stack.enter_context(raw_connection(server, opening))
            if rest and b"websocket" in opening:
                read_until(client, b"\r\n\r\n")
            client.sendall(rest)
        answer = read_until(client, wanted)
    return answer[answer.index(wanted) :].decode(errors="ignore")


def wyoming_head(size: int) -> bytes:
    data = {"rate": 16000, "width": 2, "channels": 1}
    return json.dumps({"type": "audio-chunk", "data": data, "payload_length": size}).encode() + b"\n"


def wyoming_refusal(server: Server, count: int, sent: bytes) -> str:
    """Of clients that each send that and stay, what the one too many is told."""
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Wire(server)) for _ in range(count)]
        for client in clients:
            client.socket.sendall(sent)
        [told, *_], _, _ = select.select([client.socket for client in clients], [], [], 20)
        return next(client for client in clients if client.socket is told).read().data["text"]


def overfill_recording(server: Server) -> str:
    with server.socket(AUDIO) as audio:
        for _ in range(25):
            audio.send(bytes(1_000_000))
        return wait_until(lambda: server.status()["recording"]["message"], 120)


def server_trials(server: Server) -> Iterator[Trial]:
    def past(wanted: str, count: int, opening: bytes, rest: bytes = b"") -> Trial:
        return wanted, partial(crowd, server, count, opening, rest, wanted.encode())

    def post(path: str, body: bytes) -> Callable[[], str]:
        return lambda: server.http.post(path, content=body, timeout=120).text

    most = limits.MAX_MESSAGE_BYTES
    yield past("exceeds limit", 1, handshake(AUDIO), frame_head(most + 1) + bytes(most))
    yield past("256 MB of large messages", 16, handshake(WIDE_AUDIO), frame_head(most) + bytes(most - 1))
    yield past("256 MB of large messages", 16, handshake(WIDE_AUDIO), frame_head(most) + bytes(most))
    yield past("1000 pings", 1, handshake(AUDIO), frame_head(0, PING) * 2000)
    yield past("limit of 500 audio streams", 501, handshake(AUDIO))
    yield past("limit of 100 dashboards", 101, handshake("/ws/events"))
    yield past("limit of 800 connections", 801, b"GET /")
    yield past("limit of 800 connections", 801, request_head("/api/settings", 10, "PATCH"))
    yield past("limit of 64 MB", 1, request_head(SAMPLE, 10**10))
    yield past("limit of 4 MB", 1, request_head("/api/settings", 10**10, "PATCH"))
    yield past("256 MB of uploads", 5, request_head(SAMPLE, 64_000_000), bytes(60_000_000))
    yield "exceeds the limit of 16777216", partial(wyoming_refusal, server, 1, wyoming_head(most + 1))
    yield "a header exceeds", partial(wyoming_refusal, server, 1, b"{" * (2 * limits.SMALL_BYTES))
    yield "limit of 500 audio streams", partial(wyoming_refusal, server, 501, wyoming_head(0))
    yield "limit of 800 connections", partial(wyoming_refusal, server, 801, b"{")
    yield "limit of 24 hours", post("/api/replays/file", silent_flac(1000, 90_000))
    yield "limit of 20 MB", partial(overfill_recording, server)
    yield "limit of 600 s", post(SAMPLE, silent_flac(384_000, 610))
    yield "Hz is outside", post(SAMPLE, encode_wav(np.zeros(9, np.float32), 1))
    yield "limit of 500,000 files", post("/api/samples/import", b"PK\x01\x02" * 500_001)
    yield "200 times its own size", post("/api/samples/import", zip_of_zeros(300))
    yield "unpack the zip", post("/api/samples/import", understated_zip("yes/a.wav", zipfile.ZIP_BZIP2))


def command_trials(folder: Path) -> Iterator[Trial]:
    def refusal(*arguments: object) -> Callable[[], str]:
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, CAP)
        return lambda: kwscope_process(*arguments, status=2, preexec_fn=cap).stderr

    def file(name: str, content: bytes) -> Path:
        (folder / name).write_bytes(content)
        return folder / name

    with (huge := folder / "huge").open("wb") as sparse:
        sparse.truncate(10**10)
    config = file("config.json", b'{"frame_size": 400, "frame_step": 160, "n_mels": 20}')
    table = {"frame_size": 400, "frame_step": 160, "n_mels": 20, "mel_filterbanks_file": str(huge)}
    yield "500 MB limit for a model", refusal("detect", DEMO, "--model", huge)
    yield "16 MB limit for a config", refusal("config", "show", huge)
    yield "16 MB limit for a mel", refusal("config", "show", file("table.json", json.dumps(table).encode()))
    yield "2 to 16384", refusal("config", "show", file("frame.json", b'{"frame_size": 1e9}'))
    yield "16 MB limit for a dump", refusal("parity", "--audio", DEMO, "--features", huge)
    yield "500,000 lines", refusal("parity", "--audio", DEMO, "--features", file("rows.txt", b"1\n" * 7_000_000))
    labels = ("--config", config, "--labels", huge)
    yield "1 MB limit", refusal("model", "import", SHIPPED_MODEL, *labels, "-o", folder / "out.onnx")
    long = file("long.flac", silent_flac(1000, 36_000))
    yield "to hold at once", refusal("features", long, "--config", config, "-o", folder / "out.npy")


def silent_flac(rate: int, seconds: int) -> bytes:
    with soundfile.SoundFile(buffer := io.BytesIO(), "w", rate, 1, format="FLAC") as file:
        for _ in range(seconds // 10):
            file.write(np.zeros(10 * rate, np.int16))
    return buffer.getvalue()


def zip_of_zeros(megabytes: int) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(megabytes):
            archive.writestr(f"yes/{number}.wav", bytes(1_000_000))
    return buffer.getvalue()


def flood(server: Server, message: bytes) -> None:
    """A client that is cut off comes back at once."""
    burst = message * (1 + 100_000 // max(1, len(message)))
    while burst:
        with raw_websocket(server, AUDIO) as client, contextlib.suppress(ConnectionError):
            client.settimeout(None)
            while True:
                client.sendall(burst)


def flood_wyoming(server: Server) -> None:
    with Wire(server) as client:
        client.socket.settimeout(None)
        while True:
            client.socket.sendall((wyoming_head(2) + bytes(2)) * 1000)


def bystander_ms(server: Server) -> list[float]:
    """From sending two seconds that hold a word, at once, to its detection."""
    word, waits = to_int16(read_audio(DEMO, 16000)[:32000]).tobytes(), []
    with server.socket(AUDIO) as audio:
        for _ in range(30):
            time.sleep(0.1)
            started = time.perf_counter()
            audio.send(word)
            assert json.loads(audio.recv(30))["label"] == "yes"
            waits.append(1000 * (time.perf_counter() - started))
    return waits


def run(wanted: str, attempt: Callable[[], str]) -> None:
    started, answer = time.monotonic(), " ".join(attempt().split())
    print(f"{time.monotonic() - started:5.1f} s  {answer[-150:]}", flush=True)
    assert wanted in answer, wanted


def main() -> None:
    for name in ("ONNX", "TensorFlow Lite"):
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            model = SHIPPED_MODEL if name == "ONNX" else Path(folder, "model.tflite")
            if model != SHIPPED_MODEL:
                kwscope_process("model", "export", "commands-int8", "--format", "tflite", "-o", model)
            overload_server(model)
    with tempfile.TemporaryDirectory() as folder:
        for trial in command_trials(Path(folder)):
            run(*trial)


def overload_server(model: Path) -> None:
    with serve_wyoming("--model", model, "--record", "--record-limit", "20") as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, CAP)
        for trial in server_trials(server):
            run(*trial)
            wait_until(lambda: server.http.get("/api/status").json().get("streams") == [], 120)
        floods = {name: partial(flood, server, message) for name, message in FLOODS.items()}
        for name, target in {**floods, "1-sample Wyoming chunks": partial(flood_wyoming, server)}.items():
            flooder = multiprocessing.get_context("fork").Process(target=target, daemon=True)
            flooder.start()
            waits = bystander_ms(server)
            flooder.kill()
            print(f"{name}: a bystander waits {statistics.median(waits):.0f} ms, at most {max(waits):.0f}", flush=True)
        peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc", str(server.process.pid), "status").read_text())
        print(f"the server's memory peaked at {int(peak[1]) * 1024 / 1e6:.0f} MB" if peak else "")


if __name__ == "__main__":
    main()
