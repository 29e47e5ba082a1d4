"""A plan put into effect for one stream and one model: the board's job on the link, and who gets which engines."""

from mcu_bridge import Connection, Feeding, Hello, Listening, Mode, Output
from service.detection.engines import Engine, HostEngine
from service.live.board.engine import AlignedHostEngine, BoardEngine
from service.live.board.plan import Plan, with_features
from service.live.inbox import CAPACITY_SECONDS
from service.live.stream import Stream
from service.models.keyword_model import KeywordModel


class Assignment:
    """It is replaced whole, so the link's reader never sees one plan's job with another's engine."""

    def __init__(
        self,
        connection: Connection,
        hello: Hello | None,
        plan: Plan,
        model: KeywordModel,
        stream: Stream | None,
        earlier: "Assignment | None",
    ) -> None:
        self.stream = stream
        self.job: Listening | Feeding | None = None
        self.board_engine: BoardEngine | None = None
        self.engines: list[Engine] = []
        """Those of `stream`."""
        self._counted_loss = 0
        if stream is None:
            return
        if hello:
            if hello.sample_rate == model.sample_rate:
                plan = with_features(plan, hello, connection.settings.baud)
            self.job = _job(hello, plan, stream, earlier)
        job = self.job if self.job and Output.SCORES in self.job.outputs else None
        if plan.engine != "board":
            self.engines.append(AlignedHostEngine(model, job) if job else HostEngine(model))
        if job:
            self.board_engine = BoardEngine(connection, job, model, stream.wake, is_alone=plan.engine == "board")
            self.engines.append(self.board_engine)

    def take_lost_seconds(self) -> float:
        """Of the audio that the job has lost since the last call."""
        if self.job is None:
            return 0.0
        total = self.job.lost_samples
        lost, self._counted_loss = total - self._counted_loss, total
        return max(0, lost) / self.job.hello.sample_rate


def _job(hello: Hello, plan: Plan, stream: Stream, earlier: Assignment | None) -> Listening | Feeding | None:
    if plan.mode == Mode.FEED:
        # A file or a script is held back instead of dropped, but hands over a full inbox at a time.
        most_backlog = CAPACITY_SECONDS * (1 if stream.is_microphone else 3)
        return Feeding(hello, plan.outputs, plan.hop_samples, most_backlog=most_backlog)
    if plan.mode == Mode.LISTEN:
        listening = Listening(hello, plan.outputs, plan.hop_samples)
        if earlier and earlier.stream is stream and isinstance(earlier.job, Listening):
            listening.continue_from(earlier.job)
        return listening
    return None
