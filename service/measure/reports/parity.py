"""The report of `kwscope parity`."""

import struct
import zlib

import numpy as np

from service.measure.parity.comparison import Comparison
from service.measure.reports.rendering import data_url, render

_FEATURE_COLOURS = ("f3f5f9", "b5e3dc", "3fb0ad", "2465a6", "1d2566")
_DIFFERENCE_COLOURS = ("173f9e", "5b93ea", "f3f5f9", "f59a4d", "b5340f")


def parity_report(comparison: Comparison) -> bytes:
    pictures = comparison.pictures
    ramps = {"host": _FEATURE_COLOURS, "other": _FEATURE_COLOURS, "difference": _DIFFERENCE_COLOURS}
    maps = {name: data_url("image/png", _heat_map(pictures[name], ramp)) for name, ramp in ramps.items()}
    config = comparison.config_file and data_url("application/json", comparison.config_file)
    return render("parity.html", **comparison.result, maps=maps, pictures=pictures, config_url=config)


def _heat_map(levels: list[list[float]], ramp: tuple[str, ...]) -> bytes:
    """A PNG with a pixel for each value, time to the right and coefficient 0 at the bottom."""
    stops = np.array([list(bytes.fromhex(colour)) for colour in ramp])
    rows = np.array(levels).T[::-1]
    pixels = np.stack([np.interp(rows, np.linspace(-1, 1, len(ramp)), channel) for channel in stops.T], axis=-1)
    lines = b"".join(b"\0" + line.astype(np.uint8).tobytes() for line in pixels)
    header = struct.pack(">IIBBBBB", rows.shape[1], rows.shape[0], 8, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(lines), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
