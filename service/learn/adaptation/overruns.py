"""Keywords whose speech does not lie inside the model's window, so that only a part of it would be learnt."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip
from service.audio.files import read_audio
from service.audio.mixing import word_span
from service.audio.utterances import Span, find_words
from service.models.labels import is_keyword
from service.models.model import Model
from service.samples import quality
from service.samples.sample import Flag

_WINDOWS_READ = 10
_PAUSE_IN_A_PHRASE_SECONDS = 0.5
_FEWEST_CUT_OFF = 3
_FULL_SHARE = 0.85


def overrun_caveats(model: Model, classes: Mapping[Clip, int], labels: Sequence[str]) -> list[str]:
    rate, window = model.sample_rate, model.spec.word_samples
    by_word: defaultdict[str, list[Clip]] = defaultdict(list)
    for clip, index in classes.items():
        if is_keyword(labels[index]):
            by_word[labels[index]].append(clip)
    return [
        caveat
        for word, clips in by_word.items()
        for caveat in _caveats(word, list(_read(clips, rate, _WINDOWS_READ * window / rate)), rate, window)
    ]


def _read(clips: Sequence[Clip], rate: int, seconds: float) -> Iterator[Float32]:
    for clip in clips:
        try:
            yield read_audio(clip.path, rate, first_seconds=seconds)
        except AudioError:
            continue  # Damaged beyond its first window, which is all that is learnt.


def _caveats(word: str, recordings: Sequence[Float32], rate: int, window: int) -> Iterator[str]:
    size, among = f"the model's window of {window / rate:g} s", f"of {len(recordings)} clips"
    spans = [_phrase(audio, rate, window) for audio in recordings if len(audio) > window]
    lengths = [(span.stop - span.start) / rate for span in spans if span.stop - span.start > window]
    late = sum(span.stop > window for span in spans) - len(lengths)
    cut_off = sum(_is_full(audio, rate) for audio in recordings if len(audio) == window)
    advice = "choose a shorter phrase, or train a model with a longer window"
    if lengths:
        yield (
            f'"{word}" is longer than {size} in {len(lengths)} {among} (about {statistics.median(lengths):.1f} s), '
            f"so only a part of it was learnt; {advice}"
        )
    if late:
        yield (
            f'"{word}" ends after the first {window / rate:g} s, which is all that is read, in {late} {among}; '
            "trim them to the word"
        )
    if cut_off >= max(_FEWEST_CUT_OFF, len(recordings) / 2):
        yield f'"{word}" fills the clip or is cut off in {cut_off} {among}, so it may be longer than {size}; {advice}'


def _is_full(clip: Float32, rate: int) -> bool:
    """The recorder cuts every clip to the window, so this is all that shows there of a longer phrase."""
    span = _phrase(clip, rate, len(clip))
    return span.stop - span.start > _FULL_SHARE * len(clip) or Flag.cut_off in quality.measure(clip, rate).faults


def _phrase(audio: Float32, rate: int, window: int) -> Span:
    """The run of words around the loudest. Loudness alone would take a noisy room, or a later knock, for speech."""
    runs: list[Span] = []
    for word in find_words(audio, rate, window):
        is_joined = runs and word.start - runs[-1].stop < _PAUSE_IN_A_PHRASE_SECONDS * rate
        runs.append(Span(runs.pop().start if is_joined else word.start, word.stop))
    run = max(runs, key=lambda one: float(np.square(audio[one.start : one.stop]).sum()), default=Span(0, len(audio)))
    start, stop = word_span(audio[run.start : run.stop], rate)
    return Span(run.start + start, run.start + stop)
