"""Chosen frames of some clips under any settings. Each stage is cached, so a trial pays only for what it changes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from frontend_dsp.across_frames import across_frames
from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config import tables
from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.config.rules import contradictions
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import LOG_FACTORS, SMALLEST_LOG_ARGUMENT, clip_peaks
from frontend_dsp.number_formats import received_samples
from frontend_dsp.parity.evidence import clips_at, frames_of
from frontend_dsp.parity.search.settings import Settings, unchecked

_SIGNAL = itemgetter(
    *("sample_rate", "swap_bytes", "input_limit", "input_overflow", "peak_normalize"),
    *("preemphasis", "preemphasis_scope"),
)
_WINDOW = itemgetter("frame_size", "window_size", "win_func", "window_periodic")
_FRAMES = itemgetter("frame_step", "frame_offset", "padding", "window_position", "remove_dc", "n_fft", "spectrum")
_BANK = itemgetter(
    *("sample_rate", "assumed_sample_rate", "n_fft", "n_mels", "fmin", "fmax"),
    *("mel_scale", "mel_shape", "mel_norm", "bin_spacing"),
)
_DCT = itemgetter("n_mels", "dct_type", "dct_scale")
_RANGES = {
    name: (key.low, key.high)
    for name, key in KEYS.items()
    if key.kind in ("integer", "number") and name not in MICRO_KEYS
}
_NUMBERS = itemgetter(*_RANGES)
_ENTRIES_KEPT = 48
_ROWS_KEPT = 10_000


class Trials:
    """Row i of every result is frame `frames[i]` of clip `clip_numbers[i]`."""

    def __init__(
        self, clips: Float32, rate: int, clip_numbers: NDArray[np.int64], frames: NDArray[np.int64], n_frames: int = 0
    ) -> None:
        """The other side has `n_frames` in each clip."""
        self.clips, self.rate, self.n_frames = clips, rate, n_frames
        self._clip_numbers, self._frames = clip_numbers, frames
        self._caches: dict[str, OrderedDict[Hashable, Any]] = {}

    def features(self, settings: Settings) -> Float64 | None:
        """As `FrontEnd` gives them, but neither rounded nor wrapped; None if the settings are not valid."""
        config = unchecked(settings)
        for value, (low, high) in zip(_NUMBERS(settings), _RANGES.values(), strict=True):
            if value is not None and not low <= value <= high:
                return None
        if contradictions(config):
            return None
        if config.cmvn != "none" or config.deltas or config.unit_range:
            features = self._across_frames(settings)
        elif config.feature_mean or config.feature_std:
            features = (self._coefficients(settings) - (config.feature_mean or 0)) / (config.feature_std or 1)
        else:
            features = self._coefficients(settings)
        features = features * config.output_scale + config.output_offset
        if config.output_overflow == "top_to_min" and config.output_min is not None and config.output_max is not None:
            features[features >= config.output_max - config.output_step / 2] = config.output_min
        if config.output_overflow != "wrap" and (config.output_min, config.output_max) != (None, None):
            return np.clip(features, config.output_min, config.output_max)
        return features

    def _coefficients(self, settings: Settings) -> Float64:
        config = unchecked(settings)
        logs = self._log(config, self.energies(settings))
        coefficients = self._limited(config, logs[:, :-1])
        if config.n_dct:
            dct = self._cached("dct", (_DCT(settings), id(config.dct_matrix)), lambda: tables.scaled_dct(config))
            coefficients = coefficients @ dct[tables.kept_rows(config)].T * tables.row_gains(config)
            if config.c0 != "dct":
                coefficients[:, 0] = logs[:, -1]
        return coefficients

    def _across_frames(self, settings: Settings) -> Float64:
        """These steps need every frame: as many as the other side has, unless it is plainly cut short."""
        config, n_clips = unchecked(settings), len(self.clips)
        count = frames_of(config, self.clips.shape[1], self.rate)
        count = max(self.n_frames if 0 < count - self.n_frames <= 2 else count, self.n_frames, self._frames.max() + 1)
        count = min(count, 2 * self.n_frames or count)
        whole = self._cached(
            "whole", count, lambda: Trials(self.clips, self.rate, *np.divmod(np.arange(n_clips * count), count)), 2
        )
        coefficients = whole._coefficients(settings).reshape(n_clips, count, -1)
        return across_frames(config, coefficients)[self._clip_numbers, self._frames].astype(np.float64)

    def energies(self, settings: Settings) -> Float64:
        """[rows, n_mels + 1]: the mel energies, and the energy that may stand for c0."""
        config = unchecked(settings)
        framed = (_SIGNAL(settings), _WINDOW(settings), _FRAMES(settings))
        banked = (_BANK(settings), id(config.mel_matrix))
        kept = min(max(_ROWS_KEPT // len(self._frames), 2), _ENTRIES_KEPT)
        spectrum, frame_energy = self._cached("spectrum", framed, lambda: self._spectrum(settings), kept)
        mel = self._cached("mel", (framed, banked), lambda: spectrum @ self._bank(config, banked))
        gain = config.input_scale ** (2 if config.spectrum == "power" else 1)
        energies = mel.astype(np.float64) * (gain / config.n_fft if config.spectrum_scale == "n_fft" else gain)
        if config.c0 == "frame_energy":
            energies[:, -1] = frame_energy * config.input_scale**2
        return energies

    def _bank(self, config: FrontEndConfig, key: Hashable) -> Float32:
        def build() -> Float32:
            return np.vstack([tables.mel_filterbank(config), np.ones(config.n_fft // 2 + 1)]).T.astype(np.float32)

        return self._cached("bank", key, build)

    def _signal(self, config: FrontEndConfig) -> Float32:
        audio = self._cached("audio", config.sample_rate, lambda: clips_at(self.clips, self.rate, config.sample_rate))
        signal = received_samples(config, audio)
        if config.peak_normalize != "none":
            signal = signal / clip_peaks(signal, config.peak_normalize)[:, None]
        if config.preemphasis and config.preemphasis_scope != "frame":
            before = np.hstack([signal[:, -1:] * np.float32(config.wraps), signal[:, :-1]])
            signal = signal - np.float32(config.preemphasis) * before.astype(np.float32, copy=False)
        return signal

    def _spectrum(self, settings: Settings) -> tuple[Float32, Float64]:
        config = unchecked(settings)
        signal = self._cached("signal", _SIGNAL(settings), lambda: self._signal(config))
        starts = Framing.of(config).start + self._frames * config.frame_step
        before, after = max(0, -starts.min()), max(0, starts.max() + config.frame_size - signal.shape[1])
        if before or after:
            reflects = config.padding == "center_reflect"
            signal = np.pad(signal, ((0, 0), (before, after)), "reflect" if reflects else "constant")
        frames = sliding_window_view(signal, config.frame_size, axis=1)[self._clip_numbers, starts + before]
        if config.remove_dc:
            frames -= frames.mean(axis=1, keepdims=True)
        energy = np.einsum("tn,tn->t", frames, frames).astype(np.float64)
        if config.preemphasis and config.preemphasis_scope == "frame":
            frames -= np.float32(config.preemphasis) * np.hstack([frames[:, :1], frames[:, :-1]])
        frames *= self._cached("window", _WINDOW(settings), lambda: tables.window_table(config).astype(np.float32))
        magnitudes = np.abs(scipy.fft.rfft(frames, config.n_fft))
        return magnitudes * magnitudes if config.spectrum == "power" else magnitudes, energy

    @staticmethod
    def _log(config: FrontEndConfig, energies: Float64) -> Float64:
        if config.log == "none":
            return energies
        floor = max(config.log_floor, SMALLEST_LOG_ARGUMENT)
        return np.log(np.maximum(energies + config.log_offset, floor)) * LOG_FACTORS[config.log]

    def _limited(self, config: FrontEndConfig, log_mel: Float64) -> Float64:
        if config.log_mel_limit is not None:
            log_mel = np.clip(log_mel, -config.log_mel_limit, config.log_mel_limit)
        if config.top_db is None:
            return log_mel
        highest = np.full(len(self.clips), -np.inf)
        np.maximum.at(highest, self._clip_numbers, log_mel.max(axis=1))
        return np.maximum(log_mel, highest[self._clip_numbers, None] - config.top_db)

    def _cached(self, stage: str, key: Hashable, compute: Callable[[], Any], kept: int = _ENTRIES_KEPT) -> Any:
        cache = self._caches.setdefault(stage, OrderedDict())
        if key not in cache:
            cache[key] = compute()
            if len(cache) > kept:
                cache.popitem(last=False)
        cache.move_to_end(key)
        return cache[key]
