"""The files that describe a dataset's clips: `metadata.csv`, Edge Impulse's `info.labels`, and the list files."""

import contextlib
import csv
import io
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from frontend_dsp.delimited_text import find_separator, split_cells
from frontend_dsp.text_files import decode_text
from service.audio.split_lists import entries_of
from service.errors import DatasetError
from service.samples import edge_impulse
from service.samples.archive import File, Readers
from service.samples.names import name_key
from service.samples.sample import Sample

METADATA = "metadata.csv"
EDGE_IMPULSE_LABELS = "info.labels"
FORMAT_VERSION = 1
Facts = dict[str, str]
"""By the column names of `metadata.csv`.

Its label is `table_label`, and `label` is one that overrules the file's place. `refusal` says why there can be none.
`unlisted_split` is the split of a file of which nothing else names one.
"""
Entry = tuple[str, Sample, str]
"""A file's name in an export, its sample and its split."""

LISTS = {"validation_list.txt": "validation", "testing_list.txt": "testing"}
_COLUMNS = (
    *("path", "label", "speaker", "split", "seconds", "flags", "labelled_by"),
    *("source", "device", "firmware", "gain_db", "recorded", "format_version"),
    *("heard", "heard_score", "board_features", "id", "digest"),
)
_TABLE_ONLY = ("path", "board_features")
# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+@\t\r-]")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_TIME, _LAST_TIME = ((datetime(*day, tzinfo=UTC) - _EPOCH).total_seconds() for day in ((1, 1, 2), (9999, 12, 31)))


def as_text_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def facts_of(sample: Sample, split: str) -> Facts:
    names = ("label", "speaker", "labelled_by", "source", "device", "firmware", "heard", "digest")
    # With a NUL in it, the table would not be read as text.
    texts = {name: (getattr(sample, name) or "").replace("\0", "\N{REPLACEMENT CHARACTER}") for name in names}
    return texts | {
        "split": split,
        "seconds": f"{sample.seconds:.3f}",
        "flags": " ".join(sample.flags),
        "gain_db": str(float(sample.gain_db)).removesuffix(".0"),
        "recorded": time_cell(sample.recorded),
        "heard_score": "" if sample.heard_score is None else str(sample.heard_score),
        "id": str(sample.id),
        "format_version": str(FORMAT_VERSION),
    }


def time_cell(time: float) -> str:
    """`fromtimestamp` stops at the year 3001 on Windows, and a file's time may be anything."""
    return (_EPOCH + timedelta(seconds=min(max(_FIRST_TIME, time), _LAST_TIME))).isoformat()


def is_exported(said: Facts) -> bool:
    """Whether kwscope wrote what is said."""
    return "format_version" in said


def metadata_file(entries: Sequence[Entry], feature_holders: Mapping[str, str]) -> File:
    """`feature_holders` gives, by a clip's path, the file that has the board's features of it."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for path, sample, split in entries:
        row = facts_of(sample, split) | {"path": path, "board_features": feature_holders.get(path, "")}
        writer.writerow({k: cell if k == "gain_db" else as_text_cell(cell) for k, cell in row.items()})
    return METADATA, text.getvalue().encode()


def list_files(splits: Sequence[tuple[str, str]]) -> list[File]:
    """From each clip's path and split."""
    return [
        (name, "".join(sorted(f"{path}\n" for path, split in splits if split == listed)).encode())
        for name, listed in LISTS.items()
    ]


def read_manifests(readers: Readers) -> dict[str, Facts]:
    """What the tables say of each file, under its `path_key`. The stricter format's word wins."""
    facts: defaultdict[str, Facts] = defaultdict(dict)
    for name, rows in ((METADATA, _metadata_rows), (EDGE_IMPULSE_LABELS, _edge_impulse_rows)):
        for path in (path for path in readers if path.name.lower() == name):
            for file, said in rows(decode_text(readers[path](), f"the file {path}"), path):
                if "board_features" in said:
                    said["board_features"] = str(path.parent / said["board_features"])
                facts[path_key(path.parent / file.replace("\\", "/"))] |= said
    return facts


def list_entries(readers: Readers) -> Iterator[tuple[str, str, str]]:
    """Each list's folder, an entry and its split, one at a time."""
    for name, split in LISTS.items():
        for path in (path for path in readers if path.name.lower() == name):
            folder = str(path.parent)
            for entry in entries_of(io.BytesIO(readers[path]()), path):
                yield folder, entry, split


def path_key(path: PurePosixPath | str) -> str:
    return name_key(posixpath.normpath(path))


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
                if "path" in cells:
                    yield cells["path"], {"table_label" if k == "label" else k: cell for k, cell in cells.items()}
            return


def _column_names(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[ -]", "_", cell.strip("\"' ").lower()) for cell in cells]


def _edge_impulse_rows(text: str, path: PurePosixPath) -> Iterator[tuple[str, Facts]]:
    try:
        for entry in edge_impulse.label_entries(text):
            metadata = (entry.get("metadata") or {}).items()
            said = {k: v for k, v in metadata if k in _COLUMNS and k not in _TABLE_ONLY and isinstance(v, str)}
            said = {"table_label" if k == "label" else k: v for k, v in said.items()}
            labels = edge_impulse.labels_of(entry)
            if len(labels) != 1 and (entry.get("label") or {}).get("type") == "multi-label":
                said["refusal"] = "it has several labels; cut it on the Collect page, or in Edge Impulse"
            # An export puts validation clips in the training category, and its metadata names them.
            if not (said.get("split") == "validation" and entry.get("category") == "training"):
                said["split"] = str(entry.get("category"))
            said["label"] = min(labels, default="")
            yield str(entry["path"]), said
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DatasetError(f"{path} is not an Edge Impulse label file ({error!r:.80}); mend or remove it") from None
