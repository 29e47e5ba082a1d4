"""Rounds of signal processing. Each drains the streams that have work, and scores their windows in one batch.

One round runs at a time, and none waits for anything. A short one runs on the event loop that brought its audio: beside
a busy loop, a thread passes the GIL across at each numpy call and each socket call, which costs more than the work.
All others run on the DSP thread, and the loop never waits for those.
"""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator

from frontend_dsp import KwscopeError
from service.live.hub import running_loop
from service.live.stream import Stream
from service.live.tuning import Tuning

logger = logging.getLogger(__name__)
_STOP_SECONDS = 0.5
# On the loop, in seconds of audio, each about a millisecond of work.
_MOST_ROUND_WORK = 3.0
# After a round of this many streams the next one waits, since a larger batch costs less for each.
_CROWD = 12
_GATHER_SECONDS = 0.003
_RETRY_SECONDS = 0.001


class _Queue:
    """Streams in the order of their first wake, each once. Every step is atomic, so any thread may add and take."""

    def __init__(self) -> None:
        self._streams: OrderedDict[Stream, None] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._streams)

    def add(self, stream: Stream) -> None:
        self._streams[stream] = None

    def take(self) -> Iterator[Stream]:
        """One at a time, and no more than wait now. Those that are not asked for stay."""
        with contextlib.suppress(KeyError):
            for _ in range(len(self._streams)):
                yield self._streams.popitem(last=False)[0]


class Pipeline:
    def __init__(self, tuning: Callable[[], Tuning], on_end: Callable[[Stream, str | None], None]) -> None:
        """`on_end` hears once of each stream that ends, with the reason if it failed."""
        self._tuning = tuning
        self._on_end = on_end
        self._round = threading.Lock()
        self._for_loop, self._for_thread = _Queue(), _Queue()
        self._due_on: asyncio.AbstractEventLoop | None = None
        """The loop that is about to run a round."""
        self._thread_has_work = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="dsp", daemon=True)
        self._thread.start()

    def wake(self, stream: Stream) -> None:
        """From any thread: `stream` has audio, or one of its engines has scores."""
        if not self._tuning().model.is_quick:
            self._give_to_thread(stream)
            return
        self._for_loop.add(stream)
        if (due_on := self._due_on) and not due_on.is_closed():
            return
        if loop := running_loop():
            self._due_on = loop
            loop.call_soon(self._run_on_loop, loop)
        else:
            self._give_to_thread(*self._for_loop.take())

    def stop(self) -> None:
        self._stopping = True
        self._thread_has_work.set()
        self._thread.join(_STOP_SECONDS)

    def _give_to_thread(self, *streams: Stream) -> None:
        for stream in streams:
            self._for_thread.add(stream)
        if not self._thread_has_work.is_set():
            self._thread_has_work.set()

    def _run_on_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._stopping:
            return
        if self._thread_has_work.is_set() or not self._round.acquire(blocking=False):
            loop.call_later(_RETRY_SECONDS, self._run_on_loop, loop)
            return
        try:
            tuning = self._tuning()
            count = self._work(self._short_round(tuning), tuning, briefly=True)
        finally:
            self._round.release()
        self._due_on = None  # Before the last look at the queue, so that no wake is lost.
        if self._for_loop or count >= _CROWD:
            self._due_on = loop
            loop.call_later(0 if self._for_loop else _GATHER_SECONDS, self._run_on_loop, loop)

    def _short_round(self, tuning: Tuning) -> list[Stream]:
        chosen: dict[Stream, None] = {}
        total = 0.0
        for stream in self._for_loop.take():
            if math.isinf(work := stream.waiting_work(tuning)):
                self._give_to_thread(stream)
                continue
            chosen[stream] = None
            if (total := total + work) >= _MOST_ROUND_WORK:
                break
        return list(chosen)

    def _run(self) -> None:
        is_behind = False
        while self._thread_has_work.wait():
            with self._round:
                self._thread_has_work.clear()
                if self._stopping:
                    return
                count = self._work(self._long_round(is_behind), self._tuning(), briefly=False)
            is_behind = self._thread_has_work.is_set()
            if count >= _CROWD:
                time.sleep(_GATHER_SECONDS)

    def _long_round(self, is_behind: bool) -> list[Stream]:
        """While one such round follows another the loop gets no turn, so its streams are taken along."""
        return list(dict.fromkeys([*self._for_thread.take(), *(self._for_loop.take() if is_behind else ())]))

    def _work(self, streams: list[Stream], tuning: Tuning, *, briefly: bool) -> int:
        """Returns how many streams it served."""
        fed = [one for one in streams if not one.has_ended and self._survives(one, one.feed, tuning, briefly)]
        for stream in fed:
            if self._survives(stream, stream.report) and stream.has_ended:
                self._end(stream, None)
        return len(fed)

    def _survives(self, stream: Stream, step: Callable[..., None], *arguments: object) -> bool:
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
