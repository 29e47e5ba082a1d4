"""The one source that runs: choosing it, starting and stopping it, and how it is doing."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from service.errors import SourceError
from service.live.inbox import Inbox
from service.live.status import SourceStatus
from service.live.stream import Owner, Stream
from service.live.stream_id import StreamId
from service.live.streams import Changing, Streams
from service.live.subscribers import Subscribers
from service.sources.microphone import Microphone
from service.sources.playback import Playback, demo_playback
from service.sources.source import Block, Source, SourceState

logger = logging.getLogger(__name__)
_NO_SOURCE = SourceStatus(kind="none", state="idle")
_BROWSER_WAITING = SourceStatus(kind="browser", state="waiting", message="Waiting for a browser's microphone.")


@dataclass(frozen=True)
class FileChoice:
    audio: Path | bytes
    name: str
    loop: bool = False


@dataclass(frozen=True)
class _StreamOutlet:
    inbox: Inbox
    on_report: Callable[[SourceState, str], None]

    def put(self, block: Block) -> bool:
        return self.inbox.put(block)

    def end(self) -> None:
        self.inbox.end()

    def report(self, state: SourceState, message: str = "") -> None:
        self.on_report(state, message)


class SourceSwitch:
    """Any thread may call it, and a call may take a second."""

    def __init__(self, streams: Streams, changing: Changing, board_source: Callable[[], Source | None]) -> None:
        self.switching = threading.RLock()
        """Held while a source starts or stops. Take it before the lock on the state, never after."""
        self.status = _NO_SOURCE
        self.stream: Stream | None = None
        self.stream_name: str | None = None
        """It outlasts the stream, until another source is chosen."""
        self.is_default = False
        """Set by the start, if it chose the source itself."""
        self.file: FileChoice | None = None
        """The last that was played."""
        self.replacements: Subscribers[[]] = Subscribers()
        """They hear of each new source, while changing."""
        self._streams = streams
        self._changing = changing
        self._board_source = board_source
        self._source: Source | None = None
        streams.endings.subscribe(self._on_stream_end)

    def choose(self, choice: str) -> None:
        """auto, mic[:NAME], browser, demo, file, board or none. One that cannot work leaves the old one running."""
        kind, _, device = choice.partition(":")
        with self.switching:
            if choice == "auto":
                try:
                    self.start(Microphone(None))
                except SourceError as error:
                    self._replace(SourceStatus(kind="none", state="unavailable", message=str(error)))
            elif kind == "mic":
                self.start(Microphone(device or None))
            elif choice == "demo":
                self.start(demo_playback())
            elif choice == "file":
                if self.file is None:
                    raise SourceError(
                        "no file has been played yet; choose one on the page, send one to POST /api/source/file, "
                        "or name one on the command line as file:PATH"
                    )
                self.play(self.file)
            elif choice == "board":
                if (source := self._board_source()) is None:
                    raise SourceError("no board is connected; name one with --board, or connect one on the page")
                self.start(source)
            elif choice in ("browser", "none"):
                self._replace(_BROWSER_WAITING if choice == "browser" else _NO_SOURCE)
            else:
                raise SourceError(
                    f'"{choice[:80]}" is not a source here; choose auto, mic, mic:NAME, browser, demo, file, board '
                    "or none (or, on the command line, file:PATH)"
                )

    def play(self, file: FileChoice) -> None:
        with self.switching:
            playback = Playback(file.audio, name=file.name, loop=file.loop)
            self.file = file
            self.start(playback)

    def start(self, source: Source) -> None:
        stream = self._streams.make(source.kind, is_microphone=source.is_microphone)
        identity = stream.id

        def report(state: SourceState, message: str) -> None:
            logger.info("%s (%r) is %s. %s", identity.name, source.name, state, message)
            if self._is_current(identity):  # A source that was replaced publishes nothing.
                with self._changing():
                    if self._is_current(identity):
                        self.status = SourceStatus(kind=source.kind, name=source.name, state=state, message=message)

        with self.switching:
            self._replace(SourceStatus(kind=source.kind, name=source.name, state="waiting"), stream)
            try:
                source.start(_StreamOutlet(stream.inbox, report))
            except Exception as error:
                self._replace(SourceStatus(kind="none", state="unavailable", message=str(error)))
                raise
            self._source = source

    def open_browser(self, name: str, owner: Owner, *, is_choice: bool) -> Stream:
        """Make a page's microphone the source. The caller puts its audio in."""
        stream = self._streams.make("browser", is_microphone=True, owner=owner)
        with self.switching:
            self._replace(SourceStatus(kind="browser", name=name, state="running"), stream, is_choice=is_choice)
        return stream

    def close(self) -> None:
        """It does not wait for a switch that is under way."""
        if source := self._source:
            source.stop()

    def _is_current(self, identity: StreamId) -> bool:
        return (stream := self.stream) is not None and stream.id is identity

    def _replace(self, status: SourceStatus, stream: Stream | None = None, *, is_choice: bool = True) -> None:
        old_stream = self.stream
        try:
            with self._changing():
                self.stream, self.status = stream, status
                self.stream_name = stream.id.name if stream else None
                self.is_default &= not is_choice
                self.replacements.tell()
                if stream:
                    self._streams.add(stream)
        finally:
            self._stop_source()
            if old_stream:
                old_stream.inbox.end()

    def _stop_source(self) -> None:
        source, self._source = self._source, None
        if source:
            source.stop()

    def _on_stream_end(self, stream: Stream, failure: str | None) -> None:
        if stream is not self.stream:
            return
        self.stream = None
        if failure:
            self.status = self.status.model_copy(update={"state": "unavailable", "message": failure})
        elif self.status.kind == "browser":
            self.status = _BROWSER_WAITING
        # Stopping a microphone waits, which a round of the pipeline must not.
        threading.Thread(target=self._stop_unheard_source, name="source stopper", daemon=True).start()

    def _stop_unheard_source(self) -> None:
        with self.switching:
            if self.stream is None:
                self._stop_source()
