"""`kwscope parity`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.mismatch import (
    BoardConfigOption,
    BoardPresetOption,
    RemediesOption,
    print_price,
    print_remedies,
    write_remedies,
)
from service.cli.options import JsonFlag, LabelsOption, ModelOption, open_model
from service.cli.reports import withdraw_report
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, say, tell, warn
from service.output_files import check_writable, write_file


@with_board_options()
def parity(
    model: ModelOption = None,
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The host's front end, with no model.")] = None,
    labels: LabelsOption = None,
    board: BoardOptions = NO_BOARD,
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
    as_json: JsonFlag = False,
) -> None:
    """Compare the host's features with a board's, a dump's or a library's, and name what differs."""
    from service.api import comparing
    from service.audio.files import encode_wav
    from service.measure.parity.probes import dump_probe

    _check_usage({**locals(), **vars(board), "board": board.address})
    inputs = [model, config, labels, audio, features, board_config, *board.files]
    for output in filter(None, [write_config, write_probe, report]):
        check_writable(output, inputs)
    withdraw_report(report)
    spotter = open_model(model, config, labels) if model or not config else None
    config = None if spotter else config
    if write_probe:
        _, ours, length = comparing.host_side(spotter, config)
        write_file(write_probe, encode_wav(dump_probe(ours.sample_rate, length), ours.sample_rate))
        tell(f"Wrote {write_probe}. Dump the board's features of it, then give --audio and --features.")
        return

    found = comparing.parity(
        spotter,
        config=config,
        board=board.choice_if_named(),
        features=features,
        board_config=board_config,
        library=library,
        audio=audio,
        board_preset=board_preset,
        dtype=dtype,
        dataset=dataset,
        key=key,
        raw_type=raw_type,
        q=q,
        offset=offset,
    )
    result = {**found.to_json(), "written_config": None}
    if write_config and found.config_file:
        write_file(write_config, found.config_file)
        result["written_config"] = str(write_config)
    elif write_config:
        earlier = "; the file there is from an earlier run" * write_config.exists()
        warn(f"{write_config} is not written: no config reproduces the other side{earlier}")
    if remedies:
        write_remedies(remedies, found.remedy_files, inputs)
    if report:
        write_file(report, found.to_html())
    (print_json if as_json else _print_result)(result)
    if not found.match:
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
    elif result["snr_db"] >= result["required_db"]:
        say(f"Mismatch, though the values that could be compared agree to {result['snr_db']:.0f} dB.")
    else:
        say(f"Mismatch: {round(result['snr_db'])} dB, where correct arithmetic needs {result['required_db']:.0f} dB.")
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
