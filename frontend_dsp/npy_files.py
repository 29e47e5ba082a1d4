"""Reading `.npy` files that may be damaged."""

import io
import math
from pathlib import Path
from tokenize import TokenError

import numpy as np

from frontend_dsp.errors import DumpError

NPY_MARK = b"\x93NUMPY"
_NUMPY_ERRORS = (ValueError, TypeError, OverflowError, MemoryError, SyntaxError, TokenError, EOFError, OSError)
_DAMAGED = "it is cut short, or holds objects; write an array of numbers with numpy.save"


def parse_npy(data: bytes) -> np.ndarray:
    try:
        file = io.BytesIO(data)
        formats = np.lib.format
        read_header = (
            formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
        )
        if math.prod(read_header(file)[0]) > len(data):
            raise ValueError
        return formats.read_array(io.BytesIO(data), allow_pickle=False)
    except _NUMPY_ERRORS:
        raise DumpError(_DAMAGED) from None


def map_npy(path: Path) -> np.ndarray:
    """Only the parts that are used take memory."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except _NUMPY_ERRORS:
        raise DumpError(_DAMAGED) from None
