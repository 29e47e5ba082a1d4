"""Mixing channels down to one, and noticing when that loses the sound."""

import math

import numpy as np

from frontend_dsp.arrays import Float32, as_samples

# Unrelated channels keep 1/N of their power in the mean; this share of that is 6 dB less.
_CANCELLED_SHARE = 0.25
# Below -80 dBFS there is only dither to lose.
_AUDIBLE_POWER = 1e-8
_DEEPEST_DB = 90


def mix_down(frames: Float32) -> Float32:
    """Checked mono samples from [samples, channels]."""
    checked = as_samples(frames, ndim=2)
    return checked[:, 0].copy() if checked.shape[1] == 1 else checked.mean(axis=1)


class Mixer:
    """`mix_down`, with a tally of what it costs."""

    def __init__(self) -> None:
        self._count = 0
        self._channel_energy = self._unrelated_energy = self._mixed_energy = 0.0

    def mix(self, frames: Float32) -> Float32:
        mono = mix_down(frames)
        if frames.shape[1] > 1 and len(mono):
            energy = len(mono) * float(as_samples(frames, ndim=2).var(axis=0, dtype=np.float64).mean())
            self._count += len(mono)
            self._channel_energy += energy
            self._unrelated_energy += energy / frames.shape[1]
            self._mixed_energy += len(mono) * float(mono.var(dtype=np.float64))
        return mono

    def cancellation(self) -> str | None:
        """A warning that awaits the audio's name, if the channels so far cancel."""
        is_audible = self._channel_energy > _AUDIBLE_POWER * self._count
        if not is_audible or self._mixed_energy >= _CANCELLED_SHARE * self._unrelated_energy:
            return None
        lost = -10 * math.log10(max(self._mixed_energy / self._channel_energy, 10 ** (-_DEEPEST_DB / 10)))
        return (
            f"has channels that cancel: their mean, which is what is heard, is {lost:.0f} dB quieter than they are. "
            "One is inverted; keep one channel, as with 'sox FILE mono.wav remix 1'"
        )
