"""Websocket streams in real time, and how long their detections take to come back.

The load generator is one thread with raw sockets and frames that it made beforehand, so that it leaves the cores to the
server. Each stream starts at a moment of its own, and so its blocks and its words do not come with the others'.
"""

import asyncio
import contextlib
import json
import math
import multiprocessing
import selectors
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from websockets.asyncio.server import ServerConnection
from websockets.asyncio.server import serve as serve_websockets
from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side

from benchmarks.speed.peers import RATE, speech
from frontend_dsp import resample
from frontend_dsp.arrays import to_int16
from service.detection.listener import detect
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.raw_client import handshake
from tests.rigs.server import serve

_DASHBOARDS = 10
_LATENCY_STREAMS = 16
_ECHO_STREAMS = 2
_SPREAD_SECONDS = 2.0
_PING_SECONDS = 0.01
_LAST_WORDS_SECONDS = 2.0
_END = Frame(Opcode.TEXT, b'{"type": "end"}').serialize(mask=True)
_PING = Frame(Opcode.PING, b"").serialize(mask=True)


class _Client:
    """Sends a frame every `period` from `start` on, and notes when each went and when each answer came."""

    def __init__(self, port: int, path: str, frames: list[bytes], period: float, start: float) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(handshake(path))
        with self.socket.makefile("rb", buffering=0) as head:
            while head.readline().strip():
                pass
        self.frames, self.due = frames, start + period * np.arange(len(frames))
        self.sent: list[float] = []
        self.reads: list[tuple[float, bytes]] = []

    def answers(self, kind: Opcode) -> Iterator[tuple[float, bytes]]:
        parser = Protocol(Side.CLIENT)
        for arrived, data in self.reads:
            parser.receive_data(data)
            yield from ((arrived, frame.data) for frame in parser.events_received() if frame.opcode is kind)

    def detections(self) -> list[tuple[float, dict[str, Any]]]:
        texts = self.answers(Opcode.TEXT)
        return [(arrived, json.loads(text)) for arrived, text in texts if b'"type":"detection"' in text]

    def round_trips(self, kind: Opcode) -> list[float]:
        return [arrived - sent for sent, (arrived, _) in zip(self.sent, self.answers(kind), strict=False)]


def _play(clients: list[_Client]) -> list[float]:
    """Run them all to their end. Returns how late each frame was sent."""
    plan = sorted((due, number) for number, client in enumerate(clients) for due in client.due.tolist())
    lateness = []
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, client)

        def read_until(deadline: float) -> None:
            while True:
                for key, _ in selector.select(deadline - time.perf_counter()):
                    if data := key.data.socket.recv(1 << 16):
                        key.data.reads.append((time.perf_counter(), data))
                    else:
                        selector.unregister(key.fileobj)
                if time.perf_counter() >= deadline:
                    return

        began = time.perf_counter() + 1
        for due, number in plan:
            client = clients[number]
            read_until(began + due)
            client.sent.append(time.perf_counter())
            client.socket.sendall(client.frames[len(client.sent) - 1])
            lateness.append(client.sent[-1] - began - due)
        read_until(time.perf_counter() + _LAST_WORDS_SECONDS)
    for client in clients:
        client.socket.close()
    return lateness


@dataclass
class _Speech:
    rate: int
    block_seconds: float
    frames: list[bytes]
    expected: list[dict[str, Any]]

    @classmethod
    def of(cls, rate: int, block_ms: int, seconds: int) -> "_Speech":
        pcm = to_int16(resample(speech(seconds), RATE, rate))
        blocks = pcm.reshape(-1, block_ms * rate // 1000)
        offline = detect(load_model(SHIPPED_MODEL), [pcm.astype(np.float32) / 32768], rate)
        frames = [Frame(Opcode.BINARY, block.tobytes()).serialize(mask=True) for block in blocks]
        return cls(rate, block_ms / 1000, frames, [event.to_json() for event in offline])

    def speakers(self, port: int, count: int) -> list[_Client]:
        starts = np.random.default_rng(count).uniform(0, _SPREAD_SECONDS, count)
        path = f"/ws/audio?rate={self.rate}"
        return [_Client(port, path, [*self.frames, _END], self.block_seconds, start) for start in starts]

    def latencies(self, speakers: list[_Client]) -> list[float]:
        """From sending the block that holds a window's last sample to receiving its detection."""
        return [
            arrived - speaker.sent[block]
            for speaker in speakers
            for arrived, event in speaker.detections()
            if (block := math.ceil(round(event["time"] / self.block_seconds, 3)) - 1) < len(self.frames) - 1
        ]

    def agreement(self, speakers: list[_Client]) -> str:
        def same(*keys: str) -> int:
            expected = [[event[key] for key in keys] for event in self.expected]
            return sum([[event[key] for key in keys] for _, event in one.detections()] == expected for one in speakers)

        return (
            f"{same('label', 'time')} of {len(speakers)} streams got the words and times of `detect`, "
            f"{same('label', 'time', 'score')} also its scores"
        )


def _spread(seconds: list[float]) -> str:
    middle, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {middle:.2f} ms, p99 {p99:.2f}, worst {worst:.1f}, of {len(seconds)}"


def _echo(listener: socket.socket) -> None:
    async def answer(client: ServerConnection) -> None:
        async for message in client:
            if isinstance(message, str):
                return
            await client.send(message)

    async def run() -> None:
        async with serve_websockets(answer, sock=listener, compression=None, ping_interval=None) as server:
            await server.serve_forever()

    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    asyncio.run(run())


@contextlib.contextmanager
def _echo_port() -> Iterator[int]:
    """Of a process that is the `websockets` package's server and nothing else."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_echo, args=(listener,))
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def latency(seconds: int) -> None:
    print(f"{_LATENCY_STREAMS} streams and a dashboard, while the same blocks go to a bare echo")
    with serve("--source", "none") as server, _echo_port() as echo_port:
        for rate in (RATE, 48000):
            for block_ms in (10, 20, 40):
                spoken = _Speech.of(rate, block_ms, seconds)
                speakers = spoken.speakers(server.port, _LATENCY_STREAMS)
                echoed = spoken.speakers(echo_port, _ECHO_STREAMS)
                _play([*speakers, *echoed, _Client(server.port, "/ws/events", [], 0, 0)])
                ours = spoken.latencies(speakers)
                bare = [trip for client in echoed for trip in client.round_trips(Opcode.BINARY)]
                print(
                    f"{rate} Hz in {block_ms} ms blocks: {spoken.agreement(speakers)}\n"
                    f"  detections  {_spread(ours)}\n"
                    f"  bare echo   {_spread(bare)}\n"
                    f"  p99 is {(np.percentile(ours, 99) - np.percentile(bare, 99)) * 1000:.2f} ms above the echo's",
                    flush=True,
                )


def streams(counts: list[int], seconds: int) -> None:
    spoken = _Speech.of(RATE, 40, seconds)
    for count in counts:
        with serve("--source", "none") as server:
            speakers = spoken.speakers(server.port, count)
            dashboards = [_Client(server.port, "/ws/events", [], 0, 0) for _ in range(_DASHBOARDS - 1)]
            # The event loop itself answers a ping, so the wait for a pong is as long as the loop was held up.
            pings = [_PING] * round((seconds + _SPREAD_SECONDS) / _PING_SECONDS)
            dashboards.append(_Client(server.port, "/ws/events", pings, _PING_SECONDS, 0))
            processes = psutil.Process(server.process.pid), psutil.Process()
            before = [sum(process.cpu_times()[:2]) for process in processes]
            lateness = _play(speakers + dashboards)
            served, generated = (sum(one.cpu_times()[:2]) - used for one, used in zip(processes, before, strict=True))
            memory = processes[0].memory_info().rss
        heard = sum(len(speaker.detections()) for speaker in speakers)
        print(
            f"{count} streams, {_DASHBOARDS} dashboards: {spoken.agreement(speakers)}; "
            f"dashboards missed {sum(heard - len(one.detections()) for one in dashboards)}\n"
            f"  detections  {_spread(spoken.latencies(speakers))}\n"
            f"  pongs       {_spread(dashboards[-1].round_trips(Opcode.PONG))}\n"
            f"  sent late   {_spread(lateness)}\n"
            f"  server {served / seconds:.0%} of a core, {served / (count * len(spoken.frames)) * 1e6:.0f} us a block, "
            f"{memory / 1e6:.0f} MB afterwards; load generator {generated / seconds:.0%}",
            flush=True,
        )
