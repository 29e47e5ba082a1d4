"""The files that describe a dataset's clips: `metadata.csv`, Edge Impulse's `info.labels`, and the list files."""

import contextlib
import csv
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath

from frontend_dsp.delimited_text import find_separator, split_cells
from frontend_dsp.text_files import decode_text
from service.errors import DatasetError
from service.samples.archive import File, Readers
from service.samples.names import name_key
from service.samples.sample import Sample

METADATA = "metadata.csv"
EDGE_IMPULSE_LABELS = "info.labels"
FORMAT_VERSION = 1
Facts = dict[str, str]
"""By the column names of `metadata.csv`; `refusal` says why the file cannot be imported."""
Entry = tuple[str, Sample, str]
"""A file's name in an export, its sample and its split."""

_LISTS = {"validation_list.txt": "validation", "testing_list.txt": "testing"}
_COLUMNS = (
    *("path", "label", "speaker", "split", "seconds", "flags", "labelled_by"),
    *("source", "device", "firmware", "gain_db", "recorded", "format_version"),
)
# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+@\t\r-]")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20


def as_text_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def facts_of(sample: Sample, split: str) -> Facts:
    texts = {
        name: getattr(sample, name) for name in ("label", "speaker", "labelled_by", "source", "device", "firmware")
    }
    return texts | {
        "split": split,
        "seconds": f"{sample.seconds:.3f}",
        "flags": " ".join(sample.flags),
        "gain_db": f"{sample.gain_db:g}",
        "recorded": datetime.fromtimestamp(max(0, sample.recorded), UTC).isoformat(timespec="seconds"),
    }


def metadata_file(entries: Sequence[Entry]) -> File:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for path, sample, split in entries:
        row = facts_of(sample, split) | {"path": path, "format_version": str(FORMAT_VERSION)}
        writer.writerow({k: cell if k == "gain_db" else as_text_cell(cell) for k, cell in row.items()})
    return METADATA, text.getvalue().encode()


def list_files(splits: Sequence[tuple[str, str]]) -> list[File]:
    """From each clip's path and split."""
    return [
        (name, "".join(sorted(f"{path}\n" for path, split in splits if split == listed)).encode())
        for name, listed in _LISTS.items()
    ]


def read_manifests(readers: Readers) -> dict[str, Facts]:
    """What is said of each file, under its `path_key`. The stricter format's word wins."""
    facts: defaultdict[str, Facts] = defaultdict(dict)
    for name in (METADATA, *_LISTS, EDGE_IMPULSE_LABELS):
        for path in (path for path in readers if path.name.lower() == name):
            text = decode_text(readers[path](), f"the file {path}")
            if name in _LISTS:
                found = ((line.strip(), {"split": _LISTS[name]}) for line in text.splitlines() if line.strip())
            else:
                found = (row for row in (_metadata_rows if name == METADATA else _edge_impulse_rows)(text, path))
            for file, said in found:
                facts[path_key(path.parent / file.replace("\\", "/"))] |= said
    return facts


def has_list_files(readers: Readers) -> bool:
    return any(path.name.lower() in _LISTS and read().strip() for path, read in readers.items())


def path_key(path: PurePosixPath) -> str:
    return name_key(str(path))


def number_in_cell(cell: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
            return number
    return 0.0


def time_in_cell(cell: str) -> float | None:
    try:
        return datetime.fromisoformat(cell).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _metadata_rows(text: str, path: PurePosixPath) -> Iterator[tuple[str, Facts]]:
    """Another program's file of that name has no `path` column, and says nothing."""
    lines = text.split("\n")
    top = lines[:_HEADER_WITHIN_LINES]
    separator = find_separator(top, lambda cells: "path" in _column_names(cells), among=_SEPARATORS)
    for number, line in enumerate(top):
        header = _column_names(split_cells(line, separator))
        if "path" in header and len(header) > 1:
            try:
                rows = list(
                    csv.reader(io.StringIO("\n".join(lines[number + 1 :])), delimiter=separator, skipinitialspace=True)
                )
            except csv.Error as error:
                raise DatasetError(f"{path} is not readable CSV ({error}); save it again, or remove it") from None
            for row in rows:
                cells = {name: cell.strip() for name, cell in zip(header, row, strict=False) if name in _COLUMNS}
                cells = {
                    k: cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
                    for k, cell in cells.items()
                    if cell
                }
                if number_in_cell(cells.get("format_version", "")) > FORMAT_VERSION:
                    raise DatasetError(f"{path} is of a later format version; upgrade kwscope, or remove that file")
                # Folders and names give the labels; a stale table must not undo a move by hand.
                if "path" in cells:
                    yield cells["path"], {name: cell for name, cell in cells.items() if name != "label"}
            return


def _column_names(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[ -]", "_", cell.strip("\"' ").lower()) for cell in cells]


def _edge_impulse_rows(text: str, path: PurePosixPath) -> Iterator[tuple[str, Facts]]:
    try:
        for entry in json.loads(text)["files"]:
            said = {k: v for k, v in (entry.get("metadata") or {}).items() if k in _COLUMNS and isinstance(v, str)}
            label = entry.get("label") or {}
            if label.get("type") == "multi-label":
                said["refusal"] = "it has several labels; cut it on the Collect page, or in Edge Impulse"
            # Edge Impulse has no validation set of its own, so an export's metadata names that one.
            if not (said.get("split") == "validation" and entry.get("category") == "training"):
                said["split"] = str(entry.get("category"))
            said["label"] = str(label["label"]) if label.get("type") == "label" and label["label"] is not None else ""
            yield str(entry["path"]), said
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DatasetError(f"{path} is not an Edge Impulse label file ({error!r:.80}); mend or remove it") from None
