"""What the spotter knows of a model: its rate, its labels and its detector's settings."""

import json
from collections.abc import Iterable

from frontend_dsp.export.c_source import c_float, c_string
from service.firmware import headers
from service.models.labels import is_keyword
from service.models.spec import ListeningSpec


def averaged_rows(spec: ListeningSpec) -> int:
    """How many windows' scores the detector keeps."""
    return -(-_smoothing(spec) // spec.hop_samples)


def listening_header(spec: ListeningSpec, *, int8: bool) -> str:
    settings = spec.detector
    macros = {
        "SPOTTER_SAMPLE_RATE": spec.sample_rate,
        "SPOTTER_CLIP_SAMPLES": spec.clip_samples,
        "SPOTTER_HOP_SAMPLES": spec.hop_samples,
        "SPOTTER_INT8": int(int8),
        "SPOTTER_N_LABELS": len(spec.labels),
        "SPOTTER_LABELS": _lines(map(c_string, spec.labels)),
        "SPOTTER_JSON_LABELS": _lines(c_string(json.dumps(label)) for label in spec.labels),
        "DETECTOR_THRESHOLDS": _lines(
            c_float(settings.threshold_of(label)) if is_keyword(label) else "KWS_NEVER" for label in spec.labels
        ),
        "DETECTOR_SMOOTHING": _smoothing(spec),
        "DETECTOR_ROWS": averaged_rows(spec),
        "DETECTOR_QUICK": min(_samples(spec, settings.quick_ms), _smoothing(spec)),
        "DETECTOR_QUICK_DOUBT": c_float(settings.quick_doubt),
        "DETECTOR_POOLING": c_float(settings.pooling),
        "DETECTOR_WORD_GAP": _samples(spec, settings.word_gap_ms),
        "DETECTOR_REPEAT_GAP": _samples(spec, settings.repeat_gap_ms),
    }
    about = "The spotter's labels, and its detector's settings. The lists are in one order, and times count samples."
    return headers.header("LISTENING", about, headers.defines(macros))


def _samples(spec: ListeningSpec, milliseconds: int) -> int:
    return milliseconds * spec.sample_rate // 1000


def _smoothing(spec: ListeningSpec) -> int:
    return max(1, _samples(spec, spec.detector.smoothing_ms))


def _lines(items: Iterable[str]) -> str:
    return "\\\n    " + ", \\\n    ".join(items)
