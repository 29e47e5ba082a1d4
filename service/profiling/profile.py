"""A network's costs, with the time of each layer and of the whole."""

import dataclasses
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from service.errors import ModelError
from service.models.model import Model
from service.models.network import Network, session_options
from service.models.runtime import format_shape
from service.models.telemetry import telemetry_off
from service.profiling.costs import layer_costs
from service.profiling.distribution import distribution

with telemetry_off():
    import onnxruntime

# onnxruntime stops recording at a million events, and its log takes about 600 bytes for each.
_MOST_EVENTS = 50_000
_KERNEL_SUFFIX = "_kernel_time"


def profile_network(data: bytes, model: Model | None, *, runs: int, provider: str | None = None) -> dict[str, Any]:
    """The figures of the ONNX file `data` for one example. Its description, `model`, adds the front end's time."""
    started = time.perf_counter()
    network = Network(data, provider)
    load_us = _microseconds_since(started)
    noise = np.random.default_rng(0).normal(0, 0.05, model.spec.clip_samples if model else 0).astype(np.float32)
    front_end = _timed(lambda: model.front_end.clip(noise), runs) if model else None
    tensor = _example(network, model, noise)
    whole = _timed(lambda: network.run(tensor), runs)

    proto = onnx.load_model_from_string(data)
    _name_nodes(proto.graph)
    times = _layer_times(proto, network, tensor, min(runs, max(1, _MOST_EVENTS // len(proto.graph.node))))
    costs = layer_costs(proto.graph, network.input_name, _all_tensors(proto, network, tensor))
    return {
        "input_shape": tensor.shape,
        "parameters": sum(cost.parameters for cost in costs),
        "parameter_bytes": sum(cost.parameter_bytes for cost in costs),
        "macs": sum(cost.macs or 0 for cost in costs),
        "peak_activation_bytes": max((cost.live_bytes for cost in costs), default=tensor.nbytes),
        "provider": network.provider,
        "runs": runs,
        "load_us": load_us,
        "network": whole,
        "front_end": front_end,
        "layers": [dataclasses.asdict(cost) | _first_and_warm(times[cost.name]) for cost in costs],
    }


def _example(network: Network, model: Model | None, audio: NDArray[np.float32]) -> NDArray[Any]:
    shape = network.input_shape
    if model:
        return np.resize(model.tensor(model.front_end.clip(audio)[None]), model.call_shape)
    if None in shape[1:]:
        raise ModelError(
            f"the input {format_shape(shape)} has no fixed size; describe the model first with 'kwscope model import'"
        )
    return np.random.default_rng(0).uniform(0, 8, [size or 1 for size in shape]).astype(network.input_dtype)


def _timed(call: Callable[[], object], runs: int) -> dict[str, Any]:
    times = []
    for _ in range(1 + runs):
        started = time.perf_counter()
        call()
        times.append(_microseconds_since(started))
    return _first_and_warm(times)


def _microseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1e6, 1)


def _first_and_warm(times: list[float]) -> dict[str, Any]:
    return {"first_us": times[0] if times else None, "warm_us": distribution(times[1:]) if times[1:] else None}


def _name_nodes(graph: onnx.GraphProto) -> None:
    """Times are recorded by name, which ONNX lets a node go without."""
    taken = set()
    for index, node in enumerate(graph.node):
        while not node.name or node.name in taken:
            node.name = f"{node.name or node.op_type}_{index}"
        taken.add(node.name)


def _unfused(proto: onnx.ModelProto, provider: str, log: Path | None = None) -> onnxruntime.InferenceSession:
    """A session that runs the nodes as the file has them."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if log:
        options.enable_profiling, options.profile_file_prefix = True, str(log)
    try:
        return onnxruntime.InferenceSession(proto.SerializeToString(), options, providers=[provider])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ModelError(f"onnxruntime cannot run its layers one by one ({error}); export it again") from None


def _layer_times(proto: onnx.ModelProto, network: Network, tensor: NDArray[Any], runs: int) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        session = _unfused(proto, network.provider, Path(folder, "profile"))
        for _ in range(1 + runs):
            session.run(None, {network.input_name: tensor})
        log = Path(session.end_profiling()).read_text(encoding="utf-8", errors="replace")
    times = defaultdict(list)
    for event in json.loads(log, strict=False):
        if event.get("cat") == "Node" and event["name"].endswith(_KERNEL_SUFFIX):
            times[event["name"].removesuffix(_KERNEL_SUFFIX)].append(float(event["dur"]))
    return times


def _all_tensors(proto: onnx.ModelProto, network: Network, tensor: NDArray[Any]) -> dict[str, NDArray[Any]]:
    exposed = onnx.ModelProto()
    exposed.CopyFrom(proto)
    names = [name for node in proto.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    results = _unfused(exposed, network.provider).run(names, {network.input_name: tensor})
    values = {stored.name: numpy_helper.to_array(stored) for stored in proto.graph.initializer}
    for name, result in zip(names, results, strict=True):
        values[name] = np.concatenate([np.ravel(part) for part in result]) if isinstance(result, list) else result
    return values | {network.input_name: tensor}
