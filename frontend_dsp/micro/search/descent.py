"""The search itself: from a start, keep making the one change that explains most, until nothing is left."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import KEYS
from frontend_dsp.errors import ConfigError
from frontend_dsp.framing import Framing
from frontend_dsp.micro.search import moves
from frontend_dsp.micro.search.carried_noise import with_carried_noise
from frontend_dsp.micro.search.guess import PLAIN_OUTPUT, ROUNDING_KEYS, Guess
from frontend_dsp.micro.search.trials import Fit, Trials

# A change must bring the error down by its price, in nepers.
_PRICE = 0.04
_PRICES = {"noise": 0.3, "micro_output": 0.005, **dict.fromkeys(ROUNDING_KEYS, 0.01)}
_PRICE_OF_SCALING = 0.06
_NEAR = 0.02
_CLEAR_GAIN = 1.4
NO_ERROR = 1e-6
_NEWTON_STEPS = 6
_DIFFERENCES = {"fmin": 4.0, "fmax": 20.0, "dc_notch": 0.004, "pcan_strength": 0.01, "noise_min_signal": 0.01}
_WHOLE_NUMBERS = ("lag", "frame_size", "frame_step")


@dataclass(frozen=True)
class Trial:
    guess: Guess
    fit: Fit
    cost: float

    @property
    def is_exact(self) -> bool:
        return self.fit.error < NO_ERROR


class Descent:
    """Changes are counted from `anchor`. It stops trying new ones after `seconds` of this thread's CPU time."""

    def __init__(self, trials: Trials, anchor: Guess, seconds: float) -> None:
        self._trials, self._anchor = trials, anchor
        self._deadline = time.thread_time() + seconds
        frames = Framing.of(anchor.config).count(trials.clips.shape[1])
        self._fewest_frames = int(0.8 * min(frames, trials.other.shape[1]))

    def judged(self, guess: Guess) -> Trial:
        features = self._trials.features(guess)
        if features.shape[1] < self._fewest_frames:
            raise ConfigError("too few frames are left to judge by")
        price = sum(_PRICES.get(name, _PRICE) for name in guess.differences(self._anchor))
        plain = self._trials.fit(features)
        fits = [plain] if plain.error < NO_ERROR else [plain, self._trials.scaled_fit(features)]
        costs = [math.log(fit.error + NO_ERROR) + price + _PRICE_OF_SCALING * (not fit.is_plain) for fit in fits]
        return Trial(guess, fits[int(np.argmin(costs))], min(costs))

    def nearest(self, starts: Iterable[Guess]) -> Trial:
        trials = [trial for start in starts if (trial := self._tried(start, {}))]
        return self._pruned(self._formatted(_cheapest(trials or [self.judged(self._anchor)])))

    def run(self, best: Trial) -> Trial:
        while not best.is_exact and not self._is_late:
            found = best
            for trial in self._next_steps(best):
                found = _cheapest([found, self._formatted(trial) if trial.cost < found.cost else trial])
                if found.is_exact or self._is_late:
                    break
            if found.cost > best.cost - 0.01:
                break
            best = self._pruned(found)
        return best if best.is_exact else self._without_doubts(best)

    def _without_doubts(self, now: Trial) -> Trial:
        """Where an error is left, some number can always be moved to lessen it a little."""
        for name in now.guess.differences(self._anchor):
            if name in moves.NUMBERS and (trial := self._tried(now.guess, {name: self._anchor.value(name)})):
                if trial.guess.noise is not None:
                    trial = self._with_noise(trial)
                now = trial if trial.fit.error < _CLEAR_GAIN * now.fit.error else now
        return now

    @property
    def _is_late(self) -> bool:
        return time.thread_time() > self._deadline

    def _next_steps(self, now: Trial) -> Iterator[Trial]:
        """The best of each kind of change, the likeliest and quickest first."""
        guess, trials = now.guess, self._trials
        for family in (*moves.switches(guess), moves.roundings()):
            yield self._best(now, family)
        numbers = [name for name in moves.NUMBERS if guess.uses(name)]
        coarse = {}
        for name in numbers:
            yield (trial := self._best(now, moves.each(name, moves.NUMBERS[name])))
            coarse[name] = trial
        likeliest = min(coarse, key=lambda name: coarse[name].cost)
        yield self._rounded(self._fitted(coarse.pop(likeliest), [likeliest]))
        for family in (*moves.resets(trials, guess, now.fit), *moves.inputs(trials, guess)):
            yield self._best(now, family)
        for family in moves.framings(trials, guess):
            yield self._to_the_sample(self._best(now, family))
        if guess.uses("noise_smoothing_bits") and not (guess.reset_frames or guess.restart_samples):
            yield self._with_noise(now)
        # Settings that make up for one another are found only together.
        yield self._rounded(self._with_fewest_numbers(self._fitted(now, numbers)))
        if guess.uses("noise_even_smoothing") and (halved := self._tried(guess, moves.every_second_frame(guess))):
            halved = self._rounded(self._with_fewest_numbers(self._fitted(halved, list(moves.SMOOTHING_KEYS))))
            # It mimics any smoothing, so it counts only if it settles the matter.
            yield halved if halved.is_exact else now
        for name, trial in coarse.items():
            yield self._rounded(self._fitted(trial, [name]))

    def _with_fewest_numbers(self, now: Trial) -> Trial:
        """Puts back each number that the others can make up for, the least needed first."""

        def put_back(name: str) -> Trial | None:
            return self._tried(now.guess, {name: self._anchor.value(name)})

        moved = [name for name in now.guess.differences(self._anchor) if name in moves.NUMBERS]
        needs = {name: trial.fit.error for name in moved if (trial := put_back(name))}
        for name in sorted(needs, key=needs.__getitem__):
            others = [other for other in moved if other != name]
            if (trial := put_back(name)) and trial.fit.error > _CLEAR_GAIN * now.fit.error:
                trial = self._fitted(trial, others)
            if not trial or trial.fit.error > _CLEAR_GAIN * now.fit.error:
                break
            now, moved = trial, others
        return self._fitted(now, moved)

    def _with_noise(self, now: Trial) -> Trial:
        """A scale that was fitted to the wrong state may be none at all."""
        lines = dict.fromkeys([(1.0, 0.0), (now.fit.scale, now.fit.offset)])
        return _cheapest(self.judged(with_carried_noise(self._trials, now.guess, *line)) for line in lines)

    def _best(self, now: Trial, family: Iterable[dict[str, Any]]) -> Trial:
        best = now
        for changes in family:
            if (trial := self._tried(now.guess, changes)) and trial.cost < best.cost:
                best = trial
        return best

    def _tried(self, guess: Guess, changes: dict[str, Any]) -> Trial | None:
        try:
            return self.judged(guess.changed(**changes))
        except ConfigError:
            return None

    def _formatted(self, now: Trial) -> Trial:
        formatted = self._best(now, moves.formats(self._trials))
        # While much else is wrong, a wrong format can fit a little better, and would hide the way on.
        if formatted.fit.error > _NEAR:
            return formatted if formatted.fit.error < now.fit.error / 4 else now
        if (now := formatted).fit.is_plain:
            return now
        raw = self._trials.scaled_fit(self._trials.features(now.guess.changed(**PLAIN_OUTPUT, micro_output="raw")))
        return self._best(now, moves.scalings(now.guess, raw.scale))

    def _pruned(self, now: Trial) -> Trial:
        """Without the changes that later ones made needless."""
        for name in now.guess.differences(self._anchor):
            now = self._best(now, [{name: self._anchor.value(name)}])
        return now

    def _to_the_sample(self, now: Trial) -> Trial:
        for name in _WHOLE_NUMBERS:
            if name in now.guess.differences(self._anchor) or (name == "lag" and now.fit.error < 0.2):
                for stride in (32, 16, 8, 4, 2, 1):
                    if not now.is_exact:
                        value = now.guess.value(name)
                        now = self._best(now, moves.each(name, (value - stride, value + stride)))
        return now

    def _fitted(self, now: Trial, names: list[str]) -> Trial:
        """By Gauss and Newton's method, with differences wide enough to see past the integers' roundings."""
        names = [name for name in names if now.guess.value(name) is not None]
        for _ in range(_NEWTON_STEPS if names else 0):
            if now.is_exact or self._is_late:
                break
            values = np.array([now.guess.value(name) for name in names])
            slopes = np.stack([self._slope(now, name) for name in names], axis=1)
            residual = now.fit.residual.ravel()
            # The few values that jump, as where a band comes out of the noise, must not decide it.
            weights = 1 / np.sqrt(np.abs(residual) + np.abs(residual).mean())
            step = np.linalg.lstsq(slopes * weights[:, None], -residual * weights, rcond=None)[0]
            family = (_within_limits(names, values + share * step) for share in (0.5, 1, 2, 4))
            # Each change is paid for when the fit is done.
            trials = [trial for changes in family if (trial := self._tried(now.guess, changes))]
            nearest = min([now, *trials], key=lambda trial: trial.fit.error)
            now, gain = nearest, 1 - nearest.fit.error / now.fit.error
            if gain < 0.02:
                break
        return now

    def _slope(self, now: Trial, name: str) -> Float64:
        value = now.guess.value(name)
        difference = _DIFFERENCES.get(name, 0.05 * value + 1e-4)
        for signed in (difference, -difference):
            with contextlib.suppress(ConfigError):
                features = self._trials.features(now.guess.changed(**{name: value + signed}))
                moved = self._trials.fit(features) if now.fit.is_plain else self._trials.scaled_fit(features)
                return (moved.residual - now.fit.residual).ravel() / signed
        return np.zeros(now.fit.residual.size)

    def _rounded(self, now: Trial) -> Trial:
        """People set round numbers, and only the very number gives the very integers."""
        for _ in range(2):
            for name in now.guess.differences(self._anchor):
                if name in moves.NUMBERS and (value := now.guess.value(name)) is not None:
                    shorter = dict.fromkeys(moves.round_numbers(value))
                    trials = [trial for short in shorter if (trial := self._tried(now.guess, {name: short}))]
                    least = min(trial.cost for trial in trials or [now])
                    now = next((trial for trial in trials if trial.cost < least + _PRICE), now)
        return now


def _cheapest(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.cost)


def _within_limits(names: list[str], values: Float64) -> dict[str, Any]:
    return {
        name: float(np.clip(value, KEYS[name].low, KEYS[name].high)) for name, value in zip(names, values, strict=True)
    }
