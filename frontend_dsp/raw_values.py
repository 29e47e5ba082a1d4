"""Bytes with no header as numbers: their type, and whether they can be features at all."""

import math

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.errors import DumpError

RAW_TYPES = {
    "float32": "<f4",
    "float16": "<f2",
    "float64": "<f8",
    "int16": "<i2",
    "int32": "<i4",
    "int8": "i1",
    "uint8": "u1",
    "float32be": ">f4",
    "int16be": ">i2",
}
_FEWEST_BYTES_JUDGED = 200
# Random bytes pass this chi-square, of 15 degrees of freedom, about once in five million.
_UNEVEN = 60
_BYTES_COMPARED = 20_000
_WIDEST_FRAME = 128
_FEWEST_SAMPLES = 2000


def read_raw(data: bytes, raw_type: str | None, expected_size: int) -> tuple[Float64, str]:
    """The values and their type, which without `raw_type` is told from them and from the `expected_size`."""
    if raw_type is None and len(data) >= _FEWEST_BYTES_JUDGED and data.count(data[0]) == len(data):
        raise DumpError(
            f"it is not a dump of features: every byte is {data[0]:#04x}, as in memory that was never written; "
            "dump it after the front end has run, or give --raw-type if that is the right value"
        )
    # Bytes that have wrapped many times look random too, so stating their type lets them pass.
    if (raw_type is None or _width(raw_type) > 1) and _is_random(data):
        raise DumpError(
            "it is not a dump of features: its bytes are as good as random, as in a packed file or unwritten memory; "
            "if it is the right file and holds bytes that wrap, give --raw-type int8 or uint8"
        )
    # A type that does not fit the length competes too: a cut float32 file is no int8 one.
    name = raw_type or min(RAW_TYPES, key=lambda name: _strangeness(name, data, expected_size))
    if raw_type is None and _width(name) == 1:
        name = _byte_type(data)
    if spare := len(data) % _width(name):
        other = "" if raw_type else ", or state its type with --raw-type"
        raise DumpError(
            f"it is cut short, or has stray bytes: its {len(data)} bytes are {len(data) // _width(name)} {name} values "
            f"and {spare} over; capture it again{other}"
        )
    return _values(name, data), name


def _width(name: str) -> int:
    return np.dtype(RAW_TYPES[name]).itemsize


def _values(name: str, data: bytes, offset: int = 0) -> Float64:
    with np.errstate(invalid="ignore"):
        return np.frombuffer(data, RAW_TYPES[name], len(data) // _width(name), offset).astype(np.float64)


def _is_random(data: bytes) -> bool:
    """In features of any type, the high bits of some byte of each value crowd together."""
    if len(data) < _FEWEST_BYTES_JUDGED:
        return False
    high = np.frombuffer(data, np.uint8) >> 4
    views = [high, *(high[start::4] for start in range(4)), np.diff(high) & 15]
    # Of a long file, a few percent are allowed: compressed data is not quite even.
    return all(_chi_square(view) < _UNEVEN + 0.01 * len(view) for view in views)


def _chi_square(nibbles: np.ndarray) -> float:
    even = len(nibbles) / 16
    return float(((np.bincount(nibbles, minlength=16) - even) ** 2).sum() / even)


def _strangeness(name: str, data: bytes, expected_size: int) -> float:
    size, spare = divmod(len(data), _width(name))
    if not size:
        return math.inf
    # The missing bytes may be the first ones.
    bits = min(_random_bits(name, _values(name, data, offset)) for offset in {0, spare})
    return bits + 0.5 * bool(spare) + (1.5 * min(abs(math.log2(size / expected_size)), 1) if expected_size else 0)


def _random_bits(name: str, values: Float64) -> float:
    """About how many bits of each byte look random. Features crowd around one value, and have moderate sizes."""
    # Zeros are zeros in every type, and tell nothing.
    if not (others := values[values != 0]).size:
        return 0
    share = others.size / values.size
    if name.startswith("float"):
        # The logarithm of silence may be infinite, but in 16 bits that is more often an integer's pattern.
        if name == "float16" and not np.isfinite(others).all():
            return math.inf
        if name != "float16" and _is_full_scale_audio(others):
            return share
        # Most patterns of 16 bits are moderate numbers, so more is asked of those.
        is_moderate = (np.abs(others) >= 1e-3) & (np.abs(others) <= (300 if name == "float16" else 3e4))
        return share * (2 + 10 * float(np.mean(~is_moderate)))
    needed = np.where(values == 0, 0, np.log2(np.abs(values - np.median(others)) + 1) + 1.5)
    # Read in too narrow a type, high and low bytes take turns.
    turns = np.ptp([needed[start::4].mean() for start in range(min(4, len(needed)))])
    return float(needed.mean() / _width(name) + 0.3 * turns)


def _is_full_scale_audio(values: Float64) -> bool:
    """Read as what they are, samples that were given for features can be refused as such."""
    return values.size >= _FEWEST_SAMPLES and -1 <= values.min() < -1e-5 and 1e-5 < values.max() <= 1


def _byte_type(data: bytes) -> str:
    """Signed or not: read wrongly, a coefficient leaps by 256 from one frame to the next as it crosses the ends."""

    def least_change(name: str) -> float:
        values = _values(name, data[:_BYTES_COMPARED])
        widths = range(1, min(_WIDEST_FRAME, len(values) // 2) + 1)
        return min((float(np.square(values[width:] - values[:-width]).mean()) for width in widths), default=0)

    return min(("int8", "uint8"), key=least_change)
