"""`kwscope validate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import (
    ConfigOption,
    JsonFlag,
    LabelsOption,
    ModelOption,
    SplitName,
    SplitOption,
    finite,
    named_model,
    open_model,
)
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table, say, warn
from service.output_files import check_writable

_DIFFERING_SHOWN = 15


class ProtocolName(StrEnum):
    kwscope = "kwscope"
    mlperf = "mlperf"
    modustoolbox = "modustoolbox"


class SentName(StrEnum):
    audio = "audio"
    tensors = "tensors"


class TypeName(StrEnum):
    float32 = "float32"
    int8 = "int8"
    uint8 = "uint8"
    int16 = "int16"


class ColumnName(StrEnum):
    first = "first"
    last = "last"
    none = "none"


@with_board_options()
def validate(
    dataset: Annotated[
        Path | None, typer.Argument(help="A folder of <label>/<clip> audio files, or a CSV or .npy of input tensors.")
    ] = None,
    model: ModelOption = None,
    board: BoardOptions = NO_BOARD,
    against: Annotated[
        Path | None,
        typer.Option(callback=named_model, help="A second model, or a plain .onnx or .tflite with the same input."),
    ] = None,
    random: Annotated[int | None, typer.Option(min=1, max=100_000, metavar="N", help="In place of a dataset.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For --random.")] = 0,
    split: SplitOption = SplitName.all,
    limit: Annotated[int | None, typer.Option(min=1, help="Use at most this many, spread evenly.")] = None,
    label_column: Annotated[ColumnName | None, typer.Option(help="Where a table of tensors has its labels.")] = None,
    min_agreement: Annotated[float, typer.Option(min=0, max=1, callback=finite, help="Fail below this.")] = 0.98,
    max_error: Annotated[
        float | None, typer.Option(min=0, max=1, callback=finite, help="Also fail above this mean score error.")
    ] = None,
    protocol: Annotated[ProtocolName, typer.Option(help="What the board's firmware speaks.")] = ProtocolName.kwscope,
    send: Annotated[
        SentName | None, typer.Option(help="tensors leaves the board's front end out.", show_default="audio if it can")
    ] = None,
    target_labels: Annotated[Path | None, typer.Option(help="The target's labels, if it does not name them.")] = None,
    input_type: Annotated[TypeName | None, typer.Option(help="Of mlperf or modustoolbox firmware.")] = None,
    input_scale: Annotated[
        float | None, typer.Option(min=1e-12, callback=finite, help="S in target's input = host's input / S + Z.")
    ] = None,
    input_zero_point: Annotated[float | None, typer.Option(callback=finite, help="Z.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For device.log, frames.csv and summary.json.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the same inputs on the host's model and on a board, or a second model, and compare the answers."""
    from service.measure.validation import examples, records
    from service.measure.validation.running import Validation
    from service.measure.validation.target import TargetOptions
    from service.measure.validation.verdict import Limits
    from service.models.windowed import require_front_end

    outputs = [*([junit] if junit else []), *(out / name for name in records.FILES if out)]
    for path in outputs:
        check_writable(path, inputs=[dataset, model, against, target_labels, config, labels, *board.files])

    log = records.DeviceLog()
    with records.recorded(out, junit, log) as record:
        is_link = board.address is not None and protocol == ProtocolName.kwscope
        for is_wrong, problem in [
            ((board.address is None) == (against is None), "give either --board B or --against M2"),
            ((dataset is None) == (random is None), "give either a DATASET or --random N"),
            (
                against and (protocol != ProtocolName.kwscope or send or input_type or board.describes_a_link),
                "--against runs a model on this computer; leave out the board's options",
            ),
            (is_link and input_type, "a board with the kwscope link states its input's type; leave out --input-type"),
            (not is_link and send == SentName.audio, f"{protocol} firmware takes tensors only; leave out --send audio"),
            (split != SplitName.all and not (dataset and dataset.is_dir()), "--split is for a folder of clips"),
        ]:
            if is_wrong:
                raise KwscopeError(problem)
        host = require_front_end(open_model(model, config, labels), "validation")
        if dataset is None:
            inputs = examples.random_examples(min(random or 1, limit or random or 1), host, seed)
        elif dataset.is_dir():
            inputs = examples.clip_examples(dataset, host, split.value, limit)
        else:
            inputs = examples.file_examples(dataset, host, label_column.value if label_column else None, limit)
        options = TargetOptions(target_labels, input_scale, input_zero_point)
        run = Validation(host, inputs, options, Limits(min_agreement, max_error), log)
        if against:
            verdict = run.against_model(against)
        elif protocol == ProtocolName.kwscope:
            verdict = run.on_link(board.choice(), send.value if send else None)
        else:
            verdict = run.on_vendor_firmware(board.choice(), protocol.value, input_type)
        record(verdict)

    result = verdict.to_json()
    for note in result["notes"]:
        warn(note)
    if as_json:
        print_json(result)
    else:
        _print_result(result, [problem for problem in verdict.checks.values() if problem])
    if not verdict.passed:
        raise typer.Exit(EXIT_CHECK_FAILED)


def _print_result(result: dict[str, Any], problems: list[str]) -> None:
    from service.measure.reports.rendering import percent

    if differing := result["differing"]:
        rows = [
            [*(row[key] or "-" for key in ("label", "host", "target")), f"{row['error']:.3f}", row["name"]]
            for row in differing[:_DIFFERING_SHOWN]
        ]
        print_table(rows, ["said", "host", "target", "error", "input"])
        more = len(differing) - len(rows)
        say(f"and {more} more, which --json and --out list\n" if more else "")
    error, (low, high) = result["score_error"], result["interval"]
    rows = [
        ["compared", f"{result['model']} and {result['target']} on {result['clips']} inputs, sent as {result['sent']}"],
        ["agreement", f"{result['agreement']:.2%} (95% interval {low:.1%} to {high:.1%})"],
        ["score error", f"mean {error['mean']:.2g}, largest {error['max']:.2g}"],
    ]
    if result["host_accuracy"] is not None:
        rows.append(
            ["accuracy", f"host {percent(result['host_accuracy'])}, target {percent(result['target_accuracy'])}"]
        )
    for name, figures in result["timings"].items():
        clock_hz = result["device"].get("clock_hz") if name in ("feature_cycles", "inference_cycles") else None
        duration = f" ({1000 * figures['mean'] / clock_hz:.3g} ms at {clock_hz / 1e6:g} MHz)" if clock_hz else ""
        rows.append([name.replace("_", " "), f"mean {figures['mean']:,.0f}{duration}, peak {figures['peak']:,.0f}"])
    print_table(rows)
    for cause in result["causes"]:
        say(f"\n{cause['part']}: {cause['message']}")
    say(f"\nFAILED: {'; '.join(problems)}." if problems else "\nPassed.")
