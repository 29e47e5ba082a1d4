"""The parsers of what comes with other projects' models."""

import contextlib
import json

from frontend_dsp import KwscopeError, make_config
from frontend_dsp.micro.mltk import mltk_config
from service.convert.importing.edge_impulse_header import read_headers
from service.models.families.micro_wake_word import parse_manifest
from service.models.families.mltk import read_parameters
from service.models.tflite.c_array import is_tflite, model_in_source
from tests.rigs import tflite_graphs as rig
from tests.rigs.edge_impulse import library

_REFUSED = contextlib.suppress(KwscopeError)


def c_array(data: bytes) -> None:
    with _REFUSED:
        assert is_tflite(model_in_source(data.decode(errors="replace")))


def manifest(data: bytes) -> None:
    with _REFUSED:
        assert parse_manifest(data.decode(errors="replace")).wake_word


def mltk(data: bytes) -> None:
    """What is accepted can be stored and read again."""
    config = None
    with _REFUSED:
        config = mltk_config(read_parameters(data))
    assert config is None or make_config(config.to_dict()) == config


def edge_impulse(data: bytes) -> None:
    config = None
    with _REFUSED:
        config = read_headers(data.decode(errors="replace")).config
    assert config is None or make_config(config.to_dict()) == config


def _headers(**how: object) -> bytes:
    return b"".join(data for name, data in library(**how).items() if name.startswith("model-parameters"))


_HEAD = b"\x1c\0\0\0TFL3"
MODEL_TARGETS = {
    "c_array": (c_array, [rig.c_array(_HEAD + b"more").encode(), rb'/* a */ char m[] = "\034\0\0\x00" "TFL3\n";']),
    "manifest": (manifest, [json.dumps(rig.MANIFEST).encode()]),
    "mltk": (mltk, [rig.mltk_parameters(rig.MLTK_PARAMETERS)]),
    "edge_impulse": (
        edge_impulse,
        [_headers(), _headers(year=2020, values=637), _headers(year=2022, block="mfe", version=3, values=1220)],
    ),
}
