"""`kwscope adapt`."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import DataOption, JsonFlag, ModelOption, SplitName, SplitOption, finite, open_model
from service.cli.terminal import print_json, print_table, say, tell, warn
from service.locations import SHIPPED_MODEL, data_folder
from service.models.labels import is_keyword
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from service.board import BoardChoice
    from service.models.model import Model

_LOSS_REPORTS = 10


@with_board_options()
def adapt(
    dataset: Annotated[
        Path | None, typer.Argument(help="A folder of <label>/<clip> files.", show_default="the collected samples")
    ] = None,
    model: ModelOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The adapted model.", show_default="NAME_adapted.onnx")
    ] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="WORD", help="A folder to learn as a new keyword.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="WORD", help="A taught phrase to take out.")] = None,
    commands: Annotated[
        bool | None,
        typer.Option(
            "--commands/--no-commands", help="Hear the ten commands beside taught phrases.", show_default=False
        ),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            min=0.1, max=100, callback=finite, help="A taught phrase's false alarms an hour.", show_default="1.5"
        ),
    ] = None,
    noise: Annotated[
        list[Path] | None, typer.Option(help="A file or folder of noise.", show_default="its _background_noise_")
    ] = None,
    snr: Annotated[
        float, typer.Option(min=-20, max=60, callback=finite, help="Of the words over that noise, in dB.")
    ] = 0,
    talk: Annotated[
        list[Path] | None, typer.Option(help="Speech without keywords.", show_default="the collected talk")
    ] = None,
    data: DataOption = None,
    split: SplitOption = SplitName.all,
    no_bias: Annotated[bool, typer.Option("--no-bias", help="No bias and the same width, as ODDA's layer.")] = False,
    same_width: Annotated[bool, typer.Option("--same-width", help="New words read only the embedding.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    board: BoardOptions = NO_BOARD,
    steps: Annotated[int, typer.Option(min=1, max=100_000, help="Clips that the board trains on.")] = 300,
    read: Annotated[bool, typer.Option("--read", help="Only save the layer that the board holds now.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Only write the model's layer to the board.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Teach a phrase from ten recordings, or retrain the last layer on your voices and noise. The original is kept."""
    from service.learn.adaptation.adapting import Options
    from service.learn.adaptation.running import BoardTraining, Request, run_adaptation
    from service.models.model import require_graph

    if (read or restore) and (board.address is None or read == restore):
        raise KwscopeError("give either --read or --restore, with --board")
    if board.address is not None and (add or no_bias):
        raise KwscopeError("a board's layer keeps its shape; adapt on the host for --add or --no-bias, and flash that")
    source = model or SHIPPED_MODEL
    output = output or Path(f"{source.stem}_adapted.onnx")
    for path in [] if restore else _output_paths(output):
        check_writable(path, inputs=[source, *(noise or []), *(talk or [])])
    original = require_graph(open_model(model), "adaptation")
    choice = board.choice_if_named()
    if choice and (read or restore):
        _exchange_layer(choice, original, output if read else None, as_json)
        return

    request = Request(
        data=data_folder(data),
        dataset=dataset,
        split=split.value,
        new_words=add or [],
        noise=noise or None,
        talk=talk or [],
        remove=remove or [],
        commands=commands,
        budget=budget,
        options=Options(snr, bias=not no_bias, widen=not same_width, seed=seed),
        on_board=BoardTraining(choice, steps, functools.partial(_tell_loss, steps)) if choice else None,
    )
    adapted = run_adaptation(original, request, output.name)
    result = {**adapted.report, **_write(adapted.model, output)}
    for caveat in result["caveats"]:
        warn(caveat)
    if as_json:
        print_json(result)
    elif "phrases" in result:
        _print_lesson(result)
    else:
        _print_result(result)


def _output_paths(output: Path) -> list[Path]:
    return [output, *(output.parent / (output.stem + ending) for ending in ("_plain.onnx", "_layer.h"))]


def _write(model: "Model", output: Path) -> dict[str, str]:
    from service.learn.adaptation.exports import layer_header, plain_onnx
    from service.models.saving import described

    contents = [described(model.data, model.spec), plain_onnx(model), layer_header(model)]
    for path, content in zip(_output_paths(output), contents, strict=True):
        write_file(path, content)
    return dict(zip(("written", "plain", "c_array"), map(str, _output_paths(output)), strict=True))


def _exchange_layer(choice: "BoardChoice", model: "Model", output: Path | None, as_json: bool) -> None:
    """Read the board's layer into `output`, or without one write the model's to the board."""
    from service.learn.adaptation.running import restore_boards_layer, with_boards_layer

    if output:
        result = _write(with_boards_layer(model, choice, output.name), output)
    else:
        restore_boards_layer(model, choice)
        result = {"restored": model.name}
    if as_json:
        print_json(result)
    else:
        say(f"Wrote {', '.join(result.values())}" if output else f"The board holds the last layer of {model.name}.")


def _tell_loss(steps: int, losses: list[float]) -> None:
    every = math.ceil(steps / _LOSS_REPORTS)
    if len(losses) % every == 0:
        tell(f"step {len(losses)} of {steps}: the board's mean loss is {sum(losses[-every:]) / every:.3f}")


def _print_lesson(result: dict[str, Any]) -> None:
    rows = [
        [one["phrase"], one["recordings"], f"{one['seconds']:.1f} s"]
        + [f"{one['caught'][room]:.0%}" for room in ("quiet", "noise")]
        + [f"{one['false_alarms_per_hour']:g} an hour"]
        for one in result["phrases"]
    ]
    if rows:
        print_table(rows, ["phrase", "recordings", "lasts", "caught", "in noise", "false alarms"])
        say(
            "\nCatches are of these recordings, each left out in turn; other voices may do worse. "
            f"False alarms are on {result['phrases'][0]['talk_hours']:.1f} h of talk."
        )
    for row in result["accuracy"]:
        if row["words"] not in result["added"]:
            say(
                "Of {clips} clips of {words} in {in}, {before:.1%} were right, and {after:.1%} are now.".format_map(row)
            )
    say(f"Wrote {result['written']}, which hears: {', '.join(filter(is_keyword, result['labels']))}.")


def _print_result(result: dict[str, Any]) -> None:
    from service.measure.reports.rendering import percent

    say("Trained on {training_clips} clips; {held_out_clips} held out, by {held_out_by}.\n".format_map(result))
    noise = f"noise at {result['snr_db'] or 0:g} dB"
    rows: list[list[Any]] = [
        [f"{row['words']} in {noise if row['in'] == 'noise' else row['in']}", f"{row['clips']} clips", row]
        for row in result["accuracy"]
    ] + [[f"false alarms in {row['in']}", f"{row['windows']} windows", row] for row in result["false_alarms"]]
    cells = [[name, size, percent(row["before"]), percent(row["after"])] for name, size, row in rows]
    cells += [[f"threshold of {row['words']}", "", row["before"] or "-", row["after"]] for row in result["thresholds"]]
    print_table(cells, ["", "of", "before", "after"])
    if board := result.get("board"):
        say(f"\nThe board's weights are within {board['largest_difference']:.1e} of the host's for the same steps.")
    say(f"\nWrote {result['written']}, with {result['plain']} and {result['c_array']} for other toolchains.")
