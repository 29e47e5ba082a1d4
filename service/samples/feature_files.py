"""The boards' features in an export: `board_features_<n>.npz`, with an array under each clip's path."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32
from service.samples import archive

# At the top, where no loader takes them for clips or a class; in parts, so that few are in memory at once.
_CLIPS_EACH = 1000

Item = TypeVar("Item")


def in_parts(items: Sequence[Item]) -> Iterator[tuple[str, Sequence[Item]]]:
    for number, start in enumerate(range(0, len(items), _CLIPS_EACH)):
        yield f"board_features_{number}.npz", items[start : start + _CLIPS_EACH]


def packed(arrays: Mapping[str, Float32]) -> bytes:
    def saved(array: Float32) -> bytes:
        np.save(buffer := io.BytesIO(), array)
        return buffer.getvalue()

    return b"".join(archive.zipped((f"{path}.npy", saved(array)) for path, array in arrays.items()))


class Reader:
    """Holds one part at a time; an import asks in the order in which they were filled."""

    def __init__(self, readers: archive.Readers) -> None:
        self._readers = readers
        self._part: PurePosixPath | None = None
        self._arrays: dict[PurePosixPath, bytes] = {}

    def features(self, part: PurePosixPath, clip: str) -> Float32:
        if part != self._part:
            self._part, self._arrays = part, {}
            if part in self._readers:
                self._arrays = _unpacked(self._readers[part]())
        try:
            features = np.lib.format.read_array(io.BytesIO(self._arrays[PurePosixPath(f"{clip}.npy")]))
        except (KeyError, ValueError, MemoryError, OverflowError):
            raise KwscopeError(f"{part} is missing or damaged") from None
        if features.ndim != 2 or features.dtype.kind not in "fiu":
            raise KwscopeError(f"{part} holds no table of numbers for it")
        return features.astype(np.float32)


def _unpacked(content: bytes) -> dict[PurePosixPath, bytes]:
    try:
        with archive.opened(content) as members:
            return {path: read() for path, read in members.items()}
    except KwscopeError:
        return {}
