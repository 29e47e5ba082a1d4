"""What `kwscope model show` says about a model: as much as its kind has to say."""

import math
from typing import Any

import onnx

from service.models.files import onnx_metadata
from service.models.keyword_model import KeywordModel
from service.models.open_wake_word import OpenWakeWordModel
from service.models.runtime import Runtime, format_shape
from service.models.spec import ModelSpec, NetworkSpec, WaveformSpec
from service.models.stateful import StatefulModel
from service.models.tflite.c_array import is_tflite
from service.models.tflite.flatbuffer import count_weights
from service.models.waveform import WaveformModel
from service.models.windowed import WindowedModel


def count_parameters(model: KeywordModel) -> int | None:
    """None for a file that is neither ONNX nor TensorFlow Lite."""
    if is_tflite(model.data):
        return count_weights(model.data)
    if onnx_metadata(model.data) is None:
        return None
    weights = onnx.load_model_from_string(model.data).graph.initializer
    return sum(math.prod(tensor.dims) for tensor in weights if tensor.data_type != onnx.TensorProto.INT64)


def summary_json(model: KeywordModel) -> dict[str, Any]:
    description = model.spec.model_dump(mode="json")
    if network := _network_of(model):
        description["input"] |= {"shape": network.input_shape, "dtype": network.input_dtype.name}
    about = {"name": model.name, "parameters": count_parameters(model), "runtime": model.provider}
    return {**about, "keywords": model.spec.keywords, **description}


def summary_rows(model: KeywordModel) -> list[tuple[str, str]]:
    spec, detector, title = model.spec, model.spec.detector, model.name
    if isinstance(spec, NetworkSpec) and (parameters := count_parameters(model)) is not None:
        title += f", {parameters:,} parameters, format {spec.format_version}"
    clip = f"{spec.clip_samples / model.sample_rate:g} s"
    own_thresholds = "".join(f", {label} {value:g}" for label, value in detector.thresholds.items())
    quick = f", or {detector.quick_ms} ms for a sure word" if detector.quick_ms else ""
    pooling = f"; pooling {detector.pooling:g}" if detector.pooling else ""
    rule = f"smoothing {detector.smoothing_ms} ms{quick}{pooling}"
    rows = [("model", title), ("labels", " ".join(spec.labels)), ("front end", spec.frontend_summary)]
    rows.append(("clip", f"{clip}, {spec.frames} frames" if isinstance(spec, ModelSpec) else clip))
    if isinstance(spec, NetworkSpec) and (network := _network_of(model)):
        rows += [("input", _input(spec, network)), ("output", spec.output.kind), ("runtime", model.provider)]
    if model.listens_through:
        rows.append(("state", f"kept from call to call, one every {1000 * spec.hop_samples / model.sample_rate:g} ms"))
    rows.append(("detector", f"threshold {detector.threshold:g}{own_thresholds}; {rule}"))
    if isinstance(model, WindowedModel) and model.spec.training:
        rows.append(("training", ", ".join(f"{name} {value}" for name, value in model.spec.training.items())))
    return rows + [("note", note) for note in spec.notes]


def _network_of(model: KeywordModel) -> Runtime | None:
    if isinstance(model, StatefulModel):
        return model.network.stepped
    return model.network if isinstance(model, WindowedModel | WaveformModel | OpenWakeWordModel) else None


def _input(spec: NetworkSpec, network: Runtime) -> str:
    how, value = spec.input, "sample" if isinstance(spec, WaveformSpec) else "feature"
    formula = value if (how.scale, how.zero_point) == (1, 0) else f"{value} / {how.scale:g} + {how.zero_point:g}"
    formula += f", clamped to {how.clamp[0]:g}..{how.clamp[1]:g}" if how.clamp else ""
    formula += {"none": "", "nearest": ", rounded", "floor": ", rounded down"}[how.rounding]
    return f"{network.input_dtype} {format_shape(network.input_shape)}, {how.layout}: {formula}"
