"""Array types, and the one check of audio at the library's boundary."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frontend_dsp.errors import AudioError

Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]

INT16_FULL_SCALE = 32768
# Far above any real level, and low enough that a squared spectrum still fits float32.
MAX_AMPLITUDE = 1e6


def as_samples(audio: ArrayLike, *, ndim: int = 1) -> Float32:
    """Return `audio` as float32 with full scale at 1. int16 is divided by 32768."""
    samples = np.asarray(audio)
    if samples.ndim != ndim:
        wanted = "[samples]; mix stereo to mono first" if ndim == 1 else "[clips, samples]"
        raise AudioError(f"audio has shape {list(samples.shape)}, but must be {wanted}")
    if samples.dtype == np.int16:
        return samples.astype(np.float32) / np.float32(INT16_FULL_SCALE)
    if samples.dtype.kind != "f":
        raise AudioError(f"audio of type {samples.dtype} has no known full scale; pass int16, or floats in -1..1")
    if not _is_within_range(samples):
        if np.isfinite(samples).all():
            raise AudioError(f"audio holds samples beyond {MAX_AMPLITUDE:.0e}; scale it to -1..1")
        raise AudioError("audio holds NaN or infinite samples; export it again, as 16-bit PCM for example")
    return samples.astype(np.float32, copy=False)


def _is_within_range(samples: NDArray[np.floating]) -> bool:
    # One quick pass settles it for any real recording; NaN fails both tests.
    if samples.flags.c_contiguous and float(np.vdot(samples, samples)) <= MAX_AMPLITUDE**2:
        return True
    return not samples.size or -MAX_AMPLITUDE <= float(samples.min()) <= float(samples.max()) <= MAX_AMPLITUDE


def amplified(samples: Float32, gain: float) -> Float32:
    """It passes full scale without clipping."""
    return samples if gain == 1 else np.clip(samples * np.float32(gain), -MAX_AMPLITUDE / 2, MAX_AMPLITUDE / 2)


def to_int16(samples: Float32) -> NDArray[np.int16]:
    """Round to 16-bit PCM, saturating at full scale."""
    scaled = np.rint(samples * np.float32(INT16_FULL_SCALE))
    return np.clip(scaled, -INT16_FULL_SCALE, INT16_FULL_SCALE - 1).astype(np.int16)


def fit_length(samples: Float32, length: int) -> Float32:
    """Cut the last axis to `length`, or pad it with zeros on the right."""
    missing = length - samples.shape[-1]
    if missing <= 0:
        return samples[..., :length]
    return np.concatenate([samples, np.zeros((*samples.shape[:-1], missing), np.float32)], axis=-1)
