"""Label files: when each word of a long recording was said. Audacity's export, or a table with or without a header."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from frontend_dsp.delimited_text import find_separator, split_cells
from frontend_dsp.text_files import decode_text, read_bytes
from service.errors import DatasetError
from service.measure.catches import Spoken

_MAX_BYTES = 5_000_000
# A mark without a length may be anywhere on its word.
_POINT_REACH_SECONDS = 0.5
_FORM = "each line needs a start and an end in seconds and a word, such as 1.5,2.1,yes"
_TIME = re.compile(r"\+?(?:(?:(\d{1,4}):)?(\d{1,4}):)?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?) ?(s|ms)?", re.I)
# Audacity's line for a mark's frequency range, or a comment; but not a spreadsheet's #DIV/0! or #N/A.
_NOT_A_MARK = re.compile(r"\\|#(?![A-Z/0]+[!?]?$)")
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?:[ ']|,(?=\d{3}\.)|\.(?=\d{3},))(?=\d{3}\b)")
_COLUMN_NAMES = {
    "start": {"start", "begin", "onset", "from", "time", "tmin"},
    "end": {"end", "stop", "offset", "to", "tmax"},
    "duration": {"duration", "length", "dur"},
    "label": {"label", "word", "keyword", "text", "name", "class"},
}
_UNITS: dict[str, float | None] = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    **dict.fromkeys(["mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["sample", "samples"], None),
}


@dataclass(frozen=True)
class _Columns:
    label: int
    start: int
    end: int | None = None
    duration: int | None = None
    units: Mapping[int, float | None] = field(default_factory=dict)
    """Seconds in each column's unit, where the header names one. None stands for samples."""


def read_marks(path: Path, rate: int = 16000) -> list[Spoken]:
    """`rate` is the recording's, for columns that count samples."""
    return parse_marks(read_bytes(path, limit=_MAX_BYTES, what="label file"), str(path), rate)


def parse_marks(data: bytes, name: str, rate: int) -> list[Spoken]:
    if len(data) > _MAX_BYTES:
        raise DatasetError(f"{name} is over the limit of {_MAX_BYTES // 10**6} MB; is it the right file?")
    lines = decode_text(data, name).split("\n")
    separator = find_separator(lines, _is_mark)
    header: _Columns | None = None
    marks: list[Spoken] = []
    for number, line in enumerate(lines, 1):
        cells = split_cells(line, separator)
        if not any(cells) or _NOT_A_MARK.match(cells[0]):
            continue
        times = [index for index, cell in enumerate(cells) if _seconds(cell) is not None]
        if not times and (named := _header(cells)):
            header = named
        elif times or (marks and sum(map(bool, cells)) > 1):
            try:
                marks.append(_mark(cells, header or _by_position(cells, times), rate))
            except ValueError as error:
                raise DatasetError(f'{name}, line {number}, "{line.strip()[:60]}": {error}') from None
    if not marks:
        raise DatasetError(f"{name} holds no marks; {_FORM}")
    return sorted(marks, key=lambda mark: mark.start)


def as_audacity_labels(marks: Sequence[Spoken]) -> str:
    return "".join(f"{mark.start:.6f}\t{mark.end:.6f}\t{' '.join(mark.label.split())}\n" for mark in marks)


def check_within(marks: Sequence[Spoken], name: str, recording: str, seconds: float) -> None:
    if (last := max((mark.start for mark in marks), default=0)) > seconds:
        raise DatasetError(
            f"{name} has a mark at {last:g} s, but {recording} ends at {seconds:.1f} s; "
            "give times in seconds, for this recording"
        )


def _seconds(cell: str) -> float | None:
    if len(cell) > 40 or not (match := _TIME.fullmatch(_THOUSANDS_MARK.sub("", unicodedata.normalize("NFKC", cell)))):
        return None
    hours, minutes, seconds, unit = match.groups("")
    scale = 0.001 if unit.lower() == "ms" else 1
    return 3600 * int(hours or 0) + 60 * int(minutes or 0) + float(seconds.replace(",", ".")) * scale


def _is_mark(cells: Sequence[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(_seconds(cell) is not None for cell in cells)


def _header(cells: Sequence[str]) -> _Columns | None:
    found: dict[str, int] = {}
    units: dict[int, float | None] = {}
    for index, cell in enumerate(cells):
        # A bare "min" is as likely a minimum.
        spelt = re.sub(r"(?<=[(\[])min\b", "minutes", re.sub("[\u00b5\u03bc]", "u", cell))
        words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelt).lower()))
        role = next((role for role in ("end", "duration", "start", "label") if words & _COLUMN_NAMES[role]), None)
        if role:
            found.setdefault(role, index)
            if named := [unit for name, unit in _UNITS.items() if name in words]:
                units[index] = named[0]
    if not {"start", "label"} <= found.keys():
        return None
    # Start and end are one kind of number, so one may name the unit of both. A duration's unit is its own.
    for role, model in (("end", "start"), ("start", "end"), ("duration", "start")):
        if role in found and found.get(model, -1) in units:
            units.setdefault(found[role], units[found[model]])
    return _Columns(found["label"], found["start"], found.get("end"), found.get("duration"), units)


def _by_position(cells: Sequence[str], times: Sequence[int]) -> _Columns:
    words = [index for index, cell in enumerate(cells) if cell and index not in times]
    if len(times) == 3 and not words:  # A word may be a digit.
        return _Columns(times[2], times[0], times[1])
    lacks_start = len(times) == 1 and times[0] > 0 and not cells[times[0] - 1]
    if len(words) != 1 or len(times) not in (1, 2) or lacks_start:
        raise ValueError(f"{_FORM}; with other columns, add a header that names start, end and label")
    return _Columns(words[0], times[0], times[1] if len(times) == 2 else None)


def _mark(cells: Sequence[str], columns: _Columns, rate: int) -> Spoken:
    def cell(index: int | None) -> str:
        return cells[index] if index is not None and index < len(cells) else ""

    def time(index: int) -> float:
        if (seconds := _seconds(cell(index))) is None:
            raise ValueError(f'"{cell(index)[:20]}" is not a time; {_FORM}')
        has_own_unit = cell(index).lower().endswith("s") or ":" in cell(index)
        return seconds if has_own_unit else seconds * (columns.units.get(index, 1) or 1 / rate)

    start = end = time(columns.start)
    if columns.end is not None and cell(columns.end):
        end = time(columns.end)
    elif columns.duration is not None and cell(columns.duration):
        end = start + time(columns.duration)
    if not cell(columns.label):
        raise ValueError(f"it has no word; {_FORM}")
    if end < start:
        raise ValueError("it ends before it starts; if the second number is a length, name it duration in a header")
    reach = _POINT_REACH_SECONDS if end == start else 0
    return Spoken(cell(columns.label), max(0, start - reach), end + reach, end)
