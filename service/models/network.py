"""An ONNX graph on onnxruntime, with one tensor in and one out, and any state."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.errors import ModelError
from service.models.graph_limits import check_graph
from service.models.runtime import TOO_SLOW, TRIAL_SECONDS, Run
from service.models.telemetry import telemetry_off
from service.models.wiring import STATES_KEY, Port, wire

with telemetry_off():
    import onnxruntime

CPU_PROVIDER = "CPUExecutionProvider"

_NUMPY_NAMES = {"float": "float32", "double": "float64"}
_INPUT_TYPES = {"float16", "float32", "float64", "int8", "uint8", "int16"}
_WATCH_SECONDS = 0.2
_FATAL_ONLY = 4
# On x86 without VNNI, onnxruntime's usual int8 products saturate. The first option takes exact ones, but fails there
# on weights that share a zero point. The second computes between the roundings in float.
_EXACT_INT8 = ("session.x64quantprecision", "session.disable_quant_qdq")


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
    """State is each further input that has an output of its shape. It starts as zeros."""

    def __init__(self, data: bytes, provider: str | None = None) -> None:
        self.provider = resolve_provider(provider)
        self._has_loops = check_graph(data)
        self._session = _open_session(data, self.provider)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs = [_port(tensor) for tensor in self._session.get_inputs()]
        wiring = wire(
            inputs, [_port(tensor) for tensor in self._session.get_outputs()], self.metadata.get(STATES_KEY, "")
        )
        if wiring.source.dtype not in _INPUT_TYPES:
            raise ModelError(f"its input is {wiring.source.dtype}; export it with a float32, int8 or uint8 input")
        self.input_name, self.input_shape = wiring.source.name, wiring.source.shape
        self.input_dtype = np.dtype(wiring.source.dtype)
        self.silence = wiring.source.zeros()
        self.output_name = wiring.scores.name
        self.spare_outputs = len(self._session.get_outputs()) - len(wiring.states) - 1
        self.has_state, self.unsure_states = bool(wiring.states), wiring.unsure
        self._outputs = [self.output_name, *(given.name for _, given in wiring.states)]
        self.first_state = {taken.name: taken.zeros() for taken, _ in wiring.states}

    def run(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._call(tensor, self.first_state)[0])

    def start(self) -> Run:
        state = dict(self.first_state)

        def run(tensor: NDArray[Any]) -> NDArray[Any]:
            scores, *carried = self._call(tensor, state)
            state.update(zip(self.first_state, carried, strict=True))
            return np.asarray(scores)

        return run

    def _call(self, tensor: NDArray[Any], state: dict[str, NDArray[Any]]) -> list[Any]:
        feed = {self.input_name: tensor, **state}
        try:
            if not self._has_loops:
                return self._session.run(self._outputs, feed)
            with _stopped_after(TRIAL_SECONDS * (len(tensor) if self.input_shape[0] is None else 1)) as options:
                return self._session.run(self._outputs, feed, options)
        except Exception as error:  # onnxruntime's errors share no base class.
            if "terminate flag" in str(error):
                raise ModelError(TOO_SLOW) from None
            raise ModelError(f"it fails on an input of {list(tensor.shape)}: {_reason(error)}") from None


def _port(tensor: Any) -> Port:
    element = tensor.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in tensor.shape)
    return Port(tensor.name, shape, _NUMPY_NAMES.get(element, element))


@contextlib.contextmanager
def _stopped_after(seconds: float) -> Iterator[onnxruntime.RunOptions]:
    """Ctrl-C cannot interrupt onnxruntime. The time is the CPU's, so that a pause is not blamed on the graph."""
    options, ended, deadline = onnxruntime.RunOptions(), threading.Event(), time.process_time() + seconds
    options.log_severity_level = _FATAL_ONLY

    def watch() -> None:
        while not ended.wait(_WATCH_SECONDS):
            options.terminate = time.process_time() > deadline

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield options
    finally:
        ended.set()
        watcher.join()


def session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # A small model gains nothing from a pool, and a spinning one burns whole cores between calls.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    return options


def _open_session(data: bytes, provider: str) -> onnxruntime.InferenceSession:
    for exactly in _EXACT_INT8:
        options = session_options()
        options.add_session_config_entry(exactly, "1")
        try:
            session = onnxruntime.InferenceSession(data, options, providers=[provider], enable_fallback=False)
            break
        except Exception as error:
            reason = _reason(error)
    else:
        raise ModelError(f"it is not an ONNX model that onnxruntime can load ({reason}); copy or export it again")
    if provider not in session.get_providers():
        raise ModelError(f"{provider} is installed but did not start; check its drivers, or use --provider cpu")
    return session


def _reason(error: Exception) -> str:
    return " ".join(re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error)).split()).rstrip(".")[:300]
