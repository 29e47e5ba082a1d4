"""Pieces of generated C99. Whatever text they are given stays text, and the result is plain ASCII."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.errors import KwscopeError

_LINE_WIDTH = 100
_INTEGER_TYPES = {f"{name}_t": np.iinfo(name) for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32")}
# Anything but printable ASCII, and what would end a string or start an escape or a trigraph.
_UNSAFE_IN_STRING = re.compile(rb'[^ -~]|["\\?]')
# Anything but printable ASCII, and what could open or close a comment, or splice two lines.
_UNSAFE_IN_COMMENT = re.compile(r"[^ -~]|\\|(?<=\*)/|/(?=\*)|\?(?=\?)")


def c_string(text: str) -> str:
    """A string literal that holds `text` as UTF-8."""
    # Octal escapes stop after three digits, where hexadecimal ones would swallow the text that follows.
    escaped = _UNSAFE_IN_STRING.sub(lambda byte: b"\\%03o" % byte[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def c_comment(text: str) -> str:
    """A block comment, wrapped; characters that C would act on become underscores."""
    lines = [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(_UNSAFE_IN_COMMENT.sub("_", paragraph), _LINE_WIDTH - 6) or [""]
    ]
    if len(lines) == 1:
        return f"/* {lines[0]} */"
    return "\n".join(["/*", *(f" * {line}".rstrip() for line in lines), " */"])


def c_float(value: float) -> str:
    """The shortest literal that reads back as the same float32."""
    if not abs(value) <= float(np.finfo(np.float32).max):
        raise KwscopeError(f"{value} cannot be written as a C float; check the table or model that holds it")
    return f"{np.float32(value)!s}f"


def c_array(name: str, c_type: str, values: ArrayLike) -> str:
    """`static const c_type name[n] = {...};`, flattened row by row. The type is `float` or a <stdint.h> integer."""
    numbers = np.ravel(values).tolist()
    if c_type == "float":
        return c_table(f"float {name}", map(c_float, numbers))
    limits = _INTEGER_TYPES[c_type]
    for number in numbers:
        if not limits.min <= number <= limits.max or number % 1:
            raise KwscopeError(f"{name} holds {number}, which does not fit C's {c_type}")
    return c_table(f"{c_type} {name}", (str(int(number)) for number in numbers))


def c_string_array(name: str, texts: Iterable[str]) -> str:
    """`static const char *const name[n] = {...};`"""
    return c_table(f"char *const {name}", map(c_string, texts))


def c_table(declarator: str, literals: Iterable[str]) -> str:
    """`static const declarator[n] = {...};`"""
    items = list(literals) or ["0"]  # C has no empty arrays.
    lines = ["   "]
    for item in items:
        if lines[-1].strip() and len(lines[-1]) + len(item) + 2 > _LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join([f"static const {declarator}[{len(items)}] = {{", *lines, "};"])
