"""One stream's part of the tape: its audio before any gain, and what its engines made of it."""

from service.audio.levels import clipping
from service.detection.listener import Decision
from service.detection.timeline import Gap, Stretch, Timeline
from service.live.look_back.tape import Tape
from service.live.stream_id import CLIENT
from service.live.tuning import Tuning
from service.measure.replay.run_format import Clipped, Ended, Fired, Lost, ModelFacts, Scored, Tuned
from service.sources.source import Block

# Room for the scores by which a stream's last word is judged.
PAUSE_SECONDS = 2
LONGEST_GAP_SECONDS = 30
"""Of silence on the tape. A laptop that slept would otherwise leave nothing else on it."""


def add_printed(tape: Tape, decision: Decision) -> None:
    """Unchanged firmware has a clock of its own, so its words go where the audio is now, if any is coming."""
    for one in decision.detections if tape.track else ():
        tape.add_record(Fired(engine=decision.engine, label=one.label, score=one.score, position=tape.end).line())


class Track:
    """Runs in the pipeline. Once a later track has the tape, this one adds only the last of its scores."""

    def __init__(self, tape: Tape, source: str) -> None:
        self._tape = tape
        self._source = source
        if tape.end:
            tape.add_silence(PAUSE_SECONDS * tape.rate)
        self._number = tape.track = next(tape.numbers)
        self._end = tape.end
        self._timeline: Timeline | None = None
        self._source_rate = 0
        self._offsets: list[tuple[int, int]] = []
        """From which position of the stream on, how much later the tape is. Scores may lag by one entry."""
        self._tuning: Tuning | None = None
        self._tuning_id = 0
        self._is_afresh = True
        self._engines: set[str] = set()

    def start_afresh(self) -> None:
        """The stream's engines are new."""
        self._is_afresh, self._tuning = True, None

    def hear(self, block: Block, tuning: Tuning) -> None:
        tape = self._tape
        if tape.track != self._number:
            return
        if self._timeline is None or block.rate != self._source_rate:
            self._timeline, self._source_rate = Timeline(block.rate, tape.rate, block.position), block.rate
            self._offsets = [(self._timeline.position, tape.end - self._timeline.position)]
            self.start_afresh()
        self._follow(tuning)
        (*before_gap, stretch), gap = self._timeline.push(block.samples, block.position)
        for earlier in before_gap:
            self._add(earlier)
        if gap:
            self._add_gap(gap, stretch)
        self._add(stretch)
        for start, length, seconds in clipping(block.samples, block.rate):
            position = self._on_tape(block.position / block.rate + start)
            tape.add_record(Clipped(position=position, length=round(length * tape.rate), seconds=seconds).line())

    def decided(self, decision: Decision, tuning: Tuning) -> None:
        if not self._offsets:
            return
        tape, spec, engine = self._tape, tuning.model.spec, decision.engine
        self._follow(tuning)
        ends = [self._on_tape(end / spec.sample_rate) for end in decision.scores.ends]
        if ends := [end for end in ends if end < self._end + PAUSE_SECONDS * tape.rate]:
            scored = Scored(
                tuning=self._tuning_id,
                engine=engine,
                ends=ends,
                values=decision.smoothed[: len(ends)].astype("<f4", copy=False).tobytes(),
                labels=None if tuple(decision.labels) == spec.labels else tuple(decision.labels),
                restart=decision.scores.restart or engine not in self._engines or None,
            )
            tape.add_record(scored.line())
            self._engines.add(engine)
        for one in decision.detections:
            position = self._on_tape(one.time)
            tape.add_record(Fired(engine=engine, label=one.label, score=one.score, position=position).line())

    def end(self) -> None:
        if self._timeline and self._tape.track == self._number:
            self._add(self._timeline.flush())
            self._tape.track = 0
        self._tape.add_record(Ended(position=self._end).line())
        self._tape.turn_page()

    def _follow(self, tuning: Tuning) -> None:
        if tuning is self._tuning:
            return
        self._tuning, self._tuning_id = tuning, next(self._tape.numbers)
        tuned = Tuned(
            id=self._tuning_id,
            position=self._end,
            afresh=self._is_afresh,
            source=self._source,
            gain_db=0 if self._source == CLIENT else tuning.gain_db,
            model=ModelFacts.of(tuning.model),
            detector=tuning.detector,
        )
        self._tape.add_record(tuned.line(), is_tuning=self._tape.track == self._number)
        self._is_afresh = False

    def _add(self, stretch: Stretch) -> None:
        self._tape.add_audio(stretch.samples)
        self._end = self._tape.end

    def _add_gap(self, gap: Gap, after: Stretch) -> None:
        tape = self._tape
        position, length = self._on_tape(gap.time), round(gap.duration * tape.rate)
        if not gap.filled:
            position, lost = tape.end, max(0, after.position + self._offsets[-1][1] - tape.end)
            length = min(lost, LONGEST_GAP_SECONDS * tape.rate)
            self._offsets = [self._offsets[-1], (after.position, position + length - after.position)]
        tape.add_record(Lost(position=position, length=length, seconds=gap.duration, filled=gap.filled).line())
        if not gap.filled:
            tape.add_silence(length)

    def _on_tape(self, seconds: float) -> int:
        position, (since, offset) = round(seconds * self._tape.rate), self._offsets[-1]
        return position + (offset if position >= since else self._offsets[0][1])
