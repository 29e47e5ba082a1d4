"""A model's figures in the rooms: as JSON, and as its file keeps them for the dashboard."""

import math
from collections.abc import Sequence
from typing import Any

from service.measure.calibration.detector_trials import DetectorTrials
from service.measure.calibration.rooms import CROWD_MARGIN_DB, Rooms
from service.measure.calibration.summary import figures
from service.models.spec import DetectorSettings, RoomFigures, Sensitivity

# How far each moves the thresholds, in log-odds.
_SENSITIVITIES = {"cautious": 1.0, "normal": 0.0, "eager": -1.0}
_HIGHEST_THRESHOLD = 0.999
_MARGINS_DB = (0, 5, CROWD_MARGIN_DB, 15, 20, 30)
_ENOUGH_OF_QUIET = 0.75


def summarise_rooms(rooms: Rooms, talk: DetectorTrials, settings: DetectorSettings) -> dict[str, Any]:
    """`talk` holds the recordings on which false alarms are counted."""
    heard = rooms.hear()
    sensitivities = {
        name: _measured(heard, talk, _shifted(settings, talk.keywords, shift)) for name, shift in _SENSITIVITIES.items()
    }
    in_crowd = []
    for margin in _MARGINS_DB:
        trials = heard["crowd"] if margin == CROWD_MARGIN_DB else rooms.hear_in_crowd(margin)
        in_crowd.append((margin, _in_room(trials, settings)["caught"]))
    enough = _ENOUGH_OF_QUIET * sensitivities["normal"]["rooms"]["quiet"]["caught"]
    return {
        "sensitivities": sensitivities,
        "caught_in_crowd": in_crowd,
        "least_margin_db": least_margin(in_crowd, enough),
    }


def stored_figures(summary: dict[str, Any]) -> RoomFigures:
    sensitivities = {
        name: Sensitivity(
            thresholds=found["thresholds"],
            caught={room: round(there["caught"], 3) for room, there in found["rooms"].items()},
            false_alarms_per_hour=round(found["false_alarms_per_hour"], 1),
            false_alarms_at_most=round(found["false_alarm_interval"][1], 1),
        )
        for name, found in summary["sensitivities"].items()
    }
    in_crowd = tuple((margin, round(caught, 3)) for margin, caught in summary["caught_in_crowd"])
    return RoomFigures(
        sensitivities=sensitivities, caught_in_crowd=in_crowd, least_margin_db=summary["least_margin_db"]
    )


def least_margin(caught: list[tuple[int, float]], enough: float) -> int | None:
    """The whole dB from which on, along straight lines between the points, `enough` are caught."""
    last_short = max((index for index, (_, share) in enumerate(caught) if share < enough or not share), default=None)
    if last_short is None:
        return caught[0][0]
    if last_short == len(caught) - 1:
        return None
    (low, fewer), (high, more) = caught[last_short : last_short + 2]
    return math.ceil(low + (high - low) * (enough - fewer) / (more - fewer))


def _shifted(settings: DetectorSettings, keywords: Sequence[str], log_odds: float) -> DetectorSettings:
    def moved(threshold: float) -> float:
        odds = min(threshold, _HIGHEST_THRESHOLD) / (1 - min(threshold, _HIGHEST_THRESHOLD)) * math.exp(log_odds)
        return max(round(odds / (1 + odds), 4), 1e-4) if log_odds else threshold

    return settings.model_copy(update={"thresholds": {word: moved(settings.threshold_of(word)) for word in keywords}})


def _measured(heard: dict[str, DetectorTrials], talk: DetectorTrials, settings: DetectorSettings) -> dict[str, Any]:
    on_talk = figures(talk, talk.run(settings))
    return {
        "thresholds": settings.thresholds,
        "rooms": {room: _in_room(trials, settings) for room, trials in heard.items()},
        **{key: on_talk[key] for key in ("false_alarms", "false_alarms_per_hour", "false_alarm_interval")},
    }


def _in_room(trials: DetectorTrials, settings: DetectorSettings) -> dict[str, Any]:
    found = figures(trials, trials.run(settings))
    return {
        "said": found["said"],
        "caught": 1 - found["miss_rate"],
        "caught_interval": [1 - share for share in reversed(found["miss_interval"])],
        "wrong": found["wrong_events"] / found["said"],
        "median_delay_ms": found["median_delay_ms"],
    }
