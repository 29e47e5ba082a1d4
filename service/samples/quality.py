"""What can be told about a clip from its audio, and what a model makes of it."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from frontend_dsp import resample
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32, to_int16
from service.models.keyword_model import KeywordModel
from service.models.labels import SILENCE, class_of, is_keyword, label_key, role_of
from service.samples.sample import LONG_LABELS, NO_FLAGS, TALK, Flag, Opinion

QUIET_PEAK_DB = -40
CONFIDENT_SCORE = 0.9
_CLIPPED_LEVEL = 0.998
_CLIPPED_SAMPLES = 3
_FRAME_SECONDS = 0.02
_LOUD_EDGE_DB = 12
_LEAST_WORD_RANGE_DB = 20
_DROPOUT_SECONDS = 0.01
_DROPOUT_EDGE_SECONDS = 0.001
_DROPOUT_EDGE_LEVEL = 0.01


@dataclass(frozen=True)
class Measures:
    seconds: float
    rate: int
    peak_db: float
    faults: Flag
    """Whatever the label; see `faults_that_matter`."""
    digest: str


def measure(audio: Float32, rate: int) -> Measures:
    centred = audio - audio.mean()
    peak_db = 20 * math.log10(max(float(np.abs(centred).max()), 1 / INT16_FULL_SCALE))
    found = {
        Flag.clipped: np.count_nonzero(np.abs(audio) >= _CLIPPED_LEVEL) >= _CLIPPED_SAMPLES,
        Flag.too_quiet: peak_db < QUIET_PEAK_DB,
        Flag.cut_off: _is_loud_at_an_edge(centred, rate),
        Flag.lost_audio: _has_dropout(audio, rate),
    }
    faults = Flag(sum(flag for flag, is_found in found.items() if is_found))
    return Measures(len(audio) / rate, rate, round(peak_db, 1), faults, digest_of(audio))


def digest_of(audio: Float32) -> str:
    return hashlib.sha256(to_int16(audio).astype("<i2", copy=False).tobytes()).hexdigest()[:24]


def faults_that_matter(faults: Flag, label: str) -> Flag:
    """Noise may be quiet, and only a keyword has a start and an end to lose."""
    if role_of(label) == SILENCE:
        return faults & ~(Flag.too_quiet | Flag.cut_off)
    return faults if is_keyword(label) and label != TALK else faults & ~Flag.cut_off


def ask_model(model: KeywordModel, audio: Float32, rate: int) -> Opinion:
    """The model's class for the start of `audio`, which is what `evaluate` and `train` read."""
    start = audio[: math.ceil(model.heard_samples * rate / model.sample_rate)]
    scores = model.score_clips(resample(start, rate, model.sample_rate)[np.newaxis])
    verdict, best = int(model.spec.verdicts(scores)[0]), float(scores.max())
    return Opinion(model.spec.classes[verdict], round(best if verdict < scores.size else 1 - best, 3))


def disagreement(model: KeywordModel, opinion: Opinion, label: str) -> Flag:
    expected = class_of(label, model.spec.classes)
    if expected is None or opinion.score < CONFIDENT_SCORE:
        return NO_FLAGS
    wanted = model.spec.classes[expected]
    # Silence taken for an unknown word, or the reverse, fires nothing.
    differs = opinion.label != wanted and (is_keyword(wanted) or is_keyword(opinion.label))
    return Flag.model_disagrees if differs else NO_FLAGS


def disagreement_on_record(heard: str | None, score: float | None, label: str) -> Flag:
    """With no model at hand, and so no list of its classes: it was sure of a keyword, and of another one."""
    if heard is None or (score or 0) < CONFIDENT_SCORE or label in LONG_LABELS:
        return NO_FLAGS
    return Flag.model_disagrees if is_keyword(heard) and label_key(heard) != label_key(label) else NO_FLAGS


def _is_loud_at_an_edge(audio: Float32, rate: int) -> bool:
    size = round(_FRAME_SECONDS * rate)
    if len(audio) < 3 * size:
        return False
    power = np.square(audio[: len(audio) // size * size]).reshape(-1, size).mean(axis=1)
    edge = max(power[0], np.square(audio[-size:]).mean())
    holds_a_word = power.max() > power.min() * 10 ** (_LEAST_WORD_RANGE_DB / 10)
    return bool(holds_a_word and edge > power.max() * 10 ** (-_LOUD_EDGE_DB / 10))


def _has_dropout(audio: Float32, rate: int) -> bool:
    """Zeros with sound right up to both of their ends. Synthetic speech has zeros too, but fades into them."""
    changes = np.flatnonzero(np.diff(audio == 0, prepend=False, append=False))
    starts, stops = changes[::2], changes[1::2]
    edge = max(1, round(_DROPOUT_EDGE_SECONDS * rate))
    inside = (stops - starts >= _DROPOUT_SECONDS * rate) & (starts >= edge) & (stops <= len(audio) - edge)
    return any(
        min(np.abs(audio[start - edge : start]).mean(), np.abs(audio[stop : stop + edge]).mean()) > _DROPOUT_EDGE_LEVEL
        for start, stop in zip(starts[inside], stops[inside], strict=True)
    )
