"""A board's model as an engine of a live stream. Its scores come late, or never."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from frontend_dsp import Resampler
from frontend_dsp.arrays import Float32, to_int16
from mcu_bridge import Connection, Feeding, Listening, Output, Window
from mcu_bridge.host.events import probabilities
from service.detection.detector import Detection, Detector
from service.detection.engines import Engine, HostEngine
from service.detection.listener import Decision
from service.detection.timeline import Stretch
from service.live.board.classes import BoardClasses
from service.live.board.plan import EngineChoice
from service.measure.parity.live import LiveParity
from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import DetectorSettings
from service.models.windowed import WindowedModel

_MOST_WINDOWS = 500
_BUSY_SECONDS = 0.5
_PATIENCE_SECONDS = 4.0
_ALARM_SECONDS = 1.0


class BoardEngine:
    """`take` runs on the link's reader thread, and all else on the DSP thread.

    It has its own detector, since the board's labels need not be the host's.
    """

    def __init__(
        self,
        connection: Connection,
        stream: Listening | Feeding | None,
        engine: EngineChoice,
        model: KeywordModel,
        wake: Callable[[], None],
    ) -> None:
        self.model = model
        self._problem = ""
        self._connection = connection
        self._stream = stream
        self._runs_host = engine != "board"
        self._wake = wake
        self._board_rate = stream.hello.sample_rate if stream else model.sample_rate
        self._classes = BoardClasses(stream.hello.labels if stream else (), model.spec.labels)
        self._settings = model.spec.detector
        self._detector = Detector(self._classes.labels, self._settings, model.sample_rate)
        self._resampler = Resampler(model.sample_rate, self._board_rate)
        windowed = model if isinstance(model, WindowedModel) else None
        self._picture = None if self._runs_host or not windowed else _Picture(windowed)
        compares = stream and self._runs_host and Output.FEATURES in stream.outputs
        self.parity = LiveParity(windowed.spec, stream.hello) if windowed and stream and compares else None
        self._windows: deque[Window] = deque(maxlen=_MOST_WINDOWS)
        self._fed = self._heard = self._scored = 0
        self._end_time = math.inf
        self._answered_at, self._alarm_at = time.monotonic(), 0.0

    @property
    def labels(self) -> Sequence[str]:
        return self._classes.labels

    @property
    def warnings(self) -> list[str]:
        warnings = [self._problem] if self._problem else []
        if isinstance(self._stream, Feeding) and self._stream.lost_samples:
            warnings.append(
                "the board fell behind the host's audio, and some was dropped; if that goes on, give it a longer hop "
                "or a larger receive buffer"
            )
        return warnings

    def is_busy(self) -> bool:
        """Whether audio that can wait should."""
        return isinstance(self._stream, Feeding) and self._stream.backlog > _BUSY_SECONDS and self._has_patience()

    def owes_scores(self) -> bool:
        if not isinstance(self._stream, Feeding):
            return False
        hop = self._stream.hop_samples or self._stream.hello.hop_samples
        return self._scored + 2 * hop < self._fed and self._has_patience()

    def _has_patience(self) -> bool:
        """A board that has gone quiet holds nothing up; the alarm wakes the stream to find that out."""
        if self._connection.hello is None or time.monotonic() > self._answered_at + _PATIENCE_SECONDS:
            return False
        if time.monotonic() > self._alarm_at - _ALARM_SECONDS / 2:
            self._alarm_at = time.monotonic() + _ALARM_SECONDS
            alarm = threading.Timer(_ALARM_SECONDS, self._wake)
            alarm.daemon = True
            alarm.start()
        return True

    def host_engines(self, model: KeywordModel) -> Sequence[Engine]:
        if not self._runs_host:
            return []
        return [_AlignedHostEngine(model, self._aligned)]

    def take(self, window: Window) -> None:
        self._answered_at = time.monotonic()
        self._windows.append(window)
        self._wake()

    def feed(self, stretch: Stretch) -> None:
        self._heard = stretch.position + len(stretch.samples)
        if self.parity:
            self.parity.hear(stretch)
        if self._picture:
            self._picture.feed(self._aligned(stretch))
        if isinstance(self._stream, Feeding):
            if not self._stream.backlog:
                self._answered_at = time.monotonic()
            if stretch.restart:
                self._resampler.finish()
                self._fed = round(stretch.position * self._board_rate / self.model.sample_rate)
            samples = to_int16(self._resampler.push(stretch.samples))
            self._connection.feed(self._stream, samples, self._fed, restart=stretch.restart)
            self._fed += len(samples)

    def finish(self) -> None:
        """End the stream with silence, as the host's engine does, so that a word at its very end is still judged."""
        if isinstance(self._stream, Feeding) and self._heard:
            self._end_time = self._heard / self.model.sample_rate
            self.feed(Stretch(np.zeros(self.model.spec.clip_samples * 3 // 4, np.float32), self._heard))

    def decide(self, settings: DetectorSettings) -> list[Decision]:
        if settings is not self._settings:
            self._settings = settings
            self._detector.configure(settings)
        windows = [self._windows.popleft() for _ in range(len(self._windows))]
        return [decision for window in windows if (decision := self._judge(window))]

    def _judge(self, window: Window) -> Decision | None:
        if window.scores is None:
            return None
        if len(window.scores.values) != self._classes.board_count:
            self._problem = (
                f"the board sends {len(window.scores.values)} scores for {self._classes.board_count} labels; "
                "list one label for each score in its hello"
            )
            return None
        if window.restart or window.position < self._scored:
            self._detector.reset()
        self._scored = window.position
        end = round(window.position * self.model.sample_rate / self._board_rate)
        values = self._classes.arrange(probabilities(window.scores))[None]
        smoothed, detections = self._detector.push(values, [end])
        rows = window.features if window.features is not None or not self._picture else self._picture.rows_at(end)
        if self.parity and rows is not None:
            self.parity.take(end, rows)
            rows = None  # The plot shows the host's.
        scores = Scores(values, [end], window.restart, None if rows is None else rows[None])
        heard = [Detection(event.label, event.score, min(event.time, self._end_time)) for event in detections]
        return Decision("board", scores, smoothed, heard)

    def _aligned(self, stretch: Stretch) -> Stretch:
        """Start early, with silence, so that the host's windows end where the board's do."""
        stream = self._stream
        if not (stretch.restart and isinstance(stream, Listening) and stream.outputs & Output.SCORES):
            return stretch
        origin = round(stream.origin * self.model.sample_rate / self._board_rate)
        early = (stretch.position - origin) % self.model.spec.hop_samples
        return Stretch(np.pad(stretch.samples, (early, 0)), stretch.position - early, restart=True)


class _AlignedHostEngine(HostEngine):
    def __init__(self, model: KeywordModel, align: Callable[[Stretch], Stretch]) -> None:
        super().__init__(model)
        self._align = align

    def feed(self, stretch: Stretch) -> None:
        super().feed(self._align(stretch))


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
