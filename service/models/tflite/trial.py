"""A first run of a TensorFlow Lite file, as a process of its own: a damaged file can crash the runtime, or hang it.

The file comes on stdin and the settings as JSON in the one argument. It prints JSON: the kernels that ran it, the
runtime's error, or the limit that it is over. It imports nothing of kwscope, so as to start quickly.
"""

import json
import math
import os
import sys
import threading
import time
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def trial(data: bytes, shape: list[int] | None, most_bytes: int) -> dict[str, Any]:
    interpreter = Interpreter(model_content=data, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    graphs = range(interpreter.num_subgraphs())
    tensors = [tensor for graph in graphs for tensor in interpreter.get_tensor_details(graph)]
    for tensor in tensors:
        if math.prod(tensor["shape"].tolist()) * 4 > most_bytes:
            return {"too_large": [tensor["name"], tensor["shape"].tolist()]}
    is_quantised = any(tensor["quantization_parameters"]["scales"].size for tensor in tensors)
    # Only the reference kernels round as TensorFlow Lite Micro's do. In float all agree, and the others are faster.
    kernels = "BUILTIN_REF" if is_quantised else "BUILTIN"
    _run(Interpreter(model_content=data, experimental_op_resolver_type=OpResolverType[kernels], num_threads=1), shape)
    return {"kernels": kernels}


def _run(interpreter: Interpreter, shape: list[int] | None) -> None:
    inputs = interpreter.get_input_details()
    if shape:
        interpreter.resize_tensor_input(inputs[0]["index"], shape)
    elif any(-1 in tensor["shape_signature"][1:] for tensor in inputs):
        return  # No size is known at which it should work.
    interpreter.allocate_tensors()
    for tensor in interpreter.get_input_details():
        interpreter.set_tensor(tensor["index"], np.zeros(tensor["shape"], tensor["dtype"]))
    interpreter.invoke()
    for tensor in interpreter.get_output_details():
        interpreter.get_tensor(tensor["index"])


def _give_up_at(cpu_seconds: float) -> None:
    while time.process_time() < cpu_seconds:
        time.sleep(0.2)
    print(json.dumps({"too_slow": True}), flush=True)
    os._exit(0)


def main() -> None:
    settings, data = json.loads(sys.argv[1]), sys.stdin.buffer.read()
    threading.Thread(target=_give_up_at, args=[time.process_time() + settings["seconds"]], daemon=True).start()
    try:
        result = trial(data, settings["shape"], settings["most_bytes"])
    except (ValueError, RuntimeError, MemoryError, IndexError) as error:
        result = {"error": str(error)}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
