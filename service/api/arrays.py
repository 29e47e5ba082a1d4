"""Audio arrays and sample rates as a caller gives them."""

import logging
import numbers
import os
from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32, as_samples
from frontend_dsp.resampling import check_rate
from service.api.paths import AnyPath
from service.audio.channels import Mixer, mix_down

logger = logging.getLogger(__name__)

_MOST_CHANNELS = 64
# Gain and filters take floats somewhat past full scale, but not by 30 dB.
_LOUDEST_FLOAT = 32


def as_mono(audio: object, mix: Callable[[Float32], Float32] = mix_down) -> Float32:
    """A float32 copy, with full scale at 1, of floats or int16 in the shape [samples] or [samples, channels]."""
    array = _as_array(audio)
    samples = as_samples(array).copy() if array.ndim == 1 else mix(array)
    if (peak := np.abs(samples).max(initial=0)) > _LOUDEST_FLOAT:
        raise AudioError(
            f"audio of floats has full scale at 1, but this reaches {peak:.0f}; divide 16-bit values by 32768"
        )
    return samples


def as_rate(rate: int) -> int:
    if not isinstance(rate, numbers.Real) or not float(rate).is_integer():
        raise AudioError(f"rate must be a whole number of samples a second, such as 16000, not {rate!r}")
    check_rate(int(rate))
    return int(rate)


def is_file(audio: AnyPath | ArrayLike, rate: int | None) -> TypeGuard[AnyPath]:
    is_path = isinstance(audio, str | os.PathLike)
    if is_path and rate is not None:
        raise AudioError(
            "a file states its own sample rate; leave rate out, which is for arrays, and for bare PCM with pcm_type"
        )
    return is_path


def whole_recording(audio: AnyPath | ArrayLike, rate: int | None) -> tuple[Float32, int]:
    mixer = Mixer()
    samples = as_mono(audio, mixer.mix)
    if problem := mixer.cancellation():
        logger.warning("the audio %s", problem)
    if rate is None:
        raise AudioError("an array does not say its sample rate; give it, as in rate=16000")
    if not len(samples):
        raise AudioError("the audio is empty; give at least one sample")
    return samples, as_rate(rate)


def _as_array(audio: object) -> NDArray[Any]:
    if isinstance(audio, bytes | bytearray):
        raise AudioError("bytes do not say their format; for 16-bit PCM, pass numpy.frombuffer(data, '<i2')")
    try:
        array = np.asarray(audio)
    except (TypeError, ValueError) as error:
        raise AudioError(f"audio must be an array of samples, and this makes none: {error}") from None
    if array.ndim == 0:
        raise AudioError(f"audio must be an array of samples, not {type(audio).__name__}")
    if array.ndim > 2 or (array.ndim == 2 and not 1 <= array.shape[1] <= _MOST_CHANNELS):
        fix = "; if its channels come first, pass audio.T" * (array.ndim == 2)
        raise AudioError(f"audio has shape {list(array.shape)}, but must be [samples] or [samples, channels]{fix}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
