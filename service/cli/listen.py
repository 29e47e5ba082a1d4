"""`kwscope listen`."""

import errno
import os
import select
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.live_options import EngineOption, LoopFlag, start_request
from service.cli.options import (
    ConfigOption,
    JsonFlag,
    LabelsOption,
    MaxWaitOption,
    ModelOption,
    ProviderOption,
    ThresholdOption,
    finite,
    open_model,
)
from service.cli.terminal import print_json, say, tell

_ONLY_FOR_A_SERVER = ("type", "stream", "stream_kind", "id", "audio")
# Windows calls a pipe with no reader an invalid argument.
_READER_LEFT = (errno.EPIPE, errno.EINVAL)


@with_board_options(microphone=True, stock=True)
def listen(
    source: Annotated[
        str, typer.Option(help="auto, mic[:NAME], demo, file:PATH or board. auto prefers a --board.")
    ] = "auto",
    board: BoardOptions = NO_BOARD,
    engine: EngineOption = None,
    model: ModelOption = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
    provider: ProviderOption = None,
    threshold: ThresholdOption = None,
    max_wait: MaxWaitOption = None,
    gain: Annotated[float, typer.Option(min=-40, max=40, callback=finite, help="On the source, in dB.")] = 0,
    loop: LoopFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Print keywords as they are heard, with no server: a line of time, score, engine and word for each."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        from service.live.listening import listening

        request = start_request(source, board, engine, gain=gain, threshold=threshold, max_wait=max_wait, loop=loop)
        with listening(open_model(model, config, labels, provider), request) as happenings:
            _print_all(happenings, as_json)
    except KeyboardInterrupt:
        _abandon_output()


def _print_all(happenings: Iterable[Sequence[Mapping[str, Any] | str]], as_json: bool) -> None:
    for latest in happenings:
        try:
            for happening in latest:
                _print(happening, as_json)
        except OSError as error:
            if error.errno in _READER_LEFT:
                _abandon_output()
                return
            _abandon_output(keep_errors=True)
            raise KwscopeError(f"cannot write to stdout ({error.strerror}); send it somewhere else") from None
        if _reader_has_left():
            return


def _print(happening: Mapping[str, Any] | str, as_json: bool) -> None:
    if isinstance(happening, str):
        tell(happening)
    elif as_json:
        print_json({name: value for name, value in happening.items() if name not in _ONLY_FOR_A_SERVER})
    else:
        label = " ".join(happening["label"].split())
        say(f"{happening['time']:.2f} {happening['score']:.2f} {happening['engine']} {label}")


def _reader_has_left() -> bool:
    """So that `| head -1` ends with the first word. Windows tells only when the next is written."""
    if sys.platform == "win32":
        return False
    poller = select.poll()
    poller.register(sys.stdout, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def _abandon_output(*, keep_errors: bool = False) -> None:
    """At its exit Python would try the unwritten line again, and fail or wait for the reader."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout,) if keep_errors else (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
    os.close(nowhere)
