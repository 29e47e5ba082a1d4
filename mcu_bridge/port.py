"""An open serial port or pipe, with errors that say what to do."""

import contextlib
import errno
import os
import queue
import re
import select
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import serial

from mcu_bridge.errors import PortBusy, PortDenied, PortError, PortLost, PortMissing
from mcu_bridge.port_listing import list_ports
from mcu_bridge.port_paths import is_pty, refuse_a_terminal

if sys.platform != "win32":
    import fcntl
    import termios

DEFAULT_BAUD = 921_600
MIN_BAUD, MAX_BAUD = 300, 100_000_000
STDIN = "-"
READ_SECONDS = 0.05
_WRITE_SECONDS = 2.0
_READ_BYTES = 1 << 16
_PIPE_BYTES = 4096
_WINDOWS_ERRORS = {2: errno.ENOENT, 3: errno.ENOENT, 5: errno.EBUSY, 32: errno.EBUSY}


@dataclass(frozen=True)
class PortSettings:
    address: str
    """A device such as /dev/ttyUSB1 or COM4, a pyserial URL, or - for standard input."""
    baud: int = DEFAULT_BAUD
    dtr: bool = True
    """Native USB ports send nothing until DTR is on. Some boards are wired to reset on DTR or RTS."""
    rts: bool = True
    make_serial: Callable[[], serial.SerialBase] | None = None
    """Makes the pyserial object, not yet open, where `address` is only a name."""


class Port(Protocol):
    def read(self) -> bytes:
        """All that waits; empty after a short while if nothing does. Raises `PortLost`, or EOFError for a pipe."""

    def write(self, data: bytes) -> None: ...

    def cancel_write(self) -> None:
        """From any thread: end a write that waits for room."""

    def close(self) -> None: ...


def open_port(settings: PortSettings, *, was_lost: bool = False) -> Port:
    if settings.address == STDIN:
        return _StandardInput()
    refuse_a_terminal(settings.address, was_lost=was_lost)
    return _SerialPort(settings)


class _StandardInput:
    """Only a thread can wait for a pipe with a time limit on every system."""

    def __init__(self) -> None:
        if sys.stdin is None:
            raise PortMissing("there is no standard input to read; pipe the board's console into kwscope")
        self._pieces: queue.Queue[bytes] = queue.Queue(maxsize=2)
        threading.Thread(target=self._pump, args=(sys.stdin.fileno(),), name="stdin", daemon=True).start()

    def _pump(self, descriptor: int) -> None:
        # Not sys.stdin: a thread that waits inside its lock would abort the interpreter's exit.
        with contextlib.suppress(OSError):
            while data := os.read(descriptor, _PIPE_BYTES):
                self._pieces.put(data)
        self._pieces.put(b"")

    def read(self) -> bytes:
        try:
            data = self._pieces.get(timeout=READ_SECONDS)
        except queue.Empty:
            return b""
        if not data:
            raise EOFError
        return data

    def write(self, data: bytes) -> None:
        """A pipe has no way back."""

    def cancel_write(self) -> None:
        """No write ever waits."""

    def close(self) -> None:
        """It is not ours to close."""


class _SerialPort:
    def __init__(self, settings: PortSettings) -> None:
        self._address = address = settings.address
        if not MIN_BAUD <= settings.baud <= MAX_BAUD:
            raise PortError(f"{settings.baud} is not a baud rate; give {MIN_BAUD} to {MAX_BAUD}, such as 921600")
        try:
            port: Any = (
                settings.make_serial() if settings.make_serial else serial.serial_for_url(address, do_not_open=True)
            )
            port.baudrate, port.timeout, port.write_timeout = settings.baud, READ_SECONDS, _WRITE_SECONDS
            # Set before opening, or pyserial would raise both lines first.
            port.dtr, port.rts, port.exclusive = settings.dtr, settings.rts, True
            if address.lower().startswith("rfc2217://"):
                port.write_timeout = None
            port.open()
        except Exception as error:  # pyserial's URL handlers let many kinds through.
            raise explain_open_failure(address, error) from None
        self._serial = port
        self._is_socket = address.lower().startswith("socket://")
        self._tune()

    def _tune(self) -> None:
        """Each of these helps where the driver has it."""
        port = self._serial
        with contextlib.suppress(AttributeError, OSError, ValueError, NotImplementedError):
            if sys.platform == "win32":
                port.set_buffer_size(rx_size=1 << 20)  # The default holds 14 ms at 3 Mbaud.
            else:
                # pyserial's lock is advisory; this stops any program. On a pty it would outlive a crash.
                if not is_pty(os.ttyname(port.fileno())):
                    fcntl.ioctl(port.fileno(), termios.TIOCEXCL)
                port.set_low_latency_mode(True)  # An FTDI chip otherwise waits 16 ms.

    def read(self) -> bytes:
        port, data = self._serial, b""
        try:
            data = port.read(1)
            if data and self._is_socket:  # Its in_waiting says only whether there is anything.
                port.timeout = 0
                data += port.read(_READ_BYTES)
                port.timeout = READ_SECONDS
            elif data:
                data += port.read(port.in_waiting)
        except OSError as error:
            if not data:
                raise self._lost(error) from None
        return data

    def write(self, data: bytes) -> None:
        try:
            if self._has_room():
                self._serial.write(data)
        except serial.SerialTimeoutException:
            pass  # Firmware that never reads; the link treats these bytes as lost.
        except OSError as error:
            raise self._lost(error) from None

    def _has_room(self) -> bool:
        """On POSIX, pyserial spins for its whole timeout if the driver's buffer is full when a write begins."""
        if sys.platform == "win32" or not isinstance(self._serial, serial.Serial):
            return True
        return bool(select.select([], [self._serial.fileno()], [], READ_SECONDS)[1])

    def cancel_write(self) -> None:
        with contextlib.suppress(AttributeError, OSError, TypeError):  # URL ports lack it; the port may be closing.
            self._serial.cancel_write()

    def close(self) -> None:
        # Linux waits 30 s for unsent bytes. A port that has gone fails here, with termios' own error class too.
        with contextlib.suppress(Exception):
            self._serial.reset_output_buffer()
        with contextlib.suppress(OSError):
            self._serial.close()

    def _lost(self, error: OSError) -> PortLost:
        if "multiple access" in str(error) and os.path.exists(self._address):  # noqa: PTH110  # It never raises.
            return PortLost(
                f"{self._address} was unplugged, or another program is reading it too; "
                "plug it in again, or close that program"
            )
        return PortLost(f"{self._address} was unplugged or switched off; plug it in again")


def explain_open_failure(address: str, error: Exception) -> PortError:
    code = getattr(error, "errno", None)
    # On Windows pyserial keeps only the text of the error, and "access is denied" means that the port is open.
    if windows := re.search(r"Error\(\d+, .*, None, (\d+)\)", str(error)):
        code = _WINDOWS_ERRORS.get(int(windows[1]))
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        present = ", ".join(port.address for port in list_ports()[:8])
        return PortMissing(
            f"the port {address} does not exist; plug the board in with a data cable, and check the name "
            f"({f'this computer has {present}' if present else 'this computer has no serial port now'}), "
            "or try --board virtual"
        )
    if code in (errno.EACCES, errno.EPERM):
        return PortDenied(f"permission to open {address} was denied; {_how_to_get_access(address)}")
    if code in (errno.EBUSY, errno.EAGAIN):
        return PortBusy(
            f"the port {address} is busy: another program has it open; close the serial monitor, terminal "
            "or other kwscope that uses it"
        )
    if "://" in address:
        return PortError(f"cannot open {address} ({error}); check the URL, such as socket://HOST:PORT, and its server")
    if code == errno.EISDIR or "Could not configure port" in str(error):
        return PortError(f"{address} is not a serial port; to read a saved log, use --board - < FILE")
    return PortError(f"cannot open {address} ({error}); check the name and --baud, or replug the board")


def check_access(address: str) -> None:
    """Raises `PortDenied` if opening the port would, without opening it."""
    if os.name == "posix" and not os.access(address, os.R_OK | os.W_OK):
        raise explain_open_failure(address, PermissionError(errno.EACCES, address))


def _how_to_get_access(address: str) -> str:
    group = "dialout"
    if sys.platform != "win32":
        with contextlib.suppress(OSError, KeyError):
            group = Path(address).group()
    if group in ("root", "wheel"):
        return "give your user read and write access to it, with a udev rule for example"
    return f"join its group with 'sudo usermod -aG {group} $USER', then log in again"
