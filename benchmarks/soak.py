"""A long day at a booth, faster than real time: does the server stay the same size, and its clock exact?

    python -m benchmarks.soak [--hours H] [--rounds N]

One websocket carries the demo recording on a loop for the whole run, at a rate that needs resampling. In each round,
while it does, a microphone and a board are unplugged and plugged in, a tab stalls, and clients are cut in mid-message;
a Wyoming client is served, and the last minutes are replayed. Then the model is switched, between ONNX and TensorFlow
Lite. The server records all the while. The exit status is 1 if anything grew, if one detection was missing or at the
wrong time, or if the recording is not whole. It needs Linux, PulseAudio, the `tflite` extra and 1.5 GB of disk.
"""

import argparse
import contextlib
import json
import math
import re
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from websockets.sync.client import ClientConnection

from frontend_dsp.arrays import fit_length, to_int16
from service.audio.files import read_audio
from service.locations import SHIPPED_MODEL
from service.measure.replay.recording import open_run
from service.measure.replay.run_format import side_path
from tests.rigs.board import Pty, toy_board
from tests.rigs.command import kwscope_process
from tests.rigs.home_assistant import Wire, exchange, serve_wyoming, utterance
from tests.rigs.raw_client import cut, frame_head, handshake, raw_connection, raw_websocket, request_head
from tests.rigs.server import DEMO, DEMO_WORDS, Server, messages, wait_until
from tests.rigs.sound_server import SoundServer, sound_server

RATE = 22050
# A whole number of hops, so that a new model's windows end where the old one's did.
PIECE_SECONDS = 0.4
MODELS = ("first.onnx", "second.tflite")
PATIENCE_SECONDS = 120


class Size(NamedTuple):
    megabytes: float
    threads: float
    handles: float


# Starlette's pool of threads grows and shrinks by itself.
MOST_GROWTH = Size(megabytes=10, threads=1, handles=0)


class Talker:
    """The long stream. Every lap must give the detections of its model's first lap, a whole number of laps later."""

    def __init__(self, socket: ClientConnection) -> None:
        audio, piece = read_audio(DEMO, RATE), round(PIECE_SECONDS * RATE)
        count = math.ceil((len(audio) + 2 * RATE) / piece)
        self._pieces = [samples.tobytes() for samples in np.split(to_int16(fit_length(audio, count * piece)), count)]
        self._socket = socket
        self.lap_seconds = count * PIECE_SECONDS
        self.laps = 0
        self.heard: list[dict[str, Any]] = []

    def play(self, laps: int) -> None:
        for _ in range(laps):
            for piece in self._pieces:
                self._socket.send(piece)
        self.laps += laps
        with contextlib.suppress(TimeoutError):
            while len(self.heard) < self.laps * len(DEMO_WORDS):
                self.heard.append(json.loads(self._socket.recv(PATIENCE_SECONDS)))

    @property
    def is_word_for_word(self) -> bool:
        return [event.get("label") for event in self.heard] == DEMO_WORDS * self.laps

    def clock_error_ms(self, rounds: int) -> float:
        times = np.reshape([event["time"] for event in self.heard], (self.laps, -1))
        by_round = np.split(times - self.lap_seconds * np.arange(self.laps)[:, None], rounds)
        errors = [np.abs(laps - by_round[number % len(MODELS)][0]).max() for number, laps in enumerate(by_round)]
        return round(1000 * float(max(errors)), 3)


class Board:
    """Firmware on a pty, behind a name that goes when it is unplugged."""

    def __init__(self, name: Path) -> None:
        self.name = name
        self.plug_in()

    def plug_in(self) -> None:
        self._pty = Pty()
        self._pty.attach(toy_board(microphone=read_audio(DEMO, 16000)))
        self.name.symlink_to(self._pty.port)

    def unplug(self) -> None:
        if self.name.is_symlink():
            self.name.unlink()
            self._pty.close()


def replug(server: Server, source: str, device: Board | SoundServer) -> None:
    def wait_for_audio() -> None:
        with server.socket("/ws/events") as tab:
            next(meter for meter in messages(tab, "meter", PATIENCE_SECONDS) if meter["stream"] == stream)

    stream = server.http.put("/api/source", json={"source": source}).raise_for_status().json()["stream"]
    wait_for_audio()
    device.unplug()
    wait_until(lambda: server.status()["source"]["state"] == "reconnecting", PATIENCE_SECONDS)
    device.plug_in()
    wait_for_audio()


def cut_clients(server: Server) -> None:
    path = "/ws/audio?rate=48000"
    for sent in (3, 5000, 4_000_000):
        client = raw_websocket(server, path)
        client.sendall(frame_head(9600) + bytes(9600) + (frame_head(8_000_000) + bytes(sent))[:sent])
        cut(client)
    cut(raw_connection(server, handshake(path)))
    cut(raw_connection(server, request_head("/api/samples?label=yes", 8_000_000) + bytes(4_000_000)))


def serve_home_assistant(server: Server) -> None:
    answers = exchange(server, *utterance(to_int16(read_audio(DEMO, 16000)).tobytes()))
    if [answer.data.get("name") for answer in answers] != DEMO_WORDS:
        sys.exit(f"FAILED: the Wyoming client got {answers}")
    with Wire(server) as wire:
        wire.send(*utterance(bytes(8000))[:-1])
        wire.socket.sendall(b'{"type": "audio-ch')


def check_recording(server: Server) -> None:
    server.http.delete("/api/runs/recording").raise_for_status()
    [path] = (server.data / "runs").glob("*.wav")
    run = open_run(lambda share, work: None, path, side_path(path), path.name)
    print(f"recorded {run.seconds / 3600:.2f} h, with {len(run.log.engines['host'].detections)} detections")
    if run.log.warnings or "from a page" not in server.status()["recording"]["message"]:
        sys.exit(f"FAILED: {run.log.warnings}, {server.status()['recording']}")


def size_of(server: Server) -> Size:
    process = Path("/proc", str(server.process.pid))
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    return Size(round(int(status["VmRSS"]) * 1024 / 1e6, 1), int(status["Threads"]), len(list(process.glob("fd/*"))))


def run_round(server: Server, talker: Talker, laps: int, board: Board, microphone: SoundServer) -> None:
    stalled_tab = raw_websocket(server, "/ws/events", receive_buffer=1024)
    # With no source the long stream is the shown one, which is recorded and which the board joins. That starts its
    # detection afresh, so it is done between laps.
    with ThreadPoolExecutor(1) as pool:
        server.http.put("/api/source", json={"source": "board"}).raise_for_status()
        playing = pool.submit(talker.play, laps // 2)
        replug(server, "board", board)
        replug(server, "mic:pulse", microphone)
        cut_clients(server)
        playing.result()
        server.http.put("/api/source", json={"source": "none"}).raise_for_status()
        playing = pool.submit(talker.play, laps - laps // 2)
        serve_home_assistant(server)
        playing.result()
    cut(stalled_tab)
    server.http.post("/api/replays", json={}).raise_for_status()
    # Between laps, since a new model starts with an empty window and would miss a word that is under way.
    other = next(name for name in MODELS if name != server.status()["model"]["name"])
    server.http.put("/api/model", json={"name": other}).raise_for_status()
    wait_until(lambda: len(server.status()["streams"]) == 1, PATIENCE_SECONDS)


def soak(hours: float, rounds: int) -> tuple[Talker, list[Size]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copy(SHIPPED_MODEL, folder / MODELS[0])
        kwscope_process("model", "export", "commands-int8", "--format", "tflite", "-o", folder / MODELS[1])
        microphone, board = stack.enter_context(sound_server()), Board(folder / "board")
        stack.callback(board.unplug)
        options = ("--model", folder / MODELS[0], "--board", board.name, "--engine", "host")
        server = stack.enter_context(serve_wyoming(*options, "--record", "--record-limit", "4000", env=microphone.env))
        stack.enter_context(raw_websocket(server, "/ws/events", receive_buffer=1024))  # A tab that never wakes.
        talker, sizes = (
            Talker(stack.enter_context(server.socket(f"/ws/audio?rate={RATE}", ping_interval=None))),
            [],
        )
        for _ in range(rounds):
            run_round(server, talker, math.ceil(hours * 3600 / rounds / talker.lap_seconds), board, microphone)
            sizes.append(size_of(server))
            print(f"{talker.laps * talker.lap_seconds / 3600:5.2f} h  {sizes[-1]}", flush=True)
            if not talker.is_word_for_word:
                sys.exit(f"FAILED: the {len(talker.heard)} detections are not the words of {talker.laps} laps")
        check_recording(server)
        return talker, sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=20, help="at least 4")
    arguments = parser.parse_args()
    if arguments.rounds < 4 or arguments.hours <= 0:
        parser.error("give at least 4 rounds, and more than 0 hours")
    started = time.monotonic()
    talker, sizes = soak(arguments.hours, arguments.rounds)
    seconds, quarter = time.monotonic() - started, len(sizes) // 4
    # The first quarter fills the history and the allocators' pools.
    early, late = (
        Size(*map(statistics.median, zip(*part, strict=True)))
        for part in (sizes[quarter : 2 * quarter], sizes[-quarter:])
    )
    print(
        f"{talker.laps * talker.lap_seconds / 3600:.2f} h of audio in {seconds:.0f} s, {len(talker.heard)} detections"
    )
    print(f"largest error of the clock: {(clock_error := talker.clock_error_ms(arguments.rounds))} ms")
    failures = ["the clock"] if clock_error else []
    for name, before, after, most in zip(Size._fields, early, late, MOST_GROWTH, strict=True):
        print(f"{name}: {before:g} in the second quarter, {after:g} in the last")
        failures += [name] if after > before + most else []
    if failures:
        sys.exit(f"FAILED: {', '.join(failures)}")


if __name__ == "__main__":
    main()
