"""A stream of the workbench, as a session on the event loop uses it."""

import asyncio
from collections.abc import Callable

from service.live.hub import Message, call_on
from service.live.workbench import Workbench
from service.server.flow import PatientSender
from service.server.home_assistant.audio import Chunk, ChunkedAudio
from service.server.home_assistant.reading import Refusal


class ClientStream:
    """From an audio-start to the end of its stream."""

    def __init__(self, workbench: Workbench, first: Chunk, on_detection: Callable[[Message], None]) -> None:
        self.audio = ChunkedAudio(first)
        self._failure: str | None = None
        self._on_detection: Callable[[Message], None] | None = on_detection
        self._loop = asyncio.get_running_loop()
        self._has_ended = asyncio.Event()
        self._inbox = workbench.open_client_stream(self._post).inbox
        self._sender = PatientSender(self._inbox)

    async def hear(self, piece: bytes) -> None:
        await self._sender.put(self.audio.block(piece))
        self._check()

    async def finish(self) -> None:
        """Returns once the last word has been judged."""
        self._inbox.end()
        await self._has_ended.wait()
        self._check()

    def abandon(self) -> None:
        self._on_detection = None
        self._inbox.end()

    def _check(self) -> None:
        if self._failure:
            raise Refusal(self._failure, "stream-failed")

    def _post(self, message: Message | None) -> None:
        call_on(self._loop, self._take, message)

    def _take(self, message: Message | None) -> None:
        if message is None:
            self._has_ended.set()
        elif message["type"] == "error":
            self._failure = message["message"]
        elif message["type"] == "detection" and self._on_detection:
            self._on_detection(message)
