"""The C that a model needs on any board: the sources that suit it, and the headers that are written for it."""

from pathlib import Path

import numpy as np

import mcu_bridge
from frontend_dsp.export.c_header import c_header
from frontend_dsp.export.c_source import c_float
from service.firmware import headers
from service.firmware.conversion import layer_table
from service.firmware.features import feature_headers, streams
from service.firmware.features.headers import fft_header
from service.firmware.int8.headers import int8_code
from service.firmware.int8.reading import int8_network, is_int8
from service.firmware.layers import FirmwareError
from service.firmware.listening import listening_header
from service.models.conversions import to_input
from service.models.int8.network import Int8Network
from service.models.keyword_model import KeywordModel, model_id
from service.models.model import Model, require_graph
from service.models.spec import ModelSpec
from service.models.tflite.model import LiteModel
from service.models.windowed import WindowedModel, require_front_end

SOURCES = Path(mcu_bridge.__file__).parent / "firmware"

_ALWAYS = ["link/*", "example/kws_example.h", "spotter/kws_spotter.*", "spotter/*detector.*", "spotter/kws_scorer.h"]
_ALWAYS += ["example/kws_real_fft.h", "example/kws_inline.h"]
_WHOLE_CLIP = ["example/kws_mfcc.*", "example/kws_fft.*", "spotter/kws_scorer_windowed.c"]
_STREAMED = ["spotter/kws_scorer_streamed.c"]
_FLOAT = ["example/kws_example.c", "example/kws_network.*", "example/kws_learning.*"]
_INT8 = ["example/kws_example_int8.c", "features/*", "int8/*"]


def source_files(patterns: list[str]) -> dict[str, bytes]:
    """The shipped files that match, by their paths with forward slashes."""
    paths = [path for pattern in patterns for path in sorted(SOURCES.glob(pattern)) if path.name[0] != "."]
    return {path.relative_to(SOURCES).as_posix(): path.read_bytes() for path in paths}


def optional_files() -> dict[str, bytes]:
    """Those that only some models need."""
    return source_files(_WHOLE_CLIP + _STREAMED + _FLOAT + _INT8)


def portable_files(model: KeywordModel) -> dict[str, bytes]:
    """All but the ports. Base names are unique and are included bare, so the files may also lie in one folder."""
    if is_int8(model):
        patterns, generated = _int8_parts(require_front_end(model, "making firmware"))
    elif isinstance(model, LiteModel):
        raise FirmwareError(
            f"{model.name} is a float TensorFlow Lite model, and float firmware needs an ONNX graph; "
            "export it as ONNX, or convert it again with int8 operators"
        )
    else:
        patterns, generated = _float_parts(require_graph(model, "making firmware"))
    return source_files(_ALWAYS + patterns) | {name: text.encode() for name, text in generated.items()}


def _float_parts(model: Model) -> tuple[list[str], dict[str, str]]:
    return _FLOAT + _WHOLE_CLIP, {
        **_whole_clip_headers(model.spec),
        "model/kws_model.h": headers.model_header(model.spec, model.name, model_id(model)),
        "model/kws_listening.h": listening_header(model.spec, int8=False),
        "model/kws_layers.h": headers.layers_header(layer_table(model)),
    }


def _int8_parts(model: WindowedModel) -> tuple[list[str], dict[str, str]]:
    spec, network = model.spec, int8_network(model)
    generated = {
        **feature_headers(spec, lambda features: to_input(features, network.input, np.dtype(np.int8))),
        **int8_code(network, spec.hop_frames).headers,
        "model/kws_model.h": headers.model_header(spec, model.name, model_id(model), _tensor_macros(model, network)),
        "model/kws_listening.h": listening_header(spec, int8=True),
    }
    if streams(spec):
        return _INT8 + _STREAMED, generated
    return _INT8 + _WHOLE_CLIP, generated | _whole_clip_headers(spec)


def _tensor_macros(model: WindowedModel, network: Int8Network) -> dict[str, str]:
    """Over the link a board takes the input tensor of the model's file, and makes the network's bytes of it."""
    dtype, given, taken = model.network.input_dtype, model.spec.input, network.input
    scale = taken.scale / given.scale
    # An integer tensor is rounded already, so its bytes differ from the network's by a whole number.
    zero_point = taken.zero_point - given.zero_point / scale if dtype.kind == "f" else -128 * (dtype == np.uint8)
    return {
        "TENSOR_TYPE": "float" if dtype.kind == "f" else f"{dtype.name}_t",
        "TENSOR_FORMAT": f"KWS_{dtype.name.upper()}",
        "TENSOR_BYTE_SCALE": c_float(scale),
        "TENSOR_BYTE_ZERO_POINT": f"({c_float(zero_point)})",
    }


def _whole_clip_headers(spec: ModelSpec) -> dict[str, str]:
    headers.check_front_end(spec)
    return {
        "model/kws_tables.h": c_header(spec.frontend),
        "model/kws_fft_tables.h": fft_header(spec.frontend),
    }
