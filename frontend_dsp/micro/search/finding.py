"""Whether another side's features are a microfrontend's, and what the search's best guess amounts to."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.micro.levels import CLIP_OUTPUTS, FEATURE_STEP
from frontend_dsp.micro.search import moves
from frontend_dsp.micro.search.descent import NO_ERROR, Descent, Trial
from frontend_dsp.micro.search.guess import PLAIN_OUTPUT, Guess
from frontend_dsp.micro.search.readings import Reading
from frontend_dsp.micro.search.trials import Fit, Trials

TOLERANCE = 1.5
"""An error may be this many times that between two correct FFTs."""
_FRAMES_SEARCHED = 200
_FEWEST_FRAMES_A_CLIP = 49
# Of the values' spread. Gain control amplifies the FFT's rounding in near silence, where it must not hide a fault.
_MOST_ROUNDING = 0.02
_LEFT_BY_FITTED_NOISE = 0.01
_NEARLY_EXACT = 0.002


@dataclass(frozen=True)
class Account:
    """A guess whose config is in the host's format, unless that is at fault, and how to read the values by it."""

    guess: Guess
    reading: Reading
    fit: Fit

    @property
    def is_exact(self) -> bool:
        return self.fit.error < NO_ERROR


class Finder:
    """`other` [clips, frames, bands] is what the other side made of `clips`, at the rate of the `host`."""

    def __init__(self, host: FrontEndConfig, clips: Float32, other: Float64, readings: Sequence[Reading]) -> None:
        self.trials = Trials(clips, host.sample_rate, other)
        self.anchor, self.values, self._readings = Guess(host), other, readings
        builds = [self._read(self.anchor)]
        if not builds[0].is_exact:
            builds += [self._read(self.anchor.changed(**rounding)) for rounding in moves.roundings()]
        self.stated = min(builds, key=self._cost_of_build)
        """The host's own settings, in the build and the reading that fit best."""

    def _cost_of_build(self, account: Account) -> float:
        return (account.fit.error + NO_ERROR) * 2 ** len(account.guess.differences(self.anchor))

    def rounding(self, account: Account) -> Float64:
        """What another FFT would change of these features."""
        guess = account.guess.changed(**account.reading.output)
        kiss, cmsis = (self.trials.features(guess.changed(micro_fft=name)) for name in ("kiss", "cmsis"))
        return (kiss - cmsis) * account.reading.scale

    def passes(self, account: Account) -> bool:
        if account.is_exact:
            return True
        if account.guess.noise is not None and account.fit.error <= _LEFT_BY_FITTED_NOISE:
            return True
        rounding = np.abs(self.rounding(account)).mean() / self.trials.spread
        return bool(account.fit.error <= TOLERANCE * min(rounding, _MOST_ROUNDING))

    def confirmed(self, suspects: Sequence[FrontEndConfig]) -> Account | None:
        """A config that the other side states, if it gives these very features."""
        for suspect in suspects:
            if suspect.microfrontend and suspect.n_mels == self.values.shape[2]:
                with contextlib.suppress(ConfigError):
                    guess = Guess(suspect)
                    if (fit := self.trials.fit(self.trials.features(guess))).error < NO_ERROR:
                        return Account(guess, Reading({}), fit)
        return None

    def search(self, seconds: float, starts: Sequence[Guess]) -> Account | None:
        """Settings that pass, and that agree clearly better than the host's."""
        start = self.stated.guess.changed(**self.stated.reading.output)
        excerpt = self._excerpt()
        descent = Descent(excerpt, self.anchor, seconds)
        own, usual = descent.nearest([start]), descent.nearest(starts or [start])
        # Another start that is only a little nearer tends to lead astray, so it comes second.
        first, second = (usual, own) if usual.fit.error < own.fit.error / 3 else (own, usual)
        best = descent.run(first)
        if best.fit.error > _NEARLY_EXACT and second.guess != first.guess:
            best = min(best, descent.run(second), key=lambda trial: trial.cost)
        if excerpt is not self.trials:
            whole = Descent(self.trials, self.anchor, seconds / 4 if best.fit.error < _NEARLY_EXACT else 0)
            best = whole.run(whole.nearest([best.guess]))
        found = self._account(best)
        return found if self.passes(found) and found.fit.error < self.stated.fit.error / TOLERANCE else None

    def _excerpt(self) -> Trials:
        """The start of each clip, as far as it takes to hold enough frames that differ."""
        trials, config = self.trials, self.anchor.config
        differing = np.cumsum(trials.excess(self.stated.fit.residual).any(axis=2).sum(axis=0))
        count = max(int(np.searchsorted(differing, _FRAMES_SEARCHED)) + 1, _FEWEST_FRAMES_A_CLIP)
        if 1.25 * count > len(differing) or config.micro_output in CLIP_OUTPUTS:
            return trials
        samples = config.frame_size + math.ceil(count * trials.clips.shape[1] / self.values.shape[1])
        return Trials(trials.clips[:, :samples], trials.rate, self.values[:, :count])

    def _read(self, guess: Guess) -> Account:
        """`guess` in the reading that fits best; of equals, the plainest."""
        accounts: list[Account] = []
        features: dict[str, Float64] = {}
        for reading in self._readings:
            if (key := str(reading.output)) not in features:
                features[key] = self.trials.features(guess.changed(**reading.output))
            # Whole numbers may have been rounded down.
            for lost in (0, 0.5) if self.trials.step == 1 and reading.scale != 1 else (0,):
                shifted = replace(reading, offset=reading.offset - lost)
                accounts.append(Account(guess, shifted, self._held(features[key], shifted)))
            if accounts[-1].is_exact:
                break
        return min(accounts, key=lambda account: max(account.fit.error, NO_ERROR))

    def _held(self, features: Float64, reading: Reading) -> Fit:
        values = features * reading.scale + reading.offset
        return self.trials.fit(np.clip(values, -128, 127) if reading.offset <= -128 else values)

    def _account(self, trial: Trial) -> Account:
        """Where a reading fits as well as the output that the search chose, that output is no fault."""
        host = self.anchor.config
        own = {name: getattr(host, name) for name in (*PLAIN_OUTPUT, "micro_output")}
        read = self._read(trial.guess.changed(**own))
        if read.fit.error <= 1.3 * trial.fit.error + NO_ERROR:
            return read
        guess = trial.guess
        if not trial.fit.is_plain:
            try:
                guess = self._with_scaling(trial)
            except ConfigError:
                return read
        return Account(guess, Reading({}), self.trials.fit(self.trials.features(guess)))

    def _with_scaling(self, trial: Trial) -> Guess:
        """The fitted scale and offset as `output_` keys, in as few digits as fit."""
        trials, guess = self.trials, trial.guess.changed(**PLAIN_OUTPUT)
        if trials.step == 1 and guess.config.micro_output != "raw":
            plain = guess.changed(micro_output="raw")
            if trials.scaled_fit(trials.features(plain)).error <= 1.1 * trial.fit.error + NO_ERROR:
                guess = plain
        features = trials.features(guess)
        line = trials.scaled_fit(features)
        scales = [float(f"{line.scale:.{digits}g}") for digits in range(1, 8)]
        if trials.step == 1:
            scales.insert(3, 256 / max(round(256 / line.scale), 1))
        offsets = [round(line.offset), round(2 * line.offset) / 2, *(round(line.offset, digits) for digits in (2, 5))]
        fits = [trials.fit(features, scale, offset) for offset in offsets for scale in scales]
        least = min(fit.error for fit in fits)
        fit = next(fit for fit in fits if fit.error <= 1.1 * least + NO_ERROR)
        values = features * fit.scale + fit.offset
        margin = max(trials.step, 0.01 * trials.spread)
        return guess.changed(
            output_scale=fit.scale,
            output_offset=fit.offset,
            output_step=float(trials.step == 1),
            output_min=trials.low if values.min() < trials.low - margin else None,
            output_max=trials.high if values.max() > trials.high + margin else None,
        )


def looks_integer(values: Float64) -> bool:
    """Whether `values` are whole numbers, or such numbers over 25.6 as far as two decimals show."""
    numbers = values[np.isfinite(values)]
    steps = numbers / FEATURE_STEP
    return bool((numbers == np.rint(numbers)).all() or np.abs(steps - np.rint(steps)).max() < 0.13)


def usual_starts(sizes: FrontEndConfig, n_mels: int) -> list[Guess]:
    """The microfrontends that people run, at the preset's sizes and then at those of a float config."""
    rate = sizes.sample_rate
    bands = {"sample_rate": rate, "n_mels": n_mels, "fmax": min(7500, rate / 2)}
    framings: list[dict[str, Any]] = [{"preset": "micro_speech"}, {"preset": "micro_wake_word"}]
    own = {name: getattr(sizes, name) for name in ("frame_size", "frame_step")}
    framings += [framings[0] | own, framings[0] | own | {"fmin": sizes.fmin, "fmax": sizes.fmax}]
    switches = [{}, {"pcan": False}, {"pcan": False, "noise_reduction": False}]
    starts = []
    for settings in ({**bands, **framing, **switch} for framing in framings for switch in switches):
        with contextlib.suppress(ConfigError):
            starts.append(Guess(make_config(settings)))
    return starts
