"""A take: audio that is held in memory, with suggested cuts, until someone keeps it or lets it go."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32, fit_length
from service.audio.utterances import Span, clip_starts, find_words, is_voiced
from service.live.recording.joined_audio import JoinedAudio
from service.models.keyword_model import KeywordModel
from service.samples import quality
from service.samples.sample import Labeller, NewSample, Origin

Kind = Literal["word", "phrase", "long", "recent", "file"]
# A prompt must not be answered by a breath or a key, so it asks more of a word than a long take does.
_PROMPTED_RISE_DB = 10
_EARLY_START_SECONDS = 0.15
_ENDING_PAUSE_SECONDS = 0.3


@dataclass(frozen=True)
class Cut:
    start: float
    """Seconds into the take. A cut is as long as the model's clip."""
    label: str | None = None
    """None takes the model's suggestion."""
    labelled_by: Labeller = "person"


class Take:
    """One thread fills it. Once `done` is set, its audio no longer changes."""

    def __init__(self, kind: Kind, model: KeywordModel, origin: Origin) -> None:
        self.id = secrets.token_hex(6)
        self.kind = kind
        self.model = model
        self.origin = origin
        self.joined = JoinedAudio(model.sample_rate, origin.gain_db)
        self.stopping = threading.Event()
        self.done = threading.Event()
        self.problem = ""
        """Why there is nothing to keep."""
        self.label: str | None = None
        """What it is meant to be kept as, whole, so that a page can take it up again."""
        self.review: dict[str, Any] | None = None
        """Who has it open, and their edits so far. It is only handed back."""
        self.warnings: list[str] = []
        """What was amiss with its file, though that could be read."""
        self.retry = ""
        """Why a prompted word should be asked for again."""
        self.window_seconds: float | None = None
        """On a link too slow to stream, how long the board records before it sends."""
        self._clip = model.spec.clip_samples
        self._suggestions: list[dict[str, Any]] = []

    def find_prompted_word(self, prompt: int, *, is_last_chance: bool) -> int | None:
        """Where the clip starts of the first word after the sample `prompt`, once all of that clip is there."""
        audio, rate = self.joined.audio(), self.joined.rate
        words = find_words(audio, rate, self._clip, least_rise_db=_PROMPTED_RISE_DB)
        for word, start in zip(words, self._clip_starts(words), strict=True):
            if word.start >= prompt - _EARLY_START_SECONDS * rate and is_voiced(audio[word.start : word.stop], rate):
                needed = max(word.stop + _ENDING_PAUSE_SECONDS * rate, (word.start + word.stop + self._clip) / 2)
                return start if is_last_chance or len(audio) >= needed else None
        return None

    def conclude(self, prompt: int, word_start: int | None) -> None:
        """End the recording, and suggest its cuts. A prompted word with lost audio inside gets none."""
        self.joined.finish()
        if self.kind != "word":
            self.suggest(self.word_starts())
            return
        start = self.find_prompted_word(prompt, is_last_chance=True) if word_start is None else word_start
        if start is None:
            self.retry = "no word was heard"
        elif self.joined.has_gap(start, start + self._clip):
            self.retry = "audio was lost inside the word"
        else:
            self.suggest([start])

    def word_starts(self, *, only_finished: bool = False) -> list[int]:
        length = self.joined.length
        words = find_words(self.joined.audio(), self.joined.rate, self._clip)
        starts = self._clip_starts(words)
        return [start for word, start in zip(words, starts, strict=True) if word.stop < length or not only_finished]

    def suggest(self, starts: Sequence[int]) -> None:
        self._suggestions += [self.heard_at(start / self.joined.rate) for start in starts]

    def heard_at(self, seconds: float) -> dict[str, Any]:
        """What the model makes of the cut that starts there."""
        opinion = quality.ask_model(self.model, self._audio_from(self._sample_at(seconds)), self.joined.rate)
        return {"start": seconds, "heard": opinion.label, "heard_score": opinion.score}

    def clips(self, cuts: Sequence[Cut], speaker: str) -> list[NewSample]:
        samples, rate = [], self.joined.rate
        for cut in cuts:
            start = self._sample_at(cut.start)
            if self.joined.has_gap(start, start + self._clip):
                raise KwscopeError(f"audio was lost inside the cut at {cut.start:.2f} s; move it or leave it out")
            samples.append(NewSample(self._audio_from(start), rate, cut.label, speaker, self.origin, cut.labelled_by))
        return samples

    def whole(self, label: str, speaker: str) -> list[NewSample]:
        """As one recording, or one for each stretch between losses of audio."""
        audio, rate = self.joined.audio(), self.joined.rate
        spans = [span for span in self.joined.unbroken() if span.stop - span.start >= self._clip]
        if not spans:
            raise KwscopeError(f"the take has no unbroken {self._clip / rate:g} s; record for longer")
        return [NewSample(audio[span.start : span.stop], rate, label, speaker, self.origin) for span in spans]

    def to_json(self) -> dict[str, Any]:
        is_done, rate = self.done.is_set(), self.joined.rate
        return {
            "id": self.id,
            "kind": self.kind,
            "label": self.label,
            "review": self.review,
            "state": "recording" if not is_done else "failed" if self.problem else "done",
            "message": self.problem or self.retry,
            "warnings": self.warnings,
            "seconds": self.joined.length / rate,
            "clip_seconds": self._clip / rate,
            "window_seconds": self.window_seconds,
            "cuts": self._suggestions if is_done else [],
            "gaps": [_in_seconds(gap, rate) for gap in list(self.joined.gaps)],
        }

    @property
    def is_prompted(self) -> bool:
        """It ends by itself, once what was asked for has been said."""
        return self.kind in ("word", "phrase")

    @property
    def is_long(self) -> bool:
        """Minutes of someone's work, which a page can take up again."""
        return self.kind in ("long", "file")

    def _clip_starts(self, words: list[Span]) -> list[int]:
        """A taught model's cut has room for a phrase, but a short word must lie in the part that datasets read."""
        read = self._clip - self.model.spec.lead_samples
        early, centred = (clip_starts(words, self.joined.length, size) for size in (read, self._clip))
        return [(early if word.stop - word.start <= read else centred)[index] for index, word in enumerate(words)]

    def _sample_at(self, seconds: float) -> int:
        rate, length = self.joined.rate, self.joined.length
        if not 0 <= (start := round(seconds * rate)) < length:
            raise KwscopeError(f"the cut at {seconds:g} s lies outside the take's {length / rate:.2f} s")
        return start

    def _audio_from(self, start: int) -> Float32:
        return fit_length(self.joined.audio()[start:], self._clip)


def _in_seconds(span: Span, rate: int) -> dict[str, float]:
    return {"start": span.start / rate, "stop": span.stop / rate}
