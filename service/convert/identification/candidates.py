"""The conventions worth trying for a graph's input, and how usual each is."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from frontend_dsp import PRESETS, ConfigError, FrontEndConfig, make_config
from frontend_dsp.config.rules import next_power_of_two
from service.convert.importing.input_fit import Fit, feature_axes, fit_input
from service.convert.importing.pulp_training import PULP_LIBROSA
from service.errors import ModelError
from service.models.runtime import Shape
from service.models.spec import Layout

# Each list starts with what keyword spotters use most.
_STEPS_MS = (20, 10, 16, 8, 12.5, 15, 25, 30, 32, 40)
_FRAMES_MS = (40, 30, 25, 32, 20, 64, 50, 16, 128)
_COEFFICIENTS = (10, 13, 40, 12, 20, 16, 24, 26, 30, 32, 64, 80)
_BAND_COUNTS = (40, 26, 23, 20, 32, 64, 80, 128)
_LOW_EDGES = (20, 0, 60, 125, 300)
_HIGH_EDGES = (4000, 3800, 6000, 7600)
_FRAMES_TRIED_FIRST = 4
_FEWEST_LOG_MEL_BANDS = 16
_PULP_LIBROSA = "pulp_librosa"
# Boards', one benchmark's and one project's variants of a library's features.
_RARELY_TRAINED_WITH = {"gap_sdk", "odda", "cmsis_dsp", "mlperf_tiny", _PULP_LIBROSA}

CONVENTIONS: dict[str, dict[str, Any]] = {
    **{name: {"preset": name} for name in PRESETS},
    _PULP_LIBROSA: {"name": _PULP_LIBROSA, **PULP_LIBROSA},
}
"""What `Candidate.preset` may be, as the keys of a config file."""


@dataclass(frozen=True)
class Scaling:
    scale: float = 1.0
    zero_point: float = 0.0
    clamp: tuple[float, float] | None = None


OFFSET_BYTES = Scaling(1.0, 128.0, (0.0, 255.0))


@dataclass(frozen=True)
class Candidate:
    preset: str
    sample_rate: int
    layout: Layout
    n_mfcc: int
    log_mel: bool
    frame_size: int
    frame_step: int
    n_fft: int
    n_mels: int
    fmin: float
    fmax: float
    other_sample_units: bool = False
    """Samples in int16 units where the preset has -1..1, or the reverse."""
    scaling: Scaling = Scaling()

    def settings(self) -> dict[str, Any]:
        """As the keys of a config file."""
        names = ("sample_rate", "frame_size", "frame_step", "n_fft", "n_mels", "fmin", "fmax", "n_mfcc")
        settings = {name: getattr(self, name) for name in names} | {"n_dct": 0 if self.log_mel else self.n_mels}
        settings = CONVENTIONS[self.preset] | settings
        preset = PRESETS[CONVENTIONS[self.preset]["preset"]]
        if preset.reads_as_sdk:
            settings |= {"win_func": "hanning", "mel_shape": "mel", "dtype": "float32"}
        if self.other_sample_units:
            settings["input_scale"] = 32768 / preset.settings.get("input_scale", 1)
        return settings

    @property
    def oddities(self) -> int:
        """How many of its conventions few models are trained with."""
        own = PRESETS[CONVENTIONS[self.preset]["preset"]].settings
        return sum(
            [
                self.preset in _RARELY_TRAINED_WITH,
                self.frame_size < 1.5 * self.frame_step,
                self.n_fft != next_power_of_two(self.frame_size),
                self.n_mels not in (40, self.n_mfcc, own.get("n_mels")),
                self.fmin not in (20, own.get("fmin")),
                self.fmax not in (4000, self.sample_rate / 2, own.get("fmax")),
            ]
        )

    @cached_property
    def config(self) -> FrontEndConfig:
        return make_config(self.settings())


class SearchSpace:
    def __init__(self, shape: Shape, sample_rate: int, clip_ms: float) -> None:
        self._shape = shape
        self._rate = sample_rate
        self._clip_ms = clip_ms

    def fit(self, candidate: Candidate) -> Fit | None:
        try:
            return fit_input(self._shape, candidate.config, self._clip_ms, candidate.layout)
        except (ConfigError, ModelError):
            return None

    def usual(self) -> Iterator[Candidate]:
        """Every preset at the usual sizes that fit the input."""
        for preset, (layout, n_mfcc) in itertools.product(CONVENTIONS, self._matrices()):
            for log_mel, (n_mels, fmin, fmax) in self._usual_bands(preset, n_mfcc):
                unframed = Candidate(preset, self._rate, layout, n_mfcc, log_mel, 0, 0, 0, n_mels, fmin, fmax)
                yield from itertools.islice(self._framings(unframed), _FRAMES_TRIED_FIRST)

    def variations(self, candidate: Candidate) -> Iterator[list[dict[str, Any]]]:
        """For each convention, the other values that it could take."""
        framings = [
            {"frame_size": other.frame_size, "frame_step": other.frame_step, "n_fft": other.n_fft}
            for other in self._framings(candidate)
        ]
        yield framings
        yield [{"fmax": edge} for edge in (*_HIGH_EDGES, self._rate / 2)]
        if not candidate.log_mel:
            yield [{"n_mels": count} for count in (*_BAND_COUNTS, candidate.n_mfcc)]
        yield [{"fmin": edge} for edge in _LOW_EDGES]
        shortest = next_power_of_two(candidate.frame_size)
        yield [{"n_fft": size} for size in (candidate.frame_size, shortest, 2 * shortest, 2048)]
        yield [{"other_sample_units": not candidate.other_sample_units}]

    def _matrices(self) -> list[tuple[Layout, int]]:
        matrices: list[tuple[Layout, int]] = []
        for axes in feature_axes(self._shape):
            if len(axes) == 2:
                matrices += [("time_major", axes[1])] if axes[1] else []
                matrices += [("coefficient_major", axes[0])] if axes[0] else []
            elif axes[0]:
                counts = [count for count in _COEFFICIENTS if axes[0] % count == 0]
                matrices += [("time_major", count) for count in counts]
                matrices += [("coefficient_major", count) for count in counts]
        return matrices

    def _usual_bands(self, preset: str, n_mfcc: int) -> Iterator[tuple[bool, tuple[int, float, float]]]:
        own, nyquist = PRESETS[CONVENTIONS[preset]["preset"]].settings, self._rate / 2
        speech_commands, own_range = (20, min(4000, nyquist)), (own.get("fmin", 20), own.get("fmax", nyquist))
        bands = [(40, *speech_commands), (40, 20, nyquist), (own.get("n_mels", 40), *own_range)]
        for n_mels, fmin, fmax in dict.fromkeys(bands):
            yield False, (max(n_mels, n_mfcc), fmin, fmax)
            if n_mfcc >= _FEWEST_LOG_MEL_BANDS:
                yield True, (n_mfcc, fmin, fmax)

    def _framings(self, candidate: Candidate) -> Iterator[Candidate]:
        for step_ms, frame_ms in itertools.product(_STEPS_MS, _FRAMES_MS):
            step, frame = round(step_ms * self._rate / 1000), round(frame_ms * self._rate / 1000)
            n_fft = frame if candidate.preset == _PULP_LIBROSA else next_power_of_two(frame)
            framed = replace(candidate, frame_size=frame, frame_step=step, n_fft=n_fft)
            if frame >= step and self._could_fit(framed) and self.fit(framed):
                yield framed

    def _could_fit(self, candidate: Candidate) -> bool:
        """A rough count of frames, which spares building most configs."""
        values = self._clip_ms / 1000 * self._rate / candidate.frame_step * candidate.n_mfcc
        for axes in feature_axes(self._shape):
            if None in axes or 0.75 < values / math.prod(size or 1 for size in axes) < 1.35:
                return True
        return False
