"""Where a port's path leads. A pty's number goes to the next program that asks, so an old path may be a terminal's."""

import contextlib
import os
import re
import sys
from pathlib import Path

from mcu_bridge.errors import PortError


def is_pty(device: str) -> bool:
    return bool(re.match(r"/dev/(pts/|ttys\d)", device))


def device_at(address: str) -> tuple[int, int] | None:
    """Differs once the path leads to another device. None for what is no path, as on Windows, or leads nowhere."""
    if sys.platform == "win32":
        return None
    try:
        found = Path(address).stat()
    except (OSError, ValueError):
        return None
    return found.st_rdev, found.st_ino


def refuse_a_terminal(address: str, *, was_lost: bool) -> None:
    """Raises a `PortError` if `address` named an earlier pty, and the present one is set up for a person."""
    if not device_at(address):
        return
    with contextlib.suppress(OSError):  # Opening it will say why.
        link, device = Path(address), Path(address).resolve()
        is_old = link.lstat().st_mtime_ns < device.stat().st_ctime_ns if link.is_symlink() else was_lost
        if is_old and is_pty(str(device)) and _rewrites_output(device):
            raise PortError(f"{address} leads to a terminal, not to the board that it was; start the firmware again")


def _rewrites_output(device: Path) -> bool:
    """A terminal turns LF into CRLF, even while a shell edits a line. No port for bytes does."""
    if sys.platform == "win32":
        return False
    import termios

    descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        return bool(termios.tcgetattr(descriptor)[1] & termios.OPOST)
    except termios.error:
        return False
    finally:
        os.close(descriptor)
