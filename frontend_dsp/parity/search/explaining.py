"""The whole search: shape first, then levels, then the plainest way to say it; from several starts if need be."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.parity.evidence import Evidence
from frontend_dsp.parity.judging import TOLERANCE, Judgement, float_twin, inside_audio, judge
from frontend_dsp.parity.search import moves
from frontend_dsp.parity.search.descent import Budget, Descent
from frontend_dsp.parity.search.frames import chosen_rows, miscount, with_fitting_ends
from frontend_dsp.parity.search.levels import fit_levels, with_levels_of
from frontend_dsp.parity.search.normalizing import UNNORMALIZED, FixedStatistics, is_centred, normalizations
from frontend_dsp.parity.search.number_fit import WHOLE_BIN_SHAPES, Scored
from frontend_dsp.parity.search.objectives import ShapeObjective, ValueObjective
from frontend_dsp.parity.search.settings import (
    Settings,
    changed_keys,
    changed_topics,
    settings_of,
)
from frontend_dsp.parity.search.simplifying import complexity, simplify
from frontend_dsp.parity.search.starts import are_bands, at_usual_sizes, giving, likely_presets, with_preset
from frontend_dsp.parity.search.trials import Trials
from frontend_dsp.parity.search.wrapping import find_wraps
from frontend_dsp.parity.units import Units, in_kernel_format, likeliest_units, precision_of, with_each_rounding

_FEWEST_ROWS = 8
_MOST_FAULTS = 3
# A wrong shape must not use up the time that the next start needs.
_SECONDS_FOR_VALUES = 0.4
_MOST_UNWRAPPINGS = 2
_BEYOND_DOUBT_DB = 115
_PASSING_DB = 20 * np.log10(TOLERANCE)
_PRICE_OF_A_PRESET = 1.5
# Two numbers for each coefficient can stand in for several settings.
_PRICE_OF_STATISTICS = 2.5
# Shape costs in dB: above the first, frames may be misaligned; above the second, nothing is alike yet.
_ALIGNED = -14.0
_ALIKE = -5.0


@dataclass(frozen=True)
class Explanation:
    config: FrontEndConfig
    units: Units
    judgement: Judgement
    complexity: float
    ignored_frames: int = 0
    """Frames that reach outside the audio and differ, where no padding explains them."""
    miscount: int = 0
    """By how many frames the config's number differs from the other side's."""

    def beats(self, other: "Explanation | None") -> bool:
        if other is None:
            return True
        if not (self.judgement.passed and other.judgement.passed):
            return self.judgement.passed or (not other.judgement.passed and self._merit > other._merit)
        lead = self.judgement.snr_db - other.judgement.snr_db
        if abs(lead) > 15 and min(self.judgement.snr_db, other.judgement.snr_db) < _BEYOND_DOUBT_DB:
            return lead > 0
        return (round(self.complexity, 3), -lead) < (round(other.complexity, 3), 0)

    @property
    def _merit(self) -> float:
        return self.judgement.snr_db - self.complexity


class Search:
    def __init__(self, config: FrontEndConfig, evidence: Evidence, units: Sequence[Units]) -> None:
        self._evidence, self._units = evidence, units
        self._precision = precision_of(evidence.features)
        self._base = settings_of(config)
        twin = settings_of(float_twin(config))
        self._own_anchors = [self._base] if twin == self._base else [twin, self._base]
        clip_numbers, frames = chosen_rows(evidence.features)
        self.can_run = len(frames) >= _FEWEST_ROWS and bool(evidence.features.any())
        self._trials = Trials(evidence.clips, evidence.rate, clip_numbers, frames, evidence.features.shape[1])
        self._other = np.nan_to_num(evidence.features[clip_numbers, frames], posinf=0, neginf=0)
        self._shape = ShapeObjective(self._trials, self._other)

    def likeness(self) -> float:
        """The config's own shape cost."""
        return self._shape.rough_cost(self._base)

    def as_stated(self) -> Explanation:
        """The config itself, in the units that suit it best."""
        readings = self._readings(self._base, self._base, as_stated=True)
        # On quiet audio such a kernel's values can be too far from float's to show their own format.
        readings += in_kernel_format(self._base["dtype"], self._units)
        if self._base["output_step"]:  # The config says how it rounds.
            readings = [units for units in readings if units.rounding == "nearest"]
        return min((self.judged(self._base, units, 0) for units in readings), key=lambda one: one.judgement.error)

    def run(self, budget: Budget, hints: Sequence[Settings] = ()) -> Explanation | None:
        """The best explanation found, which may not pass; None if nothing resembles the other side."""
        best: Explanation | None = None
        runners_up: list[tuple[Scored, Settings]] = []
        finished: list[float] = []
        self._learn_wraps(self._base)
        for attempt, (start, anchor) in enumerate(self._starts(hints, runners_up)):
            shaped = self._shaped(start, anchor, budget, runners_up)
            for _ in range(_MOST_UNWRAPPINGS):
                if all(shaped.cost < cost for cost in finished) and self._learn_wraps(shaped.settings):
                    finished.clear()
                    shaped = self._shaped(shaped.settings, anchor, budget, runners_up)
            is_new = all(abs(shaped.cost - cost) > 0.01 and shaped.cost < cost + 1 for cost in finished)
            if (shaped.cost < _ALIKE or not self._shape.informative.any()) and is_new:
                finished.append(shaped.cost)
                for explanation in self._finished(shaped.settings, anchor, budget):
                    best = explanation if explanation.beats(best) else best
            elif attempt == 0:
                # Noise can bury the shape and still leave one large error of level to be seen.
                singles = (one for one in self._finished(anchor, anchor, Budget(0)) if one.complexity < 1.5)
                best = next((one for one in singles if one.judgement.passed), None)
            if budget.spent or (best and best.judgement.passed and self._is_plain(best)):
                break
        # A library may differ from a simpler explanation only on audio quieter than this.
        for name in self._presets if best and best.judgement.passed and best.judgement.snr_db > 80 else ():
            with contextlib.suppress(ConfigError):
                assert best is not None
                library = self.judged({**with_preset(self._base, name), "dtype": "float32"}, best.units, np.inf)
                best = library if library.judgement.snr_db > _BEYOND_DOUBT_DB and library.beats(best) else best
        return best

    def judged(self, settings: Settings, units: Units, price: float) -> Explanation:
        evidence, config = self._evidence, FrontEndConfig(**settings)
        other, stored = units.features(evidence.features), self._precision.noise / units.scale
        judgement = judge(config, evidence.clips, evidence.rate, other, stored_noise=stored)
        off_by = miscount(settings, evidence)
        if not judgement.passed:
            started, ended = inside_audio(config, self._samples(settings), judgement.host.shape[1])
            # What a board finds past its buffer is not audio, nor is what it finds before a shifted one.
            known = ended & (started | (config.frame_offset == self._base["frame_offset"]))
            if config.padding == "center_reflect" and config.frame_offset == self._base["frame_offset"]:
                known[:] = True
            if known.sum() > (~known).sum() > 0:
                inner = judge(config, evidence.clips, evidence.rate, other, stored_noise=stored, frames=known)
                if inner.passed:
                    return Explanation(config, units, inner, price + 0.05, int((~known).sum()), off_by)
        return Explanation(config, units, judgement, price, 0, off_by)

    def with_fixed_statistics(self, settings: Settings, units: Units) -> Settings | None:
        """`settings` with the mean and standard deviation of each value that fit the other side best."""
        return FixedStatistics(self._trials, units.features(self._other)).stated(settings)

    @cached_property
    def _presets(self) -> list[str]:
        return likely_presets(self._evidence.features)

    @cached_property
    def _is_centred(self) -> bool:
        return is_centred(self._evidence.features)

    def _shaped(
        self, start: Settings, anchor: Settings, budget: Budget, runners_up: list[tuple[Scored, Settings]]
    ) -> Scored:
        descent = Descent(self._shape, anchor, lambda now: self._shape_moves(now, anchor), budget)
        shaped = descent.run(start, self._shape.exact)
        runners_up += [(other, anchor) for other in descent.runners_up]
        return shaped

    def _learn_wraps(self, settings: Settings) -> bool:
        """Whether the features of `settings` change what is known of where the other side wraps."""
        known, found = self._shape.wraps, find_wraps(self._other, self._trials.features(settings))
        if np.array_equal(known.turns if known else 0, found.turns if found else 0):
            return False
        shape = ShapeObjective(self._trials, self._other, found)
        if shape.cost(settings) >= self._shape.cost(settings):
            return False
        self._shape = shape
        return True

    def _is_plain(self, explanation: Explanation) -> bool:
        """Many changes that pass only within the noise may be standing in for a few that were missed."""
        price = _PRICE_OF_A_PRESET * (explanation.config.preset != self._base["preset"])
        return explanation.complexity - price < _MOST_FAULTS + 0.5 or explanation.judgement.snr_db > 80

    def _samples(self, settings: Settings) -> int:
        return round(self._evidence.clips.shape[1] * settings["sample_rate"] / self._evidence.rate)

    def _start_cost(self, start: Settings, anchor: Settings) -> float:
        return self._shape.cost(start) + 0.2 * len(changed_keys(start, anchor)) + bool(miscount(start, self._evidence))

    def _shape_moves(self, now: Scored, anchor: Settings) -> Iterator[moves.Family]:
        frames = self._evidence.features.shape[1]
        yield from moves.shape_moves(self._shape, now.settings, anchor, frames, wide=now.cost > _ALIGNED)
        yield from moves.normalization_moves(now.settings, frames, is_centred=self._is_centred)

    def _starts(
        self, hints: Sequence[Settings], runners_up: list[tuple[Scored, Settings]]
    ) -> Iterator[tuple[Settings, Settings]]:
        """Each with the settings that its changes are counted from."""
        cost = self._shape.cost
        own = min(self._own_anchors, key=cost)
        yield from ((hint, own) for hint in hints)
        bands = are_bands(self._evidence.features)
        plain = giving(own if self._is_centred or own["cmvn"] == "none" else {**own, **UNNORMALIZED}, bands=bands)
        first = min(own, plain, key=cost)
        starts = [(cost(first) - 2, first, own)]
        if cost(first) > self._shape.exact:
            for name in self._presets:
                anchor = with_preset(self._base, name)
                sized = min(at_usual_sizes(giving(anchor, bands=bands)), key=lambda one: self._start_cost(one, anchor))
                if changed_keys(sized, own):
                    starts.append((cost(sized) + _handicap(name), sized, own if name == own["preset"] else anchor))
        starts.sort(key=lambda start: start[0])
        starts[1:] = sorted(starts[1:], key=lambda start: start[1] is not first)
        for rank, (_, start, anchor) in enumerate(starts):
            yield start, anchor
            # Under a high floor a cepstrum looks like bands, and then no other start has a DCT.
            if rank == 0 and own["n_dct"] and not first["n_dct"]:
                yield own, own
            for _ in range(2):
                if runners_up:
                    other, its_anchor = runners_up.pop(0)
                    yield other.settings, its_anchor

    def _readings(self, shaped: Settings, anchor: Settings, *, as_stated: bool = False) -> list[Units]:
        host = self._trials.features(with_levels_of(shaped, anchor))
        units = self._units[0]
        if host is not None and len(self._units) > 1:
            gains, weights = self._shape.lines(host)
            direct = float(np.sum(host * self._other) / (np.sum(host**2) + 1e-30))
            estimates = [float(np.median(gains[weights > 0])), float(gains[0])] if weights.any() else []
            if estimates and np.ptp(np.quantile(gains[weights > 0], (0.25, 0.75))) > 0.2 * abs(estimates[0]):
                estimates.reverse()  # Under a lifter, only c0 has the format's own gain.
            units = likeliest_units(self._units, self._other, host, [*estimates, direct], other_logs=not as_stated)
        return with_each_rounding(units, self._precision)

    def _finished(self, shaped: Settings, anchor: Settings, budget: Budget) -> Iterator[Explanation]:
        """The shape with its levels: under a normalisation, under none, or else with fixed statistics."""
        for normalized in normalizations(self._evidence.features, shaped):
            explanations = list(self._levelled(normalized, anchor, budget))
            yield from explanations
            if any(one.judgement.passed and one.complexity < _MOST_FAULTS + 0.5 for one in explanations):
                return
        for origin in [anchor] if anchor in self._own_anchors else [self._own_anchors[0], anchor]:
            with contextlib.suppress(ConfigError):
                yield from self._standardized({**shaped, **UNNORMALIZED}, origin)

    def _levelled(self, shaped: Settings, start_anchor: Settings, budget: Budget) -> Iterator[Explanation]:
        """Counted from the config and from the nearest preset."""
        presets = [with_preset(self._base, name) for name in self._presets if name != self._base["preset"]]
        nearest = min(presets, key=lambda preset: len(changed_topics(shaped, with_levels_of(preset, shaped))))
        anchors = [start_anchor]
        anchors += [anchor for anchor in (*self._own_anchors, nearest) if anchor != start_anchor]
        fewest = np.inf
        for anchor in anchors:
            price = 0 if anchor in self._own_anchors else _PRICE_OF_A_PRESET
            is_too_late = budget.spent and price and anchor is not start_anchor and fewest == np.inf
            if price + (price == 0) >= fewest or is_too_late:
                continue
            readings = self._readings(shaped, anchor)
            fits = [(fit_levels(self._values(units), shaped, anchor), units) for units in readings]
            for fit, units in sorted(fits, key=lambda pair: pair[0].cost):
                try:
                    explanation = self._completed(fit, units, anchor, price, budget)
                except ConfigError:
                    continue
                yield explanation
                if not explanation.judgement.passed:
                    break
                fewest, shaped = min(fewest, explanation.complexity), settings_of(explanation.config)
                # An offset, or a gain on log-mel, can make up for the half step between two roundings.
                shifts = ["output_offset", *["input_scale"] * (not shaped["n_dct"])]
                if all(shaped[name] == anchor[name] for name in shifts):
                    break

    def _standardized(self, shaped: Settings, anchor: Settings) -> Iterator[Explanation]:
        """With a fixed mean and standard deviation for each coefficient, if those make it pass."""
        units = replace(self._readings(shaped, anchor, as_stated=True)[0], rounding="nearest")
        values = FixedStatistics(self._trials, units.features(self._other))
        start = with_levels_of(shaped, anchor)
        if (stated := values.stated(start)) is None:
            return
        noise = values.cost_of_error(self.judged(stated, units, 0).judgement.noise)
        if (cost := values.cost(start)) > noise + _PASSING_DB:
            return
        limit = max(cost + 1, min(noise + 1.5, cost + 6), values.exact)
        if stated := values.stated(simplify(values, Scored(cost, start), anchor, limit, limit).settings):
            price = _PRICE_OF_STATISTICS + _PRICE_OF_A_PRESET * (anchor not in self._own_anchors)
            yield self._verified(stated, units, anchor, price)

    def _values(self, units: Units) -> ValueObjective:
        return ValueObjective(self._trials, units.features(self._other))

    def _completed(self, fit: Scored, units: Units, anchor: Settings, price: float, budget: Budget) -> Explanation:
        values = self._values(units)

        def all_moves(now: Scored) -> Iterator[moves.Family]:
            yield from moves.value_moves(values, now.settings)
            yield from moves.shape_moves(values, now.settings, anchor, 0, wide=False)

        first = self.judged(self._on_its_grid(fit.settings, units), units, price).judgement
        noise = values.cost_of_error(first.noise)
        is_resampled = fit.settings["sample_rate"] != self._evidence.rate
        good_enough = 1 + (values.cost_of_error(first.float_noise) if is_resampled else noise)
        fit = Descent(values, anchor, all_moves, budget.part(_SECONDS_FOR_VALUES)).run(
            fit.settings, max(good_enough, values.exact)
        )
        # A fit far below the dtype's noise shows that the other side does not have that noise.
        if fit.cost < noise - (15 if is_resampled else 9):
            noise = values.cost_of_error(first.float_noise)
        passing = noise + _PASSING_DB
        limit = max(fit.cost + 1, min(fit.cost + 3, passing - 1), noise + 1.5)
        return self._verified(simplify(values, fit, anchor, limit, passing).settings, units, anchor, price)

    def _verified(self, settings: Settings, units: Units, anchor: Settings, price: float) -> Explanation:
        """`settings` completed with what only the frames that the search left out can show, and judged on all."""
        settings = self._on_its_grid({**settings, "preset": anchor["preset"]}, units)
        other = units.features(self._evidence.features)
        placed = with_fitting_ends(settings, anchor, self._evidence, other)
        explanation = self.judged(placed, units, 0)
        if placed["output_step"] and not explanation.judgement.passed:
            rounded = {**placed, "output_rounding": "floor" if placed["output_rounding"] == "nearest" else "nearest"}
            if (trial := self.judged(rounded, units, 0)).judgement.passed:
                placed, explanation = rounded, trial
        finite = other[np.isfinite(other)]
        if not explanation.judgement.passed and placed["output_overflow"] == "saturate" and np.ptp(finite):
            # A limit may be reached only in frames that the search left out.
            limited = {**placed, "output_min": float(finite.min()), "output_max": float(finite.max())}
            if (trial := self.judged(limited, units, 0)).judgement.passed:
                placed, explanation = limited, trial
        # Where an offset makes up for the rounding, the rounder offset and then nearest rounding are the likelier.
        offsets = (placed["output_offset"], placed["output_offset"] / placed["output_scale"])
        price += 0.006 * (units.rounding != "nearest") + 0.004 * min(len(f"{one:g}".strip("-0.")) for one in offsets)
        return replace(explanation, complexity=explanation.complexity + price + complexity(placed, anchor))

    def _on_its_grid(self, settings: Settings, units: Units) -> Settings:
        """Without the rounding of `settings`, if the other side's values do not lie on its steps."""
        steps = units.features(self._other) / (settings["output_step"] or np.inf)
        is_on_grid = units.rounding == "nearest" and np.abs(steps - np.rint(steps)).max() < 0.02
        return settings if is_on_grid else {**settings, "output_step": 0.0}


def _handicap(preset: str) -> float:
    """In dB. A search seldom gets out of a library's whole-bin filterbank, so that start must be clearly the best."""
    return 3.0 * (PRESETS[preset].settings.get("mel_shape") in WHOLE_BIN_SHAPES[1:])
