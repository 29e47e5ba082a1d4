"""A file of class labels, in the order of the model's outputs."""

import json
import os
import re
import unicodedata
from pathlib import Path

from frontend_dsp.delimited_text import find_separator, split_cells
from frontend_dsp.text_files import read_text
from service.errors import ModelError
from service.models.labels import label_key
from service.models.spec import MAX_LABELS

_MAX_BYTES = 1_000_000
_MAX_LABEL_LENGTH = 200
_HEADINGS = {"label", "labels", "class", "classes", "name", "keyword", "keywords", "word", "words", "index", "id"}
_NUMBER_FIRST = re.compile(r"\"?(?P<index>\d+)\"?\s*[\s,;:=.)]\s*(?P<label>.+)")
_NUMBER_LAST = re.compile(r"(?P<label>.+?)\s*[\s,;:=]\s*\"?(?P<index>\d+)\"?")
_SEPARATORS = ",;\t"


def read_labels(path: Path, n_outputs: int) -> tuple[str, ...]:
    """A label a line. Numbered lines, a heading, one row with separators and a JSON list are understood too.

    In place of a file, `path` may be the labels themselves, with commas between them.
    """
    is_bare_name = path.name == str(path) and not path.suffix and not os.path.lexists(path)
    if is_bare_name and ("," in path.name or n_outputs == 1):
        return checked_labels(path.name.split(","), n_outputs, Path("--labels"))
    text = read_text(path, limit=_MAX_BYTES, what="label file")
    try:
        labels = _from_json(text) or _from_lines(text, n_outputs)
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from None
    return checked_labels(labels, n_outputs, path)


def checked_labels(labels: list[str], n_outputs: int, path: Path) -> tuple[str, ...]:
    """`path` is where they came from."""
    labels = [unicodedata.normalize("NFC", label.strip()) for label in labels]
    try:
        _check(labels, n_outputs)
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from None
    return tuple(labels)


def _from_json(text: str) -> list[str] | None:
    try:
        labels = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return labels if isinstance(labels, list) and all(isinstance(label, str) for label in labels) else None


def _from_lines(text: str, n_outputs: int) -> list[str]:
    lines = [line.strip().strip(_SEPARATORS).strip() for line in text.replace("\u200b", "").split("\n")]
    lines = [line.lstrip("\ufeff") for line in lines if line and not line.startswith(("# ", "sep="))]
    if (
        len(lines) == n_outputs + 1
        and {_unquoted(cell) for cell in re.split(r"[,;\s]+", lines[0].lower())} <= _HEADINGS
    ):
        heading, *lines = lines
        if re.search(r"\b(index|id)\b", heading.lower()) and all(_unquoted(line).isdigit() for line in lines):
            raise ValueError("it numbers the outputs but names none; add a label to each line")
    if len(lines) == 1 < n_outputs:
        separator = find_separator(lines, any, among=_SEPARATORS + " ")
        return [_unquoted(cell) for cell in split_cells(lines[0], separator)]
    return [_unquoted(label) for label in _in_numbered_order(lines)]


def _in_numbered_order(lines: list[str]) -> list[str]:
    for pattern in (_NUMBER_FIRST, _NUMBER_LAST):
        matches = [match for line in lines if (match := pattern.fullmatch(line))]
        by_index = {int(match["index"]): match["label"] for match in matches}
        # "room 1", "room 2" are names, not a numbering.
        if len(lines) > 1 and len(matches) == len(lines) and len({match["label"] for match in matches}) > 1:
            first = min(by_index)
            if first > 1 or sorted(by_index) != list(range(first, first + len(lines))):
                raise ValueError("its lines are numbered, but not 0, 1, 2, ... once each; mend or remove the numbers")
            return [by_index[index] for index in sorted(by_index)]
    return lines


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) >= 2 and cell[0] + cell[-1] in ('""', "''", "\u201c\u201d"):
        return cell[1:-1].replace('""', '"')
    return cell


def _check(labels: list[str], n_outputs: int) -> None:
    if len(labels) != n_outputs or len(labels) > MAX_LABELS:
        shown = ", ".join(label[:20] for label in labels[:3]) + (", ..." if len(labels) > 3 else "")
        raise ValueError(
            f"it has {len(labels)} labels ({shown or 'it is empty'}), but the model has {n_outputs} outputs; "
            "write one label a line in the order of the outputs, silence and unknown included, and nothing else"
        )
    seen = set()
    for label in labels:
        if not label or len(label) > _MAX_LABEL_LENGTH or re.search(r"[\x00-\x1f\ud800-\udfff\ufffd]", label):
            raise ValueError(
                f"{label[:40]!r} is not a label: it must be one column of 1 to {_MAX_LABEL_LENGTH} letters"
            )
        if label_key(label) in seen:
            raise ValueError(f'"{label}" is there twice; give each output its own label')
        seen.add(label_key(label))
    if len(labels) > 1 and any(all(mark in label for label in labels) for mark in ",;"):
        raise ValueError("it has several columns; keep only the labels, one a line")
