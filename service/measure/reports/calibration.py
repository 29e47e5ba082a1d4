"""The report of `kwscope calibrate`: its tables, and the trade-off curve as inline SVG."""

import math
from typing import Any

from service.measure.calibration.rooms import TITLES
from service.measure.reports.rendering import percent, render

COLUMNS = ["keyword", "threshold", "said", "missed", "delay", "wrong events", "false alarms", "an hour"]
MISS_COLUMNS = ["time", "word", "peak", "threshold", "clip"]
_LABELLED_EVERY = 5


def table_rows(figures: dict[str, Any]) -> list[list[str]]:
    rows = []
    total: dict[str, Any] = {**figures, "label": "all", "threshold": None}
    for row in [*figures["keywords"], total]:
        missed = per_hour = "-"
        if row["said"]:
            missed = "{} [{}, {}]".format(*map(percent, [row["miss_rate"], *row["miss_interval"]]))
        if row["false_alarm_interval"]:
            per_hour = _per_hour(row)
        delay = _delay(row)
        threshold = f"{row['threshold']:.4g}" if row["threshold"] else ""
        cells = [row["label"], threshold, row["said"], missed, delay, row["wrong_events"], row["false_alarms"]]
        rows.append([*map(str, cells), per_hour])
    return rows


def miss_rows(misses: list[dict[str, Any]]) -> list[list[str]]:
    return [
        [f"{miss['time']:.2f} s", miss["label"], f"{miss['peak']:.2f}", f"{miss['threshold']:.4g}", miss["clip"] or ""]
        for miss in misses
    ]


def room_table(rooms: dict[str, Any]) -> list[list[str]]:
    """Its first row is the header."""
    normal = rooms["sensitivities"]["normal"]["rooms"]
    rows = [["", *(TITLES[room] for room in normal), "false alarms an hour"]]
    for name, found in rooms["sensitivities"].items():
        rows.append(
            [f"caught, {name}", *(percent(room["caught"]) for room in found["rooms"].values()), _per_hour(found)]
        )
    rows.append(["wrong words, normal", *(percent(room["wrong"]) for room in normal.values()), ""])
    rows.append(["delay, normal", *map(_delay, normal.values()), ""])
    return rows


def margin_sentence(rooms: dict[str, Any]) -> str:
    points = ", ".join(f"{caught:.0%} at {margin} dB" for margin, caught in rooms["caught_in_crowd"])
    least = rooms["least_margin_db"]
    verdict = "No margin tried is enough" if least is None else f"A word needs {least} dB over a crowd"
    return f"{verdict}. Caught: {points}."


def _per_hour(row: dict[str, Any]) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(row["false_alarms_per_hour"], *row["false_alarm_interval"])


def _delay(row: dict[str, Any]) -> str:
    return "-" if row["median_delay_ms"] is None else f"{row['median_delay_ms']} ms"


class _Axes:
    """Both run from 0 to 100. False alarms are on a scale that is logarithmic from one event up, and holds zero."""

    def __init__(self, result: dict[str, Any]) -> None:
        self._hours = result["hours"]
        self._measure = "false_alarms_per_hour" if self._hours else "wrong_events"
        self._one_event = 1 / (self._hours or 1)
        points = [*result["curve"], result["current"]]
        self._most = max(10 * self._one_event, result["budget"] or 0, *(point[self._measure] for point in points))
        marked = max(figures["miss_rate"] for figures in filter(None, [result["current"], result["chosen"]]))
        self._top = next((top for top in (0.2, 0.4) if top >= 2 * marked), 1.0)
        self.x_title = "false alarms an hour" if self._hours else "wrong events among the clips"
        ticks = [step * 10**power for power in range(-2, 7) for step in (1, 3)]
        self.x_ticks = [(self.x(t), f"{t:,g}") for t in [0, *ticks] if not t or self._one_event / 2 <= t <= self._most]
        self.y_ticks = [(100 - 25 * step, f"{self._top * step / 4:.0%}") for step in range(5)]

    def x(self, alarms: float) -> float:
        return round(100 * math.log1p(alarms / self._one_event) / math.log1p(self._most / self._one_event), 2)

    def point(self, figures: dict[str, Any]) -> tuple[float, float]:
        return self.x(figures[self._measure]), round(100 - 100 * figures["miss_rate"] / self._top, 2)


def calibration_report(result: dict[str, Any]) -> bytes:
    """`result` is the command's JSON."""
    axes, curve = _Axes(result), result["curve"]
    sections = {name: result[name] for name in ("current", "chosen") if result[name]}
    keyword_curves = [
        (keyword["label"], [axes.point(point["keywords"][index]) for point in curve])
        for index, keyword in enumerate(result["current"]["keywords"])
        if keyword["said"]
    ]
    return render(
        "calibration.html",
        **result,
        axes=axes,
        columns=COLUMNS,
        miss_table=[MISS_COLUMNS, *miss_rows(result["misses"])],
        tables={name: table_rows(figures) for name, figures in sections.items()},
        marks={name: axes.point(figures) for name, figures in sections.items()},
        line=[axes.point(point) for point in curve],
        labelled=[(axes.point(point), f"{point['threshold']:.3g}") for point in curve[::_LABELLED_EVERY]],
        keyword_curves=keyword_curves,
        room_table=result["rooms"] and room_table(result["rooms"]),
        margin_sentence=result["rooms"] and margin_sentence(result["rooms"]),
    )
