"""What one key of a config may hold. The same description checks values and writes the JSON Schema."""

import difflib
import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Kind = Literal["integer", "number", "boolean", "choice", "text", "list", "matrix"]
Matrix = tuple[tuple[float, ...], ...]

MAX_TABLE_ENTRIES = 2_000_000
MAX_TABLE_VALUE = 1e6
MAX_LIST_ENTRIES = 2048


@dataclass(frozen=True)
class Key:
    stage: str
    meaning: str
    kind: Kind
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str | bool | int, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    nullable: bool = False
    since: int = 1
    """The config_version that brought the key."""
    choices_since: Mapping[str, int] = field(default_factory=dict)
    """The same for the choices that came after it."""

    def parse(self, value: Any) -> Any:
        """Return `value` in its plain form; raise ValueError, saying what is allowed, if it has none."""
        if self.nullable and (value is None or _word(value) in ("null", "")):
            return None
        if self.kind == "choice":
            return self._choose(value, self.choices)
        if self.kind == "boolean":
            return self._choose(value, (True, False))
        if self.kind == "matrix":
            return _matrix(value)
        if self.kind == "list":
            return self._numbers(value)
        if self.kind == "text":
            if not isinstance(value, str):
                raise ValueError("it must be text in quotes")
            return value
        return self._number(value)

    def schema(self) -> dict[str, Any]:
        """JSON Schema for the plain ways to write the value; `parse` also forgives quotes and letter case."""
        if self.kind == "choice":
            spellings = [*self.choices, *self.synonyms]
            return {"description": self.meaning, "enum": spellings + [None] * ("none" in spellings)}
        json_type = {"text": "string", "matrix": "array"}.get(self.kind, self.kind)
        schema: dict[str, Any] = {"description": self.meaning, "type": json_type}
        if self.nullable:
            schema["type"] = [json_type, "null"]
        if self.kind in ("integer", "number"):
            schema |= {"minimum": self.low, "maximum": self.high}
        if self.kind == "list":
            number = {"type": "number", "minimum": self.low, "maximum": self.high}
            schema |= {**number, "type": ["array", "number", "null"], "minItems": 1, "items": number}
        if self.kind == "matrix":
            schema |= {"minItems": 1, "items": {"type": "array", "minItems": 1, "items": {"type": "number"}}}
        return schema

    def _choose(self, value: Any, choices: tuple[str | bool | int, ...]) -> str | bool | int:
        word = _word(value)
        word = self.synonyms.get(word, word)
        if self.kind == "boolean":
            word = {"1": "true", "0": "false"}.get(word, word)
        by_word = {_word(choice): choice for choice in choices}
        if word in by_word:
            return by_word[word]
        near = difflib.get_close_matches(word, by_word, n=1)
        hint = f' (did you mean "{near[0]}"?)' if near else ""
        raise ValueError(f"it must be one of {', '.join(by_word)}{hint}")

    def _numbers(self, value: Any) -> tuple[float, ...]:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        items = value if isinstance(value, list | tuple) else [value]
        try:
            if 0 < len(items) <= MAX_LIST_ENTRIES:
                return tuple(map(self._number, items))
        except ValueError:
            pass
        raise ValueError(f"it must be a number from {self.low:g} to {self.high:g}, or a flat list of such numbers")

    def _number(self, value: Any) -> int | float:
        whole = self.kind == "integer"
        allowed = f"it must be a {'whole ' if whole else ''}number from {self.low:g} to {self.high:g}"
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(allowed) from None
        if isinstance(value, bool) or not self.low <= number <= self.high or (whole and number % 1):
            raise ValueError(allowed)
        return int(number) if whole else number


def quote(value: Any) -> str:
    """A value as it looks in a file, cut short for a message."""
    pieces = json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value)
    text = "".join(itertools.islice(pieces, 41))[:41]
    text = "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)
    return text if len(text) <= 40 else text[:37] + "..."


def _word(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "none" if value is None else str(value)[:80].strip().lower()


def _is_numbers(rows: Any) -> bool:
    """Asked first, since numpy would give every cell as much room as the longest text among them."""
    return isinstance(rows, list | tuple) and all(
        isinstance(row, np.ndarray)
        or (isinstance(row, list | tuple) and all(isinstance(cell, int | float | np.number) for cell in row))
        for row in rows
    )


def _matrix(value: Any) -> Matrix:
    try:
        table = np.asarray(value) if isinstance(value, np.ndarray) or _is_numbers(value) else np.empty(0)
    except ValueError:
        table = np.empty(0)
    if table.size > MAX_TABLE_ENTRIES:
        raise ValueError(f"it must have at most {MAX_TABLE_ENTRIES:,} entries")
    if table.ndim != 2 or not table.size or table.dtype.kind not in "iuf":
        raise ValueError("it must be rows of equal length that hold numbers")
    table = table.astype(np.float64)
    if not (np.abs(table) <= MAX_TABLE_VALUE).all():
        raise ValueError(f"it must hold finite numbers no larger than {MAX_TABLE_VALUE:g}")
    return tuple(tuple(row) for row in table.tolist())
