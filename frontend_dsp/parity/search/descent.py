"""Taking the best change, again and again."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.parity.search.moves import Family
from frontend_dsp.parity.search.number_fit import Scored, free_numbers, refine, slopes
from frontend_dsp.parity.search.objectives import Objective
from frontend_dsp.parity.search.settings import Settings, changed_topics, reverted

# What one more changed setting must gain, in dB.
_PRICE_OF_A_CHANGE = 0.12
# These often give the numbers of a floor, which is the likelier fault.
_DEARER = {"log_mel_limit": 1.5, "top_db": 1.5}
_MOST_ROUNDS = 10
_FITTED_EACH_WAY = 5
_GRACE_SECONDS = 2


class Budget:
    """CPU seconds of this thread, so that a busy machine finds the same causes as an idle one."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def part(self, seconds: float) -> "Budget":
        return Budget(min(seconds, self._end - time.thread_time()))

    @property
    def spent(self) -> bool:
        return time.thread_time() > self._end

    @property
    def is_overdue(self) -> bool:
        """A round that has begun is finished, unless long audio makes it far too slow."""
        return time.thread_time() > self._end + _GRACE_SECONDS


@dataclass
class Descent:
    objective: Objective
    anchor: Settings
    moves: Callable[[Scored], Iterable[Family]]
    budget: Budget
    runners_up: list[Scored] = field(default_factory=list)
    """Changes that were good but not the best: places to start again from."""

    def run(self, start: Settings, good_enough: float) -> Scored:
        best = refine(self.objective, start, free_numbers(start, self.anchor))
        for _ in range(_MOST_ROUNDS):
            if best.cost <= good_enough or best.cost == np.inf or self.budget.spent:
                break
            ranked = sorted(self._fitted_moves(best), key=self._priced)
            better = [move for move in ranked if self._priced(move) < self._priced(best) - 0.02]
            if not better:
                break
            gain = best.cost - better[0].cost
            self.runners_up += [move for move in better[1:3] if best.cost - move.cost > max(0.25 * gain, 0.3)]
            best = self._without_idle_changes(better[0])
        return best

    def _priced(self, scored: Scored) -> float:
        topics = changed_topics(scored.settings, self.anchor)
        return scored.cost + _PRICE_OF_A_CHANGE * sum(_DEARER.get(topic, 1) for topic in topics)

    def _fitted_moves(self, now: Scored) -> list[Scored]:
        """Fit the most promising options: by their cost, and by what a fit of the numbers would leave of it."""
        objective = self.objective
        forecast = self._forecaster(now.settings)
        by_cost, by_forecast = [], []
        for family in self.moves(now):
            if self.budget.is_overdue:
                break
            residuals = [(objective.residual(option), option) for option in family.options]
            costs = [(objective.cost_of(residual), residual, option) for residual, option in residuals]
            if usable := [(cost, forecast(r), option) for cost, r, option in costs if r is not None and cost < np.inf]:
                cost, _, option = min(usable, key=lambda entry: entry[0])
                by_cost.append((-np.inf if option is now.settings else cost, option, family.companions))
                _, outlook, option = min(usable, key=lambda entry: entry[1])
                by_forecast.append((outlook, option, family.companions))

        fitted, seen = [], set()
        for entries in (by_cost, by_forecast):
            entries.sort(key=lambda entry: entry[0])
            in_place = sum(entry[0] == -np.inf for entry in entries)
            for _, option, companions in entries[: in_place + _FITTED_EACH_WAY]:
                if (id(option), companions) not in seen:
                    seen.add((id(option), companions))
                    fitted.append(refine(objective, option, free_numbers(option, self.anchor, companions), rounds=3))
        fitted.sort(key=self._priced)
        leaders = [refine(objective, one.settings, free_numbers(one.settings, self.anchor)) for one in fitted[:2]]
        return leaders + fitted[2:]

    def _forecaster(self, settings: Settings) -> Callable[[Float64], float]:
        """An option's cost once the numbers have been refitted, to first order.

        A wrong number often stands in for a setting not yet found; the right option then looks bad until it is undone.
        """
        objective = self.objective
        residual = objective.residual(settings)
        assert residual is not None
        weights = objective.weights(residual)
        jacobian = slopes(objective, settings, residual, free_numbers(settings, self.anchor, ("fmin", "fmax")))
        basis = np.linalg.qr(jacobian[:, jacobian.any(axis=0)])[0]
        unweight = np.divide(1, weights, out=np.zeros_like(weights), where=weights > 0)

        def forecast(option_residual: Float64) -> float:
            weighted = (option_residual * weights).ravel()
            return objective.cost_of((weighted - basis @ (weighted @ basis)).reshape(residual.shape) * unweight)

        return forecast

    def _without_idle_changes(self, best: Scored) -> Scored:
        for topic in changed_topics(best.settings, self.anchor):
            simpler = reverted(best.settings, self.anchor, [topic])
            if (cost := self.objective.cost(simpler)) < best.cost + _PRICE_OF_A_CHANGE / 4:
                best = Scored(cost, simpler)
        return best
