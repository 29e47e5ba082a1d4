"""`kwscope parity`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import (
    BaudOption,
    BoardOption,
    DtrOption,
    RtsOption,
    TraceOption,
    VirtualConfigOption,
    VirtualDtypeOption,
    VirtualFaultsOption,
    VirtualPresetOption,
    board_choice,
    open_board_config,
)
from service.cli.mismatch import (
    BoardConfigOption,
    BoardPresetOption,
    RemediesOption,
    print_price,
    print_remedies,
    write_remedies,
)
from service.cli.options import JsonFlag, LabelsOption, ModelOption, open_config, open_model
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, say, tell, warn
from service.output_files import check_writable, write_file

_LONGEST_AUDIO_SECONDS = 600


def parity(
    model: ModelOption = None,
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The host's front end, with no model.")] = None,
    labels: LabelsOption = None,
    board: BoardOption = None,
    audio: Annotated[Path | None, typer.Option(help="The dump's audio; otherwise it replaces the probes.")] = None,
    features: Annotated[Path | None, typer.Option(help="A dump: NumPy, CSV, C array, binary or console log.")] = None,
    board_config: BoardConfigOption = None,
    board_preset: BoardPresetOption = None,
    library: Annotated[
        str | None, typer.Option(help="python_speech_features, librosa, torchaudio, torchaudio_log or kaldi.")
    ] = None,
    dtype: Annotated[str | None, typer.Option(help="The other side's arithmetic.", show_default="the config's")] = None,
    key: Annotated[str | None, typer.Option(help="The dump's array by name, or #N for a log's Nth printout.")] = None,
    raw_type: Annotated[str | None, typer.Option(help="Of a binary dump: float32, int16, uint8, ...")] = None,
    q: Annotated[int | None, typer.Option("--q", min=-31, max=31, help="The dump's fraction bits.")] = None,
    offset: Annotated[int | None, typer.Option(min=-(2**31), max=2**31, help="The dump's value for 0.")] = None,
    dataset: Annotated[Path | None, typer.Option(help="Labelled clips on which to measure the accuracy lost.")] = None,
    write_config: Annotated[Path | None, typer.Option(help="Write the config that reproduces the other side.")] = None,
    remedies: RemediesOption = None,
    write_probe: Annotated[Path | None, typer.Option(help="Only write a WAV for a board to make a dump of.")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write a self-contained HTML report.")] = None,
    baud: BaudOption = None,
    dtr: DtrOption = True,
    rts: RtsOption = True,
    trace: TraceOption = None,
    virtual_config: VirtualConfigOption = None,
    virtual_preset: VirtualPresetOption = None,
    virtual_dtype: VirtualDtypeOption = None,
    virtual_faults: VirtualFaultsOption = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Compare the host's features with a board's, a dump's or a library's, and name what differs."""
    from frontend_dsp.arrays import fit_length
    from frontend_dsp.parity import Units, read_dump
    from service.audio.dataset import list_clips
    from service.audio.files import encode_wav, read_audio
    from service.measure.parity import probes, sides
    from service.measure.parity.comparison import compare
    from service.models.windowed import require_front_end

    _check_usage(locals())
    inputs = [model, config, labels, audio, features, board_config, virtual_config]
    for output in filter(None, [write_config, write_probe, report]):
        check_writable(output, inputs)
    spotter = require_front_end(open_model(model, config, labels), "parity") if model or not config else None
    ours = spotter.spec.frontend if spotter else open_config(config or Path())
    rate, length = ours.sample_rate, spotter.spec.clip_samples if spotter else ours.sample_rate
    if write_probe:
        write_file(write_probe, encode_wav(probes.dump_probe(rate, length), rate))
        tell(f"Wrote {write_probe}. Dump the board's features of it, then give --audio and --features.")
        return
    clips = list_clips(dataset) if dataset else None
    heard = read_audio(audio, rate, first_seconds=_LONGEST_AUDIO_SECONDS) if audio else None
    sent = probes.probe_clips(rate, length) if heard is None else fit_length(heard, length)[None]

    if features and audio and heard is not None:
        expected = sides.expected_size(ours, heard)
        dump = read_dump(features, key=key, raw_type=raw_type, audio_name=audio.stem, expected_size=expected)
        units = None if q is None and offset is None else Units(2.0 ** (q or 0), offset or 0)
        side = sides.dump_side(features.name, heard, dump, units)
    elif board_config:
        theirs = open_board_config(board_config, board_preset)
        side = sides.config_side(board_config.name, theirs.replace(dtype=dtype or theirs.dtype), ours, sent)
    elif library is not None:
        side = sides.library_side(library.strip().lower(), ours, sent)
    else:
        from service.board.opening import VIRTUAL, open_board

        choice = board_choice(
            board or "",
            baud,
            dtr=dtr,
            rts=rts,
            trace=trace,
            virtual_config=virtual_config,
            virtual_preset=virtual_preset,
            virtual_dtype=virtual_dtype,
            virtual_faults=virtual_faults,
        )
        if board == VIRTUAL and not spotter and not choice.virtual_config:
            choice = dataclasses.replace(choice, virtual_config=ours)
        with open_board(choice, spotter or open_model(None)) as connection:
            side = sides.board_side(connection, ours, sent)
    if dtype:
        side = dataclasses.replace(side, arithmetic={**side.arithmetic, "dtype": dtype})

    comparison = compare(ours, side, spotter, clips)
    result = {**comparison.result, "written_config": None}
    if write_config and comparison.config_file:
        write_file(write_config, comparison.config_file)
        result["written_config"] = str(write_config)
    elif write_config:
        warn(f"{write_config} is not written: no config reproduces the other side")
    if remedies:
        write_remedies(remedies, comparison.remedy_files, inputs)
    if report:
        from service.measure.reports.parity import parity_report

        write_file(report, parity_report(comparison))
    for warning in comparison.result["warnings"]:
        warn(warning)
    (print_json if as_json else _print_result)(result)
    if not result["match"]:
        raise typer.Exit(EXIT_CHECK_FAILED)


def _check_usage(options: dict[str, Any]) -> None:
    def flags(*names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if options[name] is not None]

    chosen = flags("board", "features", "board_config", "library", "write_probe")
    if len(chosen) != 1:
        raise KwscopeError(
            f"{' and '.join(chosen) + ' do not go together' if chosen else 'there is nothing to compare with'}; give "
            "one of --board B, --audio A --features DUMP, --board-config C or --library NAME"
        )
    needs = {
        "audio": flags("features"),
        "features": flags("key", "raw_type", "q", "offset"),
        "board_config": flags("board_preset"),
        "board": flags("baud", "trace", "virtual_config", "virtual_preset", "virtual_dtype"),
        "model": flags("dataset", "labels") if options["config"] else [],
    }
    for needed, given in needs.items():
        if given and options[needed] is None:
            raise KwscopeError(f"{given[0]} needs --{needed.replace('_', '-')}; add it")


def _print_result(result: dict[str, Any]) -> None:
    if result["match"]:
        say(f"Match. {result['verdict']}")
    else:
        say(f"Mismatch: {result['snr_db']:.0f} dB, where correct arithmetic needs {result['required_db']:.0f} dB.")
    if result["preset"]:
        say(f"The other side is nearest to the {result['preset']} preset.")
    for cause in result["causes"]:
        alternatives = f" (or, with the same numbers, {', '.join(cause['alternatives'])})" * bool(cause["alternatives"])
        say(f"\n{cause['stage']}{alternatives}: {cause['message']}")
        for label, remedy in (("On the other side", cause["on_board"]), ("Or on the host", cause["on_host"])):
            if remedy:
                say(f"  {label}: {remedy}")
        if (alone := cause.get("cost")) and len(result["causes"]) > 1:
            accuracy = f", and leaves an accuracy of {alone['accuracy']:.1%}" if "accuracy" in alone else ""
            say(f"  Alone it changes {alone['changed']:.1%} of predictions{accuracy}.")
    if result["causes"]:
        say()
    if result["explained_db"] is not None:
        say(f"Everything else agrees to {result['explained_db']:.0f} dB.")
    if result["cost"]:
        say(result["cost"]["message"])
    for note in result["notes"]:
        say(f"Note: {note}")
    if result["written_config"]:
        say(f"Wrote {result['written_config']}, which reproduces the other side.")
    print_price(result)
    print_remedies(result["remedies"])
