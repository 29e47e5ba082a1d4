"""A board's model as an engine of a live stream. Its scores come late, or never."""

import dataclasses
import functools
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from frontend_dsp import Resampler
from frontend_dsp.arrays import Float32, to_int16
from mcu_bridge import Connection, Feeding, Listening, Output, Spotted, Window
from mcu_bridge.host.events import probabilities
from service.detection.detector import Detection
from service.detection.engines import Decided, Engine, HostEngine
from service.detection.timeline import Stretch
from service.live.board.classes import BoardClasses
from service.measure.parity.live import LiveParity
from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import ListeningSpec
from service.models.windowed import WindowedModel

_MOST_WINDOWS = 500
_MOST_FEATURES = 1 << 16
_BUSY_SECONDS = 0.5
_PATIENCE_SECONDS = 4.0
_ALARM_SECONDS = 1.0


class BoardEngine(Engine):
    """`take` runs on the link's reader thread, and all else on the DSP thread."""

    name = "board"

    def __init__(
        self,
        connection: Connection,
        job: Listening | Feeding,
        model: KeywordModel,
        wake: Callable[[], None],
        *,
        is_alone: bool,
    ) -> None:
        """Beside the host's engine its features are checked against the host's; alone, they are drawn."""
        self._connection = connection
        self._job = job
        self._spec = model.spec
        self._wake = wake
        self._classes = BoardClasses(job.hello.labels, model.spec.labels)
        self.labels = self._classes.labels
        self.decides = Output.DETECTIONS in job.outputs
        self._resampler = Resampler(model.sample_rate, job.hello.sample_rate)
        self._picture = _Picture(model) if is_alone and isinstance(model, WindowedModel) else None
        self._new_parity: Callable[[], LiveParity] | None = None
        if not is_alone and Output.FEATURES in job.outputs and isinstance(model, WindowedModel):
            self._new_parity = functools.partial(LiveParity, model.spec, job.hello)
        self.restart_parity()
        self._results: deque[Window | Spotted] = deque(maxlen=_MOST_WINDOWS)
        self._fed = self._scored = 0
        self._patience = _Patience(connection, wake)
        self._problem = ""

    @property
    def warnings(self) -> list[str]:
        warnings = [problem for problem in (self._problem, self._job.fault) if problem]
        if isinstance(self._job, Feeding) and self._job.lost_samples:
            warnings.append(
                "the board fell behind the host's audio, and some was dropped; if that goes on, give it a longer hop "
                "or a larger receive buffer"
            )
        return warnings

    def restart_parity(self) -> None:
        self.parity = self._new_parity() if self._new_parity else None

    def take(self, result: Window | Spotted) -> None:
        self._patience.renew()
        if isinstance(result, Window) and (rows := result.features) is not None and rows.size > _MOST_FEATURES:
            # Only the newest frames are drawn or checked, and windows may queue.
            result = dataclasses.replace(result, features=rows[-(_MOST_FEATURES // rows.shape[1]) :].copy())
        self._results.append(result)
        self._wake()

    def feed(self, stretch: Stretch) -> None:
        if self.parity:
            self.parity.hear(stretch)
        if self._picture:
            self._picture.feed(_aligned(stretch, self._job, self._spec))
        if isinstance(self._job, Feeding):
            if not self._job.backlog:
                self._patience.renew()
            if stretch.restart:
                self._resampler.finish()
                self._fed = round(stretch.position * self._job.hello.sample_rate / self._spec.sample_rate)
            samples = to_int16(self._resampler.push(stretch.samples))
            self._connection.feed(self._job, samples, self._fed, restart=stretch.restart)
            self._fed += len(samples)

    def take_results(self) -> list[Scores | Decided]:
        waiting = [self._results.popleft() for _ in range(len(self._results))]
        results = (self._scores_of(one) if isinstance(one, Window) else self._detection_of(one) for one in waiting)
        return [result for result in results if result]

    def is_busy(self) -> bool:
        return isinstance(self._job, Feeding) and self._job.backlog > _BUSY_SECONDS and self._patience.lasts()

    def owes_results(self) -> bool:
        if not isinstance(self._job, Feeding):
            return False
        hop = self._job.hop_samples or self._job.hello.hop_samples
        return self._scored + 2 * hop < self._fed and self._patience.lasts()

    def _detection_of(self, spotted: Spotted) -> Decided | None:
        if not self.decides:
            return None  # Nobody asked, and the host's detector finds the same word.
        if spotted.label >= self._classes.board_count:
            self._problem = (
                f"the board detects label {spotted.label}, but has {self._classes.board_count} labels; "
                "send the label's index in its hello, from 0"
            )
            return None
        seconds = spotted.position / self._job.hello.sample_rate
        return Decided([Detection(self._classes.spellings[spotted.label], spotted.score, seconds)])

    def _scores_of(self, window: Window) -> Scores | None:
        if window.scores is None:
            return None
        if len(window.scores.values) != self._classes.board_count:
            self._problem = (
                f"the board sends {len(window.scores.values)} scores for {self._classes.board_count} labels; "
                "list one label for each score in its hello"
            )
            return None
        restart = window.restart or window.position < self._scored
        self._scored = window.position
        end = round(window.position * self._spec.sample_rate / self._job.hello.sample_rate)
        rows = window.features if window.features is not None or not self._picture else self._picture.rows_at(end)
        if self.parity and rows is not None:
            self.parity.take(end, rows)
            rows = None  # The plot shows the host's.
        values = self._classes.arrange(probabilities(window.scores))
        return Scores(values[None], [end], restart, None if rows is None else rows[None])


class AlignedHostEngine(HostEngine):
    """The host's engine beside a board's."""

    def __init__(self, model: KeywordModel, job: Listening | Feeding) -> None:
        super().__init__(model)
        self._job = job
        self._spec = model.spec

    def feed(self, stretch: Stretch) -> None:
        super().feed(_aligned(stretch, self._job, self._spec))


def _aligned(stretch: Stretch, job: Listening | Feeding, spec: ListeningSpec) -> Stretch:
    """Start early, with silence, so that the host's windows end where those of a listening board do."""
    if not (stretch.restart and isinstance(job, Listening)):
        return stretch
    origin = round(job.origin * spec.sample_rate / job.hello.sample_rate)
    early = (stretch.position - origin) % spec.hop_samples
    return Stretch(np.pad(stretch.samples, (early, 0)), stretch.position - early, restart=True)


class _Patience:
    """A board that has gone quiet holds nothing up; an alarm wakes the stream to find that out."""

    def __init__(self, connection: Connection, wake: Callable[[], None]) -> None:
        self._connection = connection
        self._wake = wake
        self._renewed_at, self._alarm_at = time.monotonic(), 0.0

    def renew(self) -> None:
        self._renewed_at = time.monotonic()

    def lasts(self) -> bool:
        if self._connection.hello is None or time.monotonic() > self._renewed_at + _PATIENCE_SECONDS:
            return False
        if time.monotonic() > self._alarm_at - _ALARM_SECONDS / 2:
            self._alarm_at = time.monotonic() + _ALARM_SECONDS
            alarm = threading.Timer(_ALARM_SECONDS, self._wake)
            alarm.daemon = True
            alarm.start()
        return True


class _Picture:
    """The host's features for the plot, kept until the board's scores for the same audio come."""

    def __init__(self, model: WindowedModel) -> None:
        self._added_frames = model.added_frames
        self._windows = model.window_stream()
        self._origin = 0
        self._rows: deque[tuple[int, Float32]] = deque(maxlen=_MOST_WINDOWS)

    def feed(self, stretch: Stretch) -> None:
        if stretch.restart:
            self._windows.reset()
            self._origin = stretch.position
        windows = self._windows.push(stretch.samples)
        for features, end in zip(windows.features, windows.ends, strict=True):
            self._rows.append((self._origin + end, features[self._added_frames].copy()))

    def rows_at(self, end: int) -> Float32 | None:
        """All that have not been shown, so that windows which the board left out leave no holes."""
        rows = []
        while self._rows and self._rows[0][0] <= end:
            rows.append(self._rows.popleft()[1])
        return np.concatenate(rows) if rows else None
