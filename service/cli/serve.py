"""`kwscope serve`."""

import os
import sys
import threading
import webbrowser
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import (
    ConfigOption,
    DataOption,
    LabelsOption,
    ProviderOption,
    ThresholdOption,
    finite,
    open_model,
)
from service.cli.terminal import say, tell
from service.locations import ADAPTED_MODELS, DEFAULT_PORT, data_folder


class Engine(StrEnum):
    host = "host"
    board = "board"
    both = "both"


@with_board_options(microphone=True, stock=True)
def serve(
    source: Annotated[
        str | None,
        typer.Option(
            help="auto, mic[:NAME], browser, demo, file:PATH, board or none. auto prefers a --board.",
            show_default="the page's last choice, or auto",
        ),
    ] = None,
    board: BoardOptions = NO_BOARD,
    engine: Annotated[
        Engine | None,
        typer.Option(help="Whose model decides.", show_default="host for the board's microphone, else both"),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            "-m",
            help="A model, or a folder of them. The page offers the others of its folder.",
            show_default="the shipped model",
        ),
    ] = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    provider: ProviderOption = None,
    threshold: ThresholdOption = None,
    gain: Annotated[
        float | None,
        typer.Option(
            min=-40, max=40, callback=finite, help="On the source, in dB.", show_default="the page's last, or 0"
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat a file source.")] = False,
    host: Annotated[str, typer.Option(help="Any address but loopback needs the token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
    token: Annotated[
        str | None, typer.Option(envvar="KWSCOPE_TOKEN", help="Demand this token.", show_default="made when needed")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="A PEM certificate; a phone's microphone needs HTTPS.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key.")] = None,
    data: DataOption = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Listen, and show keywords on a dashboard."""
    from service.live.model_choices import ModelChoices, ModelFile
    from service.live.model_watch import watching_model_file
    from service.live.saved_settings import SavedSettings
    from service.live.start_up import StartRequest, model_and_folder, start
    from service.live.workbench import Workbench
    from service.server import hosting
    from service.server.app import create_app

    if board.address is None and (source == "board" or board.firmware or engine in (Engine.board, Engine.both)):
        raise KwscopeError("that needs a board; add --board with its serial port, or --board virtual")
    stock, choice = board.stock_reader(), board.choice(default="virtual")
    first_path, folder = model_and_folder(model)
    request = StartRequest(
        source=source,
        loop=loop,
        board=None if board.address is None else choice,
        stock=stock,
        engine=engine.value if engine else None,
        gain_db=gain,
        threshold=threshold,
        keep_model=model is not None and first_path == model,
    )
    first_model = open_model(first_path, config, labels, provider)
    endpoint = hosting.open_endpoint(host, port, token, tls_cert, tls_key)
    workbench = Workbench(first_model, data_folder(data), board_defaults=choice, tell=tell)
    first_file = None
    if first_path and not first_path.is_fifo():  # A pipe can be read only once.
        first_file = ModelFile(first_path, lambda path: open_model(path, config, labels, provider))
    choices = ModelChoices(first_model, folder, provider, data_folder(data) / ADAPTED_MODELS, first_file)
    saved = SavedSettings(workbench.data_folder, lambda trouble: workbench.note("settings", trouble))
    app = create_app(workbench, choices, saved, endpoint.token)

    def announce() -> None:
        say(f"kwscope is at {endpoint.url}")
        if endpoint.token:
            tell("From another device, put this computer's name or address in that URL, and keep the token.")
        status = workbench.status().source
        tell(f"Source: {status.name or status.message or status.kind}. Ctrl-C stops it.")
        if not no_open and _has_screen():
            threading.Thread(target=webbrowser.open, args=(endpoint.url,), daemon=True).start()

    try:
        start(workbench, request, choices, saved, tell)
        with watching_model_file(workbench, choices):
            hosting.run(app, endpoint, announce)
    finally:
        workbench.close()


def _has_screen() -> bool:
    # Without one, webbrowser would start a text browser in this very terminal.
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
