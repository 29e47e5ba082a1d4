"""The search: screen the usual conventions on a few clips, then refine the leaders on all of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from service.convert.identification.candidates import OFFSET_BYTES, Candidate, Scaling, SearchSpace
from service.convert.identification.conventions import CONVENTIONS
from service.convert.identification.trials import CandidateRunner, Trial
from service.convert.importing.plain_graph import PlainGraph
from service.progress import track

_SCREENING_CLIPS_PER_OUTPUT = 3
_FINALISTS_PER_PRESET = 2
_FINALISTS = 12
_PRESETS_REFINED = 3
_REFINING_PASSES = 3
# Below this, the rarer front ends are worth their time.
_RECALL_TO_STOP = 0.8
# In standard errors. Hundreds of variations are tried, so a small lead is mostly luck.
_LEAD_TO_CHANGE = 2.5
_LEAD_TO_BREAK_A_TIE = 2.5
# A gain in log-likelihood, over all clips, that is no luck however few clips bring it.
_DECISIVE_GAIN = 15.0
_LAG_TO_GIVE_UP = 0.5
# The log-likelihood, over all clips, that each unusual convention must bring.
_ODDITY_COST = 3.0


@dataclass(frozen=True)
class Ranked:
    trial: Trial
    is_tied: bool
    """Whether these clips cannot tell it from the first."""


class Search:
    def __init__(self, plain: PlainGraph, space: SearchSpace, runner: CandidateRunner) -> None:
        self._plain = plain
        self._space = space
        self._runner = runner
        self._few = max(36, _SCREENING_CLIPS_PER_OUTPUT * runner.n_outputs)

    def run(self, usual: list[Candidate]) -> list[Ranked]:
        """The best candidate of each preset, best first."""
        trials = self._explore(usual, "Trying presets")
        if not trials or _best_first(trials)[0].reading.mean_recall < _RECALL_TO_STOP:
            trials += self._explore(list(dict.fromkeys(self._space.unusual())), "Trying rarer front ends")
        # Sizes that one preset found may suit another better still.
        leader = _best_first(trials)[0].candidate
        others = [self._rescaled(replace(leader, preset=preset)) for preset in CONVENTIONS]
        trials += [self._runner.run(other) for other in others if self._space.fit(other)]
        ranking = _each_preset(_best_first(trials), 1)
        return [Ranked(trial, ranking[0].lead_over(trial) < _LEAD_TO_BREAK_A_TIE) for trial in ranking]

    def _explore(self, candidates: list[Candidate], title: str) -> list[Trial]:
        screened = _best_first(
            self._runner.run(replace(candidate, scaling=scaling), self._few)
            for candidate in track(candidates, title)
            for scaling in self._usual_scalings(candidate)
        )
        finalists = [*screened[:_FINALISTS], *_each_preset(screened, _FINALISTS_PER_PRESET)]
        trials = _best_first(self._runner.run(trial.candidate) for trial in track(finalists, "Scoring finalists"))
        return trials + [self._refine(trial) for trial in track(_each_preset(trials, 1)[:_PRESETS_REFINED], "Refining")]

    def _rescaled(self, candidate: Candidate) -> Candidate:
        own = self._space.fit(candidate) and self._plain.quantisation_for(candidate.config)
        return replace(candidate, scaling=Scaling(own.scale, own.zero_point)) if own else candidate

    def _refine(self, trial: Trial) -> Trial:
        for _ in range(_REFINING_PASSES):
            before = trial
            for changes in [*self._space.variations(trial.candidate), *self._other_scalings(trial.candidate)]:
                trial = self._best_variation(trial, changes)
            if trial is before:
                break
        return trial

    def _best_variation(self, current: Trial, changes: list[dict[str, Any]]) -> Trial:
        run, some = self._runner.run, 2 * self._few
        so_far = run(current.candidate, some)
        others = [other for change in changes if self._space.fit(other := replace(current.candidate, **change))]
        promising = [run(other) for other in others if so_far.lead_over(run(other, some)) < _LAG_TO_GIVE_UP]
        return next((trial for trial in _best_first(promising) if _is_worth_a_change(trial, current)), current)

    def _usual_scalings(self, candidate: Candidate) -> list[Scaling]:
        if own := self._plain.quantisation_for(candidate.config):
            return [Scaling(own.scale, own.zero_point)]
        if not self._plain.takes_integers:
            return [Scaling()] if candidate.normalisation else [Scaling(), OFFSET_BYTES]
        # Quantisers spread the features' range over the type's, with zero in its place or in the middle.
        features, limits = self._runner.features(candidate, 0, self._few), np.iinfo(self._plain.network.input_dtype)
        low, high, middle = float(features.min()), float(features.max()), (limits.min + limits.max + 1) / 2
        step = max(high - low, 1e-6) / (limits.max - limits.min)
        symmetric_step = max(high, -low, 1e-6) / (limits.max - middle)
        return [Scaling(1, middle), Scaling(step, round(limits.min - low / step)), Scaling(symmetric_step, middle)]

    def _other_scalings(self, candidate: Candidate) -> list[list[dict[str, Any]]]:
        if self._plain.input_quantisation:
            return []
        now = candidate.scaling
        factors = (0.25, 0.5, 0.7, 1.4, 2, 4) if self._plain.takes_integers else (0.5, 2)
        groups = [[replace(now, scale=now.scale * factor) for factor in factors]]
        if self._plain.takes_integers:
            groups.append([replace(now, zero_point=now.zero_point + shift) for shift in (-16, -8, -4, -2, 2, 4, 8, 16)])
        else:
            features = self._runner.features(candidate, 0, self._few)
            spread = float(features.std()) + 1e-6
            groups[0].append(Scaling(spread, -float(features.mean()) / spread))
        return [[{"scaling": scaling} for scaling in group] for group in groups]


def _evidence(trial: Trial) -> float:
    return float(trial.reading.log_likelihoods.sum()) - _ODDITY_COST * trial.candidate.oddities


def _is_worth_a_change(trial: Trial, current: Trial) -> bool:
    gain = _evidence(trial) - _evidence(current)
    if gain > 0 and trial.candidate.oddities < current.candidate.oddities:
        return True
    return gain > _DECISIVE_GAIN or (gain > 0 and trial.lead_over(current) > _LEAD_TO_CHANGE)


def _best_first(trials: Iterable[Trial]) -> list[Trial]:
    return sorted(trials, key=_evidence, reverse=True)


def _each_preset(trials: list[Trial], count: int) -> list[Trial]:
    """The first `count` of each preset, in their order."""
    seen: list[str] = []
    kept = []
    for trial in trials:
        if seen.count(trial.candidate.preset) < count:
            seen.append(trial.candidate.preset)
            kept.append(trial)
    return kept
