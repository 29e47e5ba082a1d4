"""Jobs that end with one result. They send again, or ask again for, whatever the link loses."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from mcu_bridge.errors import BoardError, Refused
from mcu_bridge.host.events import LinkEvent, probabilities
from mcu_bridge.host.job import Job, Reply
from mcu_bridge.protocol import (
    NO_JOB,
    Audio,
    Done,
    Hello,
    Message,
    Mode,
    NumberFormat,
    Output,
    Repeat,
    Scores,
    Start,
    Tensor,
    TensorAssembler,
    Values,
    audio_pieces,
    samples_per_frame,
    tensor_pieces,
)
from mcu_bridge.protocol.messages import pack_payload

_RECORDING_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Results:
    """What a board made of one clip or input tensor."""

    tensors: dict[Output, Float32] = field(default_factory=dict)
    """[rows, columns] as real numbers, by kind."""
    formats: dict[Output, NumberFormat] = field(default_factory=dict)
    """How the board holds each."""
    scores: Scores | None = None
    """As sent, in the order of the hello's labels, with the cycle counts."""

    @property
    def probabilities(self) -> Float32 | None:
        return None if self.scores is None else probabilities(self.scores)


class Request(Job):
    error: BoardError | None = None
    progress = 0
    """Grows while the job gets anywhere."""

    @property
    def is_complete(self) -> bool:
        raise NotImplementedError


class Transfer(Request):
    """Sends a clip or a tensor in pieces, and collects the results."""

    def __init__(self, hello: Hello, mode: Mode, outputs: Output, pieces: Sequence[Audio] | Sequence[Tensor]) -> None:
        self._pieces = {_span(piece).start: piece for piece in pieces}
        super().__init__(hello, mode, outputs, length=_span(pieces[-1]).stop)
        self.largest_payload = len(pack_payload(pieces[0]))
        self._tensors: dict[Output, TensorAssembler] = {}
        self._scores: Scores | None = None
        self._seen: set[tuple[Output, int]] = set()
        self._most_received = 0

    @classmethod
    def of_clip(cls, hello: Hello, samples: NDArray[np.int16], outputs: Output) -> "Transfer":
        if Mode.CLIP in hello.modes and not 0 < len(samples) <= hello.clip_samples:
            raise Refused(f"the board takes clips of 1 to {hello.clip_samples} samples, not {len(samples)}")
        pieces = list(audio_pieces(NO_JOB, samples, piece_samples=samples_per_frame(hello)))
        return cls(hello, Mode.CLIP, outputs, pieces or [Audio(NO_JOB, 0, 0, b"")])

    @classmethod
    def of_tensor(cls, hello: Hello, numbers: Values, outputs: Output) -> "Transfer":
        if Mode.TENSOR in hello.modes and not 0 < len(numbers) == hello.input_size:
            raise Refused(
                f"the board's network takes {hello.input_size} numbers, not {len(numbers)}; "
                "use the model that its firmware was built for"
            )
        whole = Tensor(NO_JOB, Output.INPUT, 0, 1, min(len(numbers), 0xFFFF), 0, numbers)
        return cls(hello, Mode.TENSOR, outputs, list(tensor_pieces(whole, hello.max_payload)) or [whole])

    @property
    def is_complete(self) -> bool:
        return all(
            self._scores is not None
            if kind == Output.SCORES
            else kind in self._tensors and self._tensors[kind].is_complete
            for kind in self.outputs
        )

    @property
    def results(self) -> Results:
        tensors = self._tensors.items()
        formats = {kind: tensor.first.values.format for kind, tensor in tensors}
        return Results({kind: tensor.real for kind, tensor in tensors}, formats, self._scores)

    def begin(self, number: int, now: float) -> Start:
        self._offset = 0
        self._unconfirmed: deque[tuple[int, int]] = deque()
        """The index of each piece in flight, and where it ends."""
        self._asked_at = 0
        """The index of the last frame that should bring results."""
        self._must_repeat = False
        return super().begin(number, now)

    def next_message(self, index: int) -> Message | None:
        if piece := self._pieces.get(self._offset):
            self._offset, self._asked_at = _span(piece).stop, index
            self._unconfirmed.append((index, self._offset))
            return type(piece)(**{**vars(piece), "job": self.number})
        if self._must_repeat and not self.is_complete:
            self._must_repeat, self._asked_at = False, index
            return Repeat(self.number)
        return None

    def on_credit(self, index: int, received: int, now: float) -> None:
        expected = 0
        while self._unconfirmed and self._unconfirmed[0][0] <= index:
            expected = self._unconfirmed.popleft()[1]
        if received > self._most_received:
            self._most_received, self.progress = received, self.progress + 1
        if received < expected:
            self._offset = received
            self._unconfirmed.clear()
        elif received == self.length and index > self._asked_at:
            # The board has gone on to a later frame, so what is still missing was lost.
            self._must_repeat = True

    def on_reply(self, reply: Reply, now: float) -> list[LinkEvent]:
        if isinstance(reply, Done):
            self._must_repeat = True
        elif isinstance(reply, Scores):
            self._scores = reply
        elif isinstance(reply, Tensor) and reply.kind and reply.kind in self.outputs:
            self.progress += (reply.kind, reply.offset) not in self._seen
            self._seen.add((reply.kind, reply.offset))
            try:
                if reply.kind in self._tensors:
                    self._tensors[reply.kind].add(reply)
                else:
                    self._tensors[reply.kind] = TensorAssembler(reply)
            except ValueError as error:
                self.error = BoardError(
                    f"the board sent a faulty {reply.kind.name} tensor ({error}); mend its firmware"
                )
        return []


class Recording(Request):
    def __init__(self, hello: Hello, length: int) -> None:
        super().__init__(hello, Mode.RECORD, Output.AUDIO, length=length)
        if not 0 < length <= hello.record_samples:
            longest = hello.record_seconds
            raise Refused(f"the board records at most {longest:g} s at a time; ask for a length within that")
        self.samples = np.zeros(length, np.int16)
        self._missing = np.ones(length, bool)

    @property
    def is_complete(self) -> bool:
        return not self._missing.any()

    def begin(self, number: int, now: float) -> Start:
        self._missing[:] = True  # A new job is a new take.
        self._due = now + self.length / self.hello.sample_rate + _RECORDING_GRACE_SECONDS
        self._asked_at = 0
        self._must_repeat = False
        return super().begin(number, now)

    def next_message(self, index: int) -> Message | None:
        if not self._must_repeat or self.is_complete:
            return None
        self._must_repeat, self._asked_at = False, index
        first = int(self._missing.argmax())
        return Repeat(self.number, first, int(self._missing[first:].argmin()) or self.length - first)

    def on_credit(self, index: int, received: int, now: float) -> None:
        self._must_repeat |= now >= self._due and index > self._asked_at

    def on_reply(self, reply: Reply, now: float) -> list[LinkEvent]:
        if isinstance(reply, Done):
            self._must_repeat, self._due = True, now
        elif isinstance(reply, Audio) and (span := _span(reply)).stop <= self.length:
            self.progress += bool(self._missing[span].any())
            self.samples[span], self._missing[span] = reply.samples, False
            self._due = now + _RECORDING_GRACE_SECONDS
        return []


def _span(piece: Audio | Tensor) -> slice:
    if isinstance(piece, Audio):
        return slice(piece.position, piece.position + len(piece.pcm) // 2)
    return slice(piece.offset, piece.offset + len(piece.values))
