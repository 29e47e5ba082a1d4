"""The host's end of Infineon's ModusToolbox ML stream, versions 2 and 3: NUL-ended markers and binary bodies."""

import math
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from mcu_bridge.benchmark_firmware.dialogue import Dialogue
from mcu_bridge.errors import BoardError, Refused

_TYPE_CODES = {"float32": 1, "int8": 2, "int16": 3}
_MODEL_DATA = {2: struct.Struct("<iiiiiif"), 3: struct.Struct("<IIIIif")}
_STEP_SECONDS = 10.0
# Nothing names the version, but only version 2 goes on after 24 bytes. The board waits 5 s for our next word.
_TAIL_SECONDS = 0.5
_FEED_FORWARD = -1
_INFINEON_ENGINE = 1
_MOST_OUTPUTS = 100_000


class ModusToolboxDevice:
    """One session: `begin`, `infer` as many times as announced, `finish`."""

    USUAL_BAUD = 1_000_000

    def __init__(self, dialogue: Dialogue, inference_seconds: float = 30.0) -> None:
        self._dialogue = dialogue
        self._inference_seconds = inference_seconds
        # Once only: version 3 counts bytes, so a second one would spoil the next marker.
        self._ask("ML_START", "ML_READY")
        self._ask("ML_MODEL_DATA_REQ", "ML_MODEL_DATA")
        data = dialogue.take(_MODEL_DATA[3].size, _STEP_SECONDS)
        tail = _MODEL_DATA[2].size - len(data)
        self.version = 2 if dialogue.has(tail, _TAIL_SECONDS) else 3
        fields = _MODEL_DATA[self.version].unpack(data + (dialogue.take(tail, 0) if self.version == 2 else b""))
        self.n_outputs: int = fields[0]
        self.buffer_bytes: int = fields[1]
        self.model_bytes: int = fields[2]
        steps, self._zero_point, self._scale = fields[-3:]
        self._uses_fraction_bits = self.version == 2 and fields[3] == _INFINEON_ENGINE
        if not 0 < self.n_outputs <= _MOST_OUTPUTS:
            raise BoardError(f"the board claims {self.n_outputs} outputs; reset it, and check --baud")
        # Version 3 has no field for a streaming model: it gives the second dimension of any model's input here.
        self._input_side = steps if self.version == 3 else 0
        if self.version == 2 and steps > 1:
            raise Refused(f"the board's model streams over {steps} time steps; kwscope sends whole inputs only")

    def begin(self, count: int, size: int, dtype: np.dtype[Any], fraction_bits: int = 0) -> None:
        """Announce `count` tensors of `size` numbers. Only Infineon's own engine reads `fraction_bits`."""
        if dtype.name not in _TYPE_CODES:
            raise Refused(f"this protocol carries {', '.join(_TYPE_CODES)}, not {dtype}; give --input-type")
        if self._input_side and size % self._input_side:  # Version 3 itself would run on whatever its buffer holds.
            raise Refused(
                f"the input of the board's model has a dimension of {self._input_side}, which {size} numbers cannot "
                "fill; give --model the model that the board runs"
            )
        self._dtype = dtype.newbyteorder("<")
        width = dtype.itemsize
        rest = [fraction_bits, width, width, self._dialogue.settings.baud] if self.version == 2 else [_FEED_FORWARD]
        self._ask("ML_DATASET_SENDREQ", "ML_READY")
        self._dialogue.send(struct.pack(f"<Iii{len(rest)}i", _TYPE_CODES[dtype.name], count, size, *rest))

    def infer(self, tensor: NDArray[Any]) -> Float32:
        """The outputs as real numbers."""
        self._expect("ML_FRAME")
        self._dialogue.send(tensor.astype(self._dtype).tobytes())
        self._expect("ML_RESULT", self._inference_seconds)
        data = self._dialogue.take(self.n_outputs * self._dtype.itemsize, _STEP_SECONDS)
        outputs = np.frombuffer(data, self._dtype).astype(np.float32)
        if self._dtype.kind == "f":
            return outputs
        if self.version == 2:
            (bits,) = struct.unpack("<i", self._dialogue.take(4, _STEP_SECONDS))
            if not -32 < bits < 32:
                raise BoardError(f"the board gave its output {bits} fraction bits; check --input-type")
            if self._uses_fraction_bits:
                return outputs * np.float32(2.0**-bits)
        if not 0 < self._scale < math.inf:
            raise BoardError(f"the board gives its integer outputs a scale of {self._scale:g}; check --input-type")
        return (outputs - np.float32(self._zero_point)) * np.float32(self._scale)

    def finish(self) -> dict[str, float]:
        """The figures of the board's PROFILE_INFO lines, such as `avg_cpu_cyc`; none unless it was built to profile."""
        lines = [line for line in self._ask("ML_COMPLETED", "ML_DONE") if "PROFILE_INFO" in line]
        totals = "\n".join([line for line in lines if "model profile" in line] or lines)
        return {name: float(value) for name, value in re.findall(r"(\w+)=\s*(\d{1,20}(?:\.\d+)?)", totals)}

    def _ask(self, word: str, answer: str) -> list[str]:
        self._dialogue.send(f"{word}\0".encode())
        return self._expect(answer)

    def _expect(self, word: str, seconds: float = _STEP_SECONDS) -> list[str]:
        return self._dialogue.lines_before(f"{word}\0".encode(), seconds, complaint=b"ERROR")
