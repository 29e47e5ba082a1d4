"""All the streams that are open, and which of them is shown."""

import itertools
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

from service.live.pipeline import Pipeline
from service.live.stream import Audience, Owner, Stream
from service.live.stream_id import CLIENT, StreamId
from service.live.subscribers import Subscribers
from service.live.tuning import Tuning

logger = logging.getLogger(__name__)

Changing = Callable[[], AbstractContextManager[None]]
"""Holds the lock on the workbench's state, briefly, and publishes that state afterwards."""


class Streams:
    """Call `add` and `show` while changing."""

    def __init__(self, audience: Audience, tuning: Callable[[], Tuning], changing: Changing) -> None:
        self.shown: Stream | None = None
        self.endings: Subscribers[[Stream, str | None]] = Subscribers()
        """They get each stream that ends, and the reason if it failed, in a round and while changing."""
        self._audience = audience
        self._changing = changing
        self._numbers = itertools.count(1)
        self._open: list[Stream] = []
        self._pipeline = Pipeline(tuning, self._on_end)

    @property
    def names(self) -> list[str]:
        return [stream.id.name for stream in self._open]

    def make(self, kind: str, *, is_microphone: bool = False, owner: Owner | None = None) -> Stream:
        identity = StreamId(f"{kind}-{next(self._numbers)}", kind)
        return Stream(identity, self._audience, self._pipeline.wake, is_microphone=is_microphone, owner=owner)

    def make_unlisted(self, kind: str) -> Stream:
        """For engines that have no source at all. It lasts as long as the caller holds it."""
        stream = Stream(StreamId(kind, kind), self._audience, self._pipeline.wake)
        stream.show(True)
        return stream

    def add(self, stream: Stream) -> None:
        self._open.append(stream)

    def show(self, source: Stream | None) -> None:
        """The source's stream, or without one the oldest script's."""
        self.shown = source or next((stream for stream in self._open if stream.id.kind == CLIENT), None)
        for stream in self._open:
            stream.show(stream is self.shown)

    def close(self) -> None:
        self._pipeline.stop()

    def _on_end(self, stream: Stream, failure: str | None) -> None:
        logger.info("%s ended%s", stream.id.name, f": {failure}" if failure else "")
        try:
            with self._changing():
                self._open = [other for other in self._open if other is not stream]
                self.endings.tell(stream, failure)
        finally:
            stream.tell_end(failure)
