"""The C that a model needs on any board: the sources that suit it, and the headers that are written for it."""

from pathlib import Path

import mcu_bridge
from frontend_dsp.export.c_header import c_header
from service.firmware import headers
from service.firmware.conversion import layer_table
from service.firmware.listening import listening_header
from service.models.keyword_model import KeywordModel
from service.models.model import Model, require_graph
from service.models.spec import ModelSpec

SOURCES = Path(mcu_bridge.__file__).parent / "firmware"

_ALWAYS = ["link/*", "example/kws_example.h", "spotter/kws_spotter.*", "spotter/*detector.*", "spotter/kws_scorer.h"]
_WHOLE_CLIP = ["example/kws_mfcc.*", "example/kws_fft.*", "spotter/kws_scorer_windowed.c"]
_STREAMED = ["spotter/kws_scorer_streamed.c"]
_FLOAT = ["example/kws_example.c", "example/kws_network.*", "example/kws_learning.*"]
_INT8 = ["example/kws_example_int8.c", "features/*", "int8/*"]


def model_id(model: KeywordModel) -> str:
    """What firmware written for `model` reports in its hello."""
    return model.digest[:16]


def source_files(patterns: list[str]) -> dict[str, bytes]:
    """The shipped files that match, by their paths with forward slashes."""
    paths = [path for pattern in patterns for path in sorted(SOURCES.glob(pattern)) if path.name[0] != "."]
    return {path.relative_to(SOURCES).as_posix(): path.read_bytes() for path in paths}


def optional_files() -> dict[str, bytes]:
    """Those that only some models need."""
    return source_files(_WHOLE_CLIP + _STREAMED + _FLOAT + _INT8)


def portable_files(model: KeywordModel) -> dict[str, bytes]:
    """All but the ports. Base names are unique and are included bare, so the files may also lie in one folder."""
    patterns, generated = _float_parts(require_graph(model, "making firmware"))
    return source_files(_ALWAYS + patterns) | {name: text.encode() for name, text in generated.items()}


def _float_parts(model: Model) -> tuple[list[str], dict[str, str]]:
    return _FLOAT + _WHOLE_CLIP, {
        **_whole_clip_headers(model.spec),
        "model/kws_model.h": headers.model_header(model.spec, model.name, model_id(model)),
        "model/kws_listening.h": listening_header(model.spec, int8=False),
        "model/kws_layers.h": headers.layers_header(layer_table(model)),
    }


def _whole_clip_headers(spec: ModelSpec) -> dict[str, str]:
    headers.check_front_end(spec)
    return {
        "model/kws_tables.h": c_header(spec.frontend),
        "model/kws_twiddles.h": headers.twiddles_header(spec.frontend),
    }
