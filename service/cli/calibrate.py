"""`kwscope calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.options import JsonFlag, ModelOption, ProviderOption, SplitName, SplitOption, finite, open_model
from service.cli.reports import withdraw_report
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table, say, tell, warn
from service.locations import SHIPPED_MODEL
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from service.measure.calibration.detector_trials import DetectorTrials

_MISSES_SHOWN = 30


def calibrate(
    source: Annotated[Path, typer.Argument(help="A folder of <label>/<clip> files, or a long recording.")],
    model: ModelOption = None,
    marks: Annotated[
        Path | None, typer.Option(help="The recording's label file.", show_default="its name with .txt or .csv")
    ] = None,
    talk: Annotated[
        list[Path] | None, typer.Option(help="Recordings that hold no keyword: a file or a folder. Repeatable.")
    ] = None,
    noise: Annotated[list[Path] | None, typer.Option(help="Noise or talk to lay the clips into. Repeatable.")] = None,
    snr: Annotated[
        float, typer.Option(min=-20, max=60, callback=finite, help="Of each clip over --noise, in dB.")
    ] = 10,
    gain: Annotated[
        float, typer.Option(min=-60, max=20, callback=finite, help="On the clips and their noise, in dB.")
    ] = 0,
    split: SplitOption = SplitName.all,
    clips: Annotated[int, typer.Option(min=1, help="Use at most this many clips, drawn at random.")] = 1500,
    budget: Annotated[
        float | None, typer.Option(callback=finite, help="Choose thresholds for this many false alarms an hour.")
    ] = None,
    in_rooms: Annotated[
        bool, typer.Option("--rooms", help="Also hear the clips in a crowd, by a neighbour, in music and from afar.")
    ] = False,
    music: Annotated[list[Path] | None, typer.Option(help="For --rooms: a file or a folder. Repeatable.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the model here, with those thresholds and figures.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report with the trade-off curve.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    provider: ProviderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure misses, false alarms and delay with the live detector, and set thresholds from a budget."""
    from service.audio.dataset import Unreadable, draw_clips, find_recordings, list_clips
    from service.measure.calibration import recordings
    from service.measure.calibration.detector_trials import DetectorTrials
    from service.measure.calibration.room_summary import stored_figures, summarise_rooms
    from service.measure.calibration.rooms import Rooms
    from service.measure.calibration.streams import Conditions, read_noises
    from service.measure.calibration.summary import calibrated_spec, summarise
    from service.models.saving import check_name, require_file_format, save_model

    if budget is not None and budget <= 0:
        raise KwscopeError("--budget must be a number above 0: no length of audio can show a rate of none")
    if output and budget is None and not in_rooms:
        raise KwscopeError("-o writes what was found; add --budget, in false alarms an hour, or --rooms")
    marks = _marks_for(source, marks)
    if marks and (noise or gain):
        raise KwscopeError("--noise and --gain are for a folder of clips; a recording is heard as it is")
    if budget and not marks and not talk:
        raise KwscopeError("--budget needs audio on which to count false alarms; add --talk")
    if in_rooms and (marks or not talk):
        raise KwscopeError("--rooms lays clips over talk; give a folder of <label>/<clip> files, and --talk")
    if music and not in_rooms:
        raise KwscopeError("--music makes one of the rooms; add --rooms, or give the music as --noise")
    talk, noise, music = talk or [], noise or [], music or []
    for path in filter(None, [output, report]):
        check_writable(path, inputs=[model or SHIPPED_MODEL, source, marks, *talk, *noise, *music])
    withdraw_report(report)
    find_recordings([*talk, *music])
    spotter = open_model(model, provider=provider)
    if output:
        require_file_format(spotter, "writing thresholds with -o")
        check_name(output, spotter.data)

    unreadable: list[Unreadable] = []
    rooms = None
    if marks:
        marked, others = recordings.marked_recording(spotter, source, marks)
        spoken = [marked]
        if others:
            warn(f"not keywords of the model, so counted as talk: {', '.join(others[:20])}")
    else:
        noises = read_noises(noise, spotter.sample_rate)
        chosen = draw_clips(list_clips(source, split.value), clips, seed)
        rooms = Rooms(spotter, chosen, talk, music, seed) if in_rooms else None
        spoken = recordings.clip_recordings(spotter, chosen, Conditions(noises, snr, gain), seed, unreadable)
    talked = recordings.talk_recordings(spotter, talk, unreadable)
    trials = DetectorTrials(spotter.spec.keywords, [*spoken, *talked])
    result, settings = summarise(trials, spotter.spec.detector, budget)
    result = {"model": spotter.name, "source": str(source), **result, "rooms": None, "written": None}
    if rooms:
        on_talk = DetectorTrials(spotter.spec.keywords, talked)
        result["rooms"] = summarise_rooms(rooms, on_talk, settings or spotter.spec.detector)
        unreadable += [file for file in rooms.unreadable if file.path not in {known.path for known in unreadable}]
        if not music:
            result["caveats"].append("the room with music was not measured; give --music")
    result["unreadable"] = [{"path": str(clip.path), "reason": clip.reason} for clip in unreadable]

    if output and (settings or not budget):
        spec = calibrated_spec(spotter.spec, settings, result) if settings else spotter.spec
        save_model(output, spotter.data, spec.with_changes(rooms=stored_figures(result["rooms"])) if rooms else spec)
        result["written"] = str(output)
    if report:
        from service.measure.reports.calibration import calibration_report

        write_file(report, calibration_report(result))
    for text in [*(f"not used: {clip.reason}" for clip in unreadable), *result["caveats"]]:
        warn(text)
    if as_json:
        print_json(result)
    else:
        _print_result(result, trials)
    if budget and not settings:
        tell(f"No threshold catches keywords within {budget:g} an hour. Raise the budget, or adapt the model.")
        raise typer.Exit(EXIT_CHECK_FAILED)


def _marks_for(source: Path, marks: Path | None) -> Path | None:
    if not source.is_file():
        if marks and source.is_dir():
            raise KwscopeError(f"--marks goes with one recording, but {source} is a folder")
        return marks
    beside = [source.with_suffix(suffix) for suffix in (".txt", ".csv", ".tsv")]
    found = marks or next((path for path in beside if path.is_file()), None)
    if found is None:
        raise KwscopeError(f"{source} needs a label file that says when each word was spoken; give --marks")
    return found


def _print_result(result: dict[str, Any], trials: "DetectorTrials") -> None:
    from service.measure.reports.calibration import (
        COLUMNS,
        MISS_COLUMNS,
        margin_sentence,
        miss_rows,
        room_table,
        table_rows,
    )

    say(f"{trials.said.total()} keywords; {trials.hours:.2f} h without any; 95% intervals in brackets")
    say("\nWith the model's thresholds:")
    print_table(table_rows(result["current"]), COLUMNS)
    if result["chosen"]:
        say(f"\nFor a budget of {result['budget']:g} false alarms an hour:")
        print_table(table_rows(result["chosen"]), COLUMNS)
    if misses := result["misses"]:
        say(f"\nMissed{', with those thresholds' if result['chosen'] else ''}:")
        print_table(miss_rows(misses[:_MISSES_SHOWN]), MISS_COLUMNS)
        if len(misses) > _MISSES_SHOWN:
            say(f"and {len(misses) - _MISSES_SHOWN} more, which --json and --report list")
    if result["rooms"]:
        say("\nIn rooms, with those thresholds as normal:")
        print_table(room_table(result["rooms"]))
        say(margin_sentence(result["rooms"]))
    if result["written"]:
        say(f"\nWrote {result['written']}")
