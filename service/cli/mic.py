"""`kwscope mic check`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import JsonFlag, ModelOption, finite, open_model
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table, say, tell, warn
from service.locations import data_folder, typed_path

if TYPE_CHECKING:
    from mcu_bridge import StockReader
    from service.board import BoardChoice
    from service.measure.microphone_check.capture import Capture
    from service.models.keyword_model import KeywordModel

_LONGEST_SECONDS = 600
_DB_PER_BIT = 6.02

app = typer.Typer(no_args_is_help=True, help="Check a microphone.")


@app.command()
@with_board_options(microphone=True, stock=True)
def check(
    dataset: Annotated[Path | None, typer.Option(help="The training clips, to compare with.")] = None,
    source: Annotated[
        str | None, typer.Option(help="mic[:NAME], file:PATH or board.", show_default="--board, or mic")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=1, max=_LONGEST_SECONDS, callback=finite, help="How long to listen.")
    ] = 10,
    board: BoardOptions = NO_BOARD,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say keywords, and get level, DC offset, noise floor, clipping, true rate and the gain to set."""
    from service.audio.dataset import list_clips
    from service.audio.files import read_audio
    from service.measure.microphone_check.capture import Capture
    from service.measure.microphone_check.report import dataset_levels, microphone_report

    source = source or ("mic" if board.address is None else "board")
    if (source == "board") != (board.address is not None) or source.partition(":")[0] not in ("mic", "file", "board"):
        raise KwscopeError("name one microphone: --source mic[:NAME], --source file:PATH, or --board with its port")
    choice = board.choice()
    spotter, unreadable = open_model(model), list[str]()
    rate = spotter.sample_rate
    reference = dataset_levels(list_clips(dataset), rate, unreadable) if dataset else None
    for reason in unreadable:
        warn(f"not measured: {reason}")
    if source.startswith("file:"):
        path = typed_path(source.removeprefix("file:"))
        heard = Capture(path.name, read_audio(path, rate, first_seconds=_LONGEST_SECONDS), rate)
    else:
        heard = _listen(spotter, source, choice if source == "board" else None, board.stock_reader(), seconds)

    result = microphone_report(heard, reference, rate, spotter.spec.speech_peak_db)
    (print_json if as_json else _print_result)(result)
    if not result["passed"]:
        raise typer.Exit(EXIT_CHECK_FAILED)


def _listen(
    model: "KeywordModel", source: str, choice: "BoardChoice | None", stock: "StockReader", seconds: float
) -> "Capture":
    from service.live.recording.capture import capture
    from service.live.start_up import start_for_recording
    from service.live.workbench import Workbench

    with contextlib.closing(Workbench(model, data_folder(None))) as workbench:
        start_for_recording(workbench, source, choice, stock)
        tell(f"Listening for {seconds:g} s. Say keywords as you will in use, with pauses between them.")
        return capture(workbench, seconds)


def _print_result(result: dict[str, Any]) -> None:
    sides = [result["microphone"], *filter(None, [result["dataset"]])]
    formats = {
        "level_db": ("level (a word's peak)", "{:.1f} dBFS"),
        "words": ("words heard", "{}"),
        "noise_floor_db": ("noise floor", "{:.1f} dBFS"),
        "dc_offset": ("DC offset", "{:+.2%}"),
        "clipping": ("clipped samples", "{:.3%}"),
        "rate": ("stated rate", "{} Hz"),
        "true_rate": ("true rate", "{} Hz"),
    }
    rows = [
        [name, *("-" if side.get(key) is None else form.format(side[key]) for side in sides)]
        for key, (name, form) in formats.items()
    ]
    print_table(rows, ["", result["source"], "dataset"][: 1 + len(sides)])
    say()
    if (gain := result["gain_db"]) is not None:
        bits = round(gain / _DB_PER_BIT)
        shift = f", or shift them {'left' if bits > 0 else 'right'} by {abs(bits)}" if bits else ""
        say(f"Gain to set: {gain:+.1f} dB, to bring words to the training's {result['target_level_db']:.1f} dBFS.")
        say(f"  On the host: kwscope serve --gain {gain:g}")
        say(f"  In firmware: multiply the samples by {10 ** (gain / 20):.2g}{shift}.")
    elif result["target_level_db"] is None:
        say("The model does not say how loud its training clips were; give --dataset for the gain to set.")
    for kind, sentences in (("Problem", result["problems"]), ("Note", result["notes"])):
        for sentence in sentences:
            say(f"{kind}: {sentence}")
