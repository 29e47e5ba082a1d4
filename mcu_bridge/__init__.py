"""The serial link to a board. docs/board.md shows how to use it."""

from mcu_bridge.connection import Connection, Echo
from mcu_bridge.discovery import discover
from mcu_bridge.errors import (
    BoardError,
    BoardSilent,
    LinkTooSlow,
    NoAnswer,
    OtherFirmware,
    PortBusy,
    PortDenied,
    PortError,
    PortLost,
    PortMissing,
    Refused,
    WrongBaud,
)
from mcu_bridge.host.events import HeardAudio, LinkEvent, Spotted, StateChange, StreamFailed, Verdict, Window
from mcu_bridge.host.requests import Results
from mcu_bridge.host.streams import Feeding, Listening
from mcu_bridge.port import PortSettings
from mcu_bridge.port_listing import PortInfo, list_ports
from mcu_bridge.protocol import ConsoleLine, Hello, Mode, Output
from mcu_bridge.stock import StockFirmware, StockReader
from mcu_bridge.virtual import Faults, VirtualBoard, VirtualFirmware, VirtualNetwork

__all__ = [
    "BoardError",
    "BoardSilent",
    "Connection",
    "ConsoleLine",
    "Echo",
    "Faults",
    "Feeding",
    "HeardAudio",
    "Hello",
    "LinkEvent",
    "LinkTooSlow",
    "Listening",
    "Mode",
    "NoAnswer",
    "OtherFirmware",
    "Output",
    "PortBusy",
    "PortDenied",
    "PortError",
    "PortInfo",
    "PortLost",
    "PortMissing",
    "PortSettings",
    "Refused",
    "Results",
    "Spotted",
    "StateChange",
    "StockFirmware",
    "StockReader",
    "StreamFailed",
    "Verdict",
    "VirtualBoard",
    "VirtualFirmware",
    "VirtualNetwork",
    "Window",
    "WrongBaud",
    "discover",
    "list_ports",
]
