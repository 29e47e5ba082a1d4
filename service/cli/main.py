"""The entry point: the list of commands, and errors turned into one message and an exit status."""

import copy
import io
import sys
from typing import Annotated

import typer

from frontend_dsp import KwscopeError
from service import __version__
from service.cli import (
    adapt,
    board_test,
    calibrate,
    config,
    detect,
    devices,
    doctor,
    evaluate,
    features,
    firmware,
    listen,
    mic,
    model,
    parity,
    replay,
    samples,
    serve,
    train,
    validate,
)
from service.cli.bare_pcm import add_pcm_options, command_name
from service.cli.logs import VERBOSE_FLAGS, start_logging, with_verbose_first
from service.cli.terminal import EXIT_BAD_INPUT, say, tell
from service.cli.windows_runtime import missing_runtime_explained
from service.progress import progress_shown

app = typer.Typer(
    name="kwscope",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve.serve)
app.command()(listen.listen)
app.command()(detect.detect)
app.command()(replay.replay)
app.command()(features.features)
app.command()(evaluate.evaluate)
app.command()(parity.parity)
app.command()(calibrate.calibrate)
app.command()(adapt.adapt)
app.command()(validate.validate)
app.command()(train.train)
app.command()(devices.devices)
app.command()(doctor.doctor)
app.command()(firmware.firmware)
app.add_typer(samples.app, name="samples")
app.add_typer(board_test.app, name="board")
app.add_typer(mic.app, name="mic")
app.add_typer(config.app, name="config")
app.add_typer(model.app, name="model")
add_pcm_options(app, "serve", "detect", "features", "evaluate", "parity", "calibrate", "adapt", "validate", "train")
add_pcm_options(app, "listen", "replay")
add_pcm_options(samples.app, "import", "record")
add_pcm_options(board_test.app, "test")
add_pcm_options(mic.app, "check")
add_pcm_options(model.app, "import", "identify", "quantize")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"kwscope {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    context: typer.Context,
    verbose: Annotated[bool, typer.Option(*VERBOSE_FLAGS, help="Log what is going on, to stderr.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A live keyword-spotting workbench. Start with: kwscope serve"""
    start_logging(verbose)
    context.with_resource(progress_shown())


def _needed_for(first_word: list[str]) -> typer.Typer:
    """`app` with only the command that the word names, if it names one: typer builds every command that it has."""
    named = [info for info in app.registered_commands if [command_name(info)] == first_word]
    if not named:
        return app
    alone = copy.copy(app)
    alone.registered_commands, alone.registered_groups = named, []
    return alone


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A label may not fit the console's code page.
    try:
        with missing_runtime_explained():
            _needed_for(sys.argv[1:2])(with_verbose_first(sys.argv[1:]), prog_name="kwscope")
    except KwscopeError as error:
        tell(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)
    except MemoryError:
        tell("error: there is not enough memory for this input; give a shorter one, or close other programs")
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        # Even asking whether a path exists fails if it is too long, or lies in a folder that may not be read.
        if error.filename is None:
            raise
        tell(f"error: cannot use {error.filename}: {error.strerror}; check the path and its permissions")
        sys.exit(EXIT_BAD_INPUT)
