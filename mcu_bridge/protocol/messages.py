"""One dataclass per message. Fields are in wire order."""

import dataclasses
import functools
import struct
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from mcu_bridge.protocol.fields import (
    F32,
    U8,
    U16,
    U32,
    Blob,
    Field,
    Flag,
    Format,
    Lines,
    Numbers,
    Pcm,
    Reader,
    Settings,
    Text,
    Version,
    scalar,
)
from mcu_bridge.protocol.vocabulary import PROTOCOL_VERSION, ErrorCode, Mode, NumberFormat, Output

Modes = Annotated[Mode, scalar("H", Mode)]
Outputs = Annotated[Output, scalar("H", Output)]
NO_OUTPUTS = Output(0)
_ERROR_WORDS = {
    ErrorCode.UNSUPPORTED: "the board lacks that mode or output",
    ErrorCode.BAD_REQUEST: "the length, hop or format does not suit the board",
    ErrorCode.FAILED: "a part of the board failed",
}


@dataclass(frozen=True)
class Message:
    TYPE: ClassVar[int]


@dataclass(frozen=True)
class HelloRequest(Message):
    """Host to board: say who you are. The running job goes on."""

    TYPE = 0x01


@dataclass(frozen=True, kw_only=True)
class Hello(Message):
    """Board to host, on request and once at boot."""

    TYPE = 0x02
    version: Version = PROTOCOL_VERSION
    booted: Flag = False
    """Sent unasked after a reset: any job is gone."""
    virtual: Flag = False
    """A simulation, not a device."""
    modes: Modes
    outputs: Outputs
    receive_buffer: U32
    """Bytes of the wire that the board can hold unread."""
    max_payload: U16
    """Bytes in the largest payload that the board accepts."""
    sample_rate: U32
    audio_format: Format = NumberFormat.INT16
    clip_samples: U32 = 0
    hop_samples: U32 = 0
    """Samples from one live window to the next."""
    record_samples: U32 = 0
    """The longest recording."""
    input_format: Format = NumberFormat.FLOAT32
    input_size: U32 = 0
    """Numbers in the network's input tensor."""
    clock_hz: U32 = 0
    """The rate of the cycle counts; 0 if unknown."""
    name: Text = ""
    firmware: Text = ""
    model_name: Text = ""
    model_id: Text = ""
    labels: Lines = ()
    front_end: Settings = dataclasses.field(default_factory=dict)
    """Keys of a kwscope config: all, some or none. Unchecked."""

    @property
    def has_audio(self) -> bool:
        """False for a board that takes only tensors, which need state no `sample_rate`."""
        return bool(self.modes & (Mode.LISTEN | Mode.FEED | Mode.RECORD | Mode.CLIP))

    @property
    def record_seconds(self) -> float:
        return self.record_samples / self.sample_rate if Mode.RECORD in self.modes else 0.0


@dataclass(frozen=True)
class Ping(Message):
    """Host to board, at any time."""

    TYPE = 0x03
    token: U32 = 0
    reply_bytes: U16 = 0
    data: Blob = b""

    @property
    def expected_reply(self) -> bytes:
        """`data`, cut to `reply_bytes` or continued with each byte's index."""
        return self.data[: self.reply_bytes] + bytes(index % 256 for index in range(len(self.data), self.reply_bytes))


@dataclass(frozen=True)
class Pong(Message):
    TYPE = 0x04
    token: U32 = 0
    damaged_frames: U32 = 0
    """Frames that the board has discarded since it booted."""
    data: Blob = b""


@dataclass(frozen=True)
class Credit(Message):
    """Board to host, for every intact frame: the host's frames up to `sequence` have left the receive buffer."""

    TYPE = 0x05
    sequence: U16
    job: U8 = 0
    """The job that is current now; this acknowledges `Start` and `Stop`."""
    received: U32 = 0
    """The sample position or tensor offset that the job expects next from the host."""


@dataclass(frozen=True)
class Error(Message):
    """Board to host: the job was refused or has ended."""

    TYPE = 0x06
    job: U8
    code: Annotated[ErrorCode, scalar("B", ErrorCode)]
    text: Text = ""
    """Optional detail. The C link leaves it empty, or names only the part that failed."""

    @property
    def explanation(self) -> str:
        """The code in words, with the detail."""
        words = _ERROR_WORDS.get(self.code, f"the board reports error {self.code.value}")
        return f"{words} ({self.text})" if self.text else words


@dataclass(frozen=True)
class Start(Message):
    """Host to board: end the current job and begin this one."""

    TYPE = 0x07
    job: U8
    """1 to 255, new for each Start."""
    mode: Modes
    outputs: Outputs = NO_OUTPUTS
    length: U32 = 0
    """Samples to record, or samples or numbers that the host will send; 0 for a stream."""
    hop_samples: U32 = 0
    """For a stream: a multiple of the board's hop, or 0 for that hop."""


@dataclass(frozen=True)
class Stop(Message):
    TYPE = 0x08


@dataclass(frozen=True)
class Repeat(Message):
    """Host to board: send a finished job's results again."""

    TYPE = 0x09
    job: U8
    position: U32 = 0
    length: U32 = 0
    """The stretch of a recording; other modes repeat everything."""


@dataclass(frozen=True)
class Done(Message):
    """Board to host: all results of a RECORD, CLIP or TENSOR job have been sent."""

    TYPE = 0x0A
    job: U8


@dataclass(frozen=True)
class Audio(Message):
    """Either way: at most 20 ms of mono int16."""

    TYPE = 0x10
    job: U8
    position: U32
    """Of the first sample, modulo 2**32."""
    origin: U32
    """Where the stream began or last restarted. Windows end a whole number of hops after it."""
    pcm: Pcm

    @property
    def samples(self) -> NDArray[np.int16]:
        return np.frombuffer(self.pcm, "<i2")


@dataclass(frozen=True)
class Tensor(Message):
    """Either way: `values` from `offset` on, of a row-major tensor of `rows` x `columns`."""

    TYPE = 0x11
    job: U8
    kind: Outputs
    position: U32
    """Where its window ends, as in `Scores`."""
    rows: U16
    columns: U16
    offset: U32
    values: Numbers


@dataclass(frozen=True)
class Scores(Message):
    """Board to host: one value for each label."""

    TYPE = 0x12
    job: U8
    position: U32
    """Where the window ends, modulo 2**32; the job's length for a clip or a tensor."""
    values: Numbers
    are_logits: Flag = False
    feature_cycles: U32 = 0
    inference_cycles: U32 = 0
    """0 when not measured."""


@dataclass(frozen=True)
class Detection(Message):
    """Board to host: its own detector has fired."""

    TYPE = 0x13
    job: U8
    position: U32
    """Where the window on which it fired ends, as in `Scores`."""
    label: U16
    """An index into the hello's labels."""
    score: F32


@dataclass(frozen=True)
class Learn(Message):
    """Host to board: one step of SGD on the window that the network last ran on."""

    TYPE = 0x20
    token: U32
    revision: U32
    """Of the weights before the step, so that a repeated message is not a second step."""
    label: U16
    rate: F32


@dataclass(frozen=True)
class ReadWeights(Message):
    """Host to board. The last layer is row-major [width + 1, classes], with the biases last."""

    TYPE = 0x21
    token: U32
    offset: U32
    count: U16


@dataclass(frozen=True)
class WriteWeights(Message):
    TYPE = 0x22
    token: U32
    offset: U32
    values: Numbers


@dataclass(frozen=True)
class Weights(Message):
    """Board to host: the answer to Learn, ReadWeights and WriteWeights."""

    TYPE = 0x23
    token: U32
    accepted: Flag
    revision: U32
    """Steps and writes since boot."""
    loss: F32
    """The cross-entropy before the latest step."""
    width: U16
    classes: U16
    values: Numbers
    """Empty, except for ReadWeights."""


@dataclass(frozen=True)
class Unreadable:
    """An intact frame that holds no message known here. Receivers skip it."""

    type: int
    payload: bytes
    reason: str


MESSAGE_TYPES: dict[int, type[Message]] = {kind.TYPE: kind for kind in Message.__subclasses__()}


@functools.cache
def _layout(message_type: int) -> tuple[tuple[str, Field], ...]:
    fields = dataclasses.fields(MESSAGE_TYPES[message_type])
    return tuple((field.name, vars(field.type)["__metadata__"][0]) for field in fields)


def pack_payload(message: Message) -> bytes:
    """Raises ValueError for a value that its field cannot hold."""
    parts = []
    for name, field in _layout(message.TYPE):
        try:
            parts.append(field.pack(getattr(message, name)))
        except (struct.error, OverflowError, ValueError) as error:
            raise ValueError(f"{type(message).__name__}.{name} does not fit the wire: {error}") from None
    return b"".join(parts)


def parse_payload(message_type: int, payload: bytes) -> Message | Unreadable:
    """Bytes after the last known field are ignored: a later version may have added fields."""
    kind = MESSAGE_TYPES.get(message_type)
    if kind is None:
        return Unreadable(message_type, payload, f"unknown message type 0x{message_type:02x}")
    reader = Reader(payload)
    values = {}
    for name, field in _layout(message_type):
        try:
            values[name] = field.read(reader)
        except ValueError as error:
            return Unreadable(message_type, payload, f"{kind.__name__}.{name}: {error}")
    return kind(**values)
