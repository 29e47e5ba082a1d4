"""Reading a saved run's side file."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from frontend_dsp import KwscopeError
from service.detection.detector import Detection
from service.measure.replay import run_format
from service.measure.replay.heard import NOTHING_HEARD, Conditions, Gathering, Heard
from service.measure.replay.pieces import Pieces
from service.measure.replay.run_format import Clipped, Ended, Fired, Header, Lost, Scored, Tuned, Written
from service.measure.replay.sound import Sound

_LONGEST_LINE = 64_000_000
_RECORD: TypeAdapter[run_format.Record] = TypeAdapter(run_format.Record)
# A killed recorder may have written a page's audio, and not yet its records.
_UNRECORDED_SECONDS = 1.0


class NotThisAudio(KwscopeError):
    """The side file cannot be used, but the audio can."""


class _Version(BaseModel):
    type: str
    format_version: int


@dataclass
class RunLog:
    """Positions count from the start of the audio."""

    tunings: list[Tuned] = field(default_factory=list)
    gaps: list[Lost] = field(default_factory=list)
    clipped: list[Clipped] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    engines: dict[str, Heard] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_run_log(side: Path | Pieces, sound: Sound | None, name: str) -> RunLog:
    """As far as it is whole. `sound` is None for audio that is no longer as kwscope wrote it."""
    with side.open("rb") as file:
        header = _header(file, name)
        if sound is None or sound.rate != header.rate:
            raise NotThisAudio(f"the audio has been saved again since {name} was written")
        reader = _Reader(header, sound, name)
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 2):
            try:
                if line.strip() and not reader.take(_RECORD.validate_json(line)):
                    break
            except ValueError as error:
                if _is_of_a_later_release(error):
                    continue
                if line.endswith(b"\n"):  # Otherwise it is the last, cut off by a crash.
                    reader.log.warnings.append(f"{name} is damaged at line {number}, and was read up to there")
                break
    return reader.finish()


def _header(file: BinaryIO, name: str) -> Header:
    line = next((line for line in iter(lambda: file.readline(4096), b"") if line.strip()), b"")
    line = line.removeprefix("\N{BOM}".encode())
    try:
        stated = _Version.model_validate_json(line)
        if stated.type == Header.model_fields["type"].default and stated.format_version > run_format.FORMAT_VERSION:
            raise KwscopeError(f"{name} (version {stated.format_version}) is a newer kwscope's; upgrade kwscope")
        return Header.model_validate_json(line)
    except ValidationError:
        raise NotThisAudio(f"{name} is damaged, or is no run's side file") from None


def _is_of_a_later_release(error: ValueError) -> bool:
    """A kind of record that this release can do without."""
    return isinstance(error, ValidationError) and error.errors()[0]["type"] == "union_tag_invalid"


class _Reader:
    def __init__(self, header: Header, sound: Sound, name: str) -> None:
        self.log = RunLog()
        self._origin = header.origin
        self._sound = sound
        self._name = name
        self._conditions: dict[int, Conditions] = {}
        self._engines: defaultdict[str, Gathering] = defaultdict(Gathering)
        self._page: list[run_format.Record] = []
        self._length = 0

    def take(self, record: run_format.Record) -> bool:
        """False once the audio has run out. A page's records count only when its audio has been checked."""
        if not isinstance(record, Written):
            self._page.append(record)
            return True
        start = record.position - self._origin
        if start + record.length > self._sound.length:
            return False
        if start != self._length or zlib.crc32(self._sound.raw(start, start + record.length)) != record.crc32:
            raise NotThisAudio(f"the audio has been edited since {self._name} was written")
        for waiting in self._page:
            self._add(waiting)
        self._page, self._length = [], start + record.length
        return True

    def finish(self) -> RunLog:
        log, rate = self.log, self._sound.rate
        if not (self._length and log.tunings):
            raise NotThisAudio(f"{self._name} holds no scores of this audio")
        if self._sound.seconds - self._length / rate > _UNRECORDED_SECONDS:
            log.warnings.append(f"{self._name} ends at {self._length / rate:.1f} s; the audio after that has no scores")
        log.tunings.sort(key=lambda tuned: tuned.position)
        ends = [end / rate for end in log.ends]
        engines = sorted(self._engines, key=lambda engine: engine != "host")
        log.engines = {engine: self._engines[engine].heard(ends).without_cut_off_word() for engine in engines}
        if not log.engines:
            log.warnings.append("no engine gave a result for this audio while it ran; choose a model to decide it")
            log.engines = {"host": NOTHING_HEARD}
        return log

    def _add(self, record: run_format.Record) -> None:
        log, rate = self.log, self._sound.rate
        if isinstance(record, Scored):
            self._add_scores(record)
            return
        record = record.model_copy(update={"position": max(0, record.position - self._origin)})
        if isinstance(record, Tuned):
            self._conditions[record.id] = Conditions(record.model, record.detector, record.gain_db)
            log.tunings.append(record)
        elif isinstance(record, Fired):
            self._engines[record.engine].detections.append(
                Detection(record.label, record.score, record.position / rate)
            )
        elif isinstance(record, Lost):
            log.gaps.append(record)
        elif isinstance(record, Clipped):
            log.clipped.append(record)
        elif isinstance(record, Ended):
            log.ends.append(record.position)

    def _add_scores(self, record: Scored) -> None:
        # The last minutes may begin with late scores of what came before them.
        if (conditions := self._conditions.get(record.tuning)) and record.ends and record.ends[0] >= self._origin:
            labels = record.labels or conditions.model.labels
            scores = np.frombuffer(record.values, "<f4").reshape(len(record.ends), len(labels))
            ends = [end - self._origin for end in record.ends]
            self._engines[record.engine].add(labels, self._sound.rate, conditions, ends, scores, bool(record.restart))
