"""Which port is opened again after the board has gone, and which never is."""

import contextlib
import os
import select
import time

import pytest
from serial.tools.list_ports_common import ListPortInfo

from mcu_bridge import Connection, PortError, PortInfo, PortSettings, list_ports
from tests.rigs.board import pty, toy_board
from tests.rigs.needs import posix_only
from tests.rigs.server import wait_until


def identities(monkeypatch, location, *devices):
    """As pyserial lists an FT2232 on macOS: every field but the device's name is the same for both channels."""
    ports = [ListPortInfo(device, skip_link_detection=True) for device in devices]
    for port in ports:
        vars(port).update(vid=0x403, pid=0x6010, serial_number="FT7Q", location=location, interface="Dual RS232")
    monkeypatch.setattr("mcu_bridge.port_listing.comports", lambda: ports)
    return [port.identity for port in list_ports()]


@pytest.mark.parametrize(
    ("before", "after"),
    [(["FT7Q0", "FT7Q1"],) * 2, (["FT7QA", "FT7QB"],) * 2, (["14100", "14101"], ["142300", "142301"])],
)
def test_channels_on_macos_differ_and_keep_their_identity_in_another_socket(monkeypatch, before, after):
    before, after = ([f"/dev/cu.usbserial-{name}" for name in names] for names in (before, after))
    jtag, uart = identities(monkeypatch, "20-1", *before)
    assert jtag != uart
    assert identities(monkeypatch, "20-2.3", *after) == [jtag, uart]
    assert identities(monkeypatch, "20-2.3", after[1]) == [uart], "a debugger has taken the first channel"


@pytest.fixture
def listed(monkeypatch):
    ports = []
    monkeypatch.setattr("mcu_bridge.link.list_ports", lambda: ports)
    return ports


@pytest.mark.slow
def test_a_silent_port_is_left_once_the_board_is_listed_elsewhere(listed):
    with pty() as jtag, pty() as uart:
        uart.attach(toy_board())
        listed[:] = [PortInfo(jtag.port, identity="chip/1")]
        with Connection(PortSettings(jtag.port)) as connection:
            listed[:] = [PortInfo(jtag.port, identity="chip/0"), PortInfo(uart.port, identity="chip/1")]
            assert wait_until(lambda: connection.hello, 10).virtual


@pytest.mark.slow
def test_a_silent_port_is_kept_beside_a_clone_with_its_serial_number(listed):
    with pty() as clone, pty() as ours:
        listed[:] = [PortInfo(clone.port, identity="0001"), PortInfo(ours.port, identity="0001")]
        with Connection(PortSettings(ours.port)) as connection:
            wait_until(lambda: connection.state.state == "silent")
            assert (connection.counters.reconnections, clone.read()) == (0, b"")


@pytest.mark.slow
def test_a_silent_port_whose_path_leads_elsewhere_is_opened_again(tmp_path):
    with pty() as silent, pty() as board:
        board.attach(toy_board())
        (link := tmp_path / "port").symlink_to(silent.port)
        with Connection(PortSettings(str(link))) as connection:
            wait_until(silent.read)
            link.unlink()
            link.symlink_to(board.port)
            assert wait_until(lambda: connection.hello, 10).virtual


@contextlib.contextmanager
def terminal():
    """A pty as a terminal window makes it. Yields its path, and a function that tells whether it was written to."""
    window, line = os.openpty()
    try:
        yield os.ttyname(line), lambda: bool(select.select([window], [], [], 0)[0])
    finally:
        os.close(window)
        os.close(line)


@posix_only("a pty")
def test_a_link_that_is_older_than_its_terminal_is_not_opened(tmp_path):
    with terminal() as (path, was_written_to):
        (link := tmp_path / "port").symlink_to(path)
        os.utime(link, (time.time() - 60,) * 2, follow_symlinks=False)
        with pytest.raises(PortError, match="leads to a terminal"):
            Connection(PortSettings(str(link))).close()
        assert not was_written_to()
        link.unlink()
        link.symlink_to(path)
        with Connection(PortSettings(str(link))):
            wait_until(was_written_to)


@posix_only("a pty")
def test_a_terminal_that_takes_the_boards_name_is_not_written_to(listed):
    # Other tests take pty numbers too, so the listing stands in for getting the very same one.
    with terminal() as (path, was_written_to):
        with pty() as board:
            listed[:] = [PortInfo(board.port, identity="same")]
            connection = Connection(PortSettings(board.port))
            listed[:] = [PortInfo(path, identity="same")]
        with connection:
            wait_until(lambda: "leads to a terminal" in connection.state.message or was_written_to())
            assert not was_written_to()
