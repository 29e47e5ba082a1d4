"""One client's conversation: describe, detect, audio, and the answers."""

import asyncio
import functools
import io
import logging
from collections import Counter
from typing import Any

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Eventable, write_event
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from service import __version__
from service.live.hub import Message
from service.live.workbench import Workbench
from service.models.keyword_model import KeywordModel
from service.server import limits
from service.server.flow import Pace
from service.server.home_assistant.audio import Chunk
from service.server.home_assistant.client_stream import ClientStream
from service.server.home_assistant.reading import EventReader, Fields, Head, Refusal
from service.server.limits import AUDIO_STREAMS
from service.wording import as_text

logger = logging.getLogger(__name__)
_MOST_WARNINGS = 20


class _Wanted(Fields):
    names: list[str] | None = None
    context: dict[str, Any] | None = None


class _Text(Fields):
    text: str | None = None


class Session:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, workbench: Workbench, taken: Counter[str]
    ) -> None:
        """`taken` counts the server's open streams."""
        self._events = EventReader(reader)
        self._writer = writer
        self._workbench = workbench
        self._taken = taken
        self._names: dict[str, str] = {}
        """The wanted words, each in the client's spelling. With none, all are wanted."""
        self._context: dict[str, Any] | None = None
        self._stream: ClientStream | None = None
        self._has_detected = False

    async def run(self) -> None:
        """Until the client has no more to say. Raises `Refusal`, or `OSError` if it has gone or reads nothing."""
        pace = Pace()
        try:
            while True:
                await asyncio.sleep(pace.delay())  # Even with no delay, the others get their turn.
                # A muted satellite keeps its stream open, and sends nothing.
                await self._answer(await self._events.next(may_rest=self._stream is not None))
                await self._wait_until_read()
        except EOFError:
            if self._stream:
                await self._stream.finish()
        finally:
            self._leave_stream()

    async def _answer(self, head: Head) -> None:
        """The protocol has servers ignore the events that they do not know."""
        if AudioChunk.is_type(head.type):
            await self._hear(Chunk.of(head))
        elif AudioStart.is_type(head.type):
            await self._start(Chunk.of(head))
        elif AudioStop.is_type(head.type):
            await self._stop()
        elif Detect.is_type(head.type):
            self._choose(_Wanted.of(head))
        elif Describe.is_type(head.type):
            self._send(_info(self._workbench.model))
        elif Ping.is_type(head.type):
            self._send(Pong(_Text.of(head).text))

    def _choose(self, wanted: _Wanted) -> None:
        self._names, self._context = {_spoken(name).casefold(): name for name in wanted.names or ()}, wanted.context
        model = self._workbench.model
        known = {_spoken(word).casefold() for word in model.spec.keywords}
        # The stream goes on, since the word may yet be taught, or its model chosen.
        if missing := [name for key, name in self._names.items() if key not in known]:
            words = ", ".join(model.spec.keywords)
            text = f"{model.name} has no word {missing[0][:80]!r}; ask for one of {words}, or run another model"
            text = as_text(text)
            _warn_once(text)
            self._send(Error(text, "unknown-name"))

    async def _start(self, first: Chunk) -> ClientStream:
        # A satellite starts afresh after each command with no audio-stop. A late word would wake it again.
        if earlier := self._stream:
            earlier.abandon()
            await earlier.finish()
            self._leave_stream()
        if self._taken[AUDIO_STREAMS] >= (most := limits.MAX_AUDIO_STREAMS):
            raise Refusal(f"the server has its limit of {most} {AUDIO_STREAMS}; close some, and try again", "busy")
        self._stream, self._has_detected = ClientStream(self._workbench, first, self._announce), False
        self._taken[AUDIO_STREAMS] += 1
        return self._stream

    async def _hear(self, chunk: Chunk) -> None:
        stream = self._stream or await self._start(chunk)
        stream.audio.begin(chunk)
        async for piece in self._events.payload(chunk.piece_bytes):
            await stream.hear(piece)
            await self._wait_until_read()

    async def _stop(self) -> None:
        if self._stream:
            await self._stream.finish()
            self._leave_stream()
        if not self._has_detected:
            self._send(NotDetected(self._context))
        self._has_detected = False

    def _leave_stream(self) -> None:
        if self._stream:
            self._stream.abandon()
            self._stream = None
            self._taken[AUDIO_STREAMS] -= 1

    def _announce(self, detection: Message) -> None:
        assert self._stream
        label = detection["label"]
        # Home Assistant skips a detection that is not spelt as it asked.
        name = self._names.get(_spoken(label).casefold()) if self._names else label
        if name is None or self._is_second_opinion(detection):
            return
        self._has_detected = True
        self._send(Detection(name, self._stream.audio.timestamp_at(detection["time"]), context=self._context))

    def _is_second_opinion(self, detection: Message) -> bool:
        """While both engines hear a stream, a word must still wake its client only once."""
        board = self._workbench.status().board if detection["engine"] == "board" else None
        return board is not None and board.engine == "both"

    def _send(self, answer: Eventable) -> None:
        if not self._writer.is_closing():
            self._writer.write(encoded(answer))

    async def _wait_until_read(self) -> None:
        """A client that leaves its answers unread is not listened to."""
        async with asyncio.timeout(limits.STALL_SECONDS):
            await self._writer.drain()


def encoded(answer: Eventable) -> bytes:
    write_event(answer.event(), buffer := io.BytesIO())
    return buffer.getvalue()


def _info(model: KeywordModel) -> Info:
    maker = Attribution(name="kwscope", url="")
    words = [
        WakeModel(
            name=word,
            description=_spoken(word),
            phrase=_spoken(word),
            attribution=maker,
            installed=True,
            version=None,
            languages=[],
        )
        for word in model.spec.keywords
    ]
    description = as_text(f"The keywords of {model.name}")
    program = WakeProgram(
        name="kwscope", description=description, attribution=maker, installed=True, version=__version__, models=words
    )
    return Info(wake=[program])


def _spoken(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


@functools.lru_cache(_MOST_WARNINGS)
def _warn_once(text: str) -> None:
    """Home Assistant ignores an error, and asks again for each command."""
    if _warn_once.cache_info().currsize < _MOST_WARNINGS:
        logger.warning("a Wyoming client asked in vain: %s", text)
