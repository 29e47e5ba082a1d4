"""What can be measured of a word from the audio alone: where it lies, how loud it and its room were, and its damage."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import INT16_FULL_SCALE
from service.audio.levels import PEAK_FRAMES, PEAK_OVER_ACTIVE_DB, averages, decibels
from service.audio.utterances import is_voiced
from service.detection.rises import Reason
from service.measure.replay.heard import Conditions
from service.measure.replay.recording import Recording

# Of training speech, where a model does not say.
_USUAL_PEAK_DB = -12
_QUIET_DB = 25
_USUAL_MARGIN_DB = 10
# With less margin than this, more gain cannot be the answer.
_DROWNED_DB = 6
_LEAST_CLIPPED_SECONDS = 0.002
_ROOM_SECONDS = 1.0
_ROOM_PERCENTILE = 35
_WORD_RANGE_DB = 20
_EDGE_RISE_DB = 3
_SPOKEN_RISE_DB = 5
_QUIETEST_POWER = 1e-9
# Counts of frames.
_SMOOTHING = 5
_LONGEST_PAUSE = 10
_SHORTEST_WORD = 7
_FLOOR_STRIDE = 50
_FLOOR_REACH = 100


@dataclass(frozen=True)
class Word:
    start: float
    stop: float
    peak_db: float
    """Before any gain."""
    margin_db: float | None
    """Of its active level over the sound around it. None where there is none around it."""


def below_usual_db(word: Word, conditions: Conditions) -> float:
    """How far its peak, after the gain, lies below that of the model's training speech."""
    usual = conditions.model.speech_peak_db
    return (_USUAL_PEAK_DB if usual is None else usual) - word.peak_db - conditions.gain_db


class Words:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._survey = recording.survey
        self._found: dict[tuple[int, int], Word] = {}
        self._spoken: list[Word] | None = None
        self._heard = np.ones(len(self._survey.power), bool)
        rate = recording.sound.rate
        for gap in recording.log.gaps:
            self._heard[self._survey.frames(gap.position / rate, (gap.position + gap.length) / rate)] = gap.filled

    def loudest(self, start: float, stop: float, reach: float = 0.0) -> Word:
        """The loudest sound between two times. It may go on for `reach` beyond them."""
        core, limits = self._survey.frames(start, stop), self._survey.frames(start - reach, stop + reach)
        if (key := (core.start, limits.stop)) not in self._found:
            self._found[key] = self._measure(core, limits)
        return self._found[key]

    def spoken(self) -> list[Word]:
        """The stretches that stand out of the room and have a voice's pitch."""
        if self._spoken is None:
            step, sound = self._survey.step, self._recording.sound
            self._spoken = []
            for first, end, loudest in self._sounds():
                if is_voiced(sound.between((loudest - 4) * step, (loudest + 5) * step), sound.rate):
                    word = self.loudest(first * step, end * step)
                    self._spoken.append(Word(first * step, end * step, word.peak_db, word.margin_db))
        return self._spoken

    def faults(self, word: Word, conditions: Conditions) -> list[Reason]:
        """The likeliest to matter first."""
        model, found = conditions.model, self.damage(word.start, word.stop)
        peak, below, margin = word.peak_db + conditions.gain_db, below_usual_db(word, conditions), word.margin_db
        levels = []
        if margin is not None and margin < (model.least_margin_db or _USUAL_MARGIN_DB) - 0.5:
            stood = f"was only {margin:.0f} dB above" if margin >= 0.5 else "did not stand out of"
            needs = f", and this model needs {model.least_margin_db:g} dB over a crowd" if model.least_margin_db else ""
            levels.append(Reason("noise", f"it {stood} the room{needs}"))
        if below > _QUIET_DB:
            than = "usual speech" if model.speech_peak_db is None else "the model's training speech"
            quiet = Reason("too_quiet", f"it was too quiet: {peak:.0f} dBFS, {below:.0f} dB below {than}")
            levels.insert(len(levels) if margin is not None and margin < _DROWNED_DB else 0, quiet)
        return found + levels

    def damage(self, start: float, stop: float) -> list[Reason]:
        """Lost audio counts even a little way off, since it takes the word's edge with it."""
        log, rate = self._recording.log, self._recording.sound.rate
        first, last = start * rate, stop * rate
        near = _LONGEST_PAUSE * self._survey.step * rate
        found = []
        if lost := [
            gap for gap in log.gaps if gap.position <= last + near and gap.position + gap.length >= first - near
        ]:
            amount = f"{1000 * sum(gap.seconds for gap in lost):,.0f} ms at {lost[0].position / rate:.2f} s"
            found.append(Reason("lost_audio", f"audio was lost there: {amount}"))
        since = max(0, bisect.bisect(log.clipped, first, key=lambda one: one.position) - 1)
        clipped = log.clipped[since : bisect.bisect(log.clipped, last, key=lambda one: one.position)]
        seconds = sum(
            one.seconds * max(0, min(last, one.position + one.length) - max(first, one.position)) / max(1, one.length)
            for one in clipped
        )
        if seconds >= _LEAST_CLIPPED_SECONDS:
            found.append(Reason("clipped", f"it was clipped at the source, for {1000 * seconds:.0f} ms in all"))
        return found

    def _measure(self, core: slice, limits: slice) -> Word:
        power, step = self._survey.power, self._survey.step
        span = min(PEAK_FRAMES, core.stop - core.start)
        peaks = averages(power[core], span)
        peak, middle = float(peaks.max()), core.start + int(peaks.argmax()) + span // 2
        room = self._room(middle)
        least = max(peak * 10 ** (-_WORD_RANGE_DB / 10), (room or 0) * 10 ** (_EDGE_RISE_DB / 10))
        loud = np.union1d(limits.start + np.flatnonzero(power[limits] > least), [middle])
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > _LONGEST_PAUSE) + 1)
        run = next(run for run in runs if run[0] <= middle <= run[-1])
        first = max(0, min(int(run[0]) - 1, middle - span // 2))
        end = min(len(power), max(int(run[-1]) + 2, middle + span // 2))
        amplitude = np.abs(self._survey.extremes[first:end].astype(np.float32)).max() / INT16_FULL_SCALE
        margin = None if not room else decibels(peak - room) - PEAK_OVER_ACTIVE_DB - decibels(room)
        return Word(first * step, end * step, decibels(float(amplitude) ** 2), margin)

    def _room(self, middle: int) -> float | None:
        """The quieter part of the second on either side, so that a word next door does not count as the room."""
        reach, sides = round(_ROOM_SECONDS / self._survey.step), []
        for side in (slice(middle - reach - PEAK_FRAMES, middle - PEAK_FRAMES), slice(middle + PEAK_FRAMES, None)):
            side = slice(max(0, side.start), max(0, side.start + reach))
            if len(heard := self._survey.power[side][self._heard[side]]) >= PEAK_FRAMES:
                sides.append(averages(heard, PEAK_FRAMES))
        if not sides:
            return None
        levels = np.sort(np.concatenate(sides))
        return float(levels[len(levels) * _ROOM_PERCENTILE // 100])

    def _sounds(self) -> Iterator[tuple[int, int, int]]:
        """The first frame of each, its end, and its loudest."""
        power = self._survey.power
        level = np.convolve(power, np.full(_SMOOTHING, 1 / _SMOOTHING, np.float32))[_SMOOTHING // 2 :][: len(power)]
        floors = np.full(-(-len(power) // _FLOOR_STRIDE), np.inf, np.float32)
        for index in range(len(floors)):
            around = slice(max(0, index * _FLOOR_STRIDE - _FLOOR_REACH), (index + 1) * _FLOOR_STRIDE + _FLOOR_REACH)
            if len(heard := level[around][self._heard[around]]):
                floors[index] = max(_QUIETEST_POWER, np.partition(heard, len(heard) // 5)[len(heard) // 5])
        rise = level / floors.repeat(_FLOOR_STRIDE)[: len(power)]
        is_loud = np.concatenate([[False], rise > 10 ** (_EDGE_RISE_DB / 10), [False]])
        starts, stops = np.flatnonzero(is_loud[1:] != is_loud[:-1]).reshape(-1, 2).T
        is_pause = starts[1:] - stops[:-1] > _LONGEST_PAUSE
        firsts, ends = np.r_[starts[:1], starts[1:][is_pause]], np.r_[stops[:-1][is_pause], stops[-1:]]
        for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
            if end - first >= _SHORTEST_WORD and rise[first:end].max() > 10 ** (_SPOKEN_RISE_DB / 10):
                yield first, end, first + int(level[first:end].argmax())
