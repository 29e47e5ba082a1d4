"""`kwscope evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.mismatch import (
    BoardConfigOption,
    BoardPresetOption,
    RemediesOption,
    print_price,
    print_remedies,
    write_remedies,
)
from service.cli.options import (
    AsBoardFlag,
    ConfigOption,
    DatasetArgument,
    JsonFlag,
    LabelsOption,
    ModelOption,
    ProviderOption,
    SplitName,
    SplitOption,
    open_model,
)
from service.cli.reports import withdraw_report
from service.cli.terminal import print_json, print_table, say
from service.output_files import check_writable, write_file

_WORST_SHOWN = 10
_WIDEST_MATRIX = 40


def evaluate(
    dataset: DatasetArgument,
    model: ModelOption = None,
    split: SplitOption = SplitName.all,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    provider: ProviderOption = None,
    as_board: AsBoardFlag = False,
    board_config: BoardConfigOption = None,
    board_preset: BoardPresetOption = None,
    remedies: RemediesOption = None,
    dtype: Annotated[
        str | None,
        typer.Option(help="The board's arithmetic: fix16, fix32_scal, float16, ...", show_default="the config's"),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write a self-contained HTML report.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on labelled clips. Words that it lacks count as its unknown class."""
    from service.api import evaluating

    if (board_preset or remedies) and not board_config:
        raise KwscopeError("--board-preset and --write-remedies need the board's MfccConfig.json; add --board-config")
    inputs = [model, config, labels, board_config]
    if report:
        check_writable(report, inputs)
    withdraw_report(report)
    spotter = open_model(model, config, labels, provider)
    evaluation = evaluating.evaluate(
        dataset,
        spotter,
        split=split.value,
        as_board=as_board,
        board_config=board_config,
        board_preset=board_preset,
        dtype=dtype,
    )
    result = evaluation.to_json()
    if remedies and evaluation.board and evaluation.board.parity is not None:
        write_remedies(remedies, evaluation.board.parity.remedy_files, inputs)
    if report:
        from service.measure.reports.evaluation import evaluation_report

        write_file(report, evaluation_report(result, spotter))
    if as_json:
        print_json(result)
    else:
        _print_result(result)


def _print_result(result: dict[str, Any]) -> None:
    from service.measure.reports.rendering import percent

    with_matrix = len(result["labels"]) <= _WIDEST_MATRIX
    rows = [
        [figures["label"], figures["clips"], percent(figures["recall"]), percent(figures["precision"])]
        + (["|", *(count or "." for count in counts)] if with_matrix else [])
        for figures, counts in zip(result["classes"], result["confusion"], strict=True)
    ]
    print_table(rows, ["said", "clips", "recall", "precision", *(["heard:", *result["labels"]] if with_matrix else [])])
    if result["worst"]:
        say("\nWorst clips:")
        worst = [[clip[key] for key in ("label", "predicted", "score", "path")] for clip in result["worst"]]
        print_table(worst[:_WORST_SHOWN], ["said", "heard", "score", "clip"])
    low, high = result["interval"]
    say(f"\nAccuracy {result['accuracy']:.2%} on {result['clips']} clips (95% interval {low:.1%} to {high:.1%}).")
    if board := result["board"]:
        ways = (f"in {board['dtype']}", "in float32")
        if board["dtype"] == "float32":
            ways = ("as the board computes it", "on the host")
        if "config" in board:
            ways = (f"on an emulated board with {board['config']}", "on the training's features")
        say(
            f"That is {ways[0]}; {ways[1]} it is {board['host_accuracy']:.2%}, "
            f"and {board['changed_predictions']} predictions differ."
        )
    if result["unreadable"]:
        say(f"{len(result['unreadable'])} unreadable clips were not scored; they are listed above.")
    if board and "config" in board:
        for cause in board["causes"]:
            say(f"  {cause['stage']}: {cause['message']}")
        print_price(board)
        print_remedies(board["remedies"])
