"""Fixtures for testing a board, which pytest finds wherever kwscope is installed. docs/python.md shows their use."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pytest

import kwscope


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kwscope", "a board rig (kwscope)")
    group.addoption(
        "--kwscope-board",
        default="virtual",
        metavar="B",
        help="The board of the kwscope_board fixture: a serial port, a pyserial URL, auto, or virtual (the default).",
    )
    group.addoption("--kwscope-baud", metavar="N", help="Its baud rate, or auto. The default is 921600.")
    group.addoption("--kwscope-model", metavar="M", help="The model of kwscope_model. The default is the shipped one.")


@pytest.fixture(scope="session")
def kwscope_model(pytestconfig: pytest.Config) -> "kwscope.KeywordModel":
    """The model of --kwscope-model, or the shipped one. The virtual board runs it."""
    try:
        return kwscope.load_model(pytestconfig.getoption("kwscope_model"))
    except kwscope.KwscopeError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.fixture
def kwscope_board_options() -> dict[str, Any]:
    """More keyword arguments for kwscope.open_board. Override or parametrise it."""
    return {}


@pytest.fixture
def kwscope_board(
    pytestconfig: pytest.Config, kwscope_model: "kwscope.KeywordModel", kwscope_board_options: dict[str, Any]
) -> Iterator["kwscope.Connection"]:
    """A connection to the board of --kwscope-board, opened for this test alone."""
    address = pytestconfig.getoption("kwscope_board")
    options = dict(kwscope_board_options)
    if baud := pytestconfig.getoption("kwscope_baud"):
        options["baud"] = baud
    if address != "virtual" and (virtual := [name for name in options if name.startswith("virtual_")]):
        pytest.skip(f"{virtual[0]} is for the virtual board")
    with contextlib.ExitStack() as stack:
        try:
            board = stack.enter_context(kwscope.open_board(address, kwscope_model, **options))
        except kwscope.KwscopeError as error:
            # Not a skip: a rig whose board is unplugged must not pass.
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield board
