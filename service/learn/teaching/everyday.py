"""The shipped features of everyday sound, on which a phrase must not fire and under which it must.

They are kept as MFCCs, which are a quarter the size of the backbone's output and outlast a change of backbone.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32

BACKGROUNDS = ("crowd", "neighbour", "music", "noise")
# The first coefficient's step is 0.5 dB.
_MFCC_STEPS = np.array([1.0] + [0.65] * 9, np.float32)
_MFCC_CENTRES = np.array([-35] + [0] * 9, np.float32)
_LOG_ENERGY_STEP = np.float32(0.4)


@dataclass(frozen=True)
class Everyday:
    talk: Float32
    """MFCCs [frames, coefficients] of running speech, one speaker after another."""
    scenes: Float32
    """The same of single words, music, noise and crowds."""
    backgrounds: Mapping[str, Float32]
    """Band energies [frames, bands] at an RMS of 1, for each of `BACKGROUNDS`."""

    def to_bytes(self) -> bytes:
        features = {"talk": self.talk, "scenes": self.scenes}
        arrays = {name: _packed((values - _MFCC_CENTRES) / _MFCC_STEPS) for name, values in features.items()}
        for kind, energies in self.backgrounds.items():
            arrays[kind] = _packed(np.log(energies + 1e-12) / _LOG_ENERGY_STEP)
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Everyday":
        with np.load(path) as arrays:
            talk, scenes = (_unpacked(arrays[name]) * _MFCC_STEPS + _MFCC_CENTRES for name in ("talk", "scenes"))
            return cls(talk, scenes, {kind: np.exp(_unpacked(arrays[kind]) * _LOG_ENERGY_STEP) for kind in BACKGROUNDS})


def _packed(steps: Float32) -> NDArray[np.int8]:
    """Each column's changes from frame to frame, which compress well. They wrap, and their sums wrap back."""
    return np.diff(steps.T.round().clip(-128, 127).astype(np.int16), prepend=0).astype(np.int8)


def _unpacked(changes: NDArray[np.int8]) -> Float32:
    return changes.cumsum(axis=1, dtype=np.int8).T.astype(np.float32, order="C")
