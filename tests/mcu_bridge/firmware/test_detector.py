"""The detector in C against the host's, on seeded scores."""

from pathlib import Path

import numpy as np
import pytest

from frontend_dsp import make_config
from service.detection.detector import Detector
from service.firmware.listening import listening_header
from service.firmware.sources import SOURCES
from service.models.spec import DetectorSettings, ModelSpec
from tests.rigs import firmware
from tests.rigs.firmware_models import SMALL_FRONT_END

pytestmark = pytest.mark.slow

WORDS = ("_silence_", "yes", "Unknown", "no", "go", "نعم")
CASES = {
    "plain": (WORDS, 640, DetectorSettings()),
    "as shipped": (WORDS, 640, DetectorSettings(threshold=0.8808, smoothing_ms=640, quick_ms=200, pooling=0.25)),
    "by label": (WORDS, 480, DetectorSettings(thresholds={"no": 0.3, "نعم": 1, "Unknown": 0.1}, pooling=1)),
    "no averages or gaps": (WORDS, 640, DetectorSettings(smoothing_ms=0, quick_ms=50, word_gap_ms=0, repeat_gap_ms=0)),
    "off the grid": (WORDS, 441, DetectorSettings(threshold=0.5, smoothing_ms=333, quick_ms=77, quick_doubt=0.4)),
    "long gaps": (WORDS, 640, DetectorSettings(threshold=0.25, quick_ms=900, word_gap_ms=2000, repeat_gap_ms=300)),
    "one keyword": (("noise", "hey"), 321, DetectorSettings(threshold=0.6, smoothing_ms=100, pooling=0.5)),
    "one label": (("hey",), 1280, DetectorSettings(threshold=0.7, smoothing_ms=400, quick_ms=80)),
}


def seeded_scores(rng, labels):
    """Runs in which one or two classes lead. Some are in coarse steps, which meet thresholds and each other exactly."""
    runs = []
    for _ in range(1500):
        logits = rng.normal(size=(rng.integers(1, 25), max(2, labels)))
        logits[:, rng.integers(0, logits.shape[1], rng.integers(1, 3))] += rng.uniform(0, 12)
        scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        steps = rng.choice([1, 4, 256, 2**30])
        runs.append(np.round(scores[:, :labels] * steps) / steps)
    return np.concatenate(runs).astype(np.float32)


@pytest.mark.parametrize("case", CASES)
def test_c_and_the_host_give_the_same_events(case, tmp_path):
    labels, hop, settings = CASES[case]
    front_end = make_config(SMALL_FRONT_END | {"frame_step": hop})
    spec = ModelSpec(frontend=front_end, clip_samples=16000, frames=1, labels=labels, detector=settings)
    (tmp_path / "kws_listening.h").write_text(listening_header(spec, int8=True))
    sources = [Path(__file__).with_name("detect_scores.c"), *SOURCES.glob("spotter/*detector.c")]
    flags = [*firmware.SANITIZERS.split(), "-std=c99", f"-I{tmp_path}", f"-I{SOURCES / 'spotter'}"]
    firmware.run_tool(firmware.native_compiler(), *flags, *sources, "-o", tmp_path / "detect")

    rng = np.random.default_rng(list(CASES).index(case))
    scores = seeded_scores(rng, len(labels))
    # A busy board leaves windows out, and a long silence takes a 32-bit clock round.
    advances = hop * rng.choice([1, 2, 7, 2**31 // hop], len(scores), p=[0.97, 0.02, 0.008, 0.002])
    ends = np.cumsum(advances).tolist()
    given = np.column_stack([advances.astype(np.uint32), scores.view(np.uint32)])
    answer = np.frombuffer(firmware.run_tool(tmp_path / "detect", input=given.tobytes()), np.int32)
    fired, averages = answer.reshape(len(scores), -1)[:, 0], answer.view(np.float32).reshape(len(scores), -1)[:, 1:]

    smoothed, detections = Detector(labels, settings, 16000).push(scores, ends)
    assert len(detections) > 100
    events = [(labels[label], end / 16000) for label, end in zip(fired, ends, strict=True) if label >= 0]
    assert events == [(event.label, event.time) for event in detections]
    np.testing.assert_array_equal(averages, smoothed)
