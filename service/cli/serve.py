"""`kwscope serve`."""

import contextlib
import gc
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.live_options import EngineOption, LoopFlag, start_request
from service.cli.options import (
    ConfigOption,
    DataOption,
    LabelsOption,
    MaxWaitOption,
    ProviderOption,
    ThresholdOption,
    finite,
    open_model,
)
from service.cli.phone import invite_phone
from service.cli.terminal import say, tell, warn
from service.locations import ADAPTED_MODELS, DEFAULT_PORT, data_folder

_RECORD_MB = 1000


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
    engine: EngineOption = None,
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
    max_wait: MaxWaitOption = None,
    gain: Annotated[
        float | None,
        typer.Option(
            min=-40, max=40, callback=finite, help="On the source, in dB.", show_default="the page's last, or 0"
        ),
    ] = None,
    loop: LoopFlag = False,
    host: Annotated[
        str | None,
        typer.Option(help="Any address but loopback needs the token.", show_default="127.0.0.1; found with --phone"),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
    token: Annotated[
        str | None, typer.Option(envvar="KWSCOPE_TOKEN", help="Demand this token.", show_default="made when needed")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="A PEM certificate of your own, for HTTPS.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key.")] = None,
    phone: Annotated[
        bool, typer.Option("--phone", help="Let a phone be the microphone: HTTPS on the network, and a QR code.")
    ] = False,
    wyoming: Annotated[
        str | None, typer.Option(metavar="tcp://HOST:PORT", help="Offer the model's words to Home Assistant there.")
    ] = None,
    record: Annotated[bool, typer.Option("--record", help="Write the whole run to the data folder's runs/.")] = False,
    record_limit: Annotated[
        float | None,
        typer.Option(
            metavar="MB", min=0.1, max=4000, callback=finite, help="Where it stops.", show_default=f"{_RECORD_MB}"
        ),
    ] = None,
    data: DataOption = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Listen, and show keywords on a dashboard."""
    with _collector_paused():
        from service.live.model_choices import ModelChoices, ModelFile
        from service.live.model_watch import watching_model_file
        from service.live.saved_settings import SavedSettings
        from service.live.start_up import model_and_folder, start
        from service.live.workbench import Workbench
        from service.server import hosting
        from service.server.app import create_app

    if record_limit and not record:
        raise KwscopeError("--record-limit is the size at which a recording stops; add --record")
    first_path, folder = model_and_folder(model)
    keep_model = model is not None and first_path == model
    request = start_request(
        source, board, engine, gain=gain, threshold=threshold, max_wait=max_wait, loop=loop, keep_model=keep_model
    )
    choice = request.board or board.choice(default="virtual")
    first_model = open_model(first_path, config, labels, provider)
    access = wyoming_port = None
    if phone:
        from service.server.phone.opening import open_for_phone

        access = open_for_phone(host, port, token, tls_cert, tls_key, data_folder(data))
        endpoint, *others = access.endpoints
    else:
        endpoint = hosting.open_endpoint("127.0.0.1" if host is None else host, port, token, tls_cert, tls_key)
        others = []
    companions: list[hosting.Companion] = [other.serving for other in others]
    if wyoming is not None:
        from service.server.home_assistant.port import WyomingPort

        wyoming_port = WyomingPort(wyoming)
        companions.append(wyoming_port.serving)
    workbench = Workbench(first_model, data_folder(data), board_defaults=choice, tell=tell)
    first_file = None
    if first_path and not first_path.is_fifo():  # A pipe can be read only once.
        first_file = ModelFile(first_path, lambda path: open_model(path, config, labels, provider))
    choices = ModelChoices(first_model, folder, provider, data_folder(data) / ADAPTED_MODELS, first_file)
    saved = SavedSettings(workbench.data_folder, lambda trouble: workbench.note("settings", trouble))
    app = create_app(workbench, choices, saved, endpoint.token)
    app.state.invitation = access.invitation if access else None

    def announce() -> None:
        say(f"kwscope is at {endpoint.url}")
        if wyoming_port:
            say(f"Wyoming is at {wyoming_port.uri}")
        if wyoming_port and not wyoming_port.is_private:
            warn(
                f"Wyoming has no token and no encryption: whoever reaches {wyoming_port.uri} can send audio and learn "
                "the model's words; use it on a network that you trust"
            )
        if access:
            invite_phone(access)
        elif endpoint.token:
            tell("From another device, put this computer's name or address in that URL, and keep the token.")
        status = workbench.status().source
        tell(f"Source: {status.name or status.message or status.kind}. Ctrl-C stops it.")
        if not no_open and _has_screen():
            threading.Thread(target=webbrowser.open, args=(endpoint.url,), daemon=True).start()

    try:
        if record:
            workbench.record(record_limit or _RECORD_MB)
        start(workbench, request, choices, saved, tell)
        with watching_model_file(workbench, choices):
            hosting.run(app, endpoint, announce, companions)
    finally:
        workbench.close()


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """What imports make lives on, so searching it for garbage would only slow the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _has_screen() -> bool:
    # Without one, webbrowser would start a text browser in this very terminal.
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
