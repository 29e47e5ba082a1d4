"""`kwscope serve`."""

import os
import sys
import threading
import webbrowser
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import (
    BaudOption,
    BoardOption,
    BoardRateOption,
    DtrOption,
    FirmwareOption,
    RtsOption,
    TraceOption,
    VirtualConfigOption,
    VirtualDtypeOption,
    VirtualFaultsOption,
    VirtualMicOption,
    VirtualPresetOption,
    VirtualVesperOption,
    board_choice,
    stock_reader,
)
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
from service.locations import ADAPTED_MODELS, DEFAULT_PORT, data_folder, typed_path

if TYPE_CHECKING:
    from service.live.board.plan import EngineChoice
    from service.live.workbench import Workbench

# How long the start waits for a hello, to learn whether the board has a microphone.
_HELLO_SECONDS = 2.0


class Engine(StrEnum):
    host = "host"
    board = "board"
    both = "both"


def serve(
    source: Annotated[
        str | None,
        typer.Option(
            help="auto, mic[:NAME], browser, demo, file:PATH, board or none. auto prefers a --board.",
            show_default="the page's last choice, or auto",
        ),
    ] = None,
    board: BoardOption = None,
    baud: BaudOption = None,
    engine: Annotated[
        Engine | None,
        typer.Option(help="Whose model decides.", show_default="host for the board's microphone, else both"),
    ] = None,
    firmware: FirmwareOption = None,
    board_rate: BoardRateOption = 16000,
    dtr: DtrOption = True,
    rts: RtsOption = True,
    trace: TraceOption = None,
    virtual_config: VirtualConfigOption = None,
    virtual_preset: VirtualPresetOption = None,
    virtual_dtype: VirtualDtypeOption = None,
    virtual_mic: VirtualMicOption = None,
    virtual_vesper: VirtualVesperOption = False,
    virtual_faults: VirtualFaultsOption = 0.0,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            "-m",
            help="An ONNX model, or a folder of them. The page offers the others of its folder.",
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
    from service.cli.serve_settings import restore_board, restore_model, restore_source
    from service.live.model_choices import ModelChoices, first_usable
    from service.live.saved_settings import SavedSettings
    from service.live.workbench import FileChoice, Workbench
    from service.server import hosting
    from service.server.app import create_app

    if board is None and (source == "board" or firmware or engine in (Engine.board, Engine.both)):
        raise KwscopeError("that needs a board; add --board with its serial port, or --board virtual")
    stock = stock_reader(firmware, board_rate)
    choice = board_choice(
        "virtual" if board is None else board,
        baud,
        dtr=dtr,
        rts=rts,
        trace=trace,
        virtual_config=virtual_config,
        virtual_dtype=virtual_dtype,
        virtual_mic=virtual_mic,
        virtual_faults=virtual_faults,
        virtual_preset=virtual_preset,
        virtual_vesper=virtual_vesper,
    )
    names_a_model = model is not None and not model.is_dir()
    folder = model.parent if model else None
    if model and model.is_dir():
        folder, model = model, first_usable(model)
    first_model = open_model(model, config, labels, provider)
    endpoint = hosting.open_endpoint(host, port, token, tls_cert, tls_key)
    workbench = Workbench(first_model, data_folder(data))
    workbench.board_defaults, workbench.tell = choice, tell
    choices = ModelChoices(first_model, folder, provider, data_folder(data) / ADAPTED_MODELS)
    saved = SavedSettings(workbench.data_folder, tell)
    app = create_app(workbench, choices, endpoint.token, saved)

    def announce() -> None:
        say(f"kwscope is at {endpoint.url}")
        if endpoint.token:
            tell("From another device, put this computer's name or address in that URL, and keep the token.")
        status = workbench.status().source
        tell(f"Source: {status.name or status.message or status.kind}. Ctrl-C stops it.")
        if not no_open and _has_screen():
            threading.Thread(target=webbrowser.open, args=(endpoint.url,), daemon=True).start()

    try:
        if not names_a_model:
            restore_model(workbench, choices, saved)
        workbench.tune(saved.current.gain_db, thresholds=saved.thresholds_of(workbench.model))
        workbench.tune(gain, threshold)
        wanted_engine: EngineChoice | None = engine.value if engine else None
        if board is None:
            restore_board(workbench, saved, wanted_engine, source)
        else:
            as_source = source in (None, "auto", "board")
            workbench.connect_board(choice, wanted_engine or saved.current.engine, stock, as_source=as_source)
        # A file's first words should not pass before the board can hear them.
        has_microphone = _wait_for_board(workbench)
        if source is None and board is None and restore_source(workbench, saved):
            tell("The source is the one last chosen on the page; --source chooses another.")
        elif source is not None and source.startswith("file:"):
            path = typed_path(source.removeprefix("file:"))
            workbench.play_file(FileChoice(path, path.name, loop))
        elif source != "board" and not (source in (None, "auto") and has_microphone):
            workbench.choose_source("auto" if source is None else source)
        hosting.run(app, endpoint, announce)
    finally:
        workbench.close()


def _wait_for_board(workbench: "Workbench") -> bool:
    """Whether there is a board that may have a microphone. One that says nothing may yet print results."""
    from mcu_bridge import Mode

    if workbench.board is None:
        return False
    hello = workbench.board.connection.settle(_HELLO_SECONDS)
    workbench.refresh()
    return hello is None or Mode.LISTEN in hello.modes


def _has_screen() -> bool:
    # Without one, webbrowser would start a text browser in this very terminal.
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
