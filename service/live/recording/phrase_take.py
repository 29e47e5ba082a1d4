"""A take of one phrase. It is kept at its own length, with its inner pauses, whatever the running model's clip."""

from collections import deque
from typing import Any

import numpy as np

from frontend_dsp import KwscopeError
from service.audio.utterances import PHRASE_PAUSE_SECONDS, Span, find_phrases, is_voiced
from service.learn.teaching.lesson import LONGEST_PHRASE_SECONDS
from service.live.recording.joined_audio import JoinedAudio
from service.live.recording.takes import Take
from service.models.keyword_model import KeywordModel
from service.samples.sample import NewSample, Origin

# Teaching hears this rate, whichever model runs meanwhile.
_RATE = 16000
_EARLIEST_SECONDS = 0.7
_SECONDS_BEFORE = 0.3
_SECONDS_AFTER = 0.4
# A sound is noticed only once this much of it is there.
_ENDING_SECONDS = PHRASE_PAUSE_SECONDS + 0.15
# A phrase is found with its margins and its echo.
_LONGEST_SECONDS = LONGEST_PHRASE_SECONDS + 0.2
# Speech that may be the room's is held this long, in case the speaker is yet to answer.
_DOUBT_SECONDS = 2.5
_VOICE_RANGE = 10 ** (9 / 20)
"""The ratio of peaks within which two utterances may be one speaker's."""


class PhraseTake(Take):
    def __init__(self, model: KeywordModel, origin: Origin, earlier_peaks: deque[float] | None = None) -> None:
        """`earlier_peaks` are those of the speaker's last answers. This one's is added to them."""
        super().__init__("phrase", model, origin)
        self.joined = JoinedAudio(_RATE, origin.gain_db)
        self.phrase: Span | None = None
        """Where it was said, once the take is done; None if it must be asked for again."""
        self._peaks = deque() if earlier_peaks is None else earlier_peaks

    def find_prompted_word(self, prompt: int, *, is_last_chance: bool) -> int | None:
        phrase = self._answer_to(prompt)
        if phrase is None:
            return None
        wait = _ENDING_SECONDS if self._is_speakers(phrase) else _DOUBT_SECONDS
        return phrase.start if is_last_chance or self.joined.length - phrase.stop >= wait * _RATE else None

    def conclude(self, prompt: int, word_start: int | None) -> None:
        self.joined.finish()
        self._settle_on(self._answer_to(prompt))
        if self.phrase:
            self._peaks.append(self._peak(self.phrase))

    def conclude_with_last(self) -> None:
        self.joined.finish()
        spoken = self._spoken()
        least = max(map(self._peak, spoken), default=0) / _VOICE_RANGE
        self._settle_on(next((one for one in reversed(spoken) if self._peak(one) >= least), None))

    def whole(self, label: str, speaker: str) -> list[NewSample]:
        """The phrase, with a little of the quiet around it."""
        if (phrase := self.phrase) is None:
            raise KwscopeError(f"{self.retry}; say it again")
        unbroken = next(span for span in self.joined.unbroken() if span.start <= phrase.start < span.stop)
        start = max(unbroken.start, phrase.start - round(_SECONDS_BEFORE * _RATE))
        stop = min(unbroken.stop, phrase.stop + round(_SECONDS_AFTER * _RATE))
        return [NewSample(self.joined.audio()[start:stop], _RATE, label, speaker, self.origin, is_confirmed=True)]

    def seconds_on_stream(self, position: int) -> float:
        return self.joined.end_time - (self.joined.length - position) / _RATE

    def to_json(self) -> dict[str, Any]:
        phrase = self.phrase if self.done.is_set() else None
        cuts = [{"start": phrase.start / _RATE, "stop": phrase.stop / _RATE}] if phrase else []
        return super().to_json() | {"cuts": cuts}

    def _spoken(self) -> list[Span]:
        audio = self.joined.audio()
        phrases = find_phrases(audio, _RATE)
        return [phrase for phrase in phrases if is_voiced(audio[phrase.start : phrase.stop], _RATE)]

    def _answer_to(self, prompt: int) -> Span | None:
        """It may begin just before the prompt, as people fall into a rhythm. The answer before had ended by then."""
        earliest = prompt - _EARLIEST_SECONDS * _RATE
        answers = [one for one in self._spoken() if one.start > earliest and one.stop > prompt]
        least = max(map(self._peak, answers), default=0) / _VOICE_RANGE
        return next((one for one in answers if self._peak(one) >= least), None)

    def _is_speakers(self, phrase: Span) -> bool:
        """It stands above all that came before it, or is about as loud as the last answers."""
        if self._peak(phrase) > self._peak(Span(0, phrase.start)) * _VOICE_RANGE:
            return True
        return bool(self._peaks) and self._peak(phrase) * _VOICE_RANGE > max(self._peaks)

    def _peak(self, span: Span) -> float:
        audio = self.joined.audio()
        return float(np.abs(audio[span.start : span.stop] - audio.mean()).max(initial=0))

    def _settle_on(self, phrase: Span | None) -> None:
        if phrase is None:
            self.retry = "nothing was heard"
        elif (seconds := (phrase.stop - phrase.start) / _RATE) > _LONGEST_SECONDS:
            self.retry = f"the speech went on for {seconds:.1f} s (a phrase may take {LONGEST_PHRASE_SECONDS} s)"
        elif self.joined.has_gap(phrase.start, phrase.stop):
            self.retry = "audio was lost inside the phrase"
        elif phrase.start == 0 or phrase.stop == self.joined.length:
            self.retry = "the phrase was cut off"
        else:
            self.phrase = phrase
