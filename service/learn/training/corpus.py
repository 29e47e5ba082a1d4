"""The audio that a training run draws from, held in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import AudioError
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32, to_int16
from service.audio.dataset import (
    NOISE_FOLDER,
    Clip,
    Unreadable,
    find_recordings,
    list_clips,
    list_recordings,
    read_clips,
)
from service.audio.files import read_audio
from service.errors import DatasetError
from service.models.labels import SILENCE, UNKNOWN, class_of, is_keyword, label_key
from service.progress import track

COMMANDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
SILENCE_CLASS, UNKNOWN_CLASS, FIRST_KEYWORD_CLASS = 0, 1, 2
_WORD_RANGE_DB = 25

Pcm = NDArray[np.int16]


@dataclass(frozen=True)
class Utterance:
    samples: Pcm
    start: int
    stop: int
    """The word lies in `samples[start:stop]`."""


@dataclass
class Corpus:
    labels: tuple[str, ...]
    utterances: list[list[Utterance]]
    """For each class."""
    extras: list[list[Utterance]]
    """For each class, clips that are drawn less often, such as synthetic ones."""
    noises: list[Pcm]
    music: list[Pcm]
    """Music and other sounds: each place that was given, joined end to end."""
    talk: Pcm
    """Continuous speech without keywords, joined end to end; may be empty."""
    unreadable: list[Unreadable]

    def keyword_peak_db(self) -> float:
        """The median peak of a keyword clip, in dBFS: the level that a live microphone should reach."""
        keywords = [utterance for clips in self.utterances[FIRST_KEYWORD_CLASS:] for utterance in clips]
        peak = np.median([utterance.samples.max() for utterance in keywords])
        return round(20 * math.log10(max(1.0, float(peak)) / INT16_FULL_SCALE), 1)


def choose_labels(clips: Sequence[Clip], words: Sequence[str]) -> tuple[str, ...]:
    """Silence, unknown, then `words`: by default the ten commands if all are there, or else every folder."""
    present = dict.fromkeys(label_key(clip.word) for clip in clips if is_keyword(clip.word))
    keywords = list(dict.fromkeys(map(label_key, words)))
    if not keywords:
        keywords = list(COMMANDS if all(word in present for word in COMMANDS) else present)
    if absent := [word for word in keywords if word not in present]:
        raise DatasetError(f"there are no training clips of {', '.join(absent)}; the words are {', '.join(present)}")
    if not keywords:
        raise DatasetError("the dataset has no keyword; add a folder of clips for each word")
    return (SILENCE, UNKNOWN, *keywords)


def load_corpus(
    root: Path,
    clips: Sequence[Clip],
    labels: tuple[str, ...],
    talk: Path | None,
    *,
    rate: int,
    clip_samples: int,
    extra: Sequence[Clip] = (),
    noise: Sequence[Path] = (),
    music: Sequence[Path] = (),
) -> Corpus:
    unreadable: list[Unreadable] = []
    talk_paths = find_recordings([talk] if talk else [])
    noise_paths = list_recordings(root / NOISE_FOLDER) if (root / NOISE_FOLDER).is_dir() else []
    noise_paths += find_recordings(noise)
    music_paths = [find_recordings([place]) for place in music]

    utterances, extras = (_by_class(some, labels, rate, clip_samples, unreadable) for some in (clips, extra))
    for label, examples in list(zip(labels, utterances, strict=True))[FIRST_KEYWORD_CLASS:]:
        if not examples:
            raise DatasetError(f"no clip of {label} can be read; the first problem: {unreadable[0].reason}")

    noises = _read_recordings(noise_paths, rate, unreadable)
    speech = _joined(talk_paths, rate, unreadable)
    if talk and (len(speech) < 2 * clip_samples or not speech.any()):
        raise DatasetError(f"{talk} holds under {2 * clip_samples / rate:g} s of readable sound; add more")
    sounds = [_joined(paths, rate, unreadable) for paths in music_paths]
    for place, recording in zip(music, sounds, strict=True):
        if not recording.any():
            raise DatasetError(f"{place} holds no readable sound; leave it out of --music")
    return Corpus(labels, utterances, extras, noises, sounds, speech, unreadable)


def list_training_clips(root: Path) -> tuple[list[Clip], list[Clip]]:
    """The training clips and the validation clips, which may be none. Testing clips are never used."""
    try:
        validation = list_clips(root, "validation")
    except DatasetError:
        validation = []
    return list_clips(root, "training"), validation


def _by_class(
    clips: Sequence[Clip], labels: tuple[str, ...], rate: int, clip_samples: int, unreadable: list[Unreadable]
) -> list[list[Utterance]]:
    utterances: list[list[Utterance]] = [[] for _ in labels]
    classes = {word: class_of(word, labels) or SILENCE_CLASS for word in {clip.word for clip in clips}}
    for clip, samples in read_clips(clips, rate, clip_samples, unreadable):
        utterances[classes[clip.word]].append(Utterance(to_int16(samples), *_word_extent(samples, rate)))
    return utterances


def _read_recordings(paths: Sequence[Path], rate: int, unreadable: list[Unreadable]) -> list[Pcm]:
    recordings = []
    for path in track(paths, "Reading recordings"):
        try:
            recordings.append(to_int16(read_audio(path, rate)))
        except AudioError as error:
            unreadable.append(Unreadable(path, str(error)))
    return recordings


def _joined(paths: Sequence[Path], rate: int, unreadable: list[Unreadable]) -> Pcm:
    return np.concatenate([np.zeros(0, np.int16), *_read_recordings(paths, rate, unreadable)])


def _word_extent(samples: Float32, rate: int) -> tuple[int, int]:
    step = min(rate // 50, len(samples))
    # Differencing lifts fricatives, which are quiet but part of the word, and removes hum.
    slope = np.diff(samples, prepend=samples[:1])[: len(samples) // step * step]
    power = np.square(slope).reshape(-1, step).mean(axis=1)
    floor = max(power.max() * 10 ** (-_WORD_RANGE_DB / 10), min(4 * np.percentile(power, 20), power.max() / 4))
    loud = np.flatnonzero(power >= floor)
    return int(loud[0]) * step, (int(loud[-1]) + 1) * step
