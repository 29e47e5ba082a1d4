"""What the session needs from each kind of job."""

from mcu_bridge.errors import Refused
from mcu_bridge.host.events import LinkEvent
from mcu_bridge.protocol import NO_JOB, Audio, Detection, Done, Hello, Message, Mode, Output, Scores, Start, Tensor

Reply = Audio | Tensor | Scores | Detection | Done

_ABILITIES = {
    Mode.LISTEN: "stream its microphone",
    Mode.FEED: "take live audio from the host",
    Mode.RECORD: "record a clip",
    Mode.CLIP: "take a clip from the host",
    Mode.TENSOR: "take an input tensor from the host",
}


class Job:
    """An `index` counts the host's frames like a sequence number, but never wraps."""

    def __init__(self, hello: Hello, mode: Mode, outputs: Output, *, length: int = 0, hop_samples: int = 0) -> None:
        if mode not in hello.modes:
            raise Refused(f"the board's firmware cannot {_ABILITIES[mode]}; add its {mode.name} mode")
        if missing := outputs & ~hello.outputs:
            names = ", ".join(str(output.name) for output in missing)
            raise Refused(f"the board's firmware does not send {names}; add that output, or do without it")
        self.hello = hello
        self.mode = mode
        self.outputs = outputs
        self.length = length
        self.hop_samples = hop_samples
        self.number = NO_JOB
        self.largest_payload = 16

    def begin(self, number: int, now: float) -> Start:
        """Called again whenever the board has lost the job."""
        self.number = number
        return Start(number, self.mode, self.outputs, self.length, self.hop_samples)

    def next_message(self, index: int) -> Message | None:
        """Called when there is room for `largest_payload`."""
        return None

    def on_credit(self, index: int, received: int, now: float) -> None:
        """The board has read the host's frames up to `index`."""

    def on_reply(self, reply: Reply, now: float) -> list[LinkEvent]:
        raise NotImplementedError
