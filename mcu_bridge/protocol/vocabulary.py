"""The numbers that messages are made of. docs/wire-protocol.md gives their meaning on the wire."""

from enum import IntEnum, IntFlag
from typing import Self

PROTOCOL_VERSION = 1
MAX_PAYLOAD = 8192
MAX_AUDIO_MS = 20
MAX_FILLED_GAP_MS = 100
MAX_WEIGHTS_READ = 1024
NO_JOB = 0


class _OpenEnum(IntEnum):
    """Keeps a value that a later version added, instead of refusing the message that holds it."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = f"UNKNOWN_{value}", value
        return member


class Mode(IntFlag):
    """What a job does. `Start` holds one; `Hello` holds all that the board offers."""

    LISTEN = 1
    """A live stream from the board's microphone."""
    FEED = 2
    """A live stream from the host."""
    RECORD = 4
    """One clip from the board's microphone, sent after it is recorded."""
    CLIP = 8
    """One clip from the host."""
    TENSOR = 16
    """One input tensor from the host."""


class Output(IntFlag):
    """What a board sends back. `Tensor` holds one; `Start` and `Hello` hold several."""

    AUDIO = 1
    SCORES = 2
    FEATURES = 4
    SPECTRUM = 8
    MEL = 16
    LOG_MEL = 32
    INPUT = 64
    """The network's input tensor."""
    EMBEDDING = 128
    """What the network's last linear layer reads."""
    DETECTIONS = 256
    """The keywords that the board's own detector finds in a stream."""


class NumberFormat(IntEnum):
    FLOAT32 = 1
    FLOAT16 = 2
    INT8 = 3
    UINT8 = 4
    INT16 = 5
    INT32 = 6

    @property
    def dtype(self) -> str:
        """The little-endian numpy type."""
        return ("<f4", "<f2", "<i1", "<u1", "<i2", "<i4")[self - 1]

    @property
    def size(self) -> int:
        """Bytes in one number."""
        return int(self.dtype[-1])


class ErrorCode(_OpenEnum):
    UNSUPPORTED = 1
    """The board lacks the mode or an output."""
    BAD_REQUEST = 2
    """A length, hop, format or range does not suit the board."""
    FAILED = 3
    """The microphone, front end or network failed."""
