"""Labels and scores from the lines that keyword demos print."""

import dataclasses
import math
import re
from typing import Protocol

import numpy as np

from mcu_bridge.host.events import Verdict, softmax
from mcu_bridge.stock.kinds import StockFirmware

ARM_LABELS = ("silence", "unknown", "yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
"""The order of the scores in both GAP applications, which print them without names."""
MOST_CLASSES = 1000
_NUMBER = r"[-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"
_LABEL = r"[^\s(:][^(:]{0,63}?"
_Q15 = 32768
_BARE_WORD = "|".join(ARM_LABELS)
# No digits: drivers say "Detected:" of chips and addresses.
_ZEPHYR = re.compile(r"\s*Detected: ([^\W\d]{1,40}(?:[ '-][^\W\d]{1,40}){0,2})\s*")


def could_be_chatter(line: str) -> bool:
    """Whether it has a result's form, but one that any other firmware might print with another meaning."""
    return line.strip() in ARM_LABELS or bool(_ZEPHYR.fullmatch(line))


class ResultParser(Protocol):
    def push(self, line: str) -> list[Verdict]: ...

    def flush(self) -> list[Verdict]:
        """The firmware has paused: give up waiting for the rest of a result."""


class MicroSpeech:
    """TensorFlow's example announces each word once. Espressif's and Zephyr's ports print each inference's winner."""

    _HEARD = re.compile(rf"\bHeard ({_LABEL}) \((\d{{1,3}}(\.\d{{1,12}})?)\) @(\d{{1,12}})ms")
    _ESPRESSIF = re.compile(rf"\bDetected +({_LABEL}), score: ([01]\.\d{{1,12}})")

    def push(self, line: str) -> list[Verdict]:
        if match := self._HEARD.search(line):
            score = float(match[2])
            is_share = bool(match[3]) and score <= 1
            score = score if is_share else min(1.0, score / 255)
            return [Verdict(match[1], score, time=int(match[4]) / 1000, is_event=True)]
        if match := self._ESPRESSIF.search(line):
            return [Verdict(match[1], min(1.0, float(match[2])))]
        return [Verdict(match[1])] if (match := _ZEPHYR.fullmatch(line)) else []

    def flush(self) -> list[Verdict]:
        return []


class _NumberedScores:
    """A line for each class, by its index, and then perhaps a line that names the winner."""

    SCORE: re.Pattern[str]
    WINNER: re.Pattern[str]

    def __init__(self) -> None:
        self._values: list[float] = []
        self._names_winners = False

    def push(self, line: str) -> list[Verdict]:
        if match := self.SCORE.search(line):
            index, value = int(match[1]), float(match[2])
            verdicts = self._end_block() if index == 0 else []
            is_next = index == len(self._values) < MOST_CLASSES and math.isfinite(value)
            self._values = [*self._values, value] if is_next else []
            return verdicts
        if match := self.WINNER.search(line):
            self._names_winners = True
            return [self._with_winner(self._take_scores(), match)]
        return self.flush()

    def flush(self) -> list[Verdict]:
        return [] if self._names_winners else self._end_block()

    def _end_block(self) -> list[Verdict]:
        verdict = self._take_scores()
        return [verdict] if verdict.scores and not self._names_winners else []

    def _take_scores(self) -> Verdict:
        values, self._values = self._values, []
        if len(values) < 2:
            return Verdict()
        return Verdict(labels=ARM_LABELS if len(values) == len(ARM_LABELS) else (), scores=self._as_shares(values))

    def _as_shares(self, values: list[float]) -> tuple[float, ...]:
        raise NotImplementedError

    def _with_winner(self, scores: Verdict, match: re.Match[str]) -> Verdict:
        raise NotImplementedError


class Gap9(_NumberedScores):
    """Revisions of ETH's application print scores before or after softmax, and the winner in a sentence or alone."""

    SCORE = re.compile(rf"\bd\[(\d{{1,4}})\] = ({_NUMBER})\s*$")
    WINNER = re.compile(rf"The uttered keyword was: ({_LABEL})(?: \((\d{{1,4}})\)|\.\s*$)|^({_BARE_WORD})\s*$")

    def _as_shares(self, values: list[float]) -> tuple[float, ...]:
        if min(values) >= 0 and max(values) <= 1 and abs(sum(values) - 1) < 0.05:
            return tuple(values)
        return tuple(softmax(np.clip(values, -1e30, 1e30).astype(np.float32)).tolist())

    def _with_winner(self, scores: Verdict, match: re.Match[str]) -> Verdict:
        label, best = match[1] or match[3], max(scores.scores, default=None)
        if best is None or (match[2] and scores.scores[int(match[2]) :][:1] != (best,)):
            return Verdict(label)
        # A build with other words keeps its scores, but not the usual names for them.
        is_usual = bool(scores.labels) and (label, best) in zip(scores.labels, scores.scores, strict=True)
        return Verdict(label, best, scores.labels if is_usual else (), scores.scores)


class GreenWaves(_NumberedScores):
    """It names only confident keywords, so its scores are passed on whether a winner follows or not."""

    SCORE = re.compile(r"^\s*class (\d{1,4}): (-?\d{1,6})\s*$")
    WINNER = re.compile(rf"Recognized:\s+({_LABEL})\s+with confidence: (\d{{1,6}})")

    def _as_shares(self, values: list[float]) -> tuple[float, ...]:
        return tuple(min(1.0, max(0.0, value / _Q15)) for value in values)

    def _with_winner(self, scores: Verdict, match: re.Match[str]) -> Verdict:
        self._names_winners = False
        return dataclasses.replace(scores, label=match[1], score=min(1.0, int(match[2]) / _Q15))


class EdgeImpulse:
    """A heading, then an indented line for each class. Nothing marks the end of the block."""

    _HEADING = re.compile(r"Predictions \(DSP|^\s*Predictions:\s*$|#Classification (?:predictions|results):")
    _TIMING = re.compile(rf"(?:Classification:|inference) ({_NUMBER}) (ms|us)")
    _CLASS_COUNT = re.compile(r"No\. of classes: (\d{1,4})")
    _CLASS = re.compile(rf"\s+(\S.{{0,63}}?):\s+({_NUMBER})\s*")
    _NOT_CLASSES = ("anomaly score", "anomaly prediction")

    def __init__(self) -> None:
        self._block: dict[str, float] | None = None
        self._earlier: list[tuple[str, ...]] = []
        self._class_count: int | None = None
        self._inference_ms: float | None = None

    def push(self, line: str) -> list[Verdict]:
        match = self._CLASS.fullmatch(line) if self._block is not None and len(line) < 200 else None
        if (
            match
            and self._block is not None
            and 0 <= float(match[2]) <= 1
            and match[1].lower() not in self._NOT_CLASSES
        ):
            self._block[match[1]] = float(match[2])
            is_whole = (
                len(self._block) in (self._class_count, MOST_CLASSES) or self._earlier == [tuple(self._block)] * 2
            )
            return self.flush() if is_whole else []
        verdicts = self.flush()
        if count := self._CLASS_COUNT.search(line):
            self._class_count = int(count[1])
        if (timing := self._TIMING.search(line)) and math.isfinite(float(timing[1])):
            self._inference_ms = float(timing[1]) / (1000 if timing[2] == "us" else 1)
        self._block = {} if self._HEADING.search(line) else None
        return verdicts

    def flush(self) -> list[Verdict]:
        if not (block := self._block):
            return []
        self._block, self._earlier = None, [*self._earlier[-1:], tuple(block)]
        return [Verdict(labels=tuple(block), scores=tuple(block.values()), inference_ms=self._inference_ms)]


PARSERS: dict[StockFirmware, type[ResultParser]] = {
    StockFirmware.GAP9: Gap9,
    StockFirmware.GREENWAVES: GreenWaves,
    StockFirmware.MICRO_SPEECH: MicroSpeech,
    StockFirmware.EDGE_IMPULSE: EdgeImpulse,
}
