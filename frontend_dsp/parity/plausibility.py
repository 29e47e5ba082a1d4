"""Values that tell nothing of a front end: a waveform, or frames that never change."""

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.errors import KwscopeError
from frontend_dsp.parity.evidence import rms

_MOST_STRAY_FRAMES = 3
# Of the values' RMS.
_NO_CHANGE = 1e-4
_FEWEST_SAMPLES, _MOST_SAMPLES = 4000, 1 << 19
_STRETCH = 150
_WIDTHS = range(5, 257)


def variation(features: Float64) -> float:
    """The RMS of [clips, frames, values] about each clip's mean frame."""
    return rms(features - features.mean(axis=1, keepdims=True))


def is_stuck(host: Float64, other: Float64) -> bool:
    """Whether the other side's frames are all alike, but for a stray few, where the host's change."""
    stray = min(_MOST_STRAY_FRAMES, other.shape[1] // 16)
    return changed_frames(other) <= stray and changed_frames(host) > 4 * stray


def changed_frames(features: Float64) -> int:
    """How many differ from their clip's usual frame."""
    if not features.size:
        return 0
    values = np.nan_to_num(features, posinf=0, neginf=0)
    change = np.abs(values - np.median(values, axis=1, keepdims=True))
    return int((change > _NO_CHANGE * rms(values)).any(axis=2).sum())


def refuse_a_waveform(clip: Float32, values: Float64, expected_size: int) -> None:
    """`values` are one clip's, flat or 2-D, and the host makes `expected_size` of it."""
    if values.ndim == 2 and min(values.shape) <= 2:  # Channels.
        values = values[0] if len(values) <= 2 else values[:, 0]
    if values.ndim != 1 or values.size < max(_FEWEST_SAMPLES, len(clip) / 2):
        return
    wave = np.nan_to_num(values[:_MOST_SAMPLES], posinf=0, neginf=0)
    wave = wave - wave.mean()
    if _is_the_clip(clip[:_MOST_SAMPLES], wave):
        what = "are this audio's own samples"
    elif values.size > 4 * expected_size and _is_like_sound(wave):
        what = "look like samples of audio"
    else:
        return
    raise KwscopeError(
        f"no verdict: the other side's {values.size:,} values {what}, not features, of which the host makes "
        f"{expected_size:,}; dump what the front end puts out, not what goes into it"
    )


def _is_the_clip(clip: Float32, wave: Float64) -> bool:
    """At any level and delay."""
    ours, size = clip.astype(np.float64) - clip.mean(), len(clip) + len(wave)
    by_delay = np.fft.irfft(np.fft.rfft(ours, size) * np.fft.rfft(wave, size).conj(), size)
    return bool(np.abs(by_delay).max() > 0.9 * np.linalg.norm(ours) * np.linalg.norm(wave) > 0)


def _is_like_sound(wave: Float64) -> bool:
    """Neighbours are alike; but no stretch has a level of its own, as a frame has, nor any column of any width."""

    def level(width: int, axis: int) -> float:
        return rms(wave[: len(wave) // width * width].reshape(-1, width).mean(axis=axis))

    levels = [level(_STRETCH, 1), *(level(width, 0) for width in _WIDTHS)]
    if rms(np.diff(wave)) > rms(wave) or max(levels) >= 0.3 * rms(wave):
        return False
    # Normalised features that are stored coefficient by coefficient pass so far, but never swell as speech does.
    loudness = [rms(part) for part in np.array_split(wave, len(wave) // 1000)]
    return bool((loudness > 3 * np.minimum.accumulate(loudness)).any())
