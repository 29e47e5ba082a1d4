"""Finding a phrase in untrimmed recordings, lining them up, and telling which is unlike the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.dataset import Unreadable
from service.audio.files import read_audio
from service.audio.mixing import active_level
from service.audio.utterances import Span, loudest_phrases
from service.learn.teaching.hearing import STRETCH_SECONDS, Hearing
from service.learn.teaching.likeness import Likeness, rows_spanned
from service.learn.teaching.network import Backbone

RATE = 16_000
_SECONDS_READ = 20
_STRETCH = STRETCH_SECONDS * RATE
_ROUNDS = 3
_LEAST_LIKENESS = 0.5


@dataclass(frozen=True)
class Recording:
    path: Path
    audio: Float32
    """With the loudest utterance at an active level of 1."""
    utterances: list[Span]
    """The loudest first."""

    def stretch(self, middle: int | None = None) -> Float32:
        middle = _middle(self.utterances[0]) if middle is None else middle
        return np.pad(self.audio, _STRETCH)[middle + _STRETCH // 2 :][:_STRETCH]


@dataclass(frozen=True)
class LinedUp:
    stretches: list[Float32]
    """Each with the phrase in its middle, at an active level of 1."""
    seconds: float
    """The phrase's usual length."""
    likeness: list[float]
    """Of each recording to the rest, as a share of the usual one's."""

    @property
    def unlike(self) -> list[int]:
        return [index for index, likeness in enumerate(self.likeness) if likeness < _LEAST_LIKENESS]


def read_recordings(paths: Sequence[Path], unusable: list[Unreadable], *, spoken: bool = True) -> list[Recording]:
    """Unless they must be `spoken`, a sound that goes on throughout will do."""
    recordings = []
    for path in paths:
        try:
            audio = read_audio(path, RATE, first_seconds=_SECONDS_READ)
        except AudioError as error:
            unusable.append(Unreadable(path, str(error)))
            continue
        utterances = loudest_phrases(audio, RATE)
        if not utterances and (spoken or not audio.any()):
            unusable.append(Unreadable(path, f"{path} holds no speech that stands out; record it again, nearer"))
            continue
        utterances = utterances or [Span(0, len(audio))]
        audio = audio - audio.mean()
        recordings.append(Recording(path, audio / _level(audio, utterances[0]), utterances))
    return recordings


def line_up(recordings: Sequence[Recording], backbone: Backbone, hearing: Hearing, measure: Likeness) -> LinedUp:
    """Each recording slides to where it is most like the rest, which also passes over a cough or a door."""
    seconds = float(np.median([_length(one.utterances[0]) for one in recordings])) / RATE
    hop = backbone.hop * hearing.frame_step
    height = rows_spanned(seconds)
    margin = (backbone.frames(height) + 1) * hearing.frame_step // 2
    choices = []
    for recording in recordings:
        rows = measure.comparable(backbone.rows(hearing.in_quiet(np.pad(recording.audio, margin))))
        windows = sliding_window_view(rows, height, axis=0).reshape(len(rows) - height + 1, -1)
        middles = np.arange(len(windows)) * hop
        is_speech = np.any([(span.start <= middles) & (middles <= span.stop) for span in recording.utterances], axis=0)
        choices.append(windows / np.linalg.norm(windows, axis=1, keepdims=True) * is_speech[:, None])

    first = [_middle(one.utterances[0]) // hop for one in recordings]
    places, likeness = list(first), [0.0] * len(recordings)
    for index in [*range(len(recordings))] * _ROUNDS:
        rest = sum(
            windows[at] for other, (windows, at) in enumerate(zip(choices, places, strict=True)) if other != index
        )
        scores = choices[index] @ (rest / np.linalg.norm(rest))
        places[index], likeness[index] = int(scores.argmax()), float(scores.max())
    drift = round(float(np.median(np.subtract(places, first))))
    stretches, lengths = [], []
    for recording, place in zip(recordings, places, strict=True):
        said = min(recording.utterances, key=lambda span: max(span.start - place * hop, place * hop - span.stop))
        stretches.append(recording.stretch((place - drift) * hop) / _level(recording.audio, said))
        lengths.append(_length(said))
    return LinedUp(stretches, float(np.median(lengths)) / RATE, np.divide(likeness, np.median(likeness)).tolist())


def _level(audio: Float32, span: Span) -> np.float32:
    return np.float32(active_level(audio[span.start : span.stop], RATE))


def _middle(span: Span) -> int:
    return (span.start + span.stop) // 2


def _length(span: Span) -> int:
    return span.stop - span.start
