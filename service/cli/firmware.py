"""`kwscope firmware`: a model as C, to listen by itself or behind the link, and what it will cost."""

import dataclasses
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.options import ConfigOption, JsonFlag, LabelsOption, ModelOption, open_model
from service.cli.terminal import print_json, print_table, say, warn
from service.locations import SHIPPED_INT8_MODEL

if TYPE_CHECKING:
    from service.firmware.budget import Core, Costs

_EXAMPLE_STEPS = """In that folder, 'make -s listen-m4 WAV=FILE' plays it a recording under QEMU and measures it.
'make native' builds it behind the link for this computer, and 'make run-m4' or 'make run-rv32' under QEMU."""

_ODDA_STEPS = """Keep that folder in the ODDA application's own, then:
1. In CMakeLists.txt, after add_executable:
       include({folder}/ports/odda/kwscope.cmake)
   If the application calls pi_pad_set_function, put set(KWSCOPE_OLD_PADS ON) before that.
2. Add the lines of {folder}/ports/odda/sdk.config to its sdk.config.
3. In acquire.c, include "kws_odda.h" and begin handle_out_transfer_end with:
       kws_gap9_microphone(sfu_out_buffers[sfu_out_buffer_idx].data, DOUBLE_BUFF_SIZE);
4. In application.c, include "kws_odda.h" and call kws_odda_serve() in place of the inference loop.
5. Build it, run it, and try the link: kwscope board test --board PORT
These hooks have not run on hardware."""


class TargetName(StrEnum):
    example = "example"
    arduino = "arduino"
    gap9 = "gap9"


def firmware(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder to write or update.")] = Path("kwscope"),
    target: Annotated[
        TargetName,
        typer.Option(help="arduino writes a library; gap9 writes hooks for ETH's ODDA application."),
    ] = TargetName.example,
    int8: Annotated[
        bool, typer.Option("--int8", help="The shipped model in int8. An int8 --model needs no flag.")
    ] = False,
    model: ModelOption = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace edited files, keeping them as .orig.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write C firmware for a model: a spotter that needs no host, the link, and ports. Says which boards it fits."""
    from service.firmware import model_id, write_firmware
    from service.firmware.arduino import ARDUINO_STEPS
    from service.firmware.boards import misfit_warning
    from service.firmware.budget import spotter_costs
    from service.firmware.int8.reading import require_int8
    from service.firmware.odda import odda_warnings
    from service.models.model import require_graph

    shipped = SHIPPED_INT8_MODEL if int8 or target == TargetName.arduino else None
    loaded = open_model(model or shipped, config, labels)
    if int8:
        require_int8(loaded)
    outcome = write_firmware(folder, loaded, target=target.value, force=force)
    if target == TargetName.gap9:
        costs, warnings = None, odda_warnings(require_graph(loaded, "making firmware"))
    else:
        costs = spotter_costs(loaded)
        warnings = list(filter(None, [misfit_warning(loaded, costs, target.value)]))
    warnings += [f"kept your edited {name}" for name in outcome.kept]
    warnings += [f"your version is now {name}" for name in outcome.backups]
    for warning in warnings:
        warn(warning)
    if as_json:
        facts = {"folder": str(folder), "model_id": model_id(loaded), "budget": costs and _budget_json(costs)}
        print_json(facts | dataclasses.asdict(outcome))
        return
    say(f"{folder} holds firmware for {loaded.name}; files written: {len(outcome.written)}.")
    if costs:
        _print_budget(costs)
    steps = {TargetName.example: _EXAMPLE_STEPS, TargetName.arduino: ARDUINO_STEPS, TargetName.gap9: _ODDA_STEPS}
    say(steps[target].format(folder=folder.resolve().name))


def _budget_json(costs: "dict[Core, Costs]") -> dict[str, Any]:
    from service.firmware.boards import BOARDS

    lacking = {board.name: list(board.shortfalls(costs)) for board in BOARDS}
    boards = [{"name": name, "fits": not lacks, "lacks": lacks} for name, lacks in lacking.items()]
    return {**{core: dataclasses.asdict(figures) for core, figures in costs.items()}, "boards": boards}


def _print_budget(costs: "dict[Core, Costs]") -> None:
    from service.firmware.boards import ALLOWANCE, BOARDS
    from service.firmware.budget import CORE_NAMES

    say()
    rows = [
        (CORE_NAMES[core], f"{one.flash_bytes / 1000:,.0f} kB", f"{one.ram_bytes / 1000:,.0f} kB",
         f"{one.instructions_per_second / 1e6:,.1f} million")
        for core, one in costs.items()
    ]  # fmt: skip
    print_table(rows, ("estimated, without the link", "flash", "RAM", "instructions for a second of audio"))
    say()
    print_table((board.name, board.lacks_in_words(costs) or "fits") for board in BOARDS)
    say(ALLOWANCE)
    say()
