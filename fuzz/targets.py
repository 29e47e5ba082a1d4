"""For each parser, a function that raises if some bytes break it, and examples to start from."""

import contextlib
import io
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from frontend_dsp import FrontEnd, KwscopeError, load_config
from frontend_dsp.config.file_keys import FILE_KEYS
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.parity import parse_dump
from fuzz.model_targets import MODEL_TARGETS
from mcu_bridge import ConsoleLine, Listening, Output, StockFirmware, StockReader, Verdict, Window, protocol
from mcu_bridge.host.events import probabilities
from mcu_bridge.host.requests import Recording, Transfer
from mcu_bridge.host.session import Session
from mcu_bridge.protocol.framing import pack_frame
from mcu_bridge.protocol.messages import pack_payload
from service.board.differences import differences
from service.board.opening import VIRTUAL, BoardChoice, virtual_board
from service.live.board.plan import plan_link, with_features
from service.live.board.printed import PrintedResults
from service.live.board.printed_adaptation import after_line
from service.locations import SHIPPED_MODEL
from service.models.model import load_model

_MODEL = load_model(SHIPPED_MODEL)
_HELLO = virtual_board(BoardChoice(VIRTUAL), _MODEL).firmware.hello
_NEXT_MESSAGE = b"\xfe\xfd\xfc"
_DUMP_NAMES = ("dump", "dump.npy", "dump.f32", "dump.i16")
_NOISE = np.random.default_rng(0).uniform(-1, 1, 4000).astype(np.float32)


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], None]
    examples: list[bytes]


def frames(data: bytes) -> None:
    """The wire's bytes. However they are split, the same frames come out."""
    whole, pieces, size = protocol.Decoder(), protocol.Decoder(), 1 + len(data) % 23
    at_once = whole.feed(data) + whole.flush()
    in_turn = [event for start in range(0, len(data), size) for event in pieces.feed(data[start : start + size])]
    found = [[repr(event) for event in events if isinstance(event, protocol.Frame)] for events in (at_once, in_turn)]
    assert found[0] == found[1]


def messages(data: bytes) -> None:
    """Payloads in frames whose CRC is right, which chance would never make, while the host runs a job."""
    session = Session(0.0)
    session.receive(protocol.Encoder().encode(_HELLO), 0.0)
    job, *parts = data.split(_NEXT_MESSAGE)
    if len(job) % 3 == 0:
        session.stream = Listening(_HELLO, Output.AUDIO | Output.SCORES | Output.FEATURES)
    elif len(job) % 3 == 1:
        session.request = Transfer.of_clip(_HELLO, np.zeros(700, np.int16), Output.FEATURES | Output.SCORES)
    else:
        session.request = Recording(_HELLO, 700)
    for number, part in enumerate(filter(None, parts), 1):
        session.data_to_send(number / 10)
        for event in session.receive(pack_frame(part[0], number, part[1 : protocol.MAX_PAYLOAD]), number / 10):
            if isinstance(event, Window) and event.scores:
                assert np.isfinite(probabilities(event.scores)).all()
    if (hello := session.hello) and hello != _HELLO:
        differences(hello, _MODEL)
        for is_source in (True, False):
            with_features(plan_link(hello, 115_200, _MODEL.spec, "both", is_source), hello, 115_200)


def console(data: bytes) -> None:
    """What unchanged firmware prints. All that is made of it must be fit to send as JSON."""
    kinds = [None, *StockFirmware]
    reader, results, adaptation = StockReader(kinds[data[0] % len(kinds)] if data else None), PrintedResults(), None
    half = 1 + len(data) // 2
    for event in reader.feed(data[1:half], 0.0) + reader.feed(data[half:], 0.1) + reader.flush():
        if isinstance(event, ConsoleLine):
            assert "\x1b" not in event.text
            adaptation = after_line(adaptation, event.text)
        elif isinstance(event, Verdict) and (
            reading := results.push(event, 1.0, _MODEL.spec.labels, _MODEL.spec.detector)
        ):
            json.dumps([reading.scores.tolist(), reading.time, event.inference_ms], allow_nan=False)


def dumps(data: bytes) -> None:
    with contextlib.suppress(KwscopeError):
        dump = parse_dump(data[1:], _DUMP_NAMES[data[0] % len(_DUMP_NAMES)] if data else "", expected_size=490)
        assert dump.values.size and dump.values.ndim in (1, 2)


def configs(data: bytes) -> None:
    """A config file. One that is accepted must give finite features."""
    if b"_file" in data.lower() or b"\\u" in data:  # It could name any file of this computer.
        return
    path = Path(_folder().name, "MfccConfig.json")
    path.write_bytes(data)
    with contextlib.suppress(KwscopeError):
        assert np.isfinite(FrontEnd(load_config(path)).clip(_NOISE)).all()


def settings(data: bytes) -> None:
    """Legal values of a config's keys in odd combinations, which editing its text seldom reaches."""
    chosen: dict[str, object] = {"frame_size": 400, "frame_step": 160, "n_mels": 20}
    keys = [(name, key) for name, key in FILE_KEYS.items() if key.kind not in ("text", "matrix")]
    for which, pick in zip(data[:40:2], data[1:40:2], strict=False):
        name, key = keys[which % len(keys)]
        numbers = (key.low, key.high, 0, 1, 2, 3, 13, 0.5, 255, 512, 8000)
        values = key.choices or ((True, False) if key.kind == "boolean" else numbers)
        chosen[name] = values[pick % len(values)]
    configs(json.dumps(chosen).encode())


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _board_messages() -> list[protocol.Message]:
    numbers = protocol.Values.of(np.arange(12))
    return [
        protocol.Credit(1, 1, 320),
        protocol.Audio(1, 0, 0, bytes(40)),
        protocol.Tensor(1, Output.FEATURES, 640, 2, 6, 0, numbers),
        protocol.Scores(1, 640, numbers, are_logits=True),
        protocol.Done(1),
        protocol.Pong(1, 2, b"abc"),
        protocol.Error(1, protocol.ErrorCode.FAILED, "microphone"),
        protocol.Weights(1, True, 1, 0.5, 3, 3, numbers),
        protocol.Hello(**{**vars(_HELLO), "booted": True, "front_end": {"n_mfcc": 10, "byte_cast": "floor_wrap"}}),
    ]


def _array_files() -> list[bytes]:
    files, array = [io.BytesIO() for _ in range(3)], np.arange(24, dtype=np.float32).reshape(4, 6)
    np.save(files[0], array)
    np.savez(files[1], mfcc=array, other=array)
    np.savez_compressed(files[2], mfcc=array)
    return [*(file.getvalue() for file in files), array.tobytes()]


_PRINTED = [
    "Heard yes (201) @4056ms\r\n",
    "".join(f"d[{index}] = 0.{index}\n" for index in range(12)) + "The uttered keyword was: up (9)\n",
    "class 0: 12\nclass 1: 30000\nRecognized:\tyes\twith confidence: 30000\n",
    "No. of classes: 2\nPredictions (DSP: 9 ms., Classification: 4 ms.):\n    no: 0.1\n    yes: 0.9\n",
    "\x1b[32mPre-ODDA evaluation\x1b[0m\nEVALUATE loss: 1.5\nEpoch 0\nLoss increased from 1.0 to 2.0\n",
    "L: 12 R: -7\n0.25\n-32768\n",
]
_DUMPED = [
    "".join(f"mfcc[{index}] = {index}.5e-1\n" for index in range(17)),
    "".join(f"feat[{index // 4}][{index % 4}] = 0x{index}\n" for index in range(20)),
    "/* a */ const int16_t mfcc[2][3] = {{0xFFFF, (short)2, 3}, {4, 5, 6.0f}};\n",
    "t;c1;c0\n" + "".join(f"{row};1,{row * row};-2,5\n" for row in range(6)),
    "array([[1., 2., 3.],\n [4., nan, inf]], dtype=float32)",
    "frame 0: 1 2 3\nframe 1: 4 5 6\ntotal 5 7 9\n",
]
_CONFIGS = [
    *({"preset": preset, "frame_size": 400, "frame_step": 160, "n_mels": 20} for preset in PRESETS),
    {"frame_size": 4, "frame_step": 400, "mel_matrix": [[1, 0, 0], [0, 1, 1]], "dct_matrix": [[1, 1], [1, -1]]},
    {"preset": "kaldi", "deltas": 2, "cmvn": "mean_variance", "cmvn_scope": "sliding", "feature_std": [2]},
    {"preset": "micro_speech", "pcan_gain_bits": 21, "dc_notch": 0.9},
    _MODEL.spec.frontend.to_dict(),
]
_PAYLOADS = b"".join(_NEXT_MESSAGE + bytes([message.TYPE]) + pack_payload(message) for message in _board_messages())

TARGETS = {
    "frames": Target(frames, [b"boot\r\n" + protocol.Encoder().encode(message) for message in _board_messages()]),
    "messages": Target(messages, [b"j" * job + _PAYLOADS for job in range(3)]),
    "console": Target(console, [b"\0" + text.encode() for text in _PRINTED] + [b"\0" + _PRINTED[0].encode("utf-16")]),
    "dumps": Target(dumps, [b"\0" + data for data in [*_array_files(), *map(str.encode, _DUMPED)]]),
    "configs": Target(configs, [json.dumps(config).encode() for config in _CONFIGS]),
    "settings": Target(settings, [bytes([1, preset]) for preset in range(len(PRESETS))]),
    **{name: Target(*parts) for name, parts in MODEL_TARGETS.items()},
}
