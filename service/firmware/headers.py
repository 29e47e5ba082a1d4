"""The generated part of the firmware: the headers in model/."""

import json
from collections.abc import Iterable
from typing import Any

from frontend_dsp import FrontEndConfig
from frontend_dsp.config.settings import KEYS
from frontend_dsp.export.c_source import c_array, c_comment, c_float, c_string
from frontend_dsp.framing import Framing
from service.firmware.layers import FLOAT_MAX, FirmwareError, Layer, LayerTable
from service.models.spec import ModelSpec

# What the link leaves for the hello's texts, less room for the port's name.
MAX_HELLO_TEXT = 7900
MAX_LABELS = 1000
MAX_SIDE = 0xFFFF


def check_front_end(spec: ModelSpec) -> None:
    """Refuse the few settings that the example firmware does not compute."""
    config = spec.frontend
    if config.beyond_tables:
        raise FirmwareError(
            f"the front end sets {', '.join(config.beyond_tables)}, which the example firmware does not compute; "
            "compute the features yourself behind the link's features callback"
        )
    frames = Framing.of(config).count(spec.clip_samples)
    if frames > MAX_SIDE:
        raise FirmwareError(f"a clip has {frames:,} frames, but the link carries {MAX_SIDE:,}; raise frame_step")


def joined_labels(spec: ModelSpec) -> str:
    if len(spec.labels) > MAX_LABELS:
        raise FirmwareError(f"the model has {len(spec.labels):,} labels, but firmware takes {MAX_LABELS:,}")
    if unsendable := [label for label in spec.labels if set(label) & set("\0\r\n")]:
        raise FirmwareError(f"the label {unsendable[0]!r} holds a line break or a NUL; rename it")
    return "\n".join(spec.labels)


def model_header(spec: ModelSpec, name: str, model_id: str, int8_macros: dict[str, str] | None = None) -> str:
    """With `int8_macros` it is for the front end of `features/`, whose arithmetic depends on the core."""
    texts = {
        "MODEL_NAME": name,
        "MODEL_ID": model_id,
        "LABELS": joined_labels(spec),
        "FRONT_END_JSON": json.dumps(_board_settings(spec.frontend), separators=(",", ":")),
    }
    size = sum(len(text.encode(errors="replace")) for text in texts.values())
    if size > MAX_HELLO_TEXT:
        raise FirmwareError(
            f"the labels and settings take {size:,} bytes, but a hello holds {MAX_HELLO_TEXT:,}; shorten the labels"
        )
    how = spec.input
    low, high = how.clamp or (-FLOAT_MAX, FLOAT_MAX)
    macros = {
        **{key: c_string(text) for key, text in texts.items()},
        "N_LABELS": len(spec.labels),
        "CLIP_SAMPLES": spec.clip_samples,
        "CLIP_FRAMES": Framing.of(spec.frontend).count(spec.clip_samples),
        "HOP_SAMPLES": spec.hop_samples,
        "MODEL_FRAMES": spec.frames,
        "TENSOR_IS_TIME_MAJOR": int(how.layout == "time_major"),
        "TENSOR_SCALE": c_float(how.scale),
        "TENSOR_ZERO_POINT": f"({c_float(how.zero_point)})",
        "TENSOR_LOW": f"({c_float(low)})",
        "TENSOR_HIGH": f"({c_float(high)})",
        "TENSOR_ROUNDS_DOWN": int(how.rounding == "floor"),
        "TENSOR_ROUNDS_TO_NEAREST": int(how.rounding == "nearest"),
    }
    if int8_macros:
        before, key, after = texts["FRONT_END_JSON"].partition('"dtype":"')
        parts = [c_string(before + key), "KWS_FEATURES_DTYPE", c_string(after.removeprefix("float32"))]
        macros |= {"FRONT_END_JSON": " ".join(parts), **int8_macros}
    about = "The model's description. Its input is the first MODEL_FRAMES of a clip's features / SCALE + ZERO_POINT."
    return header("MODEL", about, defines(macros))


def layers_header(table: LayerTable) -> str:
    offsets, arena_size = table.plan_arena()
    classifier = table.last_linear
    has_embedding = classifier is not None and classifier.in_shape[2] <= MAX_SIDE
    macros = {
        "ARENA_SIZE": arena_size,
        "SCORES_OFFSET": offsets[table.scores],
        "EMBEDDING_OFFSET": offsets[classifier.sources[0]] if classifier else 0,
        "EMBEDDING_SIZE": classifier.in_shape[2] if classifier and has_embedding else 0,
    }
    arrays, entries = [], []
    for index, layer in enumerate(table.layers):
        fields = _layer_fields(layer, [offsets[source] for source in layer.sources], offsets[index])
        for field, c_type in (("weights", "float"), ("bias", "float"), ("indices", "int32_t")):
            if (values := getattr(layer, field)) is not None:
                fields[field] = f"kws_{field}_{index}"
                arrays.append(c_array(fields[field], c_type, values))
        entries.append(
            "    {\n" + "".join(f"        .{key} = {value},\n" for key, value in fields.items()) + "    },\n"
        )
    layers = f"static const kws_layer kws_layers[] = {{\n{''.join(entries)}}};"
    about = "The network's layers and weights. Offsets and sizes count floats."
    return header("LAYERS", about, '#include "kws_network.h"', defines(macros), *arrays, layers)


def _board_settings(config: FrontEndConfig) -> dict[str, Any]:
    """The settings for the hello. Matrices are too large for it."""
    settings = {name: value for name, value in config.to_dict().items() if name in KEYS}
    return {
        **{name: value for name, value in settings.items() if KEYS[name].kind != "matrix"},
        "dtype": "float32",
    }


def _layer_fields(layer: Layer, sources: list[int], output: int) -> dict[str, str]:
    return {
        "kind": f"KWS_{layer.kind.upper()}",
        **dict(zip(("input", "other"), map(str, sources), strict=False)),
        "output": str(output),
        "in": braces(layer.in_shape),
        "out": braces(layer.out_shape),
        **{name: braces(getattr(layer, name)) for name in ("kernel", "stride", "dilation", "padding")},
        "groups": str(layer.groups),
        "low": c_float(layer.low),
        "high": c_float(layer.high),
    }


def braces(numbers: Iterable[int]) -> str:
    return "{" + ", ".join(map(str, numbers)) + "}"


def defines(macros: dict[str, Any]) -> str:
    return "\n".join(f"#define KWS_{name} {value}" for name, value in macros.items())


def header(name: str, about: str, *sections: str) -> str:
    guard = f"#ifndef KWS_{name}_H\n#define KWS_{name}_H"
    return "\n\n".join([c_comment(f"Written by kwscope. {about}"), guard, *sections, "#endif"]) + "\n"
