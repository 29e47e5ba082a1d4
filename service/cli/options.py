"""Options that several commands share, and opening what they name."""

import logging
import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.terminal import warn
from service.locations import SHIPPED_MODEL

if TYPE_CHECKING:
    from frontend_dsp import FrontEnd, FrontEndConfig
    from service.models.keyword_model import KeywordModel

logger = logging.getLogger(__name__)


class SplitName(StrEnum):
    all = "all"
    training = "training"
    validation = "validation"
    testing = "testing"


def finite(value: float | None) -> float | None:
    """A callback for float options, since "nan" passes the min and max of an older typer."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("it must be a number")
    return value


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]
DatasetArgument = Annotated[Path, typer.Argument(help="A folder of <label>/<clip> audio files.")]
SplitOption = Annotated[SplitName, typer.Option(help="By the dataset's list files, or else by speaker.")]
DataOption = Annotated[
    Path | None, typer.Option("--data", help="The folder of samples and settings.", show_default="the user data folder")
]
ModelOption = Annotated[
    Path | None, typer.Option("--model", "-m", help="An ONNX model.", show_default="the shipped model")
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", "-c", help="The training front end, for a plain ONNX file.")
]
LabelsOption = Annotated[Path | None, typer.Option("--labels", help="A label a line, for a plain ONNX file.")]
ProviderOption = Annotated[
    str | None, typer.Option("--provider", help="The onnxruntime provider: cpu, cuda, coreml, ...", show_default="cpu")
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(
        "--threshold",
        min=0.01,
        max=1,
        callback=finite,
        help="One threshold for every keyword.",
        show_default="the model's",
    ),
]
AsBoardFlag = Annotated[bool, typer.Option("--as-board", help="Compute in the board's arithmetic, the config's dtype.")]


def open_config(path: Path) -> "FrontEndConfig":
    from frontend_dsp import load_config

    return reported(load_config(path), path)


def reported(config: "FrontEndConfig", path: Path) -> "FrontEndConfig":
    """`config`, once the user has had its warnings."""
    logger.info("config %s: %s, %s on a board", path, config.summary(), config.dtype)
    for warning in config.warnings:
        warn(f"{path}: {warning}")
    return config


def open_board_front_end(config: "FrontEndConfig") -> "FrontEnd":
    from frontend_dsp import board_caveats, board_front_end

    front_end = board_front_end(config)
    for caveat in board_caveats(config):
        warn(caveat)
    return front_end


def open_model(
    path: Path | None, config: Path | None = None, labels: Path | None = None, provider: str | None = None
) -> "KeywordModel":
    """A self-describing model, which `config` and `labels` must not contradict; or a plain one that they describe."""
    from service.models.formats import open_model_file
    from service.models.model import PlainModelError
    from service.models.network import resolve_provider

    path, provider = path or SHIPPED_MODEL, resolve_provider(provider)
    try:
        model = open_model_file(path, provider)
    except PlainModelError:
        if config is None or labels is None:
            raise
        from service.convert.importing.describing import ImportOptions, PlainGraph, import_model

        model = import_model(PlainGraph(path, provider), open_config(config), labels, ImportOptions())
        for note in model.spec.notes:
            warn(note)
    else:
        if config or labels:
            from service.convert.importing.agreement import confirm

            model = confirm(model, open_config(config) if config else None, labels)
    logger.info("model %s: %s; labels %s", path, model.spec.frontend_summary, " ".join(model.spec.labels))
    return model
