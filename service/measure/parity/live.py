"""Parity while both engines run: the board's newest frames against the host's of the same audio."""

import statistics
import time
from collections import deque
from typing import Any

import numpy as np

from frontend_dsp import ConfigError
from frontend_dsp.arrays import Float32, as_samples, to_int16
from frontend_dsp.framing import Framing
from frontend_dsp.number_formats import before_byte_cast
from frontend_dsp.parity.judging import judge
from frontend_dsp.parity.units import raw_scale
from mcu_bridge import Hello
from service.detection.timeline import Stretch
from service.models.spec import ModelSpec

_LATEST_BOARD_SECONDS = 3
_CHECK_SECONDS = 0.5
_CHECKS_KEPT = 7
_FEWEST_CHECKS = 3


class LiveParity:
    """`hear` and `take` run on the DSP thread and only keep data; `check` does the work on another."""

    def __init__(self, spec: ModelSpec, hello: Hello) -> None:
        self._clip_samples = spec.clip_samples
        self._config = before_byte_cast(spec.frontend, hello.front_end.get("byte_cast"))
        try:
            arithmetic = {name: hello.front_end[name] for name in ("dtype", "norm") if name in hello.front_end}
            self._config = self._config.replace(**arithmetic)
        except ConfigError:
            self._config = self._config.replace(dtype="float32")
        self._audio = np.zeros(0, np.float32)
        self._heard = 0
        self._waiting: tuple[Float32, Float32] | None = None
        self._checked_at = 0.0
        self._checks: deque[tuple[bool, float]] = deque(maxlen=_CHECKS_KEPT)
        self.reading: dict[str, Any] | None = None
        """`match` and `snr_db` over the last few seconds."""

    def hear(self, stretch: Stretch) -> None:
        kept = 0 if stretch.restart or stretch.position != self._heard else len(self._audio)
        longest = self._clip_samples + _LATEST_BOARD_SECONDS * self._config.sample_rate
        self._audio = np.concatenate([self._audio[len(self._audio) - kept :], stretch.samples])[-longest:]
        self._heard = stretch.position + len(stretch.samples)

    def take(self, end: int, rows: Float32) -> None:
        """`rows` are the last frames of the board's window that ends at sample `end`."""
        if self._config.carries_state:
            return  # The board's state comes from audio that the host may never have heard.
        stop = len(self._audio) - (self._heard - end)
        if self._clip_samples <= stop <= len(self._audio):
            self._waiting = (self._audio[stop - self._clip_samples : stop], rows)

    def check(self) -> None:
        if self._waiting is None or time.monotonic() < self._checked_at + _CHECK_SECONDS:
            return
        (audio, rows), self._waiting = self._waiting, None
        config, clip = self._config, as_samples(to_int16(audio))[None]
        if not clip.any():
            return  # Digital silence hides most faults.
        self._checked_at = time.monotonic()
        other = np.full((1, Framing.of(config).count(self._clip_samples), config.n_features), np.nan)
        kept = np.nan_to_num(rows[-other.shape[1] :, : config.n_features], nan=1e9, posinf=1e9, neginf=-1e9)
        other[0, -len(kept) :] = np.pad(kept, ((0, 0), (0, config.n_features - kept.shape[1])))
        judgement = judge(config, clip, config.sample_rate, other)
        if not judgement.passed and config.preset == "gap_sdk":
            in_raw_units = judge(config, clip, config.sample_rate, other / raw_scale(config))
            judgement = in_raw_units if in_raw_units.passed else judgement
        self._checks.append((judgement.passed, judgement.snr_db))
        if len(self._checks) >= _FEWEST_CHECKS:
            # By majority: one window may span audio that the link lost.
            passed, snrs = zip(*self._checks, strict=True)
            self.reading = {"match": 2 * sum(passed) > len(passed), "snr_db": round(statistics.median(snrs), 1)}
