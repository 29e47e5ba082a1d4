"""One live stream, as the pipeline works on it: from its inbox, through its engines, to detections."""

import logging
import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from frontend_dsp.arrays import Float32, amplified
from service.detection.engines import Engine, HostEngine
from service.detection.listener import Decision, Listener
from service.live.history import History, RecentAudio
from service.live.hub import Hub, Message
from service.live.inbox import CAPACITY_SECONDS, Inbox, joined
from service.live.look_back.tape import Tape
from service.live.look_back.track import Track, add_printed
from service.live.near_misses import NearMisses
from service.live.stream_id import CLIENT, StreamId
from service.live.stream_view import StreamView
from service.live.subscribers import Subscribers
from service.live.tuning import Tuning
from service.models.keyword_model import KeywordModel
from service.sources.source import Block

logger = logging.getLogger(__name__)
# Audio is kept this much longer than a window, for scores that come late.
_LATE_SCORE_SECONDS = 3
# In seconds of audio that cost as much. The shown stream's blocks are not joined, and each is drawn and kept.
_BLOCK_WORK, _SHOWN_BLOCK_WORK, _START_OR_END_WORK = 0.002, 0.2, 1.0
_MOST_BRIEFLY_SHOWN_BLOCKS = 10
_HIGHEST_QUICK_RATE = 48_000

Owner = Callable[[Message | None], None]
"""Gets a stream's own detections, an `error` if it fails, and None when it has ended."""


@dataclass(frozen=True)
class Audience:
    """Those who hear from every stream."""

    hub: Hub = field(default_factory=Hub)
    history: History = field(default_factory=History)
    audio: Subscribers[[StreamId, Block]] = field(default_factory=Subscribers)
    """They get each block of the shown stream, before any gain, in the pipeline, and must not wait."""
    detections: Subscribers[[Message]] = field(default_factory=Subscribers)
    """They get each stream's, in the pipeline, and must not wait."""
    tape: Tape = field(default_factory=Tape)


@dataclass(frozen=True)
class Engines:
    """What a stream runs in place of the host's engine alone, for as long as `model` is the running one."""

    model: KeywordModel
    engines: Sequence[Engine]


class Stream:
    """`feed`, `report` and `abort` belong to the pipeline's rounds; any thread may call the rest."""

    def __init__(
        self,
        identity: StreamId,
        audience: Audience,
        wake: Callable[["Stream"], None],
        *,
        is_microphone: bool = False,
        owner: Owner | None = None,
    ) -> None:
        self.id = identity
        self.is_microphone = is_microphone
        self.has_ended = False
        self.wake = _weak_wake(self, wake)
        """Asks the pipeline for a round."""
        self.inbox = Inbox(self.wake)
        self._audience = audience
        self._owner = owner
        self._view = StreamView(identity.name, audience.hub, is_microphone=is_microphone)
        self._is_shown = False
        self._audio_has_ended = False
        self._wanted_engines: Engines | None = None
        self._run: _Run | None = None
        self._track: Track | None = None

    @property
    def lost_seconds(self) -> float:
        return self._view.lost_seconds

    def show(self, is_shown: bool) -> None:
        """Whether plots, the meter and the subscribers to audio follow it."""
        self._is_shown = is_shown

    def use_engines(self, engines: Engines | None) -> None:
        """None returns to the host's engine alone. Detection starts afresh."""
        self._wanted_engines = engines
        self.wake()

    def waiting_work(self, tuning: Tuning) -> float:
        """What a brief `feed` and `report` would cost, in seconds of a quick model's audio. Infinite if not known."""
        blocks, seconds, ended = self.inbox.peek()
        run, model = self._run, tuning.model
        starts = run is None or run.tuning.model is not model
        rate = blocks[0].rate if blocks else model.sample_rate
        needs_resampler = rate != model.sample_rate and (run is None or starts or rate != run.listener.source_rate)
        if not model.is_quick or self._wanted_engines or needs_resampler or rate > _HIGHEST_QUICK_RATE:
            return math.inf
        shown = min(len(blocks), _MOST_BRIEFLY_SHOWN_BLOCKS) * self._is_shown
        return seconds + len(blocks) * _BLOCK_WORK + shown * _SHOWN_BLOCK_WORK + (starts + ended) * _START_OR_END_WORK

    def feed(self, tuning: Tuning, briefly: bool = False) -> None:
        """Give the engines the audio that waits. `briefly` leaves a long queue of shown blocks to later rounds."""
        run = self._run_for(tuning)
        if not self.is_microphone and run.listener.is_busy():
            return
        blocks, ended = self.inbox.take(_MOST_BRIEFLY_SHOWN_BLOCKS) if briefly and self._is_shown else self.inbox.take()
        gain = 1.0 if self.id.kind == CLIENT else 10 ** (tuning.gain_db / 20)
        if self._track and not self._is_shown and self.id.kind == CLIENT:
            self._end_track()  # A source that was replaced ends by itself, and its last word is kept.
        for block in blocks if self._is_shown else joined(blocks):
            self._hear(run, block, gain)
        if ended and not self._audio_has_ended:
            self._audio_has_ended = True
            run.listener.finish()

    def report(self) -> None:
        """Publish what the engines have made of the audio."""
        run = self._run
        assert run is not None
        is_shown = self._is_shown
        for decision in run.listener.decide(smooth=is_shown or self._track is not None):
            announced = self._announce(run, decision)
            if decision.has_own_clock:
                add_printed(self._audience.tape, decision)
            elif self._track:
                self._track.decided(decision, run.tuning)
            if is_shown:
                self._view.show_scores(decision)
                run.near_misses.follow(decision, announced, run.tuning.detector)
        self.has_ended = self._audio_has_ended and not run.listener.owes_results()
        if self.has_ended and self._is_shown:
            run.near_misses.finish(run.tuning.detector)
        if self.has_ended:
            self._end_track()
        elif self._track:
            self._audience.tape.turn_page_if_full()

    def abort(self) -> None:
        self.has_ended = True
        self.inbox.end()
        self.inbox.take()  # A sender that waits for room is let go.
        self._end_track()

    def tell_end(self, failure: str | None) -> None:
        if self._owner:
            if failure:
                self._owner({"type": "error", "message": failure})
            self._owner(None)

    def _run_for(self, tuning: Tuning) -> "_Run":
        run, engines = self._run, self._wanted_engines
        if engines and engines.model is not tuning.model:
            engines = None  # Those for the new model are on their way.
        if run is None or run.tuning.model is not tuning.model or run.engines is not engines:
            run = self._run = _Run(tuning, engines, self.id, self._audience)
            if self._track:
                self._track.start_afresh()
            self._view.start_afresh(tuning.model.spec)
        elif run.tuning is not tuning:
            run.retune(tuning)
        return run

    def _hear(self, run: "_Run", block: Block, gain: float) -> None:
        name, listener = self.id.name, run.listener
        if self._is_shown:
            self._audience.audio.tell(self.id, block)
            self._track = self._track or Track(self._audience.tape, self.id.kind)
        if self._track:
            self._track.hear(block, run.tuning)
        if block.rate != listener.source_rate:
            listener.start_source(block.rate, block.position)
            logger.info("%s brings %d Hz audio to %r", name, block.rate, run.tuning.model.name)
        stretches, gap = listener.hear(amplified(block.samples, gain), block.position)
        if gap:
            logger.info("%s lost %.0f ms of audio at %.2f s", name, gap.duration * 1000, gap.time)
            self._view.show_gap(gap)
        for stretch in stretches:
            run.recent.add(stretch)
        if self._is_shown:
            self._view.show_audio(block, gain, stretches)

    def _end_track(self) -> None:
        track, self._track = self._track, None
        if track:
            track.end()

    def _announce(self, run: "_Run", decision: Decision) -> list[Message]:
        announced: list[Message] = []
        for detection in decision.detections:
            heard = detection.label, detection.score, detection.time
            logger.info("%s: %s heard %r (%.2f) at %.2f s", self.id.name, decision.engine, *heard)
            audio = run.audio_before(detection.time)
            message = self._audience.history.add(detection, self.id, decision.engine, audio)
            if self._owner:
                self._owner(message)
            self._audience.hub.publish(message)
            self._audience.detections.tell(message)
            announced.append(message)
        return announced


class _Run:
    """The part of a stream that starts afresh with another model or other engines."""

    def __init__(self, tuning: Tuning, engines: Engines | None, stream: StreamId, audience: Audience) -> None:
        spec = tuning.model.spec
        self.tuning = tuning
        self.engines = engines
        self.listener = Listener(spec, engines.engines if engines else [HostEngine(tuning.model)], tuning.detector)
        self.near_misses = NearMisses(stream.name, spec, audience.hub, audience.history)
        self.recent = RecentAudio(
            spec.clip_samples + round((CAPACITY_SECONDS + _LATE_SCORE_SECONDS) * spec.sample_rate)
        )

    def retune(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self.listener.configure(tuning.detector)

    def audio_before(self, time: float) -> tuple[Float32, int] | None:
        """What a detection at `time` was made from, with its rate; None if the host heard no audio."""
        if self.listener.source_rate is None:
            return None
        spec = self.tuning.model.spec
        length = spec.clip_samples + self.tuning.detector.smoothing_ms * spec.sample_rate // 1000
        end = round(time * spec.sample_rate)
        return self.recent.cut(max(0, end - length), end), spec.sample_rate


def _weak_wake(stream: Stream, wake: Callable[[Stream], None]) -> Callable[[], None]:
    """Inboxes, engines and timers hold it, and must not keep an ended stream with its audio and its model."""
    reference = weakref.ref(stream)

    def wake_if_there() -> None:
        if living := reference():
            wake(living)

    return wake_if_there
