"""Laying labelled clips into one long recording, with the time of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, Unreadable, find_recordings
from service.audio.files import read_audio
from service.audio.mixing import active_level, from_db, noise_cut, rms, word_span
from service.audio.utterances import clip_starts, loudest_phrases
from service.measure.catches import Spoken
from service.models.keyword_model import KeywordModel
from service.models.labels import label_key

PAUSE_SECONDS = 1.5
FLOOR_DBFS = -60


@dataclass(frozen=True)
class Conditions:
    noises: Sequence[Float32] = ()
    snr_db: float = 10
    """Each clip's RMS over that of the noise around it."""
    gain_db: float = 0
    word_dbfs: float | None = None
    """The active level to which each clip is brought, so that a ratio to the background holds for every word."""
    echoes: Sequence[Float32] = ()
    """Impulse responses, of which each clip goes through one."""
    background: Callable[[int, np.random.Generator], Float32] | None = None
    """Makes that many samples to lie under the whole recording."""


def read_noises(places: Sequence[Path], rate: int) -> list[Float32]:
    noises = []
    for path in find_recordings(places):
        noises.append(samples := read_audio(path, rate))
        if not len(samples) or not np.ptp(samples):
            raise AudioError(f"{path} is silent, so no SNR can be set with it; leave it out of --noise")
    return noises


def lay_clips(
    model: KeywordModel, clips: Sequence[Clip], conditions: Conditions, seed: int, unreadable: list[Unreadable]
) -> tuple[Float32, list[Spoken]]:
    """The clips in seeded order over faint white noise, 1.5 s and a clip's length from one start to the next."""
    rng, rate, length = np.random.default_rng(seed), model.sample_rate, model.spec.clip_samples
    margin = round(PAUSE_SECONDS * rate / 2)
    spacing = length + 2 * margin
    audio = rng.standard_normal((len(clips) + 1) * spacing, np.float32)
    audio *= from_db(FLOOR_DBFS)
    if conditions.background:
        audio += conditions.background(len(audio), rng)
    spoken = []
    for slot, index in enumerate(rng.permutation(len(clips))):
        clip, start = clips[index], rate + slot * spacing
        try:
            samples = _said_in(clip, model)
        except AudioError as error:
            unreadable.append(Unreadable(clip.path, str(error)))
            continue
        heard = samples
        if conditions.echoes:
            echo = conditions.echoes[int(rng.integers(len(conditions.echoes)))]
            heard = _convolved(samples, echo)[: length + margin]
        if conditions.word_dbfs is not None:
            heard = heard * (from_db(conditions.word_dbfs) / np.float32(active_level(heard, rate)))
        audio[start : start + len(heard)] += heard
        if conditions.noises:
            noise = noise_cut(conditions.noises, spacing, rng)
            level = rms(samples) * from_db(-conditions.snr_db)
            audio[start - margin : start - margin + spacing] += noise * (level / rms(noise))
        word_end = start + word_span(samples, rate)[1]
        spoken.append(Spoken(clip.word, start / rate, (start + len(samples)) / rate, word_end / rate, str(clip.path)))
    audio *= from_db(conditions.gain_db)
    return np.clip(audio, -1, 1, out=audio), spoken


def _said_in(clip: Clip, model: KeywordModel) -> Float32:
    """A window's length at most: the clip's start, or the part that holds a taught phrase, which needs no trimming."""
    rate, length = model.sample_rate, model.spec.clip_samples
    is_phrase = label_key(clip.word) in map(label_key, model.spec.phrases)
    samples = read_audio(clip.path, rate, first_seconds=(model.heard_samples if is_phrase else length) / rate)
    said = loudest_phrases(samples, rate)[:1] if is_phrase else []
    return samples[clip_starts(said, len(samples), length)[0] if said else 0 :][:length]


def _convolved(samples: Float32, response: Float32) -> Float32:
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(response, size), size)
