"""Wyoming clients, on the package's own, that behave as Home Assistant and wyoming-satellite do."""

import asyncio
import contextlib
import re
import socket

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect, Detection

from tests.rigs.server import serve

PATIENCE = 60
MONO = (16000, 2, 1)


@contextlib.contextmanager
def serve_wyoming(*arguments, host="127.0.0.1", **options):
    with serve("--source", "none", "--wyoming", f"tcp://{host}:0", *arguments, **options) as server:
        server.wyoming_port = int(re.fullmatch(r"Wyoming is at tcp://.*:(\d+)\n", server.process.stdout.readline())[1])
        server.wyoming = f"tcp://127.0.0.1:{server.wyoming_port}"
        yield server


def chunks(pcm, layout=MONO, size=2048):
    return [AudioChunk(*layout, pcm[start : start + size]) for start in range(0, len(pcm), size)]


def utterance(pcm, layout=MONO, size=2048):
    return [AudioStart(*layout), *chunks(pcm, layout, size), AudioStop()]


def exchange(server, *events):
    """All that the package's client is answered. Events are handled in order, so a pong marks the end."""

    async def talk():
        async with asyncio.timeout(PATIENCE), AsyncClient.from_uri(server.wyoming) as client:
            for event in (*events, Ping("the end")):
                await client.write_event(event.event())
            answers = []
            while (answer := await client.read_event()).data.get("text") != "the end":
                answers.append(answer)
            return answers

    return asyncio.run(talk())


def describe(server):
    [answer] = exchange(server, Describe())
    return Info.from_event(answer)


def wake_home_assistant(server, pcm, wake_word_id, first_timestamp=0):
    """It sends 10 ms at a time while it reads, takes the first detection of its word, and leaves with no audio-stop."""

    async def send(client):
        for index, chunk in enumerate(chunks(pcm, size=320)):
            chunk.timestamp = first_timestamp + 10 * index
            await client.write_event(chunk.event())
            await asyncio.sleep(0)

    async def talk():
        async with asyncio.timeout(PATIENCE), AsyncClient.from_uri(server.wyoming) as client:
            await client.write_event(Detect(names=[wake_word_id] if wake_word_id else None).event())
            await client.write_event(AudioStart(*MONO).event())
            sending = asyncio.create_task(send(client))
            try:
                while event := await client.read_event():
                    if Detection.is_type(event.type) and wake_word_id in (None, event.data["name"]):
                        return Detection.from_event(event)
            finally:
                sending.cancel()

    return asyncio.run(talk())


class Wire:
    """A connection that a test steers step by step, and may send any bytes on."""

    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.wyoming_port), PATIENCE)
        self._file = self.socket.makefile("rwb")

    def send(self, *events):
        for event in events:
            write_event(event.event(), self._file)

    def read(self):
        return read_event(self._file)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._file.close()
        self.socket.close()
