"""`kwscope detect`."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import (
    ConfigOption,
    JsonFlag,
    LabelsOption,
    MaxWaitOption,
    ModelOption,
    ProviderOption,
    ThresholdOption,
    open_model,
)
from service.cli.terminal import print_json, say, tell


def detect(
    audio: Annotated[Path, typer.Argument(help="An audio file of any length, rate and channel count.")],
    model: ModelOption = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    provider: ProviderOption = None,
    threshold: ThresholdOption = None,
    max_wait: MaxWaitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the keywords in an audio file, as the live detector would hear them."""
    from service.api.detecting import detect_in_file

    spotter = open_model(model, config, labels, provider)
    found = False
    for detection in detect_in_file(audio, spotter, threshold, max_wait_ms=max_wait):
        found = True
        if as_json:
            print_json(detection.to_json())
        else:
            say(f"{detection.time:9.2f} s  {detection.score:.2f}  {detection.label}")
    if not found and not as_json:
        tell(f"No keyword was heard. The model listens for: {', '.join(spotter.spec.keywords)}")
