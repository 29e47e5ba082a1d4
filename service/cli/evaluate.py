"""`kwscope evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import open_board_config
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
    open_board_front_end,
    open_model,
)
from service.cli.terminal import print_json, print_table, say, warn
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from frontend_dsp import FrontEndConfig
    from service.audio.dataset import Clip
    from service.measure.parity.comparison import Comparison
    from service.models.windowed import WindowedModel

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
    from service.audio.dataset import list_clips
    from service.measure.evaluation import clips
    from service.models.windowed import require_front_end

    if dtype and not (as_board or board_config):
        raise KwscopeError("--dtype is the board's arithmetic; add --as-board or --board-config")
    if (board_preset or remedies) and not board_config:
        raise KwscopeError("--board-preset and --write-remedies need the board's MfccConfig.json; add --board-config")
    inputs = [model, config, labels, board_config]
    if report:
        check_writable(report, inputs)
    spotter = open_model(model, config, labels, provider)
    boards = []
    if as_board or board_config:
        windowed = require_front_end(spotter, "scoring a board's features")
        theirs = open_board_config(board_config, board_preset) if board_config else windowed.spec.frontend
        theirs = theirs.replace(dtype=dtype or theirs.dtype)
        boards = [open_board_front_end(theirs)]
    if board_config:
        from service.measure.parity.cost import BoardInput

        boards = [BoardInput(theirs, windowed)]
    listed = list_clips(dataset, split.value)
    host, *on_board = clips.evaluate(spotter, listed, boards)

    result: dict[str, Any] = {"model": spotter.name, "dataset": str(dataset), "split": split.value, "board": None}
    result |= (on_board[0] if on_board else host).to_json()
    for board in on_board:
        changed = int((board.predicted != host.predicted).sum())
        result["board"] = {"dtype": theirs.dtype, "host_accuracy": host.accuracy, "changed_predictions": changed}
    if board_config:
        comparison = _compare(windowed, board_config.name, theirs, listed)
        result["board"] |= {key: comparison.result[key] for key in ("causes", "cost", "remedies")}
        result["board"]["config"] = board_config.name
        if remedies:
            write_remedies(remedies, comparison.remedy_files, inputs)
    for clip in host.unreadable:
        warn(f"not scored: {clip.reason}")
    for word, count in host.skipped.items():
        warn(f'not scored: {count} clips of "{word}", since the model has neither that class nor an unknown one')
    if report:
        from service.measure.reports.evaluation import evaluation_report

        write_file(report, evaluation_report(result, spotter))
    if as_json:
        print_json(result)
    else:
        _print_result(result)


def _compare(model: "WindowedModel", name: str, board: "FrontEndConfig", clips: "list[Clip]") -> "Comparison":
    from service.measure.parity.comparison import compare
    from service.measure.parity.probes import probe_clips
    from service.measure.parity.sides import config_side

    ours = model.spec.frontend
    side = config_side(name, board, ours, probe_clips(ours.sample_rate, model.spec.clip_samples))
    comparison = compare(ours, side, model, clips)
    for warning in comparison.result["warnings"]:
        warn(warning)
    return comparison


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
