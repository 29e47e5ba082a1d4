"""The conventions worth trying for a graph's input, and how usual each is."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from frontend_dsp import PRESETS, ConfigError, FrontEnd, FrontEndConfig, make_config
from frontend_dsp.config.rules import next_power_of_two
from service.convert.identification.conventions import CONVENTIONS, LOG_GUARDS, NORMALISATIONS, PULP
from service.convert.importing.input_fit import Fit, feature_axes
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models.runtime import Shape
from service.models.spec import Layout

# Each list starts with what keyword spotters use most.
_STEPS_MS = (20, 10, 16, 8, 12.5, 15, 25, 30, 32, 40)
_FRAMES_MS = (40, 30, 25, 32, 20, 64, 50, 16, 128)
_COEFFICIENTS = (10, 13, 40, 12, 20, 16, 24, 26, 30, 32, 39, 64, 80)
_BAND_COUNTS = (40, 26, 23, 20, 32, 64, 80, 128)
_LOW_EDGES = (20, 0, 60, 125, 300)
_HIGH_EDGES = (4000, 3800, 6000, 7600)
_WHOLE_FRONT_END_WEIGHT = 10
_FRAMES_TRIED_FIRST = 4
_FEWEST_LOG_MEL_BANDS = 16
_DELTA_METHODS = ("regression", "savgol", "kaldi")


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
    normalisation: str = ""
    deltas: int = 0
    """`n_mfcc` is then the count before them."""
    delta_method: str = _DELTA_METHODS[0]
    log_guard: float | None = None
    wraps: bool = False
    """Whether a pre-emphasis takes the clip's last sample as the one before its first."""

    @property
    def title(self) -> str:
        steps = [self.normalisation and f"normalised ({self.normalisation})", self.deltas and f"deltas {self.deltas}"]
        return ", ".join(map(str, filter(None, [self.preset, *steps])))

    def settings(self) -> dict[str, Any]:
        """As the keys of a config file."""
        convention = CONVENTIONS[self.preset]
        names = ("sample_rate", "frame_size", "frame_step", "n_fft", "n_mels", "fmin", "fmax", "n_mfcc")
        settings = {"preset": convention.preset} | ({"name": self.preset} if convention.keys else {}) | convention.keys
        settings |= {name: getattr(self, name) for name in names} | {"n_dct": 0 if self.log_mel else self.n_mels}
        if PRESETS[convention.preset].reads_as_sdk:
            settings |= {"win_func": "hanning", "mel_shape": "mel", "dtype": "float32"}
        if self.other_sample_units:
            settings["input_scale"] = 32768 / convention.own.get("input_scale", 1)
        if self.deltas:
            settings |= {"deltas": self.deltas, "delta_method": self.delta_method}
            settings |= {"delta_width": 4} if self.delta_method == "savgol" else {}
        if self.log_guard and convention.own.get("log_offset"):
            settings["log_offset"] = self.log_guard
        if self.wraps and convention.own.get("preemphasis"):
            settings["preemphasis_scope"] = "wrap"
        return settings | NORMALISATIONS[self.normalisation]

    @property
    def oddities(self) -> int:
        """How many of its conventions few models are trained with."""
        convention = CONVENTIONS[self.preset]
        own, sizes = convention.own, PRESETS[convention.preset].frame_and_step_ms
        if convention.is_log_mel_only and sizes:  # A whole front end, which few change.
            frame_ms, step_ms = (1000 * size / self.sample_rate for size in (self.frame_size, self.frame_step))
            changes = [frame_ms != sizes[0], step_ms not in (sizes[1], 10, 20), self.other_sample_units]
            changes += [self.fmin != own["fmin"], self.fmax != own.get("fmax", self.sample_rate / 2)]
            return _WHOLE_FRONT_END_WEIGHT * sum(changes) + bool(self.normalisation)
        return sum(
            [
                convention.is_rare,
                self.frame_size < 1.5 * self.frame_step,
                self.n_fft not in (next_power_of_two(self.frame_size), own.get("truncate_frames") and own["n_fft"]),
                self.n_mels not in (40, self.n_mfcc, own.get("n_mels")),
                self.fmin not in (20, own.get("fmin")),
                self.fmax not in (4000, self.sample_rate / 2, own.get("fmax")),
                *map(bool, (self.normalisation, self.log_guard, self.wraps)),
            ]
        )

    @cached_property
    def config(self) -> FrontEndConfig:
        return make_config(self.settings())


class SearchSpace:
    def __init__(self, plain: PlainGraph, sample_rate: int, clip_ms: float) -> None:
        self._plain = plain
        self._shape = _of_a_clip(plain)
        self._rate = sample_rate
        self._clip_ms = clip_ms

    def fit(self, candidate: Candidate) -> Fit | None:
        try:
            if CONVENTIONS[candidate.preset].is_log_mel_only and not candidate.log_mel:
                return None
            if candidate.config.microfrontend and candidate.normalisation:
                return None
            fit = self._plain.fit(candidate.config, self._clip_ms, candidate.layout)
            return None if fit.step_frames and FrontEnd(candidate.config).depends_on_clip else fit
        except (ConfigError, ModelError):
            return None

    def usual(self) -> Iterator[Candidate]:
        """The usual presets at the usual sizes that fit the input."""
        for preset, convention in CONVENTIONS.items():
            if convention.is_tried_first:
                yield from self._at_usual_sizes(preset)

    def unusual(self) -> Iterator[Candidate]:
        """The other presets, and what changes features past recognition: normalisations and deltas."""
        for preset, convention in CONVENTIONS.items():
            if not convention.is_tried_first:
                yield from self._at_usual_sizes(preset)
            for deltas, normalisation in itertools.product(range(3), NORMALISATIONS):
                if convention.takes_normalisation and (deltas or normalisation) and normalisation != "sliding":
                    yield from self._at_usual_sizes(preset, deltas, normalisation)

    def _at_usual_sizes(self, preset: str, deltas: int = 0, normalisation: str = "") -> Iterator[Candidate]:
        for layout, width in self._matrices():
            n_mfcc = width // (1 + deltas)
            if deltas and (width % (1 + deltas) or n_mfcc not in _COEFFICIENTS):
                continue
            for log_mel, (n_mels, fmin, fmax) in self._usual_bands(preset, n_mfcc):
                unframed = Candidate(preset, self._rate, layout, n_mfcc, log_mel, 0, 0, 0, n_mels, fmin, fmax)
                framings = self._framings(replace(unframed, deltas=deltas, normalisation=normalisation))
                yield from itertools.islice(framings, 2 if deltas or normalisation else _FRAMES_TRIED_FIRST)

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
        convention = CONVENTIONS[candidate.preset]
        if not convention.own.get("cmvn"):
            yield [{"normalisation": name} for name in NORMALISATIONS]
        if candidate.deltas:
            yield [{"delta_method": method} for method in _DELTA_METHODS]
        if "log_offset" in convention.keys:
            yield [{"log_guard": guard} for guard in (None, *LOG_GUARDS[1:])]
        if convention.own.get("preemphasis") and "preemphasis_scope" not in convention.own:
            yield [{"wraps": not candidate.wraps}]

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
        own, nyquist = CONVENTIONS[preset].own, self._rate / 2
        speech_commands, own_range = (20, min(4000, nyquist)), (own.get("fmin", 20), own.get("fmax", nyquist))
        bands = [(40, *speech_commands), (40, 20, nyquist), (own.get("n_mels", 40), *own_range)]
        for n_mels, fmin, fmax in dict.fromkeys(bands):
            yield False, (max(n_mels, n_mfcc), fmin, fmax)
            if n_mfcc >= _FEWEST_LOG_MEL_BANDS:
                yield True, (n_mfcc, fmin, fmax)

    def _framings(self, candidate: Candidate) -> Iterator[Candidate]:
        convention = CONVENTIONS[candidate.preset]
        own = PRESETS[convention.preset].frame_and_step_ms
        pairs = itertools.product(_FRAMES_MS if not own else (own[0], *_FRAMES_MS), _STEPS_MS)
        # The library's own sizes come first, then the usual frames at each usual step.
        for frame_ms, step_ms in sorted(dict.fromkeys(pairs), key=lambda one: (one != own, _STEPS_MS.index(one[1]))):
            step, frame = round(step_ms * self._rate / 1000), round(frame_ms * self._rate / 1000)
            n_fft = frame if candidate.preset == PULP else next_power_of_two(frame)
            n_fft = convention.own["n_fft"] if convention.own.get("truncate_frames") else n_fft
            framed = replace(candidate, frame_size=frame, frame_step=step, n_fft=n_fft)
            if frame >= step and self._could_fit(framed) and self.fit(framed):
                yield framed

    def _could_fit(self, candidate: Candidate) -> bool:
        """A rough count of frames, which spares building most configs."""
        values = self._clip_ms / 1000 * self._rate / candidate.frame_step * candidate.n_mfcc * (1 + candidate.deltas)
        for axes in feature_axes(self._shape):
            if None in axes or 0.75 < values / math.prod(size or 1 for size in axes) < 1.35:
                return True
        return False


def _of_a_clip(plain: PlainGraph) -> Shape:
    """A network that streams takes any number of frames, as wide as its input's longest axis."""
    shape = plain.network.input_shape
    sizes = sorted(size or 1 for size in shape)
    is_window = len(sizes) > 1 and sizes[-2] >= min(_COEFFICIENTS)
    return (1, None, sizes[-1]) if plain.network.has_state and not is_window else shape
