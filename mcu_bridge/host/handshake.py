"""Asking for a hello, and telling apart the ways in which none comes."""

from frontend_dsp.resampling import MAX_RATE, MIN_RATE
from mcu_bridge.errors import BoardSilent, NoAnswer, OtherFirmware, WrongBaud
from mcu_bridge.protocol import Encoder, Frame, Hello, HelloRequest, NumberFormat, Unreadable
from mcu_bridge.protocol.framing import DELIMITER, MARKER

GREETING = Encoder().encode(HelloRequest())
"""Always the same bytes: they hold no line ending or letter that other firmware would take as a command."""
_EAGER_SECONDS = 5.0
_EAGER_INTERVAL, _PATIENT_INTERVAL = 0.2, 1.0
_KEPT_BYTES = 2048
_LEAST_EVIDENCE = 8
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n\x1b"
_TEXT_SHARE = 0.9


def looks_like_text(data: bytes) -> bool:
    return len(data) >= _LEAST_EVIDENCE and len(data.translate(None, _TEXT)) <= (1 - _TEXT_SHARE) * len(data)


class Handshake:
    def __init__(self, now: float) -> None:
        self.started = now
        self._next_greeting = now
        self._latest = b""
        self._objection = ""

    def data_to_send(self, now: float) -> bytes:
        if now < self._next_greeting:
            return b""
        self._next_greeting = now + (_EAGER_INTERVAL if now - self.started < _EAGER_SECONDS else _PATIENT_INTERVAL)
        return GREETING

    def note_bytes(self, data: bytes) -> None:
        self._latest = (self._latest + data)[-_KEPT_BYTES:]

    @property
    def is_frame_arriving(self) -> bool:
        return DELIMITER + MARKER in self._latest

    def usable_hello(self, frame: Frame) -> Hello | None:
        message = frame.message
        if isinstance(message, Hello):
            suits = message.audio_format == NumberFormat.INT16 and MIN_RATE <= message.sample_rate <= MAX_RATE
            if suits or not message.has_audio:
                return message
            self._objection = (
                f"its audio is {message.audio_format.name} at {message.sample_rate} Hz; "
                f"make it INT16 at {MIN_RATE} to {MAX_RATE} Hz"
            )
        elif isinstance(message, Unreadable) and message.type == Hello.TYPE:
            self._objection = f"its hello cannot be read: {message.reason}"
        elif isinstance(message, HelloRequest):
            self._objection = "it only echoes what it is sent; check that TX is not wired to RX, and the firmware"
        elif not self._objection:
            self._objection = "it sends frames but no hello; check the wire from the host's TX to the board's RX"
        return None

    def failure(self, address: str, baud: int, *, reads_results: bool = False) -> NoAnswer:
        """`reads_results` says that printed results would do instead of a hello."""
        if self._objection:
            return OtherFirmware(f"cannot use the board on {address}: {self._objection}")
        if len(self._latest) < _LEAST_EVIDENCE:
            return BoardSilent(
                f"the board on {address} is silent at {baud} baud; check that its firmware runs, that this is its "
                "UART and not its debug port, the wiring, --baud, and --dtr and --rts"
                + (". Some firmware prints nothing until it hears a keyword" if reads_results else "")
            )
        if looks_like_text(self._latest) and reads_results:
            return OtherFirmware(
                f"the board on {address} prints text, but so far no result that kwscope knows; say a keyword and "
                "watch the console, or add the link to its firmware ('kwscope firmware DIR')"
            )
        if looks_like_text(self._latest):
            return OtherFirmware(
                f"the board on {address} prints text but does not answer the kwscope link; add the link to its "
                "firmware ('kwscope firmware DIR'), or let 'kwscope serve' read its printed results"
            )
        return WrongBaud(
            f"what comes from {address} is unreadable at {baud} baud, so the baud rate is probably wrong; "
            "give the firmware's with --baud, or try --baud auto"
        )
