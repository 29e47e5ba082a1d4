"""What a stream costs on the wire, worked out before it starts."""

import math

from mcu_bridge.errors import LinkTooSlow
from mcu_bridge.protocol import MAX_AUDIO_MS, Audio, Hello, Mode, Output, Scores, Tensor, Values, wire_size
from mcu_bridge.protocol import samples_per_frame as host_frame_samples
from mcu_bridge.protocol.messages import pack_payload

BITS_PER_BYTE = 10
"""8N1: a start and a stop bit go with each byte."""
STANDARD_BAUDS = (9600, 19200, 38400, 57600, 115_200, 230_400, 460_800, 921_600, 1_000_000, 2_000_000, 3_000_000)
_AUDIO_HEAD = len(pack_payload(Audio(0, 0, 0, b"")))
_SCORES_HEAD = len(pack_payload(Scores(0, 0, Values(b""))))
_TENSOR_HEAD = len(pack_payload(Tensor(0, Output.FEATURES, 0, 0, 0, 0, Values(b""))))
_NUMBER_BYTES = 4
_HEARTBEAT_BYTES_A_SECOND = 200


def stream_baud(hello: Hello, mode: Mode, outputs: Output, hop_samples: int = 0) -> int:
    """The baud rate that a LISTEN or FEED stream needs in its busier direction, framing included."""
    rate, hop = hello.sample_rate, hop_samples or hello.hop_samples
    window_bytes = 0
    if outputs & Output.SCORES:
        window_bytes += wire_size(_SCORES_HEAD + _NUMBER_BYTES * len(hello.labels))
    if outputs & Output.FEATURES:
        rows = math.ceil(hop / _setting(hello, "frame_step", rate // 100))
        columns = _setting(hello, "n_mfcc", 40) * (1 + _setting(hello, "deltas", 0))
        window_bytes += wire_size(_TENSOR_HEAD + _NUMBER_BYTES * rows * columns)
    from_board = window_bytes * rate / hop if hop else 0.0
    if outputs & Output.AUDIO:
        from_board += _audio_bytes(rate, rate * MAX_AUDIO_MS // 1000)
    to_board = _audio_bytes(rate, host_frame_samples(hello)) if mode == Mode.FEED else 0.0
    return math.ceil((max(from_board, to_board) + _HEARTBEAT_BYTES_A_SECOND) * BITS_PER_BYTE / 100) * 100


def check_stream(hello: Hello, baud: int, mode: Mode, outputs: Output, hop_samples: int = 0) -> None:
    """Raises `LinkTooSlow`, with the rate needed and what still fits."""
    needed = stream_baud(hello, mode, outputs, hop_samples)
    if needed <= baud:
        return
    if mode == Mode.FEED or outputs & Output.AUDIO:
        bare = hello.sample_rate * 2 * BITS_PER_BYTE
        need = f"live audio at {hello.sample_rate / 1000:g} kHz needs {bare:,} baud ({needed:,} with framing)"
    else:
        need = f"the board's live results need {needed:,} baud"
    enough = next((standard for standard in STANDARD_BAUDS if standard >= needed), needed)
    fitting = what_fits(hello, baud)
    raise LinkTooSlow(
        f"{need}, but this link runs at {baud:,}; set the firmware and --baud to {enough} or more"
        + (f". What still fits: {'; '.join(fitting)}" if fitting else "")
    )


def what_fits(hello: Hello, baud: int) -> list[str]:
    """What the board can do at `baud` without live audio, in words."""
    fitting = []
    if hello.modes & Mode.LISTEN:
        for outputs, words in (
            (Output.SCORES | Output.FEATURES, "the board's own detections, scores and features"),
            (Output.SCORES, "the board's own detections and scores"),
        ):
            if outputs in hello.outputs and stream_baud(hello, Mode.LISTEN, outputs) <= baud:
                fitting.append(words)
                break
    if hello.modes & Mode.RECORD:
        seconds = stream_baud(hello, Mode.LISTEN, Output.AUDIO) / baud
        fitting.append(f"recording clip by clip (a second of audio takes {seconds:.1f} s to arrive)")
    if hello.modes & (Mode.CLIP | Mode.TENSOR):
        fitting.append("parity and validation")
    return fitting


def _audio_bytes(rate: int, frame_samples: int) -> float:
    return wire_size(_AUDIO_HEAD + 2 * frame_samples) * rate / frame_samples


def _setting(hello: Hello, key: str, otherwise: int) -> int:
    value = hello.front_end.get(key)
    return value if isinstance(value, int) and 0 < value <= 0xFFFF else otherwise
