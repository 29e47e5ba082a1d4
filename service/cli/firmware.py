"""`kwscope firmware`: the board's end of the link, with the tables and weights of a model."""

import dataclasses
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import ConfigOption, JsonFlag, LabelsOption, ModelOption, open_model
from service.cli.terminal import print_json, say, warn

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
    gap9 = "gap9"


def firmware(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder to write or update.")] = Path("kwscope"),
    target: Annotated[
        TargetName, typer.Option(help="gap9 writes hooks for ETH's ODDA application, which keeps its own network.")
    ] = TargetName.example,
    model: ModelOption = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace edited files, keeping them as .orig.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write C firmware for a model: the link, with an example application or with hooks for GAP9."""
    from service.firmware import model_id, write_firmware
    from service.firmware.odda import odda_warnings
    from service.models.model import require_graph

    loaded = require_graph(open_model(model, config, labels), "making firmware")
    outcome = write_firmware(folder, loaded, target=target.value, force=force)
    for warning in odda_warnings(loaded) if target == TargetName.gap9 else []:
        warn(warning)
    for name in outcome.kept:
        warn(f"kept your edited {name}")
    for name in outcome.backups:
        warn(f"your version is now {name}")
    if as_json:
        print_json({"folder": str(folder), "model_id": model_id(loaded), **dataclasses.asdict(outcome)})
        return
    say(f"{folder} holds firmware for {loaded.name}; files written: {len(outcome.written)}.")
    if target == TargetName.gap9:
        say(_ODDA_STEPS.format(folder=folder.resolve().name))
    else:
        say("In that folder, 'make native' builds it for this computer and 'make run-rv32' runs it under QEMU.")
