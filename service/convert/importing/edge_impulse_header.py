"""The front end and labels that an Edge Impulse library's headers state.

The settings are a bare list of values, whose order has changed with the years. The header's own struct names them.
"""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from frontend_dsp import ConfigError, FrontEndConfig, make_config
from frontend_dsp.config.keys import quote
from frontend_dsp.config.presets import EDGE_IMPULSE_VERSIONS, edge_impulse_levels
from frontend_dsp.framing import Framing
from service.errors import ModelError
from service.models.tflite.c_array import STRING, without_comments

EXPORT_AGAIN = "export the library again"
MAX_CLIP_SAMPLES = 10_000_000
_BLOCKS = ("mfcc", "mfe")
_OLD_LOW_EDGE = 300

_MACRO = re.compile(r"^[ \t]*+#[ \t]*+define[ \t]++EI_CLASSIFIER_(\w++)[ \t]++([^\n]*+)", re.MULTILINE)
_STRUCT = re.compile(r"\{([^{}]*+)\}\s*+ei_dsp_config_(\w+)_t\b")
_INSTANCE = re.compile(r"\bei_dsp_config_(\w+)_t\s++\w++\s*+=\s*+\{([^{}]*+)(\}?)")
_LABELS = re.compile(rf"\bei_classifier_inferencing_categories\w*+\s*+\[\w*+\]\s*+=\s*+\{{((?:{STRING}|[\s,])*+)(\}}?)")


@dataclass(frozen=True)
class Impulse:
    config: FrontEndConfig
    labels: list[str]
    clip_samples: int
    is_compiled: bool
    has_anomaly_score: bool
    code: str
    """The headers without their comments."""


def read_headers(text: str) -> Impulse:
    """`text` is model_metadata.h, followed by model_variables.h where the library has one."""
    code = without_comments(text)
    # The first definition is the export's own; later ones stand under an #if.
    macros = {name: value.strip() for name, value in reversed(_MACRO.findall(code))}
    block, fields = _block(code)
    if macros.get("HAS_DATA_NORMALIZATION") == "1":
        raise ModelError(
            "its block also scales each value of the window on its own, which kwscope does not compute; turn off "
            '"Normalize features" in the Studio, train, and export again'
        )
    rate = _whole(macros, "FREQUENCY") if "FREQUENCY" in macros else _rate_from_interval(macros)
    config, clip_samples = _front_end(block, fields, rate), _whole(macros, "RAW_SAMPLE_COUNT")
    frames, expected = Framing.of(config).count(clip_samples), _whole(macros, "NN_INPUT_FRAME_SIZE")
    if frames * config.n_features != expected:
        raise ModelError(
            f"its settings give {frames} frames of {config.n_features} values, but NN_INPUT_FRAME_SIZE is {expected}; "
            f"the headers were edited, or are of two exports; {EXPORT_AGAIN}"
        )
    labels = _labels(code, _whole(macros, "LABEL_COUNT"))
    has_anomaly_score = macros.get("HAS_ANOMALY", "0") not in ("0", "EI_ANOMALY_TYPE_UNKNOWN")
    return Impulse(config, labels, clip_samples, macros.get("COMPILED") == "1", has_anomaly_score, code)


def _block(code: str) -> tuple[str, dict[str, str]]:
    """The kind of the one processing block, and its settings by name."""
    instances = _INSTANCE.findall(code)
    kinds = ", ".join(kind[:30] for kind, _, _ in instances[:5])
    if not instances:
        raise ModelError(
            "its headers hold no processing block's settings; model_variables.h may be missing or cut short; "
            + EXPORT_AGAIN
        )
    if len(instances) > 1:
        raise ModelError(f"it has several processing blocks ({kinds}); export an impulse with one MFCC or MFE block")
    kind, listed, end = instances[0]
    if kind not in _BLOCKS:
        raise ModelError(f"its processing block is {kinds}, and kwscope computes the audio blocks MFCC and MFE only")
    members = next((body for body, name in _STRUCT.findall(code) if name == kind), None)
    if members is None:
        raise ModelError(f"model_metadata.h does not declare ei_dsp_config_{kind}_t, so it is damaged; {EXPORT_AGAIN}")
    names = [words[-1] for member in members.split(";") if (words := re.findall(r"\w+", member))]
    values = [value.strip() for value in listed.strip().removesuffix(",").split(",")]
    if not end or len(values) != len(names):
        raise ModelError(
            f"its {kind.upper()} block has {len(values)} values for {len(names)} settings"
            f"{'' if end else ' and no closing brace'}, so the headers are damaged or of two exports; {EXPORT_AGAIN}"
        )
    return kind, dict(zip(names, values, strict=True))


def _front_end(block: str, fields: dict[str, str], rate: int) -> FrontEndConfig:
    version = _whole(fields, "implementation_version") if "implementation_version" in fields else 1
    if version not in EDGE_IMPULSE_VERSIONS:
        raise ModelError(
            f"its {block.upper()} block is of implementation version {version}, and this kwscope computes 1 to "
            f"{EDGE_IMPULSE_VERSIONS[-1]}; upgrade it"
        )
    if (axes := _whole(fields, "axes")) != 1:
        raise ModelError(f"its {block.upper()} block reads {axes} channels, and kwscope's models hear one")
    settings: dict[str, Any] = {
        "preset": f"edge_impulse_{block}_v{version}",
        "sample_rate": rate,
        "frame_size": _samples(rate * _number(fields, "frame_length"), version),
        "frame_step": _samples(rate * _number(fields, "frame_stride"), version),
        "n_fft": _whole(fields, "fft_length"),
        "n_mels": _whole(fields, "num_filters"),
        "fmin": _number(fields, "low_frequency") or (_OLD_LOW_EDGE if version < 4 else 0),
        "fmax": _number(fields, "high_frequency") or None,
    }
    try:
        return make_config(settings | (_of_mfcc(fields) if block == "mfcc" else _of_mfe(fields, version)))
    except ConfigError as error:
        raise ModelError(f"its {block.upper()} block cannot be computed ({error.problems[0]})") from None


def _of_mfcc(fields: dict[str, str]) -> dict[str, Any]:
    factor, window = _number(fields, "pre_cof"), _whole(fields, "win_size")
    if factor and (shift := _number(fields, "pre_shift")) != 1:
        raise ModelError(f"its pre-emphasis looks {shift:g} samples back, and kwscope's 1; train with a shift of 1")
    normalisation = {"cmvn_window": window} if window else {"cmvn": "none"}
    return {"n_mfcc": _whole(fields, "num_cepstral"), "preemphasis": factor, **normalisation}


def _of_mfe(fields: dict[str, str], version: int) -> dict[str, Any]:
    if version < 3:
        return {"cmvn_window": _whole(fields, "win_size")}
    if (floor := _number(fields, "noise_floor_db")) >= 12:
        raise ModelError(f"noise_floor_db is {floor:g}, which leaves no range below 12 dB; {EXPORT_AGAIN}")
    return edge_impulse_levels(floor)


def _samples(exact: float, version: int) -> int:
    """From version 2 a part of a sample counts as a whole one, unless it is only rounding."""
    return round(exact) if version == 1 else math.ceil(exact - 0.001)


def _rate_from_interval(macros: dict[str, str]) -> int:
    if (interval := _number(macros, "INTERVAL_MS")) < 0.001:
        raise ModelError(f"INTERVAL_MS is {interval:g}, which gives no sample rate; {EXPORT_AGAIN}")
    return round(1000 / interval)


def _labels(code: str, count: int) -> list[str]:
    lists = _LABELS.findall(code)
    if len(lists) != 1 or not lists[0][1]:
        raise ModelError(f"its headers do not hold one whole list of labels (inferencing_categories); {EXPORT_AGAIN}")
    try:
        labels = [json.loads(literal.replace("\\'", "'")) for literal in re.findall(STRING, lists[0][0])]
    except ValueError:
        raise ModelError("a label holds an escape that kwscope does not read; write it as plain UTF-8") from None
    if len(labels) != count:
        raise ModelError(f"it lists {len(labels)} labels, but LABEL_COUNT is {count}; {EXPORT_AGAIN}")
    return labels


def _number(values: dict[str, str], name: str) -> float:
    if name not in values:
        raise ModelError(f"its headers lack {name}, so they are damaged; {EXPORT_AGAIN}")
    try:
        number = float(values[name].strip("() ").rstrip("fFuUlL"))
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_CLIP_SAMPLES:
        raise ModelError(f"{name} is {quote(values[name])}, not a number up to {MAX_CLIP_SAMPLES:,}; {EXPORT_AGAIN}")
    return number


def _whole(values: dict[str, str], name: str) -> int:
    number = _number(values, name)
    if number < 0 or number % 1:
        raise ModelError(f"{name} is {number:g}, not a whole number of 0 or more; {EXPORT_AGAIN}")
    return int(number)
