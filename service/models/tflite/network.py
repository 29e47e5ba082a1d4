"""A TensorFlow Lite graph on ai-edge-litert, with one tensor in and one out, and any state."""

import math
import re
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.errors import ModelError
from service.models.runtime import Quantisation, Run
from service.models.tflite.flatbuffer import keeps_state, metadata, operator_names, unpacked
from service.models.tflite.vetting import vetted_kernels
from service.models.wiring import STATES_KEY, Port, wire

OUTPUT_KEY = "kwscope_output"
"""In the metadata: the output with the scores, where it is not the first."""
_INPUT_TYPES = {"float32", "int8", "uint8", "int16", "uint16"}
_AFTER_THE_SCORES = {
    "RESHAPE",
    "SQUEEZE",
    "QUANTIZE",
    "DEQUANTIZE",
    "CAST",
    "GATHER",
    "REDUCE_MAX",
    "SLICE",
    "STRIDED_SLICE",
}


class LiteNetwork:
    """State is in the graph's variables, or in further inputs that each have an output of their shape."""

    def __init__(self, data: bytes, *, shape: tuple[int, ...] | None = None) -> None:
        """`shape` sizes an input that is free."""
        self._data, self._kernels = data, vetted_kernels(data, shape)
        self.provider = "TensorFlow Lite" + (", reference kernels" if self._kernels == "BUILTIN_REF" else "")
        interpreter = self._new_interpreter()
        inputs, outputs = _tensors_by_name(interpreter)
        output, states = (metadata(data).get(key, b"").decode(errors="replace") for key in (OUTPUT_KEY, STATES_KEY))
        if output and output not in outputs:
            raise ModelError(f'it has no output "{output}"; its outputs are {", ".join(outputs)}')
        givers = sorted(map(_port, outputs.items()), key=lambda port: port.name != output)
        wiring = wire([_port(entry) for entry in inputs.items()], givers, states)
        if wiring.source.dtype not in _INPUT_TYPES:
            raise ModelError(f"its input is {wiring.source.dtype}; export it with a float32, int8 or uint8 input")
        source, scores = inputs[wiring.source.name], outputs[wiring.scores.name]
        self.input_shape, self.input_dtype = wiring.source.shape, np.dtype(wiring.source.dtype)
        self.silence = wiring.source.zeros()
        self.output_name = wiring.scores.name
        self.spare_outputs = len(outputs) - len(wiring.states) - 1
        self.input_quantisation, self.output_quantisation = _quantisation(source), _quantisation(scores)
        self._source, self._scores = source["index"], scores["index"]
        self._states = [(inputs[taken.name], outputs[given.name], taken.zeros()) for taken, given in wiring.states]
        model, self.unsure_states = unpacked(data), wiring.unsure
        self.has_state = bool(self._states) or keeps_state(model)
        self.ends_in_probabilities = _last_operator(model, self._scores) in ("LOGISTIC", "SOFTMAX")
        self._shared = self._run_on(interpreter)
        self._lock = threading.Lock()

    def run(self, tensor: NDArray[Any]) -> NDArray[Any]:
        if self.has_state:
            return self.start()(tensor)
        with self._lock:
            return self._shared(tensor)

    def start(self) -> Run:
        return self._run_on(self._new_interpreter())

    def tensor_shapes(self, tensor: NDArray[Any]) -> dict[int, tuple[int, ...]]:
        """By index, once it has run on `tensor`. The file states a free size as 1."""
        interpreter = self._new_interpreter()
        self._run_on(interpreter)(tensor)
        return {one["index"]: tuple(one["shape"].tolist()) for one in interpreter.get_tensor_details()}

    def _new_interpreter(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        kernels = OpResolverType[self._kernels]
        return Interpreter(model_content=self._data, experimental_op_resolver_type=kernels, num_threads=1)

    def _run_on(self, interpreter: Any) -> Run:
        source, scores, states = self._source, self._scores, self._states
        carried = [zeros for _, _, zeros in states]
        allocated: tuple[int, ...] | None = None

        def run(tensor: NDArray[Any]) -> NDArray[Any]:
            nonlocal allocated
            try:
                if tensor.shape != allocated:
                    interpreter.resize_tensor_input(source, tensor.shape)
                    interpreter.allocate_tensors()
                    allocated = tensor.shape
                interpreter.set_tensor(source, tensor)
                for (taken, _, _), value in zip(states, carried, strict=True):
                    interpreter.set_tensor(taken["index"], value)
                interpreter.invoke()
                carried[:] = [
                    _carried(interpreter.get_tensor(given["index"]), given, taken) for taken, given, _ in states
                ]
                return interpreter.get_tensor(scores)
            except (ValueError, RuntimeError) as error:
                allocated = None
                reason = " ".join(str(error).split()).rstrip(".")[:300]
                raise ModelError(f"it fails on an input of {list(tensor.shape)}: {reason}") from None

        return run


def _carried(state: NDArray[Any], given: Any, taken: Any) -> NDArray[Any]:
    """The converter gives a state's output and its input each a scale of its own."""
    old, new = _quantisation(given), _quantisation(taken)
    if not (old and new) or old == new:
        return state
    values = np.rint((state - np.float32(old.zero_point)) * (old.scale / new.scale) + new.zero_point)
    return np.clip(values, np.iinfo(state.dtype).min, np.iinfo(state.dtype).max).astype(state.dtype)


def _tensors_by_name(interpreter: Any) -> list[dict[str, Any]]:
    """The inputs, then the outputs. The converter shuffles them, and only a signature keeps their names."""
    sides = [interpreter.get_input_details(), interpreter.get_output_details()]
    if len(sides[0]) == 1 or len(interpreter.get_signature_list()) != 1:
        return [{tensor["name"]: tensor for tensor in side} for side in sides]
    signature = interpreter.get_signature_runner()
    named = [signature.get_input_details(), signature.get_output_details()]
    return [dict(sorted(side.items(), key=lambda entry: _in_likely_order(entry[0]))) for side in named]


def _in_likely_order(name: str) -> str:
    """By number, and with an LSTM's h before its c, as Keras returns them."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(8), re.sub(r"(?<![a-z])c(?![a-z])", "i", name))


def _port(entry: tuple[str, Any]) -> Port:
    name, tensor = entry
    # A free batch stays at its stated size, as on a board.
    sizes = [*tensor["shape"][:1].tolist(), *tensor["shape_signature"][1:].tolist()]
    shape = tuple(size if size > 0 else None for size in sizes)
    return Port(name, shape, np.dtype(tensor["dtype"]).name, tensor["quantization"][1])


def _quantisation(tensor: Any) -> Quantisation | None:
    scale, zero_point = tensor["quantization"]
    return Quantisation(scale, zero_point) if 0 < scale < math.inf and tensor["dtype"] != np.float32 else None


def _last_operator(model: Any, tensor: int) -> str | None:
    names = operator_names(model)
    for operator in reversed(model.subgraphs[0].operators or []):
        if operator.outputs is not None and tensor in operator.outputs:
            if names[operator.opcodeIndex] not in _AFTER_THE_SCORES:
                return names[operator.opcodeIndex]
            tensor = operator.inputs[0]
    return None
