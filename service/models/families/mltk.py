"""The settings that Silicon Labs' MLTK writes into a model's metadata."""

import struct
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from frontend_dsp.framing import Framing
from frontend_dsp.micro.mltk import mltk_config
from service.errors import ModelError
from service.models.families.stated import stated_input, stated_output
from service.models.labels import is_keyword
from service.models.spec import DetectorSettings, ModelSpec, checked, describe_invalid
from service.models.tflite.network import LiteNetwork

MLTK_KEY = "SL_PARAMSv1"
MAX_ITEMS = 10_000
_SCHEMA_VERSION = 1
# A value's kind is its place in the schema's union, from 1: eleven kinds of number, then these.
_NUMBER_FORMATS = dict(enumerate("?bBhHiIqQfd", start=1))
_TEXT, _TEXTS, _INTEGERS, _FLOATS = 12, 13, 14, 15
_FIRST_FIELD, _SECOND_FIELD, _THIRD_FIELD = 4, 6, 8
_LONGEST_TEXT = 1000
_FULL_SCORE = 255

_Score = Annotated[int, Field(ge=0, le=_FULL_SCORE)]


class _Decision(BaseModel):
    classes: list[str] = Field(min_length=1)
    sample_length_ms: int = Field(gt=0, validation_alias="fe.sample_length_ms")
    detection_threshold: _Score | None = None
    detection_threshold_list: list[_Score] = []
    average_window_duration_ms: int = DetectorSettings().smoothing_ms
    suppression_ms: int = DetectorSettings().repeat_gap_ms

    def detector(self) -> dict[str, Any]:
        own = dict(zip(self.classes, self.detection_threshold_list, strict=False))
        settings = {
            "smoothing_ms": self.average_window_duration_ms,
            "repeat_gap_ms": self.suppression_ms,
            "thresholds": {label: max(score, 1) / _FULL_SCORE for label, score in own.items() if is_keyword(label)},
        }
        return settings | ({"threshold": self.detection_threshold / _FULL_SCORE} if self.detection_threshold else {})


def mltk_spec(stored: bytes, network: LiteNetwork) -> ModelSpec | None:
    """None for a model that is not on MLTK's audio front end."""
    parameters = read_parameters(stored)
    if not any(name.startswith("fe.") for name in parameters):
        return None
    try:
        decision = _Decision.model_validate(parameters)
    except ValidationError as error:
        raise ModelError(
            f"its MLTK settings are not valid ({describe_invalid(error.errors()[:3])}); run 'mltk update_params' on it"
        ) from None
    config = mltk_config(parameters, int8=network.input_dtype.name == "int8")
    clip_samples = decision.sample_length_ms * config.sample_rate // 1000
    return checked(
        ModelSpec,
        frontend=config,
        clip_samples=clip_samples,
        frames=Framing.of(config).count(clip_samples),
        labels=decision.classes,
        input=stated_input(network, config),
        output=stated_output(network),
        detector=decision.detector(),
    )


def read_parameters(stored: bytes) -> dict[str, Any]:
    """From a flatbuffer of MLTK's own schema: a list of keys, each with a value in a table of its kind."""
    try:
        return _Reader(stored).entries()
    except (struct.error, TypeError, ValueError, IndexError, OverflowError):
        raise ModelError("its MLTK settings are damaged; run 'mltk update_params' on it, or copy it again") from None


class _Reader:
    def __init__(self, stored: bytes) -> None:
        from flatbuffers.table import Table

        self._stored, self._table_type = stored, Table
        self._items_left = MAX_ITEMS

    def entries(self) -> dict[str, Any]:
        root = self._table_at(0)
        if self._number(root, _FIRST_FIELD, "B") > _SCHEMA_VERSION:
            raise ModelError("its MLTK settings are of a newer version than this kwscope reads; upgrade kwscope")
        entries = [self._table_at(place) for place in self._items(root, _SECOND_FIELD)]
        return {self._text(self._place(entry, _FIRST_FIELD)): self._value(entry) for entry in entries}

    def _value(self, entry: Any) -> Any:
        kind, table = self._number(entry, _SECOND_FIELD, "B"), self._table_at(self._place(entry, _THIRD_FIELD))
        if kind in _NUMBER_FORMATS:
            return self._number(table, _FIRST_FIELD, _NUMBER_FORMATS[kind])
        if kind == _TEXT:
            return self._text(self._place(table, _FIRST_FIELD))
        if kind == _TEXTS:
            return [self._text(place) for place in self._items(table, _FIRST_FIELD)]
        if kind in (_INTEGERS, _FLOATS):
            form = "<i" if kind == _INTEGERS else "<f"
            return [struct.unpack_from(form, self._stored, place)[0] for place in self._items(table, _FIRST_FIELD)]
        return None

    def _table_at(self, pointer: int) -> Any:
        return self._table_type(self._stored, self._followed(pointer))

    def _followed(self, pointer: int) -> int:
        return pointer + int(struct.unpack_from("<I", self._stored, pointer)[0])

    def _place(self, table: Any, field: int) -> int:
        if not (offset := table.Offset(field)):
            raise ValueError("a field is missing")
        return int(table.Pos + offset)

    def _number(self, table: Any, field: int, form: str) -> Any:
        """A flatbuffer leaves out a field that is 0."""
        offset = table.Offset(field)
        return struct.unpack_from("<" + form, *((self._stored, table.Pos + offset) if offset else (bytes(8), 0)))[0]

    def _text(self, pointer: int) -> str:
        start = self._followed(pointer) + 4
        (length,) = struct.unpack_from("<I", self._stored, start - 4)
        return self._stored[start : start + min(length, _LONGEST_TEXT)].decode(errors="replace")

    def _items(self, table: Any, field: int) -> range:
        """The places of a vector's items, which all take four bytes."""
        if not (offset := table.Offset(field)):
            return range(0)
        first, count = table.Vector(offset), table.VectorLen(offset)
        self._items_left -= count
        if self._items_left < 0:
            raise ModelError(f"its MLTK settings hold over the limit of {MAX_ITEMS:,} values, or are damaged")
        return range(first, first + 4 * count, 4)
