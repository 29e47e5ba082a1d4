"""The TensorFlow Lite file that a firmware's source holds as an array."""

import re
from collections.abc import Iterator

from service.errors import ModelError

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino")
MAX_SOURCE_BYTES = 50_000_000

STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*+|/\*.*?(?:\*/|\Z)|({STRING})|\"[^\n]*+", re.DOTALL)
_INITIALISER = re.compile(rf"=\s*+\{{?\s*+(?P<strings>(?:{STRING}\s*+)++)|\{{(?P<numbers>[^{{}}]*+)(?P<end>\}}?)")
_NAME = re.compile(r"(\w+)\s*\[")
_ITEM = re.compile(r"[^\s,]+")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))", re.DOTALL)
_LETTER_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_HEAD_CHARACTERS = 400


def is_tflite(data: bytes) -> bool:
    return data[4:8] == b"TFL3"


def without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", text)


def model_in_source(text: str) -> bytes:
    """The one array of numbers, or string, that starts as a TensorFlow Lite file does."""
    code = without_comments(text.replace("\\\n", ""))
    # An .inc file holds the numbers alone.
    models = {data: name for name, data in _models(code if "{" in code or "=" in code else f"{{{code}}}")}
    if not models:
        raise ModelError(
            "it holds no TensorFlow Lite model as an array of bytes; give the file that defines it, not its declaration"
        )
    if len(models) > 1:
        raise ModelError(
            f"it holds several models ({', '.join(models.values())[:200]}); copy one into a file of its own"
        )
    return next(iter(models))


def _models(code: str) -> Iterator[tuple[str, bytes]]:
    for found in _INITIALISER.finditer(code):
        if found["strings"]:
            data = _from_strings(found["strings"])
        elif _starts_as_a_model(found["numbers"]):
            if not found["end"]:
                raise ModelError("its array has no closing brace, so it is cut short; copy the file again")
            data = bytes(_byte(item[0]) for item in _ITEM.finditer(found["numbers"]))
        else:
            continue
        if is_tflite(data):
            names = _NAME.findall(code[max(0, found.start() - _HEAD_CHARACTERS) : found.start()])
            yield names[-1] if names else "unnamed", data


def _starts_as_a_model(numbers: str) -> bool:
    try:
        return is_tflite(bytes(_byte(item) for item in _ITEM.findall(numbers.lstrip()[:_HEAD_CHARACTERS])[:8]))
    except ModelError:
        return False


def _byte(item: str) -> int:
    digits = item.rstrip("uU")
    try:
        value = int(digits, 8 if digits.isdigit() and digits.startswith("0") else 0)
    except ValueError:
        value = None
    if value is None or not -128 <= value <= 255:
        raise ModelError(f'its array holds "{item[:20]}", which is not a byte; write it again, with xxd -i for example')
    return value & 0xFF


def _from_strings(literals: str) -> bytes:
    def unescaped(found: re.Match[str]) -> str:
        hexadecimal, octal, letter = found.groups()
        if letter:
            return _LETTER_ESCAPES.get(letter, letter)
        return chr((int(hexadecimal, 16) if hexadecimal else int(octal, 8)) & 0xFF)

    pieces = (_ESCAPE.sub(unescaped, literal[0][1:-1]) for literal in re.finditer(STRING, literals))
    return "".join(pieces).encode("latin-1", errors="replace")
