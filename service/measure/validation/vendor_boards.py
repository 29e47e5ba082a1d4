"""Unchanged MLPerf Tiny or ModusToolbox firmware as the target. Both take input tensors only."""

import math
from typing import Any

import numpy as np

from mcu_bridge.benchmark_firmware import Dialogue, MlperfDevice, ModusToolboxDevice
from service.measure.validation.examples import Examples
from service.measure.validation.target import Answers, TargetOptions, kind_of, stacked
from service.models.labels import SILENCE, UNKNOWN, label_key
from service.models.windowed import WindowedModel
from service.progress import track

_MLPERF_KWS = "kws01"
_MLPERF_KWS_LABELS = ("down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes", SILENCE, UNKNOWN)


def ask_mlperf(
    dialogue: Dialogue, examples: Examples, host: WindowedModel, options: TargetOptions, dtype: np.dtype[Any]
) -> Answers:
    tensors = options.feed(examples.tensors, host, dtype).astype(dtype.newbyteorder("<"))
    device = MlperfDevice(dialogue)
    replies = [device.infer(tensors[index].tobytes()) for index in track(range(len(tensors)), "Asking the board")]
    outputs = stacked([row for row, _ in replies])
    times = [microseconds for _, microseconds in replies if microseconds is not None]
    labels, notes = options.labels(outputs.shape[1], host), []
    if device.model == _MLPERF_KWS and len(labels) == len(_MLPERF_KWS_LABELS) and label_key(labels[0]) != "down":
        notes.append(
            f"the outputs were read as {' '.join(labels)}; MLPerf's own model gives {' '.join(_MLPERF_KWS_LABELS)}, "
            "which --target-labels can state"
        )
    timings = {"inference_us": times} if len(times) == len(replies) else {}
    facts = {"firmware": "MLPerf Tiny", "model": device.model}
    return Answers(device.name, labels, outputs, kind_of(outputs), "tensors", timings, facts, tuple(notes))


def ask_modus_toolbox(
    dialogue: Dialogue, examples: Examples, host: WindowedModel, options: TargetOptions, dtype: np.dtype[Any]
) -> Answers:
    tensors = options.feed(examples.tensors, host, dtype)
    device = ModusToolboxDevice(dialogue)
    labels = options.labels(device.n_outputs, host)
    device.begin(len(tensors), tensors[0].size, dtype, fraction_bits=round(-math.log2(options.input_scale or 1)))
    outputs = np.stack([device.infer(tensors[index]) for index in track(range(len(tensors)), "Asking the board")])
    figures = device.finish()
    facts = {
        "firmware": f"ModusToolbox ML stream, version {device.version}",
        "model_bytes": device.model_bytes,
        "buffer_bytes": device.buffer_bytes,
        "clock_hz": figures.get("cpu_freq_Mhz", 0) * 1e6 or None,
        "profile": figures,
    }
    return Answers(dialogue.settings.address, labels, outputs, kind_of(outputs), "tensors", device=facts)
