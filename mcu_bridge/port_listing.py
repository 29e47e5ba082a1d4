"""This computer's serial ports. Listing opens none of them."""

import contextlib
import time
from dataclasses import dataclass

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from mcu_bridge.protocol.console import printable

_TRIES = 3
_SETTLE_SECONDS = 0.02


@dataclass(frozen=True)
class PortInfo:
    address: str
    description: str = ""
    usb_id: str = ""
    """Vendor and product, as in 0403:6010; empty for a port that is not on USB."""
    identity: str = ""
    """Stays the same when a replug gives the port another address; empty if it has no serial number."""


def list_ports() -> list[PortInfo]:
    """USB ports first."""
    ports = []
    for port in _present_ports():
        usb_id = "" if port.vid is None else f"{port.vid:04x}:{port.pid or 0:04x}"
        identity = f"{usb_id}/{port.serial_number}/{_channel(port)}" if port.serial_number else ""
        description = "" if port.description in (None, "n/a") else printable(port.description)
        ports.append(PortInfo(port.device, description, usb_id, identity))
    return sorted(ports, key=lambda port: not port.usb_id)


def _channel(port: ListPortInfo) -> str:
    """The channels of an FT2232 share a serial number. On macOS they share a location too, and differ only in name."""
    if port.device.startswith("/dev/cu."):
        return port.device[-1]  # The rest may change with the socket.
    return (port.location or "").partition(":")[2]


def _present_ports() -> list[ListPortInfo]:
    """pyserial fails if a device goes while it is being described, and an unplug is just when ports are listed."""
    for _ in range(_TRIES):
        with contextlib.suppress(OSError, TypeError, ValueError):
            return sorted(comports())
        time.sleep(_SETTLE_SECONDS)
    return []
