"""What `parity` and `evaluate` both print and write when a board's features are not the training's."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli.terminal import print_table, say, tell, warn
from service.output_files import check_writable, write_file

BoardConfigOption = Annotated[Path | None, typer.Option("--board-config", help="A board's config, to emulate.")]
BoardPresetOption = Annotated[
    str | None, typer.Option("--board-preset", help="The preset to read it under, such as odda.")
]
RemediesOption = Annotated[
    Path | None, typer.Option("--write-remedies", metavar="DIR", help="Write the configs of both remedies.")
]


def print_price(result: dict[str, Any]) -> None:
    """A row for each difference on its own, where a dataset was scored."""
    cost = result["cost"]
    if not cost or "accuracy" not in cost:
        return
    alone = [(cause["stage"], cause["cost"]) for cause in result["causes"] if cause.get("cost")]
    rows = [
        [name, f"{figures['accuracy']:.1%}", f"{100 * figures['accuracy_lost']:.1f}", f"{figures['changed']:.1%}"]
        for name, figures in [*alone, *cost["number_formats"].items(), ("all together", cost)]
    ]
    say()
    header = ["difference", "accuracy", "points lost", "predictions changed"]
    print_table([["none", f"{cost['host_accuracy']:.1%}", "", ""], *rows], header)


def print_remedies(remedies: dict[str, Any] | None) -> None:
    from service.measure.parity.remedies import TRAINING_FILE

    if not remedies:
        return
    board = remedies["change_board"]
    say("\nRemedy 1: change the board. Build it with the MfccConfig.json that --write-remedies writes.")
    for title, steps in (("In C", board["set_in_c"]), ("The GAP SDK cannot express", board["not_reproducible"])):
        if steps:
            say(f"  {title}:")
        for step in steps:
            say(f"    - {step}")
    say(f"  {board['message']}")
    say(f"Remedy 2: retrain on the board's features, the {TRAINING_FILE} that --write-remedies writes.")
    say("  Give it to 'kwscope train --config', or to 'kwscope config export --python' for your own training.")
    say(f"  {remedies['retrain']['message']}")


def write_remedies(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path | None]) -> None:
    if not files:
        warn(
            f"{folder} is not written: remedies need a model, and a mismatch that some config reproduces, with no "
            "microfrontend on either side"
        )
        return
    inputs = list(inputs)
    for name in files:
        check_writable(folder / name, inputs)
    for name, data in files.items():
        write_file(folder / name, data)
    tell(f"Wrote {', '.join(files)} in {folder}.")
