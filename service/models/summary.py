"""What `kwscope model show` says about a model."""

import math
from typing import Any

import onnx

from service.models.model import Model
from service.models.runtime import format_shape


def count_parameters(model: Model) -> int:
    weights = onnx.load_model_from_string(model.data).graph.initializer
    return sum(math.prod(tensor.dims) for tensor in weights if tensor.data_type != onnx.TensorProto.INT64)


def summary_json(model: Model) -> dict[str, Any]:
    description = model.spec.model_dump(mode="json")
    description["input"] |= {"shape": model.network.input_shape, "dtype": model.network.input_dtype.name}
    return {"name": model.name, "parameters": count_parameters(model), "keywords": model.spec.keywords, **description}


def summary_rows(model: Model) -> list[tuple[str, str]]:
    spec, network = model.spec, model.network
    how, detector = spec.input, spec.detector
    formula = "feature" if (how.scale, how.zero_point) == (1, 0) else f"feature / {how.scale:g} + {how.zero_point:g}"
    formula += f", clamped to {how.clamp[0]:g}..{how.clamp[1]:g}" if how.clamp else ""
    formula += {"none": "", "nearest": ", rounded", "floor": ", rounded down"}[how.rounding]
    own_thresholds = "".join(f", {label} {value:g}" for label, value in detector.thresholds.items())
    rows = [
        ("model", f"{model.name}, {count_parameters(model):,} parameters, format {spec.format_version}"),
        ("labels", " ".join(spec.labels)),
        ("front end", spec.frontend.summary()),
        ("clip", f"{spec.clip_samples / model.sample_rate:g} s, {spec.frames} frames"),
        ("input", f"{network.input_dtype} {format_shape(network.input_shape)}, {how.layout}: {formula}"),
        ("output", spec.output.kind),
        ("detector", f"threshold {detector.threshold:g}{own_thresholds}; smoothing {detector.smoothing_ms} ms"),
    ]
    if spec.training:
        rows.append(("training", ", ".join(f"{name} {value}" for name, value in spec.training.items())))
    return rows + [("note", note) for note in spec.notes]
