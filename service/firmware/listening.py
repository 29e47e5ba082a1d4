"""What the spotter knows of a model: its rate, its labels and its detector's settings."""

import json
from collections.abc import Iterable

from frontend_dsp.export.c_source import c_float, c_string
from frontend_dsp.framing import Framing
from service.firmware import headers
from service.firmware.features.support import samples_after
from service.models.labels import is_keyword
from service.models.spec import ModelSpec


def averaged_rows(spec: ModelSpec) -> int:
    """How many windows' scores the detector keeps."""
    return -(-_smoothing(spec) // spec.hop_samples)


def listening_header(spec: ModelSpec, *, int8: bool) -> str:
    settings, (first_samples, first_frames) = spec.detector, _first_hop(spec)
    macros = {
        "SPOTTER_SAMPLE_RATE": spec.sample_rate,
        "SPOTTER_CLIP_SAMPLES": spec.clip_samples,
        "SPOTTER_HOP_SAMPLES": spec.hop_samples,
        "SPOTTER_FIRST_HOP_SAMPLES": first_samples,
        "SPOTTER_FIRST_HOP_FRAMES": first_frames,
        "SPOTTER_LATE_FRAMES": max(0, samples_after(spec, spec.frames) // spec.frontend.frame_step),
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


def _first_hop(spec: ModelSpec) -> tuple[int, int]:
    """The samples and frames before the first decision. A microfrontend's frames start with the stream."""
    if not spec.frontend.microfrontend:
        return spec.hop_samples, spec.hop_frames
    later_hops, frames_before = divmod(Framing.of(spec.frontend).count(spec.clip_samples) - 1, spec.hop_frames)
    return spec.clip_samples - later_hops * spec.hop_samples, frames_before + 1


def _samples(spec: ModelSpec, milliseconds: int) -> int:
    return milliseconds * spec.sample_rate // 1000


def _smoothing(spec: ModelSpec) -> int:
    return max(1, _samples(spec, spec.detector.smoothing_ms))


def _lines(items: Iterable[str]) -> str:
    return "\\\n    " + ", \\\n    ".join(items)
