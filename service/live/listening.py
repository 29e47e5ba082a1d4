"""A workbench with no page: its detections and its news, in order, for as long as its source lasts."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from mcu_bridge import StockFirmware
from mcu_bridge.port import STDIN
from service.errors import SourceError
from service.live.hub import Message
from service.live.meter import Meter
from service.live.start_up import StartRequest, start_without_page
from service.live.status import SourceStatus, Status
from service.live.stream_id import StreamId
from service.live.workbench import Workbench
from service.locations import data_folder
from service.models.keyword_model import KeywordModel
from service.sources.source import Block

MOST_UNREAD = 10_000
_LOOK_SECONDS = 0.1
_GAP_NEWS_SECONDS = 1.0
_LEVEL_NEWS_SECONDS = 600.0
_NO_AUDIO = ("browser", "none")
_OTHER_SOURCES = "choose --source mic, demo or file:PATH"

Happening = Message | str
"""A detection, or news for the user."""


class Backlog:
    """What the reader has yet to take. When it is full the oldest goes, unless whoever adds can be made to wait."""

    def __init__(self, most: int, *, can_wait: bool) -> None:
        self._most = most
        self._can_wait = can_wait
        self._changed = threading.Condition()
        self._waiting: deque[Happening] = deque(maxlen=most)
        self._dropped = 0

    def add(self, happening: Happening) -> None:
        with self._changed:
            # News is told under the workbench's lock, which the reader needs.
            if not isinstance(happening, str):
                self._changed.wait_for(lambda: not self._can_wait or len(self._waiting) < self._most // 2)
            self._dropped += len(self._waiting) == self._most
            self._waiting.append(happening)
            self._changed.notify_all()

    def take(self, seconds: float) -> list[Happening]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, seconds)
            taken, dropped, self._dropped = list(self._waiting), self._dropped, 0
            self._waiting.clear()
            self._changed.notify_all()
        if dropped:
            taken.insert(0, f"warning: the reader fell {self._most:,} lines behind, and lost the oldest {dropped:,}")
        return taken

    def close(self) -> None:
        with self._changed:
            self._can_wait = False
            self._changed.notify_all()


@contextlib.contextmanager
def listening(model: KeywordModel, request: StartRequest) -> Iterator[Iterator[list[Happening]]]:
    """Gives what has happened since the last look, at once or every 100 ms. A source that fails raises."""
    if request.source in _NO_AUDIO and request.board is None:
        reason = "needs the dashboard of 'kwscope serve'" if request.source == "browser" else "leaves nothing to hear"
        raise SourceError(f"--source {request.source} {reason}; {_OTHER_SOURCES}, or add a --board")
    is_piped = request.board is not None and request.board.board == STDIN
    only_pipe = is_piped and request.source in ("auto", "board", *_NO_AUDIO)
    is_microphone = not only_pipe and (request.source or "").partition(":")[0] not in ("file", "demo")
    backlog = Backlog(MOST_UNREAD, can_wait=only_pipe)
    workbench = Workbench(model, data_folder(None), tell=backlog.add)
    with contextlib.closing(workbench), contextlib.closing(backlog):
        workbench.detections.subscribe(backlog.add)
        workbench.audio.subscribe(_LevelWatch(backlog.add, request.gain_db or 0, is_microphone=is_microphone).hear)
        start_without_page(workbench, request)
        yield _happenings(workbench, backlog)


def _happenings(workbench: Workbench, backlog: Backlog) -> Iterator[list[Happening]]:
    watch = _SourceWatch()
    while True:
        # Detections are announced before the status shows an end, so the status is read first.
        status = workbench.status()
        try:
            news, has_ended = watch.news(status), watch.has_ended(status)
        except SourceError:
            yield [happening for happening in backlog.take(0) if not isinstance(happening, str)]
            raise
        if news:
            yield [*news]
        yield backlog.take(0 if has_ended else _LOOK_SECONDS)
        if has_ended:
            return


class _LevelWatch:
    """The dashboard's warnings, such as that of a muted microphone. A quiet room is no trouble here."""

    def __init__(self, tell: Callable[[str], None], gain_db: float, *, is_microphone: bool) -> None:
        self._tell = tell
        self._gain = 10 ** (gain_db / 20)
        self._meter = Meter(is_microphone=is_microphone)
        self._due = {"quiet": math.inf}

    def hear(self, _stream: StreamId, block: Block) -> None:
        for warning in (self._meter.push(block, self._gain) or {}).get("warnings", ()):
            if block.arrived >= self._due.get(warning["code"], -math.inf):
                self._due[warning["code"]] = block.arrived + _LEVEL_NEWS_SECONDS
                self._tell(f"warning: {warning['message']}")


class _SourceWatch:
    def __init__(self) -> None:
        self._told: SourceStatus | None = None
        self._has_run = False
        self._told_lost_ms = 0
        self._gap_news_due = 0.0

    def news(self, status: Status) -> list[str]:
        news, source = [], status.source
        # A board tells its own.
        if source != self._told and source.kind not in (*_NO_AUDIO, "board"):
            if source.state == "running":
                news.append(f"Listening to {source.name}. {source.message}".strip())
            elif source.state in ("reconnecting", "ended"):
                news.append(f"{'warning: ' * (source.state != 'ended')}{source.message}")
        self._told = source
        if status.lost_ms > self._told_lost_ms and time.monotonic() >= self._gap_news_due:
            news.append(f"warning: {status.lost_ms - self._told_lost_ms} ms of audio were lost")
            self._told_lost_ms, self._gap_news_due = status.lost_ms, time.monotonic() + _GAP_NEWS_SECONDS
        return news

    def has_ended(self, status: Status) -> bool:
        """Raises if nothing can be heard."""
        source, board = status.source, status.board
        is_open = status.source_stream in status.streams
        self._has_run |= source.state == "running"
        # A board that has given up its job may take it up again.
        if source.state == "unavailable" and not (is_open and self._has_run):
            raise SourceError(source.message)
        if board and source.kind in (*_NO_AUDIO, "board"):
            sends_audio = bool(board.stock and StockFirmware(board.stock).sends_audio)
            if source.kind != "board" and (sends_audio or board.modes):
                raise SourceError(
                    f"--source {source.kind} leaves nothing to hear, since this board prints no results; leave it out"
                )
            if board.state == "ended" and not board.stock:
                raise SourceError(f"{board.message}; check what is piped in, or name its kind with --firmware")
            if not sends_audio:
                return board.state == "ended"
        return not is_open
