"""The DSP thread. It drains every stream that has work, and scores their windows in one batch."""

import asyncio
import logging
import threading
from collections.abc import Callable

from frontend_dsp import KwscopeError
from service.live.stream import Stream
from service.live.tuning import Tuning

logger = logging.getLogger(__name__)
_STOP_SECONDS = 0.5
_TURN_SECONDS = 0.02


class Pipeline:
    def __init__(self, tuning: Callable[[], Tuning], on_end: Callable[[Stream, str | None], None]) -> None:
        """`on_end` hears once of each stream that ends, with the reason if it failed."""
        self._tuning = tuning
        self._on_end = on_end
        self._condition = threading.Condition()
        self._ready: dict[Stream, None] = {}
        self._from_loop: list[Stream] = []
        self._is_idle = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="dsp", daemon=True)
        self._thread.start()

    def wake(self, stream: Stream) -> None:
        """From any thread: `stream` has audio, or one of its engines has scores."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self._start_round([stream])
            return
        if not self._from_loop:
            loop.call_soon(self._take_turns)
        self._from_loop.append(stream)

    def _take_turns(self) -> None:
        """The event loop hands over a whole turn's streams, and stands back for a moment.

        Were both threads to run, each numpy call and each socket call would pass the GIL across.
        """
        streams, self._from_loop = self._from_loop, []
        self._start_round(streams)
        self._is_idle.wait(_TURN_SECONDS)

    def _start_round(self, streams: list[Stream]) -> None:
        with self._condition:
            self._ready.update(dict.fromkeys(streams))
            self._is_idle.clear()
            self._condition.notify()

    def stop(self) -> None:
        with self._condition:
            self._stopping = True
            self._condition.notify()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while self._wait_for_work():
            self._work()  # In a call of its own, so that no stream stays in a variable while the thread waits.

    def _wait_for_work(self) -> bool:
        with self._condition:
            if not self._ready:
                self._is_idle.set()
            self._condition.wait_for(lambda: self._ready or self._stopping)
            return not self._stopping

    def _work(self) -> None:
        with self._condition:
            streams, self._ready = [stream for stream in self._ready if not stream.has_ended], {}
        tuning = self._tuning()
        fed = [stream for stream in streams if self._survives(stream, stream.feed, tuning)]
        for stream in fed:
            if self._survives(stream, stream.report) and stream.has_ended:
                self._end(stream, None)

    def _survives(self, stream: Stream, step: Callable[..., None], *arguments: Tuning) -> bool:
        """A failure ends its own stream, never the thread."""
        try:
            step(*arguments)
        except Exception as error:
            if not isinstance(error, KwscopeError):
                logger.exception("stream %s failed", stream.id.name)
            self._end(stream, str(error) or type(error).__name__)
            return False
        return True

    def _end(self, stream: Stream, failure: str | None) -> None:
        try:
            if failure:
                stream.abort()
            self._on_end(stream, failure)
        except Exception:
            logger.exception("the end of stream %s could not be told", stream.id.name)
