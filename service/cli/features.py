"""`kwscope features`."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from frontend_dsp import AudioError, FrontEnd
from service.cli.options import AsBoardFlag, JsonFlag, open_config
from service.cli.terminal import print_json, say
from service.locations import SHIPPED_CONFIG
from service.output_files import check_writable, write_file


def features(
    audio: Annotated[Path, typer.Argument(help="An audio file; it is mixed to mono and resampled to the config.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .npy file to write.")],
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="The front end.", show_default="the shipped one")
    ] = None,
    as_board: AsBoardFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a file's features as float32 [frames, coefficients]."""
    from service.api.configs import open_board_front_end
    from service.audio.files import read_audio

    check_writable(output, inputs=[audio, config])
    settings = open_config(config or SHIPPED_CONFIG)
    front_end = open_board_front_end(settings) if as_board else FrontEnd(settings)
    samples = read_audio(audio, settings.sample_rate)
    result = front_end.clip(samples)
    if not len(result):
        raise AudioError(
            f"{audio} has {len(samples)} samples at {settings.sample_rate} Hz, but one frame needs "
            f"{front_end.framing.samples_for(1)}; use a longer recording"
        )
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(result))
    write_file(output, buffer.getvalue())
    if as_json:
        print_json({"path": str(output), "frames": result.shape[0], "coefficients": result.shape[1]})
    else:
        say(f"Wrote {output}: {result.shape[0]} frames x {result.shape[1]} coefficients")
