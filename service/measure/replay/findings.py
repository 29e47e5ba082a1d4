"""What there is to see in a recording: each detection, each miss and near miss with its reason, and unscored speech."""

import bisect
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from service.detection.detector import RELEASE_SHARE, Detection
from service.detection.rises import Cause, Reason, Rise, why_not
from service.measure.catches import LATEST_CATCH_SECONDS, Spoken, catches
from service.measure.replay.gain_check import GainCheck
from service.measure.replay.heard import Heard
from service.measure.replay.words import Word, Words, below_usual_db
from service.models.labels import is_keyword, label_key

# A score rises once most of its word is in the window.
_WORD_BEFORE_RISE_CLIPS = 0.75
_WORD_AFTER_RISE_SECONDS = 0.1
_WORD_REACH_CLIPS = 0.4
_REMEMBERED_SECONDS = 60
_FAINTEST_DB = 60


@dataclass(frozen=True)
class Finding:
    kind: Literal["detection", "false_alarm", "near_miss", "miss", "unscored"]
    label: str | None
    time: float
    start: float
    stop: float
    """Of the sound."""
    peak: float | None = None
    threshold: float | None = None
    cause: Cause | None = None
    reason: str = ""
    score: float | None = None
    """Of a detection, when it fired."""

    def to_json(self) -> dict[str, Any]:
        digits = {"time": 3, "start": 3, "stop": 3, "peak": 4, "threshold": 4, "score": 4}
        return {
            name: value and (round(value, digits[name]) if name in digits else value)
            for name, value in vars(self).items()
        }


@dataclass(frozen=True)
class Tally:
    said: int
    caught: int
    missed: int
    false_alarms: int


class Findings:
    """Of one engine. `host` is given for a board's, whose misses it may explain; it is empty if it did not run."""

    def __init__(
        self,
        heard: Heard,
        words: Words,
        gains: GainCheck,
        marks: Sequence[Spoken],
        host: Heard | None = None,
        expected: Iterable[str] = (),
    ) -> None:
        """An engine that gave no scores is held to the `expected` labels, so that a word it never heard is a miss."""
        self._heard = heard
        self._words = words
        self._gains = gains
        self._host = host
        rises = heard.rises()
        self.keywords = list(dict.fromkeys(self._labels(expected)))
        self._said = self._as_keywords(marks)
        caught = catches(self._said, heard.detections)
        self._catches = {heard.detections[index] for index in caught}
        self._has_marks = bool(marks)
        missed = sorted(set(range(len(self._said))) - set(caught.values()))
        self._missed = [self._said[place] for place in missed]
        misses = [self._miss(self._said[place], self._next_alike(place)) for place in missed]
        self.near_misses = [self._near_miss(rise) for rise in rises if not rise.detection]
        self.fired = sorted((self._fired(rise) for rise in rises if rise.detection), key=lambda one: one.time)
        if host and not marks:
            misses = list(self._only_the_host_heard(host))
        found = [*self.fired, *misses, *_not_among(self.near_misses, misses)]
        self.all = sorted([*found, *self._unscored(misses)], key=lambda finding: finding.time)
        alarms = len(heard.detections) - len(caught)
        self.tally = Tally(len(self._said), len(caught), len(missed), alarms) if marks else None

    def would_be_false_alarm(self, detection: Detection) -> bool:
        """Whether there are marks, and it would catch none of the words that were missed."""
        return self._has_marks and not catches(self._missed, [detection])

    def _labels(self, expected: Iterable[str]) -> Iterator[str]:
        for labels in dict.fromkeys(tuple(part.scores.labels) for part in self._heard.parts) or [expected]:
            yield from filter(is_keyword, labels)
        yield from (detection.label for detection in self._heard.detections)

    def _as_keywords(self, marks: Sequence[Spoken]) -> list[Spoken]:
        """Marks of other words count as talk."""
        labels = {label_key(label): label for label in self.keywords}
        known = [mark for mark in sorted(marks, key=lambda mark: mark.start) if label_key(mark.label) in labels]
        return [dataclasses.replace(mark, label=labels[label_key(mark.label)]) for mark in known]

    def _next_alike(self, place: int) -> float:
        """When the same word's next saying ends. Scores from then on are that one's."""
        label = self._said[place].label
        return next((word.word_end for word in self._said[place + 1 : place + 6] if word.label == label), float("inf"))

    def _fired(self, rise: Rise) -> Finding:
        detection, word = rise.detection, self._word_of(rise)
        assert detection
        part = self._heard.part_at(detection.time)
        threshold = part.conditions.detector.threshold_of(rise.label) if part else None
        is_false = self._has_marks and detection not in self._catches
        kind: Literal["false_alarm", "detection"] = "false_alarm" if is_false else "detection"
        return Finding(
            kind, rise.label, detection.time, word.start, word.stop, rise.peak, threshold, score=detection.score
        )

    def _near_miss(self, rise: Rise) -> Finding:
        word = self._word_of(rise)
        cause, reason = self._explained(rise, word, (word.start, word.stop), lambda detection: True)
        return Finding(
            "near_miss", rise.label, rise.peak_time, word.start, word.stop, rise.peak, rise.threshold, cause, reason
        )

    def _miss(self, mark: Spoken, until: float = float("inf")) -> Finding:
        word = self._words.loudest(mark.start, mark.end)
        # Until the middle of the word, a score is that of what came before.
        start = min((word.start + word.stop) / 2, mark.end)
        rise = self._rise_between(mark.label, start, max(start, min(mark.end + LATEST_CATCH_SECONDS, until)))
        cause, reason = self._explained(rise, word, (mark.start, mark.end), lambda one: one not in self._catches)
        if rise.peak < 0:
            return Finding("miss", mark.label, mark.word_end, mark.start, mark.end, None, None, cause, reason)
        time = rise.peak_time if rise.peak >= RELEASE_SHARE * rise.threshold else mark.word_end
        return Finding("miss", mark.label, time, mark.start, mark.end, rise.peak, rise.threshold, cause, reason)

    def _only_the_host_heard(self, host: Heard) -> Iterator[Finding]:
        """While the board was at work."""
        ours = self._heard
        for rise in host.rises():
            if (one := rise.detection) is None:
                continue
            around = one.time - LATEST_CATCH_SECONDS, one.time + LATEST_CATCH_SECONDS
            was_at_work = any(ours.between(one.time - 5, one.time)) or (ours.detections and not ours.parts)
            if was_at_work and all(other.label != one.label for other in ours.fired_between(*around)):
                word = self._word_of(rise)
                yield self._miss(Spoken(one.label, word.start, word.stop, word.stop))

    def _unscored(self, misses: Sequence[Finding]) -> Iterator[Finding]:
        taken = sorted((one.start + one.stop) / 2 for one in (*misses, *self.fired, *self.near_misses))
        starts, stops = sorted(miss.start for miss in misses), sorted(miss.stop for miss in misses)
        for word in self._words.spoken():
            middle = (word.start + word.stop) / 2
            if bisect.bisect(starts, middle) > bisect.bisect(stops, middle):
                continue  # It is a piece of a word that was missed.
            part = self._heard.part_at(word.stop)
            if part is None or bisect.bisect(taken, word.start) < bisect.bisect(taken, word.stop):
                continue
            peak, label = self._best_between(word.start, word.stop + LATEST_CATCH_SECONDS / 2)
            if peak < RELEASE_SHARE * part.conditions.detector.threshold_of(label):
                best = (
                    f'the nearest keyword, "{label}", peaked at {peak:.2f}' if label else "there are no scores for it"
                )
                faults = self._words.faults(word, part.conditions)
                cause, reason = faults[0].cause if faults else None, "; ".join([*(one.text for one in faults), best])
                yield Finding("unscored", None, word.stop, word.start, word.stop, cause=cause, reason=reason)

    def _best_between(self, start: float, stop: float) -> tuple[float, str]:
        best = (-1.0, "")
        for part, rows in self._heard.between(start, stop):
            if columns := part.scores.keywords:
                peaks = part.scores.smoothed[rows].max(axis=0)[columns]
                best = max(best, (float(peaks.max()), part.scores.labels[columns[peaks.argmax()]]))
        return best

    def _word_of(self, rise: Rise) -> Word:
        part = self._heard.part_at(rise.start)
        clip = part.conditions.model.clip_seconds if part else 1
        start, stop = rise.start - _WORD_BEFORE_RISE_CLIPS * clip, rise.start + _WORD_AFTER_RISE_SECONDS
        return self._words.loudest(start, stop, _WORD_REACH_CLIPS * clip)

    def _rise_between(self, label: str, start: float, stop: float) -> Rise:
        """Its peak stays below 0 where there are no scores."""
        rise = Rise(label, 1.0, start, stop)
        for part, rows in self._heard.between(start, stop):
            if label in (labels := part.scores.labels):
                column = labels.index(label)
                threshold, times = part.thresholds[column], part.scores.ends[rows] / part.scores.rate
                for time, scores in zip(times.tolist(), part.scores.smoothed[rows].tolist(), strict=True):
                    rise.add(time, scores[column], threshold, labels, scores)
        return rise

    def _explained(
        self, rise: Rise, word: Word, span: tuple[float, float], could_win: Callable[[Detection], bool]
    ) -> tuple[Cause | None, str]:
        """A rule that held a score back is the sure cause. Otherwise what was wrong with the audio comes first."""
        part = self._heard.part_at(rise.peak_time if rise.peak >= 0 else rise.start)
        whole = dataclasses.replace(word, start=min(word.start, span[0]), stop=max(word.stop, span[1]))
        reasons = self._words.faults(whole, part.conditions) if part else self._words.damage(*span)
        notes = []
        if part and rise.peak >= 0:
            earlier = self._heard.fired_between(rise.start - _REMEMBERED_SECONDS, rise.end)
            scored = why_not(rise, earlier, part.conditions.detector, could_win, on_board=self._host is not None)
            is_plain = rise.passed is None and (scored.cause == "below_threshold" or self._words.damage(*span))
            reasons = [*reasons, scored] if is_plain else [scored, *reasons]
            # Models differ in how little they need, so a level is blamed only if more gain mends it, or none could.
            is_within_reach = reasons[0].cause == "too_quiet" and below_usual_db(word, part.conditions) < _FAINTEST_DB
            if is_within_reach and self._gains.catches(rise.label, word, part.conditions) is False:
                reasons = [*reasons[1:], Reason("too_quiet", "it was quiet too, but more gain does not catch it")]
        else:
            notes = [f'there are no scores of "{rise.label}" for it']
        hosts = self._host.fired_between(span[0], span[1] + LATEST_CATCH_SECONDS) if self._host else []
        if any(one.label == rise.label for one in hosts):
            reasons.insert(0, Reason("board_missed", "the host heard it and the board did not"))
        return reasons[0].cause if reasons else None, "; ".join([*(reason.text for reason in reasons), *notes])


def _not_among(near_misses: Sequence[Finding], misses: Sequence[Finding]) -> Iterator[Finding]:
    """A miss tells of its own near miss."""
    told = {(miss.label, round(miss.time)) for miss in misses}
    for near in near_misses:
        is_likely = any((near.label, round(near.time) + offset) in told for offset in (-1, 0, 1))
        alike = (miss for miss in misses if miss.label == near.label) if is_likely else ()
        if not any(miss.start <= near.time <= miss.stop + LATEST_CATCH_SECONDS for miss in alike):
            yield near
