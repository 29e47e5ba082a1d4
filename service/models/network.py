"""An ONNX graph on onnxruntime, with one tensor in and one out."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.errors import ModelError
from service.models.runtime import Shape
from service.models.telemetry import telemetry_off

with telemetry_off():
    import onnxruntime

CPU_PROVIDER = "CPUExecutionProvider"

_INPUT_TYPES = {"float": "float32", "double": "float64", "float16": "float16"}
_INPUT_TYPES |= {name: name for name in ("int8", "uint8", "int16")}
_FATAL_ONLY = 4


def resolve_provider(name: str | None) -> str:
    """onnxruntime's full name for `name` (cpu, cuda, coreml, ...), if this installation has it."""
    if name is None:
        return CPU_PROVIDER
    available = {full.removesuffix("ExecutionProvider").lower(): full for full in onnxruntime.get_available_providers()}
    wanted = name.strip().lower().removesuffix("executionprovider")
    if wanted not in available:
        fixes = {
            "cuda": "; for CUDA, install onnxruntime-gpu in place of onnxruntime",
            "coreml": "; CoreML needs macOS",
        }
        raise ModelError(
            f"the {name} provider is not available: this onnxruntime has {', '.join(available)}{fixes.get(wanted, '')}"
        )
    return str(available[wanted])


class Network:
    def __init__(self, data: bytes, provider: str | None = None) -> None:
        self.provider = resolve_provider(provider)
        self._session = _open_session(data, self.provider)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1:
            names = ", ".join(tensor.name for tensor in inputs)
            raise ModelError(f"it has {len(inputs)} inputs ({names}); export it with the features as its only input")
        element = inputs[0].type.removeprefix("tensor(").removesuffix(")")
        if element not in _INPUT_TYPES:
            raise ModelError(f"its input is {inputs[0].type}; export it with a float32, int8 or uint8 input")
        self.input_name: str = inputs[0].name
        self.input_dtype = np.dtype(_INPUT_TYPES[element])
        self.input_shape: Shape = tuple(
            size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape
        )
        self.output_name: str = outputs[0].name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, tensor: NDArray[Any]) -> NDArray[Any]:
        try:
            return np.asarray(self._session.run([self.output_name], {self.input_name: tensor})[0])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ModelError(f"it fails on an input of {list(tensor.shape)}: {_reason(error)}") from None


def session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # A small model gains nothing from a pool, and a spinning one burns whole cores between calls.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    return options


def _open_session(data: bytes, provider: str) -> onnxruntime.InferenceSession:
    try:
        session = onnxruntime.InferenceSession(data, session_options(), providers=[provider], enable_fallback=False)
    except Exception as error:
        raise ModelError(
            f"it is not an ONNX model that onnxruntime can load ({_reason(error)}); copy or export it again"
        ) from None
    if provider not in session.get_providers():
        raise ModelError(f"{provider} is installed but did not start; check its drivers, or use --provider cpu")
    return session


def _reason(error: Exception) -> str:
    return " ".join(re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error)).split()).rstrip(".")[:300]
