"""Every command that opens a board takes the same flags, with the same meaning."""

import pytest
import typer

from service.cli.main import app
from tests.rigs.command import kwscope

LINK = {"--baud", "--dtr", "--rts", "--trace", "--virtual-config", "--virtual-preset", "--virtual-dtype"}
ARGUMENTS = {
    "adapt": ["--restore"],
    "board test": [],
    "listen": [],
    "mic check": [],
    "parity": [],
    "samples record": ["--data", "data"],
    "serve": ["--data", "data", "--no-open", "--port", 0],
    "validate": ["--random", 1],
}


def flags_by_command(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from flags_by_command(command, f"{name} ")
        else:
            yield prefix + name, {flag for parameter in command.params for flag in parameter.opts}


def test_whatever_takes_a_board_takes_its_flags():
    found = {name: flags for name, flags in flags_by_command(typer.main.get_command(app)) if "--board" in flags}
    assert found.keys() == ARGUMENTS.keys()
    assert [name for name, flags in found.items() if not flags >= LINK] == []


@pytest.mark.parametrize("command", ARGUMENTS)
def test_a_real_board_takes_no_virtual_option(command, tmp_path):
    board = ["--board", tmp_path / "port", "--virtual-dtype", "fix16"]
    result = kwscope(*command.split(), *ARGUMENTS[command], *board, status=2, cwd=tmp_path)
    assert "add --board virtual" in result.stderr
