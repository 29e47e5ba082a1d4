"""The flags that state bare PCM's rate and type, for every command that reads audio files."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.models import CommandInfo

from frontend_dsp import KwscopeError

Command = Callable[..., None]


def _flags(
    *,
    pcm_rate: Annotated[int | None, typer.Option(metavar="HZ", help="Of audio files that have no header.")] = None,
    pcm_type: Annotated[str | None, typer.Option(help="Their samples: s16le, s32le, f32le, u8, ...")] = None,
    pcm_channels: Annotated[int | None, typer.Option(metavar="N", help="Their channels.", show_default="1")] = None,
) -> None: ...


def with_pcm_options(command: Command) -> Command:
    @functools.wraps(command)
    def run(pcm_rate: int | None, pcm_type: str | None, pcm_channels: int | None, **arguments: Any) -> None:
        from service.audio.decoding.bare import HOW_TO_STATE, BarePcm, pcm_stated

        pcm = None
        if pcm_rate is not None and pcm_type is not None:
            pcm = BarePcm.checked(pcm_rate, pcm_type, 1 if pcm_channels is None else pcm_channels)
        elif (pcm_rate, pcm_type, pcm_channels) != (None, None, None):
            raise KwscopeError(f"bare PCM says nothing of itself; {HOW_TO_STATE}")
        with pcm_stated(pcm):
            command(**arguments)

    parameters = [*inspect.signature(command).parameters.values(), *inspect.signature(_flags).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def command_name(info: CommandInfo) -> str:
    return info.name or getattr(info.callback, "__name__", "")


def add_pcm_options(group: typer.Typer, *names: str) -> None:
    """To the commands of `group` with these names."""
    commands = {command_name(info): info for info in group.registered_commands}
    for info in map(commands.__getitem__, names):
        assert info.callback
        info.callback = with_pcm_options(info.callback)
