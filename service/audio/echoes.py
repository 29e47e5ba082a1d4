"""Made-up impulse responses of rooms."""

import numpy as np
import scipy.fft

from frontend_dsp.arrays import Float32
from service.audio.mixing import from_db

_BAND_CENTRES_HZ = (125, 500, 2000, 8000)


def diffuse_echo(rate: int, decay_seconds: float, rng: np.random.Generator) -> Float32:
    """One second of a room heard from where its echo, which falls 60 dB in `decay_seconds`, equals the direct sound."""
    tail = rng.standard_normal(rate) * 1000 ** (-np.arange(rate) / rate / decay_seconds)
    return _with_direct_sound(tail, rate // 200, 0)


def any_room(rate: int, length: int, rng: np.random.Generator) -> Float32:
    """From a car to a stairwell: early reflections, and a tail whose bands die away each at its own pace."""
    seconds = np.arange(length) / rate
    octaves = np.log2(np.maximum(scipy.fft.rfftfreq(length, 1 / rate), 1))
    spectrum = scipy.fft.rfft(rng.standard_normal(length))
    decay_seconds = np.exp(rng.uniform(np.log(0.15), np.log(1.1)))
    tail = np.zeros(length)
    for share in np.eye(len(_BAND_CENTRES_HZ)):
        band = scipy.fft.irfft(spectrum * np.interp(octaves, np.log2(_BAND_CENTRES_HZ), share), length)
        tail += band * from_db(rng.normal(0, 2)) * 1000 ** (-seconds / (decay_seconds * rng.lognormal(0, 0.2)))
    tail /= np.linalg.norm(tail)
    reflections = rng.integers(1, min(length, rate // 25), rng.integers(8))
    tail[reflections] += rng.normal(0, 0.3, len(reflections))
    return _with_direct_sound(tail, int(rng.uniform(0.001, 0.01) * rate), rng.uniform(-12, 6))


def _with_direct_sound(tail: np.ndarray, delay: int, echo_db: float) -> Float32:
    tail[:delay] = 0
    tail *= from_db(echo_db) / np.linalg.norm(tail)
    tail[0] = 1
    return (tail / np.linalg.norm(tail)).astype(np.float32)
