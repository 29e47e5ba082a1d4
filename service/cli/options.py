"""Options that several commands share, and opening what they name."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.locations import model_path

if TYPE_CHECKING:
    from frontend_dsp import FrontEndConfig
    from service.models.keyword_model import KeywordModel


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


def named_model(path: Path | None) -> Path | None:
    """A callback for whatever takes a model, so that all that follows sees its real path."""
    return path and model_path(path)


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]
DatasetArgument = Annotated[Path, typer.Argument(help="A folder of <label>/<clip> audio files.")]
SplitOption = Annotated[SplitName, typer.Option(help="By the dataset's list files, or else by speaker.")]
DataOption = Annotated[
    Path | None, typer.Option("--data", help="The folder of samples and settings.", show_default="the user data folder")
]
ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model",
        "-m",
        callback=named_model,
        help="An .onnx or .tflite model, a microWakeWord .json, commands-int8 or commands-v1.",
        show_default="the shipped model",
    ),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", help="The training front end of a plain model: a file, or a preset's name."),
]
LabelsOption = Annotated[
    Path | None, typer.Option("--labels", help="For a plain model: a file with a label a line, or a,b,c.")
]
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
MaxWaitOption = Annotated[
    int | None,
    typer.Option(
        "--max-wait",
        metavar="MS",
        min=0,
        max=60_000,
        help="Shorten the waits between detections to this.",
        show_default="the model's",
    ),
]
AsBoardFlag = Annotated[bool, typer.Option("--as-board", help="Compute in the board's arithmetic, the config's dtype.")]


def open_config(path: Path) -> "FrontEndConfig":
    from service.api import configs

    return configs.open_config(path)


def open_model(
    path: Path | None, config: Path | None = None, labels: Path | None = None, provider: str | None = None
) -> "KeywordModel":
    """`kwscope.load_model`, imported only now so that --help need not wait for it."""
    from service.api.models import load_model

    return load_model(path, config=config, labels=labels, provider=provider)
