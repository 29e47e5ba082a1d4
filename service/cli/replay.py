"""`kwscope replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli.options import (
    ConfigOption,
    JsonFlag,
    LabelsOption,
    MaxWaitOption,
    ProviderOption,
    ThresholdOption,
    finite,
    open_model,
)
from service.cli.reports import withdraw_report
from service.cli.terminal import print_json, print_table, say, warn
from service.locations import model_path
from service.output_files import check_writable, scratch_folder, write_file
from service.progress import progress_bar
from service.wording import counted

_KINDS = {"detection": "fired", "false_alarm": "false alarm", "near_miss": "near miss", "miss": "missed"}


def replay(
    audio: Annotated[Path, typer.Argument(help="A saved run, or any audio file.")],
    model: Annotated[
        list[Path] | None,
        typer.Option(
            "--model", "-m", help="Repeat it to compare models.", show_default="a run's own, else the shipped model"
        ),
    ] = None,
    threshold: ThresholdOption = None,
    max_wait: MaxWaitOption = None,
    gain: Annotated[float, typer.Option(min=-40, max=40, callback=finite, help="In dB, on top of a run's own.")] = 0,
    arithmetic: Annotated[
        str | None, typer.Option(help="Also decide with the front end in a board's: float16, fix16, kws_fixed, ...")
    ] = None,
    as_run: Annotated[bool, typer.Option("--as-run", help="Show first how it is decided with no change.")] = False,
    marks: Annotated[
        Path | None, typer.Option(help="What was really said, as Audacity labels.", show_default="a run's own")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write one HTML file, with a timeline and sound.")] = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    provider: ProviderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Decide a recording again: what fired, what nearly did and why, and what would have caught it."""
    from service.measure.replay.comparing import Wish, compare
    from service.measure.replay.recording import audio_of

    paths = [model_path(path) for path in model or []]
    if report:
        check_writable(report, inputs=[audio, *_beside(audio_of(audio)), marks, config, labels, *paths])
    withdraw_report(report)
    models = [open_model(path, config, labels, provider) for path in paths]
    default = models[0] if models else open_model(None, config, labels, provider)
    wish = Wish(models, threshold, gain, arithmetic, as_run, max_wait)
    with scratch_folder() as scratch, progress_bar("Replaying", None):
        comparison = compare(audio_of(audio), marks, default, wish, scratch)
        if report:
            from service.measure.reports.replay import replay_report

            write_file(report, replay_report(comparison))
    for text in comparison.result["warnings"]:
        warn(text)
    if as_json:
        print_json(comparison.result)
    else:
        _print_result(comparison.result)


def _beside(audio: Path) -> list[Path]:
    from service.measure.replay.run_format import marks_path, side_path

    return [audio, side_path(audio), marks_path(audio)] if audio.name else []


def _rows(result: dict[str, Any], lane: dict[str, Any]) -> Iterator[list[str]]:
    """Gaps, changes and findings in order of time, each finding with its remedies below it."""
    events: list[tuple[float, list[str], list[dict[str, Any]]]] = []
    events += [(gap["start"], ["gap", "", "", f"to {gap['stop']:.2f} s"], []) for gap in result["gaps"]]
    events += [(change["time"], ["change", "", "", change["text"]], []) for change in result["changes"]]
    for one in lane["findings"]:
        if one["kind"] in _KINDS:
            peak = "" if one["peak"] is None else f"{one['peak']:.2f}"
            events.append((one["time"], [_KINDS[one["kind"]], one["label"], peak, one["reason"]], one["remedies"]))
    for time, cells, remedies in sorted(events, key=lambda event: event[0]):
        yield [f"{time:9.2f} s", *cells]
        yield from (["", "", "", "", remedy["text"]] for remedy in remedies)


def _print_result(result: dict[str, Any]) -> None:
    say(f"{result['audio']}: {result['seconds']:.1f} s")
    for number, lane in enumerate(result["models"]):
        say(f"\n{lane['title']}")
        if rows := list(_rows(result, lane)):
            print_table(rows, ["     time", "", "word", "peak", "why"])
        say(lane["summary"])
        if number:
            say(f"Against the first: {counted(len(lane['differences']), 'difference')}")
            print_table([f"{one['time']:9.2f} s", one["change"], one["label"]] for one in lane["differences"])
