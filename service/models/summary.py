"""What `kwscope model show` says about a model: as much as its kind has to say."""

import math
from typing import Any

import onnx

from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.models.runtime import format_shape
from service.models.windowed import WindowedModel


def count_parameters(model: Model) -> int:
    weights = model.graph().graph.initializer
    return sum(math.prod(tensor.dims) for tensor in weights if tensor.data_type != onnx.TensorProto.INT64)


def summary_json(model: KeywordModel) -> dict[str, Any]:
    description = model.spec.model_dump(mode="json")
    if isinstance(model, WindowedModel):
        description["input"] |= {"shape": model.network.input_shape, "dtype": model.network.input_dtype.name}
    parameters = count_parameters(model) if isinstance(model, Model) else None
    return {"name": model.name, "parameters": parameters, "keywords": model.spec.keywords, **description}


def summary_rows(model: KeywordModel) -> list[tuple[str, str]]:
    spec, detector, title = model.spec, model.spec.detector, model.name
    if isinstance(model, Model):
        title += f", {count_parameters(model):,} parameters, format {model.spec.format_version}"
    clip = f"{spec.clip_samples / model.sample_rate:g} s"
    own_thresholds = "".join(f", {label} {value:g}" for label, value in detector.thresholds.items())
    quick = f", or {detector.quick_ms} ms for a sure word" if detector.quick_ms else ""
    pooling = f"; pooling {detector.pooling:g}" if detector.pooling else ""
    rule = f"smoothing {detector.smoothing_ms} ms{quick}{pooling}"
    rows = [("model", title), ("labels", " ".join(spec.labels)), ("front end", spec.frontend_summary)]
    if isinstance(model, WindowedModel):
        rows += [
            ("clip", f"{clip}, {model.spec.frames} frames"),
            ("input", _input(model)),
            ("output", model.spec.output.kind),
        ]
    else:
        rows.append(("clip", clip))
    rows.append(("detector", f"threshold {detector.threshold:g}{own_thresholds}; {rule}"))
    if isinstance(model, WindowedModel) and model.spec.training:
        rows.append(("training", ", ".join(f"{name} {value}" for name, value in model.spec.training.items())))
    return rows + [("note", note) for note in spec.notes]


def _input(model: WindowedModel) -> str:
    how, network = model.spec.input, model.network
    formula = "feature" if (how.scale, how.zero_point) == (1, 0) else f"feature / {how.scale:g} + {how.zero_point:g}"
    formula += f", clamped to {how.clamp[0]:g}..{how.clamp[1]:g}" if how.clamp else ""
    formula += {"none": "", "nearest": ", rounded", "floor": ", rounded down"}[how.rounding]
    return f"{network.input_dtype} {format_shape(network.input_shape)}, {how.layout}: {formula}"
