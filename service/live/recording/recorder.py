"""Takes from the live source. The pipeline only hands blocks on; each take is worked on by a thread of its own."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32, as_samples
from mcu_bridge import BoardError, Connection, Mode, Output
from service.errors import NotFound, SourceError
from service.live.recording.phrase_take import PhraseTake
from service.live.recording.takes import Cut, Kind, Take
from service.live.stream_id import StreamId
from service.live.workbench import Workbench
from service.samples.sample import MAX_SAMPLE_SECONDS, NewSample, Origin, Sample
from service.samples.store import SampleStore, decode
from service.sources.source import Block

logger = logging.getLogger(__name__)

WORD_SECONDS = 8.0
RECENT_SECONDS = 5.0
# It takes a while to see that a phrase was missed, and to reach for the key.
_HELD_SECONDS = 10.0
_LEAD_SECONDS = {"word": 1.5, "phrase": 2.5}
_SLOW_LINK_CLIPS = 2.5
_SLOW_LINK_PHRASE_SECONDS = 3.5
_SLOW_LINK_SECONDS = 10.0
_LOOK_SECONDS = 0.1
_SILENT_SOURCE_SECONDS = 8.0
_MOST_TAKES = 8
_PEAKS_KEPT = 3
_MOST_BLOCKS = 5000


class Recorder:
    """One take records at a time: a new one stops the last. Nothing reaches the disk before `keep`."""

    def __init__(self, workbench: Workbench, store: SampleStore) -> None:
        self._workbench = workbench
        self._store = store
        self._lock = threading.Lock()
        self._stream: StreamId | None = None
        self._recent: deque[Block] = deque(maxlen=_MOST_BLOCKS)
        self._inbox: queue.SimpleQueue[Block | None] | None = None
        self._takes: dict[str, Take] = {}
        self._phrase_peaks: deque[float] = deque(maxlen=_PEAKS_KEPT)
        workbench.audio.subscribe(self._hear)

    def record(self, kind: Kind, seconds: float | None = None) -> Take:
        """Begin to record one `word` or `phrase`, or a `long` take that ends when it is stopped or after `seconds`."""
        stream, board = self._workbench.shown, self._workbench.board
        if stream is None:
            raise SourceError("there is no source to record from; choose a board, a microphone or a file first")
        model, origin = self._workbench.model, self.origin_of(stream.kind)
        take = PhraseTake(model, origin, self._phrase_peaks) if kind == "phrase" else Take(kind, model, origin)
        if stream.kind == "board" and board and board.connection.hello and not board.streams_audio:
            hello, clip_seconds = board.connection.hello, take.model.spec.clip_samples / take.model.sample_rate
            prompted = {"word": _SLOW_LINK_CLIPS * clip_seconds, "phrase": _SLOW_LINK_PHRASE_SECONDS}
            wanted = prompted.get(kind, seconds or _SLOW_LINK_SECONDS)
            take.window_seconds = min(wanted, hello.record_seconds) or wanted
            return self._run(take, lambda: _record_on_board(take, board.connection))
        inbox: queue.SimpleQueue[Block | None] = queue.SimpleQueue()
        with self._lock:
            if self._stream != stream:
                self._follow(stream)
            lead, self._inbox = _last(self._recent, _LEAD_SECONDS.get(kind, 0)), inbox
        limit = seconds or (WORD_SECONDS if take.is_prompted else MAX_SAMPLE_SECONDS)
        return self._run(take, lambda: self._record_stream(take, lead, inbox, limit))

    def recent(self) -> Take:
        """The last seconds of the source, with one cut: on what has just fired, or on a later word."""
        stream, blocks = self._heard(RECENT_SECONDS)
        take = Take("recent", self._workbench.model, self.origin_of(stream.kind))
        for block in blocks:
            take.joined.add(block)
        rate, clip, length = take.joined.rate, take.model.spec.clip_samples, take.joined.length
        starts = take.word_starts(only_finished=True)[-1:]
        for event in [event for event in self._workbench.history.messages() if event["stream"] == stream.name][-1:]:
            fired = length - round((take.joined.end_time - event["time"]) * rate) - clip
            if fired >= 0 and not (starts and starts[0] > fired - clip // 3):
                starts = [min(fired, length - clip)]
        take.suggest(starts or [max(0, length - clip)])
        return self._hold_finished(take)

    def last_phrase(self) -> tuple[StreamId, PhraseTake]:
        """The last thing that was said to the source, if that was moments ago. The take is the caller's alone."""
        stream, blocks = self._heard(_HELD_SECONDS)
        take = PhraseTake(self._workbench.model, self.origin_of(stream.kind))
        for block in blocks:
            take.joined.add(block)
        take.conclude_with_last()
        return stream, take

    def origin_of(self, source: str) -> Origin:
        """Of audio that comes from a stream of this kind now."""
        status = self._workbench.status()
        if source == "board" and (board := status.board):
            # No gain: a board's samples must be those that its own front end reads.
            return Origin(source, board.name, board.firmware)
        if source == status.source.kind:
            return Origin(source, status.source.name, gain_db=status.gain_db)
        return Origin(source)

    def load(self, audio_file: bytes, name: str) -> Take:
        """A long take that was recorded elsewhere."""
        take = Take("file", self._workbench.model, Origin("file", name))
        audio = decode(audio_file, take.joined.rate, name or None, take.warnings)
        take.joined.add(Block(audio, take.joined.rate, 0))
        take.suggest(take.word_starts())
        return self._hold_finished(take)

    def takes(self) -> list[Take]:
        with self._lock:
            return list(self._takes.values())

    def take(self, take_id: str) -> Take:
        with self._lock:
            return self._find(take_id)

    def finished(self, take_id: str) -> Take:
        take = self.take(take_id)
        if not take.done.is_set() or take.problem:
            raise KwscopeError(take.problem or "the take is still being recorded; stop it first")
        return take

    def revise(self, take_id: str, review: dict[str, Any]) -> None:
        """Hold a page's edits with the take. Other pages are told whose it is, but not of each edit."""
        take = self.take(take_id)
        before, take.review = take.review or {}, review
        if any(before.get(fact) != review[fact] for fact in ("editor", "speaker")):
            self._tell(take, "held")

    def drop(self, take_id: str) -> Take:
        take = self._release(take_id)
        self._tell(take, "dropped")
        return take

    def keep(
        self, take_id: str, speaker: str, what: Sequence[Cut] | str, *, board_features: bool = False
    ) -> list[Sample]:
        """Store some cuts, or the whole take under a label. After a failure the take is still there."""
        take = self.finished(take_id)
        samples = take.whole(what, speaker) if isinstance(what, str) else take.clips(what, speaker)
        self._release(take_id)  # Of two requests at once, one stores it.
        try:
            if board_features and not isinstance(what, str):
                samples = [replace(new, board_features=self._board_features(new)) for new in samples]
            stored = self._store.add(samples, take.model)
        except Exception:
            self._hold(take)
            raise
        self._tell(take, "kept")
        return stored

    def _hear(self, stream: StreamId, block: Block) -> None:
        with self._lock:
            if stream != self._stream:
                self._follow(stream)
            self._recent.append(block)
            while len(self._recent) > 1 and _seconds_between(self._recent[1], block) > _HELD_SECONDS:
                self._recent.popleft()
            if self._inbox:
                self._inbox.put(block)

    def _follow(self, stream: StreamId) -> None:
        """A take never spans two sources."""
        if self._inbox:
            self._inbox.put(None)
        self._stream, self._inbox = stream, None
        self._recent.clear()
        self._phrase_peaks.clear()

    def _heard(self, seconds: float) -> tuple[StreamId, list[Block]]:
        with self._lock:
            stream, blocks = self._stream, _last(self._recent, seconds)
        if stream is None or not blocks:
            raise SourceError("no audio has been heard yet; choose a source that sends some")
        return stream, blocks

    def _run(self, take: Take, record: Callable[[], None]) -> Take:
        def work() -> None:
            try:
                record()
            except Exception as error:
                if not isinstance(error, KwscopeError):
                    logger.exception("a take failed")
                take.problem = str(error) or "the take failed"
            take.done.set()
            self._announce()
            self._tell(take, "held")

        for other in self.takes():
            other.stopping.set()
        self._hold(take)
        self._announce()
        threading.Thread(target=work, name="take", daemon=True).start()
        return take

    def _record_stream(
        self, take: Take, lead: list[Block], inbox: queue.SimpleQueue[Block | None], limit: float
    ) -> None:
        joined, start = take.joined, None
        for block in lead:
            joined.add(block)
        prompt = looked = joined.length
        silent_seconds = 0.0
        try:
            while start is None and joined.length - prompt < limit * joined.rate:
                try:
                    next_block = inbox.get(timeout=_LOOK_SECONDS)
                except queue.Empty:
                    silent_seconds += _LOOK_SECONDS
                    has_gone = self._workbench.shown != self._stream
                    if has_gone or take.stopping.is_set() or silent_seconds > _SILENT_SOURCE_SECONDS:
                        break
                    continue
                if next_block is None:
                    break
                joined.add(next_block)
                silent_seconds = 0.0
                if take.stopping.is_set() and inbox.empty():
                    break
                if take.is_prompted and joined.length - looked >= _LOOK_SECONDS * joined.rate:
                    looked, start = joined.length, take.find_prompted_word(prompt, is_last_chance=False)
        finally:
            with self._lock:
                self._inbox = None if self._inbox is inbox else self._inbox
        if joined.length == prompt:
            raise SourceError("the source sent no audio; check it on the Live page, or choose another")
        take.conclude(prompt, start)

    def _board_features(self, new: NewSample) -> Float32:
        """The board's front end, run on the very clip that is stored."""
        board = self._workbench.board
        hello = board.connection.hello if board else None
        if not (board and hello and Mode.CLIP in hello.modes and hello.sample_rate == new.rate):
            raise BoardError(f"no connected board computes features of {new.rate} Hz clips; record without them")
        return board.connection.run_clip(new.audio, Output.FEATURES).tensors[Output.FEATURES]

    def _find(self, take_id: str) -> Take:
        if take_id not in self._takes:
            raise NotFound("that take is no longer in memory; record it again")
        return self._takes[take_id]

    def _release(self, take_id: str) -> Take:
        with self._lock:
            take = self._takes.pop(self._find(take_id).id)
        take.stopping.set()
        return take

    def _hold_finished(self, take: Take) -> Take:
        take.done.set()
        self._hold(take)
        return take

    def _hold(self, take: Take) -> None:
        with self._lock:
            self._takes[take.id] = take
            if len(self._takes) > _MOST_TAKES:
                older = list(self._takes.values())[:-1]
                oldest = next((one for one in older if not one.is_long), older[0])
                self._takes.pop(oldest.id).stopping.set()
                self._tell(oldest, "displaced")
        self._tell(take, "held")

    def _tell(self, take: Take, fate: Literal["held", "kept", "dropped", "displaced"]) -> None:
        if take.is_long:
            editor = take.review["editor"] if take.review else None
            self._workbench.hub.publish({"type": "take", "id": take.id, "fate": fate, "editor": editor})

    def _announce(self) -> None:
        with self._lock:
            active = any(not take.done.is_set() for take in self._takes.values())
            self._workbench.hub.publish({"type": "recording", "active": active})


def _record_on_board(take: Take, connection: Connection) -> None:
    rate = connection.wait_for_hello().sample_rate
    take.joined.add(Block(as_samples(connection.record(round((take.window_seconds or 0) * rate))), rate, 0))
    take.conclude(0, None)


def _last(blocks: deque[Block], seconds: float) -> list[Block]:
    return [block for block in blocks if _seconds_between(block, blocks[-1]) < seconds]


def _seconds_between(earlier: Block, later: Block) -> float:
    return abs(later.position / later.rate - earlier.position / earlier.rate)
