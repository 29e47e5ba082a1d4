"""A network's costs, with the time of each layer and of the whole."""

import dataclasses
import json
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
from service.models.files import AnyNetwork, open_network
from service.models.keyword_model import KeywordModel
from service.models.network import Network, session_options
from service.models.runtime import format_shape
from service.models.telemetry import telemetry_off
from service.models.waveform import WaveformModel
from service.models.windowed import WindowedModel
from service.output_files import scratch_folder
from service.profiling.costs import layer_costs
from service.profiling.distribution import distribution
from service.profiling.tflite_costs import tflite_layer_costs

with telemetry_off():
    import onnxruntime

# onnxruntime stops recording at a million events, and its log takes about 600 bytes for each.
_MOST_EVENTS = 50_000
_KERNEL_SUFFIX = "_kernel_time"

Feed = dict[str, NDArray[Any]]


def profile_network(
    data: bytes, model: KeywordModel | None, *, runs: int, provider: str | None = None
) -> dict[str, Any]:
    """The figures of the model file `data` for one call. Its description, `model`, adds the front end's time."""
    started = time.perf_counter()
    network = open_network(data, provider)
    load_us = _microseconds_since(started)
    noise = np.random.default_rng(0).normal(0, 0.05, model.spec.clip_samples if model else 0).astype(np.float32)
    front_end = _timed(lambda: model.front_end.clip(noise), runs) if isinstance(model, WindowedModel) else None
    tensor, run = _example(network, model, noise), network.start()
    whole = _timed(lambda: run(tensor), runs)

    times: dict[str, list[float]] = defaultdict(list)
    if isinstance(network, Network):
        proto, feed = onnx.load_model_from_string(data), {network.input_name: tensor, **network.first_state}
        _name_nodes(proto.graph)
        times = _layer_times(proto, network.provider, feed, min(runs, max(1, _MOST_EVENTS // len(proto.graph.node))))
        costs = layer_costs(proto.graph, feed.keys(), _all_tensors(proto, network.provider, feed))
    else:
        costs = tflite_layer_costs(data, network.tensor_shapes(tensor))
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


def _example(network: AnyNetwork, model: KeywordModel | None, audio: NDArray[np.float32]) -> NDArray[Any]:
    shape = network.input_shape
    if isinstance(model, WaveformModel):
        return np.resize(model.tensor(audio), model.batched.call_shape)
    if isinstance(model, WindowedModel):
        call_shape = network.silence.shape if network.has_state else model.call_shape
        return np.resize(model.tensor(model.front_end.clip(audio)[None]), call_shape)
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


def _layer_times(proto: onnx.ModelProto, provider: str, feed: Feed, runs: int) -> dict[str, list[float]]:
    with scratch_folder() as folder:
        session = _unfused(proto, provider, Path(folder, "profile"))
        for _ in range(1 + runs):
            session.run(None, feed)
        log = Path(session.end_profiling()).read_text(encoding="utf-8", errors="replace")
    times = defaultdict(list)
    for event in json.loads(log, strict=False):
        if event.get("cat") == "Node" and event["name"].endswith(_KERNEL_SUFFIX):
            times[event["name"].removesuffix(_KERNEL_SUFFIX)].append(float(event["dur"]))
    return times


def _all_tensors(proto: onnx.ModelProto, provider: str, feed: Feed) -> dict[str, NDArray[Any]]:
    exposed = onnx.ModelProto()
    exposed.CopyFrom(proto)
    names = [name for node in proto.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    results = _unfused(exposed, provider).run(names, feed)
    values = {stored.name: numpy_helper.to_array(stored) for stored in proto.graph.initializer}
    for name, result in zip(names, results, strict=True):
        values[name] = np.concatenate([np.ravel(part) for part in result]) if isinstance(result, list) else result
    return values | feed
