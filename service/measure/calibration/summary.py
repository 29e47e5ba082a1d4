"""A calibration's figures as JSON, with what its audio is too short to show."""

from typing import Any

import numpy as np

from service.measure.calibration.detector_trials import DetectorTrials, Miss, Outcome
from service.measure.calibration.thresholds import choose, sweep
from service.measure.evaluation.intervals import count_interval, share_interval
from service.models.spec import DetectorSettings, ListeningSpec

ENOUGH_WORDS = 30
ENOUGH_ALARMS = 10
_NOTE = "thresholds calibrated for"


def summarise(
    trials: DetectorTrials, settings: DetectorSettings, budget: float | None
) -> tuple[dict[str, Any], DetectorSettings | None]:
    """The figures, and the settings for `budget` if some meet it."""
    current, curve = trials.run(settings), sweep(trials, settings)
    chosen = choose(trials, curve, budget) if budget else None
    result = {
        "hours": trials.hours,
        "budget": budget,
        "current": figures(trials, current),
        "chosen": figures(trials, chosen) if chosen else None,
        "misses": [_miss(miss) for miss in trials.misses((chosen or current).settings)],
        "curve": [figures(trials, outcome) for outcome in curve],
        "caveats": caveats(trials, chosen or current, budget),
    }
    return result, chosen.settings if chosen else None


def calibrated_spec(spec: ListeningSpec, settings: DetectorSettings, result: dict[str, Any]) -> ListeningSpec:
    chosen = result["chosen"]
    note = (
        f"{_NOTE} {result['budget']:g} false alarms an hour: {chosen['false_alarms']} in {result['hours']:.2f} h, "
        f"{chosen['missed']} of {chosen['said']} keywords missed"
    )
    return spec.with_changes(detector=settings, notes=(*without_calibration_note(spec.notes), note))


def without_calibration_note(notes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(note for note in notes if not note.startswith(_NOTE))


def figures(trials: DetectorTrials, outcome: Outcome) -> dict[str, Any]:
    settings = outcome.settings
    keywords = [
        {"label": word, "threshold": settings.threshold_of(word)}
        | _rates(
            trials.said[word], outcome.delays.get(word, []), outcome.alarms[word], outcome.wrong[word], trials.hours
        )
        for word in trials.keywords
    ]
    totals = _rates(
        trials.said.total(), outcome.all_delays, outcome.alarms.total(), outcome.wrong.total(), trials.hours
    )
    return {"threshold": settings.threshold, **totals, "keywords": keywords}


def _miss(miss: Miss) -> dict[str, Any]:
    return {**vars(miss), "time": round(miss.time, 3), "peak": round(miss.peak, 4)}


def _rates(said: int, delays: list[float], alarms: int, wrong: int, hours: float) -> dict[str, Any]:
    missed = said - len(delays)
    return {
        "said": said,
        "missed": missed,
        "miss_rate": missed / said if said else None,
        "miss_interval": share_interval(missed, said) if said else None,
        "median_delay_ms": round(1000 * float(np.median(delays))) if delays else None,
        "wrong_events": wrong,
        "false_alarms": alarms,
        "false_alarms_per_hour": alarms / hours if hours else None,
        "false_alarm_interval": [count / hours for count in count_interval(alarms)] if hours else None,
    }


def caveats(trials: DetectorTrials, outcome: Outcome, budget: float | None) -> list[str]:
    found = []
    if few := [f"{word} ({trials.said[word]})" for word in trials.keywords if trials.said[word] < ENOUGH_WORDS]:
        found.append(f"too few words to support a miss rate, which needs {ENOUGH_WORDS} of each: {', '.join(few)}")
    if not trials.hours:
        return [*found, "false alarms were not measured; give --talk, with recordings that hold no keyword"]
    alarms = outcome.alarms.total()
    fewest, most = (count / trials.hours for count in count_interval(alarms))
    minutes = f"{60 * trials.hours:.3g} min"
    if alarms < ENOUGH_ALARMS:
        found.append(
            f"too little audio for a firm false-alarm rate: {alarms} in {minutes} fits anything from {fewest:.1f} to "
            f"{most:.1f} an hour"
        )
    if budget and trials.hours < (needed := count_interval(0)[1] / budget):
        found.append(
            f"too little audio to support a budget of {budget:g} an hour: even with no false alarm that takes "
            f"{60 * needed:.0f} min without keywords, and there are {minutes}"
        )
    return found
